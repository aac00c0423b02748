"""Runs the DUT as Xen's first domain (xen-dom0), or as a guest with its NIC through that (xen-domu)."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model.cpus import Cpu, physical, plain
from iommulab.model.point import Variables
from iommulab.model.variants import Variant
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt.hosted import Hosted, Offer, Placement, too_few, without

# By variant: the parameters, and the mode that Xen must then report for dom0.
DOM0_IOMMU = {
    "off": (("iommu=no",), "none"),
    "passthrough": (("iommu=on", "dom0-iommu=no-strict"), "relaxed"),
    "strict": (("iommu=on", "dom0-iommu=strict"), "strict"),
}
COMMON = (
    # Scrubbing would run beside the measurement. The other two are the tuning that dom0 cannot do.
    *("bootscrub=off", "cpufreq=xen:performance", "max_cstate=1"),
    # The IOMMU's mode and its faults are logged below the default level.
    *("loglvl=all", "conring_size=256k"),
)
# Each with the value that asks for nothing.
_NOT_THROUGH_DOM0 = {"LRO": "off", "PAGE_POOL": "off", "DROP_PERCENT": 0}


class _Xen(Hosted):
    hypervisor = "xen"

    def machine(self, config: BootConfig) -> BootConfig:
        return replace(config, kernel="distro")

    def seen_by_linux(self, variant: Variant) -> Variant:
        """Gives the variant with no IOMMU, since Xen keeps that to itself."""
        return replace(variant, group_type="none")

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        if config.variant.name not in DOM0_IOMMU:
            return f"Xen drives the IOMMU itself, and has only {', '.join(DOM0_IOMMU)}"
        if variables.get("NIC_DRIVER") == "vfio-pci":
            return "Xen's domains have no VFIO"
        return None

    def xen_parameters(self, config: BootConfig, guest_memory_mib: int) -> list[str]:
        dom0 = f"{2 * guest_memory_mib}M"
        return [
            *DOM0_IOMMU[config.variant.name][0],
            *(f"dom0_mem={dom0},max:{dom0}", f"dom0_max_vcpus={config.cores}", "dom0_vcpus_pin"),
            *COMMON,
        ]

    def identity(self) -> list[object]:
        return [DOM0_IOMMU, COMMON]

    def offer(self, host: Endpoint, pci: str) -> Offer:
        """Asks Xen for the machine's CPUs, since dom0 sees only its own vCPUs."""
        listing = host.run("[ -e /run/xenstore.pid ] || /etc/init.d/xen start >&2; xl info", root=True)
        info = dict(re.findall(r"^(\w+)\s*: (\d+)$", listing, re.MULTILINE))
        return Offer(plain(int(info["nr_cpus"]), int(info["threads_per_core"])))

    def guest_nic(self, machine_mac: str) -> str:
        """Makes the guest's MAC from the real NIC's, since pairs may share a switch."""
        return f"00:16:3e:{machine_mac[-8:]}"

    def expected_of_host(self, config: BootConfig, placed: Placement, address_bits: int) -> dict[str, Any]:
        return {
            "dom0_iommu": DOM0_IOMMU[config.variant.name][1],
            "dom0_cpus": [[cpu] for cpu in range(config.cores)],
            "nic_is_bridged": self.has_guest,
        }

    def expected_of_dut(self, config: BootConfig) -> dict[str, Any]:
        return {"has_paravirtual_nic": self.has_guest, "caching_mode": []}

    def variant_found(self, host_state: Mapping[str, Any]) -> str:
        return next(name for name, (_, mode) in DOM0_IOMMU.items() if mode == host_state["dom0_iommu"])


class Dom0(_Xen):
    name = "xen-dom0"
    has_guest = False

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        reason = None if config.kernel == "distro" else "dom0 runs the distribution's kernel"
        return super().obstacle(config, variables) or reason

    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        """Pins nothing, since Xen pins dom0 to the first CPUs. Raises if those are too few."""
        if len(cpus) < config.cores:
            raise too_few(cpus, f"{config.cores} for dom0")
        return Placement.of([])


class DomU(_Xen):
    name = "xen-domu"

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        asked = [
            name for name, nothing in _NOT_THROUGH_DOM0.items() if variables.get(name, nothing) != nothing
        ]
        reason = f"{asked[0]} does not reach through dom0's bridge" if asked else None
        return super().obstacle(config, variables) or reason

    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        """The guest gets the first cores that dom0 leaves."""
        guest = physical(without(cpus, cpus[: config.cores]))[: config.cores]
        if len(guest) < config.cores:
            raise too_few(cpus, f"{config.cores} for dom0 and {config.cores} for the guest")
        return Placement.of(guest)


SETTINGS = (Dom0(), DomU())
