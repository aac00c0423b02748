"""Copies a script and its includes to where NPF can read them.

NPF looks for includes only beside the script, and trips over a BOM, CRLF and trailing blanks. The copy
keeps every line number.
"""

import re
from pathlib import Path

from iommulab.support import paths, text
from iommulab.support.errors import InputError, is_misspelt, unknown

_INCLUDE = re.compile(r"^(%(?:\S+:)?include\s+)(\S+)", re.MULTILINE)
# A tab before a comment, or blanks around '=', would otherwise become part of a value.
_COMMENT = re.compile(r"\s+//.*")
_ASSIGNMENT = re.compile(r"\s*([+?]?=)\s*")
# NPF takes every word but "false" as true.
_SWITCHED_OFF = re.compile(r"\b(autokill|nokill)=(?i:off|no|0)\b")
_TAGS = re.compile(r"%?\s*([\w,|!-]+):")
# Without `night`, since scripts may have tags of their own such as `light`.
_OFTEN_MISSPELT = ("smoke", "quick", "paper")
_DECLARATIONS = re.compile(r"%(\S+:)?(variables|config)\b")


def stage(script: Path, folder: Path) -> dict[Path, Path]:
    """Each copy with its original, the script's first."""
    folder.mkdir(parents=True)
    originals = {folder / "script.npf": script}

    def stage_include(match: re.Match[str]) -> str:
        original = _find_include(match[2], script)
        content = _tidy(original)
        if _INCLUDE.search(content):
            raise InputError(
                f"{original}: NPF never runs the includes of an include; move them to {script.name}"
            )
        copy = folder / f"include{len(originals)}.npf"
        copy.write_text(content, encoding="utf-8")
        originals[copy] = original
        return match[1] + copy.name

    content = _INCLUDE.sub(stage_include, _tidy(script))
    (folder / "script.npf").write_text(content, encoding="utf-8")
    return originals


def _find_include(name: str, script: Path) -> Path:
    """Beside the script, or else among the shipped ones, so a copied experiment works anywhere."""
    library = paths.shipped("npf-scripts")
    for path in (script.parent / name, library / name.removeprefix("../")):
        for candidate in (path, path.with_name(f"{path.name}.npf")):
            if candidate.is_file():
                return candidate
    shipped = [str(file.relative_to(library)) for file in library.glob("*/*.npf")]
    raise unknown("include", name, shipped, str(script))


def _tidy(file: Path) -> str:
    lines, declaring, is_late = [], False, False
    for number, line in enumerate(text.read(file).split("\n"), 1):
        if declaring or is_late or line.startswith("%"):
            _check_tags(line, f"{file}:{number}")
        if line.startswith("%") and not line.startswith("%%"):
            declaring, is_late = bool(_DECLARATIONS.match(line)), "late_variables" in line
            line = _SWITCHED_OFF.sub(r"\1=false", " ".join(_COMMENT.sub("", line).split()))
        elif declaring:
            line = _ASSIGNMENT.sub(r"\1", _COMMENT.sub("", line), count=1)
            if not line.endswith("=0"):  # here NPF reads a number
                line = _SWITCHED_OFF.sub(r"\1=false", line)
            if line.endswith("}"):
                line = re.sub(r"\s*([{,}])\s*", r"\1", line)
        lines.append(line)
    return "\n".join(lines) + "\n"


def _check_tags(line: str, place: str) -> None:
    """NPF would leave out a line for the scale `papr` at every scale."""
    tags = _TAGS.match(line)
    for tag in re.findall(r"\w+", tags[1]) if tags else ():
        has_capitals = tag not in _OFTEN_MISSPELT and tag.lower() in _OFTEN_MISSPELT
        if has_capitals or is_misspelt(tag, _OFTEN_MISSPELT, 0.78):
            raise unknown("scale", tag, _OFTEN_MISSPELT, place)
