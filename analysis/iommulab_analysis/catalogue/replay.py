"""Gives an emulated run the IOTLB counts of its replay.

QEMU's own IOTLB has 1,024 entries and is emptied when full. A ring that stays mapped fits into it in one run
and not in the next, which says nothing of hardware.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from iommulab_analysis.catalogue import words

if TYPE_CHECKING:
    import pandas as pd  # a campaign's progress is shown without it

_SCALES = ("", "_per_mib", "_per_io")
# The series of a pass that have such counts, with what their names begin with.
_PREFIX_OF_SERIES = {"iotlb": "", "iterations": "iotlb_"}


def in_metrics(stored: Mapping[str, Any], prefix: str = "iotlb_") -> dict[str, Any]:
    """Puts in the replay's misses, hits and walks. QEMU's own move to `iotlb_qemu_misses` and so on."""
    counts = dict(stored)
    for scale in _SCALES:
        misses = stored.get(f"{prefix}replay_misses{scale}")
        if misses is None:
            continue
        qemu_misses, qemu_hits = (stored.get(f"{prefix}{kind}{scale}") for kind in ("misses", "hits"))
        found = {
            "misses": misses,
            "hits": None if qemu_hits is None or qemu_misses is None else qemu_hits + qemu_misses - misses,
            "walk_reads": stored.get(f"{prefix}replay_walk_reads{scale}"),
            "qemu_misses": qemu_misses,
            "qemu_hits": qemu_hits,
        }
        counts |= {f"{prefix}{kind}{scale}": count for kind, count in found.items() if count is not None}
    return counts


def in_raw(raw: dict[str, Any]) -> dict[str, Any]:
    """Changes the series of each pass in the same way."""
    for kept in raw.values():
        series = kept.get("series", {}) if isinstance(kept, dict) else {}
        for name in series.keys() & _PREFIX_OF_SERIES.keys():
            series[name] = _in_series(series[name], _PREFIX_OF_SERIES[name])
    return raw


def _in_series(columns: Mapping[str, list[Any]], prefix: str) -> dict[str, list[Any]]:
    samples = itertools.zip_longest(*columns.values())
    rows = [in_metrics(dict(zip(columns, sample, strict=True)), prefix) for sample in samples]
    names = dict.fromkeys([*columns, *(name for row in rows for name in row)])
    return {name: [row.get(name) for row in rows] for name in names}


def notes(runs: "pd.DataFrame", metrics: Iterable[str]) -> list[str]:
    """Gives a clause to go with these metrics of these runs, if any of them comes from the replay."""
    replayed = ("misses", "hits", "walk_reads", "upper_reads", "replay_")
    if not any(name.startswith(f"iotlb_{kind}") for name in metrics for kind in replayed):
        return []
    sizes = " or ".join(map(words.plain, sorted(runs.iotlb_replay_entries.dropna().unique())))
    return [f"emulated misses come from a replay through an IOTLB of {sizes} entries"] if sizes else []
