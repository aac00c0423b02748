"""Holds what a figure and a table share: the numbers shown, the caption, and the files."""

import contextvars
import functools
import io
import string
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from iommulab_analysis import stats
from iommulab_analysis.catalogue import figure_list, ledger, words
from iommulab_analysis.figures import describing
from iommulab_analysis.figures.theme import TWO_COLUMNS, themed
from iommulab_analysis.results import Selection
from iommulab_analysis.store import files
from iommulab_analysis.tables import caveats, clocks, counts, in_force, table

ORIGIN = ["campaign", "testbed", "emulated", "simulated"]
COLUMNS = ["panel", "series", "x_name", "x", "metric", "value", "low", "high", "interval", "runs", *ORIGIN]
RANGE, INTERVAL = "min to max", f"{stats.CONFIDENCE:.0%} t interval over boots"
_LINE_INCHES, _DOTS_PER_INCH = 0.16, 220
# The user's own axes, by the number of the panel that each is to get.
_given: contextvars.ContextVar[dict[int, Any]] = contextvars.ContextVar("axes")


@contextmanager
def drawn_on(axes: Sequence[Any], first_panel: str) -> Iterator[None]:
    token = _given.set(dict(enumerate(axes, string.ascii_lowercase.index(first_panel))))
    try:
        yield
    finally:
        _given.reset(token)


class CaptionedFigure:
    """Holds a drawing of some runs, its numbers, and a caption that says where they are from."""

    @themed
    def __init__(self, identifier: str, selection: Selection) -> None:
        self.id, self.runs, self._selection = identifier, selection.runs, selection
        self._drawn: list[pd.DataFrame] = []
        self._remarks: list[str] = []
        self._given = _given.get({})
        self.figure = Figure(layout="constrained")

    @property
    def data(self) -> pd.DataFrame:
        """Gives what is drawn, in base units, with the testbed on every row."""
        return pd.concat(self._drawn, ignore_index=True) if self._drawn else pd.DataFrame(columns=COLUMNS)

    @property
    def caption(self) -> str:
        data = self.data.dropna(subset="runs")
        parts = [f"{self.id}, on {self._selection.testbed}."]
        if len(data):
            least, most = int(data.runs.min()), int(data.runs.max())
            count = f"{least} to {most}" if least < most else str(most)
            parts.append(_method(data, count) if most > 1 else "One run a point.")
        if settings := in_force.stated(self.runs):
            parts.append(f"In force: {', '.join(settings)}.")
        if reasons := self._selection.unmeasurable:
            parts.append(f"Points left out: {'; '.join(reasons)[:250]}.")
        if others := self._selection.other_testbeds:
            parts.append(f"Not drawn: the runs on {', '.join(others)}.")
        parts += [f"Not drawn: {words}." for words in self._selection.left_out]
        parts += map(words.sentence, clocks.notes(self.runs, {*data.metric, *data.x_name}))
        return " ".join([*parts, *self._remarks, *self._cautions])

    @property
    def conditions(self) -> str:
        """Names the experiment, kernel, device and receive path of its runs."""
        return describing.conditions(self.runs)

    @property
    def finding(self) -> str:
        """Says what its runs show."""
        return describing.finding(self.data)

    @property
    def alternative_text(self) -> str:
        if self.data.empty:
            return "\n".join(self._words_for_no_data())
        return f"{self.id}, on {self._selection.testbed}. {self.finding or ' '.join(self._remarks)}"

    def remark(self, sentence: str) -> None:
        """Adds a sentence to the caption."""
        if sentence not in self._remarks:
            self._remarks.append(sentence)

    def _time_or_count(self, runs: pd.DataFrame, metric: str) -> str:
        """Names the metric to draw, and remarks on it if only some of the runs have times."""
        has_only_count = counts.without_times(runs)
        if has_only_count.nunique() > 1 and "instructions" in counts.instead_of(runs[has_only_count], metric):
            self.remark("A panel has either times or counts of instructions, and leaves out the other runs.")
        return counts.instead_of(runs, metric)

    @property
    def _why_empty(self) -> str:
        is_shipped = self.id in figure_list.entries()
        return self._selection.why_empty_for(self.id) if is_shipped else self._selection.why_empty

    @functools.cached_property
    def _cautions(self) -> list[str]:
        return caveats.as_sentences(self.runs)

    @themed
    def png(self) -> bytes:
        image = io.BytesIO()
        self.figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
        return image.getvalue()

    _repr_png_ = png

    def save(self, folder: Path, beside: Mapping[str, str] | None = None) -> None:
        """Writes the image, its numbers and its caption, and the texts `beside` by their files' suffixes.

        No file is replaced before all are whole, so that an image never has another's caption.
        """
        lines = (self.finding, self.caption, self.conditions) if len(self.data) else (self.alternative_text,)
        texts = {"txt": "".join(f"{line}\n" for line in lines if line), **(beside or {})}
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as written:

            def file(suffix: str) -> Path:
                return written.enter_context(files.replacing(folder / f"{self.id}.{suffix}"))

            file("png").write_bytes(self.png())
            file("pdf").write_bytes(self._pdf())
            table.write_csv(self.data, file("csv"))
            for suffix, text in texts.items():
                file(suffix).write_text(text, "utf-8", "replace")

    @themed
    def _pdf(self) -> bytes:
        document = io.BytesIO()
        self.figure.set_layout_engine("none")  # the PNG has laid it out, and that is the slow part
        self.figure.savefig(document, format="pdf", metadata={"CreationDate": None})
        return document.getvalue()

    def _subplots(
        self, inches: tuple[float, float], rows: int = 1, columns: int = 1, **options: Any
    ) -> list[Any]:
        """Makes the panels' axes. An image may travel without its caption, so it says what made it."""
        self.figure.set_size_inches(inches)
        panels = list(self.figure.subplots(rows, columns, squeeze=False, **options).flat)
        if kind := clocks.kinds(self.runs).capitalize():
            self.figure.supxlabel(kind, x=0.995, ha="right", size=6.5, color="#555555")
            for axes in self._given.values():
                axes.text(0.99, 0.02, kind, ha="right", size=6.5, color="#555555", transform=axes.transAxes)
        return [self._given.get(number, axes) for number, axes in enumerate(panels)]

    def _words_for_no_data(self) -> list[str]:
        published = [f"{claim.statement}: {claim.published_text}." for claim in ledger.of_figure(self.id)]
        return [
            f"{self.id} has no data. Why: {self._why_empty}"[:300],
            *(["Published:"] if published else []),
            *published,
        ]

    @themed
    def _say_why_empty(self) -> None:
        message = "\n".join(textwrap.fill(paragraph, 110) for paragraph in self._words_for_no_data())
        self.figure.set_size_inches(TWO_COLUMNS, _LINE_INCHES * (message.count("\n") + 3))
        self.figure.text(0.03, 0.5, message, va="center", color="#555555")


def _method(data: pd.DataFrame, count: str) -> str:
    sentences, ratios = [], data[data.interval == INTERVAL]
    if len(ratios) < len(data):
        sentences.append(f"Median of {count} runs; ranges: {RANGE}.")
    if len(ratios):
        runs = "" if sentences else f" of {count} runs"
        sentences.append(f"Ratios are of geometric means{runs}, with a {INTERVAL}.")
    if ratios.low.isna().any():
        sentences.append("A ratio from a single boot has no interval.")
    return " ".join(sentences)
