"""Verifies the hypervisor beneath the DUT on one boot, and samples its counters."""

import json
import select
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from iommulab.hosts import ssh
from iommulab.hosts.ssh import Endpoint
from iommulab.parsers.samples import Sample
from iommulab.support import text
from iommulab.support.clock import Clock
from iommulab.support.errors import LabError, MismatchError

_PATIENCE_SECONDS = 120


class Hypervisor:
    """Talks to the hypervisor through a program on the host, which stops the guest when its input closes."""

    def __init__(self, endpoint: Endpoint, pci: str, program: str, expected: Mapping[str, Any]) -> None:
        self.endpoint, self.pci = endpoint, pci  # the machine's own, and the NIC's address there
        self._expected = expected
        self._process = endpoint.start(f"exec python3 {shlex.quote(program)} watch", root=True)
        self._warnings: list[str] = []
        self._reported = 0
        self.state: dict[str, Any] = {}

    def verify(self) -> None:
        self.state = self._ask("state")
        self._warnings = list(dict.fromkeys([*self._warnings, *self.state.pop("warnings")]))
        for key, asked in self._expected.items():
            if self.state[key] != asked:
                raise MismatchError(f"{key.replace('_', ' ')} of the host", asked, self.state[key])

    def new_warnings(self) -> list[str]:
        new, self._reported = self._warnings[self._reported :], len(self._warnings)
        return [f"host: {line}" for line in new]

    def sample(self, clock: Clock) -> Sample:
        answer = self._ask("counters")
        return Sample(clock(), answer["time"], answer["counters"])

    def is_watched(self) -> bool:
        return self._process.poll() is None

    def close(self) -> str:
        """Stops the guest, and returns the error output of the host's program."""
        return ssh.finish(self._process, _PATIENCE_SECONDS)

    def _ask(self, question: str) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        line = b""
        with suppress(OSError, ValueError):
            self._process.stdin.write(f"{question}\n".encode())
            while (
                not line.endswith(b"\n")
                and select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)[0]
            ):
                if not (chunk := self._process.stdout.read(1 << 16)):
                    break
                line += chunk
        if not line.endswith(b"\n"):
            raise LabError(
                f"the hypervisor on {self.endpoint.name} is silent: {text.last_lines(self.close())}"
            )
        return dict(json.loads(line))
