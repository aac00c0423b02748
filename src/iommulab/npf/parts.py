"""A script as NPF has parsed it: its own part, and one for each include and import."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from npf.models.variables.variable import Variable
from npf.tests.sections import SectionPyExit

_NOT_EXPANDED = ("info", "config", "null", "pypost")


def parts(test: Any) -> list[Any]:
    return [*(included.test for included in test.imports), test]


def scripts(test: Any) -> list[Any]:
    return [script for part in parts(test) for script in part.scripts]


def by_name(section: Mapping[str, Any]) -> dict[str, Any]:
    """A section's variables, with those that are swept together taken apart."""
    groups = (getattr(variable, "vlist", {key: variable}) for key, variable in section.items())
    return {name: variable for group in groups for name, variable in group.items()}


def texts(part: Any) -> Iterator[str]:
    """All of one part in which NPF replaces variables."""
    for section in part.sections:
        is_literal = section.noparse or isinstance(section, SectionPyExit) or section.name in _NOT_EXPANDED
        if not is_literal:
            yield section.content
            yield from map(str, getattr(section, "params", {}).values())
            yield from filter(None, (getattr(section, key, None) for key in ("filename", "path")))


def nic_references(test: Any) -> list[re.Match[str]]:
    """Such as ${dut:0:ip} and ${dut:addr}."""
    contents = (content for part in parts(test) for content in texts(part))
    return [found for content in contents for found in re.finditer(Variable.VARIABLE_NICREF_REGEX, content)]


def names_used(part: Any) -> set[str]:
    """The variables whose values NPF would put in."""
    return {name for content in texts(part) for name in re.findall(r"(?<!\\)\$\{?([A-Za-z_]\w*)", content)}
