"""NIC_DRIVER=vfio-pci: lends the DUT's NIC to user space for one run."""

import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.boot.pair import BootedHost
from iommulab.controls.applying import Settings
from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.model.variables import Variables
from iommulab.support import shell_files, text
from iommulab.support.errors import LabError, NotMeasurableError

_PATIENCE_SECONDS = 120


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
    script = shell_files.call(
        __file__, "lend_to_vfio.sh", dut.facts.pci, dut.facts.interface, dut.settings.state.mtu, LINK_SCRIPT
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
