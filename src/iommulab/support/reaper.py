"""Runs a command, and then ends all that it started: python -m iommulab.support.reaper PID_FILE COMMAND..

Ansible's workers have sessions of their own, so a build would outlive a controller that is killed. This
process leads Ansible's terminal, and so gets SIGHUP then. Orphans become its children, and not init's.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from iommulab.support import processes

_PR_SET_CHILD_SUBREAPER = 36
_ENDINGS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
GRACE_SECONDS = 5


def _signal_descendants(number: int) -> bool:
    """Sends them a signal, and returns whether there were any."""
    found = processes.descendants(os.getpid())
    for pid in found:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
    return bool(found)


def main(pid_file: str, *command: str) -> int:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in _ENDINGS:
        signal.signal(number, lambda *_: sys.exit(1))
    try:
        Path(pid_file).write_text(str(os.getpid()))
        return subprocess.call(command)
    finally:
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_IGN)
        if _signal_descendants(signal.SIGTERM):
            processes.poll(lambda: not processes.descendants(os.getpid()), GRACE_SECONDS)
            processes.poll(lambda: not _signal_descendants(signal.SIGKILL), GRACE_SECONDS)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
