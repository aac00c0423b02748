"""What a server's NIC and link rule out, known before any boot."""

from iommulab.hardware import drivers
from iommulab.model import kernels
from iommulab.model.point import Variables
from iommulab.support.checks import Check
from iommulab.testbeds.servers.survey import Nic

_PEERJ_WALL_BPS = 130 * 10**9


def obstacle(variables: Variables, nic: Nic | None) -> str | None:
    wants_page_pool = variables.get("PAGE_POOL") == "on" and variables["KERNEL"] in kernels.PATCHED
    if nic and wants_page_pool and not drivers.named(nic.driver).may_use_page_pool:
        return f"{nic.driver} does not receive through page_pool in Linux 6.12"
    return None


def link_checks(host: str, nic: Nic, link_bps: int | None) -> list[Check]:
    rate = link_bps or int(nic.speed_mbps) * 10**6
    if not 0 < rate <= _PEERJ_WALL_BPS:
        return []
    finding = (
        f"{rate / 10**9:g} Gb/s is not above the {_PEERJ_WALL_BPS // 10**9} at which PeerJ'23 met the "
        "IOTLB's wall, so peerj23's experiments may show their misses, but no loss of throughput"
    )
    return [Check(host, "link's rate", "note", finding)]
