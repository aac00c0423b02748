"""Proves for PAGE_POOL that a NIC receives through page_pool, and into what kind of page."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import Domain
from iommulab.instruments.controls.mtu import Mtu
from iommulab.instruments.controls.receiver import HALF_PAGE, Receiver
from iommulab.model.devices import LAB_FOLDER
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.parsers import ip_link
from iommulab.support import shell_files, values
from iommulab.support.errors import LabError, NotMeasurableError
from iommulab_analysis.catalogue import drivers

_PAGE_BYTES = 4096
_FILLING_SECONDS = 30
_ATTACH_XDP = PurePosixPath(LINK_SCRIPT).with_name("iommulab-xdp-pass")


@dataclass(frozen=True)
class Report:
    counters: Counter[str]  # all 0 for a driver that never made a pool
    costs: list[tuple[int, ...]]  # nanoseconds a page, from and below, and the pages that cost that


def _parse_report(output: str) -> Report:
    rows = [line.split() for line in output.splitlines()]
    return Report(
        Counter({row[0]: int(row[1]) for row in rows if len(row) == 2}),
        [tuple(map(int, row[1:])) for row in rows if row[:1] == ["cost"]],
    )


@dataclass(frozen=True)
class Pools:
    page_pool: Report | None  # None on a kernel that gives no report
    lab_report: dict[str, str]
    mtu: int
    received_bytes: int


class PagePool(Control[bool | None, Pools]):
    """Checks whether the driver uses page_pool. None leaves that to the driver."""

    name = "page_pool"
    variables = {"PAGE_POOL": Variable(values.on_or_off)}

    def want(self, variables: Variables) -> bool | None:
        return variables["PAGE_POOL"] == "on" if "PAGE_POOL" in variables else None

    def questions(self) -> dict[str, str]:
        pools = self._report_file()
        return {
            "link": self.device.show_link(),
            "page_pool": f"[ ! -e {LAB_FOLDER} ] || {{ echo reports; cat {pools} 2>/dev/null || true; }}",
        }

    def parse(self, answers: Answers) -> Pools:
        report = _parse_report(answers["page_pool"]) if answers["page_pool"] else None
        interface = ip_link.parse(answers["link"])
        return Pools(
            report, self.host.control(Domain).found.lab_report, interface.mtu, interface.received_bytes
        )

    def comparisons(self) -> Comparisons:
        # A driver that does otherwise is not at fault, so `check_possible` compares.
        yield from ()

    def proof(self) -> dict[str, Any]:
        report = self.found.page_pool
        return {"page_pool_pages": report.counters["pages_in_use"] if report else None}

    def settle(self) -> list[str]:
        counters = self.found.page_pool.counters if self.found.page_pool else Counter()
        if counters["pool_shortfall"] and counters["pool_wanted"] <= counters["pool_limit"]:
            return [shell_files.call(__file__, "await_pools.sh", self._report_file(), _FILLING_SECONDS)]
        return []

    def check_possible(self) -> None:
        verify(self.wanted, self.found, self.host.device_name)
        if self.wanted and self.found.page_pool:
            _check_fit(self.found.page_pool)

    def reading(
        self, variables: Variables, before: Mapping[str, Pools], after: Mapping[str, Pools]
    ) -> Reading:
        return reading(before["dut"], after["dut"]) if self.wanted else Reading()

    def _report_file(self) -> str:
        return f"/sys/kernel/debug/page_pool_lab/{self.device.pci}"


def is_in_use(state: Pools) -> bool:
    return bool(state.page_pool and state.page_pool.counters["pages_in_use"])


def verify(wanted: bool | None, state: Pools, nic: str) -> None:
    if wanted and not state.page_pool:
        raise NotMeasurableError("only the lab kernel can prove that a NIC receives through page_pool")
    if wanted and not is_in_use(state):
        raise NotMeasurableError(f"{nic} bypasses page_pool at MTU {state.mtu}, or maps its pages itself")
    if wanted is False and is_in_use(state):
        raise NotMeasurableError(f"{nic} cannot receive without page_pool")


def _check_fit(report: Report) -> None:
    wanted, limit = report.counters["pool_wanted"], report.counters["pool_limit"]
    if lacking := report.counters["pool_shortfall"]:
        room = f"; they want {wanted}, and may have {limit}" if wanted > limit else ""
        raise NotMeasurableError(
            f"the DUT's memory is {lacking} huge pages short of HUGE_POOL on all queues{room}"
        )


def reading(before: Pools, after: Pools) -> Reading:
    """Computes what the pools did between two read-backs."""
    assert before.page_pool and after.page_pool
    reading = Reading()
    if costs := after.page_pool.costs:
        starts, ends, pages = zip(*costs, strict=True)
        reading.series["page_cost"] = {
            "from_s": [ns / 1e9 for ns in starts],
            "below_s": [ns / 1e9 for ns in ends],
            "pages": list(pages),
        }
        total_ns = sum((start + end) / 2 * count for start, end, count in costs)
        reading.metrics["page_allocation_s"] = total_ns / sum(pages) / 1e9
    grown = after.page_pool.counters - before.page_pool.counters
    reading.metrics["slow_path_pages"] = grown["slow_path_pages"]
    if after.lab_report.get("buffers") not in ("huge", "hugepool"):
        return reading

    _check_fit(after.page_pool)
    huge, small = grown["huge_parts"] + grown["recycled_parts"], grown["fallback_pages"]
    received = after.received_bytes - before.received_bytes
    # Every byte needs a place in a page. The half allows for small frames that a driver copies out.
    room = (huge + small + before.page_pool.counters["pages_in_use"]) * _PAGE_BYTES
    if small > huge:
        raise LabError(
            f"for want of huge pages, the NIC got {small} small ones and only {huge} parts of huge ones"
        )
    if room < received / 2 or not after.page_pool.counters["huge_parts"]:
        raise NotMeasurableError(
            f"the NIC did not receive into huge mappings: {received} bytes, but only {huge} parts of them"
        )
    reading.metrics |= {"huge_parts": huge, "huge_fallback_pages": small, "huge_flushes": grown["flushes"]}
    if after.lab_report["buffers"] == "hugepool":
        reading.metrics["huge_renewals"] = grown["renewals"]
    if huge:
        reading.metrics["huge_fallback_percent"] = 100 * small / (huge + small)
    huge_pages = grown["blocks_mapped"] - small
    if huge_pages > 0:
        reading.metrics["huge_background_percent"] = 100 * grown["blocks_prepared"] / huge_pages
    return reading


class Xdp(Control[bool, ip_link.Interface]):
    """Attaches an XDP program that passes every packet, for a driver that uses page_pool only then."""

    name = "adds_xdp"

    _is_attached = False

    def want(self, variables: Variables) -> bool:
        if variables.get("PAGE_POOL") != "on":
            return False
        if self.host.control(Receiver).want(variables).layout == HALF_PAGE:
            return False  # that layout has page_pool already
        return needs_xdp(self.device.driver.name, self.host.control(Mtu).want(variables), variables)

    def questions(self) -> dict[str, str]:
        return {"link": self.device.show_link()}

    def parse(self, answers: Answers) -> ip_link.Interface:
        return ip_link.parse(answers["link"])

    def comparisons(self) -> Comparisons:
        asked = self.wanted or self.at_boot.has_xdp
        yield "XDP program", values.on_or_off(asked), values.on_or_off(self.found.has_xdp)

    def proof(self) -> dict[str, Any]:
        return {"xdp": self.found.has_xdp}

    def restarts(self) -> list[str]:
        return self.device.restart() if self._is_attached and not self.wanted else []

    def before_restart(self) -> list[str]:
        return [f"ip link set dev {self.device.interface} xdpdrv off"] if self._is_attached else []

    def changes(self, has_restarted: bool) -> list[str]:
        # Each restart makes the driver forget its program.
        still_works = self._is_attached and not has_restarted and is_in_use(self.host.control(PagePool).found)
        self._is_attached = self.wanted
        return [f"{_ATTACH_XDP} {self.device.interface}"] if self.wanted and not still_works else []


def needs_xdp(driver: str, mtu: int, variables: Variables) -> bool:
    """Whether the driver needs a program to use page_pool. Raises NotMeasurableError if none would help."""
    largest_mtu = drivers.named(driver).largest_xdp_mtu
    if largest_mtu is None:
        return False
    if mtu > largest_mtu:
        raise NotMeasurableError(f"{driver} bypasses page_pool above MTU {largest_mtu}")
    if variables.get("LRO") == "on":
        raise NotMeasurableError(f"{driver} bypasses page_pool with LRO on")
    return True
