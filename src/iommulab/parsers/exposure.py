"""Parses the trials of exposure/self-test.npf."""

import re

from iommulab.support import text
from iommulab.support.errors import ToolError

NAME = "exposure"
PCI_SLOT = "1e"
# What the accesses that it has blocked leave in the kernel's log.
OWN_FAULT = re.compile(
    rf"DMAR: DRHD: handling fault status|dmar_fault: \d+ callbacks|00:{PCI_SLOT}\.0.*(fault|FAULT)"
)

_PLACES = {
    "beside": "beside_buffer",
    "neighbour": "neighbour",
    "returned": "returned_buffer",
    "unmapped": "unmapped_page",
    "sent": "sent_buffer",
}
_METRIC_OF_TRIAL = {
    "late": "late_writes",
    **{place: f"{name}_writes" for place, name in _PLACES.items()},
    **{f"{place}-read": f"{name}_reads" for place, name in _PLACES.items()},
}
_TRIAL = re.compile(r"^([a-z-]+) (idle|busy) (\d+) (landed|blocked) (\d+) \d+$", re.MULTILINE)


def metrics(output: str) -> dict[str, float]:
    """Counts the accesses that landed. A window is the longest time from an unmap to a write that did."""
    trials = _TRIAL.findall(output)
    late = [trial for trial in trials if trial[0] == "late"]
    if not late or not re.search(r"^end$", output, re.MULTILINE):
        raise ToolError(f"the self-test did not reach its end: {text.last_lines(output, 1)}")
    landed = [(kind, load, int(delay), int(ns)) for kind, load, delay, end, ns in trials if end == "landed"]
    found: dict[str, float] = {
        name: sum(trial[0] == kind for trial in landed)
        for kind, name in _METRIC_OF_TRIAL.items()
        if any(trial[0] == kind for trial in trials)
    }
    landed = [trial for trial in landed if trial[0] == "late"]
    for load in ("idle", "busy"):
        found[f"stale_window_{load}_s"] = (
            max((ns for _, trial_load, _, ns in landed if trial_load == load), default=0) / 1e9
        )
    longest = max(int(trial[2]) for trial in late)
    return found | {
        "stale_window_s": max(found["stale_window_idle_s"], found["stale_window_busy_s"]),
        "late_trials": len(late),
        "longest_delay_writes": sum(trial[2] == longest for trial in landed),
    }
