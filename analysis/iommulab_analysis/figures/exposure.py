"""What each variant exposes, and what it costs."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from iommulab_analysis import advice, exposure, stats, style
from iommulab_analysis.figures import drawing, labels
from iommulab_analysis.figures.captioned import COLUMNS, ORIGIN, RANGE, CaptionedFigure
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results, having

_BAND_DECADES = 1.3  # the width of each of the two bands beside the axis of time
# A window is the longest that chance gave, so those within this factor count as equal.
_SAME_WINDOW = 1.25


def self_test(results: Results) -> Table:
    note = (
        "The longest time after its unmap, in ms, at which a page was written, in any run. 'Counters' is the "
        "kernel's own longest under traffic."
    )
    table = Table(
        "exposure-self-test", results.select(exposure.SELF_TEST, ["VARIANT", "PAGE_POOL"]), ["Variant"], note
    )
    counted = results.select(exposure.COUNTED, ["VARIANT"]).runs
    for name in sorted({*table.runs.VARIANT, *counted.VARIANT}, key=style.variant_order):
        own = having(table.runs, {"VARIANT": name})
        for load in ("idle", "busy"):
            table.worst((name,), f"Late write, {load}", own, f"stale_window_{load}_s", _milliseconds)
        table.worst((name,), "At the longest delay", own, "longest_delay_writes", _arrival)
        table.worst((name,), "Beside a buffer", own, "beside_buffer_writes", _arrival)
        table.worst((name,), "Never mapped", own, "unmapped_page_writes", _arrival)
        table.worst((name,), "Counters", having(counted, {"VARIANT": name}), "stale_window_s", _milliseconds)
    return table.finish()


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f}" if seconds else "none"


def _arrival(writes: float) -> str:
    return "lands" if writes else "blocked"


def on_front(windows: pd.Series, merits: pd.Series) -> pd.Series:
    """Whether no other point is both as safe and as good, and better in one of the two."""

    def is_beaten(window: float, merit: float) -> bool:
        is_as_safe, is_safer = windows <= _SAME_WINDOW * window, _SAME_WINDOW * windows < window
        return bool((is_as_safe & (merits > merit) | is_safer & (merits >= merit)).any())

    return ~pd.Series(map(is_beaten, windows, merits), index=windows.index, dtype=bool)


class Front(CaptionedFigure):
    """Throughput and CPU against exposure."""

    identifier, experiment = "exposure-front", exposure.PRICE
    rate_and_cost = ("throughput_bps", "cpu_percent_per_gbps")

    def __init__(self, results: Results) -> None:
        field = advice.field_of(results, self.experiment, {})
        super().__init__(self.identifier, field.selection)
        known = [own for own in field.candidates if not math.isnan(own.window.seconds)]
        if not known:
            self._say_why_empty()
            return
        runs = pd.concat(own.runs.assign(series=own.label, x=own.window.seconds) for own in known)
        self.figure.set_size_inches(9.2, 5)
        metrics = [self._as_counted(runs, name)[1] for name in self.rate_and_cost]
        panels = zip("ab", self.figure.subplots(1, 2), metrics, strict=True)
        for letter, axes, metric in panels:
            summary = stats.summarise(runs, ["series", "VARIANT", "x", *ORIGIN], metric)
            summary = summary.sort_values("VARIANT", key=lambda names: names.map(style.variant_order))
            summary["on_front"] = on_front(summary.x, summary.value * (1 if letter == "a" else -1))
            rows = summary.assign(panel=letter, x_name="stale_window_s", metric=metric, interval=RANGE)
            self._drawn.append(rows[[*COLUMNS, "on_front"]])
            axes.set_title(f"({letter})", loc="left")
            if len(summary):
                _draw(axes, summary, metric)
        self.figure.legend(
            *self.figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=7
        )
        unknown = ", ".join(own.label for own in field.candidates if math.isnan(own.window.seconds))
        self._write_caption(
            self.caption + (f" Not drawn, for want of a window: {unknown}." if unknown else "")
        )


def _draw(axes: Any, summary: pd.DataFrame, metric: str) -> None:
    factor, label = labels.unit(metric, summary.value)
    summary = summary.assign(**{name: summary[name] / factor for name in ("value", "low", "high")})
    summary["place"] = _place_windows(axes, summary)
    looks = dict(zip(summary.series, summary.VARIANT.map(style.look), strict=True))
    sns.scatterplot(
        summary,
        x="place",
        y="value",
        hue="series",
        style="series",
        palette={name: look.colour for name, look in looks.items()},
        markers={name: look.marker for name, look in looks.items()},
        s=45,
        linewidth=0,
        zorder=3,
        ax=axes,
    )
    axes.get_legend().remove()  # the figure has one for both panels
    for name, own in summary.groupby("series", sort=False):
        drawing.ranges(axes, own.place, own, looks[name].colour)
    front = summary[summary.on_front].sort_values("place")
    ring = {"marker": "o", "markersize": 13, "markerfacecolor": "none"}
    axes.plot(
        front.place, front.value, color="black", linewidth=0.7, linestyle="--", label="Pareto front", **ring
    )
    axes.set(xlabel="Exposure after an unmap", ylabel=label, ylim=(0, 1.08 * summary.high.max()))


def _place_windows(axes: Any, summary: pd.DataFrame) -> pd.Series:
    """By decades, between a band for no window and one for no bound, in which the variants stand in a row."""
    places = np.log10(summary.x.where((summary.x > 0) & (summary.x < math.inf)))
    first, last = math.floor(np.nanmin([*places, -2.5])), math.ceil(np.nanmax([*places, -1.5]))
    ticks = {float(decade): f"{10.0 ** (decade + 3):g} ms" for decade in range(first, last + 1)}
    for seconds, name, start in (
        (0, "none", first - 0.2 - _BAND_DECADES),
        (math.inf, "no bound", last + 0.2),
    ):
        inside = summary.x == seconds
        places[inside] = start + _BAND_DECADES * np.linspace(0, 1, inside.sum() + 2)[1:-1]
        axes.axvspan(start, start + _BAND_DECADES, color="#f3f3f3", zorder=0)
        ticks[start + _BAND_DECADES / 2] = name
    axes.set_xticks(list(ticks), ticks.values())
    axes.set_xlim(first - 0.2 - _BAND_DECADES, last + 0.2 + _BAND_DECADES)
    axes.grid(visible=False, axis="x")
    return places
