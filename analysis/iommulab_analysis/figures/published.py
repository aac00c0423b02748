"""Marks a paper's stated values on a panel whose axes they fit."""

from collections.abc import Callable
from typing import Any

from iommulab_analysis.catalogue import ledger
from iommulab_analysis.catalogue.ledger import Claim

_ROOM = 3  # a value may stretch an axis so many times, and no more


def mark(
    axes: Any, figure: str, metric: str, factor: float, place_of: Callable[[Claim], float | None]
) -> bool:
    """Draws a star for each value, and says if there was one. `factor` divides into the axis's unit."""
    marked, top = False, axes.get_ylim()[1]
    for claim in ledger.of_figure(figure):
        if claim.metric != metric or claim.is_ratio or claim.is_bound or (place := place_of(claim)) is None:
            continue
        low, high = (end / claim.scale / factor for end in (claim.low, claim.high))
        if high <= _ROOM * top:
            label = "_" if marked else "the paper"
            axes.plot(
                [place] * 2,
                [low, high],
                "*-",
                color="black",
                markersize=6,
                linewidth=0.6,
                label=label,
                zorder=4,
                clip_on=False,
            )
            axes.set_ylim(top=max(axes.get_ylim()[1], 1.08 * high))
            marked = True
    return marked
