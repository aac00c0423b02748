"""Says why a point cannot be measured on a server, before any boot."""

from iommulab.model import cpus, kernels
from iommulab.model.architectures import ARCHITECTURES
from iommulab.model.point import Variables
from iommulab.model.variants import CURRENT
from iommulab.support.checks import Check
from iommulab.testbeds import obstacles
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.qemu import simulation
from iommulab.testbeds.servers.survey import Disk, Nic, Survey
from iommulab_analysis.catalogue import drivers

_PEERJ_WALL_BPS = 130 * 10**9


def obstacle(testbed: Testbed, dut: Survey, config: BootConfig, variables: Variables) -> str | None:
    """Says why a point cannot be measured on this DUT. With an empty survey, it goes by the inventory."""
    architecture = ARCHITECTURES.get(dut["machine"], testbed.architecture)
    if reason := obstacles.of_machine(config, testbed.devices, architecture, dut.iommu_vendor):
        return reason
    if constants := variables.keys() & simulation.VARIABLES:
        return f"only the QEMU pair can change {min(constants)}"
    if config.variant.group_type == "none" and architecture.why_never_off:
        return architecture.why_never_off
    device = dut.device(config.device, testbed.devices[config.device])
    if testbed.only_switches and (reason := _needs_reboot(config, variables, device)):
        return reason
    of_setting = obstacles.of_setting(config, variables, cpus.parse(dut["topology"]))
    return of_setting or (of_nic(config, variables, device) if isinstance(device, Nic) else None)


def _needs_reboot(config: BootConfig, variables: Variables, device: Nic | Disk | None) -> str | None:
    if config.variant.name == CURRENT:
        return None
    if not config.switch_group or config.kernel != "distro" or variables.get("FRESH_BOOT") == "on":
        return "it takes a reboot, and the inventory allows only switches"
    if device and device.group_type == "none":
        return "the DUT's IOMMU is off, and only a reboot turns it on; see 'iommulab audit'"
    return None


def of_nic(config: BootConfig, variables: Variables, nic: Nic) -> str | None:
    wants_page_pool = variables.get("PAGE_POOL") == "on" and variables["KERNEL"] in kernels.PATCHED
    if wants_page_pool and not drivers.named(nic.driver).may_use_page_pool:
        return f"{nic.driver} does not receive through page_pool in Linux 6.12"
    is_batched = config.variant.buffers == "batched"
    return drivers.why_not_batched(nic.driver, variables) if is_batched else None


def link_checks(host: str, nic: Nic, link_bps: int | None) -> list[Check]:
    rate = link_bps or int(nic.speed_mbps) * 10**6
    if not 0 < rate <= _PEERJ_WALL_BPS:
        return []
    finding = (
        f"{rate / 10**9:g} Gb/s is not above the {_PEERJ_WALL_BPS // 10**9} at which PeerJ'23 met the "
        "IOTLB's wall, so peerj23's experiments may show their misses, but no loss of throughput"
    )
    return [Check(host, "link's rate", "note", finding)]
