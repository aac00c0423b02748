"""Release 0.1's checks of a script, which took its path."""

from pathlib import Path
from typing import Any

from iommulab.npf import refusals, roles
from iommulab.npf.parts import parts
from iommulab.npf.sources import Sources


def check_variables(test: Any, declared: set[str], path: Path) -> None:
    refusals.check_spelling(test, declared, Sources({path: path}))


def check_sections(test: Any, path: Path) -> None:
    sources = Sources({Path(part.path, part.filename): path for part in reversed(parts(test))})
    refusals.check_something_runs(test, sources)
    refusals.check_supported(test, sources)
    roles.resolve(test, {}, sources)
