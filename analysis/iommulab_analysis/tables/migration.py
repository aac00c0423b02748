"""Reads the runs that QEMU made before it kept simulated time. Nothing else knows how they were measured.

Their IOTLB counts came from the replay of a trace. Those with COUNT_INSTRUCTIONS=on ran on a DUT whose clock
advanced by a nanosecond and a cycle for each instruction, and which was much slower for that.
"""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from iommulab_analysis.store.records import ProofSummary
from iommulab_analysis.tables import counts

# Only one core could be counted, and no KVM guest. So this differs within a sweep of cores or of settings.
VARIABLE = "COUNT_INSTRUCTIONS"

_RETIRED = ("iotlb_replay_", "iotlb_qemu_", "traced_payload_bytes")
_BY_THE_WALL_CLOCK = re.compile(
    r"(?<!^link)(?<!^offered)_bps$|_per_s$|^iops$|^latency_|cpu_percent|^link_percent$"
)
_SCALES = ("", "_per_mib", "_per_io")
# The series of a pass that have IOTLB counts, with what their names begin with.
_PREFIX_OF_SERIES = {"iotlb": "", "iterations": "iotlb_"}


def is_retired(metric: str) -> bool:
    """Says whether a metric is only a by-product of the replay."""
    return metric.startswith(_RETIRED)


def iotlb_entries(proof: ProofSummary) -> float:
    return proof.iotlb_entries or proof.iotlb_replay_entries or math.nan


def in_metrics(stored: Mapping[str, Any], prefix: str = "iotlb_") -> dict[str, Any]:
    """Puts in the replay's misses, hits and walks. QEMU's own move to `iotlb_qemu_misses` and so on.

    Its own IOTLB had 1,024 entries and was emptied when full, which says nothing of hardware.
    """
    metrics = dict(stored)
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
        metrics |= {f"{prefix}{kind}{scale}": count for kind, count in found.items() if count is not None}
    return metrics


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


def misses_by_iotlb_size(raw: dict[str, Any], run: Any) -> dict[str, Any]:
    """Gives the columns of a whole curve, since one replay tried every size. Other runs have none."""
    if not (replay := raw.get("traced", raw["timed"]).get("series", {}).get("replay")):
        return {}
    per_mib = [misses / (run.traced_payload_bytes / 2**20) for misses in replay["misses"]]
    return {"iotlb_entries": replay["entries"], "iotlb_misses_per_mib": per_mib}


def in_rows(runs: pd.DataFrame) -> pd.DataFrame:
    """Leaves the counted runs no time. What their DUT timed itself is renamed as the count that it is."""
    if VARIABLE not in runs or not (is_counted := runs[VARIABLE] == "on").any():
        return runs
    changed = {}
    for name, values in runs.loc[:, runs[is_counted].notna().any()].items():
        # A counted DUT had one CPU by design, which is no fault of its boot.
        if _BY_THE_WALL_CLOCK.search(name) or name == "online_cpus":
            changed[name] = values.mask(is_counted)
        elif (count := counts.in_instructions(name)) != name:
            changed[name] = values.mask(is_counted)
            changed[count] = values.where(is_counted) * (1e9 if name.endswith("_s") else 1)
    kept = runs.drop(columns=list(changed), errors="ignore")
    return pd.concat([kept, pd.DataFrame(changed, index=runs.index)], axis=1).copy()  # in few blocks
