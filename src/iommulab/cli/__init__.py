"""The command line. Exit 0: done; 1: something failed; 2: bad input."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence

from iommulab.cli import arguments
from iommulab.errors import LabError


def main(argv: Sequence[str] | None = None) -> int:
    options = arguments.parse(argv)
    for number in (signal.SIGTERM, signal.SIGHUP):
        # Unwind as on Ctrl-C, so that the hosts are put back. Under nohup, SIGHUP stays ignored.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    # A command is imported only when it is used: NPF, pandas and Ansible take seconds.
    command = importlib.import_module(f"iommulab.cli.{options.command}")
    from iommulab_analysis.store import StoreError

    try:
        code: int = command.main(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (LabError, StoreError, OSError) as error:
        print(f"iommulab: {error}", file=sys.stderr)
        return error.exit_code if isinstance(error, LabError) else 1
    except KeyboardInterrupt:
        print(
            "iommulab: interrupted; finished runs are stored, and the same command resumes", file=sys.stderr
        )
        return 130
    return code
