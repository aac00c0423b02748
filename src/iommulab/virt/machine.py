"""What the DUT's machine can offer a guest, read once it has booted as a host."""

import re
from dataclasses import dataclass

from iommulab.remote.ssh import Endpoint
from iommulab.support import shell_files
from iommulab.support.errors import NotMeasurableError
from iommulab.virt import placement


@dataclass(frozen=True)
class Offer:
    cpus: list[placement.Cpu]
    address_bits: int = 48  # the most that an emulated IOMMU may have


def under_kvm(host: Endpoint, pci: str) -> Offer:
    device = f"/sys/bus/pci/devices/{pci}"
    found = host.query(
        {
            "cpus": placement.LISTING,
            "kvm": "{ modprobe kvm_intel || modprobe kvm_amd; } 2>/dev/null; [ ! -c /dev/kvm ] || echo yes",
            "mates": shell_files.call(__file__, "list_group_mates.sh", device),
            "capabilities": f"cat {device}/iommu/intel-iommu/cap 2>/dev/null || true",
        },
        root=True,
        first="set +e",
    )
    if not found["kvm"]:
        raise NotMeasurableError(f"{host.name} has no KVM; turn virtualisation on in its firmware")
    if mates := ", ".join(found["mates"].split()):
        raise NotMeasurableError(f"the test NIC cannot be assigned alone: its IOMMU group also has {mates}")
    # QEMU has 39 or 48 bits, and the host's IOMMU must be able to map what the guest chooses.
    is_narrow = found["capabilities"] and (int(found["capabilities"], 16) >> 16 & 0x3F) + 1 < 48
    return Offer(placement.parse(found["cpus"]), 39 if is_narrow else 48)


def under_xen(host: Endpoint) -> Offer:
    """dom0 sees only its own vCPUs, so Xen is asked."""
    listing = host.run("[ -e /run/xenstore.pid ] || /etc/init.d/xen start >&2; xl info", root=True)
    info = dict(re.findall(r"^(\w+)\s*: (\d+)$", listing, re.MULTILINE))
    return Offer(placement.plain(int(info["nr_cpus"]), int(info["threads_per_core"])))
