"""Resets the guest whose QEMU monitor listens at the given path."""

import socket
import sys

with socket.socket(socket.AF_UNIX) as monitor:
    monitor.settimeout(60)
    monitor.connect(sys.argv[1])
    monitor.sendall(b"system_reset\n")
    # The monitor reads a byte at a time, and drops the rest of a command whose sender has left.
    answer = b""
    while answer.count(b"\n(qemu) ") < 2:
        answer += monitor.recv(4096) or sys.exit("the monitor closed")
