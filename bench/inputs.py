"""Oversized inputs are refused at once, and no parser's time grows faster than its input."""

import contextlib
import gzip
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from commands import IOMMULAB
from iommulab.parsers import PARSERS, result_lines
from iommulab.support import paths
from iommulab.support.errors import ToolError
from iommulab_analysis.store.campaigns import Campaign
from line import Line

_MEMORY_KIB, _MOST_SECONDS = 4_000_000, 5
_FILLERS = ("\n", " \n", " ", "1", "1 ", "1.", "[", "a", "a: ", "|", ",", "-", "[  1] ", "RESULT")
_FEW, _MANY = 60_000, 480_000


def _refusal_seconds(folder: Path, *arguments: str | Path) -> float:
    began = time.monotonic()
    limited = ["sh", "-c", f'ulimit -v {_MEMORY_KIB}; exec "$@"', "-", IOMMULAB, *map(str, arguments)]
    ended = subprocess.run(limited, cwd=folder, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in ended.stderr and "limit" in ended.stderr, ended.stderr
    return time.monotonic() - began


def _with_huge_raw_file(folder: Path) -> tuple[Path, str]:
    campaign = shutil.copytree(paths.shipped("tests/fixtures/release-0.1/campaign"), folder / "campaign")
    run = next(run for run in Campaign(campaign).runs() if run.status == "ok")
    next(campaign.glob(f"raw/**/{run.id}*")).write_bytes(50 * gzip.compress(bytes(10**8)))
    return campaign, run.id


def _oversized(folder: Path) -> Iterator[Line]:
    huge, script, aliases = folder / "huge.ini", folder / "huge.npf", folder / "aliases.yml"
    for file in (huge, script):
        with file.open("wb") as opened:
            opened.truncate(2 * 10**9)
    levels = "".join(f"    l{at + 1}: &l{at + 1} [{', '.join(9 * [f'*l{at}'])}]\n" for at in range(12))
    aliases.write_text(f"all:\n  vars:\n    l0: &l0 x\n{levels}")
    campaign, run_id = _with_huge_raw_file(folder)
    seconds = {
        "`parse`": _refusal_seconds(folder, "parse", "iperf2", huge),
        "`-i`": _refusal_seconds(folder, "plan", "-i", huge),
        "`inventory`": _refusal_seconds(folder, "inventory", "cloudlab", huge),
        "a script": _refusal_seconds(folder, "plan", script),
        "nested aliases": _refusal_seconds(folder, "plan", "-i", aliases),
        "a raw file": _refusal_seconds(folder, "show", run_id, "--results", campaign),
    }
    slowest = max(seconds, key=seconds.__getitem__)
    yield Line(
        "The slowest refusal of an oversized input",
        f"{seconds[slowest]:.1f} s, for {slowest}",
        "",
        f"{_MOST_SECONDS} s",
        seconds[slowest] <= _MOST_SECONDS,
    )


def _parse_seconds(parse: Callable[[str], object], output: str) -> float:
    began = time.process_time()
    with contextlib.suppress(ToolError):
        parse(output)
    return time.process_time() - began


def _growth() -> Iterator[Line]:
    """A parser that takes under 50 ms is held to 50 ms, since the clock is coarser than that."""
    growth = {}
    for capture in sorted(paths.shipped("tests/fixtures").glob("*.txt")):
        tool = next((tool for tool in PARSERS if capture.name.startswith(tool)), None)
        parse, lines = PARSERS[tool] if tool else result_lines.parse, capture.read_text().splitlines(True)
        for filler in _FILLERS:
            for at in (0, len(lines) // 2, len(lines)):
                few, many = (
                    _parse_seconds(parse, "".join([*lines[:at], count * filler, *lines[at:]]))
                    for count in (_FEW, _MANY)
                )
                growth[f"{tool or 'RESULT lines'} with {filler!r}"] = many / max(few, 0.05)
    worst = max(growth, key=growth.__getitem__)
    yield Line(
        f"A parser's time for {_MANY // _FEW} times the input, at worst",
        f"{growth[worst]:.1f} times, for {worst}",
        "Quadratic: 64 times",
        "16 times",
        growth[worst] <= 16,
    )


def lines(folder: Path) -> Iterator[Line]:
    yield from _oversized(folder)
    yield from _growth()
