"""Stored results, and the choice of the runs that one figure may compare."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from iommulab_analysis import table
from iommulab_analysis.store import StoreError, campaigns_in

RESULTS_VARIABLE = "IOMMULAB_RESULTS"

# Runs that differ in one of these are never pooled as repetitions.
_CONDITIONS = ("campaign", "testbed_id", "script", "kernel_id")


@dataclass(frozen=True)
class Selection:
    """Successful runs of one experiment that differ only along a figure's axes."""

    experiment: str
    runs: pd.DataFrame
    why_empty: str

    @property
    def testbed(self) -> str:
        first = self.runs.iloc[0]
        return f"{first.testbed} (emulated)" if first.emulated else str(first.testbed)


class Results:
    def __init__(self, folder: Path | str | None = None) -> None:
        """A campaign or a folder of them. The default is $IOMMULAB_RESULTS, ./results or ../results."""
        given = folder or os.environ.get(RESULTS_VARIABLE)
        places = [Path(given)] if given else [Path("results"), Path("../results")]
        self.campaigns = next(filter(None, map(campaigns_in, places)), [])
        if not self.campaigns:
            raise StoreError(f"there is no campaign in {' or '.join(map(str, places))}")
        self.table = table.load(self.campaigns)

    def latest_attempts(self) -> pd.DataFrame:
        """Every run but the failures that were tried again."""
        return self.table.drop_duplicates(["campaign", "point", "repetition"], keep="last")

    def select(self, experiment: str, axes: Sequence[str], **fixed: object) -> Selection:
        """The conditions with the most points; of equals, those with the most runs, then the newest."""
        attempts = self.latest_attempts()
        attempts = attempts[attempts.experiment == experiment]
        for name, value in fixed.items():
            attempts = attempts[attempts[name] == value] if name in attempts else attempts.iloc[:0]
        runs = attempts[attempts.status == "ok"]
        if runs.empty:
            wanted = "".join(f" --set {name}={value}" for name, value in fixed.items())
            reasons = attempts.reason.value_counts().index
            why = reasons[0] if len(reasons) else f"Not measured yet: iommulab run {experiment}{wanted}"
            return Selection(experiment, runs, why)
        others = [name for name in self.table.attrs["variables"] if name not in axes]
        groups = (group for _, group in runs.groupby([*_CONDITIONS, *others], dropna=False, sort=False))
        fullest = max(groups, key=lambda group: (group.point.nunique(), len(group), group.started.max()))
        return Selection(experiment, fullest, "")
