"""Copies a script and its includes to where NPF can read them.

NPF looks for includes only beside the script, and trips over a BOM, CRLF and trailing blanks. The copy
keeps every line number.
"""

import re
from pathlib import Path

from iommulab import paths, text
from iommulab.errors import InputError, unknown

_INCLUDE = re.compile(r"^(%(?:\S+:)?include\s+)(\S+)", re.MULTILINE)
# A tab before a comment, or blanks around '=', would otherwise become part of a value.
_COMMENT = re.compile(r"\s+//.*")
_ASSIGNMENT = re.compile(r"\s*([+?]?=)\s*")
_DECLARATIONS = re.compile(r"%(\S+:)?(variables|config)\b")


def stage(script: Path, folder: Path) -> dict[Path, Path]:
    """Each copy with its original, the script's first."""
    folder.mkdir(parents=True)
    originals = {folder / "script.npf": script}

    def stage_include(match: re.Match[str]) -> str:
        original = _find_include(match[2], script)
        content = _tidy(text.read(original))
        if _INCLUDE.search(content):
            raise InputError(
                f"{original}: NPF never runs the includes of an include; move them to {script.name}"
            )
        copy = folder / f"include{len(originals)}.npf"
        copy.write_text(content, encoding="utf-8")
        originals[copy] = original
        return match[1] + copy.name

    content = _INCLUDE.sub(stage_include, _tidy(text.read(script)))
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


def _tidy(content: str) -> str:
    lines, declaring = [], False
    for line in content.split("\n"):
        if line.startswith("%") and not line.startswith("%%"):
            declaring = bool(_DECLARATIONS.match(line))
            line = " ".join(_COMMENT.sub("", line).split())
        elif declaring:
            line = _ASSIGNMENT.sub(r"\1", _COMMENT.sub("", line), count=1)
            if line.endswith("}"):
                line = re.sub(r"\s*([{,}])\s*", r"\1", line)
        lines.append(line)
    return "\n".join(lines) + "\n"
