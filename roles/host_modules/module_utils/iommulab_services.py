"""The services that would disturb a campaign: irqbalance, and apt's automatic upgrades."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

from ansible.module_utils.iommulab_settings import Group, on_off
from ansible.module_utils.iommulab_shell import HostError, ask, run

APT_TIMERS = ("apt-daily.timer", "apt-daily-upgrade.timer")
_DPKG_LOCK = Path("/var/lib/dpkg/lock-frontend")
# unattended-upgrades may hold up a shutdown for as long.
_PATIENCE_SECONDS = 1800


def units(*names: str) -> Group:
    """Whether each runs. One that the host lacks or has masked is left out."""

    def read() -> dict[str, str]:
        states = {name: _state(name) for name in names}
        return {name: on_off("active" in state) for name, state in states.items() if "loaded" in state}

    return Group(read, lambda unit, state: run("systemctl", "start" if state == "on" else "stop", unit))


def stop_upgrades() -> bool:
    """Stops apt's timers, and lets what they have begun end. Returns whether any was running."""
    changed, refusals = units(*APT_TIMERS).apply(dict.fromkeys(APT_TIMERS, "off"))
    if refusals:
        raise HostError(f"apt's timers cannot be stopped: {'; '.join(refusals.values())}")
    await_upgrades()
    return changed


def await_upgrades() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    services = [timer.replace(".timer", ".service") for timer in APT_TIMERS]
    while "activating" in _state(*services) or _is_dpkg_busy():
        if time.monotonic() > deadline:
            raise HostError(f"apt or dpkg is still at work after {_PATIENCE_SECONDS // 60} minutes")
        time.sleep(1)


def _state(*names: str) -> list[str]:
    return (ask("systemctl", "show", "--value", "--property=LoadState,ActiveState", *names) or "").split()


def _is_dpkg_busy() -> bool:
    with suppress(FileNotFoundError), _DPKG_LOCK.open("rb") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False
