"""Holds one rule: where runs have no time but have a count of instructions, the count is used."""

import re
from collections.abc import Iterable

import pandas as pd

PER_IO, PER_TRANSACTION, PER_MIB = (f"instructions_per_{unit}" for unit in ("io", "transaction", "mib"))
COSTS = (PER_IO, PER_TRANSACTION, PER_MIB)  # a run that has several is judged by the first

_COSTS_FOR = {
    **dict.fromkeys(("iops", "cpu_percent_per_kiops"), (PER_IO,)),
    **dict.fromkeys(("transactions_per_s", "latency_s", "cpu_percent_per_ktps"), (PER_TRANSACTION,)),
    **dict.fromkeys(("throughput_bps", "cpu_percent_per_gbps"), (PER_MIB,)),
    "cpu_percent": COSTS,
}
_TIMED_BY_THE_DUT = re.compile(r"^((?:un)?map_(?:latency|stddev)|page_(?:allocation|cost))_s$")


def in_instructions(metric: str) -> str:
    """Names the count for a time that the DUT takes of its own code. Any other metric keeps its name."""
    return _TIMED_BY_THE_DUT.sub(r"\1_instructions", metric).replace("cycles", "instructions")


def cost(runs: pd.DataFrame) -> str:
    """Names the metric of these runs' instructions, or nothing if they have none."""
    return _first_measured(runs, COSTS)


def instead_of(runs: pd.DataFrame, metric: str) -> str:
    """Names the metric to use. Beside a server's or a simulated time, a count has no place."""
    count = _first_measured(runs, _COSTS_FOR.get(metric, [in_instructions(metric)]))
    return count if count and (runs.emulated & ~runs.simulated).all() else metric


def distinct(runs: pd.DataFrame, metrics: Iterable[str]) -> list[str]:
    """Names the metrics to use, each once, since a rate and the CPU have the same count."""
    return list(dict.fromkeys(instead_of(runs, metric) for metric in metrics))


def without_times(runs: pd.DataFrame) -> pd.Series:
    """Says of each run whether it has only a count."""
    has_count = runs.reindex(columns=list(COSTS)).notna().any(axis=1)
    return has_count & runs.emulated & ~runs.simulated


def _first_measured(runs: pd.DataFrame, metrics: Iterable[str]) -> str:
    return next((name for name in metrics if name in runs and runs[name].notna().any()), "")
