"""Manages child processes and scratch space, so that neither outlives the run."""

import ctypes
import fcntl
import getpass
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from iommulab.support.errors import LabError

_SCRATCH_PREFIX = "iommulab-run-"
_PR_SET_PDEATHSIG = 1


def user() -> str:
    """Gives the user's name, or the number in a container that has no name for it."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def find_program(name: str) -> str | None:
    """Finds a program as `which` does, but also in the sbin folders that an ordinary user's PATH lacks."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


def start_tethered(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Starts a process that the kernel kills when this one dies, even by SIGKILL.

    Call it from a thread that lasts: the kernel ties the child to the calling thread.
    """
    for program in ("setpriv", argv[0]):
        if not shutil.which(program):
            raise LabError(f"{program} is not installed; run 'iommulab doctor'")
    # The shell covers a parent that died before setpriv made the tie.
    guard = f'[ "$PPID" = {os.getpid()} ] && exec "$@"'
    options.setdefault("stdin", subprocess.DEVNULL)
    # In a session of its own, the child is spared a terminal's Ctrl-C and is ended in good order.
    return subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", "sh", "-c", guard, "sh", *argv], start_new_session=True, **options
    )


def fork_tethered(log: Path) -> int:
    """Forks a child that the kernel kills when this process dies. Its output goes to the log."""
    parent = os.getpid()
    if not (child := os.fork()):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)
        with log.open("ab") as output:
            for stream in (1, 2):
                os.dup2(output.fileno(), stream)
    return child


def stop(process: subprocess.Popen[bytes] | None) -> None:
    if process is not None:
        process.kill()
        process.wait()


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendants(pid: int) -> list[int]:
    """Lists the running children of a process, theirs, and so on."""
    try:
        return [child.pid for child in psutil.Process(pid).children(recursive=True) if is_running(child.pid)]
    except psutil.NoSuchProcess:
        return []


def poll(ready: Callable[[], object], seconds: float, period: float = 0.05) -> bool:
    """Whether `ready` came true within the time."""
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(period)
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Makes a private folder for one run's keys, sockets and disks, and removes those of killed runs."""
    _remove_abandoned_scratch()
    # Socket paths end at 108 bytes, and OpenSSH splits paths at blanks.
    base = tempfile.gettempdir()
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=base if _is_plain(base) else "/tmp"))
    try:
        with (folder / "starting").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "starting").rename(folder / "lock")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_plain(path: str) -> bool:
    return len(path) <= 50 and all(character.isalnum() or character in "/._-" for character in path)


def _remove_abandoned_scratch() -> None:
    for base in {tempfile.gettempdir(), "/tmp"}:
        for folder in Path(base).glob(f"{_SCRATCH_PREFIX}*"):
            with suppress(OSError), (folder / "lock").open() as lock:
                if folder.lstat().st_uid == os.getuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
