"""Opens stored results for a notebook of your own. docs/python.md describes it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from iommulab_analysis import profiles
from iommulab_analysis.catalogue import figure_list, shipped
from iommulab_analysis.figures import captioned, listed, sweep
from iommulab_analysis.figures.captioned import CaptionedFigure
from iommulab_analysis.results import Results, having
from iommulab_analysis.store.campaigns import StoreError
from iommulab_analysis.tables import counts

_OF_THE_BOOT = ("kernel", "cpu", "driver")
_RATES = {
    "rx_bps": ("host", "rx_bytes", 8),
    "tx_bps": ("host", "tx_bytes", 8),
    "rx_packets_per_s": ("host", "rx_packets", 1),
    "tx_packets_per_s": ("host", "tx_packets", 1),
    "iotlb_misses_per_s": ("iotlb", "misses", 1),
    "iotlb_invalidations_per_s": ("iotlb", "invalidations", 1),
}


class Study(Results):
    """Reads a campaign, a folder of them, a bundle, or a list of any of those."""

    @classmethod
    def of_reference(cls) -> "Study":
        """Opens the shipped campaign, which is emulated."""
        return cls(shipped.path("results/reference"))

    def runs(self, experiment: str | None = None, **values: object) -> pd.DataFrame:
        """Gives the successful runs that have these values, without the columns that none has."""
        runs = self.attempts[self.attempts.status == "ok"]
        wanted = values | ({"experiment": experiment} if experiment else {})
        if strange := sorted(wanted.keys() - set(runs.columns)):
            raise KeyError(f"no run has a {strange[0]}")
        names = dict.fromkeys([*self.table, *map(counts.in_instructions, self.table), *_OF_THE_BOOT])
        runs = having(runs, wanted).filter(names)
        runs = runs.dropna(axis=1, how="all") if len(runs) else runs
        whole = [
            name
            for name in runs.select_dtypes(float)
            if _is_whole(runs[name], name in self.table.attrs["variables"])
        ]
        return runs.astype(dict.fromkeys(whole, "Int64")).infer_objects().reset_index(drop=True)

    def series(self, run_id: str, of_pass: str = "timed") -> dict[str, pd.DataFrame]:
        """Gives all that a pass of a run stored, as it was sampled. Counters are running totals."""
        stored = self._pass(run_id, of_pass).get("series", {})
        return {name: pd.DataFrame(columns) for name, columns in stored.items()}

    def over_time(self, run_id: str, of_pass: str = "timed") -> pd.DataFrame:
        """Gives the rates between each two samples of the host, by the seconds since the load began."""
        series = self.series(run_id, of_pass)
        if "host" not in series:
            raise StoreError(f"run {run_id} has no samples of its host; include counters/host.npf")
        host = series["host"].astype(float)
        found = {"cpu_percent": 100 * host.cpu_busy_ticks.diff() / host.cpu_ticks.diff()}
        for name, (source, counter, factor) in _RATES.items():
            if counter in series.get(source, ()):
                totals = np.interp(host.time_s, series[source].time_s, series[source][counter].astype(float))
                found[name] = factor * pd.Series(totals).diff() / host.time_s.diff()
        start = self._pass(run_id, of_pass)["events"].get("measure_start", 0)
        return pd.DataFrame({"time_s": host.time_s - start} | found).iloc[1:].reset_index(drop=True)

    def profile(self, runs: pd.DataFrame, by_function: bool = True) -> pd.Series:
        """Gives each function's or stack's share of the busy time, over the runs that have a profile."""
        shares = profiles.folded(self, runs)
        found = pd.Series(profiles.by_function(shares) if by_function else shares, name="share", dtype=float)
        return found.sort_values(ascending=False)

    def figure(
        self, name: str, ax: Any = None, panel: str = "a", metrics: Sequence[str] = ()
    ) -> CaptionedFigure:
        """Draws a shipped figure by its id, or the sweep of any experiment.

        `ax` is your own axes, or several. They get the panels from `panel` on.
        """
        with captioned.drawn_on(list(np.ravel(ax)) if ax is not None else [], panel):
            if name in figure_list.entries():
                return listed.draw(name, self)
            if name not in set(self.table.experiment):
                raise KeyError(f"'{name}' is neither a figure nor a stored experiment")
            return sweep.figure(self, name, metrics)

    def _pass(self, run_id: str, name: str) -> dict[str, Any]:
        campaigns = self.table.campaign[self.table.id == run_id]
        if campaigns.empty:
            raise KeyError(f"there is no run {run_id}")
        passes = {
            stored_pass: kept
            for stored_pass, kept in self.raw(campaigns.iloc[0], run_id).items()
            if isinstance(kept, dict)
        }
        if name not in passes:
            raise KeyError(f"run {run_id} has no pass '{name}'; it has {', '.join(passes) or 'none'}")
        return passes[name]


def _is_whole(column: pd.Series, is_variable: bool) -> bool:
    """Says whether a column holds counts. A rate or a share that happens to be whole is none."""
    is_measure = not is_variable and str(column.name).endswith(("_s", "_percent", "_per_mib", "_per_io"))
    values = column.dropna()
    return not is_measure and bool(((values % 1 == 0) & (values.abs() < 2**63)).all())
