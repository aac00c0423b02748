"""Starts the hosts, and does to them what a night might."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from iommulab.hosts.guest_access import run_in
from iommulab.model.roles import ROLES
from iommulab.support import processes

_HERE = Path(__file__).parent
IOMMULAB = [sys.executable, str(_HERE / "command.py")]


class Host:
    def __init__(self, folder: Path, keys: Path) -> None:
        self.folder, self.tmp = folder, folder / "tmp"
        self.tmp.mkdir(parents=True)
        (folder / "sshd_config").write_text(
            f"HostKey {keys}/host\nAuthorizedKeysFile {keys}/id_ed25519.pub\nStrictModes no\nUsePAM no\n"
            f"PasswordAuthentication no\nLogLevel ERROR\nSetEnv TMPDIR={self.tmp}\n"
            "Subsystem sftp internal-sftp\n"  # stock NPF sends files by it
        )
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._start()

    def processes(self) -> dict[int, str]:
        """The command lines of all but its init, by their ids on this machine."""
        init = int(Path(f"/proc/{self._unshare.pid}/task/{self._unshare.pid}/children").read_text())
        namespace, found = Path(f"/proc/{init}/ns/pid").readlink(), {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/pid").readlink() == namespace and int(process.name) != init:
                    found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
        return found

    def drop_connections(self) -> None:
        for pid, command in self.processes().items():
            if command.startswith("sshd"):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def reboot(self) -> None:
        """All its processes die, and it comes back with another boot id."""
        processes.stop(self._unshare)
        self._start()

    def close(self) -> None:
        processes.stop(self._unshare)
        self._listener.close()

    def _start(self) -> None:
        spaces = ["--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        spaces += ["--map-root-user", "--map-auto"] if os.getuid() else []
        listener, log = self._listener.fileno(), self.folder / "log"
        init = [sys.executable, "-I", str(_HERE / "init.py"), str(self.folder), str(listener)]
        with log.open("wb") as errors:
            self._unshare = processes.start_tethered(
                ["unshare", *spaces, *init], pass_fds=[listener], stdout=subprocess.PIPE, stderr=errors
            )
        assert self._unshare.stdout
        with self._unshare.stdout as output:
            if output.readline() != b"up\n":
                raise RuntimeError(f"a loopback host did not start: {log.read_text()}")


@dataclass(frozen=True)
class Lab:
    inventory: Path
    hosts: dict[str, Host]  # dut0, generator0, dut1, ..
    keys: Path


@contextmanager
def lab(pairs: int = 1, is_distant: bool = False) -> Iterator[Lab]:
    with processes.scratch_folder() as home, ExitStack() as running:
        (keys := home / ".ssh").mkdir()
        for key in ("host", "id_ed25519"):
            run_in(keys, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        (keys / "known_hosts").write_text(f"loopback {(keys / 'host.pub').read_text()}")
        (keys / "options").write_text(
            f"HostKeyAlias loopback\nUserKnownHostsFile {keys}/known_hosts\n"
            f"IdentityFile {keys}/id_ed25519\nIdentitiesOnly yes\nIdentityAgent none\n"
            + (f"ProxyCommand {sys.executable} -I {_HERE / 'distant.py'} %p\n" if is_distant else "")
        )
        names = {role: [f"{role}{index}" for index in range(pairs)] for role in ROLES}
        hosts = {
            name: running.enter_context(closing(Host(home / name, keys)))
            for role in ROLES
            for name in names[role]
        }
        shared = {
            "ansible_host": "127.0.0.1",
            "ansible_user": "root",
            "ansible_ssh_common_args": shlex.join(["-F", str(keys / "options")]),
            "iommulab_name": "loopback",
            "iommulab_nic": "02:00:00:00:00:01",
        }
        ports = {role: {name: {"ansible_port": hosts[name].port} for name in names[role]} for role in ROLES}
        groups = {role: {"hosts": ports[role], "vars": shared} for role in ROLES}
        (home / "lab.json").write_text(json.dumps(groups))
        yield Lab(home / "lab.json", hosts, keys)
