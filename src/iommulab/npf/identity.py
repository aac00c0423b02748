"""The digest of all that a script runs, which is a part of each of its points' identity."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import yaml

from iommulab.npf.parts import parts
from iommulab.support import paths, text


def digest(test: Any, *further: Sequence[object]) -> str:
    """`further` is what else shapes its runs. Those that are empty do not count."""
    sections = [
        [section.name, _first_wording(section.content.strip())]
        + [getattr(section, key, None) for key in ("type", "_role", "params", "filename", "jinja")]
        for part in parts(test)
        for section in (
            *part.scripts,
            *part.files,
            *part.init_files,
            *part.late_variables,
            *part.requirements,
        )
    ]
    settings = [str(test.config[key]) for key in ("autokill", "nokill", "result_add")]
    return text.digest(sections, settings, *filter(None, further))


def _first_wording(content: str) -> str:
    """A shipped script that was only reworded keeps its identity, so that stored runs stay its own."""
    without_checks = re.sub(r"(?m)^echo ASKED .*\n", "", content)
    return _rewordings().get(text.digest(content), without_checks)


@functools.cache
def _rewordings() -> dict[str, str]:
    rows = yaml.safe_load(text.read(paths.shipped("npf-scripts/rewordings.yml")))
    return {row["now"]: row["was"] for row in rows}
