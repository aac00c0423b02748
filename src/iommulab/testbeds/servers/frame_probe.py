"""Runs on both hosts at once, as root: frame_probe.py INTERFACE PEER_MAC MTU..

Prints the largest of the MTUs whose frames arrive from the peer. Raw frames pass every firewall, and nothing
fragments them. Each also says what its sender has heard, so that neither end stops before the other.
"""

import select
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_EXPERIMENTAL_TYPE = 0x88B6
_TRAINING_SECONDS = 60  # a new MTU takes some links down
_LISTENING_SECONDS = 5


def exchange(interface: str, peer: bytes, sizes: list[int]) -> int:
    link = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    link.bind((interface, _EXPERIMENTAL_TYPE))
    heard, end = 0, time.monotonic() + _TRAINING_SECONDS
    while time.monotonic() < end:
        for size in sizes:
            with suppress(OSError):
                frame = struct.pack("!I", heard).ljust(size, b"\0")
                link.sendto(frame, (interface, _EXPERIMENTAL_TYPE, 0, 0, peer))
        time.sleep(0.2)
        while select.select([link], [], [], 0)[0]:
            with suppress(OSError):
                frame = link.recv(1 << 16)
                heard = max(heard, len(frame))
                if echoed := struct.unpack_from("!I", frame)[0]:
                    is_proved = min(heard, echoed) >= max(sizes)
                    end = min(end, time.monotonic() + (1 if is_proved else _LISTENING_SECONDS))
    return heard


def main(interface: str, peer_mac: str, *mtus: str) -> None:
    def set_mtu(mtu: int) -> None:
        subprocess.run(["ip", "link", "set", "dev", interface, "mtu", str(mtu)], check=True)

    old_mtu, sizes = int(Path("/sys/class/net", interface, "mtu").read_text()), list(map(int, mtus))
    set_mtu(max(sizes))
    try:
        print(exchange(interface, bytes.fromhex(peer_mac.replace(":", "")), sizes))
    finally:
        set_mtu(old_mtu)


if __name__ == "__main__":
    main(*sys.argv[1:])
