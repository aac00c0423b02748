"""Reboots a server, waits for it, and gets it back when it does not come."""

import logging
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from iommulab.support import credentials, processes, shell_files, text
from iommulab.support.errors import LabError, PairLostError
from iommulab.testbeds.servers.server import LOCK_SILENCE_SECONDS, Server

_log = logging.getLogger(__name__)

DEFAULT_TIMEOUT_SECONDS = 600
_LOG_BYTES = 20_000


def reboot(server: Server) -> bool:
    """Reboots a server and waits for it. Returns whether that took a power cycle."""
    old_boot = server.survey["boot_id"]
    # The connection can drop before the command returns, so only the boot's id tells whether it worked.
    with suppress(LabError):
        server.endpoint.run("sync; systemctl reboot --ignore-inhibitors", root=True, timeout=60)
    return await_return(server, old_boot)


def await_return(server: Server, old_boot: str | None = None) -> bool:
    """Ends with the host held and its services started. Returns whether it took a power cycle."""
    timeout = server.listed.get("boot_timeout_seconds", DEFAULT_TIMEOUT_SECONDS)
    power_cycle = server.listed.get("power_cycle")

    def returns(seconds: float) -> bool:
        return processes.poll(lambda: server.find_new_boot(old_boot), seconds, period=2)

    # Left to itself, a bad boot takes one timeout to start, one to give up, and one for the own kernel.
    is_back = returns(timeout if power_cycle else 3 * timeout)
    if cycled := bool(power_cycle) and not is_back:
        _log.info(f"{server.name} has not answered in {text.duration(timeout)}; cycling its power")
        try:
            _on_controller("iommulab_power_cycle", power_cycle)
        except LabError as error:
            raise PairLostError(
                f"{server.name} does not answer, and its power cycle failed: {error}"
            ) from None
        is_back = returns(timeout)
    if not is_back:
        raise PairLostError(
            f"{server.name} has not come back{', even after a power cycle' if cycled else ''}. Once it is "
            "reset it boots its own kernel; then run 'iommulab restore'"
        )
    # After a break in the network, our own old hold is still there.
    server.hold(LOCK_SILENCE_SECONDS + 5)
    # A service that starts late, such as irqbalance, would undo the tuning.
    server.endpoint.run("timeout 120 systemctl is-system-running --wait >/dev/null 2>&1 || true", timeout=150)
    return cycled


def log_of_last_boot(server: Server, token: str) -> str:
    """Collects the logs of a boot that failed. One that died early has left nothing on the disk."""
    sections = {}
    if command := server.listed.get("console_log"):
        try:
            sections["console"] = _on_controller("iommulab_console_log", command)
        except LabError as error:
            sections["console"] = str(error)
    with suppress(LabError):
        sections |= server.endpoint.query(
            {
                "journal": shell_files.call(__file__, "last_journal.sh", token),
                "pstore": "find /sys/fs/pstore /var/lib/systemd/pstore -type f -name 'dmesg*' -mmin -60 "
                "-exec tail -n 100 {} + 2>/dev/null || true",
            },
            root=True,
        )
    return "\n".join(f"== {name}\n{log[-_LOG_BYTES:]}" for name, log in sections.items() if log)


def _on_controller(variable: str, command: Sequence[str]) -> str:
    """Runs an inventory's command. Any word may be a password, so neither it nor its stderr is kept."""
    nothing = subprocess.DEVNULL
    try:
        done = subprocess.run(
            command, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing, timeout=300, check=False
        )
    except subprocess.TimeoutExpired:
        raise LabError(f"{variable} did not end") from None
    except OSError as error:
        raise LabError(f"{variable} cannot be started: {error.strerror}") from None
    if done.returncode:
        raise LabError(f"{variable} exited with status {done.returncode}")
    return credentials.hide_words(text.printed(done.stdout), " ".join(command).split())
