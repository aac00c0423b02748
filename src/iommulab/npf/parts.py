"""Looks into a parsed script: its own part, one for each include and import, and the files behind them."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import npf.globals
from npf.models.variables.variable import Variable
from npf.tests.sections import SectionPyExit, SectionVariable

from iommulab.npf import staging
from iommulab.support import paths, text

_NOT_EXPANDED = ("info", "config", "null", "pypost")


@dataclass(frozen=True)
class Sources:
    originals: dict[Path, Path]  # by the copy that NPF reads. The script's is first
    tags: tuple[str, ...] = ()  # that were chosen

    @property
    def script(self) -> Path:
        return next(iter(self.originals.values()))

    @functools.cached_property
    def lines(self) -> list[tuple[str, str]]:
        """Lists every line of the files, each with its place."""
        return [
            (f"{original}:{number}", line)
            for copy, original in self.originals.items()
            for number, line in enumerate(text.read(copy).split("\n"), 1)
        ]

    @functools.cached_property
    def _lines_in_force(self) -> list[tuple[str, str]]:
        """Lists the lines without prose, comments, and what is behind a tag that was not chosen."""
        found, heading = [], ""
        for place, line in self.lines:
            if place.endswith(":1"):
                heading = ""
            if line.startswith("%") and not line.startswith("%%"):
                heading = line
            is_declaration = heading.endswith(("variables", "config"))
            is_chosen = self._is_chosen(heading) and (not is_declaration or self._is_chosen(line))
            if is_chosen and not heading.endswith("info") and not line.lstrip().startswith("//"):
                found.append((place, line))
        return found

    def _is_chosen(self, line: str) -> bool:
        tags = staging.TAGS.match(line)
        return not tags or bool(SectionVariable.match_tags(tags[1], self.tags))

    def place(self, pattern: str) -> str:
        """Gives the file and line of the first match, one in force if possible, or else just the script."""
        matching, lines = re.compile(pattern), (*self._lines_in_force, *self.lines)
        return next((place for place, line in lines if matching.search(line)), str(self.script))

    def place_of_variable(self, name: str) -> str:
        return self.place(rf"(?<![\w.-]){re.escape(name)}[+?]?=")

    def original_of(self, part: object) -> Path:
        """Gives the user's file behind one of NPF's tests."""
        return self.originals[Path(vars(part)["path"], vars(part)["filename"])]

    def is_of_npf(self, part: object) -> bool:
        return self.original_of(part).parent == Path(npf.globals.npf_root_path(), "modules")

    def is_shipped(self, part: object) -> bool:
        return self.original_of(part).resolve().is_relative_to(paths.shipped("npf-scripts").resolve())


def parts(test: Any) -> list[Any]:
    return [*(included.test for included in test.imports), test]


def scripts(test: Any) -> list[Any]:
    return [script for part in parts(test) for script in part.scripts]


def by_name(section: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a section's variables, with those that are swept together taken apart."""
    groups = (getattr(variable, "vlist", {key: variable}) for key, variable in section.items())
    return {name: variable for group in groups for name, variable in group.items()}


def texts(part: Any) -> Iterator[str]:
    """Yields each text of one part in which NPF replaces variables."""
    for section in part.sections:
        is_literal = section.noparse or isinstance(section, SectionPyExit) or section.name in _NOT_EXPANDED
        if not is_literal:
            yield section.content
            yield from map(str, getattr(section, "params", {}).values())
            yield from filter(None, (getattr(section, key, None) for key in ("filename", "path")))


def nic_references(test: Any) -> list[re.Match[str]]:
    """Finds the references to hosts, such as ${dut:0:ip} and ${dut:addr}."""
    contents = (content for part in parts(test) for content in texts(part))
    return [found for content in contents for found in re.finditer(Variable.VARIABLE_NICREF_REGEX, content)]


def names_used(part: Any) -> set[str]:
    """Names the variables whose values NPF would put in."""
    return {name for content in texts(part) for name in re.findall(r"(?<!\\)\$\{?([A-Za-z_]\w*)", content)}


def static_values(part: Any) -> dict[str, Any]:
    """Gives the value of each of a part's variables that is not swept."""
    statics = part.variables.statics().items()
    return {name: variable.makeValues()[0] for name, variable in statics if variable.count()}
