"""Defines the findings of `iommulab doctor`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from iommulab.support import processes
from iommulab.support.errors import LabError


@dataclass(frozen=True)
class Check:
    host: str
    subject: str
    status: Literal["ok", "note", "missing"]  # a note limits what can be measured; missing prevents it
    finding: str
    remedy: str = ""


def require(found: Iterable[Check]) -> None:
    """Raises one error that lists everything that is missing."""
    if lines := [
        f"{check.host}: {check.subject}: {check.finding}; {check.remedy}"
        for check in found
        if check.status == "missing"
    ]:
        raise LabError("\n".join(lines))


def program(name: str, package: str) -> Check:
    if path := processes.find_program(name):
        return Check("controller", name, "ok", path)
    return Check("controller", name, "missing", "not installed", f"apt-get install {package}")


def mutilate(host: str, is_present: bool, placing: str) -> Check:
    if is_present:
        return Check(host, "mutilate", "ok", "it drives memcached")
    remedy = f"no distribution packages it; build it from its source, and {placing}"
    return Check(host, "mutilate", "note", "none, so memcaslap drives memcached", remedy)
