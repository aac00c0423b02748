"""Boots the pair while a campaign has it, and gives it back as it was."""

import logging
import secrets
from collections.abc import Callable, Sequence

from iommulab.support import credentials
from iommulab.support.errors import BootError, LabError, PairLostError
from iommulab.testbeds.servers import boot_checks, command_line, rebooting
from iommulab.testbeds.servers.changes import Changes
from iommulab.testbeds.servers.server import Server

_log = logging.getLogger(__name__)

_IS_CHOSEN = "grep -qx next_entry=iommulab /boot/grub/grubenv"
_CANCEL = f"! {_IS_CHOSEN} || grub-editenv /boot/grub/grubenv set next_entry="


class Loan:
    def __init__(self, servers: Sequence[Server], changes: Changes) -> None:
        """Takes hosts that are already held, the DUT first."""
        self._servers, self._changes = servers, changes
        self._lost: dict[str, LabError] = {}

    def regain(self) -> None:
        """Waits for a host that has died or dropped its connection."""
        for server in self._servers:
            self._regain(server)

    def boot_once(self, release: str, own_line: str, variant: Sequence[str], xen: Sequence[str] = ()) -> None:
        dut, token = self._servers[0], secrets.token_hex(6)
        parameters = command_line.for_boot(own_line, variant, token, boot_checks.has_watchdog(dut))
        self._changes.choose_next_boot(dut, release, parameters, xen)
        cycled = self._or_lose(dut, rebooting.reboot)
        if command_line.token_in(dut.survey["command_line"]) != token:
            how = "after a power cycle" if cycled else "by itself"
            raise BootError(
                f"{dut.name} did not come up on {release} as asked, and fell back to its default {how}",
                rebooting.log_of_last_boot(dut, token),
            )

    def try_boot_path(self, release: str, own_line: str) -> None:
        """Boots once what the machine booted by itself, so that only the way of booting can be at fault."""
        dut = self._servers[0]
        _log.info(f"trying a one-shot boot of {dut.name}'s own kernel")
        own_mode = [word for word in command_line.words(own_line) if "iommu" in word.partition("=")[0]]
        try:
            self.boot_once(release, own_line, own_mode)
        except BootError as error:
            raise PairLostError(
                f"{error}. That is its own kernel, so no variant could boot; see that its firmware starts "
                "the GRUB that reads /boot/grub/grub.cfg"
            ) from None
        if dut.endpoint.run(f"{_IS_CHOSEN} && echo yes || true", root=True):
            raise PairLostError(
                f"GRUB on {dut.name} did not clear next_entry, so one boot would become every boot; "
                "put /boot on a plain ext4 partition"
            )

    def boot_own_kernel(self) -> None:
        self._leave_our_boot(self._servers[0])

    def give_back(self) -> list[str]:
        """Puts back every host that can be reached, and returns the names of those that needed it."""
        self._each_that_answers(self._regain)
        self._each_that_answers(Server.look)
        journals = {
            server.name: server.survey.journal for server in self._answering() if server.survey.journal
        }
        self._each_that_answers(self._leave_our_boot)
        if changed := [server for server in self._answering() if server.name in journals]:
            _log.info(f"putting back {' and '.join(server.name for server in changed)}")
            self._changes.restore(changed)
        for server in changed:
            server.look()
            was, now = journals[server.name], server.survey
            if (was["release"], was["command_line"]) != (now["release"], now["command_line"]):
                _log.info(
                    f"{server.name} was found on {was['release']} ({credentials.hide(was['command_line'])}), "
                    f"but its own default is {now['release']} ({credentials.hide(now['command_line'])})"
                )
        if self._lost:
            raise next(iter(self._lost.values()))
        return list(journals)

    def _leave_our_boot(self, server: Server) -> None:
        if server.runs_our_boot:
            _log.info(f"rebooting {server.name} into its own kernel")
            server.endpoint.run(_CANCEL, root=True)
            self._or_lose(server, rebooting.reboot)

    def _regain(self, server: Server) -> None:
        if not server.is_held():
            _log.info(f"waiting for {server.name}")
            self._or_lose(server, rebooting.await_return)

    def _answering(self) -> list[Server]:
        return [server for server in self._servers if server.name not in self._lost]

    def _each_that_answers(self, action: Callable[[Server], object]) -> None:
        for server in self._answering():
            try:
                action(server)
            except LabError as error:
                self._lost[server.name] = error

    def _or_lose(self, server: Server, wait: Callable[[Server], bool]) -> bool:
        try:
            return wait(server)
        except PairLostError as error:
            self._lost[server.name] = error
            raise
