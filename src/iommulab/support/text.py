"""Reads text files however they were saved, and formats text for messages."""

import hashlib
import json
import re
from pathlib import Path
from typing import BinaryIO

from iommulab.support.errors import InputError

MOST_BYTES = 32 << 20


def decode(data: bytes) -> str:
    """Decodes a file from any editor or system, with plain line ends and no trailing blanks."""
    from bs4 import UnicodeDammit  # slow to import, and --help reads no file

    return _tidy_lines(UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "")


def printed(data: bytes) -> str:
    """Decodes what a program printed, with plain line ends and no trailing blanks."""
    return _tidy_lines(data.decode(errors="replace"))


def _tidy_lines(text: str) -> str:
    return "\n".join(line.rstrip() for line in re.split(r"\r\n|\r|\n", text))


def at_most(file: BinaryIO, name: object, most_bytes: int = MOST_BYTES) -> bytes:
    content = bytearray()
    while piece := file.read(1 << 16):  # /proc/sys refuses a read of megabytes
        content += piece
        if len(content) > most_bytes:
            raise InputError(f"{name} is larger than {size(most_bytes)}, which is the limit for such a file")
    return bytes(content)


def size(count: int) -> str:
    return f"{count >> 30} GiB" if count >= 1 << 30 else f"{count >> 20} MiB"


def read(path: Path, most_bytes: int = MOST_BYTES) -> str:
    """Reads a file that a person may have saved."""
    try:
        with path.open("rb") as file:
            return decode(at_most(file, path, most_bytes))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def place(path: Path, name: str, value: object = "") -> str:
    """Gives the file and, if it can be found, the line that gives this value to a name."""
    lines = read(path).split("\n") if path.is_file() else []
    giving = re.compile(rf"""\b{re.escape(name)}\b["']?\s*[+?]?[=:]""")
    found = [number for number, line in enumerate(lines, 1) if giving.search(line)]
    best = [number for number in found if str(value) in lines[number - 1]] or found
    return f"{path}:{best[0]}" if best else str(path)


def printable(message: str) -> str:
    """Replaces the control codes by which a host's output, or someone's campaign, could steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", message)


def last_lines(text: str, count: int = 3) -> str:
    """Puts the end of a program's output on one line, for an error message."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " | ".join(lines[-count:])[-600:] or "no output"


def digest(*parts: object) -> str:
    """Hashes JSON-like content into a short, stable name."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
