"""Every setting of a host that a campaign can change."""

from pathlib import Path

from ansible.module_utils import iommulab_disks, iommulab_firewall, iommulab_managers
from ansible.module_utils.iommulab_journal import Values
from ansible.module_utils.iommulab_nic import Nic
from ansible.module_utils.iommulab_settings import Group, files, on_off
from ansible.module_utils.iommulab_shell import ask, run

CPU = Path("/sys/devices/system/cpu")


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
    """In the order in which to restore them. irqbalance comes last, since it moves interrupts."""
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
        "irqbalance": Group(
            _read_irqbalance, lambda unit, state: run("systemctl", "start" if state == "on" else "stop", unit)
        ),
    }


def nic_at(address: str, finder: str) -> Nic | None:
    """A DUT alone has no test link, and gives no address."""
    return Nic(address, finder) if address else None


def read_all(nic: Nic | None) -> Values:
    return {name: group.read() for name, group in groups(nic).items()}


def _read_irqbalance() -> dict[str, str]:
    state = (ask("systemctl", "show", "--property=LoadState,ActiveState", "irqbalance") or "").split()
    return {"irqbalance": on_off("ActiveState=active" in state)} if "LoadState=loaded" in state else {}
