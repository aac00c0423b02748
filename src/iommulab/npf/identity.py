"""The digest of all that a script runs, which is a part of each of its points' identity."""

import functools
from collections.abc import Sequence
from typing import Any

import yaml

from iommulab.npf.parts import parts
from iommulab.support import paths, text


def digest(test: Any, *further: Sequence[object]) -> str:
    """`further` is what else shapes its runs. Those that are empty do not count."""
    sections = [
        [section.name, section.content.strip()]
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
    found = text.digest(sections, settings, *filter(None, further))
    return _rewordings().get(found, found)


@functools.cache
def _rewordings() -> dict[str, str]:
    """A shipped experiment that was only reworded keeps its identity, so that stored runs stay its own."""
    return dict(yaml.safe_load(text.read(paths.shipped("npf-scripts/rewordings.yml"))))
