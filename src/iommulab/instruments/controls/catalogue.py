"""Every control, in the order in which they act."""

from typing import Any

from iommulab.instruments.controls import (
    buffers,
    cores,
    dma_counters,
    domain,
    drops,
    io_scheduler,
    link,
    mtu,
    offloads,
    pace,
    page_pool,
    queues,
    receiver,
    rx_ring,
    steering,
    unwritten,
    vfio,
    xdp,
)
from iommulab.instruments.controls.base import Control
from iommulab.model.devices import Nic

CONTROLS: tuple[type[Control[Any, Any]], ...] = (
    domain.Domain,
    queues.QueueCount,
    dma_counters.DmaCounters,
    mtu.Mtu,
    rx_ring.RxRing,  # after the MTU, for which a driver may round the ring
    link.Link,
    offloads.Offloads,
    receiver.Receiver,
    xdp.Xdp,
    page_pool.PagePool,
    buffers.Buffers,
    drops.Drops,
    pace.Pace,
    steering.Steering,  # after the link is back, since a driver that restarts may ask for new interrupts
    cores.Cores,
    vfio.Vfio,
    io_scheduler.IoScheduler,
    unwritten.Unwritten,
)

VARIABLES = {name: variable for control in CONTROLS for name, variable in control.variables.items()}
OF_NICS = {name for control in CONTROLS if control.device_kind is Nic for name in control.variables}
