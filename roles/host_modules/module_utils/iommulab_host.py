"""Every setting of a host that a campaign can change."""

from pathlib import Path

from ansible.module_utils import iommulab_disks, iommulab_firewall, iommulab_managers, iommulab_services
from ansible.module_utils.iommulab_journal import Values
from ansible.module_utils.iommulab_nic import Nic
from ansible.module_utils.iommulab_settings import Group, files, on_off, read_file
from ansible.module_utils.iommulab_shell import run

CPU = Path("/sys/devices/system/cpu")
# What a pace, drops, DPDK and pcm-iio load. Any other module may be somebody else's.
_MODULES = (
    "act_gact",
    "act_mirred",
    "cls_matchall",
    "ifb",
    "sch_ingress",
    "sch_tbf",
    "pktgen",
    "vfio_pci",
    "msr",
)


def cpu_groups(cpu: Path = CPU) -> dict[str, Group]:
    """SMT comes first, because a core that is offline has no other settings."""
    smt = files(cpu, "smt/control")
    return {
        "smt": Group(lambda: {key: v for key, v in smt.read().items() if v in ("on", "off")}, smt.write),
        "governor": files(cpu, "cpufreq/policy*/scaling_governor"),
        # The governor changes this behind our back.
        "energy": files(cpu, "cpufreq/policy*/energy_performance_preference"),
        "frequency": files(cpu, "cpufreq/policy*/scaling_max_freq", "cpufreq/policy*/scaling_min_freq"),
        "uncore": files(cpu, "intel_uncore_frequency/*/min_freq_khz"),
        "idle": files(cpu, "cpu[0-9]*/cpuidle/state*/disable"),
    }


def groups(nic: Nic | None) -> dict[str, Group]:
    """In the order in which to restore them. The services come last, since they change things themselves."""
    sysctl = Path("/proc/sys")
    return {
        **cpu_groups(),
        "socket_buffers": files(sysctl, "net/core/[rw]mem_max", "net/ipv4/tcp_[rw]mem"),
        "numa": files(sysctl, "kernel/numa_balancing"),
        "io_scheduler": iommulab_disks.schedulers(),
        # A counter tool or a workload that was killed leaves these.
        "leftovers": files(
            Path("/"),
            "proc/sys/kernel/nmi_watchdog",
            "sys/kernel/debug/iommu_lab/counting",
            "sys/kernel/mm/hugepages/*/nr_hugepages",
        ),
        **({"firewall": iommulab_firewall.group(nic.name), **nic.groups()} if nic else {}),
        **({"managers": iommulab_managers.group(nic.name)} if nic else {}),
        "modules": Group(_read_modules, _set_module),
        "irqbalance": iommulab_services.units("irqbalance"),
        "apt": iommulab_services.units(*iommulab_services.APT_TIMERS),
    }


def nic_at(address: str, finder: str) -> Nic | None:
    """A DUT alone has no test link, and gives no address."""
    return Nic(address, finder) if address else None


def read_all(nic: Nic | None) -> Values:
    return {name: group.read() for name, group in groups(nic).items()}


def _read_modules() -> dict[str, str]:
    """One that is in use is left out."""
    users = {name: read_file(Path("/sys/module", name, "refcnt")) for name in _MODULES}
    return {name: on_off(count is not None) for name, count in users.items() if count in (None, "0")}


def _set_module(name: str, state: str) -> None:
    run("modprobe", *([] if state == "on" else ["--remove"]), name)
