"""NIC_DRIVER=vfio-pci: lends the DUT's NIC to user space for one run."""

import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.boot.pair import BootedHost
from iommulab.controls.applying import Settings
from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.model.variables import Variables
from iommulab.support import text
from iommulab.support.errors import LabError, NotMeasurableError

_PATIENCE_SECONDS = 120

# The NIC goes back when standard input closes, which it does however the controller dies.
_LENDER = """
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
trap '' HUP PIPE
device=/sys/bus/pci/devices/{pci}
own=$(readlink -f $device/driver)
modprobe vfio-pci 2>/dev/null
[ -d /sys/bus/pci/drivers/vfio-pci ] || {{ echo absent; exit; }}

echo vfio-pci >$device/driver_override
echo {pci} >$own/unbind && echo {pci} >/sys/bus/pci/drivers/vfio-pci/bind && echo lent && read -r _

echo >$device/driver_override
[ ! -e /sys/bus/pci/drivers/vfio-pci/{pci} ] || echo {pci} >/sys/bus/pci/drivers/vfio-pci/unbind
[ -e $device/driver ] || echo {pci} >$own/bind
# udev may have to rename it first.
for _ in {{1..100}}; do [ -e /sys/class/net/{nic} ] && break; sleep 0.1; done
ip link set dev {nic} mtu {mtu} && {link_script}
"""


@contextmanager
def lend(dut: BootedHost, wanted: Settings, variables: Variables) -> Iterator[str]:
    """Gives the name of the driver that has the NIC meanwhile."""
    own = dut.facts.driver.get("driver", "")
    # DPDK drives mlx5 through its kernel driver.
    if variables.get("NIC_DRIVER") != "vfio-pci" or own == "mlx5_core":
        yield own
        return
    if dut.settings.state.group_type == "none":
        raise NotMeasurableError("VFIO needs the IOMMU to be on")
    script = _LENDER.format(
        pci=dut.facts.pci, nic=dut.facts.interface, mtu=dut.settings.state.mtu, link_script=LINK_SCRIPT
    )
    with dut.endpoint.start(script, root=True) as lender:
        assert lender.stdout
        try:
            answered = select.select([lender.stdout], [], [], _PATIENCE_SECONDS)[0]
            if (answer := lender.stdout.readline() if answered else b"") == b"lent\n":
                yield "vfio-pci"
        finally:
            try:
                errors = text.last_lines(text.printed(lender.communicate(timeout=_PATIENCE_SECONDS)[1]))
            except subprocess.TimeoutExpired:
                lender.kill()
                errors = f"no answer in {_PATIENCE_SECONDS} s"
    if answer == b"absent\n":
        raise NotMeasurableError("this kernel has no vfio-pci")
    if answer != b"lent\n":
        raise LabError(f"cannot bind {dut.facts.pci} to vfio-pci: {errors}")
    if lender.returncode:
        raise LabError(f"cannot give {dut.facts.pci} back to {own}: {errors}")
    dut.settings.read_back(wanted)
    dut.settings.apply(wanted)
