"""Chooses the modules that a server's kernel is built with. A distribution's thousands would take hours."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import yaml

from iommulab.hosts.ssh import Endpoint
from iommulab.support import cache, paths, text

ALL = "all"

_QUESTIONS = {
    "loaded": "[ ! -e /proc/modules ] || cut -d' ' -f1 /proc/modules",
    "drivers": "readlink /sys/bus/*/devices/*/driver/module | sed 's,.*/,,'",
    "file_systems": "cut -d' ' -f3 /proc/mounts",
}


@dataclass(frozen=True)
class InUse:
    loaded: frozenset[str]
    vital: frozenset[str]  # those of them that drive a device or a mounted file system


def in_use(dut: Endpoint) -> InUse:
    found = {name: frozenset(answer.split()) for name, answer in dut.query(_QUESTIONS).items()}
    return InUse(found["loaded"], found["loaded"] & (found["drivers"] | found["file_systems"]))


def choose(config: str, dut: InUse, asked: Collection[str] = ()) -> list[str] | None:
    """Chooses the modules for a DUT that runs this configuration, or None for all of them.

    Modules come and go, and another list would be another kernel, whose points are all new.
    So the first list that was chosen for a configuration stays, as long as it has what is vital.
    """
    if ALL in asked:
        return None
    home = paths.cache() / "modules" / text.digest(config)
    needed = _with_ours([*dut.vital, *asked])
    for file in sorted(home.glob("list-*/modules.json"), key=lambda file: file.stat().st_mtime_ns):
        if cache.has(file.parent) and needed <= set(earlier := json.loads(text.read(file))):
            return list(earlier)
    chosen = sorted(_with_ours([*dut.loaded, *asked]))
    folder = home / f"list-{text.digest(chosen)}"
    cache.fill(folder, lambda partial: (partial / "modules.json").write_text(json.dumps(chosen)))
    return chosen


def _with_ours(names: Iterable[str]) -> set[str]:
    ours = yaml.safe_load(text.read(paths.shipped("kernels/modules.yml")))
    modules = {name.replace("-", "_") for name in names}
    return {*modules, *ours["always"], *(other for name in modules for other in ours["beside"].get(name, ()))}
