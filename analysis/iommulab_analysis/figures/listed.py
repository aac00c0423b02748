"""Draws a figure of catalogue/figure_list.yml from the runs that its row names."""

import copy
import importlib
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from iommulab_analysis.catalogue import figure_list
from iommulab_analysis.catalogue.effects import effects
from iommulab_analysis.figures.captioned import CaptionedFigure
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results
from iommulab_analysis.tables import counts


class Source:
    """Holds what a figure's function is given: its row, and the results."""

    def __init__(self, results: Results, row: figure_list.Entry) -> None:
        self.id, self.row, self.all_results = row.id, row, results
        attempts = results.attempts[results.attempts.experiment.isin(row.experiments)]
        self.results = copy.copy(results)  # with only the attempts that the row names
        self.results.attempts = _drawn_by(row, attempts)

    @property
    def experiment(self) -> str:
        return self.row.experiments[0]

    def by_choice(self, runs: pd.DataFrame) -> list[pd.DataFrame]:
        """Selects the runs that fit each of the choices in the row's `only`."""
        return [_drawn_by(replace(self.row, only=[choice]), runs) for choice in self.row.only]

    def chart(self, axes: Sequence[str], panels: int) -> Chart:
        """Makes an empty chart of one testbed's runs, which differ only along the axes."""
        return Chart(self.id, self.results.select(self.experiment, axes), panels)

    def chart_by_testbed(self, axes: Sequence[str], panels: int) -> Chart:
        return Chart(self.id, self.results.select_by_testbed(self.experiment, axes), panels)

    def lines(self, across: str, *metrics: str, log_x: int | None = None, shown_as: str = "") -> Chart:
        """Draws a panel for each metric, with a line over one variable for each variant and testbed."""
        chart, drawn = self._chart_of(["VARIANT", across], metrics)
        for metric in drawn:
            chart.lines(shown_as or across, metric, chart.runs, log_x=log_x)
        return chart

    def bars(self, *metrics: str) -> Chart:
        """Draws a panel for each metric, with a bar for each variant and testbed."""
        chart, drawn = self._chart_of(["VARIANT"], metrics)
        for metric in drawn:
            chart.bars(metric)
        return chart

    def _chart_of(self, axes: Sequence[str], metrics: Sequence[str]) -> tuple[Chart, list[str]]:
        selection = self.results.select_by_testbed(self.experiment, axes)
        drawn = counts.distinct(selection.runs, metrics)
        return Chart(self.id, selection, len(drawn)), drawn


def draw(identifier: str, results: Results) -> CaptionedFigure:
    row = figure_list.entries()[identifier]
    module, name = row.drawn_by.split(".")
    function = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    figure: CaptionedFigure = function(Source(results, row))
    for effect in effects():
        if effect.figure == identifier and effect.caveat and figure.runs.simulated.any():
            figure.remark(effect.caveat)
    return figure


def _drawn_by(row: figure_list.Entry, runs: pd.DataFrame) -> pd.DataFrame:
    if not (names := runs.columns.intersection([name for choice in row.only for name in choice]).tolist()):
        return runs
    return runs.loc[[row.draws(point.dropna()) for _, point in runs[names].iterrows()]]
