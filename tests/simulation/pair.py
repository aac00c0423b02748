"""Boots Debian's kernel on our own QEMU, in simulated time."""

import os
import shlex
from contextlib import ExitStack, contextmanager
from pathlib import Path

from iommulab.hosts import debian
from iommulab.model.architectures import DEFAULT_ARCHITECTURE
from iommulab.support import processes
from iommulab.testbeds.builds import qemu
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.qemu.guest import Guest
from iommulab.testbeds.qemu.machines import MACS

ADDRESSES = {"dut": "198.18.0.1", "generator": "198.18.0.2"}
# Without these options, QEMU's main thread would send the frames, by the wall clock.
NICS = {"dut": "vmxnet3", "generator": "virtio-net-pci,ioeventfd=off,tx=timer,x-txtimer=0"}
IOMMU = "/machine/peripheral/iommu"


class Host(Guest):
    def __init__(self, role, scratch, simulation):
        self.role, self.simulation, self.folder = role, simulation, scratch / role
        self.image = Image(debian.default_release(), []).build(scratch)
        super().__init__(
            role, role, self.folder, self.image, qemu.build(scratch), DEFAULT_ARCHITECTURE, simulation
        )

    def power_on(self, devices=(), cores=1, parameters=(), link=0):
        machine = [
            *DEFAULT_ARCHITECTURE.qemu_machine(runs_hypervisor=False),
            *("-m", "1024", "-smp", str(cores)),
        ]
        if self.role == "dut":
            machine += ["-device", "intel-iommu,id=iommu,intremap=on,aw-bits=48"]
            machine += self.simulation.iommu("intel-iommu")
        self.start([*machine, *devices], self.image, parameters, link)

    def run(self, script):
        return self.endpoint.run(script, timeout=600)

    def run_program(self, name, *arguments):
        """Runs one of the Python programs beside this file."""
        source = Path(__file__).with_name(name).read_text()
        return self.run(shlex.join(["python3", "-c", source, *map(str, arguments)]))

    def process_id(self):
        return self._qemu.pid

    def work(self):
        """Of its first core."""
        return self.counters.work(1)

    def frames(self):
        return self.ask("x-query-simlink", {"id": "test"})

    def iommu(self, name):
        return self.ask("qom-get", {"path": IOMMU, "property": name})

    @contextmanager
    def iommu_with(self, name, value):
        usual = self.iommu(name)
        self.ask("qom-set", {"path": IOMMU, "property": name, "value": value})
        yield
        self.ask("qom-set", {"path": IOMMU, "property": name, "value": usual})


class Pair:
    def __init__(self, dut, generator, link, bits_per_s):
        self.dut, self.generator, self.link, self.bits_per_s = dut, generator, link, bits_per_s

    def boot(self, *hosts, parameters=("intel_iommu=on",)):
        for host in hosts:
            nic = ["-device", f"{NICS[host.role]},netdev=test,mac={MACS[host.role]},romfile="]
            end = host.simulation.link(host.role, self.link, self.bits_per_s)
            host.power_on([*end, *nic], parameters=parameters, link=self.link)
        for host in hosts:
            host.connect()
            host.run(
                f"nic=$(grep -l {MACS[host.role]} /sys/class/net/*/address | cut -d/ -f5)\n"
                f"ip link set $nic name test up && ip address add {ADDRESSES[host.role]}/24 dev test"
            )


@contextmanager
def hosts(simulation, *roles):
    with processes.scratch_folder() as scratch, ExitStack() as undo:
        made = [Host(role, scratch, simulation) for role in roles]
        for host in made:
            undo.callback(host.stop)
        yield made


@contextmanager
def linked(simulation, bits_per_s):
    with hosts(simulation, "dut", "generator") as both, os.fdopen(os.memfd_create("link")) as link:
        pair = Pair(*both, link.fileno(), bits_per_s)
        pair.boot(*both)
        yield pair
