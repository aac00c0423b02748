"""Draws where the DUT's CPU time goes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.patches import Patch

from iommulab_analysis import profiles
from iommulab_analysis.catalogue import figure_list, stacks
from iommulab_analysis.figures import style
from iommulab_analysis.figures.captioned import COLUMNS, ORIGIN, CaptionedFigure
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.theme import TWO_COLUMNS, themed
from iommulab_analysis.results import Results, Selection, having
from iommulab_analysis.tables import counts

_SHARES, _FLAMES = (figure_list.entries()[name] for name in ("mainline-profile", "mainline-flames"))
_FLAMES_VARIANT = str(_FLAMES.values_of("VARIANT")[0])
_COLOURS = style.part_colours(list(stacks.PARTS.values()))
# Most of a NIC's work is done there, on top of whatever was interrupted.
_SOFTIRQ = re.compile(r".*;(handle_softirqs|__do_softirq)(?=;|$)")
_NARROWEST = 0.004  # of the whole width
_WIDTH_INCHES, _ROW_INCHES, _CHARACTER_INCHES = TWO_COLUMNS, 0.11, 0.052


def _profiled(results: Results, experiment: str) -> Selection:
    selection = results.select(experiment, ["VARIANT"], PROFILE="on")
    runs = profiles.among(selection.runs)
    if len(runs):
        return selection.narrowed_to(runs)
    why = f"None of its runs has a profile: iommulab run {experiment} --set PROFILE=on"
    return replace(selection, runs=runs, why_empty=why, untried_on=None)


def shares(results: Results, experiment: str = _SHARES.experiments[0]) -> Chart:
    """Draws each part of the kernel as a share of the busy time, and of any instructions."""
    selection = _profiled(results, experiment)
    cost = counts.cost(selection.runs)
    chart = Chart(_SHARES.id, selection, panels=2 if cost else 1, inches=(3.5, 2.8))
    runs = chart.runs
    chart.stacks("VARIANT", "busy_percent", stacks.METRICS, runs)
    if cost:
        parts = {f"{name.removesuffix('_percent')}_{cost}": label for name, label in stacks.METRICS.items()}
        each = {
            part: runs[share] / 100 * runs[cost] for part, share in zip(parts, stacks.METRICS, strict=True)
        }
        chart.stacks("VARIANT", cost, parts, runs.assign(**each))
    return chart


class _Frame(NamedTuple):
    stack: str
    depth: int
    left: float
    width: float


def _frames(folded: dict[str, float]) -> Iterator[_Frame]:
    """Lays out a flame graph's frames. Stacks that begin alike share their frames."""
    ordered = sorted((_SOFTIRQ.sub("[softirq]", stack).split(";"), share) for stack, share in folded.items())
    for depth in range(max(len(names) for names, _ in ordered)):
        left = 0.0
        for names, alike in itertools.groupby(ordered, key=lambda entry: entry[0][: depth + 1]):
            width = sum(share for _, share in alike)
            if len(names) > depth and width >= _NARROWEST:
                yield _Frame(";".join(names), depth, left, width)
            left += width


class Flames(CaptionedFigure):
    """Draws a flame graph of one variant, or of another if that has no runs. Its CSV has every stack."""

    @themed
    def __init__(
        self, results: Results, experiment: str = _FLAMES.experiments[0], variant: str = _FLAMES_VARIANT
    ) -> None:
        selection = _profiled(results, experiment)
        variants = list(selection.runs.VARIANT)
        runs = having(
            selection.runs, {"VARIANT": variants[-1] if variants and variant not in variants else variant}
        )
        folded = profiles.folded(results, runs)
        why_empty = selection.why_empty or "The raw output of its runs is missing."
        super().__init__(_FLAMES.id, replace(selection, runs=runs, why_empty=why_empty))
        if not folded:
            self._say_why_empty()
            return
        first = runs.iloc[0]
        frames = list(_frames(folded))
        rows = 1 + max(frame.depth for frame in frames)
        (axes,) = self._subplots((_WIDTH_INCHES, 1 + _ROW_INCHES * rows))
        _draw(axes, frames)
        axes.set(xlim=(0, 100), ylim=(-0.5, rows - 0.5), yticks=[], xlabel="Share of the busy time (%)")
        axes.grid(visible=False)
        handles = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
        self.figure.legend(handles=handles, loc="outside upper center", ncols=4)
        stored = {"panel": "a", "series": first.VARIANT, "x_name": "stack", "metric": "busy_percent"}
        values = {"x": list(folded), "value": [100 * share for share in folded.values()]}
        self._drawn = [pd.DataFrame(stored | values | first[ORIGIN].to_dict(), columns=COLUMNS)]
        self.remark(
            f"Under {first.VARIANT}; profiles pooled: {len(self.runs)}. Each function lies on "
            f"its caller. Those below {_NARROWEST:.1%} are not drawn."
        )


def _draw(axes: Any, frames: list[_Frame]) -> None:
    depths, lefts, widths = (
        [getattr(frame, name) for frame in frames] for name in ("depth", "left", "width")
    )
    axes.barh(
        depths,
        [100 * width for width in widths],
        height=1,
        left=[100 * left for left in lefts],
        color=[_COLOURS[stacks.PARTS[stacks.part_of(frame.stack)]] for frame in frames],
        linewidth=0.3,
    )
    for frame in frames:
        name, room = frame.stack.rpartition(";")[2], int(frame.width * _WIDTH_INCHES / _CHARACTER_INCHES) - 1
        if room >= 4:
            label = name if len(name) <= room else f"{name[: room - 1]}\N{HORIZONTAL ELLIPSIS}"
            axes.text(100 * frame.left + 0.15, frame.depth, label, va="center", size=5.5).set_in_layout(False)
