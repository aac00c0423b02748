"""Turns a measured interval into a verdict. The tolerances are the same for every claim of a kind."""

import math
from typing import NamedTuple

from iommulab_analysis.catalogue.ledger import FEWEST_RUNS, Claim, point_text
from iommulab_analysis.stats import Estimate
from iommulab_analysis.tables import clocks, table

VERDICTS = ("reproduced", "same direction", "contradicted", "inconclusive", "not measured")
REPRODUCED, SAME_DIRECTION, CONTRADICTED, INCONCLUSIVE, NOT_MEASURED = VERDICTS

# As a share of the published effect: a ratio's distance from 1, or else the value itself.
_TOLERANCE = {"count": 0.20, "time": 0.25}
# Smaller differences are none: between ratios, and between counts, which the papers round.
_LEAST_RATIO, _LEAST_COUNT = 0.05, 0.5


class _Direction(NamedTuple):
    agrees: bool
    text: str


def accepted(claim: Claim) -> tuple[float, float]:
    """Gives the published value with its tolerance. A bound has none."""
    if claim.is_bound:
        return claim.low, claim.high
    origin = 1 if claim.is_ratio else 0
    below, above = (
        max(_TOLERANCE[claim.kind] * abs(end - origin), _least(claim)) for end in (claim.low, claim.high)
    )
    return claim.low - below, claim.high + above


def accepted_text(claim: Claim) -> str:
    if claim.is_bound:
        return claim.published_text
    low, high = accepted(claim)
    return f"{table.rounded(max(low, 0))} to {table.rounded(high)}{claim.unit}"


def verdict(
    claim: Claim, found: Estimate, runs: int, simulated: bool, contrast: Estimate | None = None
) -> tuple[str, str]:
    """Gives the verdict and its reason. `contrast` sets a claim that has a control against it."""
    if runs < FEWEST_RUNS:
        return INCONCLUSIVE, f"an interval takes {FEWEST_RUNS} runs"
    if any(map(math.isnan, found)):
        no_zero = ", and a ratio's takes no zero" if claim.is_ratio else ""
        return INCONCLUSIVE, f"an interval takes runs on two boots or domains{no_zero}"
    direction = _direction(claim, found, contrast)
    outcome, reason = _against_range(claim, found, direction)
    if simulated and claim.kind == "time":
        # A model can neither confirm a time nor refute it.
        outcome = SAME_DIRECTION if outcome in (REPRODUCED, SAME_DIRECTION) else INCONCLUSIVE
        reason += f"; {clocks.SIMULATED}"
    return outcome, reason


def _against_range(claim: Claim, found: Estimate, direction: _Direction | None) -> tuple[str, str]:
    low, high = accepted(claim)
    if low <= found.low and found.high <= high:
        return REPRODUCED, "the interval is within the accepted range"
    is_outside = found.high < low or found.low > high
    place = "partly outside"
    if is_outside:
        place = "below" if found.high < low else "above"
    reason = f"the interval is {place} the accepted range" + (f", with {direction.text}" if direction else "")
    if direction and direction.agrees:
        return SAME_DIRECTION, reason
    return (CONTRADICTED if is_outside else INCONCLUSIVE), reason


def _direction(claim: Claim, found: Estimate, contrast: Estimate | None) -> _Direction | None:
    """Says whether the effect goes the paper's way. Gives None where the paper states no effect."""
    if not claim.control:
        published = _side(claim, claim.no_effect, claim.low, claim.high)
        measured, detail = _side(claim, claim.no_effect, found.low, found.high), ""
    elif contrast is None:
        missing = f"no runs of its control, {point_text(claim.control[0])} (iommulab run {claim.id})"
        return _Direction(False, missing)
    else:
        published = claim.side_of_control
        measured = _side(claim, 1 if claim.is_ratio else 0, contrast.low, contrast.high)
        kind = "a factor" if claim.is_ratio else "a difference"
        detail = f" against its control, {point_text(claim.control[0])}: {kind} of {contrast}"
    if not published:
        return None
    if measured == published:
        return _Direction(True, f"a clear effect the paper's way{detail}")
    return _Direction(False, ("a clear effect the other way" if measured else "no clear effect") + detail)


def _least(claim: Claim) -> float:
    return _LEAST_RATIO if claim.is_ratio else _LEAST_COUNT if claim.kind == "count" else 0


def _side(claim: Claim, no_effect: float | None, low: float, high: float) -> int:
    """Gives 1 or -1 for an interval that is clearly above or below no effect, and otherwise 0."""
    if no_effect is None:
        return 0
    return int(low > no_effect + _least(claim)) - int(high < no_effect - _least(claim))
