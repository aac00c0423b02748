"""Finds the files that an inventory is made of, and checks their sizes."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_letters

from iommulab.support import text
from iommulab.support.errors import InputError
from iommulab_analysis.catalogue import words

_MOST_BYTES, _MOST_HOSTS_IN_A_NAME, _MOST_HOSTS_IN_RANGES = 4 << 20, 10_000, 100_000
_WORD = re.compile(r"""[^\s,'"]+""")
_RANGE = re.compile(r"\[([-+]?\d{0,99}|[a-zA-Z]):([-+]?\d{1,99}|[a-zA-Z])(?::(\d{1,99}))?\]")


def of(inventory: Path, host: str = "") -> list[Path]:
    """Lists the files with a host's variables, or with any host's. Those whose variables win come first."""
    folder = inventory if inventory.is_dir() else inventory.parent
    of_hosts = (file for file in _below(folder / "host_vars") if _is_about(file, folder / "host_vars", host))
    listings = sorted(filter(Path.is_file, inventory.iterdir())) if inventory.is_dir() else [inventory]
    return [*of_hosts, *_below(folder / "group_vars"), *listings]


def place(inventory: Path, host: str, key: str, value: object = "") -> str:
    """Finds the file and the line that give a host's variable its value."""
    giving = re.compile(rf"""\b{re.escape(key)}\b["']?\s*[=:]""")
    found = [
        (f"{file}:{number}", line)
        for file in filter(_is_text, of(inventory, host))
        for number, line in enumerate(text.read(file).split("\n"), 1)
        if giving.search(line) and not line.lstrip().startswith(("#", ";"))
    ]
    best = min(found, key=lambda candidate: str(value).lower() not in candidate[1].lower(), default=None)
    return best[0] if best else str(inventory)


def check_sizes(inventory: Path) -> None:
    """Refuses a file that Ansible would read or expand until the memory is full."""
    hosts = 0
    for file in filter(_is_text, of(inventory)):
        content = text.read(file, _MOST_BYTES)
        if reason := words.why_too_large(content):
            raise InputError(f"{file}: {reason}")
        for number, name, count in _ranges(content):
            hosts += count
            if count > _MOST_HOSTS_IN_A_NAME:
                raise InputError(f"{file}:{number}: {name[:80]} has over {_MOST_HOSTS_IN_A_NAME:,} hosts")
            if hosts > _MOST_HOSTS_IN_RANGES:
                raise InputError(
                    f"{file}:{number}: the ranges so far have over {_MOST_HOSTS_IN_RANGES:,} hosts"
                )


def _ranges(content: str) -> Iterator[tuple[int, str, int]]:
    """Yields each name that has ranges, with its line and its number of hosts. Ranges multiply."""
    for number, line in enumerate(content.split("\n"), 1):
        if "[" in line and not line.lstrip().startswith(("#", ";")):
            for name in _WORD.findall(line):
                count = 1
                for found in _RANGE.finditer(name):
                    count = min(count * _length(*found.groups("1")), _MOST_HOSTS_IN_A_NAME + 1)
                if count > 1:
                    yield number, name, count


def _length(first: str, last: str, step: str) -> int:
    start, end = (
        ascii_letters.index(bound) if bound.isalpha() else int(bound.rstrip("+-") or 0)
        for bound in (first, last)
    )
    return max(1, (end - start) // (int(step) or 1) + 1)


def _below(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _is_about(file: Path, folder: Path, host: str) -> bool:
    first = file.relative_to(folder).parts[0]
    return not host or host in (first, Path(first).stem)


def _is_text(file: Path) -> bool:
    """Whether a file can be searched: it is no compiled program, and no pipe that reads only once."""
    if file.is_fifo():
        return False
    with file.open("rb") as content:
        return content.read(4) != b"\x7fELF"
