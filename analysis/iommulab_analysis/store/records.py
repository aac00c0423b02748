"""Declares the records of a campaign. docs/results.md describes the format."""

import math
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

FORMAT_VERSION = 1

Value = int | float | str
# No record holds `withdrawn`. Readers give it to a run that was stored as ok, and is now known to be wrong.
Status = Literal["ok", "failed", "not_measurable", "withdrawn"]
# Columns of equal length, mostly over `time_s`. None is a reading that was not available.
Series = dict[str, list[Any]]

# The column of each setting that a run reads back from the DUT.
IN_FORCE = {
    name: f"{name.lower()}_in_force"
    for name in (
        *("MTU", "RX_RING", "QUEUES", "CORES", "LRO", "HARDWARE_GRO", "GRO", "TSO"),
        *("PAGE_POOL", "XDP", "RX_LAYOUT", "RX_REMAP", "COUNT_DMA", "IO_SCHEDULER"),
    )
}
# The column of each layer for which the lab kernel reports a design.
DESIGNS = {layer: f"iommu_{layer}" for layer in ("allocator", "invalidation", "reuse", "buffers")}

# The columns that every exported row has. No variable or metric may take their names.
RUN_COLUMNS = (
    "campaign",
    "testbed",
    "emulated",
    "simulated",
    "experiment",
    "scale",
    "repetition",
    "status",
    "reason",
    "iommu_mode",
    "iommu_group_type",
    *DESIGNS.values(),
    "nic_driver",
    *IN_FORCE.values(),
    "workload_tool",
    "iotlb_entries",
    "link_bps",
    "kernel_warnings",
    "started",
    "id",
    "boot",
    "point",
    "script",
    "testbed_id",
    "kernel_id",
    "iotlb_source",
    "stale_window_source",
)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(kw_only=True)
class Run:
    """Records one repetition of one point."""

    id: str = field(default_factory=new_id)
    started: str = field(default_factory=now)
    seconds: float = 0.0
    experiment: str
    scale: str
    variables: dict[str, Value]
    repetition: int
    point: str  # a hash of the experiment, the variables, the variant's definition and the three below
    script: str
    testbed_id: str
    kernel_id: str
    testbed: str
    emulated: bool
    simulated: bool = False  # its times are on the emulator's own clock
    boot: str | None = None
    status: Status = "ok"
    reason: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)  # why a metric is absent
    proof: dict[str, Any] = field(default_factory=dict)
    kernel_warnings: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Boot:
    """Records what was asked of the hosts on one boot, and what they were found to be."""

    id: str = field(default_factory=new_id)
    started: str = field(default_factory=now)
    asked: dict[str, Any]
    testbed: dict[str, Any]
    software: dict[str, str]
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    failure: str = ""
    log: str = ""  # what a boot that failed left behind


@dataclass
class Computed:
    """Records what a script's %pypost made of a run, which it can do only once the others are measured."""

    id: str  # the run's
    metrics: dict[str, float]


@dataclass
class Command:
    """Records how a campaign was asked for."""

    id: str  # a hash of all but the time, so that resuming adds no record
    started: str
    arguments: list[str]  # of `iommulab run`, less the inventory and the folders for its output
    inventory: dict[str, dict[str, dict[str, Any]]]  # by group and host, with no secrets
    files: dict[str, str]  # the user's, by their paths in the arguments: their names in scripts/
    shipped: dict[str, str]  # likewise, by their paths in iommulab


_Id = Annotated[str, Meta(pattern="^[0-9a-f]+$")]


class BootShape(Struct, kw_only=True, gc=False):
    """Declares what a boot's record must have to be read."""

    id: str
    started: str
    asked: dict[str, Any]
    testbed: dict[str, Any]
    software: dict[str, str]
    hosts: dict[str, dict[str, Any]] = {}
    failure: str = ""
    log: str = ""


# Views of a run's record. What they leave out is skipped unread, which makes a large campaign quick to load.


class Timing(Struct, kw_only=True, gc=False):
    """Holds what the planner learns from."""

    id: str
    started: str
    seconds: float = 0.0
    experiment: str
    variables: dict[str, Any]
    testbed: str
    boot: str | None = None
    status: str = "ok"


class HostSummary(Struct, frozen=True, gc=False):
    mtu: int | None = None
    rx_ring: int | None = None
    queues: int | None = None
    cpus: list[int] = []
    features: dict[str, bool] = {}
    page_pool_pages: int | None = None
    xdp: bool | None = None
    rx_layout: str | None = None
    rx_remap: str | None = None
    dma_counters: bool | None = None
    io_scheduler: str | None = None


class ProofSummary(Struct, frozen=True, gc=False):
    iommu_mode: str | None = None
    iommu_group_type: str | None = None
    nic_driver: str | None = None
    dut: HostSummary = HostSummary()
    workload_tool: str | None = None
    iotlb_source: str | None = None
    running_totals_checked: bool = False
    device_names: list[str] = []
    iotlb_entries: int | float | None = None
    iotlb_replay_entries: int | float | None = None  # for tables/migration.py
    link_bps: int | float | None = math.nan
    lab_report: dict[str, Any] = {}


class RunSummary(Struct, kw_only=True, gc=False):
    """Holds what a table's row needs."""

    id: _Id
    point: str
    repetition: int
    status: Status = "ok"
    started: str
    experiment: str
    scale: str
    variables: dict[str, Value | bool]
    script: str
    testbed_id: str
    kernel_id: str
    testbed: str
    emulated: bool
    simulated: bool = False
    boot: str | None = None
    reason: str = ""
    metrics: dict[str, int | float] = {}
    proof: ProofSummary = ProofSummary()
    kernel_warnings: list[str] = []
