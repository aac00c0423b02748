"""Copies the files and folders of %sendfile to a host, before an experiment's first run on a boot."""

import os
import re
import shlex
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from npf.tests.variable import replace_variables

from iommulab.npf import parts
from iommulab.npf.executor import TEST_FOLDER
from iommulab.npf.messages import Target
from iommulab.npf.parts import Sources
from iommulab.support import cache, text
from iommulab.support.errors import InputError

# NPF's names for the folder that a sent path starts from. On a host, that lies above the scripts' own.
FOLDER_NAMES = ("NPF_ROOT", "NPF_SCRIPT_PATH", "NPF_TEST_PATH", "NPF_TESTIE_PATH")
_MOST_BYTES, _MOST_FILES = 4 << 30, 100_000


@dataclass(frozen=True)
class Sent:
    role: str | None
    source: Path
    name: Path  # on the host
    content: tuple[tuple[str, str], ...]  # each file's name and hash


def find(test: Any, sources: Sources, user_folder: Path) -> list[Sent]:
    found: list[Sent] = []
    if not any(part.sendfile for part in parts.parts(test)):
        return found
    values = parts.static_values(test)
    for part in parts.parts(test):
        for role, listed in part.sendfile.items():
            for given in listed:
                place = sources.place(rf"sendfile\S* {re.escape(given)}")
                path = Path(replace_variables(values | dict.fromkeys(FOLDER_NAMES, "."), given))
                choices = (sources.original_of(part).parent / path, user_folder / path)
                if not (source := next((choice for choice in choices if choice.exists()), None)):
                    raise InputError(f"{place}: there is no {path} beside the script or in this folder")
                is_outside = path.is_absolute() or os.pardir in path.parts
                name = Path(source.resolve().name) if is_outside else path
                found.append(Sent(role, source, name, _content(source, place)))
    return found


def send(files: list[Sent], hosts: Mapping[str, str], targets: Mapping[str, Target]) -> None:
    """Sends the files. A script finds `data` as ../data, as under NPF, and also as data."""
    for target in targets.values():
        target.endpoint.run(f"mkdir -p {shlex.quote(target.folder)}/{TEST_FOLDER}")
    for file in files:
        target = targets[hosts[file.role] if file.role else "dut"]
        links = f'for sent in *; do [ "$sent" = {TEST_FOLDER} ] || ln -sfn "../$sent" {TEST_FOLDER}/; done'
        script = f"cd {shlex.quote(target.folder)} && tar -xo && {links}"
        with target.endpoint.start(script) as process:
            with (
                suppress(BrokenPipeError),  # its status says why
                tarfile.open(fileobj=process.stdin, mode="w|", dereference=True) as archive,
            ):
                archive.add(file.source, file.name)
            errors = process.communicate()[1]
        if process.returncode:
            raise target.endpoint.failure(process.returncode, errors)


def _content(source: Path, place: str) -> tuple[tuple[str, str], ...]:
    files, size = [], 0
    for file in filter(Path.is_file, source.rglob("*") if source.is_dir() else [source]):
        files.append(file)
        size += file.stat().st_size
        if size > _MOST_BYTES or len(files) > _MOST_FILES:
            limits = f"{text.size(_MOST_BYTES)} or {_MOST_FILES:,} files"
            raise InputError(f"{place}: {source} has over {limits}; put it on the host yourself")
    return tuple((str(file.relative_to(source.parent)), cache.sha256(file)) for file in sorted(files))
