"""A host's first process: init.py FOLDER SOCKET. It gives each connection to an sshd."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

folder, listener = Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2]))
subprocess.run([Path(__file__).with_name("set-up"), folder], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the orphans
print("up", flush=True)
while True:
    with listener.accept()[0] as connection:
        command = ["env", "--default-signal", "/usr/sbin/sshd", "-i", "-e", "-f", str(folder / "sshd_config")]
        subprocess.Popen(command, stdin=connection.fileno(), stdout=connection.fileno())
