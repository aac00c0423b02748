"""A script's roles, such as `client`, and the host that each stands for."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from iommulab.model.roles import ROLES
from iommulab.npf import parts, patches
from iommulab.npf.sources import Sources
from iommulab.support.errors import InputError, is_misspelt, unknown

_NIC_SETTING = re.compile(r"(\d+):\w+")


class _Unknown:
    """A host before there is one. A reference to its NIC stays as it is, to be filled in at the run."""

    def __init__(self, reference: str) -> None:
        self._reference = reference

    def get_nic(self, index: int) -> "_Unknown":
        return _Unknown(f"{self._reference}:{index}")

    def __getitem__(self, field: str) -> str:
        return f"${{{self._reference}:{field}}}"

    def __getattr__(self, field: str) -> str:
        return self[field]


def leave_references(sources: Sources) -> None:
    """EXPAND reads them while the script is parsed."""
    named = {role for _, line in sources.lines for role in re.findall(r"\$\{([a-z0-9]+):", line)}
    patches.set_hosts({role: _Unknown(role) for role in (*named, "default")})


def resolve(test: Any, given: Mapping[str, str], sources: Sources) -> dict[str, str]:
    """Our host for each role that the script uses. NPF would run an unknown one on the controller."""
    _give_roles(test)
    hosts = {role: role for role in ROLES} | dict(given)
    for role, other in test.config.get_dict("default_role_map").items():
        if other in hosts:
            hosts.setdefault(role, hosts[other])
    references = parts.nic_references(test)
    used = dict.fromkeys([*_of_sections(test), *(reference["role"] for reference in references)])
    if strange := [role for role in used if role not in (*hosts, "self")]:
        raise _refusal(strange, sources)
    for name in (name for section in (*parts.scripts(test), *test.imports) for name in section.params):
        if (setting := _NIC_SETTING.fullmatch(name)) and setting[1] != "0":
            raise InputError(f"{sources.place(f' {name}=')}: {name}: a host has only NIC 0; leave this out")
    return {role: hosts[role] for role in used if role != "self"}


def uses_link(test: Any, hosts: Mapping[str, str]) -> bool:
    return "generator" in hosts.values() or any(
        reference["type"] != "pci" for reference in parts.nic_references(test)
    )


def _give_roles(test: Any) -> None:
    """NPF runs a %require on the DUT and takes no role for it, so a comment or the %import names another."""
    for importer, part in zip([*test.imports, None], parts.parts(test), strict=True):
        imported_as = importer and importer.get_role()
        for requirement in part.requirements:
            named = re.match(r"\s*#@(\S+)", requirement.content)
            if role := named[1] if named else imported_as:
                patches.set_requirement_role(requirement, role)
        for section in (*part.scripts, *part.files, *part.init_files):
            if "${self:" in section.content and not section.get_role():
                patches.set_section_role(section, imported_as or "dut")


def _of_sections(test: Any) -> Iterable[str]:
    for part in parts.parts(test):
        sections = (*part.scripts, *part.files, *part.init_files)
        roles = [
            *(section.get_role() for section in sections),
            *(requirement.role() for requirement in part.requirements),
            *part.sendfile,
        ]
        yield from (role for role in roles if role not in (None, "default"))


def _refusal(strange: list[str], sources: Sources) -> InputError:
    place = sources.place(rf"(@|\$\{{){re.escape(strange[0])}\b")
    if is_misspelt(strange[0], ROLES):
        return unknown("role", strange[0], ROLES, place)
    options = " ".join(f"--role {role}={'generator' if role == 'client' else 'dut'}" for role in strange)
    return InputError(f"{place}: unknown role '{strange[0]}'; say which host each role is, as in {options}")
