"""A guest with a spare disk, described to iommulab as a server that stands alone."""

import json
import shlex
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from helpers import write

from iommulab.instruments.variables.points import complete
from iommulab.support import processes
from iommulab.testbeds import catalogue
from iommulab.testbeds.config import boot_config

PCI, NODE = "0000:00:11.0", "/dev/nvme0n1"
_STATE = f"""cat /proc/sys/kernel/random/boot_id /sys/bus/pci/devices/{PCI}/iommu_group/type
cat /sys/block/nvme*/queue/scheduler
basename $(readlink /sys/bus/pci/devices/{PCI}/driver); ls -d /var/lib/iommulab 2>/dev/null || true"""


@contextmanager
def booted(inventory=Path("qemu-nvme"), variant="lazy"):
    (unopened,) = catalogue.listed_in(inventory)
    with processes.scratch_folder() as scratch, closing(unopened.open(scratch)) as testbed:
        dut = testbed.boot(boot_config(complete({"VARIANT": variant, "TEST_DEVICE": "disk"}, "test")))["dut"]
        yield SimpleNamespace(dut=dut, disk_file=testbed.disk_file, state=lambda: dut.run(_STATE).split())


def over_ssh(path, dut, **variables):
    host = {"ansible_host": dut.destination, "ansible_ssh_common_args": shlex.join(dut.options)}
    return write(path, json.dumps({"dut": {"hosts": {"alone": host | variables}}}))
