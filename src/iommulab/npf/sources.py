"""The files behind a script, for messages that name a line."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import npf.globals
from npf.tests.sections import SectionVariable

from iommulab.npf import staging
from iommulab.support import paths, text


@dataclass(frozen=True)
class Sources:
    originals: dict[Path, Path]  # by the copy that NPF reads. The script's is first
    tags: tuple[str, ...] = ()  # that were chosen

    @property
    def script(self) -> Path:
        return next(iter(self.originals.values()))

    @functools.cached_property
    def lines(self) -> list[tuple[str, str]]:
        """Each with its place."""
        return [
            (f"{original}:{number}", line)
            for copy, original in self.originals.items()
            for number, line in enumerate(text.read(copy).split("\n"), 1)
        ]

    @functools.cached_property
    def _lines_in_force(self) -> list[tuple[str, str]]:
        """Without prose, comments, and what is behind a tag that was not chosen."""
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
        """Of the first line that matches, one that is in force if possible, or else the script as a whole."""
        matching, lines = re.compile(pattern), (*self._lines_in_force, *self.lines)
        return next((place for place, line in lines if matching.search(line)), str(self.script))

    def place_of_variable(self, name: str) -> str:
        return self.place(rf"(?<![\w.-]){re.escape(name)}[+?]?=")

    def original_of(self, part: object) -> Path:
        """`part` is one of NPF's tests."""
        return self.originals[Path(vars(part)["path"], vars(part)["filename"])]

    def is_of_npf(self, part: object) -> bool:
        return self.original_of(part).parent == Path(npf.globals.npf_root_path(), "modules")

    def is_shipped(self, part: object) -> bool:
        return self.original_of(part).resolve().is_relative_to(paths.shipped("npf-scripts").resolve())
