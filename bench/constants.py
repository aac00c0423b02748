"""Whether the papers' main orderings hold on the simulated pair when each constant is halved and doubled."""

import dataclasses
import subprocess
from collections.abc import Iterator
from pathlib import Path

from commands import IOMMULAB
from iommulab.testbeds.qemu.simulation import Simulation
from iommulab_analysis.catalogue.effects import Effect, effects
from iommulab_analysis.results import Results, having
from line import Line

_FACTORS = {"halved": 0.5, "doubled": 2}
# These leave out the controls that would take a boot of their own.
_NO_CONTROLS = {"WALK_READ_NS": "usual", "INVALIDATION_NS": "usual"}


def _ratios(folder: Path, name: str, value: int) -> dict[str, float]:
    """Measures each effect once, with one constant changed."""
    overrides = [f"--set={variable}={given}" for variable, given in (_NO_CONTROLS | {name: value}).items()]
    options = ["--repetitions=1", "--no-report", f"--results={(results := folder / f'{name}-{value}')}"]
    subprocess.run([IOMMULAB, "run", "effects", *overrides, *options], cwd=folder, capture_output=True)
    runs = having(Results(results).attempts, {"status": "ok"}).drop(columns=name)

    def ratio(effect: Effect) -> float:
        sides = (having(runs, side | {"experiment": effect.experiment}) for side in effect.sides)
        top, bottom = (side[effect.metric].median() for side in sides)
        return float(top / bottom)

    return {effect.name: ratio(effect) for effect in effects()}


def lines(folder: Path) -> Iterator[Line]:
    of_nic = {name: value for name, value in dataclasses.asdict(Simulation()).items() if "disk" not in name}
    measured = {
        f"{name} {change}": _ratios(folder, name.upper(), round(factor * value))
        for name, value in of_nic.items()
        for change, factor in _FACTORS.items()
    }
    for effect in effects():
        ratios = {change: found[effect.name] for change, found in measured.items()}
        failing = [change for change, ratio in ratios.items() if not effect.holds_at(ratio)]
        (least, low), (most, high) = (end(ratios.items(), key=lambda item: item[1]) for end in (min, max))
        yield Line(
            f"{effect.name}, with each constant halved and doubled",
            f"{low:.3g} ({least}) to {high:.3g} ({most}). It fails with {', '.join(failing) or 'none'}",
            target=f"As the report says: {', '.join(effect.fails_with) or 'none'}",
            is_met=failing == list(effect.fails_with),
        )
