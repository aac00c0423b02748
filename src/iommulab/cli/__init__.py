"""The command line. Exit 0: done; 1: something failed; 2: bad input."""

import importlib
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from iommulab.cli import arguments, output
from iommulab.support.errors import LabError


def main(argv: Sequence[str] | None = None) -> int:
    options = arguments.parse(argv)
    from iommulab.support import messages  # logging is slow to import, and --help has ended by now

    for number in (signal.SIGTERM, signal.SIGHUP):
        # Unwind as on Ctrl-C, so that the hosts are put back. Under nohup, SIGHUP stays ignored.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        with messages.shown_by(output.remark):
            return _carry_out(options)
    except KeyboardInterrupt:
        if options.command == "run":
            output.remark("iommulab: interrupted; finished runs are stored, and the same command resumes")
        else:
            output.remark("iommulab: interrupted")
        return 130


def _carry_out(options: Namespace) -> int:
    # A command is imported only when it is used: pandas and its like take a second.
    command = importlib.import_module(f"iommulab.cli.{options.command}")
    from iommulab_analysis.store.campaigns import StoreError

    # Where the exit code is itself an answer, a reader that leaves early must not make it 0.
    code = 1 if options.command in ("run", "restore", "doctor", "compare") else 0
    try:
        code = command.main(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (LabError, StoreError, OSError) as error:
        output.remark(f"iommulab: {error}")
        return error.exit_code if isinstance(error, LabError) else 1
    return code
