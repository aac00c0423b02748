"""What a campaign keeps of how it was asked for, so that somebody else can repeat it."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from iommulab.planning.sweep import Plan, Request
from iommulab.support import credentials, paths, text
from iommulab.testbeds.inventory.loading import Inventory
from iommulab_analysis.store.records import Command, now

_OF_ANSIBLE = re.compile(r"ansible_(ssh_)?(host|port|user|connection)")


def command(request: Request, sweep: Plan) -> tuple[Command, dict[str, bytes]]:
    """Gives the record of a command, and the files that it names."""
    read = [
        *(file for experiment in sweep.experiments for file in experiment.description.files),
        *request.variants,
    ]
    contents = {file.resolve(): file.read_bytes() for file in read}
    names = {file: _stored_name(file, content) for file, content in contents.items()}
    library = paths.shipped("npf-scripts").resolve()
    shipped = {str(file.relative_to(library)): names[file] for file in names if file.is_relative_to(library)}
    users_files = [file for file in names if not file.is_relative_to(library)]
    above = os.path.commonpath([file.parent for file in users_files]) if users_files else ""
    places = {file: os.path.relpath(file, above) for file in users_files}
    parts = (
        list(_arguments(request, sweep.scale, places)),
        _inventory([pair.inventory for pair in sweep.pairs]),
        {place: names[file] for file, place in places.items()},
        shipped,
    )
    scripts = {names[file]: content for file, content in contents.items()}
    return Command(text.digest(*parts), now(), *parts), scripts


def _stored_name(file: Path, content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16] + re.sub(r"[^.a-z]", "", file.suffix)[:8]


def _arguments(request: Request, scale: str, places: Mapping[Path, str]) -> Iterator[str]:
    def placed(word: object) -> str:
        place = places.get(Path(str(word)).resolve())
        return f"./{place}" if place else str(word)

    yield from map(placed, request.experiments)
    options: dict[str, Sequence[object]] = {
        "--scale": [scale],
        "--set": request.overrides,
        "--secret": request.secrets,
        "--kernel": request.kernels,
        "--variants": list(map(placed, request.variants)),
        "--tags": request.tags,
        "--role": request.roles,
        "--repetitions": [request.repetitions],
        "--rounds": [request.rounds],
    }
    yield from (f"{flag}={value}" for flag, values in options.items() for value in values if value)
    if request.boot_each_variant:
        yield "--boot-each-variant"
    if request.rehearse:
        yield "--rehearse"


def _inventory(pairs: Sequence[Inventory]) -> dict[str, dict[str, dict[str, Any]]]:
    groups: dict[str, dict[str, dict[str, Any]]] = {}
    for host in (host for pair in pairs for host in pair.hosts):
        groups.setdefault(host.role, {})[host.name] = {
            name: credentials.hide(value) if isinstance(value, str) else value
            for name, value in host.variables.items()
            if _OF_ANSIBLE.fullmatch(name)
            or (name.startswith("iommulab_") and name not in credentials.COMMANDS)
        }
    return groups
