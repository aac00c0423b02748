"""Loads stored results, and chooses the runs that one figure may compare."""

import copy
import functools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from iommulab_analysis.catalogue import words
from iommulab_analysis.store.campaigns import StoreError, campaigns_in, campaigns_in_all
from iommulab_analysis.store.records import Boot
from iommulab_analysis.tables import boot_facts, caveats, clocks, derived, in_force, migration, table

RESULTS_VARIABLE = "IOMMULAB_RESULTS"
_USUAL_FOLDERS = (Path("results"), Path("../results"))

# Runs that differ in one of these are never pooled as repetitions.
_CONDITIONS = ("campaign", "testbed_id", "script", "kernel_id", "workload_tool")
_A_KERNEL = ["testbed_label", "kernel_label"]
_HARDWARE = ("cpu", "nic")
_UNTRIED = "Not measured yet: iommulab run"
# These differ between the settings of one figure.
_OF_A_SETTING = (
    "kernel_id",
    "KERNEL",
    "DEFER_IN_CACHING_MODE",
    "SIDECORE_CPU",
    "SIDECORE_SLEEP_US",
    migration.VARIABLE,
)


@dataclass(frozen=True)
class Selection:
    """Holds successful runs of one experiment that differ only along a figure's axes."""

    experiment: str
    runs: pd.DataFrame
    why_empty: str
    names_hardware: bool = False  # in the column `subject`, which then tells testbeds apart
    unmeasurable: tuple[str, ...] = ()  # why other points of the sweep are missing
    other_testbeds: tuple[str, ...] = ()  # which have such runs too
    left_out: tuple[str, ...] = ()  # the other runs of its testbeds that would not pool with these
    untried_on: str | None = None  # if its runs were never tried: a clause on the DUT that they take, or ""

    def why_empty_for(self, name: str) -> str:
        """Says why it is empty, with the command for just that figure or claim if no run was tried."""
        return self.why_empty if self.untried_on is None else f"{_UNTRIED} {name}{self.untried_on}"

    @property
    def testbed(self) -> str:
        return " and ".join(_testbeds(self.runs, "testbed"))

    def narrowed_to(self, chosen: pd.DataFrame) -> "Selection":
        """Keeps only the chosen runs, and names the testbeds and kernels that are lost."""
        if len(chosen) == len(self.runs):
            return replace(self, runs=chosen)
        is_elsewhere = ~self.runs.testbed_label.isin(chosen.testbed_label)
        others = _testbeds(self.runs[is_elsewhere].sort_values("emulated", kind="stable"), "testbed_label")
        here = self.runs[~is_elsewhere]
        has_kernel = here.set_index(_A_KERNEL).index.isin(chosen.set_index(_A_KERNEL).index)
        kernels = (f"the runs on the kernel {name}" for name in here.kernel_label[~has_kernel].unique())
        return replace(
            self,
            runs=chosen,
            other_testbeds=(*self.other_testbeds, *others),
            left_out=(*self.left_out, *kernels),
        )

    def with_omissions_of(self, others: Iterable["Selection"]) -> "Selection":
        """Adds what the others leave out, for a figure that draws their runs too."""
        each = [self, *others]
        return replace(
            self,
            unmeasurable=tuple(dict.fromkeys(reason for part in each for reason in part.unmeasurable)),
            left_out=tuple(dict.fromkeys(clause for part in each for clause in part.left_out)),
        )


class Results:
    def __init__(self, folder: Path | str | Sequence[Path | str] | None = None) -> None:
        """Reads a campaign, a folder of them, or a list of either.

        The default is $IOMMULAB_RESULTS, which has one folder on each line, or ./results, or ../results.
        """
        listed = [folder] if isinstance(folder, Path | str) else folder or []
        given = [path for path in listed if path] or os.environ.get(RESULTS_VARIABLE, "").splitlines()
        if given:
            self.campaigns = campaigns_in_all(map(Path, given))
        else:
            self.campaigns = next(filter(None, map(campaigns_in, _USUAL_FOLDERS)), [])
        if not self.campaigns:
            raise StoreError(f"there is no campaign in {' or '.join(map(str, given or _USUAL_FOLDERS))}")
        self.table = table.load(self.campaigns)

    def with_points(self, points: Collection[str]) -> "Results":
        """Keeps the runs of some points, by their hashes."""
        narrowed = copy.copy(self)
        narrowed.table = self.table[self.table.point.isin(points)]
        vars(narrowed).pop("attempts", None)
        return narrowed

    def latest_attempts(self) -> pd.DataFrame:
        """Gives every run but those without a number that have a later attempt."""
        # Joined campaigns can have a failure after a success, which resuming would never try again.
        ok_last = self.table.sort_values("status", key=lambda status: status == "ok", kind="stable")
        latest = ok_last.drop_duplicates(["campaign", "point", "repetition"], keep="last").sort_index()
        # No kernel is built for what is not measurable, so the point has another hash once it is.
        alike = ["campaign", "testbed_id", "experiment", "repetition", *self.table.attrs["variables"]]
        return latest[(latest.status != "not_measurable") | ~latest.duplicated(alike, keep="last")]

    def raw(self, campaign: str, run_id: str) -> dict[str, Any]:
        return migration.in_raw(
            next(stored for stored in self.campaigns if stored.name == campaign).raw(run_id)
        )

    def select(self, experiment: str, axes: Sequence[str], **fixed: object) -> Selection:
        """Chooses runs that differ only along the axes: hardware first, then the most points, then runs."""
        return self.select_points(experiment, axes, [fixed])

    def select_points(
        self, experiment: str, axes: Sequence[str], points: Sequence[Mapping[str, object]]
    ) -> Selection:
        """Chooses as `select`, among the runs that have the values of any of these."""
        found = self._successful(experiment, points)
        return found if found.runs.empty else found.narrowed_to(self._fullest(found.runs, axes))

    def select_by_testbed(self, experiment: str, axes: Sequence[str]) -> Selection:
        """Chooses as `select`, for each testbed of that campaign that has over half as many points.

        Identical pairs are one testbed. Simulated runs stand only beside others that are.
        """
        found = self._successful(experiment, [{}])
        if found.runs.empty:
            return found
        best = self._fullest(found.runs, axes)
        runs = found.runs[found.runs.campaign == best.campaign.iloc[0]]
        runs = runs[runs.simulated] if best.simulated.any() else runs
        runs = runs.assign(testbed=runs.testbed_label)
        each = (self._fullest(group, axes) for _, group in runs.groupby("testbed"))
        full_enough = (group for group in each if 2 * group.point.nunique() > best.point.nunique())
        return found.narrowed_to(pd.concat(full_enough))

    def select_each(
        self, part: Literal["cpu", "nic"], experiment: str, axes: Sequence[str], **fixed: object
    ) -> Selection:
        """Chooses as `select`, for each of the DUTs' processors or NICs. The column `subject` names it."""
        found = self._successful(experiment, [fixed])
        if found.runs.empty:
            return found
        runs = found.runs.assign(subject=found.runs[part])
        runs = pd.concat(self._fullest(group, axes) for _, group in runs.groupby("subject"))
        return replace(found.narrowed_to(runs), names_hardware=True)

    @property
    def folders(self) -> list[Path]:
        return [campaign.folder.resolve() for campaign in self.campaigns]

    @functools.cached_property
    def boots(self) -> dict[str, Boot]:
        return {boot.id: boot for campaign in self.campaigns for boot in campaign.boots()}

    @functools.cached_property
    def attempts(self) -> pd.DataFrame:
        """Gives the latest attempts, migrated, with derived metrics and what their boots say of the DUT."""
        attempts = self.latest_attempts()
        attempts.attrs = {}  # pandas copies them at every step
        attempts = caveats.add_columns(derived.add(attempts).copy(), self.boots)
        attempts = boot_facts.add_columns(migration.in_rows(attempts), self.boots)
        attempts = attempts.assign(testbed_label=_testbed_labels(attempts))
        return _in_few_blocks(attempts.assign(kernel_label=_kernel_labels(attempts)))

    def _successful(self, experiment: str, points: Sequence[Mapping[str, object]]) -> Selection:
        attempts = self.attempts[self.attempts.experiment == experiment]
        matching = [having(attempts, point) for point in points]
        attempts = attempts[attempts.index.isin([row for matches in matching for row in matches.index])]
        for point, matches in zip(points, matching, strict=True):
            if not (matches.status == "ok").any():
                if len(reasons := matches.reason.value_counts().index):
                    return Selection(experiment, attempts.iloc[:0], reasons[0])
                dut = "".join(f", on a DUT with {point[part]}" for part in _HARDWARE if part in point)
                return Selection(
                    experiment, attempts.iloc[:0], f"{_UNTRIED} {experiment}{dut}", untried_on=dut
                )
        runs, unlike = in_force.alike_in_each_point(attempts[attempts.status == "ok"])
        # A testbed that could measure none of it is not drawn, and so leaves no gap.
        gaps = attempts[(attempts.status == "not_measurable") & attempts.testbed_id.isin(runs.testbed_id)]
        return Selection(
            experiment, runs, "", unmeasurable=tuple(gaps.reason.unique()), left_out=tuple(unlike)
        )

    def _fullest(self, runs: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
        if "CORES" in axes:
            axes = [*axes, migration.VARIABLE, *(["DURATION"] if runs.simulated.all() else [])]
        if "SETTING" not in axes:
            return self._best_group(runs, axes)
        together = self._best_group(runs, [*axes, *_OF_A_SETTING])
        return pd.concat(self._best_group(group, axes) for _, group in together.groupby("SETTING"))

    def _best_group(self, runs: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
        # A tunable that differs only between variants must not part them.
        steady = [
            name
            for name in self.table.attrs["tunables"]
            if runs[name].nunique() <= 1 or runs.groupby("VARIANT")[name].nunique().max() <= 1
        ]
        names = (*_CONDITIONS, *self.table.attrs["variables"])
        others = [
            name for name in names if name not in (*axes, *steady) and runs[name].nunique(dropna=False) > 1
        ]
        if not others:
            return runs
        runs_by_testbed = self.table.testbed.value_counts()

        def rank(group: pd.DataFrame) -> tuple[object, ...]:
            tie_breakers = runs_by_testbed.get(group.testbed.iloc[0]), group.started.max()
            return -clocks.doubt_of(group), group.point.nunique(), len(group), *tie_breakers

        return max((group for _, group in runs.groupby(others, dropna=False, sort=False)), key=rank)


def having(runs: pd.DataFrame, values: Mapping[str, object]) -> pd.DataFrame:
    """Selects the runs that have these values.

    For `cpu` and `nic`, a part of the name is enough. None chooses the runs without a variable.
    """
    chosen = pd.Series(True, index=runs.index)
    for name, value in values.items():
        if name in _HARDWARE:
            chosen &= runs[name].astype(str).str.contains(str(value), regex=False)
        elif value is None:
            chosen &= runs[name].isna() if name in runs else True
        else:
            chosen &= runs[name] == value if name in runs else False
    return runs[chosen]


def _in_few_blocks(runs: pd.DataFrame) -> pd.DataFrame:
    """Stores text as objects. pandas filters each `str` column by itself, which takes seven times as long."""
    text = [name for name, column in runs.items() if column.dtype == "str"]
    # By way of categories, so that equal words are one object.
    return runs.astype(dict.fromkeys(text, "category")).astype(dict.fromkeys(text, object)).copy()


def _testbed_labels(runs: pd.DataFrame) -> pd.Series:
    """Gives one name for each testbed. Identical pairs share one, and a colleague's `lab` is not yours."""
    same = runs.groupby("testbed_id")
    names, campaigns = (
        same.testbed.transform("last").astype(str),
        same.campaign.transform("first").astype(str),
    )
    is_ambiguous = campaigns.groupby(names).transform("nunique") > 1
    names = names.mask(is_ambiguous, names + " in " + campaigns)
    # One campaign can hold a pair's runs from before and after it kept simulated time.
    return names.mask(names.isin(names[runs.simulated]) & ~runs.simulated, names + " without simulated time")


def _kernel_labels(runs: pd.DataFrame) -> pd.Series:
    """Gives a kernel's name and release, and its hash where those do not tell it from another build."""
    known = runs.reindex(columns=["KERNEL", "SETTING"]).astype(object).fillna("").astype(str)
    releases = runs.groupby(["testbed_label", "kernel_id"]).kernel.transform("first")
    labels = (known.KERNEL + " " + releases.astype(object).fillna("").astype(str)).str.strip()
    # A hypervisor is a part of the hash.
    builds = runs.kernel_id.groupby([runs.testbed_label, known.SETTING, labels]).transform("nunique")
    return labels.mask(builds > 1, labels + " build " + runs.kernel_id.astype(str)).str.strip()


def _testbeds(runs: pd.DataFrame, column: str) -> list[str]:
    rows = runs[[column, "emulated", "simulated"]].drop_duplicates().itertuples(index=False)
    return [words.testbed(*row) for row in rows]
