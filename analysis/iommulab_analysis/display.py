"""Shows figures and tables in a notebook. Under `iommulab report`, it also saves the figures."""

import base64
import html
import io
import os
from pathlib import Path

import pandas as pd
from IPython.display import HTML, display

from iommulab_analysis.figures.plate import Plate

FIGURES_VARIABLE = "IOMMULAB_FIGURES"


def show(plate: Plate) -> None:
    name, width = html.escape(plate.id), round(plate.figure.get_figwidth() * 96)
    if folder := os.environ.get(FIGURES_VARIABLE):
        plate.save(Path(folder))
        source = f"figures/{name}.png"
        links = " · ".join(
            f'<a href="figures/{name}.{kind}">{kind.upper()}</a>' for kind in ("pdf", "png", "csv")
        )
    else:
        image = io.BytesIO()
        plate.figure.savefig(image, format="png", dpi=150)
        source, links = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}", ""
    picture = f'<img src="{source}" alt="Figure {name}" width="{width}">'
    display(HTML(f'<figure id="{name}">{picture}<figcaption>{links}</figcaption></figure>'))


def show_table(table: pd.DataFrame, if_empty: str = "None.") -> None:
    with pd.option_context("display.max_colwidth", None):
        markup = table.to_html(index=False, border=0, justify="left", na_rep="")
    display(HTML(f"<p>{html.escape(if_empty)}</p>" if table.empty else f'<div class="table">{markup}</div>'))
