"""The values that the user gives with `--set`."""

import re
from collections.abc import Container, Iterable

from iommulab.support import values
from iommulab.support.errors import InputError
from iommulab.variables import known
from iommulab_analysis.records import Value


def parse_overrides(options: Iterable[str], own_kernels: Container[str] = ()) -> dict[str, list[Value]]:
    """Read `--set NAME=V1,V2`. NPF treats values as code, so only plain words pass."""
    overrides: dict[str, list[Value]] = {}
    for option in options:
        name, _, listed = (part.strip() for part in option.partition("="))
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or not listed:
            raise InputError(f"--set {option}: expected NAME=VALUE or NAME=V1,V2")
        for word in (word.strip() for word in listed.removeprefix("{").removesuffix("}").split(",")):
            try:
                values.plain_word(word.removeprefix("-"))
            except ValueError as error:
                raise InputError(f"--set: {name} is '{word}': {error}") from None
            if name == "KERNEL" and word in own_kernels:
                continue  # every point runs on it anyway
            overrides.setdefault(name, []).append(known.checked({name: word}, "--set")[name])
    return overrides
