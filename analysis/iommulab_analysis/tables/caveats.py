"""Finds what is on record against taking a set of runs at face value."""

from collections.abc import Mapping

import pandas as pd

from iommulab_analysis.store import withdrawn
from iommulab_analysis.store.records import Boot
from iommulab_analysis.tables import boot_facts

_ALL_PERCENT = 95  # of a rate of packets, to allow for noise
_LONG_OVERRUN_PERCENT = 10


def add_columns(runs: pd.DataFrame, boots: Mapping[str, Boot]) -> pd.DataFrame:
    """Adds what the caveats need to know of each run's boot."""
    machines = {name: boot_facts.machine(boot) for name, boot in boots.items()}
    cpus = {name: len(machine.get("online_cpus", ())) or None for name, machine in machines.items()}
    translating = [name for name, boot in boots.items() if _generator_translates(boot)]
    return runs.assign(
        online_cpus=runs.boot.map(cpus).astype(float), generator_translates=runs.boot.isin(translating)
    )


def of(runs: pd.DataFrame) -> list[str]:
    """Gives each caveat as a clause, for a caption or a verdict's reason."""
    return [*refusals(runs), *warnings(runs)]


def as_sentences(runs: pd.DataFrame) -> list[str]:
    return [f"Caution: {clause}." for clause in of(runs)]


def refusals(runs: pd.DataFrame) -> list[str]:
    """Gives the caveats under which no verdict is drawn."""
    return [found for check in (different_cpus, _one_queue, _generator_limit) if (found := check(runs))]


def warnings(runs: pd.DataFrame) -> list[str]:
    checks = (_translating_generator, _stragglers, _withdrawn_counts)
    return [found for check in checks if (found := check(runs))]


def different_cpus(runs: pd.DataFrame) -> str:
    """Warns if the boots' CPUs differ. On AMD, `off` stops interrupt remapping, which some CPUs need."""
    known = _having(runs, "online_cpus")
    if known.empty or known.online_cpus.nunique() < 2:
        return ""
    # Xen gives its domains the point's CORES, and hides the machine's own.
    known = known[~known.reindex(columns=["SETTING"]).SETTING.astype(str).str.startswith("xen")]
    # A simulated DUT has the cores that it was given.
    for _, comparable in known[~known.simulated].groupby("testbed_id"):
        if comparable.online_cpus.nunique() > 1:
            counts = (
                f"{count:.0f} under {', '.join(same.VARIANT.astype(str).unique())}"
                for count, same in comparable.groupby("online_cpus")
            )
            return (
                f"the DUT's boots differ in their online CPUs ({'; '.join(counts)}), so their runs cannot be "
                "compared; on AMD, take passthrough as the base, since off also stops interrupt remapping"
            )
    return ""


def _generator_limit(runs: pd.DataFrame) -> str:
    """Warns of runs whose DUT forwarded all that it got, while pktgen offered less than was asked."""
    shares = runs.reindex(columns=["offered_percent", "forwarded_percent"])
    limited = runs[(shares.offered_percent < _ALL_PERCENT) & (shares.forwarded_percent >= _ALL_PERCENT)]
    if limited.empty:
        return ""
    sizes = ", ".join(f"{size:.0f}" for size in sorted(limited.FRAME_BYTES.unique()))
    return (
        f"the generator was the limit, and not the DUT, in {len(limited)} of {len(runs)} runs "
        f"(frames of {sizes} bytes)"
    )


def _one_queue(runs: pd.DataFrame) -> str:
    """Warns of runs from before the queues were counted, whose load came from one address."""
    forwarding = _having(runs, "forwarded_packets_per_s").reindex(columns=["FORWARDERS", "forwarding_queues"])
    if ((forwarding.FORWARDERS > 1) & forwarding.forwarding_queues.isna()).any():
        return "nothing shows that the load reached more than one forwarder; measure again"
    return ""


def _translating_generator(runs: pd.DataFrame) -> str:
    if "generator_translates" in runs and runs.generator_translates.any():
        return (
            "the generator's IOMMU translated, which can cap every variant alike; "
            "boot it with iommu=pt, or see iommulab_passthrough"
        )
    return ""


def _stragglers(runs: pd.DataFrame) -> str:
    timed = _having(runs, "overrun_percent")
    # An emulated run is so short that the sockets' buffers alone take that long to drain.
    timed = timed[~timed.emulated]
    if timed.empty or not (late := timed.overrun_percent > _LONG_OVERRUN_PERCENT).any():
        return ""
    return (
        f"in {late.sum()} of {len(runs)} runs iperf2's last stream ended over {_LONG_OVERRUN_PERCENT}% late, "
        "which lowers the mean rate"
    )


def _withdrawn_counts(runs: pd.DataFrame) -> str:
    if "iotlb_source" in runs and runs.iotlb_source.eq(withdrawn.AMD_TOTALS).any():
        return "IOTLB counts that added up amd_iommu's running totals are left out; measure again"
    return ""


def _having(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    return runs[runs[column].notna()] if column in runs else runs.iloc[:0]


def _generator_translates(boot: Boot) -> bool:
    return str(boot.hosts.get("generator", {}).get("iommu_group_type")).startswith("DMA")
