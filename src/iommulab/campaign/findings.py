"""Keeps what a campaign has found out about each kind of step, and says what its rehearsal tries next."""

from collections.abc import Iterable
from dataclasses import dataclass

from iommulab.planning import rehearsal
from iommulab.planning.plan import PlannedRun
from iommulab.planning.rehearsal import BOOT, COUNTER, Kind
from iommulab.planning.scheduler import Scheduler
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.records import Boot, Run

# One point may fail for a reason of its own.
_MOST_TRIALS = 2


@dataclass(frozen=True)
class Finding:
    kind: str
    status: str  # as a run's
    reason: str = ""
    run: str = ""  # the id of one that shows it


@dataclass(frozen=True)
class _Trial:
    """A run that gave no result."""

    planned: PlannedRun
    run: Run
    has_booted: bool


class Findings:
    def __init__(self) -> None:
        self._working: set[Kind] = set()
        self._trials: list[_Trial] = []
        self._failed_switches: dict[Kind, str] = {}
        self._why_no_counts: str | None = None  # None until a good run has asked, and empty once one had them

    def note_stored(self, runs: Iterable[PlannedRun]) -> None:
        self._working.update(*map(rehearsal.kinds_of, runs))

    def note_run(self, planned: PlannedRun, run: Run, has_booted: bool) -> None:
        if run.status != "ok":
            self._trials.append(_Trial(planned, run, has_booted))
            return
        kinds = rehearsal.kinds_of(planned)
        self._working |= kinds
        if COUNTER in kinds and self._why_no_counts != "":
            self._why_no_counts = run.unmeasured.get("iotlb_misses_per_mib", "")

    def note_switch(self, config: BootConfig, boot: Boot) -> None:
        if boot.failure:
            self._failed_switches[rehearsal.switch_to(config)] = boot.failure
        else:
            self._working.add(rehearsal.switch_to(config))

    def next_runs(self, candidates: Iterable[PlannedRun], scheduler: Scheduler) -> list[PlannedRun]:
        """Chooses runs for the kinds that are undecided, as unlike those that have failed as it can."""
        suspects = self._suspects()
        spent = {kind for kind, trials in suspects.items() if len(trials) >= _MOST_TRIALS}
        tried = {trial.planned.key[0] for trial in self._trials}
        experiments = {trial.planned.experiment.name for trial in self._trials}
        with_counter = [trial for trial in self._trials if COUNTER in rehearsal.kinds_of(trial.planned)]

        def is_open(kind: Kind) -> bool:
            is_decided = kind in self._working or kind in self._failed_switches
            return not is_decided and (kind != COUNTER or len(with_counter) < _MOST_TRIALS)

        def doubt(run: PlannedRun) -> tuple[int, bool]:
            return len(rehearsal.kinds_of(run) & suspects.keys()), run.experiment.name in experiments

        untried = (
            run for run in candidates if run.key[0] not in tried and not rehearsal.kinds_of(run) & spent
        )
        return rehearsal.choose(untried, scheduler, is_open, doubt)

    def broken(self) -> dict[Kind, str]:
        """Gives the kinds that have never worked and have failed at two points, each with its last reason."""
        failures = {
            kind: [trial for trial in trials if trial.run.status == "failed"]
            for kind, trials in self._suspects().items()
        }
        return {
            kind: trials[-1].run.reason for kind, trials in failures.items() if len(trials) >= _MOST_TRIALS
        }

    def listed(self) -> list[Finding]:
        found = {kind: Finding(kind.name, "failed", reason) for kind, reason in self._failed_switches.items()}
        found |= {kind: Finding(kind.name, "ok") for kind in self._working}
        for kind, trials in self._suspects().items():
            run = max((trial.run for trial in trials), key=lambda run: run.status == "failed")
            found[kind] = Finding(kind.name, run.status, run.reason, run.id)
        if self._why_no_counts is None:
            found.pop(COUNTER, None)
        elif self._why_no_counts:
            found[COUNTER] = Finding(COUNTER.name, "not_measurable", self._why_no_counts)
        return [found[kind] for kind in sorted(found)]

    def _suspects(self) -> dict[Kind, list[_Trial]]:
        """Lays each trial at the door of its kinds that have never worked. A good boot is suspected last."""
        suspects: dict[Kind, list[_Trial]] = {}
        for trial in self._trials:
            # A counter that does not work leaves its metrics empty, and fails no run.
            unproven = rehearsal.kinds_of(trial.planned) - self._working - {COUNTER}
            boots = {kind for kind in unproven if kind.stage == BOOT}
            for kind in ((unproven - boots) or boots) if trial.has_booted else boots:
                suspects.setdefault(kind, []).append(trial)
        return suspects


def sentences(findings: Iterable[Finding]) -> list[str]:
    """Says what works in one sentence, and gives each of the rest its own."""
    working, others = list[str](), list[str]()
    for finding in findings:
        if finding.status == "ok":
            working.append(finding.kind)
        else:
            heading = "Fails" if finding.status == "failed" else "Not measurable"
            where = f" [iommulab show {finding.run}]" if finding.run else ""
            others.append(f"{heading}: {finding.kind}: {' '.join(finding.reason.split())}{where}")
    if not working:
        return others or ["Nothing was tried."]
    return [f"Works: {', '.join(working)}.", *others]
