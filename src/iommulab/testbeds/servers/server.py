"""One server: the connection to it, what it was last found to be, and our hold on it."""

import shlex
from dataclasses import replace
from pathlib import Path

from iommulab.hosts.ssh import Connection, Endpoint, LocalConnection, LocalEndpoint
from iommulab.support.errors import InputError, LabError
from iommulab.testbeds.inventory.loading import InventoryHost
from iommulab.testbeds.servers import command_line, survey
from iommulab.testbeds.servers.lock import Lock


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
        self._lock: Lock | None = None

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
            state = self.endpoint.run(
                f"cat {survey.BOOT_ID}; systemctl is-system-running 2>&1 || true", timeout=30
            )
            if old_boot in state.split() or "stopping" in state.split():
                return False
            self.look()
        except LabError:
            return False
        return True

    def hold(self, patience_seconds: int = 5) -> None:
        self._lock = Lock(self.endpoint, patience_seconds)

    def is_held(self) -> bool:
        return self._lock is not None and self._lock.is_held() and self.endpoint.answers()

    def disconnect(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None
        self._connection.close()


def ssh_options(host: InventoryHost) -> tuple[str, ...]:
    """Ansible's connection variables, for OpenSSH."""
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
    """Where a host has both, Ansible takes the older name."""
    return str(host.variables.get(f"ansible_ssh_{name}") or host.variables.get(f"ansible_{name}") or "")
