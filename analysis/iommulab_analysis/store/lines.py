"""Reads a file of records, one on each line, past whatever is damaged in it."""

import functools
import json
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

# The command line shows what is logged beneath "iommulab".
_log = logging.getLogger("iommulab.store")

_Record = TypeVar("_Record")
_MOST_BYTES = 16 << 20  # of a line
_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError)
_START = re.compile(rb'\{"id": ?"')  # of every record


@functools.cache
def say_once(message: str) -> None:
    """Logs a warning only the first time, since a command reads a file many times."""
    _log.warning(message)


def records(path: Path, read: Callable[[bytes], _Record]) -> Iterator[_Record]:
    damaged = []
    try:
        with path.open("rb", buffering=1 << 20) as file:
            for number, line in enumerate(_lines(file), 1):
                try:
                    if not line.isspace():
                        yield read(line)
                except _UNREADABLE:
                    salvaged = list(_salvage(line, read))
                    # A last line with no end is a write that was cut off, or is under way.
                    if line.endswith(b"\n") or not line:
                        damaged.append(number)
                    yield from salvaged
    except FileNotFoundError:
        return
    except OSError as error:
        say_once(f"{path} cannot be read, and is left out: {error.strerror}")
    if damaged:
        more = f", and so are {len(damaged) - 1} more lines" if damaged[1:] else ""
        say_once(f"{path}:{damaged[0]} is damaged{more}; the records that are whole are read")


def is_torn(line: bytes) -> bool:
    """Says whether a line holds only the start of a record whose write never finished."""
    return not line.endswith(b"\n") and not any(_salvage(line, json.loads))


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Yields a file's lines. One past the limit is empty."""
    while line := file.readline(_MOST_BYTES):
        is_last = not line.endswith(b"\n")
        if is_last and len(line) == _MOST_BYTES:
            while (line := file.readline(_MOST_BYTES)) and not line.endswith(b"\n"):
                pass
            line, is_last = b"", False
        yield line
        if is_last:
            return  # or the rest of a write under way would be read as another line


def _salvage(line: bytes, read: Callable[[bytes], _Record]) -> Iterator[_Record]:
    """Finds whole records within a line, as joined files and a block of zeros leave them."""
    starts = [found.start() for found in _START.finditer(line)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        piece = line[start:end].decode(errors="surrogateescape")
        try:
            yield read(piece[: json.JSONDecoder().raw_decode(piece)[1]].encode(errors="surrogateescape"))
        except _UNREADABLE:
            continue
