"""Runs inside a new network namespace: bridges two TAP devices and hands their descriptors to its parent.

The descriptors keep the namespace alive, and it vanishes with the last of them. It has no name to
collide with and nothing to clean up.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_TUNSETIFF = 0x400454CA
_TAP_WITH_OFFLOADS = 0x0002 | 0x1000 | 0x4000  # IFF_TAP, IFF_NO_PI, IFF_VNET_HDR
_LARGEST_MTU = 65521


def main(ip_program: str, parent: int) -> None:
    # The namespace's own IPv6 chatter would reach the guests.
    with suppress(OSError):
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
    descriptors = []
    commands = ["link add name br0 up type bridge"]
    for name in ("dut", "generator"):
        descriptors.append(os.open("/dev/net/tun", os.O_RDWR))
        fcntl.ioctl(descriptors[-1], _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TAP_WITH_OFFLOADS))
        commands.append(f"link set dev {name} mtu {_LARGEST_MTU} master br0 up")
    subprocess.run([ip_program, "-batch", "-"], input="\n".join(commands), text=True, check=True)
    socket.send_fds(socket.socket(fileno=parent), [b"taps"], descriptors)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
