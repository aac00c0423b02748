"""Counts from the PMUs of Arm's SMMUv3, through perf."""

from collections.abc import Collection, Iterator, Sequence

from iommulab.instruments.samplers.iommu.perf import PerfCounter

UNIT_PREFIX, PMU_PREFIX = "smmu3.", "smmuv3_pmcg_"
WALK_EVENT = "trans_table_walk_access"
_PAGE_SHIFT = 12


def candidates(
    program: str, unit: str, units: Sequence[str], pmus: Sequence[str], walkers: Collection[str]
) -> Iterator[PerfCounter]:
    """For a device behind the SMMU `unit`, best first. `walkers` are the PMUs that have `WALK_EVENT`."""
    of_unit = [pmu for pmu in pmus if pmu.startswith(PMU_PREFIX) and _owner(pmu, units) == unit]
    walking = [pmu for pmu in of_unit if pmu in walkers]
    # Where the TLBs have PMUs of their own, the walker's would count each of their misses once more.
    tlbs = [pmu for pmu in of_unit if pmu not in walkers] or walking
    misses = {f"{pmu}/tlb_miss/": 1 for pmu in tlbs}
    formulas = {
        "misses": misses,
        "hits": {f"{pmu}/transaction/": 1 for pmu in tlbs} | dict.fromkeys(misses, -1),
        "walk_reads": {f"{pmu}/{WALK_EVENT}/": 1 for pmu in walking},
    }
    known = [(kind, terms) for kind, terms in formulas.items() if terms]
    for size in range(len(known), 0, -1):
        yield PerfCounter(program, "perf smmuv3_pmcg", dict(known[:size]))


def _owner(pmu: str, units: Sequence[str]) -> str:
    """Linux does not say. Both are named by their addresses, and a PMU's registers follow its SMMU's."""
    address = int(pmu.removeprefix(PMU_PREFIX), 16) << _PAGE_SHIFT
    bases = {int(unit.removeprefix(UNIT_PREFIX), 16): unit for unit in units if unit.startswith(UNIT_PREFIX)}
    below = [base for base in bases if base <= address]
    return bases[max(below)] if below else ""
