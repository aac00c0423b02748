"""Runs the DUT as a KVM guest that has the NIC, behind an emulated IOMMU: samecore and sidecore."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import variants
from iommulab.model.architectures import DEFAULT_ARCHITECTURE
from iommulab.model.cpus import LISTING, Cpu, parse, physical
from iommulab.model.point import Variable, Variables
from iommulab.support import shell_files, values
from iommulab.support.errors import NotMeasurableError
from iommulab.testbeds.builds import qemu
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt.hosted import Hosted, Offer, Placement, too_few, without
from iommulab_analysis.store.records import Value

_HOST = DEFAULT_ARCHITECTURE  # of the machine that runs the guest, whatever the controller is


class Samecore(Hosted):
    """A KVM guest whose own core emulates its IOMMU."""

    name = "samecore"
    hypervisor = "kvm"
    keeps_host = True
    defaults: Mapping[str, Value] = {"DEFER_IN_CACHING_MODE": "on"}

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        config = super().configure(config, variables)
        if config.variant.name != "lazy":
            return config
        # It has no tunables, since it runs on any kernel.
        parameters = (*config.variant.mode_parameters, "iommu_lab.defer_in_caching_mode=1")
        return replace(config, variant=replace(config.variant, mode_parameters=parameters))

    def machine(self, config: BootConfig) -> BootConfig:
        """Gives the host's configuration, which is the same for all KVM guests on one machine."""
        return BootConfig(variants.catalogue()["strict"], "distro", Samecore.name, shape=config.shape)

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        may_defer = (
            config.kernel not in ("distro", "stock") and variables.get("DEFER_IN_CACHING_MODE") != "off"
        )
        if config.variant.group_type == "DMA-FQ" and not may_defer:
            return "under caching mode Linux defers nothing; that takes KERNEL=lab and DEFER_IN_CACHING_MODE"
        return None

    def pending_builds(self) -> list[str]:
        return [] if qemu.is_built(host=_HOST) else ["QEMU"]

    def host_files(self, scratch: Path) -> list[Path]:
        """Both KVM settings run this QEMU, so they differ by the sidecore alone."""
        return list(qemu.build(scratch, host=_HOST).iterdir())

    def identity(self) -> list[object]:
        return [qemu.folder(host=_HOST).name]

    def offer(self, host: Endpoint, pci: str) -> Offer:
        device = f"/sys/bus/pci/devices/{pci}"
        found = host.query(
            {
                "cpus": LISTING,
                "kvm": "{ modprobe kvm_intel || modprobe kvm_amd; } 2>/dev/null; "
                "[ ! -c /dev/kvm ] || echo yes",
                "mates": shell_files.call(__file__, "list_group_mates.sh", device),
                "capabilities": f"cat {device}/iommu/intel-iommu/cap 2>/dev/null || true",
            },
            root=True,
            first="set +e",
        )
        if not found["kvm"]:
            raise NotMeasurableError(f"{host.name} has no KVM; turn virtualisation on in its firmware")
        if mates := ", ".join(found["mates"].split()):
            raise NotMeasurableError(
                f"the test NIC cannot be assigned alone: its IOMMU group also has {mates}"
            )
        # QEMU has 39 or 48 bits, and the host's IOMMU must be able to map what the guest chooses.
        is_narrow = found["capabilities"] and (int(found["capabilities"], 16) >> 16 & 0x3F) + 1 < 48
        return Offer(parse(found["cpus"]), 39 if is_narrow else 48)

    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        guest = best_cores(cpus, near_nic)[: config.cores]
        if len(guest) < config.cores:
            raise too_few(cpus, f"{config.cores} for the guest")
        return Placement.of(guest, others=without(cpus, guest) or guest)

    def guest_nic(self, machine_mac: str) -> str:
        return "0000:00:10.0"

    def emulated_iommu(self, config: BootConfig, address_bits: int) -> dict[str, Any] | None:
        if config.variant.group_type == "none":
            return None
        properties = {"caching-mode": True, "aw-bits": address_bits, "sidecore": config.has_poller}
        return properties | ({"sidecore-sleep-us": config.sidecore_sleep_us} if config.has_poller else {})

    def expected_of_host(self, config: BootConfig, placed: Placement, address_bits: int) -> dict[str, Any]:
        device = self.emulated_iommu(config, address_bits)
        if device and config.has_poller:
            device["sidecore-shared"] = True
        return {
            "iommu_group_type": config.machine.variant.group_type,
            "nic_driver": "vfio-pci",
            "nic_is_assigned": True,
            "poller_cpus": [[cpu] for cpu in placed.poller],
            "viommu": device,
        }

    def expected_of_dut(self, config: BootConfig) -> dict[str, Any]:
        has_iommu = config.variant.group_type != "none"
        return {"has_paravirtual_nic": False, "caching_mode": [True] if has_iommu else []}


def best_cores(cpus: Sequence[Cpu], near_nic: Collection[int]) -> list[Cpu]:
    """Ranks one CPU of each core, those near the NIC first. The first core has chores, so it comes last."""
    return physical(sorted(cpus, key=lambda cpu: (cpu.number not in near_nic, cpu.core == cpus[0].core)))


def _number_or_distance(value: object) -> Value:
    if str(value).strip().isdigit():
        return values.whole_number(0, 8191)(value)
    return values.one_of("near", "far")(value)


class Sidecore(Samecore):
    """A KVM guest whose IOMMU another core emulates, by polling its registers."""

    name = "sidecore"
    has_poller = True
    variables = {
        "SIDECORE_CPU": Variable(_number_or_distance),
        "SIDECORE_SLEEP_US": Variable(values.whole_number(0, 1_000_000)),
    }
    defaults = {**Samecore.defaults, "SIDECORE_CPU": "near", "SIDECORE_SLEEP_US": 0}

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        given = {**self.defaults, **variables}
        return replace(
            super().configure(config, variables),
            sidecore_cpu=given["SIDECORE_CPU"],
            sidecore_sleep_us=int(given["SIDECORE_SLEEP_US"]),
        )

    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        if not config.has_poller:
            return super().place(config, cpus, near_nic)
        named = [cpu for cpu in cpus if cpu.number == config.sidecore_cpu]
        cores = without(best_cores(cpus, near_nic), named)
        if len(cores) + len(named) <= config.cores:
            raise too_few(cpus, f"{config.cores} for the guest and 1 for the sidecore")
        guest = cores[: config.cores]
        poller = named or [_choose_poller(config.sidecore_cpu, guest, cores[config.cores :])]
        # On a machine with no core to spare, the host's work is kept off the guest at least.
        return Placement.of(guest, poller, without(cpus, [*guest, *poller]) or poller)


def _choose_poller(asked: Value, guest: Sequence[Cpu], free: Sequence[Cpu]) -> Cpu:
    if isinstance(asked, int):
        raise NotMeasurableError(f"the DUT has no CPU {asked}")
    guest_packages = {cpu.package for cpu in guest}
    for cpu in free:
        distance = "near" if cpu.package in guest_packages else "far"
        if distance == asked:
            return cpu
    if asked == "near":
        raise NotMeasurableError("the guest's CPU package has no core left for the sidecore")
    raise NotMeasurableError("the DUT has no second CPU package for the sidecore")


SETTINGS = (Samecore(), Sidecore())
