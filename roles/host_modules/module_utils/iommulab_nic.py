"""The test NIC's settings."""

import json
import re
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from ansible.module_utils.iommulab_settings import Group, on_off, present, read_file
from ansible.module_utils.iommulab_shell import ask, run

# The groups that a host's owner may have set to make the link work, and that a driver forgets as it is bound.
OWNERS_GROUPS = ("private_flags", "speed", "fec")
_MODERATION = ("adaptive-rx", "adaptive-tx", "rx-usecs", "tx-usecs", "rx-frames", "tx-frames")
# These stand for several features each, which ethtool also lists by their own names.
_FEATURE_FAMILIES = ("tx-checksumming", "scatter-gather", "tcp-segmentation-offload")
_FEATURE_FLAGS = {
    "rx-checksumming": "rx",
    "generic-segmentation-offload": "gso",
    "generic-receive-offload": "gro",
    "large-receive-offload": "lro",
    "rx-vlan-offload": "rxvlan",
    "tx-vlan-offload": "txvlan",
    "ntuple-filters": "ntuple",
    "receive-hashing": "rxhash",
}
_DROP_FILTER = ("ingress", "pref", "49001")
_PACE_PRIORITY, _PACE_DEVICES = "49002", ("iommulab-in", "iommulab-out")
_TRAINING_SECONDS = 30


class Nic:
    def __init__(self, address: str, finder: str) -> None:
        """By its MAC or PCI address. `finder` is the text of files/find-nic."""
        self.name = run("sh", "-c", f'{finder}\nfind_nic "$1"', "sh", address.lower()).strip()
        device = Path("/sys/class/net", self.name, "device").resolve()
        self.device = Path(str(device).partition("/virtio")[0])

    def near_cpus(self) -> list[int]:
        """The online cores of its NUMA node."""
        online = _cpus(Path("/sys/devices/system/cpu/online"))
        return sorted(_cpus(self.device / "local_cpulist") & online or online)

    def limits(self, option: str) -> dict[str, str]:
        return _ethtool_values((ask("ethtool", option, self.name) or "").partition("Current hardware")[0])

    def await_carrier(self) -> None:
        """Gives up in silence: the controller's check of the cable says what is wrong."""
        deadline = time.monotonic() + _TRAINING_SECONDS
        while "NO-CARRIER" in self._link()["flags"] and time.monotonic() < deadline:
            time.sleep(0.2)

    def groups(self) -> dict[str, Group]:
        """In the order in which to set them: most restart the NIC, which can renew its interrupts."""
        return {
            "xdp": Group(lambda: {"attached": on_off("xdp" in self._link())}, self._detach_xdp),
            "pace": Group(self._read_pace, self._remove_pace),
            "drops": Group(self._read_drops, self._remove_drops),
            "private_flags": Group(self._read_private_flags, partial(self._set, "--set-priv-flags")),
            "speed": Group(self._read_speed, partial(self._set, "-s")),
            "fec": Group(self._read_fec, partial(self._set, "--set-fec")),
            "mtu": Group(lambda: {"mtu": str(self._link()["mtu"])}, self._set_link),
            "queues": self._ethtool("-l", "-L", ("combined", "rx", "tx")),
            "rdma": Group(self._read_rdma, self._set_rdma),
            "rings": self._ethtool("-g", "-G", ("rx", "tx")),
            "offloads": Group(self._read_features, partial(self._set, "-K")),
            "moderation": self._ethtool("-c", "-C", _MODERATION),
            "statistics": self._ethtool("-c", "-C", ("stats-block-usecs",)),
            "pause": self._ethtool("-a", "-A", ("autoneg", "rx", "tx")),
            "interrupts": Group(
                lambda: present((key, read_file(path)) for key, path in self._affinities().items()),
                lambda key, value: self._affinities()[key].write_text(value),
            ),
            "addresses": Group(lambda: {"static": " ".join(self._addresses())}, self._set_addresses),
            "link": Group(
                lambda: {"state": "up" if "UP" in self._link()["flags"] else "down"},
                lambda _, state: self._set_link(state),
            ),
            "routes": Group(lambda: {"by hand": ", ".join(self._routes())}, self._set_routes),
        }

    def _link(self) -> dict[str, Any]:
        link: dict[str, Any] = json.loads(run("ip", "-json", "link", "show", "dev", self.name))[0]
        return link

    def _set_link(self, *words: str) -> None:
        run("ip", "link", "set", "dev", self.name, *words)

    def _detach_xdp(self, key: str, value: str) -> None:
        if value == "off":
            self._set_link("xdpdrv", "off")

    def _rdma_functions(self) -> dict[str, Path]:
        """Those of an E810, without the number that changes between boots."""
        paths = (path for kind in ("roce", "iwarp") for path in self.device.glob(f"ice.{kind}.*"))
        return {path.stem: path for path in paths}

    def _read_rdma(self) -> dict[str, str]:
        return {key: on_off((path / "driver").exists()) for key, path in self._rdma_functions().items()}

    def _set_rdma(self, key: str, value: str) -> None:
        path = self._rdma_functions()[key]
        (path / ("subsystem/drivers_probe" if value == "on" else "driver/unbind")).write_text(path.name)

    def _read_pace(self) -> dict[str, str]:
        """Finds the parts of a pace, in the order in which to remove them."""
        filters = {
            way: ask("tc", "filter", "show", "dev", self.name, way, "pref", _PACE_PRIORITY)
            for way in ("ingress", "egress")
        }
        links = {device: ask("ip", "link", "show", "dev", device) for device in _PACE_DEVICES}
        has_queue = "clsact" in (ask("tc", "qdisc", "show", "dev", self.name) or "")
        return {key: on_off(found) for key, found in {**filters, **links, "clsact": has_queue}.items()}

    def _remove_pace(self, key: str, value: str) -> None:
        if key == "clsact":
            run("tc", "qdisc", "add" if value == "on" else "del", "dev", self.name, key)
        elif value == "off" and key in _PACE_DEVICES:
            run("ip", "link", "del", "dev", key)
        elif value == "off":
            run("tc", "filter", "del", "dev", self.name, key, "pref", _PACE_PRIORITY)

    def _read_drops(self) -> dict[str, str]:
        return {
            "filter": on_off(ask("tc", "filter", "show", "dev", self.name, *_DROP_FILTER)),
            "ingress": on_off("ingress" in (ask("tc", "qdisc", "show", "dev", self.name) or "")),
        }

    def _remove_drops(self, key: str, value: str) -> None:
        if value == "off" and key == "filter":
            run("tc", "filter", "del", "dev", self.name, *_DROP_FILTER)
        elif key == "ingress":
            run("tc", "qdisc", "add" if value == "on" else "del", "dev", self.name, "ingress")

    def _set(self, option: str, key: str, value: str) -> None:
        run("ethtool", option, self.name, key, *value.split())

    def _read_private_flags(self) -> dict[str, str]:
        listing = ask("ethtool", "--show-priv-flags", self.name) or ""
        return dict(re.findall(r"^(\S+?) *: (on|off)$", listing, re.MULTILINE))

    def _read_speed(self) -> dict[str, str]:
        """A forced speed shows only while there is a carrier."""
        listing = (ask("ethtool", self.name) or "").lower()
        found = dict(
            re.findall(r"^\s*(auto-negotiation|speed|duplex): (on|\d+|half|full)", listing, re.MULTILINE)
        )
        if "auto-negotiation" in found:
            return {"autoneg": "on"}
        if found.keys() == {"speed", "duplex"}:
            return {"autoneg": f"off speed {found['speed']} duplex {found['duplex']}"}
        return {}

    def _read_fec(self) -> dict[str, str]:
        found = re.search(r"Configured FEC encodings: (.+)", ask("ethtool", "--show-fec", self.name) or "")
        return {"encoding": found[1].strip().lower()} if found else {}

    def _ethtool(self, show: str, change: str, keys: Collection[str]) -> Group:
        def read() -> dict[str, str]:
            found = _ethtool_values((ask("ethtool", show, self.name) or "").rpartition("Current hardware")[2])
            return {key: found[key] for key in keys if key in found}

        return Group(read, partial(self._set, change))

    def _read_features(self) -> dict[str, str]:
        rows = re.findall(r"^\s*([\w-]+): (on|off)(.*)", ask("ethtool", "-k", self.name) or "", re.MULTILINE)
        return {
            _FEATURE_FLAGS.get(name, name): state
            for name, state, remark in rows
            if "fixed" not in remark and name not in _FEATURE_FAMILIES
        }

    def _affinities(self) -> dict[str, Path]:
        """By the vector's place on the device, since interrupt numbers change between boots."""
        numbers = sorted(int(path.name) for path in self.device.glob("msi_irqs/*"))
        numbers = numbers or [int(read_file(self.device / "irq") or 0)]
        return {str(index): Path(f"/proc/irq/{n}/smp_affinity_list") for index, n in enumerate(numbers) if n}

    def _addresses(self) -> list[str]:
        links = json.loads(run("ip", "-json", "-4", "address", "show", "dev", self.name))
        found = (entry for link in links for entry in link["addr_info"] if not entry.get("dynamic"))
        return sorted(f"{entry['local']}/{entry['prefixlen']}" for entry in found)

    def _set_addresses(self, key: str, listed: str) -> None:
        for address in set(self._addresses()) - set(listed.split()):
            run("ip", "address", "del", address, "dev", self.name)
        for address in set(listed.split()) - set(self._addresses()):
            run("ip", "address", "add", address, "dev", self.name)

    def _routes(self) -> list[str]:
        """Those that no network manager would bring back."""
        listing = run("ip", "-4", "route", "show", "dev", self.name, "proto", "boot")
        return [" ".join(line.replace("linkdown", "").split()) for line in listing.splitlines()]

    def _set_routes(self, key: str, listed: str) -> None:
        wanted, found = set(filter(None, listed.split(", "))), set(self._routes())
        for route in found - wanted:
            run("ip", "route", "del", *route.split(), "dev", self.name)
        # A gateway must be reachable before a route can use it.
        for route in sorted(wanted - found, key=lambda route: "via" in route):
            run("ip", "route", "add", *route.split(), "dev", self.name)


def _cpus(path: Path) -> set[int]:
    ranges = (part.split("-") for part in (read_file(path) or "").split(",") if part)
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def _ethtool_values(output: str) -> dict[str, str]:
    """Under the names that set them. What the driver lacks is printed as n/a."""
    output = re.sub(r"Adaptive RX: (\S+)\s+TX:", r"adaptive-rx: \1\nadaptive-tx:", output)
    rows = re.findall(r"^([\w-]+):\s+(\d+|on|off)\s*$", output, re.MULTILINE)
    return {name.lower().replace("autonegotiate", "autoneg"): value for name, value in rows}
