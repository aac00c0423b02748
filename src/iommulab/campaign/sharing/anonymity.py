"""Replaces what names a lab's hosts, in every text of a campaign, with the same stand-in each time."""

import ipaddress
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from iommulab.model.roles import ROLES
from iommulab.support import text
from iommulab_analysis.catalogue import shipped
from iommulab_analysis.store.campaigns import Campaign

# These values are iommulab's own words or versions, even where a host has the same name.
_KEPT = {"VARIANT", "variant", "iommu_mode", "KERNEL", "SETTING", "status", "scale", "driver", "packages"}
_COMMON = {*ROLES, "host", "controller", "localhost", "root", "admin", "cc", "debian", "ubuntu"}
_NAMING = re.compile(r"name|hostname|disk|iommulab_disk|ansible_(ssh_)?(host|user)")
_PATTERNS = {
    "mac": r"(?<![0-9a-f])[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}(?![0-9a-f])|(?<=\benx)[0-9a-f]{12}",
    "address": r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)",
    "address6": r"(?<![\w:])(?=[a-f:]*\d)[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?![\w.:]*\w)",
    "uuid": r"(?<=UUID=)[0-9a-f-]{8,}",  # of a root file system
    "user": r"(?:(?<=/home/)|(?<=/users/))[\w.-]+",
    "uname": r"(?<=\bLinux )[a-z][\w.-]*(?= \d+\.\d+\.\d)",  # as iperf3 prints it
}


class Anonymiser:
    def __init__(self, campaigns: Sequence[Campaign]) -> None:
        names = {name.lower() for campaign in campaigns for name in _names_in(campaign)}
        names = {name for name in names if not _is_address(name)}
        names = (names | {name.partition(".")[0] for name in names}) - _COMMON - {""}
        listed = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        # With the domain that may follow it.
        hosts = rf"(?<![a-z0-9])(?:{listed})(?![a-z0-9])(?:\.(?!npf\b|ya?ml\b)[a-z][a-z0-9-]*)*"
        patterns = _PATTERNS | {"host": hosts}
        self._pattern = re.compile(
            "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()), re.I
        )
        self._stand_ins: dict[str, dict[str, str]] = {}
        # The first of a hash's stand-ins counts, so a later bundle of the same campaign has the same.
        self._hashes = dict(reversed([pair for campaign in campaigns for pair in _hashes_in(campaign)]))

    def text(self, text: str) -> str:
        return self._pattern.sub(self._replace, text)

    def value(self, value: Any, key: str = "") -> Any:
        """Replaces the names in any value of JSON."""
        if key in _KEPT:
            return value
        if key == "inventory" and isinstance(value, dict):
            return {
                group: {self.text(name): self.value(variables) for name, variables in hosts.items()}
                for group, hosts in value.items()
            }
        if isinstance(value, dict):
            return {self._key(name): self.value(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [self.value(part) for part in value]
        if not isinstance(value, str):
            return value
        if value in self._hashes:
            return self._hashes[value]
        names_a_lab = key in ("testbed", "iommulab_name") and not value.startswith("qemu-")
        return self.stand_in("testbed", value) if names_a_lab else self.text(value)

    def stand_in(self, kind: str, name: str) -> str:
        known = self._stand_ins.setdefault(kind, {})
        return known.setdefault(name.lower(), f"{kind}-{len(known) + 1}")

    def _key(self, name: str) -> str:
        """Replaces the names in a key, unless it is a plain word and so the format's own."""
        return name if re.fullmatch("[a-z_]+", name) else self.text(name)

    def _replace(self, found: re.Match[str]) -> str:
        kind = {"address6": "address", "uname": "host"}.get(str(found.lastgroup), str(found.lastgroup))
        if (kind == "address" and not _is_address(found[0])) or found[0].lower() in _COMMON:
            return found[0]
        return self.stand_in(kind, found[0])


def _hashes_in(campaign: Campaign) -> Iterator[tuple[str, str]]:
    """Gives each hash that may cover a host's name, with a stand-in that confirms no guess of it."""
    for run in campaign.summaries():
        is_shipped = run.experiment in shipped.experiments()
        for field in ("point", "testbed_id", "kernel_id", *([] if is_shipped else ["script"])):
            if digest := getattr(run, field):
                yield digest, text.digest(field, run.id)  # a run's id is random
    for command in campaign.commands():
        yield command.id, text.digest(command.started)
        for number, name in enumerate(command.files.values()):
            yield name, text.digest(command.started, number) + Path(name).suffix


def _names_in(campaign: Campaign) -> Iterator[str]:
    for boot in campaign.boots():
        yield from _named(boot.testbed) if boot.testbed.get("kind") != "qemu" else ()
        yield from (host.get("hostname", "") for host in boot.hosts.values())
    for command in campaign.commands():
        yield from (name for hosts in command.inventory.values() for name in hosts)
        yield from _named(command.inventory)


def _named(facts: dict[str, Any]) -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, dict):
            yield from _named(value)
        elif isinstance(value, str) and _NAMING.fullmatch(key) and not re.match(r"[0-9a-f]{4,5}:", value):
            yield value  # a PCI address is no disk's name


def _is_address(word: str) -> bool:
    try:
        ipaddress.ip_address(word)
    except ValueError:
        return False
    return True
