"""Says what the times of some runs are worth: a server's, a simulation's, or another emulator's."""

from collections.abc import Iterable

import pandas as pd

from iommulab_analysis.catalogue import words
from iommulab_analysis.tables import counts

SIMULATED = "simulated times rest on cited constants, and show at most a direction"
_EMULATED = "under emulation, rates, times and CPU show at most a direction"
_COUNTED = "the runs that have no times are shown by their instructions, which leave out every wait"


def doubt(emulated: bool | None, simulated: bool | None) -> int:
    """Ranks a testbed: hardware first, then a simulation, then any other emulator."""
    return 1 if simulated else 2 if emulated else 0


def doubt_of(runs: pd.DataFrame) -> int:
    return max(map(doubt, runs.emulated, runs.simulated), default=0)


def kinds(runs: pd.DataFrame) -> str:
    """Gives `simulated`, `emulated` or both, and nothing for servers."""
    return words.listed(sorted(set(map(words.kind, runs.emulated, runs.simulated)) - {""}))


def notes(runs: pd.DataFrame, metrics: Iterable[str]) -> list[str]:
    """Gives the clauses that go with these metrics of these runs."""
    is_by_count = counts.without_times(runs) & any("instructions" in name for name in metrics)
    about = {
        SIMULATED: runs.simulated,
        _COUNTED: is_by_count,
        _EMULATED: runs.emulated & ~runs.simulated & ~is_by_count,
    }
    return [clause for clause, holds in about.items() if holds.any()]
