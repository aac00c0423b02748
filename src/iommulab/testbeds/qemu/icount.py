"""Reads the instructions that a guest under -icount has executed, at a moment when it has nothing to do."""

import time
from pathlib import Path

from iommulab.model.reading import Effort
from iommulab.testbeds.qemu.guest import Guest

_LOOK_SECONDS = 0.025
# Timers take thousands of instructions in that time, even beneath a hypervisor. Work takes millions.
_MOST_AT_REST = 250_000


def at_rest(guest: Guest, patience_seconds: float) -> Effort | None:
    """None if the guest stays busy."""
    # Under -icount, one thread runs all of a guest's cores.
    thread = Path("/proc", str(guest.ask("query-cpus-fast")[0]["thread-id"]))
    deadline, before = time.monotonic() + patience_seconds, None
    while time.monotonic() < deadline:
        # On a busy machine, a count also stands still while the thread waits for its turn.
        is_asleep = (thread / "stat").read_text().rpartition(")")[2].split()[0] == "S"
        count = guest.ask("query-replay")["icount"]
        if is_asleep and before is not None and count - before < _MOST_AT_REST:
            running_ns, waiting_ns, _ = map(int, (thread / "schedstat").read_text().split())
            return Effort(count, running_ns / 1e9, waiting_ns / 1e9)
        before = count if is_asleep else None
        time.sleep(_LOOK_SECONDS)
    return None
