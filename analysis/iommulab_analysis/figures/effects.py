"""Sets each of the papers' main effects beside its control."""

from dataclasses import replace

import pandas as pd

from iommulab_analysis.catalogue.effects import effects
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import having

_MEASURES = {
    "throughput_bps": "throughput",
    "transactions_per_s": "transactions",
    "alloc_cycles_per_map": "allocation cycles",
    "cpu_percent": "CPU",
    "cpu_percent_per_gbps": "CPU per Gb/s",
}


def causes(source: Source) -> Table:
    axes = sorted({name for effect in effects() for side in effect.controlled_sides for name in side})
    first, *others = selections = [source.results.select(name, axes) for name in source.row.experiments]
    runs = pd.concat(selection.runs for selection in selections)
    note = "A control takes the effect's cause away. What is then left of the ratio has other causes."
    table = Table(source.id, replace(first.with_omissions_of(others), runs=runs), ["Effect", "Control"], note)
    for effect in effects():
        row = f"{effect.name}: {_MEASURES[effect.metric]}", effect.control
        own = having(runs, {"experiment": effect.experiment})
        for column, (side, base) in (("Ratio", effect.sides), ("With the control", effect.controlled_sides)):
            table.ratio(row, column, having(own, side), having(own, base), effect.metric)
        if effect.caveat and own.simulated.any():
            table.remark(effect.caveat)
    return table.finish()
