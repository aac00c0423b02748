"""Text as people save it, and text about it."""

import hashlib
import json
import re
from pathlib import Path

from iommulab.support.errors import InputError


def decode(data: bytes) -> str:
    """A file's text, with plain line ends and no trailing blanks, whichever editor or system saved it."""
    from bs4 import UnicodeDammit  # slow to import, and --help reads no file

    return _tidy_lines(UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "")


def printed(data: bytes) -> str:
    """What a program printed, with plain line ends and no trailing blanks."""
    return _tidy_lines(data.decode(errors="replace"))


def _tidy_lines(text: str) -> str:
    return "\n".join(line.rstrip() for line in re.split(r"\r\n|\r|\n", text))


def read(path: Path) -> str:
    """A file that a person may have saved."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def place(path: Path, name: str, value: object = "") -> str:
    """The file and, if it can be found, the line that gives this value to a name."""
    lines = read(path).split("\n") if path.is_file() else []
    giving = re.compile(rf"""\b{re.escape(name)}\b["']?\s*[+?]?[=:]""")
    found = [number for number, line in enumerate(lines, 1) if giving.search(line)]
    best = [number for number in found if str(value) in lines[number - 1]] or found
    return f"{path}:{best[0]}" if best else str(path)


def printable(message: str) -> str:
    """Without the codes by which a host's output, or someone's campaign, could steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", message)


def last_lines(text: str, count: int = 3) -> str:
    """The end of a program's output on one line, for an error message."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " | ".join(lines[-count:])[-600:] or "no output"


def digest(*parts: object) -> str:
    """A short, stable name for JSON-like content."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
