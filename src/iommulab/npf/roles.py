"""Maps a script's roles, such as `client`, to hosts, and refuses references to what a host lacks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from npf.models.variables.variable import Variable
from npf.tests.test import _jinja_render
from npf.tests.variable import replace_variables

from iommulab.model.roles import ROLES
from iommulab.npf import parts, patches
from iommulab.npf.parts import Sources
from iommulab.support.errors import InputError, is_misspelt, unknown

_NIC_SETTING = re.compile(r"(\d+):\w+")
_FIELDS = ("ip", "mask", "mac", "raw_mac", "ifname", "pci")


class _Unknown:
    """Stands in for a host during parsing, so that a reference to its NIC stays to be filled in later."""

    def __init__(self, reference: str) -> None:
        self._reference = reference

    def get_nic(self, index: int) -> "_Unknown":
        return _Unknown(f"{self._reference}:{index}")

    def __getitem__(self, field: str) -> str:
        return f"${{{self._reference}:{field}}}"

    def __getattr__(self, field: str) -> str:
        return self[field]


def leave_references(sources: Sources) -> None:
    """Keeps references to hosts as they are, since EXPAND reads them while the script is parsed."""
    named = {role for _, line in sources.lines for role in re.findall(r"\$\{([a-z0-9]+):", line)}
    patches.set_hosts({role: _Unknown(role) for role in (*named, "default")})


def resolve(test: Any, given: Mapping[str, str], sources: Sources) -> dict[str, str]:
    """Maps each role that the script uses to our host, and refuses an unknown one."""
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
    """Gives each %require the role that its comment or %import names, and one to each use of ${self:..}."""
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


@dataclass(frozen=True)
class Lacking:
    """A Jinja template that refers to what a host lacks, perhaps in branches that are not taken."""

    part: Any
    template: str
    references: dict[str, str]  # by the word that stands for each in the template


def take_lacking(test: Any, sources: Sources) -> list[Lacking]:
    """Refuses references to what a host lacks. In a template, it marks them until a branch is chosen."""
    found = []
    for part in parts.parts(test):
        for section in part.sections:
            if (
                getattr(section, "jinja", None)
                and not section.noparse
                and (absent := _lacking(section.content))
            ):
                words = {"NO_" + re.sub(r"\W+", "_", reference[2:]): reference for reference in absent}
                for word, reference in words.items():
                    section.content = section.content.replace(reference, word)
                found.append(Lacking(part, section.content, words))
        for reference in _lacking("\n".join(parts.texts(part))):
            raise _lacking_error(reference, part, sources)
    return found


def check_unreached(
    templates: Sequence[Lacking], points: Iterable[Mapping[str, Any]], sources: Sources
) -> None:
    if not templates:
        return
    words = [set(re.findall(r"\w+", lacking.template)) for lacking in templates]
    seen = set()
    for point in points:
        for lacking, named in zip(templates, words, strict=True):
            variables = _variables(lacking.part, point)
            # Rendering is slow, and a template names few of the swept variables.
            if (
                key := (lacking.template, *(str(value) for name, value in variables.items() if name in named))
            ) not in seen:
                seen.add(key)
                rendered = _rendered(lacking, variables)
                for word in (word for word in lacking.references if word in rendered):
                    raise _lacking_error(lacking.references[word], lacking.part, sources)


def _lacking(content: str) -> list[str]:
    references = re.finditer(Variable.VARIABLE_NICREF_REGEX, content)
    return [
        reference[0]
        for reference in references
        if reference["nic_idx"] and (reference["nic_idx"] != "0" or reference["type"] not in _FIELDS)
    ]


def _variables(part: Any, point: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a point's variables as NPF gives them to a module."""
    variables = {**parts.static_values(part), **point}
    for late_variables in part.get_late_variables():
        variables |= late_variables.execute(variables, part)
    return variables


def _rendered(lacking: Lacking, variables: dict[str, Any]) -> str:
    try:
        return str(
            _jinja_render(replace_variables(variables, lacking.template), variables, lacking.part.tags)
        )
    except Exception:  # it needs what only a run knows, so any branch may be taken
        return lacking.template


def _lacking_error(reference: str, part: Any, sources: Sources) -> InputError:
    remedy = "use those, or write the value itself"
    if sources.is_of_npf(part):
        remedy = "choose tags and variables with which this module of NPF's does not use it"
    return InputError(
        f"{sources.place(re.escape(reference))}: {reference}: a host has only NIC 0, "
        f"with ip, mask, mac, ifname and pci; {remedy}"
    )
