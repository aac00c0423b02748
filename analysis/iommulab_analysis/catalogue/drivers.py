"""Lists how each NIC driver departs from the usual, as read from Linux 6.12 and the lab's patches."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from iommulab_analysis.catalogue import variants

USUAL_DROP_STATISTICS = ("rx_dropped", "rx_missed_errors")
# Less than a map for each packet shows that mappings are used again. Under RX_REMAP, two buffers may
# share a page's one mapping. Both limits leave a tenth or more for the batches in which drivers refill.
_FEWEST_MAPS_PER_PACKET, _FEWEST_WHEN_REMAPPING = 0.9, 0.4
# No interface's name has a colon, which leaves out control queues such as ice-0000:17:00.0:ctrl-TxRx-0.
_USUAL_QUEUE_HANDLER = r"[^:]+-(?:TxRx|rxtx|rx|tx|fp)-(\d+)"


@dataclass(frozen=True)
class Driver:
    name: str
    may_use_page_pool: bool = True  # an unknown driver is tried, and its run says
    # For a driver that uses page_pool only while it has an XDP program: the largest MTU at which it can.
    largest_xdp_mtu: int | None = None
    keeps_nic_under_dpdk: bool = False  # DPDK goes through this driver, and not through VFIO
    drop_statistics: tuple[str, ...] = USUAL_DROP_STATISTICS  # the interface's, which add up
    # Patterns of names in `ethtool -S`, for drops that those lack. They may overlap, so the greatest stands.
    # counters/host.npf must read them.
    own_drop_counters: tuple[str, ...] = ()
    queue_handler: str = _USUAL_QUEUE_HANDLER  # the name of a queue's interrupt, with the queue's number
    lab_layouts: tuple[str, ...] = ()  # of receive buffers, which the lab kernel adds to its own
    maps_in_batches: bool = False  # in the lab kernel
    keeps_buffers_mapped: bool | None = None  # whether it uses its receive pages again without an unmap
    # Under RX_REMAP, whether it unmaps a page before the stack reads it. page_pool does so afterwards.
    unmaps_before_stack: bool = False
    fast_name: str = ""  # of a fast NIC's driver, for which an answer from an emulated one is put into words

    def has_design(self, buffers: str) -> bool:
        """Says whether it has a design of buffers. Most are in the DMA API, and so serve every driver."""
        if buffers == "batched":
            return self.maps_in_batches
        return self.may_use_page_pool or not variants.design("buffers", buffers).page_pool


_DRIVERS = (
    # rx_out_of_buffer is among the interface's statistics already.
    Driver(
        "mlx5_core",
        keeps_nic_under_dpdk=True,
        own_drop_counters=("rx_discards_phy",),
        queue_handler=r"mlx5_comp(\d+)@.*",
        keeps_buffers_mapped=True,
        fast_name="mlx5",
    ),
    # The port's count is meant to be rx_missed_errors, but ice_get_stats64 does not pass that on.
    Driver(
        "ice",
        may_use_page_pool=False,
        drop_statistics=("rx_dropped",),
        own_drop_counters=(r"rx_dropped\.nic",),
        keeps_buffers_mapped=True,
        unmaps_before_stack=True,
        fast_name="ice",
    ),
    # The rings' rx_discards are rx_missed_errors. These are the port's.
    Driver(
        "bnxt_en",
        own_drop_counters=("rx_stat_discard", r"rx_discard_packets_cos\d"),
        keeps_buffers_mapped=True,
        fast_name="bnxt",
    ),
    # The last two are its rx_discards and rx_brb_discard.
    Driver(
        "bnx2x",
        may_use_page_pool=False,
        drop_statistics=("rx_dropped", "rx_fifo_errors", "rx_over_errors"),
        keeps_buffers_mapped=False,
    ),
    # rx_fifo_errors holds rx_missed_errors and each queue's drops.
    Driver(
        "igb",
        may_use_page_pool=False,
        drop_statistics=("rx_dropped", "rx_fifo_errors"),
        keeps_buffers_mapped=True,
        unmaps_before_stack=True,
    ),
    # Above that MTU it splits a frame over buffers, which its XDP path cannot take.
    Driver(
        "vmxnet3",
        largest_xdp_mtu=3050,
        own_drop_counters=("pkts rx OOB",),
        lab_layouts=("page", "half-page"),
        maps_in_batches=True,
        keeps_buffers_mapped=False,
    ),
    Driver("e1000e", may_use_page_pool=False, lab_layouts=("page",), keeps_buffers_mapped=False),
    Driver("virtio_net", queue_handler=r"virtio\d+-(?:input|output)\.(\d+)", keeps_buffers_mapped=False),
    *(
        Driver(name, may_use_page_pool=False, keeps_buffers_mapped=True)
        for name in ("cxgb4", "i40e", "igc", "ixgbe", "mlx4_core", "qede", "sfc")
    ),
    *(Driver(name, keeps_buffers_mapped=True) for name in ("ena", "iavf", "idpf", "ixgbevf")),
)
FAST = tuple(driver.fast_name for driver in _DRIVERS if driver.fast_name)
QUEUE_HANDLERS = tuple(map(re.compile, dict.fromkeys(driver.queue_handler for driver in _DRIVERS)))
# Older releases of bnxt cut a handler's name here, through its number if the interface's name is long.
CUT_HANDLER_LENGTH = 17


def named(name: str) -> Driver:
    return next((driver for driver in _DRIVERS if driver.name == name), Driver(name))


def fast_with(buffers: str) -> tuple[str, ...]:
    """Names the fast NICs' drivers that have a design of buffers."""
    return tuple(driver.fast_name for driver in _DRIVERS if driver.fast_name and driver.has_design(buffers))


def buffers_stay_mapped(maps_per_packet: float, remaps: bool) -> bool:
    return maps_per_packet < (_FEWEST_WHEN_REMAPPING if remaps else _FEWEST_MAPS_PER_PACKET)


def describe_maps(maps_per_packet: float, remaps: bool) -> str:
    fate = "stay mapped" if buffers_stay_mapped(maps_per_packet, remaps) else "are unmapped after use"
    return f"receive buffers {fate}: the driver made {maps_per_packet:.2f} maps for each packet"


def why_not_batched(driver: str, variables: Mapping[str, object]) -> str | None:
    if not named(driver).has_design("batched"):
        return f"VARIANT=batched needs a driver that holds packets back for it, which {driver} does not"
    if variables.get("PAGE_POOL") == "on" or variables.get("RX_LAYOUT") == "half-page":
        return "page_pool hands packets on while they are mapped, so VARIANT=batched would leave a window"
    return None
