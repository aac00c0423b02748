"""How each NIC driver departs from the usual. All of it is read from Linux 6.12's source."""

import re
from dataclasses import dataclass

from iommulab_analysis.drivers import KEEP_BUFFERS_MAPPED

USUAL_DROP_STATISTICS = ("rx_dropped", "rx_missed_errors")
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

    @property
    def keeps_buffers_mapped(self) -> bool:
        """Whether it is known to use its receive pages again without unmapping them."""
        return self.name in KEEP_BUFFERS_MAPPED


_DRIVERS = (
    # rx_out_of_buffer is among the interface's statistics already.
    Driver(
        "mlx5_core",
        keeps_nic_under_dpdk=True,
        own_drop_counters=("rx_discards_phy",),
        queue_handler=r"mlx5_comp(\d+)@.*",
    ),
    # The port's count is meant to be rx_missed_errors, but ice_get_stats64 does not pass that on.
    Driver(
        "ice",
        may_use_page_pool=False,
        drop_statistics=("rx_dropped",),
        own_drop_counters=(r"rx_dropped\.nic",),
    ),
    # The rings' rx_discards are rx_missed_errors. These are the port's.
    Driver("bnxt_en", own_drop_counters=("rx_stat_discard", r"rx_discard_packets_cos\d")),
    # The last two are its rx_discards and rx_brb_discard.
    Driver(
        "bnx2x", may_use_page_pool=False, drop_statistics=("rx_dropped", "rx_fifo_errors", "rx_over_errors")
    ),
    # rx_fifo_errors holds rx_missed_errors and each queue's drops.
    Driver("igb", may_use_page_pool=False, drop_statistics=("rx_dropped", "rx_fifo_errors")),
    # Above that MTU it splits a frame over buffers, which its XDP path cannot take.
    Driver(
        "vmxnet3",
        largest_xdp_mtu=3050,
        own_drop_counters=("pkts rx OOB",),
        lab_layouts=("page", "half-page"),
        maps_in_batches=True,
    ),
    Driver("e1000e", may_use_page_pool=False, lab_layouts=("page",)),
    Driver("virtio_net", queue_handler=r"virtio\d+-(?:input|output)\.(\d+)"),
    *(
        Driver(name, may_use_page_pool=False)
        for name in ("cxgb4", "i40e", "igc", "ixgbe", "mlx4_core", "qede", "sfc")
    ),
)
QUEUE_HANDLERS = tuple(map(re.compile, dict.fromkeys(driver.queue_handler for driver in _DRIVERS)))
# Older releases of bnxt cut a handler's name here, through its number if the interface's name is long.
CUT_HANDLER_LENGTH = 17


def named(name: str) -> Driver:
    return next((driver for driver in _DRIVERS if driver.name == name), Driver(name))
