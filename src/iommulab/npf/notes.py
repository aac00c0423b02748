"""Finds likely mistakes in a script that runs all the same. `plan` and `run` show these notes."""

import re
from collections.abc import Iterator
from typing import Any

from iommulab.instruments.variables.known import APPLIED
from iommulab.model import scales
from iommulab.npf import parts, staging
from iommulab.npf.parts import Sources

# iommulab gives these to scripts, or the shell does.
_GIVEN = re.compile(
    r"LINK_BPS|SPARE_CPUS|DISK(_STATISTICS)?|(NPF|BASH|SUDO|LC)_\w+|PATH|HOME|USER|E?UID|(OLD)?PWD|PPID|IFS"
    r"|RANDOM|SECONDS|EPOCH\w+|BASHPID|SIG|HOST(NAME|TYPE)|REPLY|PIPESTATUS|TMPDIR|NF|NR"
)


def tags_in(sources: Sources) -> set[str]:
    return {tag for _, tags in _tagged_lines(sources) for tag in tags}


def of(test: Any, sources: Sources, swept: list[str], declared: set[str]) -> Iterator[str]:
    yield from _tags_not_chosen(test, sources)
    words = {word for part in parts.parts(test) for use in _uses(part) for word in re.findall(r"\w+", use)}
    for name in swept:
        if name not in APPLIED and not words.issuperset(re.findall(r"\w+", name)):
            yield f"{sources.place_of_variable(name)}: {name} is swept, but no script uses it"
    for included in test.imports:
        for name in sorted(_lacking(test, included.test, declared)):
            file = sources.original_of(included.test)
            yield f"{sources.script}: {file.name} needs {name}; set it in %variables"


def _tagged_lines(sources: Sources) -> Iterator[tuple[str, list[str]]]:
    """Yields each line that has tags, but for those that choose only how NPF draws."""
    section = ""
    for place, line in sources.lines:
        is_heading = line.startswith("%") and not line.startswith("%%")
        section = line if is_heading else section
        if (is_heading or section.endswith("variables")) and (tags := staging.TAGS.match(line)):
            yield place, [tag.lstrip("-") for tag in re.split("[,|]", tags[1])]


def _tags_not_chosen(test: Any, sources: Sources) -> Iterator[str]:
    required = {tag for listed in test.config.get_list("require_tags") for tag in str(listed).split(",")}
    if absent := sorted(required - set(test.tags)):
        yield f"{sources.place('require_tags')}: NPF would run this only with --tags {','.join(absent)}"
    ours = {*test.tags, *scales.REPETITIONS, scales.QEMU_TAG}
    unchosen = [(place, tag) for place, tags in _tagged_lines(sources) for tag in tags if tag not in ours]
    if unchosen:
        listed = ", ".join(dict.fromkeys(tag for _, tag in unchosen))
        yield f"{unchosen[0][0]}: these tags were not chosen: {listed}; --tags chooses among them"


def _uses(part: Any) -> Iterator[str]:
    """Yields the text in which a variable may be used. Jinja and Python name one without a $."""
    for section in part.sections:
        if section.name.endswith("variables"):
            yield from re.findall(r"=(.*)", section.content)
        elif section.name not in ("info", "config", "null"):
            yield f"{section.content} {getattr(section, 'params', '')} {getattr(section, 'filename', '')}"


def _lacking(test: Any, part: Any, declared: set[str]) -> set[str]:
    all_text = "\n".join(content for any_part in parts.parts(test) for content in parts.texts(any_part))
    # By the shell or among the late variables. One that stands alone in quotes may be empty.
    is_set = re.findall(
        r"(\w+)[+?]?=|(?:for|read(?: -\w+)*|define ?\() ?\$?(\w+)|\"\$\{?(\w+)\}?\"", all_text
    )
    known = declared.union(*is_set, parts.by_name(part.variables.vlist), ("VARIANT", "KERNEL", "SETTING"))
    return {name for name in parts.names_used(part) - known if name.isupper() and not _GIVEN.fullmatch(name)}
