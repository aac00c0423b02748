"""A campaign's hold on a host. It ends with the connection, however the controller dies."""

import select
import socket
import subprocess
import threading
from contextlib import suppress

from iommulab.hosts.ssh import Endpoint
from iommulab.support import processes, shell_files, text
from iommulab.support.errors import LabError
from iommulab.testbeds.servers.survey import LOCK

_BEAT_SECONDS = 20
SILENCE_SECONDS = 6 * _BEAT_SECONDS


class HeldError(LabError):
    def __init__(self, host: str, holder: str) -> None:
        super().__init__(f"a running campaign of {holder} holds {host}; wait until it ends")


def owner() -> str:
    return f"{processes.user()}@{socket.gethostname()}"


class Lock:
    def __init__(self, endpoint: Endpoint, patience_seconds: int) -> None:
        script = shell_files.call(__file__, "hold_lock.sh", LOCK, patience_seconds, owner(), SILENCE_SECONDS)
        self._holder = endpoint.start(script, root=True)
        self._released = threading.Event()
        assert self._holder.stdout
        answered = select.select([self._holder.stdout], [], [], patience_seconds + 120)[0]
        answer = self._holder.stdout.readline() if answered else b""
        if answer != b"\n":
            errors = self.release()
            if answer:
                raise HeldError(endpoint.name, text.printed(answer).strip())
            raise LabError(f"cannot lock {endpoint.name}: {text.last_lines(errors)}")
        threading.Thread(target=self._beat, daemon=True).start()

    def is_held(self) -> bool:
        return self._holder.poll() is None

    def release(self) -> str:
        self._released.set()
        try:
            return text.printed(self._holder.communicate(timeout=5)[1])
        except subprocess.TimeoutExpired:
            self._holder.kill()
            self._holder.wait()
            return ""

    def _beat(self) -> None:
        assert self._holder.stdin
        with suppress(OSError, ValueError):
            while not self._released.wait(_BEAT_SECONDS):
                self._holder.stdin.write(b"\n")
