"""Draws a figure, and keeps the numbers that it draws."""

import itertools
import math
import string
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.patches import Patch

from iommulab_analysis import stats
from iommulab_analysis.catalogue.ledger import Claim
from iommulab_analysis.figures import drawing, labels, published, style
from iommulab_analysis.figures.captioned import COLUMNS, INTERVAL, ORIGIN, RANGE, CaptionedFigure
from iommulab_analysis.figures.theme import ONE_COLUMN, TWO_COLUMNS, themed
from iommulab_analysis.results import Selection
from iommulab_analysis.tables import counts, table

_ROOM_FOR_INTERVALS = 3  # times the greatest value
_LEGEND_ROW_INCHES, _LABEL_CHARACTERS = 0.13, 26


class Chart(CaptionedFigure):
    """Draws a figure of panels. Each method fills the next, with series by variant unless `by` says."""

    @themed
    def __init__(
        self,
        identifier: str,
        selection: Selection,
        panels: int,
        columns: int = 2,
        inches: tuple[float, float] = style.PANEL_INCHES,
    ) -> None:
        super().__init__(identifier, selection)
        self._used = 0
        if self.runs.empty:
            self._say_why_empty()
            return
        self._columns = min(columns, panels)
        rows, width = math.ceil(panels / self._columns), TWO_COLUMNS if panels > 1 else ONE_COLUMN
        self._legend_rows = [0] * rows
        self._axes = self._subplots((width, inches[1] * rows + 0.1), rows, self._columns)
        for spare in self._axes[panels:]:
            spare.set_axis_off()

    @themed
    def lines(
        self,
        across: str,
        metric: str,
        runs: pd.DataFrame,
        split: Sequence[str] = (),
        log_x: int | None = None,
        colour_by_split: bool = False,
        by: str = "VARIANT",
        title: str = "",
    ) -> None:
        """Draws a line of medians for each variant and value of the `split` columns. `log_x` is a base."""
        if len(self.runs):
            across, metric = (self._time_or_count(runs, name) for name in (across, metric))
            summary = _medians(runs, [by, *split, across], metric)
            self._draw_lines(
                across, metric, summary, [by, *split], RANGE, log_x, runs if colour_by_split else None, title
            )

    @themed
    def ratios(
        self,
        across: str,
        metric: str,
        base: pd.DataFrame,
        name: str,
        runs: pd.DataFrame,
        log_x: int | None = None,
        by: str = "VARIANT",
    ) -> None:
        """Draws ratios to the base's runs at the same place, or to all of them if it lacks that column.

        A base with several series has one for each of the runs' own.
        """
        if len(self.runs):
            if (drawn := self._time_or_count(pd.concat([base, runs]), metric)) != metric:
                name = f"instructions_against_{name.partition('_against_')[2]}"
            self._draw_lines(across, name, _ratios(runs, base, by, across, drawn), [by], INTERVAL, log_x)

    @themed
    def drop_against_off(self, across: str) -> None:
        off, others = (self.runs[self.runs.VARIANT.eq("off") == is_off] for is_off in (True, False))
        if counts.instead_of(self.runs, "throughput_bps") in counts.COSTS:
            self.ratios(across, "throughput_bps", off, "throughput_against_off", others)
        elif len(self.runs):
            kept = _ratios(others, off, "VARIANT", across, "throughput_bps")
            drops = 100 * (1 - kept[["value", "low", "high"]])
            summary = kept.assign(value=drops.value, low=drops.high, high=drops.low)
            self._draw_lines(across, "throughput_drop_percent", summary, ["VARIANT"], INTERVAL)

    @themed
    def bars(
        self, metric: str, runs: pd.DataFrame | None = None, by: str = "VARIANT", title: str = ""
    ) -> None:
        """Draws one bar for each variant and testbed."""
        if self.runs.empty:
            return
        runs = self.runs if runs is None else runs
        metric = self._time_or_count(runs, metric)
        summary = _medians(runs, [by], metric)
        summary = summary.sort_values(by, key=lambda names: names.map(style.variant_order), kind="stable")
        summary["series"] = summary[by] + ", " + summary.testbed if self._has_testbeds else summary[by]
        if axes := self._next_panel(by, metric, summary, RANGE, title):
            scaled, label = _scaled(summary, metric)
            drawing.bars(axes, scaled, [style.look(name.partition(",")[0]).colour for name in summary[by]])
            axes.set(ylabel=_wrapped(label))
            self._mark_published(axes, metric, summary, lambda claim: _bar_of(claim, summary, [by]))
            if self._has_testbeds:
                testbeds = sorted(set(self.runs.testbed))
                drawing.group_bars(axes, list(summary[by]), list(summary.testbed), testbeds)
                self._add_legend(axes)

    @themed
    def name_bars_once(self) -> None:
        """Draws one legend instead of each panel's names."""
        if len(self.data) and not self._given:
            names = sorted(set(self.data.x), key=style.variant_order)
            handles = [Patch(color=style.look(name).colour, label=name) for name in names]
            self.figure.legend(handles=handles, loc="outside upper center", ncols=min(len(names), 4))
            for axes in self._axes:
                axes.set_xticks([])

    @themed
    def stacks(
        self, across: str, total: str, parts: Mapping[str, str], runs: pd.DataFrame, title: str = ""
    ) -> None:
        """Stacks the medians of a total's parts, which are named by metric. The runs are one testbed's."""
        if self.runs.empty:
            return
        if (drawn := {self._time_or_count(runs, metric): name for metric, name in parts.items()}) != parts:
            total, parts = counts.in_instructions(total), drawn
        each = (_medians(runs, [across], metric).assign(series=name) for metric, name in parts.items())
        summary = pd.concat(each, ignore_index=True)
        if across != "iteration":
            summary = summary.sort_values(
                across, key=lambda names: names.map(style.variant_order), kind="stable"
            )
        if axes := self._next_panel(across, total, summary, RANGE):
            drawing.stacks(axes, summary.assign(x=summary[across]), parts)
            x_label = labels.AXES[across] if across == "iteration" else ""
            axes.set(xlabel=", ".join(filter(None, (x_label, title))), ylabel=_wrapped(labels.AXES[total]))
            self._add_legend(axes)

    @themed
    def spikes(self, across: str, metric: str, trace: pd.DataFrame, title: str) -> None:
        """Draws every value of one run."""
        if self.runs.empty:
            return
        summary = _medians(trace, ["VARIANT", across], metric).assign(series=title)
        if axes := self._next_panel(across, metric, summary, RANGE, title):
            colour = style.look(summary.VARIANT.iloc[0]).colour
            axes.vlines(summary[across], 0, summary.value, colour, linewidth=0.5)
            axes.hlines(
                0,
                summary[across].min(),
                summary[across].max(),
                colour,
                linewidth=1.5,
                clip_on=False,
                zorder=3,
            )
            axes.set(xlabel=labels.AXES[across], ylabel=labels.AXES[metric])
            axes.set_ylim(0, 1.08 * summary.value.max() or 1)
            axes.locator_params("x", nbins=5)
            count = int(summary[across].max() - summary[across].min()) + 1
            without = count - int((summary.value > 0).sum())
            self.remark(f"For {title}, {without:,} of {count:,} allocations search nothing and lie at zero.")

    def remark_on(self, metric: str) -> None:
        """States a metric's median in the caption, for one that is too steady to draw."""
        if len(values := table.values(self.runs, metric)):
            self.remark(f"{labels.AXES[metric]}: {table.rounded(values.median())}.")

    def share_y(self) -> None:
        if len(self.data):
            top = max(axes.get_ylim()[1] for axes in self._axes)
            for axes in self._axes:
                axes.set_ylim(0, top)

    def _add_legend(self, axes: Any) -> None:
        """Adds the panel's legend. The figure grows by it, so that the panel keeps its height."""
        row, rows = (self._used - 1) // self._columns, drawing.legend(axes)
        more = max(0, rows - self._legend_rows[row])
        self._legend_rows[row] += more
        self.figure.set_figheight(self.figure.get_figheight() + _LEGEND_ROW_INCHES * more)

    def _mark_published(
        self, axes: Any, metric: str, summary: pd.DataFrame, place_of: Callable[[Claim], float | None]
    ) -> None:
        if published.mark(axes, self.id, metric, labels.unit(metric, summary.value)[0], place_of):
            self.remark("A star marks a value that the paper states for its own hardware.")

    def _place_of(self, claim: Claim, across: str, factor: float) -> float | None:
        place = claim.of.get("EIOVAR_K" if across == "k" else across)
        if across == "offered_bps" and "RATE" in claim.of and self.runs.link_bps.nunique() == 1:
            place = self.runs.link_bps.max() * float(claim.of["RATE"]) / 100
        return place / factor if isinstance(place, int | float) else None

    @property
    def _has_testbeds(self) -> bool:
        return self.runs.testbed.nunique() > 1 and not self._selection.names_hardware

    def _next_panel(
        self, across: str, metric: str, summary: pd.DataFrame, interval: str, title: str = ""
    ) -> Any:
        """Letters the next panel and keeps its numbers. Returns its axes, or None if it is empty."""
        axes, number = self._axes[self._used], self._used
        letter = string.ascii_lowercase[number % 26] * (1 + number // 26)
        self._used += 1
        if title:
            axes.set_title(f"({letter}) {title}" if len(self._axes) > 1 else title, loc="left")
        elif len(self._axes) > 1:
            # Over the axis's numbers, and so clear of a wide legend.
            axes.annotate(f"({letter})", (0, 1), (-30, 6), "axes fraction", "offset points", size=8)
        if summary.empty:
            axes.set_axis_off()
            message = textwrap.fill(f"{labels.AXES[metric]}: none of the runs that this needs is stored.", 30)
            axes.text(0.5, 0.5, message, ha="center", va="center", color="#555555", transform=axes.transAxes)
        else:
            rows = summary.assign(
                panel=letter, x_name=across, x=summary[across], metric=metric, interval=interval
            )
            self._drawn.append(rows[COLUMNS].astype({"x": object}))
        return None if summary.empty else axes

    def _draw_lines(
        self,
        across: str,
        metric: str,
        summary: pd.DataFrame,
        keys: list[str],
        interval: str,
        log_x: int | None = None,
        coloured: pd.DataFrame | None = None,
        title: str = "",
    ) -> None:
        """Draws a summary's lines. With `coloured`, each of its splits keeps a colour in every panel."""
        keys = [*keys, "testbed"] if self._has_testbeds else keys
        names = [
            ", ".join(filter(None, (labels.series_part(key, row[key]) for key in keys)))
            for row in summary.to_dict("records")
        ]
        summary = summary.assign(series=names)
        axes = self._next_panel(across, metric, summary, interval)
        if not axes:
            return
        unscaled = summary
        summary, y_label = _scaled(summary, metric)
        is_named = isinstance(summary[across].dtype, pd.CategoricalDtype)
        x_factor, x_label = (1, labels.AXES[across]) if is_named else labels.unit(across, summary[across])
        summary["x"] = summary[across] if is_named else summary[across] / x_factor
        kinds = sorted(set(map(tuple, (summary if coloured is None else coloured)[keys[1:]].to_numpy())))
        each = sorted(summary.groupby(keys), key=lambda item: style.variant_order(item[0][0]))
        series = []
        for index, (key, line_rows) in enumerate(each):
            kind = kinds.index(key[1:])
            look = style.look(key[0]) if coloured is None else style.numbered(kind, len(kinds))
            series.append(drawing.Series(line_rows, look, kind, aside=index - (len(each) - 1) / 2))
        if interval == RANGE and len(series) > 1 and summary.x.nunique() == 1:
            # Lines of one point each would hide one another.
            rows, only = pd.concat(line.rows for line in series), summary.x.iloc[0]
            drawing.bars(axes, rows, [line.look.colour for line in series])
            where = f"{x_label}: {table.plain(only)}"
            axes.set(xlabel=", ".join(filter(None, (where, title))), ylabel=_wrapped(y_label))

            def bar_of(claim: Claim) -> int | None:
                return _bar_of(claim, rows, keys) if self._place_of(claim, across, x_factor) == only else None

            self._mark_published(axes, metric, unscaled, bar_of)
            return
        drawing.lines(axes, series)
        if is_named:
            drawing.name_positions(axes, list(summary.x.cat.categories))
        else:
            drawing.number_positions(axes, sorted(set(summary.x)), log_x)
        lowest, highest = summary[["value", "low"]].min().min(), summary[["value", "high"]].max().max()
        if interval == INTERVAL:
            # That of two boots can be a hundred times the value, and would flatten every line.
            room = _ROOM_FOR_INTERVALS * summary.value.abs().max()
            lowest, highest = max(lowest, -room), min(highest, room)
        axes.set(
            xlabel=", ".join(filter(None, (x_label, title))),
            ylabel=_wrapped(y_label),
            ylim=(1.15 * min(0, lowest), max(1.08 * highest, 0) or 1),
        )
        self._mark_published(axes, metric, unscaled, lambda claim: self._place_of(claim, across, x_factor))
        self._add_legend(axes)


def _scaled(summary: pd.DataFrame, metric: str) -> tuple[pd.DataFrame, str]:
    factor, label = labels.unit(metric, summary.value)
    return summary.assign(**{name: summary[name] / factor for name in ("value", "low", "high")}), label


def _bar_of(claim: Claim, bars: pd.DataFrame, keys: list[str]) -> int | None:
    """Finds the last bar of the series that the claim names."""
    named = {key: claim.of[key] for key in keys if key in claim.of}
    places = [place for place, bar in enumerate(bars.to_dict("records")) if named.items() <= bar.items()]
    return places[-1] if named and places else None


def _wrapped(label: str) -> str:
    """Wraps a label into lines of about equal length, since the longest must fit beside the panel."""
    lines = len(textwrap.wrap(label, _LABEL_CHARACTERS))
    narrower = (textwrap.wrap(label, width, break_long_words=False) for width in itertools.count(1))
    return "\n".join(next(wrapping for wrapping in narrower if len(wrapping) <= lines))


def _medians(runs: pd.DataFrame, keys: list[str], metric: str) -> pd.DataFrame:
    return stats.summarise(runs.reindex(columns=[*keys, *ORIGIN, metric]), [*keys, *ORIGIN], metric)


def _ratios(runs: pd.DataFrame, base: pd.DataFrame, by: str, across: str, metric: str) -> pd.DataFrame:
    rows, keys = [], [by, across, *ORIGIN]
    runs, base = (side[side[metric].notna()] if metric in side else side.iloc[:0] for side in (runs, base))
    for key, point_runs in runs.groupby(keys, observed=True):
        against = base[base.testbed == point_runs.testbed.iloc[0]]
        if by in against and against[by].nunique() > 1:
            against = against[against[by] == key[0]]
        if across in against:
            against = against[against[across] == key[1]]
        if len(against):
            found = stats.ratio(stats.by_boot(point_runs, metric), stats.by_boot(against, metric))
            if point_runs.index.equals(against.index):
                found = stats.Estimate(1, 1, 1)
            rows.append((*key, *found, min(len(point_runs), len(against))))
    return pd.DataFrame(rows, columns=[*keys, "value", "low", "high", "runs"]).astype(
        {across: runs[across].dtype}
    )
