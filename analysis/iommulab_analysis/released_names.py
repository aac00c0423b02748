"""Where the modules and names of release 0.1 are now. They still import from their old places."""

from iommulab_analysis.forwarding import Moves

MOVED: Moves = {
    "figures.exhibit": {
        "ORIGIN": "figures.captioned",
        "COLUMNS": "figures.captioned",
        "RANGE": "figures.captioned",
        "BOOTSTRAP": "figures.captioned:INTERVAL",
        "EMULATION": "figures.captioned",
        "Exhibit": "figures.captioned:CaptionedFigure",
    },
    "figures.plate": {"Plate": "figures.chart:Chart"},
    "figures.sheet": {"Row": "figures.tabular", "Sheet": "figures.tabular:Table"},
    "style": {"apply": "figures.drawing:apply_theme"},
}
