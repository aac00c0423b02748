"""Links the two guests, by a file descriptor for each that is held across reboots."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from iommulab.model.roles import ROLES
from iommulab.support import processes, text
from iommulab.support.errors import LabError


@dataclass(frozen=True)
class Link:
    kind: str  # "tap" or "socket", as QEMU's -netdev names them
    descriptors: dict[str, int]
    why_no_tap: str = ""

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.popitem()[1])


def create(asked: str) -> Link:
    """Makes TAP devices if this user may have them, or else a socket pair, which carries no offloads."""
    why_no_tap = "iommulab_qemu_link is socket"
    if asked != "socket":
        try:
            return Link("tap", dict(zip(ROLES, _bridged_taps(), strict=True)))
        except LabError as error:
            if asked == "tap":
                raise LabError(f"iommulab_qemu_link is tap, but there is no TAP device: {error}") from None
            why_no_tap = str(error)
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    return Link("socket", {role: end.detach() for role, end in zip(ROLES, ends, strict=True)}, why_no_tap)


def _bridged_taps() -> list[int]:
    ip, unshare = processes.find_program("ip"), processes.find_program("unshare")
    if not ip or not unshare:
        raise LabError("ip (iproute2) or unshare (util-linux) is not installed")
    namespace = [unshare, "--net"] if os.geteuid() == 0 else [unshare, "--net", "--map-root-user"]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        helper = [sys.executable, "-I", str(Path(__file__).with_name("tap_helper.py"))]
        result = subprocess.run(
            [*namespace, *helper, ip, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode:
            raise LabError(text.last_lines(result.stderr, 1))
        return list(socket.recv_fds(ours, 16, len(ROLES))[1])
