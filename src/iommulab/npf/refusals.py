"""What NPF would accept in a script, and then ignore or get wrong in silence."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from npf.models.variables.variable import Variable
from npf.tests.sections import SectionVariable

from iommulab.model.roles import ROLES
from iommulab.support import text, values
from iommulab.support.errors import InputError, is_misspelt, unknown
from iommulab.variables.known import APPLIED

_OWN_RESULTS = "iommulab reads RESULT lines itself"
_UNSUPPORTED_SECTIONS = {
    "pyexit": f"{_OWN_RESULTS}; compute the value in a script",
    "pypost": f"{_OWN_RESULTS}; compute the value in a notebook",
    "sendfile": "use %file",
}

_PARAMETERS = ("autokill", "critical", "delay", "name", "nokill", "sudo", "timeout", "waitfor")


def parts(test: Any) -> list[Any]:
    return [*(included.test for included in test.imports), test]


def by_name(section: Mapping[str, Any]) -> dict[str, Any]:
    """A section's variables, with those that are swept together taken apart."""
    groups = (getattr(variable, "vlist", {key: variable}) for key, variable in section.items())
    return {name: variable for group in groups for name, variable in group.items()}


def overruled_variables(test: Any) -> set[str]:
    """The script's own, where an include has another value. Not refused, since such scripts do run."""
    included = {name: v for part in test.imports for name, v in by_name(part.test.variables.vlist).items()}
    own = by_name(SectionVariable().build(test.variables.content, test)) if included else {}
    return {
        name
        for name in own.keys() & included.keys()
        if own[name].count() > 1 or own[name].makeValues() != included[name].makeValues()
    }


def check_variables(test: Any, declared: set[str], path: Path) -> None:
    """A sweep over VARAINT would measure one configuration under several names."""
    sections = (
        section for part in parts(test) for section in (*part.scripts, *part.files, *part.late_variables)
    )
    used = " ".join(f"{section.content} {getattr(section, 'params', '')}" for section in sections)
    for name in sorted(declared):
        if name.upper() not in APPLIED and name not in used and is_misspelt(name, APPLIED):
            raise unknown("variable", name, APPLIED, text.place(path, name))


def check_sections(test: Any, path: Path) -> None:
    for key in ("result_regex", "result_append"):
        if not test.config.vlist[key].is_default:
            raise InputError(f"{path}: {key} is not supported: {_OWN_RESULTS}")
    if any(not included.is_include for included in test.imports):
        raise InputError(f"{path}: %import is not supported; use %include")
    if not any(script.type == "script" for part in parts(test) for script in part.scripts):
        raise InputError(f"{path}: there is no %script section to run")
    for part in parts(test):
        # A %pyexit section bears the name that the script gives it.
        for kind in ("pyexit" if s in part.pyexits else s.name for s in part.sections):
            if kind in _UNSUPPORTED_SECTIONS:
                raise InputError(f"{path}: %{kind} is not supported: {_UNSUPPORTED_SECTIONS[kind]}")
        if any(script.get_deps() for script in part.scripts):
            raise InputError(f"{path}: deps= is not supported; list packages in iommulab_packages")
        for section in (*part.scripts, *part.files, *part.init_files):
            _check_roles(section, path)
        for script in part.scripts:
            _check_parameters({"timeout": test.config["timeout"], **script.params}, path)


def _check_roles(section: Any, path: Path) -> None:
    """NPF would run an unknown role on the controller, and invent an address for an unknown NIC."""
    if section.get_role() not in (None, *ROLES):
        raise unknown("role", section.get_role(), ROLES, str(path))
    for reference in re.finditer(Variable.VARIABLE_NICREF_REGEX, section.content):
        if reference["role"] not in ("self", *ROLES):
            raise unknown("role", reference["role"], ROLES, f"{path}: {reference[0]}")
        if reference["nic_idx"] not in (None, "0") or reference["type"] in ("ip6", "driver"):
            raise InputError(
                f"{path}: {reference[0]}: a host has only NIC 0, with ip, mask, mac, ifname and pci"
            )


def _check_parameters(parameters: dict[str, object], path: Path) -> None:
    for name, value in parameters.items():
        if is_misspelt(name, _PARAMETERS, 0.7):
            raise unknown("parameter", name, _PARAMETERS, text.place(path, name))
        try:
            if name in ("delay", "timeout") and not math.isfinite(float(str(value))):
                raise ValueError
            if name in ("autokill", "nokill", "sudo"):
                values.switch(value)
        except ValueError:
            wanted = "a number of seconds" if name in ("delay", "timeout") else "on or off"
            raise InputError(
                f"{text.place(path, name, value)}: {name} is '{value}': it must be {wanted}"
            ) from None
