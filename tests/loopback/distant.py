"""For ssh's ProxyCommand, with a port of 127.0.0.1: a link with a round trip of 150 ms.

The host's output arrives at 40 kB/s, so that a burst is later than a short line, as after TCP's slow start.
"""

import math
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable

ONE_WAY_SECONDS = 0.075


def carry(read: Callable[[], bytes], write: Callable[[bytes], object], bytes_per_second: float) -> None:
    under_way: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def take() -> None:
        while piece := read():
            under_way.put((time.monotonic() + ONE_WAY_SECONDS, piece))
        under_way.put((0, b""))

    threading.Thread(target=take, daemon=True).start()
    for due, piece in iter(under_way.get, (0, b"")):
        time.sleep(max(0, due - time.monotonic()) + len(piece) / bytes_per_second)
        write(piece)


def send(host: socket.socket) -> None:
    carry(lambda: os.read(0, 65536), host.sendall, math.inf)
    host.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    host = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    threading.Thread(target=send, args=[host], daemon=True).start()
    carry(lambda: host.recv(2000), lambda piece: os.write(1, piece), 40_000)
