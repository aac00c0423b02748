"""Writes a comparison as Markdown and as a figure."""

import re
import statistics
from collections.abc import Iterable, Sequence

import pandas as pd
from matplotlib.ticker import FuncFormatter, NullFormatter

from iommulab_analysis import stats
from iommulab_analysis.catalogue import words
from iommulab_analysis.comparison.functions import Change
from iommulab_analysis.comparison.judging import Comparison, Row
from iommulab_analysis.figures.captioned import CaptionedFigure
from iommulab_analysis.figures.theme import TWO_COLUMNS, themed
from iommulab_analysis.results import Selection
from iommulab_analysis.tables import caveats, table

_LOOKS = {"worse": ("#D55E00", "v"), "better": ("#0072B2", "^")}
_MOST_ROWS = 60
_FUNCTIONS = (
    "Each has the time that it spent itself. They come from samples, so a change below 1% may be chance."
)


def _method(found: Comparison) -> str:
    method = (
        f"On {Selection('', found.runs, '').testbed}. Ratios of geometric means, {found.candidate} over "
        f"{found.base}. Each boot or domain counts once. "
        f"The {found.intervals} intervals hold together with {stats.CONFIDENCE:.0%} confidence."
    )
    notes = map(words.sentence, [*found.on_times, *found.notes])
    return " ".join([method, *notes, *caveats.as_sentences(found.successful)])


def markdown(found: Comparison) -> str:
    rows = [
        (
            row.experiment,
            row.point,
            row.metric,
            *(
                f"{table.significant(statistics.median(values))} ({len(values)})"
                for values in (row.base, row.candidate)
            ),
            str(row.ratio),
            _verdict(row),
        )
        for row in found.rows
    ]
    medians = [f"{name}: median (runs)" for name in (found.base, found.candidate)]
    parts = [f"# {_text(found.candidate)} against {_text(found.base)}", _text(_method(found))]
    parts.append(_table(["experiment", "point", "metric", *medians, "ratio (interval)", "verdict"], rows))
    if found.functions:
        headings = [
            "experiment",
            "point",
            "function",
            "share of",
            found.base,
            found.candidate,
            "change of the whole",
        ]
        parts += [
            "## The functions that changed most",
            _FUNCTIONS,
            _table(headings, map(_cells, found.functions)),
        ]
    if found.failures:
        parts += ["## Failed runs", _table(["side", "experiment", "point", "reason"], found.failures)]
    parts += ["## What else differs", _table(["fact", found.base, found.candidate], found.differences)]
    return "\n\n".join(parts) + "\n"


def _verdict(row: Row) -> str:
    return f"{row.verdict}, with {row.unlike}" if row.unlike else row.verdict


def _cells(change: Change) -> list[str]:
    costs = map(table.significant, (change.base, change.candidate))
    return [
        change.experiment,
        change.point,
        change.function,
        change.metric,
        *costs,
        f"{change.percent:+.1f}%",
    ]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in rows]
    rule = "|" + "---|" * len(headings)
    return "\n".join([f"| {' | '.join(map(_text, headings))} |", rule, *lines]) if lines else "Nothing."


def _text(cell: str) -> str:
    """Escapes a cell, since its text may come from a host or an inventory."""
    return re.sub(r"[\\`*<>\[\]|&$~]", r"\\\g<0>", " ".join(cell.split()))


class Forest(CaptionedFigure):
    """Draws each ratio with its interval. Of very many, the clearest and greatest."""

    @themed
    def __init__(self, found: Comparison) -> None:
        super().__init__("comparison", Selection("", found.runs, "No metric has a ratio."))
        self._caption = ""
        ranked = sorted(
            (row for row in found.rows if row.verdict != "no ratio"),
            key=lambda row: (row.verdict not in _LOOKS, -abs(row.loss_percent)),
        )
        rows = [row for row in found.rows if row in ranked[:_MOST_ROWS]]
        if not rows:
            self._say_why_empty()
            return
        names = [" ".join(filter(None, (row.experiment, row.point, row.metric))) for row in rows]
        (axes,) = self._subplots((max(TWO_COLUMNS, 3 + 0.065 * max(map(len, names))), 1.1 + 0.22 * len(rows)))
        for place, row in enumerate(rows):
            colour, marker = _LOOKS.get(row.verdict, ("#555555", "o"))
            axes.hlines(place, row.ratio.low, row.ratio.high, colour)
            axes.plot(row.ratio.value, place, marker, color=colour, label=row.verdict)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), names, size=8)
        axes.set(xscale="log", xlabel=f"{found.candidate} over {found.base}", ylim=(len(rows) - 0.5, -0.5))
        plain = FuncFormatter(lambda value, _: f"{value:g}")
        is_narrow = axes.get_xlim()[1] < 6 * axes.get_xlim()[0]
        axes.xaxis.set(major_formatter=plain, minor_formatter=plain if is_narrow else NullFormatter())
        handles = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        self.figure.legend(handles.values(), handles, loc="outside upper right", ncols=len(handles))
        share = f" {len(rows)} of {len(ranked)} are drawn." if len(rows) < len(ranked) else ""
        self._caption = _method(found) + share
        where = {"testbed": " and ".join(found.runs.testbed.unique())}
        where |= found.runs[["emulated", "simulated"]].any().to_dict()
        self._drawn = [
            pd.DataFrame(
                {"experiment": row.experiment, "point": row.point, "metric": row.metric}
                | row.ratio._asdict()
                | {"verdict": row.verdict, **where}
                for row in found.rows
            )
        ]

    @property
    def caption(self) -> str:
        return self._caption
