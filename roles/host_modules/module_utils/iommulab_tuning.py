"""From a tuning choice, such as `frequency: max`, to the values of the host's settings."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ansible.module_utils import iommulab_firewall
from ansible.module_utils.iommulab_host import CPU
from ansible.module_utils.iommulab_nic import Nic
from ansible.module_utils.iommulab_settings import read_file

# irqbalance must stop before the interrupts are placed, and SMT decides which cores there are.
ORDER = (
    *("irqbalance", "smt", "governor", "frequency", "deepest_idle", "numa", "socket_buffer_mib", "firewall"),
    *("queues", "rx_ring", "tx_ring", "moderation", "pause", "interrupts"),
)
_GROUP_OF = {
    "deepest_idle": "idle",
    "socket_buffer_mib": "socket_buffers",
    "rx_ring": "rings",
    "tx_ring": "rings",
}
# Asked for only because some NICs need it. ice refuses it, and takes the rest of `pause` all the same.
OPTIONAL_KEYS = ("autoneg",)

_Keys = dict[str, str]


def wanted(
    name: str, choice: str, read: Callable[[str], _Keys], nic: Nic | None, cpu: Path = CPU
) -> Iterator[tuple[str, _Keys]]:
    """Each group that the choice touches, with values for the keys that this host has."""
    group = _GROUP_OF.get(name, name)
    found = read(group)
    if name == "frequency":
        yield group, {key: _frequency(choice, cpu / key, "cpuinfo_max_freq") for key in found}
        if choice == "max":
            yield "uncore", {key: _frequency(choice, cpu / key, "max_freq_khz") for key in read("uncore")}
    elif nic and name in ("queues", "interrupts"):
        if name == "queues":
            yield "rdma", dict.fromkeys(read("rdma"), "off")  # ice keeps its queues while irdma is bound
        yield group, _placement(name, choice, found, nic)
    else:
        yield group, {key: value for key, value in _values(name, choice, found).items() if key in found}


def _values(name: str, choice: str, found: _Keys) -> _Keys:
    if name == "deepest_idle":
        depths = {key: int(Path(key).parent.name.removeprefix("state")) for key in found}
        return {key: "1" for key, depth in depths.items() if depth > int(choice)}
    if name == "socket_buffer_mib":
        # Of TCP's three sizes, only the last is a limit.
        return {key: " ".join([*old.split()[:-1], str(int(choice) << 20)]) for key, old in found.items()}
    if name == "moderation" and choice != "adaptive":
        return {"adaptive-rx": "off", "adaptive-tx": "off", "rx-usecs": choice, "tx-usecs": choice}
    fixed = {
        "numa": dict.fromkeys(found, "0"),
        "firewall": iommulab_firewall.opened(found),
        "rx_ring": {"rx": choice},
        "tx_ring": {"tx": choice},
        "moderation": {"adaptive-rx": "on", "adaptive-tx": "on"},
        "pause": {"autoneg": "off", "rx": choice, "tx": choice},
    }
    return fixed.get(name, dict.fromkeys(found, choice))


def _frequency(choice: str, setting: Path, limit: str) -> str:
    return (read_file(setting.with_name(limit)) or "") if choice == "max" else str(int(choice) * 1000)


def _placement(name: str, choice: str, found: _Keys, nic: Nic) -> _Keys:
    cpus = nic.near_cpus()
    if name == "interrupts":
        return {key: str(cpus[index % len(cpus)]) for index, key in enumerate(found)}
    limits = nic.limits("-l")
    keys = ["combined"] if int(found.get("combined", 0)) else [key for key in ("rx", "tx") if key in found]
    return {key: str(min(len(cpus), int(limits[key]))) if choice == "near" else choice for key in keys}
