"""The report's tables: what ran, what did not, and on what."""

from collections.abc import Mapping, Sequence

import pandas as pd

from iommulab_analysis import table
from iommulab_analysis.records import RUN_COLUMNS
from iommulab_analysis.results import Results

_STATUSES = {"ok": "ok", "not_measurable": "not measurable", "failed": "failed", "withdrawn": "withdrawn"}


def coverage(results: Results) -> pd.DataFrame:
    runs = results.latest_attempts()
    runs = runs.assign(**{heading: runs.status == status for status, heading in _STATUSES.items()})
    keys = ["campaign", "testbed", "emulated", "experiment"]
    return runs.groupby(keys)[list(_STATUSES.values())].sum().reset_index()


def problems(results: Results) -> pd.DataFrame:
    """Points that gave no number, and runs during which a kernel complained."""
    runs, rows = results.latest_attempts(), []
    for _, own in runs.groupby("experiment"):
        swept = _swept(results, own)
        for run in own[(own.status != "ok") | (own.kernel_warnings != "")].to_dict("records"):
            cause = " | ".join(filter(None, (run["reason"], run["kernel_warnings"])))[:400]
            where = (run["campaign"], run["experiment"], _label(run, swept))
            rows.append((*where, _STATUSES[run["status"]], cause, run["id"]))
    keys = ["campaign", "experiment", "point", "status", "cause or kernel warning"]
    ids = pd.DataFrame(rows, columns=[*keys, "id"]).groupby(keys, sort=False).id
    return ids.agg(runs="size", **{"ids for iommulab show": " ".join}).reset_index()


def own_experiments(results: Results) -> pd.DataFrame:
    """The user's experiments, which no shipped figure draws: each metric of each point."""
    runs, rows = results.table[results.table.status == "ok"], []
    runs = runs[~runs.experiment.str.contains("/", regex=False).astype(bool)]  # shipped names have a folder
    variables = results.table.attrs["variables"]
    metrics = [name for name in runs if name not in (*variables, *RUN_COLUMNS)]
    for _, own in runs.groupby(["campaign", "experiment"]):
        swept = _swept(results, own)
        for _, point in own.groupby("point", sort=False):
            first = point.iloc[0]
            for metric in metrics:
                if len(values := point[metric].dropna()):
                    where = (first.campaign, first.emulated, first.experiment, _label(first, swept), metric)
                    rows.append(
                        (*where, *(f"{v:.6g}" for v in values.agg(["median", "min", "max"])), len(values))
                    )
    columns = ["campaign", "emulated", "experiment", "point", "metric", "median", "min", "max", "runs"]
    return pd.DataFrame(rows, columns=columns)


def medians(results: Results, experiment: str, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each point of one experiment."""
    runs = results.table[(results.table.status == "ok") & (results.table.experiment == experiment)]
    swept, rows = _swept(results, runs), []
    for _, point in runs.groupby(["campaign", "point"], sort=False):
        first = point.iloc[0]
        testbed = f"{first.testbed} (emulated)" if first.emulated else first.testbed
        row = {"testbed": testbed, "point": _label(first, swept)}
        found = point.reindex(columns=metrics).astype(float).median().dropna()
        rows.append(
            row | {name: table.significant(value) for name, value in found.items()} | {"runs": len(point)}
        )
    return pd.DataFrame(rows, columns=["testbed", "point", *metrics, "runs"])


def provenance(results: Results) -> pd.DataFrame:
    """Each distinct way in which the DUT was found after a boot or a switch."""
    rows = []
    for campaign in results.campaigns:
        for boot in campaign.boots():
            if dut := boot.hosts.get("dut"):
                is_switched = boot.asked.get("switched")
                rows.append(
                    {
                        "campaign": campaign.name,
                        "variant": boot.asked["variant"],
                        "group type": dut["iommu_group_type"],
                        "kernel": dut["release"],
                        "command line": "switched with no reboot" if is_switched else dut["command_line"],
                    }
                )
    columns = ["campaign", "variant", "group type", "kernel", "command line"]
    return pd.DataFrame(rows, columns=columns).value_counts(sort=False).reset_index(name="boots")


def testbeds(results: Results) -> pd.DataFrame:
    """The machines and the software of each campaign, with every value that its boots had."""
    rows = []
    for campaign in results.campaigns:
        for boot in campaign.boots():
            facts = {"testbed": boot.testbed, "controller": boot.software}
            for role, host in boot.hosts.items():
                facts[role] = {
                    key: host[key]
                    for key in (
                        "os",
                        "cpu",
                        "pci_id",
                        "driver",
                        "rings",
                        "packages",
                        "tuning",
                        "iommu_group_type",
                    )
                    if host.get(key) and (role, key) != ("dut", "iommu_group_type")
                }
            rows += [(campaign.name, part, _listed(values)) for part, values in facts.items()]
    return pd.DataFrame(rows, columns=["campaign", "part", "as found"]).drop_duplicates()


def _listed(values: dict[str, object]) -> str:
    return ", ".join(
        f"{key}: ({_listed(v)})" if isinstance(v, dict) else f"{key}: {v}" for key, v in values.items()
    )


def _swept(results: Results, runs: pd.DataFrame) -> list[str]:
    return [
        name for name in results.table.attrs["variables"] if name == "VARIANT" or runs[name].nunique() > 1
    ]


def _label(run: Mapping[str, object], variables: list[str]) -> str:
    return " ".join(f"{name}={table.plain(run[name])}" for name in variables if pd.notna(run[name]))
