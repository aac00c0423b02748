"""Lists every control, in the order in which they act."""

from typing import Any

from iommulab.instruments.controls import (
    cores,
    disk,
    domain,
    drops,
    link,
    mtu,
    offloads,
    pace,
    page_pool,
    queues,
    receiver,
    sender,
    steering,
    vfio,
)
from iommulab.instruments.controls.base import Control
from iommulab.model.devices import Nic

CONTROLS: tuple[type[Control[Any, Any]], ...] = (
    domain.Domain,
    vfio.Vfio,  # before the queues, which ice keeps until it has been tuned again
    queues.QueueCount,
    domain.DmaCounters,
    mtu.Mtu,
    queues.RxRing,  # after the MTU, for which a driver may round the ring
    link.Link,
    offloads.Offloads,
    receiver.Receiver,
    sender.SendPages,
    page_pool.Xdp,
    page_pool.PagePool,
    domain.Buffers,
    drops.Drops,
    pace.Pace,
    steering.Steering,  # after the link is back, since a driver that restarts may ask for new interrupts
    cores.Cores,
    disk.IoScheduler,
    disk.Unwritten,
)

VARIABLES = {name: variable for control in CONTROLS for name, variable in control.variables.items()}
OF_NICS = {name for control in CONTROLS if control.device_kind is Nic for name in control.variables}
