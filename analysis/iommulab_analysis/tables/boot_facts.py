"""Adds what each run's boot says of the DUT, as columns. They are empty where it does not say."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from iommulab_analysis.store.records import Boot

_UNKNOWN = {"cpu": "unknown", "nic": "unknown", "parameters": ""}
_COLUMNS = [
    *_UNKNOWN,
    "kernel",
    "driver",
    "dut_driver",
    "dut_cores",
    "dut_packages",
    "dut_iommu",
    "fresh_start",
]


def add_columns(runs: pd.DataFrame, boots: Mapping[str, Boot]) -> pd.DataFrame:
    facts = pd.DataFrame(map(_facts, boots.values()), index=list(boots), columns=_COLUMNS)
    facts = facts.reindex(runs.boot).set_axis(runs.index).astype(dict.fromkeys(_UNKNOWN, object))
    fresh_start = facts.fresh_start.astype(object).fillna(runs.boot.astype(object)).fillna(runs.id)
    facts = facts.fillna(_UNKNOWN)
    if "PACE_GBPS" in runs:
        paced_gbps = runs.PACE_GBPS.clip(upper=runs.link_bps / 1e9)
        facts["nic"] = facts.nic.mask(paced_gbps.notna(), facts.nic + paced_gbps.map(" at {:g} Gb/s".format))
    return runs.assign(**facts.assign(fresh_start=fresh_start))


def machine(boot: Boot) -> Mapping[str, Any]:
    """Gives the facts of the physical machine. Under KVM, the `dut` is a guest."""
    return boot.hosts.get("host") or boot.hosts.get("dut", {})


def _facts(boot: Boot) -> dict[str, object]:
    found: dict[str, object] = {"parameters": " ".join(boot.asked.get("parameters", ()))}
    if not (dut := boot.hosts.get("dut")):
        return found
    driver = dut.get("driver", {}).get("driver")
    places = {tuple(cpu.split(",")[1:]) for cpu in machine(boot).get("topology", "").split()}
    return found | {
        "cpu": " ".join(re.sub(r"\((R|TM)\)|@.*|\S+-Core|Processor|version.*", "", dut["cpu"]).split()),
        "nic": f"{driver or 'NIC'} ({dut.get('pci_id')})",
        "kernel": dut.get("release"),
        "driver": driver,
        "dut_driver": driver if dut.get("pci_id") else None,  # a paravirtual NIC does no DMA
        "dut_cores": len(places) or None,
        "dut_packages": len({package for _, package in places}) or None,
        "dut_iommu": _iommu_vendor(boot),
        # A campaign that resumes on a host as it is stores a new record of the same boot.
        "fresh_start": boot.id if boot.asked.get("switched") else dut.get("boot_id"),
    }


def _iommu_vendor(boot: Boot) -> str | None:
    name = str(boot.testbed.get("iommu") or machine(boot).get("cpu")).lower()
    return next((vendor for vendor in ("intel", "amd", "arm") if vendor in name), None)
