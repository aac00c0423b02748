"""Copies a script, its includes and its imports to where NPF can read them.

NPF looks for includes only beside the script, and trips over a BOM, CRLF and trailing blanks. The copy
keeps every line number.
"""

import re
from collections.abc import Collection
from pathlib import Path

import npf.globals
from npf.tests.sections import SectionVariable

from iommulab.support import paths, text
from iommulab.support.errors import InputError, is_misspelt, unknown

_INCLUDE = re.compile(
    r"^(?P<start>%(?P<tags>\S+:)?(?P<kind>include|import)(?:@\S+)?[ \t]+)(?P<name>\S+)", re.MULTILINE
)
# A tab before a comment, or blanks around '=', would otherwise become part of a value.
_COMMENT = re.compile(r"(?<!\s)\s+//.*")
_ASSIGNMENT = re.compile(r"(?<!\s)\s*([+?]?=)\s*")
_MOST_BYTES = 1 << 20
# NPF takes every word but "false" as true.
_SWITCHED_OFF = re.compile(r"\b(autokill|nokill)=(?i:off|no|0)\b")
TAGS = re.compile(r"%?\s*([\w.,|!-]+):")
# Without `night`, since scripts may have tags of their own such as `light`.
_OFTEN_MISSPELT = ("smoke", "quick", "paper")
_DECLARATIONS = re.compile(r"%(\S+:)?(variables|config)\b")


def stage(script: Path, folder: Path, tags: Collection[str], user_folder: Path) -> dict[Path, Path]:
    """Copies the files, and returns each copy with its original, the script's first."""
    folder = folder.resolve()
    folder.mkdir(parents=True)
    (folder.parent / "modules").mkdir(exist_ok=True)
    originals = {folder / "script.npf": script}

    def chosen_includes(content: str) -> list[re.Match[str]]:
        return [
            include
            for include in _INCLUDE.finditer(content)
            if SectionVariable.match_tags(include["tags"], tags)
        ]

    def place(file: Path, found: re.Match[str]) -> str:
        number = found.string.count("\n", 0, found.start()) + 1
        return f"{file}:{number}"

    content = _tidy(script)
    for found in reversed(chosen_includes(content)):
        original = _find(found["kind"], found["name"], script, user_folder, place(script, found))
        included = _tidy(original)
        for nested in chosen_includes(included):
            raise InputError(
                f"{place(original, nested)}: NPF never runs the includes of an include; "
                f"move them to {script.name}"
            )
        copy = folder / f"include{len(originals)}.npf"
        copy.write_text(included, encoding="utf-8")
        originals[copy] = original
        # NPF looks for an import in ./modules.
        name = copy.name if found["kind"] == "include" else f"../{folder.name}/{copy.name}"
        content = content[: found.start("name")] + name + content[found.end() :]
    (folder / "script.npf").write_text(content, encoding="utf-8")
    return originals


def _find(kind: str, name: str, script: Path, user_folder: Path, place: str) -> Path:
    """Finds an include or a module: among the user's own, then the shipped ones, and then NPF's."""
    library, stock = paths.shipped("npf-scripts"), Path(npf.globals.npf_root_path(), "modules")
    places = [script.parent / "modules" / name, user_folder / "modules" / name, stock / name]
    names = [file.stem for file in stock.glob("*.npf")]
    if kind == "include":
        places = [script.parent / name, library / name.removeprefix("../"), stock / Path(name).name]
        names += [str(file.relative_to(library)) for file in library.glob("*/*.npf")]
    for path in places:
        for candidate in (path, path.with_name(f"{path.name}.npf")):
            if candidate.is_file():
                return candidate
    raise unknown("include" if kind == "include" else "module", name, names, place)


def _tidy(file: Path) -> str:
    lines, declaring, is_late = [], False, False
    for number, line in enumerate(text.read(file, _MOST_BYTES).split("\n"), 1):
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
                line = re.sub(r":(?=[,}])", ": ", line)  # a blank label
        lines.append(line)
    return "\n".join(lines) + "\n"


def _check_tags(line: str, place: str) -> None:
    """Refuses a misspelt scale, since NPF would leave out a line for `papr` at every scale."""
    tags = TAGS.match(line)
    for tag in re.findall(r"\w+", tags[1]) if tags else ():
        has_capitals = tag not in _OFTEN_MISSPELT and tag.lower() in _OFTEN_MISSPELT
        if has_capitals or is_misspelt(tag, _OFTEN_MISSPELT, 0.78):
            raise unknown("scale", tag, _OFTEN_MISSPELT, place)
