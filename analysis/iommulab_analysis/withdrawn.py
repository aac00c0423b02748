"""Stored numbers that are known to be wrong. The store keeps them, and no table has them."""

from msgspec.structs import replace

from iommulab_analysis import witness
from iommulab_analysis.records import RunSummary

# The `reason` of a run that was stored as good, and all of whose metrics are left out, begins with this.
PREFIX = "withdrawn: "
# The `iotlb_source` of a run whose counts are left out.
AMD_TOTALS = "withdrawn: amd_iommu's running totals were added up"


def without_wrong_counts(run: RunSummary) -> RunSummary:
    proof = run.proof
    if proof.workload_tool and (reason := witness.disagreement(run.metrics, run.variables.get("DURATION"))):
        return replace(run, metrics={}, reason=f"{PREFIX}{reason}; measure again")
    if proof.running_totals_checked or not (proof.iotlb_source or "").startswith("perf amd_iommu"):
        return run
    metrics = {name: value for name, value in run.metrics.items() if not name.startswith("iotlb_")}
    return replace(run, metrics=metrics, proof=replace(proof, iotlb_source=AMD_TOTALS))
