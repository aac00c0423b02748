"""PAGE_POOL: getting a NIC to receive through page_pool, and the proof that it does, and into what."""

from pathlib import PurePosixPath

from iommulab.controls.state import State
from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.measure.judge import Reading
from iommulab.model.variables import Variables
from iommulab.support.errors import NotMeasurableError

# Above this, vmxnet3 splits a frame over buffers, which its XDP path cannot take.
_LARGEST_VMXNET3_MTU = 3050
_PAGE_BYTES = 4096


def needs_xdp(driver: str, mtu: int, variables: Variables) -> bool:
    """vmxnet3 takes its buffers from page_pool only while it has an XDP program."""
    if driver != "vmxnet3":
        return False
    if mtu > _LARGEST_VMXNET3_MTU:
        raise NotMeasurableError(f"vmxnet3 bypasses page_pool above MTU {_LARGEST_VMXNET3_MTU}")
    if variables.get("LRO") == "on":
        raise NotMeasurableError("vmxnet3 bypasses page_pool with LRO on")
    return True


def attach_xdp(nic: str) -> str:
    return f"{PurePosixPath(LINK_SCRIPT).with_name('iommulab-xdp-pass')} {nic}"


def detach_xdp(nic: str) -> str:
    return f"ip link set dev {nic} xdpdrv off"


def is_in_use(state: State) -> bool:
    return bool(state.page_pool and state.page_pool.counters["pages_in_use"])


def verify(wanted: bool | None, state: State, nic: str) -> None:
    if wanted and not state.page_pool:
        raise NotMeasurableError("only the lab kernel can prove that a NIC receives through page_pool")
    if wanted and not is_in_use(state):
        raise NotMeasurableError(f"{nic} bypasses page_pool at MTU {state.mtu}, or maps its pages itself")
    if wanted is False and is_in_use(state):
        raise NotMeasurableError(f"{nic} cannot receive without page_pool")


def reading(before: State, after: State) -> Reading:
    """Over all passes of a run."""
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
    if "buffers" not in after.lab_report:
        return reading

    if lacking := after.page_pool.counters["pool_shortfall"]:
        raise NotMeasurableError(f"the DUT's memory is {lacking} huge pages short of HUGE_POOL on all queues")
    huge, small = grown["huge_parts"], grown["fallback_pages"]
    received = after.received_bytes - before.received_bytes
    # Every byte needs a place in a page. The half allows for small frames that a driver copies out.
    room = (huge + small + before.page_pool.counters["pages_in_use"]) * _PAGE_BYTES
    if room < received / 2 or not after.page_pool.counters["huge_parts"] or (small and not huge):
        raise NotMeasurableError(
            f"the NIC did not receive into huge mappings: {received} bytes, but only {huge} parts of them"
        )
    reading.metrics |= {"huge_parts": huge, "huge_fallback_pages": small}
    if huge:
        reading.metrics["huge_fallback_percent"] = 100 * small / (huge + small)
    if (huge_pages := grown["blocks_mapped"] - small) > 0:
        reading.metrics["huge_background_percent"] = 100 * grown["blocks_prepared"] / huge_pages
    return reading
