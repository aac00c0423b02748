"""Draws one panel with seaborn.

A summary has a row for each mark: its series and x, and its value, low and high. These are also the figure's
CSV, so seaborn is given them as they are, and estimates nothing.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from matplotlib.transforms import offset_copy

from iommulab_analysis.figures import style
from iommulab_analysis.tables import table

_MOST_MARKERS, _MOST_BARS = 20, 12
_ASIDE_POINTS = 1.8
_LEGEND_CHARACTERS = 54  # that fit across a panel
_ON_BARS, _IN_LEGEND = "#222222", "#777777"
_HATCHES = ("", "/////", ".....", "xxxxx", "-----", "|||||")


class Series(NamedTuple):
    rows: pd.DataFrame
    look: style.Look
    kind: int  # tells series of one look apart, by their dashes and by whether their markers are filled
    aside: float  # how far it stands beside its x, so that it hides no other


def lines(axes: Any, series: Sequence[Series]) -> None:
    marks = pd.concat(
        line.rows.assign(x=_positions(line.rows), line=number) for number, line in enumerate(series)
    )
    first = len(axes.lines)
    sns.lineplot(
        marks.reset_index(drop=True),
        x="x",
        y="value",
        hue="line",
        style="line",
        palette={number: line.look.colour for number, line in enumerate(series)},
        markers=[line.look.marker for line in series],
        dashes=[style.DASHES[line.kind % len(style.DASHES)] for line in series],
        estimator=None,
        sort=False,
        legend=False,
        markersize=4.2,
        clip_on=False,
        zorder=3,
        ax=axes,
    )
    for drawn, line in zip(axes.lines[first:], series, strict=True):
        _finish_line(axes, drawn, line)


def _finish_line(axes: Any, drawn: Any, series: Series) -> None:
    rows, colour = series.rows, series.look.colour
    shifted = offset_copy(axes.transData, axes.figure, _ASIDE_POINTS * series.aside, units="points")
    face = "white" if series.kind % 2 else colour
    drawn.set(label=rows.series.iloc[0], transform=shifted, markeredgecolor=colour, markerfacecolor=face)
    if len(rows) > _MOST_MARKERS:
        drawn.set_marker("")
        axes.fill_between(_positions(rows), rows.low, rows.high, color=colour, alpha=0.2, linewidth=0)
    else:
        ranges(axes, _positions(rows), rows, colour, transform=shifted)


def _positions(rows: pd.DataFrame) -> pd.Series:
    return rows.x.cat.codes if isinstance(rows.x.dtype, pd.CategoricalDtype) else rows.x


def bars(axes: Any, summary: pd.DataFrame, colours: list[str]) -> None:
    positions = list(range(len(summary)))
    looks = {"palette": colours, "saturation": 1, "width": 0.6, "legend": False}
    sns.barplot(x=positions, y=summary.value.to_numpy(), hue=positions, errorbar=None, ax=axes, **looks)
    ranges(axes, positions, summary, _ON_BARS)
    for position, row in enumerate(summary.itertuples()):
        label = table.rounded(row.value)
        axes.annotate(label, (position, row.high), (0, 3), textcoords="offset points", ha="center", size=6.5)
    axes.set_ylim(0, 1.15 * summary.high.max() or 1)
    name_positions(axes, list(summary.series))


def group_bars(axes: Any, groups: list[str], kinds: list[str], all_kinds: list[str]) -> None:
    """Names each run of bars once. Within it a hatch tells the kinds apart, alike in every panel."""
    hatches = dict(zip(all_kinds, itertools.cycle(_HATCHES)))
    for bar, kind in zip(axes.patches, kinds, strict=True):
        bar.set(hatch=hatches[kind], edgecolor="white")
    for kind in sorted(set(kinds)):
        axes.fill([], [], facecolor=_IN_LEGEND, edgecolor="white", hatch=hatches[kind], label=kind)
    middles = pd.Series(range(len(groups))).groupby(groups, sort=False).mean()
    _name_ticks(axes, list(middles), list(middles.index))


def stacks(axes: Any, summary: pd.DataFrame, parts: Mapping[str, str]) -> None:
    """Draws stacked bars, in which each part's range stands at its own top."""
    places, names = list(dict.fromkeys(summary.x)), list(parts.values())
    is_numeric, has_room = pd.api.types.is_numeric_dtype(summary.x), len(places) <= _MOST_BARS
    grid = pd.MultiIndex.from_product([names, places], names=["series", "x"])
    rows = summary.set_index(["series", "x"])[["value", "low", "high"]].reindex(grid).fillna(0).reset_index()
    rows["position"] = rows.x if is_numeric else rows.x.map(places.index)
    sns.histplot(
        rows,
        x="position",
        weights="value",
        hue="series",
        hue_order=names[::-1],  # seaborn stacks from the top
        palette=style.part_colours(names),
        multiple="stack",
        discrete=True,
        shrink=0.6 if has_room else 1,
        alpha=1,
        linewidth=0,
        legend=False,
        ax=axes,
    )
    below = rows.groupby("x").value.cumsum() - rows.value
    for index, (name, drawn) in enumerate(zip(names, list(axes.containers), strict=True)):
        drawn.set_label(name)
        if has_room:
            part = rows[rows.series == name]
            beside = part.position + min(0.1, 0.5 / len(names)) * (index - (len(names) - 1) / 2)
            ranges(axes, beside, part[["value", "low", "high"]].add(below[part.index], axis=0), _ON_BARS)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    if is_numeric:
        number_positions(axes, places, None)
    else:
        name_positions(axes, places)


def name_positions(axes: Any, names: list[str]) -> None:
    _name_ticks(axes, range(len(names)), names)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(visible=False, axis="x")


def _name_ticks(axes: Any, positions: Sequence[float], names: list[str]) -> None:
    is_crowded = len(names) * max(map(len, names)) > 40
    rotation, alignment = (30, "right") if is_crowded else (0, "center")
    axes.set_xticks(positions, names, rotation=rotation, ha=alignment, rotation_mode="anchor")


def number_positions(axes: Any, positions: list[float], log_base: int | None) -> None:
    are_apart = len(positions) <= 6 and min(np.diff(positions), default=1) >= np.ptp(positions) / 12
    if log_base:
        axes.set_xscale("log", base=log_base)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())  # matplotlib's own are TeX, which is not parsed here
        if log_base == 10 and max(positions) < 100 * min(positions):
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        if log_base == 2 and len(positions) <= 6:
            axes.set_xticks(positions)
            axes.xaxis.set_minor_locator(NullLocator())
    elif are_apart:
        axes.set_xticks(positions)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def legend(axes: Any) -> int:
    """Puts the legend above the panel, and returns its number of rows."""
    names = axes.get_legend_handles_labels()[1]
    columns = max(1, min(len(names), _LEGEND_CHARACTERS // (max(map(len, names)) + 8)))
    spacing = {"handlelength": 2.4, "columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.25}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0.1, **spacing)
    return -(-len(names) // columns)


def ranges(axes: Any, positions: Any, marks: pd.DataFrame, colour: str, **options: Any) -> None:
    extents = [(marks.value - marks.low).clip(lower=0), (marks.high - marks.value).clip(lower=0)]
    _, caps, lines = axes.errorbar(
        positions, marks.value, extents, fmt="none", ecolor=colour, capsize=1.8, elinewidth=0.8, **options
    )
    if colour == _ON_BARS:  # some of which are black
        for part in (*caps, *lines):
            part.set_path_effects([withStroke(linewidth=1.8, foreground="white")])
