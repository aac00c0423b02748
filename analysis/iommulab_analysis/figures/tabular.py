"""Draws a table, and keeps the numbers in it. It is saved as a figure is, and as LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.figures.captioned import COLUMNS, INTERVAL, ORIGIN, RANGE, CaptionedFigure
from iommulab_analysis.figures.theme import ONE_COLUMN, TWO_COLUMNS, themed
from iommulab_analysis.results import Selection
from iommulab_analysis.tables import table

_ABSENT = "\N{EN DASH}"
_CHARACTER_INCHES, _ROW_INCHES = 0.068, 0.2
# What pandas leaves unescaped. After the end of a row, LaTeX would take [ or * for an option.
_FOR_LATEX = str.maketrans(
    {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "µ": r"$\mu$",
        "[": "{[}",
        "*": "{*}",
        _ABSENT: "--",
    }
)

Row = tuple[str, ...]


class Table(CaptionedFigure):
    """Holds a paper's table. Its cells are filled one by one, and `finish` draws them."""

    def __init__(
        self, identifier: str, selection: Selection, headings: Sequence[str], note: str = ""
    ) -> None:
        """Makes an empty table. `headings` are those of the columns that name a row."""
        super().__init__(identifier, selection)
        self._headings, self._note = list(headings), note
        self._cells: dict[Row, dict[str, str]] = {}
        self._rows: list[dict[str, object]] = []

    @property
    def cells(self) -> pd.DataFrame:
        rows = [dict(zip(self._headings, row, strict=True)) | cells for row, cells in self._cells.items()]
        return pd.DataFrame(rows).fillna(_ABSENT)

    @property
    def caption(self) -> str:
        found = super().caption if len(self.runs) else f"{self.id}. {self._why_empty}"
        return f"{found} {self._note}".strip()

    def given(self, row: Row, column: str, value: float | str, source: str = "published") -> None:
        """Fills a cell with a value that no run measured."""
        self._row(row)[column] = value if isinstance(value, str) else table.rounded(value)
        self._keep(row, column, {"value": value, "testbed": source})

    def median(
        self, row: Row, column: str, runs: pd.DataFrame, metric: str, scale: float = 1, ranged: bool = True
    ) -> None:
        metric = self._time_or_count(runs, metric)
        values = table.values(runs, metric)
        found = stats.Estimate(values.median(), values.min(), values.max())
        self._measured(row, column, found, scale, ranged, runs, metric, RANGE, len(values))

    def worst(
        self, row: Row, column: str, runs: pd.DataFrame, metric: str, as_text: Callable[[float], str]
    ) -> None:
        values = table.values(runs, metric)
        self._row(row)[column] = as_text(values.max()) if len(values) else _ABSENT
        if len(values):
            self._keep(row, column, {"value": values.max(), "metric": metric, **runs[ORIGIN].iloc[0]})

    def ratio(
        self, row: Row, column: str, runs: pd.DataFrame, base: pd.DataFrame, metric: str, scale: float = 1
    ) -> None:
        metric = self._time_or_count(pd.concat([base, runs]), metric)
        count = min(len(table.values(runs, metric)), len(table.values(base, metric)))
        top, bottom = stats.by_boot(runs, metric), stats.by_boot(base, metric)
        found = stats.ratio(top, bottom) if count else stats.Estimate(*[math.nan] * 3)
        self._measured(row, column, found, scale, True, runs, f"ratio of {metric}", INTERVAL, count)

    @property
    def finding(self) -> str:
        return ""  # its cells say it

    @themed
    def finish(self) -> Self:
        if not self._rows:
            self._cells.clear()
            self._say_why_empty()
            return self
        self._drawn = [pd.DataFrame(self._rows, columns=COLUMNS)]
        lines = [list(self.cells.columns), *self.cells.to_numpy().tolist()]
        widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)]
        wanted = _CHARACTER_INCHES * sum(widths)
        width = ONE_COLUMN if wanted <= ONE_COLUMN else TWO_COLUMNS
        shrunk = min(1, width / wanted)
        (axes,) = self._subplots((width, shrunk * _ROW_INCHES * len(lines) + 0.25))
        axes.set(xlim=(0, sum(widths)), ylim=(len(lines) - 0.4, -0.6))
        axes.set_axis_off()
        axes.hlines([-0.5, 0.5, len(lines) - 0.5], 0, sum(widths), "black", linewidth=0.7)
        for row, line in enumerate(lines):
            for place, cell in enumerate(line):
                axes.text(sum(widths[:place]), row, cell, va="center", size=8 * shrunk).set_in_layout(False)
        if self.runs.empty and self._selection.experiment:
            self.figure.supxlabel(self._words_for_no_data()[0], size=7, color="#555555", wrap=True)
        return self

    def latex(self) -> str:
        """Writes the table for a document that uses the package booktabs."""
        cells, names = self.cells, len(self._headings)
        latex: str = cells.to_latex(
            index=False,
            escape=True,
            column_format="l" * names + "r" * (cells.shape[1] - names),
            caption=_escaped(self.caption),
            label=f"tab:{self.id}",
        )
        latex = latex.replace("\\textbackslash ", "\\textbackslash{}")  # which no editor can trim
        return latex.translate(_FOR_LATEX).replace("\n", "\n\\centering\\small\n", 1)

    def save(self, folder: Path, beside: Mapping[str, str] | None = None) -> None:
        super().save(folder, {"tex": self.latex(), **(beside or {})})

    def _measured(
        self,
        row: Row,
        column: str,
        found: stats.Estimate,
        scale: float,
        ranged: bool,
        runs: pd.DataFrame,
        metric: str,
        interval: str,
        count: int,
    ) -> None:
        value, low, high = (table.rounded(scale * part) for part in found)
        shown = f"{value} ({low}{_ABSENT}{high})" if ranged and low != high else value
        self._row(row)[column] = shown if count else _ABSENT
        if count:
            origin = {"metric": metric, "interval": interval, "runs": count, **runs[ORIGIN].iloc[0]}
            self._keep(row, column, found._asdict() | origin)

    def _row(self, row: Row) -> dict[str, str]:
        # A line break in a name would end a paragraph of LaTeX.
        return self._cells.setdefault(tuple(" ".join(name.split()) for name in row), {})

    def _keep(self, row: Row, column: str, values: dict[str, object]) -> None:
        place = {"panel": "a", "series": column, "x_name": ", ".join(self._headings), "x": ", ".join(row)}
        self._rows.append(place | {"metric": ""} | values)


def _escaped(caption: str) -> str:
    """Escapes a caption for LaTeX. pandas escapes only cells, so the caption is made one."""
    cell = pd.DataFrame([" ".join(caption.split())]).style.format(escape="latex")
    return str(cell.hide(axis="index").hide(axis="columns").to_string()).strip()
