"""The controller itself as a host, with no SSH."""

from iommulab.remote.ssh import Connection, Endpoint


class LocalEndpoint(Endpoint):
    def command_line(self, command: str | None, *options: str) -> list[str]:
        # As with ssh, killing the outer shell only closes the command's input, so its clean-up still runs.
        return ["sh", "-c", f"{command or '${SHELL:-sh}'}\nexit $?"]

    def for_ansible(self) -> dict[str, object]:
        return {"ansible_connection": "local"}


class LocalConnection(Connection):
    def is_open(self) -> bool:
        return True

    def open(self, timeout: float = 60) -> None:
        """There is nothing to connect to."""
