"""Meets a script's `deps=` with the host's own programs, where NPF would download and build them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import npf.globals
from npf.tests.sections import SectionRequire

from iommulab.npf import parts, patches
from iommulab.support import text

# NPF's name for it, with the program and its package in Debian and Ubuntu.
_PACKAGED = {
    "dpdk": ("dpdk-testpmd", "dpdk-dev"),
    "haproxy": ("haproxy", "haproxy"),
    "iperf": ("iperf", "iperf"),
    "iperf2": ("iperf", "iperf"),
    "iperf3": ("iperf3", "iperf3"),
    "iptables": ("iptables", "iptables"),
    "netperf": ("netperf", "netperf"),
    "nginx": ("nginx", "nginx"),
    "suricata": ("suricata", "suricata"),
    "wrk": ("wrk", "wrk"),
}


@dataclass(frozen=True)
class Dependency:
    name: str
    program: str
    package: str = ""
    source: str = ""

    @property
    def remedy(self) -> str:
        if self.package:
            return f"install the package {self.package}"
        where = f" from {self.source}" if self.source else ""
        return f"build it{where}, and put {self.program} on the host's PATH"


def take_over(test: Any, folder: Path) -> list[Dependency]:
    """Turns each into a %require. `folder` is the script's, which may describe programs of its own."""
    found = {}
    for script in parts.scripts(test):
        for name in filter(None, str(script.params.pop("deps", "")).split(",")):
            found[name] = dependency = _named(name, folder)
            requirement, role = SectionRequire(), script.get_role() or "default"
            refusal = f'echo "deps={name}: {dependency.remedy}"; exit 1'
            requirement.content = f"hash {dependency.program} 2>/dev/null || {{ {refusal}; }}"
            patches.set_requirement_role(requirement, role)
            test.requirements.append(requirement)
    return list(found.values())


def _named(name: str, folder: Path) -> Dependency:
    if name in _PACKAGED:
        return Dependency(name, *_PACKAGED[name])
    described: dict[str, str] = {}
    parent, seen = name, set()
    while parent and parent not in seen:
        seen.add(parent)
        files = (root / f"repo/{parent}.repo" for root in (folder, Path(npf.globals.npf_root_path())))
        content = next((text.read(file) for file in files if file.is_file()), "")
        settings = dict(re.findall(r"^(\w+)=([\w./:@-]+)$", content, re.MULTILINE))
        parent, described = settings.get("parent", ""), settings | described
    return Dependency(name, described.get("bin_name", name), source=described.get("url", ""))
