"""References to what a host lacks, such as ${dut:1:ip}. They are refused where a point would use them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from npf.models.variables.variable import Variable
from npf.tests.test import _jinja_render
from npf.tests.variable import replace_variables

from iommulab.npf import parts
from iommulab.npf.sources import Sources
from iommulab.support.errors import InputError

_FIELDS = ("ip", "mask", "mac", "raw_mac", "ifname", "pci")


@dataclass(frozen=True)
class Lacking:
    """A Jinja template that has such references, perhaps in branches that are not taken."""

    part: Any
    template: str
    references: dict[str, str]  # by the word that stands for each in the template


def take_lacking(test: Any, sources: Sources) -> list[Lacking]:
    """NPF fills references in before Jinja chooses a branch, so a template gets a word in place of each."""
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
            raise _refusal(reference, part, sources)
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
                    raise _refusal(lacking.references[word], lacking.part, sources)


def _lacking(content: str) -> list[str]:
    references = re.finditer(Variable.VARIABLE_NICREF_REGEX, content)
    return [
        reference[0]
        for reference in references
        if reference["nic_idx"] and (reference["nic_idx"] != "0" or reference["type"] not in _FIELDS)
    ]


def _variables(part: Any, point: Mapping[str, Any]) -> dict[str, Any]:
    """As NPF gives them to a module."""
    variables = {
        name: variable.makeValues()[0]
        for name, variable in part.variables.statics().items()
        if variable.count()
    }
    variables |= point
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


def _refusal(reference: str, part: Any, sources: Sources) -> InputError:
    remedy = "use those, or write the value itself"
    if sources.is_of_npf(part):
        remedy = "choose tags and variables with which this module of NPF's does not use it"
    return InputError(
        f"{sources.place(re.escape(reference))}: {reference}: a host has only NIC 0, "
        f"with ip, mask, mac, ifname and pci; {remedy}"
    )
