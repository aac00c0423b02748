"""Hides stored numbers that are known to be wrong. The store keeps them, and no table has them."""

from msgspec.structs import replace

from iommulab_analysis.store import witness
from iommulab_analysis.store.records import RunSummary

# The `iotlb_source` of a run whose counts are left out.
AMD_TOTALS = "withdrawn: amd_iommu's running totals were added up"


def without_wrong_counts(run: RunSummary) -> RunSummary:
    proof = run.proof
    if run.status == "ok" and (reason := _why_wrong(run)):
        return replace(run, status="withdrawn", metrics={}, reason=f"withdrawn: {reason}")
    if proof.running_totals_checked or not (proof.iotlb_source or "").startswith("perf amd_iommu"):
        return run
    metrics = {name: value for name, value in run.metrics.items() if not name.startswith("iotlb_")}
    return replace(run, metrics=metrics, proof=replace(proof, iotlb_source=AMD_TOTALS))


def _why_wrong(run: RunSummary) -> str:
    """Says what would fail the run if it were measured today."""
    if fault := witness.device_fault(run.kernel_warnings, run.proof.device_names):
        return fault
    # The release whose sampler spun is the one that did not yet record the device's names.
    if "sampled_s" in run.metrics and _is_broadcom(run) and not run.proof.device_names:
        return "the host sampler never paused on a Broadcom NIC, and so kept a core of the DUT busy"
    return witness.disagreement(run.metrics, run.variables.get("DURATION")) if run.proof.workload_tool else ""


def _is_broadcom(run: RunSummary) -> bool:
    return (run.proof.nic_driver or "").startswith("bnx")
