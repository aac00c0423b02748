"""Reads the DUT's settings from a run's proof. What a script leaves out is as the driver chose it."""

from collections.abc import Hashable, Mapping

import pandas as pd

from iommulab_analysis.catalogue.words import listed, plain
from iommulab_analysis.store.records import IN_FORCE, HostSummary

COLUMNS = list(IN_FORCE.values())


def cells(dut: HostSummary) -> tuple[Hashable, ...]:
    """Gives the settings in the order of COLUMNS. None is one that the run did not read back."""
    hardware_gro = dut.features.get("rx-gro-hw")
    found = {
        "MTU": dut.mtu,
        "RX_RING": dut.rx_ring,
        "QUEUES": dut.queues,
        "CORES": len(dut.cpus) or None,
        # As for the variable: some drivers merge frames under the other name.
        "LRO": _on_or_off(hardware_gro or dut.features.get("large-receive-offload")),
        "HARDWARE_GRO": _on_or_off(hardware_gro),
        "GRO": _on_or_off(dut.features.get("generic-receive-offload")),
        "TSO": _on_or_off(dut.features.get("tcp-segmentation-offload")),
        "PAGE_POOL": _on_or_off(dut.page_pool_pages),
        "XDP": _on_or_off(dut.xdp),
        "RX_LAYOUT": dut.rx_layout,
        "RX_REMAP": dut.rx_remap,
        "COUNT_DMA": _on_or_off(dut.dma_counters),
        "IO_SCHEDULER": dut.io_scheduler,
    }
    return tuple(map(found.__getitem__, IN_FORCE))


def _on_or_off(state: int | None) -> str | None:
    return None if state is None else "on" if state else "off"


def stated(runs: pd.DataFrame) -> list[str]:
    """Words each setting that these runs read back, as `LRO=on` or `RX_RING=256 (288 with MTU=9000)`."""
    return [_statement(runs, name) for name, column in IN_FORCE.items() if runs[column].notna().any()]


def unasked_differences(runs: pd.DataFrame) -> list[str]:
    """Words the settings in which the runs differ although no variable of that name says so."""
    return [_statement(runs, name) for name in varying(runs) if not _is_as_asked(runs, name)]


def varying(runs: pd.DataFrame) -> list[str]:
    return [name for name, column in IN_FORCE.items() if runs[column].nunique() > 1]


def contrasts(runs: pd.DataFrame, others: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Gives the settings in which two sets of runs differ, with the values of each."""
    values = {name: (_values(runs[column]), _values(others[column])) for name, column in IN_FORCE.items()}
    return {
        name: (" or ".join(ours), " or ".join(other))
        for name, (ours, other) in values.items()
        if ours and other and ours != other
    }


def as_clause(differing: Mapping[str, tuple[str, str]]) -> str:
    return listed([f"{name}={value} in place of {other}" for name, (value, other) in differing.items()])


def alike_in_each_point(runs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Keeps each point's runs that share their settings: the most, or else the latest.

    It also returns words for those that are left out.
    """
    if not (columns := [IN_FORCE[name] for name in varying(runs)]):
        return runs, []
    is_mixed = (runs.groupby(["campaign", "point"])[columns].transform("nunique") > 1).any(axis=1)
    left_out: dict[str, list[Hashable]] = {}
    for _, point_runs in runs[is_mixed].groupby(["campaign", "point"]):
        groups = [
            group
            for _, group in point_runs.groupby([IN_FORCE[name] for name in varying(point_runs)], dropna=False)
        ]
        *others, kept = sorted(groups, key=lambda group: (len(group), group.started.max()))
        for group in others:
            words = as_clause(contrasts(group, kept)) or "settings that were not read back"
            left_out.setdefault(words, []).extend(group.index)
    clauses = [
        f"{len(rows)} of the runs, for having {words}, unlike the rest of their point"
        for words, rows in left_out.items()
    ]
    return runs.drop([row for rows in left_out.values() for row in rows]), clauses


def _values(column: pd.Series) -> list[str]:
    distinct = column.dropna().unique()
    return list(map(plain, sorted(distinct, key=lambda value: (isinstance(value, str), value))))


def _is_as_asked(runs: pd.DataFrame, name: str) -> bool:
    return name in runs and runs[name].map(plain).eq(runs[IN_FORCE[name]].map(plain)).all()


def _statement(runs: pd.DataFrame, name: str) -> str:
    column = IN_FORCE[name]
    runs = runs[runs[column].notna()]
    values = _values(runs[column])
    if len(values) == 1:
        return f"{name}={values[0]}"
    if _is_as_asked(runs, name):
        return f"{name}={values[0]} to {values[-1]}" if values[2:] else f"{name}={' or '.join(values)}"
    if not (cause := _cause(runs, column)):
        return f"{name}={' or '.join(values)}"
    _, *rarer = by_count = runs[column].value_counts().index
    exceptions = (
        f"{plain(value)} with {cause}={' or '.join(_values(runs[cause][runs[column] == value]))}"
        for value in sorted(rarer)
    )
    return f"{name}={plain(by_count[0])} ({'; '.join(exceptions)})"


def _cause(runs: pd.DataFrame, column: str) -> str | None:
    """Finds the first variable that tells which value a run has."""
    names = ["testbed", *(name for name in runs if name.isupper())]
    complete = (name for name in names if runs[name].notna().all())
    return next((name for name in complete if runs.groupby(name)[column].nunique().max() == 1), None)
