"""Shows figures, tables and verdicts in a notebook. Under `iommulab report`, it also saves them."""

import base64
import io
import os
from pathlib import Path

import jinja2
import pandas as pd
from IPython.display import HTML, display

from iommulab_analysis import table
from iommulab_analysis.claims import findings, ledger
from iommulab_analysis.figures.captioned import CaptionedFigure
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results

FIGURES_VARIABLE = "IOMMULAB_FIGURES"
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("iommulab_analysis"), autoescape=True, trim_blocks=True
)
_PIXELS_PER_INCH = 96


def show(drawing: CaptionedFigure) -> None:
    folder, kinds = os.environ.get(FIGURES_VARIABLE), []
    if folder:
        drawing.save(Path(folder))
        kinds = ["pdf", "png", "csv", "tex"] if isinstance(drawing, Table) else ["pdf", "png", "csv"]
    if isinstance(drawing, Table) and len(drawing.data):
        _show("numbers", drawing.id, drawing.cells, drawing.caption, kinds)
    else:
        source = f"figures/{drawing.id}.png" if folder else _inline(drawing)
        _show("picture", drawing.id, source, round(drawing.figure.get_figwidth() * _PIXELS_PER_INCH), kinds)


def show_table(table: pd.DataFrame, if_empty: str = "None.") -> None:
    _show("table", table, if_empty)


def show_claims(results: Results, figure: str) -> None:
    """What these results say of the numbers that belong to one figure."""
    _show("claims_of_figure", [findings.judge(results, claim) for claim in ledger.of_figure(figure)])


def show_ledger(results: Results) -> None:
    """The verdicts on all claims, by paper."""
    found, folder = findings.judge_all(results), os.environ.get(FIGURES_VARIABLE)
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        on_each = [own for finding in found for own in finding.on_each_testbed]
        for name, listed in (("claims.csv", found), ("claims-by-testbed.csv", on_each)):
            table.write_csv(pd.DataFrame(finding.as_record() for finding in listed), Path(folder, name))
    _show("ledger", findings.tally(found), ledger.PAPERS, found, bool(folder))


def _show(macro: str, *arguments: object) -> None:
    fragment = getattr(TEMPLATES.get_template("fragments.html.j2").module, macro)
    with pd.option_context("display.max_colwidth", None):
        display(HTML(str(fragment(*arguments))))


def _inline(drawing: CaptionedFigure) -> str:
    image = io.BytesIO()
    drawing.figure.savefig(image, format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
