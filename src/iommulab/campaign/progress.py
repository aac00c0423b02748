"""Shows progress on standard error: a bar with the time left on a terminal, plain lines elsewhere."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn
from rich.progress import Progress as Bar
from rich.table import Column

from iommulab.campaign.deadline import Pace
from iommulab.support import credentials, text
from iommulab_analysis.catalogue import words
from iommulab_analysis.store.records import Run

# Takes a pair's name and its progress, for those who are not at this terminal.
Publish = Callable[[str, dict[str, Any]], None]


class Progress:
    def __init__(self, pair: str = "", publish: Publish | None = None) -> None:
        """`pair` names one of several pairs. That name then stands before each line, and there is no bar."""
        self.publish, self._pair, self._next = publish, pair, list[str]()
        self._prefix = f"{pair}: " if pair else ""
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = Bar(
            BarColumn(bar_width=20),
            TextColumn("{task.fields[position]}"),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
            console=self._console,
            expand=True,
            transient=True,
            refresh_per_second=2,
            disable=bool(pair) or not sys.stderr.isatty() or bool(os.environ.get("CI")),
        )
        self._reasons_said: set[tuple[str, str]] = set()
        self._task: TaskID | None = None
        self._runs = self._stored = 0
        self._expected, self._pace = 0.0, Pace()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, message: str) -> None:
        message = text.printable(credentials.hide_known(message))
        self._console.print(self._prefix + message)
        self.doing(message)

    def doing(self, activity: str) -> None:
        if self.publish:
            left = None if self._task is None else self._runs - self._stored
            state = {"doing": activity, "next": self._next, "runs_left": left}
            self.publish(self._pair, state | {"seconds_left": round(self._seconds_left())})
        if self._task is not None:
            position = f"{self._stored}/{self._runs}, {self._time_left()} left"
            self._bar.update(
                self._task, description=activity, completed=self._pace.estimated_seconds, position=position
            )

    def begin(self, runs: int, expected_seconds: float, kept: int, pace: Pace) -> None:
        self._runs, self._stored, self._expected, self._pace = runs, 0, expected_seconds, pace
        if self._task is not None:
            self._bar.remove_task(self._task)
        self._task = self._bar.add_task("", total=expected_seconds or 1, position="")
        self._bar.start()
        already = f"{kept} stored already, " if kept else ""
        self.say(f"runs: {already}{runs} to do, in about {text.duration(expected_seconds)}")

    def revise(self, runs_left: int, expected_seconds: float) -> None:
        self._runs, self._expected = self._stored + runs_left, self._pace.estimated_seconds + expected_seconds
        if self._task is not None:
            self._bar.update(self._task, total=self._expected or 1)

    def announce(self, next_steps: Sequence[str]) -> None:
        self._next = list(next_steps)

    def stored(self, label: str, run: Run) -> None:
        self._stored += 1
        line = f"[{self._stored}/{self._runs}] {label}: {_outcome(run)}"
        if run.status == "not_measurable" and self._repeats_reason(run):
            self.doing(line)
        elif self._bar.disable:
            self.say(f"{line} ({self._time_left()} left)")
        elif run.status != "ok" or run.kernel_warnings or "%pyexit" in run.unmeasured:
            self.say(line)
        else:
            self.doing(line)

    def retrying(self, label: str, run: Run) -> None:
        self.say(f"{label}: {_outcome(run)}; it will be tried again")

    def _repeats_reason(self, run: Run) -> bool:
        """Whether the experiment has given this reason before, which may hold for a thousand points."""
        is_known = (run.experiment, run.reason) in self._reasons_said
        self._reasons_said.add((run.experiment, run.reason))
        return is_known

    def _time_left(self) -> str:
        return text.duration(self._seconds_left())

    def _seconds_left(self) -> float:
        return max(0, self._expected - self._pace.estimated_seconds) * self._pace.slowness


def _rate(metrics: Mapping[str, float]) -> str:
    if iops := metrics.get("iops"):
        return f"{iops:,.0f} IOPS"
    if transactions := metrics.get("transactions_per_s"):
        return f"{transactions:,.0f} transactions/s"
    if (bits := metrics.get("throughput_bps")) is None:
        return ""
    return f"{bits / 1e9:,.2f} Gb/s" if bits >= 1e9 else f"{bits / 1e6:,.0f} Mb/s"


def _outcome(run: Run) -> str:
    parts = [run.status.replace("_", " ") + (f": {run.reason}" if run.reason else "")]
    if rate := _rate(run.metrics):
        parts.append(f"{rate} {words.kind(run.emulated, run.simulated)}".strip())
    if (misses := run.metrics.get("iotlb_misses_per_mib")) is not None:
        parts.append(f"{misses:,.0f} misses/MiB")
    if failure := run.unmeasured.get("%pyexit"):
        parts.append(f"but its %pyexit failed ({failure})")
    if run.kernel_warnings:
        parts.append(f"kernel warning ({run.kernel_warnings[0]})")
    looks_wrong = run.status == "failed" or run.kernel_warnings
    return ", ".join(parts) + (f" [iommulab show {run.id}]" if looks_wrong else "")
