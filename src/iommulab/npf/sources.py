"""The files behind a script, for messages that name a line."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import npf.globals

from iommulab.support import paths, text


@dataclass(frozen=True)
class Sources:
    originals: dict[Path, Path]  # by the copy that NPF reads. The script's is first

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

    def place(self, pattern: str) -> str:
        """Of the first line that matches, or else the script as a whole."""
        matching = re.compile(pattern)
        return next((place for place, line in self.lines if matching.search(line)), str(self.script))

    def place_of_variable(self, name: str) -> str:
        return self.place(rf"(?<![\w.-]){re.escape(name)}[+?]?=")

    def original_of(self, part: object) -> Path:
        """`part` is one of NPF's tests."""
        return self.originals[Path(vars(part)["path"], vars(part)["filename"])]

    def is_of_npf(self, part: object) -> bool:
        return self.original_of(part).parent == Path(npf.globals.npf_root_path(), "modules")

    def is_shipped(self, part: object) -> bool:
        return self.original_of(part).resolve().is_relative_to(paths.shipped("npf-scripts").resolve())
