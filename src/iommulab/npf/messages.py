"""Defines the messages between iommulab and its NPF worker."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from iommulab.hosts.ssh import Endpoint
from iommulab.support.clock import Clock
from iommulab_analysis.store.records import Value


@dataclass(frozen=True)
class Script:
    """An experiment's file, at one scale and with the user's overrides."""

    path: Path
    scale: str
    overrides: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    tags: tuple[str, ...] = ()  # beside the scale's
    roles: tuple[tuple[str, str], ...] = ()  # each of its own, with the host that it stands for
    secrets: tuple[str, ...] = ()  # names in the controller's environment, which its scripts get too
    user_folder: Path = field(default_factory=Path.cwd)


@dataclass(frozen=True)
class Describe:
    script: Script
    # So that too large a campaign is refused before it is expanded.
    repetitions: int | None = None
    runs_before: int = 0


@dataclass(frozen=True)
class Description:
    digest: str  # of all that runs, and not of the sweep: adding a value keeps the stored points
    declared: frozenset[str]
    points: list[dict[str, Value]]
    repetitions: int | None
    has_init: bool
    summed_results: frozenset[str] | bool  # NPF's result_add
    overruled: frozenset[str]  # the script's variables that an include sets otherwise
    uses_link: bool  # whether it has a part for the generator, or names a NIC's interface or address
    settable: frozenset[str]  # the variables that it declares or uses
    tags: frozenset[str]  # all that it knows
    packages: frozenset[str]  # that meet its deps=
    has_pypost: bool
    has_shipped_parts: bool  # if not, a variable such as RATE means what the script makes of it
    workload: str  # the names of the shipped workloads that it includes
    notes: tuple[str, ...]
    files: tuple[Path, ...]  # the script, and all that it includes and imports


@dataclass(frozen=True)
class Postprocess:
    """Asks for the script's %pypost over each point's variables and results."""

    script: Script
    points: list[tuple[dict[str, Value], dict[str, list[float]]]]


@dataclass(frozen=True)
class Fork:
    """Asks the worker for a copy of itself. The copy's socket follows this message."""

    folder: Path
    log: Path


@dataclass(frozen=True)
class Target:
    """One host, as NPF sees it."""

    endpoint: Endpoint
    folder: str
    nic: dict[str, str]  # ifname, ip, mask, mac, pci
    cpus: str | None = None  # scripts are confined to these


@dataclass(frozen=True)
class Execute:
    script: Script
    variables: dict[str, Value]
    targets: dict[str, Target]
    clock: Clock = time.monotonic  # the hosts'
    init: bool = False
    pauses: bool = False  # whether the worker sends each `Edge`, and waits for a word to go on
