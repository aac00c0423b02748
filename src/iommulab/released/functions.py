"""Functions and constants of release 0.1 whose work an extension point now does."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from iommulab.boot.host import BootedHost
from iommulab.controls.applying import HostControls, State, Wanted
from iommulab.controls.cores import Cores
from iommulab.controls.vfio import Vfio
from iommulab.hardware.x86 import X86, VtdTrace
from iommulab.hosts.facts import HostFacts
from iommulab.model.kernel_identity import Kernel
from iommulab.model.point import Variables
from iommulab.planning.plan import PlannedRun
from iommulab.remote.shell import Shell
from iommulab.samplers.trace import IotlbTrace
from iommulab.testbeds.unopened import Testbed
from iommulab.virt import base

HYPERVISOR_OF = {name: setting.hypervisor for name, setting in base.catalogue().items()}
EVENTS = VtdTrace.events


def of_image(vmlinuz: Path) -> Kernel:
    return X86().identify(vmlinuz)


def is_traced(run: PlannedRun, testbed: Testbed) -> bool:
    return IotlbTrace.applies(run.variables, testbed)


def pending_host_builds(configs: Iterable[base.BootConfig]) -> list[str]:
    return list(dict.fromkeys(build for config in configs for build in config.rules.pending_builds()))


def enter_lab_domain(facts: HostFacts) -> str:
    return facts.device.enter_lab_domain()


def read_state(shell: Shell, facts: HostFacts, cpus: list[int], first: str = "") -> State:
    controls = HostControls(shell, facts)
    controls.control(Cores).wanted = cpus
    controls.read(first)
    return controls.state


@contextmanager
def lend(dut: BootedHost, wanted: Wanted, variables: Variables) -> Iterator[str]:
    vfio = dut.controls.control(Vfio)
    vfio.wanted = vfio.want(variables)
    vfio.check_possible()
    with vfio.during_run() as proof:
        yield proof["nic_driver"]
