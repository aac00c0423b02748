"""Keeps systemd-networkd and NetworkManager off the test NIC, whose address and MTU they would reset.

Our files are in /run, so a reboot alone gives the NIC back.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ansible.module_utils.iommulab_settings import Group
from ansible.module_utils.iommulab_shell import HostError, ask, run

TAKEN, LEFT = "taken", "left alone"
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class _Manager:
    file: Path
    content: str
    tell: Callable[[bool], object]  # that the file has changed, and whether the interface is now its own
    status: tuple[str, ...]  # a command that prints "unmanaged" once the manager has let go

    def has_let_go(self) -> bool:
        return "unmanaged" in (ask(*self.status) or "")


def _managers(interface: str) -> dict[str, _Manager]:
    def tell_networkd(is_its_own: bool) -> None:
        run("networkctl", "reload")
        # Some releases leave a link as it is when another file begins to match it.
        ask("networkctl", "reconfigure", interface)

    def tell_network_manager(is_its_own: bool) -> None:
        run("nmcli", "general", "reload", "conf")
        # The file counts only when the interface appears anew, as it does after DPDK.
        run("nmcli", "device", "set", interface, "managed", "yes" if is_its_own else "no")

    return {
        "systemd-networkd": _Manager(
            Path("/run/systemd/network/00-00-iommulab.network"),  # the first file that matches counts
            f"[Match]\nName={interface}\n[Link]\nUnmanaged=yes\n",
            tell_networkd,
            ("networkctl", "list", "--no-legend", interface),
        ),
        "NetworkManager": _Manager(
            Path("/run/NetworkManager/conf.d/zz-iommulab.conf"),
            f"[device-iommulab]\nmatch-device=interface-name:={interface}\nmanaged=0\n",
            tell_network_manager,
            ("nmcli", "--get-values", "GENERAL.STATE", "device", "show", interface),
        ),
    }


def group(interface: str) -> Group:
    managers = _managers(interface)

    def read() -> dict[str, str]:
        running = {name: managers[name] for name in managers if ask("systemctl", "is-active", name)}
        # One that never had the interface is left out, or it would be given it at the end.
        return {
            name: TAKEN if manager.file.exists() else LEFT
            for name, manager in running.items()
            if manager.file.exists() or not manager.has_let_go()
        }

    def write(name: str, state: str) -> None:
        manager = managers[name]
        if state == TAKEN:
            _take(manager)
        else:
            manager.file.unlink()
            manager.tell(True)

    return Group(read, write)


def _take(manager: _Manager) -> None:
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    manager.file.write_text(manager.content)
    manager.file.chmod(0o644)  # networkd is not root
    try:
        manager.tell(False)
        # It lets go in its own time, and takes its addresses with it.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not manager.has_let_go():
            if time.monotonic() > deadline:
                raise HostError("it still manages the interface")
            time.sleep(0.2)
    except HostError:
        manager.file.unlink()
        manager.tell(True)
        raise
