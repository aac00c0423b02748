"""Finds experiments, and has NPF expand them into points."""

import difflib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from iommulab.instruments.variables.known import APPLIED, OF_A_SETTING, OF_WORKLOADS, VARIABLES
from iommulab.instruments.variables.points import complete
from iommulab.model import devices, kernels, variants
from iommulab.model.kernels import OwnKernel
from iommulab.model.point import Variables
from iommulab.model.scales import QEMU_TAG, REPETITIONS
from iommulab.model.variants import Catalogue
from iommulab.npf.client import Npf
from iommulab.npf.messages import Description, Script
from iommulab.support import paths
from iommulab.support.errors import InputError, unknown
from iommulab.testbeds.config import BootConfig, Shape, boot_config, setting_of
from iommulab_analysis.store.records import RUN_COLUMNS, Value

_INCLUDE_FOLDERS = ("workloads", "counters")


@dataclass(frozen=True)
class Experiment:
    name: str
    script: Script
    description: Description
    points: list[dict[str, Value]]
    repetitions: int
    variants: Catalogue = field(default_factory=variants.catalogue)  # with the user's own
    shape_of: Callable[[Variables], Shape] = field(default=lambda _: ())  # as its testbed gives it

    def config_of(self, point: Variables) -> BootConfig:
        return boot_config(point, self.variants, self.shape_of(point))

    @functools.cached_property
    def swept(self) -> list[str]:
        """The variables that tell its points apart, the variant first."""
        # A point lacks a variable where that has its neutral value.
        can_lack = {name for name, variable in VARIABLES.items() if variable.neutral is not None}
        lacked = {name for point in self.points for name in can_lack - point.keys()}
        return [name for name, listed in self.values.items() if name in ("VARIANT", *lacked) or listed[1:]]

    @functools.cached_property
    def values(self) -> dict[str, list[Value]]:
        """Each variable's values. A tunable is only in the points whose variant takes it."""
        names = dict.fromkeys(name for point in self.points for name in point)
        return {
            name: list(dict.fromkeys(point[name] for point in self.points if name in point)) for name in names
        }


def shipped() -> dict[str, Path]:
    library = paths.shipped("npf-scripts")
    files = (file for file in sorted(library.glob("*/*.npf")) if file.parent.name not in _INCLUDE_FOLDERS)
    return {f"{file.parent.name}/{file.stem}": file for file in files}


def find(arguments: Sequence[str], other_names: Iterable[str] = ()) -> dict[str, Path]:
    """Finds experiments by name. An argument is a file, a shipped name, or either half of one.

    `other_names` are also offered for a misspelt one.
    """
    library = shipped()
    found: dict[str, Path] = {} if arguments else dict(library)
    for argument in arguments:
        matches = {name: file for name, file in library.items() if argument in (name, *name.split("/"))}
        path = Path(argument).resolve()
        if path.is_file() and (not matches or argument.endswith(".npf")):
            name = next((name for name, file in library.items() if file.resolve() == path), path.stem)
            if found.setdefault(name, path).resolve() != path:
                raise InputError(f"{found[name]} and {path} would both be stored as '{name}'; rename one")
        elif matches:
            found |= matches
        elif argument.endswith(".npf"):
            raise InputError(f"no such file: {argument}")
        else:
            names = {part for name in library for part in (name, *name.split("/"))}
            raise unknown(
                "experiment", argument, [*names, *difflib.get_close_matches(argument, list(other_names))]
            )
    return found


def load(
    npf: Npf,
    files: Mapping[str, Path],
    scale: str,
    overrides: Mapping[str, Sequence[Value]],
    repetitions: int | None = None,
    is_simulated: bool = False,
    usual_device: str = devices.NIC,
    tags: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    secrets: Sequence[str] = (),
    catalogue: Catalogue | None = None,
) -> list[Experiment]:
    """Has NPF expand each script. One that names no device and uses no link gets `usual_device`."""
    catalogue = catalogue or variants.catalogue()
    frozen_overrides = tuple((name, tuple(listed)) for name, listed in overrides.items())
    if is_simulated:
        tags = (QEMU_TAG, *tags)
    experiments: list[Experiment] = []
    for name, path in files.items():
        script = Script(
            path, scale, frozen_overrides, tuple(tags), tuple((roles or {}).items()), tuple(secrets)
        )
        runs_before = sum(len(earlier.points) * earlier.repetitions for earlier in experiments)
        description = npf.describe(script, repetitions, runs_before)
        if taken := description.declared.intersection(RUN_COLUMNS):
            raise InputError(
                f"{path}: the variable {min(taken)} has the name of a result column; use capitals"
            )
        device = {devices.NAME: devices.NIC if description.uses_link else usual_device}
        unchecked = () if description.has_shipped_parts else OF_WORKLOADS
        points = [complete(device | point, str(path), unchecked, catalogue) for point in description.points]
        if description.uses_link and (others := {devices.of(point) for point in points} - {devices.NIC}):
            raise InputError(
                f"{path}: TEST_DEVICE={min(others)} has no generator and no link, and these scripts use one"
            )
        if not points:
            raise InputError(f"{path}: the sweep has no points")
        count = repetitions or description.repetitions or REPETITIONS[scale]
        experiments.append(Experiment(name, script, description, distinct(points), count, catalogue))
    known = set(APPLIED).union(*(experiment.description.settable for experiment in experiments))
    for name in overrides:
        if name not in known:
            raise unknown("variable", name, known, "--set")
        if name in VARIABLES and VARIABLES[name].neutral is not None:
            continue  # a point with that value does not have it
        if not any(name in experiment.values for experiment in experiments):
            if name in OF_A_SETTING:
                raise InputError(f"--set {name}: only SETTING={OF_A_SETTING[name].name} takes it")
            raise InputError(f"--set {name}: none of these variants takes it; see 'iommulab variants'")
    return experiments


def base_kernel(experiments: Sequence[Experiment], given: Mapping[str, OwnKernel]) -> str:
    """Names the kernel that the user's own build on, and are measured beside.

    That is `stock` unless a point needs more, and the DUT's own where none of them is built.
    """
    points = [point for experiment in experiments for point in experiment.points]
    used = {point["KERNEL"] for point in points}
    if variants.CURRENT in used:
        raise InputError("--kernel boots the DUT, so it needs a VARIANT other than current")
    ready_made = [name for name, kernel in given.items() if kernel.is_ready_made]
    patched = next((name for name in reversed(kernels.PATCHED) if name in used), None)
    if ready_made and (patched or any(setting_of(point).hypervisor for point in points)):
        raise InputError(
            f"--kernel {ready_made[0]} is not built here, so it has only mainline's modes, natively; "
            "choose such an experiment, as mainline/modes is"
        )
    return patched or ("distro" if len(ready_made) == len(given) else "stock")


def on_kernels(experiment: Experiment, names: Sequence[str]) -> Experiment:
    """Puts each point on each of these kernels, or on the one that its variant names."""
    points = [
        point | {"KERNEL": experiment.variants[str(point["VARIANT"])].kernel or name}
        for point in experiment.points
        for name in names
    ]
    return replace(experiment, points=distinct(points))


def distinct(points: Sequence[dict[str, Value]]) -> list[dict[str, Value]]:
    return list({frozenset(point.items()): point for point in points}.values())
