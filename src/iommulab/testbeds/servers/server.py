"""Connects to one server, surveys it, and holds its lock."""

import shlex
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from iommulab.hosts import ssh
from iommulab.hosts.facts import BOOT_ID
from iommulab.hosts.ssh import Connection, Endpoint, LocalConnection, LocalEndpoint
from iommulab.support import processes, shell_files, text
from iommulab.support.errors import InputError, LabError
from iommulab.testbeds.inventory.loading import InventoryHost
from iommulab.testbeds.servers import command_line, survey
from iommulab.testbeds.servers.survey import LOCK

_BEAT_SECONDS = 20
LOCK_SILENCE_SECONDS = 6 * _BEAT_SECONDS


def lock_owner() -> str:
    return f"{processes.user()}@{socket.gethostname()}"


class _Lock:
    """Holds a host for one campaign. It ends with the connection, however the controller dies."""

    def __init__(self, endpoint: Endpoint, patience_seconds: int) -> None:
        script = shell_files.call(
            __file__, "hold_lock.sh", LOCK, patience_seconds, lock_owner(), LOCK_SILENCE_SECONDS
        )
        self._holder = endpoint.start(script, root=True)
        self._released = threading.Event()
        answer = ssh.read_line(self._holder, patience_seconds + 120)
        if answer != b"\n":
            errors = self.release()
            if answer:
                holder = text.printed(answer).strip()
                raise LabError(f"a running campaign of {holder} holds {endpoint.name}; wait until it ends")
            raise LabError(f"cannot lock {endpoint.name}: {text.last_lines(errors)}")
        threading.Thread(target=self._beat, daemon=True).start()

    def is_held(self) -> bool:
        return self._holder.poll() is None

    def release(self) -> str:
        self._released.set()
        return ssh.finish(self._holder, 5)

    def _beat(self) -> None:
        assert self._holder.stdin
        with suppress(OSError, ValueError):
            while not self._released.wait(_BEAT_SECONDS):
                self._holder.stdin.write(b"\n")


class Server:
    def __init__(self, listed: InventoryHost, scratch: Path) -> None:
        self.listed, self.name = listed, listed.name
        destination = _connection_variable(listed, "host") or listed.name
        kind, connection = (
            (LocalEndpoint, LocalConnection) if listed.is_controller else (Endpoint, Connection)
        )
        self.endpoint = kind(listed.name, destination, ssh_options(listed), scratch / f"{listed.role}.ssh")
        self.survey = survey.Survey({})
        self._connection = connection(self.endpoint)
        self._lock: _Lock | None = None

    @property
    def nic(self) -> survey.Nic | None:
        return self.survey.nic(self.listed.get("nic"))

    @property
    def disk(self) -> survey.Disk | None:
        return self.survey.disk(self.listed.get("disk"))

    @property
    def runs_our_boot(self) -> bool:
        return command_line.token_in(self.survey["command_line"]) is not None

    def connect(self) -> None:
        self.disconnect()
        self._connection.open(20)
        self.look()

    def look(self) -> None:
        found = survey.as_user(self.endpoint)
        self.endpoint = replace(self.endpoint, is_root=found["uid"] == "0")
        if found["sudo"]:
            found |= survey.as_root(self.endpoint, self.listed.get("disk", ""))
        self.survey = survey.Survey(found)

    def find_new_boot(self, old_boot: str | None) -> bool:
        """Whether it answers, on another boot than that one, and is not on its way down."""
        self.disconnect()
        try:
            self._connection.open(10)
            state = self.endpoint.run(f"cat {BOOT_ID}; systemctl is-system-running 2>&1 || true", timeout=30)
            if old_boot in state.split() or "stopping" in state.split():
                return False
            self.look()
        except LabError:
            return False
        return True

    def hold(self, patience_seconds: int = 5) -> None:
        self._lock = _Lock(self.endpoint, patience_seconds)

    def is_held(self) -> bool:
        return self._lock is not None and self._lock.is_held() and self.endpoint.answers()

    def disconnect(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None
        self._connection.close()


def ssh_options(host: InventoryHost) -> tuple[str, ...]:
    """Turns Ansible's connection variables into OpenSSH's options."""
    names = {"-l": "user", "-p": "port", "-i": "private_key_file"}
    flags = {flag: _connection_variable(host, name) for flag, name in names.items()}
    if flags["-i"]:
        flags["-i"] = str(Path(flags["-i"]).expanduser().resolve())
    arguments = (
        host.variables.get(f"ansible_ssh_{name}") or "" for name in ("args", "common_args", "extra_args")
    )
    try:
        extra = shlex.split(" ".join(map(str, arguments)))
    except ValueError as error:
        raise InputError(f"{host.name}: its SSH arguments cannot be read: {error}") from None
    return (*(word for flag, value in flags.items() if value for word in (flag, value)), *extra)


def _connection_variable(host: InventoryHost, name: str) -> str:
    """Gives a connection variable. Where a host has both of its names, Ansible takes the older one."""
    return str(host.variables.get(f"ansible_ssh_{name}") or host.variables.get(f"ansible_{name}") or "")
