"""Controls of the device's IOMMU domain: its mode, the lab kernel's counters, and its design of buffers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.devices import LAB_FOLDER, Device
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.support import values
from iommulab.support.errors import MismatchError, NotMeasurableError
from iommulab_analysis.catalogue import drivers

_COUNTING = f"{LAB_FOLDER}/counting"
_BUFFERS = f"{LAB_FOLDER}/buffers"
_COPY_ALL = ("bounce", "shadow")
# Less may pass through a driver's own ring, as small frames do.
_TELLING_BYTES = 1 << 20


@dataclass(frozen=True)
class Booted:
    boot_id: str
    group_type: str
    lab_report: dict[str, str]  # the designs and parameters in force; empty in mainline's modes
    kernel_warnings: list[str]


class Domain(Control[None, Booted]):
    """Proves that no run changes the boot, or the mode and designs of the device's IOMMU domain."""

    name = "domain"
    device_kind = Device

    def want(self, variables: Variables) -> None:
        return None

    def questions(self) -> dict[str, str]:
        group = self.device.group_folder
        return {
            "boot_id": "show /proc/sys/kernel/random/boot_id",
            "group": f"if [ -e {group} ]; then show {group}/type; else echo none; fi",
            "lab": f"{self.device.enter_lab_domain()} && cat variant || true",
            "warnings": "dmesg --level emerg,alert,crit,err,warn",
        }

    def parse(self, answers: Answers) -> Booted:
        report = dict(line.split() for line in answers["lab"].splitlines())
        return Booted(answers["boot_id"], answers["group"], report, answers["warnings"].splitlines())

    def comparisons(self) -> Comparisons:
        yield "boot", self.host.facts.boot_id, self.found.boot_id
        yield "IOMMU group type", self.at_boot.group_type, self.found.group_type
        yield "DMA designs", self.at_boot.lab_report, self.found.lab_report

    def proof(self) -> dict[str, Any]:
        return {"iommu_group_type": self.found.group_type}


class DmaCounters(Control[bool | None, bool | None]):
    """Turns the lab kernel's counters on for COUNT_DMA. A kernel without them gives None."""

    name = "counting"
    variables = {"COUNT_DMA": Variable(values.on_or_off, needs_include=True)}
    device_kind = Device

    def want(self, variables: Variables) -> bool | None:
        if variables.get("COUNT_DMA") == "on" and self.host.control(Domain).at_boot.lab_report:
            return True
        return self.at_boot

    def questions(self) -> dict[str, str]:
        return {"counting": f"[ ! -e {_COUNTING} ] || show {_COUNTING}"}

    def parse(self, answers: Answers) -> bool | None:
        return {"0": False, "1": True}.get(answers["counting"])

    def comparisons(self) -> Comparisons:
        yield "DMA counters", self.wanted, self.found

    def proof(self) -> dict[str, Any]:
        return {"dma_counters": self.found}

    def prepare(self) -> bool:
        if self.found == self.wanted:
            return False
        # Now, while the link is idle: this patches the kernel's code.
        self.host.shell.query({"counting": f"echo {1 if self.wanted else 0} >{_COUNTING}"})
        return True


class Buffers(Control[None, Counter[str]]):
    """Proves that a design of buffers was at work: that it copied, batched or sent from its pool."""

    name = "buffers"
    device_kind = Device

    _payload_bytes = 0.0  # of the run's passes

    def want(self, variables: Variables) -> None:
        if self._design == "batched" and (
            reason := drivers.why_not_batched(self.device.driver.name, variables)
        ):
            raise NotMeasurableError(reason)
        self._payload_bytes = 0

    def questions(self) -> dict[str, str]:
        return {"buffers": f'[ ! -e {_BUFFERS} ] || while read -r line; do echo "$line"; done <{_BUFFERS}'}

    def parse(self, answers: Answers) -> Counter[str]:
        return Counter({name: int(count) for name, count in map(str.split, answers["buffers"].splitlines())})

    def comparisons(self) -> Comparisons:
        yield from ()  # only a run's traffic shows it

    def proof(self) -> dict[str, Any]:
        design = self.host.control(Domain).found.lab_report.get("buffers", "")
        return {"buffer_bytes_by_node": bytes_by_node(design, self.found)}

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        self._payload_bytes += reading.metrics.get("payload_bytes", 0)

    def reading(
        self, variables: Variables, before: Mapping[str, Counter[str]], after: Mapping[str, Counter[str]]
    ) -> Reading:
        return Reading(buffer_metrics(self._design, after["dut"] - before["dut"], self._payload_bytes))

    @property
    def _design(self) -> str:
        return self.host.control(Domain).at_boot.lab_report.get("buffers", "")


def bytes_by_node(design: str, counts: Counter[str]) -> dict[str, int]:
    """Gives the memory that a design of buffers has on each NUMA node."""
    prefix = "bounce_bytes_on_" if design in ("bounce", "untrusted") else "held_bytes_on_"
    return {name.removeprefix(prefix): size for name, size in (+counts).items() if name.startswith(prefix)}


def buffer_metrics(design: str, grown: Counter[str], payload_bytes: float) -> dict[str, float]:
    """Computes a run's copies and batches. Raises MismatchError unless the design carried the payload."""
    if grown["failed_maps"]:
        raise MismatchError(f"maps for which {design} had no buffer", 0, grown["failed_maps"])
    is_telling, found = payload_bytes >= _TELLING_BYTES, dict[str, float]()
    if design in (*_COPY_ALL, "untrusted"):
        found = {"copies": grown["copies"], "copied_bytes": grown["copied_bytes"]}
        if payload_bytes:
            found["copied_percent"] = 100 * grown["copied_bytes"] / payload_bytes
    if design in _COPY_ALL and is_telling and grown["copied_bytes"] < payload_bytes / 2:
        raise MismatchError("bytes that were copied", f"about {payload_bytes:.0f}", grown["copied_bytes"])
    if design == "batched" and is_telling and not grown["batches"]:
        raise MismatchError("invalidations of a batch", "some", 0)
    if grown["batches"]:
        found["buffers_per_batch"] = grown["batched_buffers"] / grown["batches"]
    if sent := grown["pooled_send_bytes"] + grown["unpooled_send_bytes"]:
        found["pooled_send_percent"] = 100 * grown["pooled_send_bytes"] / sent
    return found
