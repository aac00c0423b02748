"""Reads the values that the user gives with `--set`, `--secret`, `--tags` and `--role`."""

import re
from collections.abc import Container, Iterable

from iommulab.instruments.variables import known
from iommulab.model import scales
from iommulab.model.roles import ROLES
from iommulab.model.variants import Catalogue
from iommulab.support import credentials, values
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.store.records import Value

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def parse_overrides(
    options: Iterable[str], own_kernels: Container[str] = (), catalogue: Catalogue | None = None
) -> dict[str, list[Value]]:
    """Reads `--set NAME=V1,V2`. NPF treats values as code, so only plain words pass."""
    overrides: dict[str, list[Value]] = {}
    for option in options:
        name, _, listed = (part.strip() for part in option.partition("="))
        if credentials.is_name_of_secret(name):
            raise InputError(
                f"--set {name}: a variable is stored with every run, and this one looks like a secret; "
                f"export {name} in your shell, and give --secret {name}"
            )
        if not _NAME.fullmatch(name) or not listed:
            raise InputError(f"--set {option}: expected NAME=VALUE or NAME=V1,V2")
        for word in (word.strip() for word in listed.removeprefix("{").removesuffix("}").split(",")):
            try:
                values.plain_word(word.removeprefix("-"))
            except ValueError as error:
                raise InputError(f"--set: {name} is '{word}': {error}") from None
            if name == "KERNEL" and word in own_kernels:
                continue  # every point runs on it anyway
            # Whether RATE is ours or the script's own is known only once the script is read.
            overrides.setdefault(name, []).append(
                known.checked({name: word}, "--set", known.OF_WORKLOADS, catalogue)[name]
            )
    return overrides


def parse_secrets(options: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(options))
    # The option is not quoted, since it may be the secret itself.
    if not all(map(_NAME.fullmatch, names)):
        raise InputError("--secret takes only the name of a variable of your environment, and no value")
    if applied := known.VARIABLES.keys() & names:
        raise InputError(f"--secret {min(applied)}: iommulab applies that variable, so use --set")
    return names


def parse_tags(options: Iterable[str]) -> list[str]:
    tags = [tag for option in options for tag in re.split(r"[,\s]+", option) if tag]
    for tag in tags:
        if not re.fullmatch(r"\w[\w.-]*", tag, re.ASCII):
            raise InputError(f"--tags: '{tag}' is no tag; use letters, digits, . _ and -")
        if tag in scales.REPETITIONS:
            raise InputError(f"--tags: {tag} is a scale; use --scale {tag}")
    return list(dict.fromkeys(tags))


def parse_roles(options: Iterable[str]) -> dict[str, str]:
    """Reads `--role THEIRS=OURS`."""
    roles = {}
    for pair in (pair for option in options for pair in option.split(",")):
        theirs, _, ours = (part.strip() for part in pair.partition("="))
        if not theirs.isalnum() or not ours:
            raise InputError(f"--role {pair}: expected THEIRS=OURS, such as client=generator")
        if ours not in ROLES:
            raise unknown("host", ours, ROLES, f"--role {pair}")
        roles[theirs] = ours
    return roles
