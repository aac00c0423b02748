"""Draws what each variant exposes, and what it costs."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import seaborn as sns

from iommulab_analysis import stats
from iommulab_analysis.advice import ranking
from iommulab_analysis.advice.candidates import Candidate
from iommulab_analysis.catalogue.metrics import named as metric_named
from iommulab_analysis.figures import labels, style
from iommulab_analysis.figures.captioned import COLUMNS, ORIGIN, RANGE, CaptionedFigure
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.figures.theme import TWO_COLUMNS, themed
from iommulab_analysis.results import having
from iommulab_analysis.tables import counts

# A window is the longest that chance gave, so those within this factor count as equal.
_SAME_WINDOW = 1.25
_PLACES = {
    "Beside a buffer": "beside_buffer",
    "Next page": "neighbour",
    "Taken back": "returned_buffer",
    "Never mapped": "unmapped_page",
}
_RIGHTS: dict[float, str] = {0: "nothing", 1: "read", 2: "write", 3: "read, write"}
_ROW_INCHES = 0.165


def self_test(source: Source) -> Table:
    note = (
        "A late write gives the longest time after its unmap, in ms, at which a page was written, in any "
        "run. 'Counters' is the kernel's own longest under traffic. The rest say what the device could do."
    )
    of_self_test, of_counters = source.row.experiments
    tested = source.results.select(of_self_test, ["VARIANT", "PAGE_POOL"])
    under_traffic = source.results.select(of_counters, ["VARIANT"])
    table = Table(source.id, tested.with_omissions_of([under_traffic]), ["Variant"], note)
    counted = under_traffic.runs
    for name in sorted({*table.runs.VARIANT, *counted.VARIANT}, key=style.variant_order):
        variant_runs = having(table.runs, {"VARIANT": name})
        for load in ("idle", "busy"):
            table.worst((name,), f"Late, {load}", variant_runs, f"stale_window_{load}_s", _milliseconds)
        table.worst((name,), "After 1 s", variant_runs, "longest_delay_writes", _arrival)
        table.worst((name,), "Counters", having(counted, {"VARIANT": name}), "stale_window_s", _milliseconds)
        for column, place in _PLACES.items():
            table.worst(
                (name,),
                column,
                variant_runs.assign(**{place: _accesses(variant_runs, place)}),
                place,
                _RIGHTS.__getitem__,
            )
    return table.finish()


def _accesses(runs: pd.DataFrame, place: str) -> pd.Series:
    """Gives what the device could do at a place, as a key of _RIGHTS."""
    landed = runs.reindex(columns=[f"{place}_reads", f"{place}_writes"])
    return (landed.iloc[:, 0] > 0) + 2 * landed.iloc[:, 1].clip(upper=1)


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f}" if seconds else "none"


def _arrival(writes: float) -> str:
    return "lands" if writes else "blocked"


def on_front(windows: pd.Series, merits: pd.Series, widths: pd.Series | None = None) -> pd.Series:
    """Says whether no other point is as safe in time and in space and as good, and better in one of these."""
    reaches = pd.Series(0, windows.index) if widths is None else widths

    def is_beaten(window: float, merit: float, width: int) -> bool:
        is_as_safe = (windows <= _SAME_WINDOW * window) & (reaches <= width)
        is_safer = (_SAME_WINDOW * windows < window) | (reaches < width)
        return bool((is_as_safe & ((merits > merit) | is_safer & (merits >= merit))).any())

    return ~pd.Series(map(is_beaten, windows, merits, reaches), index=windows.index, dtype=bool)


class Front(CaptionedFigure):
    """Draws rate and cost against exposure: a row for each variant, in bands from the least exposed."""

    @themed
    def __init__(self, source: Source, rate: str, cost: str) -> None:
        # A window is the longest that any experiment saw.
        field = ranking.field_of(source.all_results, source.experiment, {})
        super().__init__(source.id, field.selection)
        known = {
            candidate.label: candidate
            for candidate in field.candidates
            if not math.isnan(candidate.window.seconds)
        }
        if not known:
            self._say_why_empty()
            return
        rows = sorted(known.values(), key=_band)
        runs = pd.concat(
            candidate.runs.assign(series=candidate.label, x=candidate.window.seconds) for candidate in rows
        )
        height = _ROW_INCHES * (len(rows) + len(set(map(_band, rows)))) + 0.85
        metrics = counts.distinct(runs, [rate, cost])
        widths = [*[6 / len(metrics)] * len(metrics), 1.7]
        *panels, words = self._subplots((TWO_COLUMNS, height), 1, len(widths), width_ratios=widths)
        places = _lay_out(panels, words, rows)
        for letter, axes, metric in zip("ab", panels, metrics, strict=False):
            sign = 1 if metric_named(metric).more_is_better else -1
            summary = stats.summarise(runs, ["series", "VARIANT", "x", *ORIGIN], metric)
            reaches = [known[name].reach for name in summary.series]
            breadths = pd.Series([reach.width for reach in reaches], summary.index)
            summary["on_front"] = on_front(summary.x, sign * summary.value, breadths)
            summary["reach"] = [reach.level for reach in reaches]
            summary["reachable_bytes"] = [reach.mapped_bytes for reach in reaches]
            drawn = summary.assign(panel=letter, x_name="stale_window_s", metric=metric, interval=RANGE)
            self._drawn.append(drawn[[*COLUMNS, "on_front", "reach", "reachable_bytes"]])
            axes.set_title(f"({letter}) {'More' if sign > 0 else 'Less'} is better", loc="left")
            if len(summary):
                _draw(axes, summary.assign(place=summary.series.map(places)), metric)
        unknown = ", ".join(candidate.label for candidate in field.candidates if candidate.label not in known)
        self.remark(
            "A ring marks a variant that no other beats with as little exposure."
            + (f" Not drawn, since their window is unknown: {unknown}." if unknown else "")
        )


def front(source: Source) -> Front:
    return Front(source, "throughput_bps", "cpu_percent_per_gbps")


def _band(candidate: Candidate) -> tuple[int, int]:
    seconds = candidate.window.seconds
    return candidate.reach.width, (seconds > 0) + math.isinf(seconds)


def _lay_out(panels: Sequence[Any], words: Any, rows: Sequence[Candidate]) -> dict[str, int]:
    """Heads each band, and writes each variant's exposure beside its row. Returns the rows' places."""
    places: dict[str, int] = {}
    for number, ((_, time), inside) in enumerate(itertools.groupby(rows, _band)):
        band, top = list(inside), len(places) + number
        after = ("with no window", "and for a while after their unmap", "with no bound in time")[time]
        reach = band[0].reach
        what = f"The device reaches {reach}" if reach.is_known else "The reach is unknown"
        heading = f"{what}, {after}" if reach.is_known and reach.level != "any" else what
        panels[0].annotate(
            heading, (0.01, top), xycoords=("axes fraction", "data"), va="center", size=7.5, weight="bold"
        ).set_in_layout(False)
        for axes in (*panels, words):
            axes.axhspan(top - 0.5, top + 0.5, color="#e8e8e8", linewidth=0, zorder=1.5)
        for place, candidate in enumerate(band, top + 1):
            places[candidate.label] = place
            words.text(0.03, place, str(candidate.window), va="center", size=7)
            words.text(0.56, place, _memory(candidate.reach.mapped_bytes), va="center", size=7)
    for across, title in ((0.03, "Window"), (0.56, "Mapped")):
        words.annotate(title, (across, 1), (0, 6), "axes fraction", "offset points", size=8)
    for axes in (*panels, words):
        axes.set(yticks=list(places.values()), yticklabels=[], ylim=(max(places.values()) + 0.6, -0.5))
    words.set_xlim(0, 1)
    words.set_axis_off()
    panels[0].set_yticks(list(places.values()), places)
    panels[0].set_zorder(1)  # its headings reach into the next panel
    return places


def _memory(size: float) -> str:
    if math.isnan(size):
        return "\N{EN DASH}"
    return "all" if math.isinf(size) else f"{size / 2**20:,.1f} MiB"


def _draw(axes: Any, summary: pd.DataFrame, metric: str) -> None:
    factor, label = labels.unit(metric, summary.value)
    summary = summary.assign(**{name: summary[name] / factor for name in ("value", "low", "high")})
    axes.hlines(summary.place, summary.low, summary.high, "#444444", linewidth=1, zorder=3)
    sns.scatterplot(summary, x="value", y="place", color="#444444", s=13, linewidth=0, zorder=3, ax=axes)
    front = summary[summary.on_front]
    axes.plot(front.value, front.place, "o", markersize=8.5, markerfacecolor="none", color="black", zorder=3)
    axes.set(xlabel=label, ylabel="", xlim=(0, 1.08 * summary.high.max()))
