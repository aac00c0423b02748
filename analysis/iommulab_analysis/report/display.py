"""Shows figures, tables and verdicts in a notebook. Under `iommulab report`, it also saves them."""

import base64
import os
from pathlib import Path

import jinja2
import pandas as pd
from IPython.display import HTML, display

from iommulab_analysis.catalogue import ledger, shipped
from iommulab_analysis.claims import findings, rules
from iommulab_analysis.figures import sweep
from iommulab_analysis.figures.captioned import CaptionedFigure
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.report import headlines, provenance, summaries
from iommulab_analysis.results import Results
from iommulab_analysis.store import files
from iommulab_analysis.tables import table

FIGURES_VARIABLE = "IOMMULAB_FIGURES"
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("iommulab_analysis.report"), autoescape=True, trim_blocks=True
)
TEMPLATES.globals.update(papers=ledger.PAPERS, zip=zip)
_PIXELS_PER_INCH = 135  # on a screen, a paper's type would be small


def show(drawing: CaptionedFigure) -> None:
    folder, kinds = os.environ.get(FIGURES_VARIABLE), []
    if folder:
        drawing.save(Path(folder))
        kinds = ["pdf", "png", "csv", "tex" if isinstance(drawing, Table) else "txt"]
    if drawing.data.empty:
        _show("absent", drawing)
    elif isinstance(drawing, Table):
        _show("numbers", drawing, kinds)
    else:
        source = (
            f"figures/{drawing.id}.png"
            if folder
            else f"data:image/png;base64,{base64.b64encode(drawing.png()).decode()}"
        )
        _show("picture", drawing, source, round(drawing.figure.get_figwidth() * _PIXELS_PER_INCH), kinds)


def show_table(table: pd.DataFrame, if_empty: str = "None.") -> None:
    _show("table", table, if_empty)


def show_answers(results: Results) -> None:
    """Shows the testbeds, the main findings, and the mode to run."""
    counts = findings.tally(findings.judge_all(results)).iloc[-1]
    judged = [f"{counts[name]} {name}" for name in rules.VERDICTS if counts[name]]
    tally = ", ".join(judged) if set(counts.index[counts != 0]) - {"paper", rules.NOT_MEASURED} else ""
    failed = int((results.latest_attempts().status == "failed").sum())
    found = list(headlines.findings(results)), list(headlines.choices(results))
    _show("answers", headlines.testbeds(results), headlines.period(results), *found, tally, failed, _suffix())


def show_own_experiments(results: Results) -> None:
    """Shows a figure and a table for each of the user's experiments."""
    numbers = summaries.own_experiments(results)
    measured = results.table.experiment[results.table.status == "ok"].unique()
    names = [name for name in measured if name not in shipped.experiments()]
    for name in names:
        _show("heading", name)
        show(sweep.figure(results, name))
        _show(
            "folded_table",
            "Each metric of each point",
            numbers[numbers.experiment == name].drop(columns="experiment"),
        )
    if not names:
        show_table(numbers, "None is stored. 'iommulab run FILE.npf' measures one.")


def show_provenance(results: Results) -> None:
    _show("paragraphs", provenance.in_words(results))


def show_claims(results: Results, figure: str) -> None:
    """Shows what these results say of the numbers that belong to one figure."""
    _show("verdicts", [findings.judge(results, claim) for claim in ledger.of_figure(figure)])


def show_ledger(results: Results) -> None:
    """Shows the verdicts on all claims, to be filtered by verdict and paper."""
    found, folder = findings.judge_all(results), os.environ.get(FIGURES_VARIABLE)
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        on_each = [on_testbed for finding in found for on_testbed in finding.on_each_testbed]
        for name, listed in (("claims.csv", found), ("claims-by-testbed.csv", on_each)):
            with files.replacing(Path(folder, name)) as file:
                table.write_csv(pd.DataFrame(finding.as_record() for finding in listed), file)
    _show("ledger", findings.tally(found), found, _link_of, bool(folder))


def _link_of(claim: ledger.Claim) -> str:
    """Links to a claim's figure, whose id begins with its notebook's name."""
    figure = claim.drawn_in or claim.figure
    return f"{figure.partition('-')[0]}{_suffix()}#{figure}"


def _suffix() -> str:
    return ".html" if os.environ.get(FIGURES_VARIABLE) else ".ipynb"


def _show(macro: str, *arguments: object) -> None:
    fragment = getattr(TEMPLATES.get_template("fragments.html.j2").module, macro)
    with pd.option_context("display.max_colwidth", None):
        display(HTML(str(fragment(*arguments))))
