"""One finding of `iommulab doctor`."""

from dataclasses import dataclass
from typing import Literal

from iommulab import processes


@dataclass(frozen=True)
class Check:
    host: str
    subject: str
    status: Literal["ok", "note", "missing"]  # a note limits what can be measured; missing prevents it
    finding: str
    remedy: str = ""


def program(name: str, package: str) -> Check:
    if path := processes.find_program(name):
        return Check("controller", name, "ok", path)
    return Check("controller", name, "missing", "not installed", f"apt-get install {package}")
