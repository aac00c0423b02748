"""Lets an emulated DUT's counted instructions stand in for its rates and its CPU."""

import re

import pandas as pd

VARIABLE = "COUNT_INSTRUCTIONS"
PER_MIB, PER_TRANSACTION, PER_IO = (
    "instructions_per_mib",
    "instructions_per_transaction",
    "instructions_per_io",
)
COSTS = (PER_IO, PER_TRANSACTION, PER_MIB)  # a run that has several is judged by the first
# What is free under emulation, and therefore shown beside a count.
BESIDE = ("iotlb_invalidations_per_mib", "iotlb_misses_per_mib")
WAIT_LEFT_OUT = "the waits for invalidations and misses take no instruction, and are left out"

_STAND_INS = {
    "throughput_bps": "bits_per_instruction",
    "transactions_per_s": "transactions_per_million_instructions",
    "iops": "ios_per_million_instructions",
    "cpu_percent_per_kiops": PER_IO,
    "latency_s": PER_TRANSACTION,
    "cpu_percent_per_gbps": PER_MIB,
    "cpu_percent_per_ktps": PER_TRANSACTION,
}
# The DUT takes these by its own clock, on which a cycle or a nanosecond is then one instruction.
_BY_ITS_CLOCK = re.compile(r"cycles|^(un)?map_latency_s$|^page_(allocation|cost)_s$|^pages_percent$")


def among(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs[VARIABLE] == "on"] if VARIABLE in runs else runs.iloc[:0]


def prevail(runs: pd.DataFrame) -> bool:
    """Says whether a figure of these runs draws counts. Beside hardware, emulated runs keep their times."""
    return len(among(runs)) > 0 and bool(runs.emulated.all())


def cost(runs: pd.DataFrame) -> str:
    """Names the metric of these runs' instructions."""
    return next((name for name in COSTS if name in runs and runs[name].notna().any()), PER_MIB)


def is_by_its_clock(metric: str) -> bool:
    return bool(_BY_ITS_CLOCK.search(metric))


def is_time(metric: str) -> bool:
    """Says whether counted runs and timed ones would give it in different units."""
    return metric in (*_STAND_INS, "cpu_percent", *COSTS) or is_by_its_clock(metric)


def stand_in(runs: pd.DataFrame, metric: str) -> str:
    """Names the metric that takes this one's place, if any of the runs is counted."""
    if among(runs).empty:
        return metric
    return cost(runs) if metric == "cpu_percent" else _STAND_INS.get(metric, metric)
