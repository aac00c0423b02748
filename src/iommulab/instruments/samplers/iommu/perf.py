"""Reads IOTLB counts through perf, from the PMUs amd_iommu, dmar, uncore_iio and Arm's SMMUv3."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence

from iommulab.instruments.samplers.iommu.sampling import Counter, Sample
from iommulab.parsers import perf
from iommulab.support.errors import ToolError

# For each kind of count, the events that are added (1) and subtracted (-1).
Formulas = Mapping[str, Mapping[str, int]]

_AMD = {
    "misses": {"mem_iommu_tlb_pte_mis": 1, "mem_iommu_tlb_pde_mis": 1},
    "invalidations": {"cmd_processed_inv": 1},
    "hits": {"mem_iommu_tlb_pte_hit": 1, "mem_iommu_tlb_pde_hit": 1},
    "walk_reads": {"page_tbl_read_tot": 1},
}
_DMAR = {"misses": {"iotlb_lookup": 1, "iotlb_hit": -1}, "hits": {"iotlb_hit": 1}}
_IIO_SINCE_ICE_LAKE = {
    "misses": {"unc_iio_iommu0.misses": 1},
    "hits": {"unc_iio_iommu0.first_lookups": 1, "unc_iio_iommu0.misses": -1},
    "walk_reads": {"unc_iio_iommu1.num_mem_accesses": 1},
}
_IIO_OF_SKYLAKE = {
    "misses": {"unc_iio_vtd_access.tlb_miss": 1},
    "hits": {"unc_iio_vtd_access.l4_page_hit": 1},
}
# perf reads one event after the other, so a difference can dip below zero by what happened in between.
_READING_SKEW = 0.01
SMMU_PREFIX, _SMMU_PMU_PREFIX = "smmu3.", "smmuv3_pmcg_"
WALK_EVENT = "trans_table_walk_access"
_PAGE_SHIFT = 12


class PerfCounter(Counter):
    def __init__(self, program: str, source: str, formulas: Formulas) -> None:
        self.source, self._formulas = source, formulas
        self._events = list(dict.fromkeys(event for terms in formulas.values() for event in terms))
        events = " ".join(f"-e {event}" for event in self._events)
        self.command = f"{shlex.quote(program)} stat --all-cpus -x';' -I 500 {events}"

    def starts_sample(self, line: str) -> bool:
        return f";{self._events[0]};" in line

    def counts(self, samples: Sequence[Sample], payload_bytes: float | None = None) -> list[dict[str, float]]:
        report = perf.as_printed("".join(sample.text for sample in samples))
        if report["warnings"]:
            raise ToolError(report["warnings"][0])
        if absent := [event for event in self._events if event not in report["events"]]:
            raise ToolError(f"perf printed no count of {absent[0]}")
        columns = self._by_interval({event: report["events"][event]["counts"] for event in self._events})
        for kind, terms in self._formulas.items():
            totals = [sign * sum(columns[event]) for event, sign in terms.items()]
            if sum(totals) < -_READING_SKEW * max(totals):
                raise ToolError(f"{' less '.join(terms)} gives fewer than no {kind}")
        return [
            {
                kind: max(0, sum(sign * columns[event][index] for event, sign in terms.items()))
                for kind, terms in self._formulas.items()
            }
            for index in range(len(samples))
        ]

    def _by_interval(self, printed: perf.Columns) -> perf.Columns:
        return printed


class AmdCounter(PerfCounter):
    idle_samples = 1

    def proof(self) -> dict[str, object]:
        return super().proof() | {"running_totals_checked": True}

    def _by_interval(self, printed: perf.Columns) -> perf.Columns:
        return perf.by_interval(printed)


def candidates(program: str, unit: str, pmus: Sequence[str]) -> Iterator[PerfCounter]:
    """Yields the counters to try for a device behind Intel's or AMD's IOMMU `unit`, best first."""
    pmu, choices = unit.replace("ivhd", "amd_iommu_"), list[tuple[str, Formulas]]()
    if pmu in pmus:
        of_pmu = _AMD if pmu.startswith("amd") else _DMAR
        choices.append(
            (
                pmu,
                {
                    kind: {f"{pmu}/{event}/": sign for event, sign in terms.items()}
                    for kind, terms in of_pmu.items()
                },
            )
        )
    if any(name.startswith("uncore_iio") for name in pmus):
        choices += [("uncore_iio", _IIO_SINCE_ICE_LAKE), ("uncore_iio", _IIO_OF_SKYLAKE)]
    for name, formulas in choices:
        counter = AmdCounter if name.startswith("amd") else PerfCounter
        yield from (counter(program, f"perf {name}", fewer) for fewer in _ever_fewer(formulas))


def _ever_fewer(formulas: Formulas) -> Iterator[Formulas]:
    """Drops one kind of count after another, for PMUs that have too few counters for all."""
    known = [(kind, terms) for kind, terms in formulas.items() if terms]
    return (dict(known[:size]) for size in range(len(known), 0, -1))


def smmu_candidates(
    program: str, unit: str, units: Sequence[str], pmus: Sequence[str], walkers: Collection[str]
) -> Iterator[PerfCounter]:
    """Yields the counters to try behind the SMMU `unit`, best first. `walkers` have `WALK_EVENT`."""
    of_unit = [pmu for pmu in pmus if pmu.startswith(_SMMU_PMU_PREFIX) and _smmu_of(pmu, units) == unit]
    walking = [pmu for pmu in of_unit if pmu in walkers]
    # Where the TLBs have PMUs of their own, the walker's would count each of their misses once more.
    tlbs = [pmu for pmu in of_unit if pmu not in walkers] or walking
    misses = {f"{pmu}/tlb_miss/": 1 for pmu in tlbs}
    formulas = {
        "misses": misses,
        "hits": {f"{pmu}/transaction/": 1 for pmu in tlbs} | dict.fromkeys(misses, -1),
        "walk_reads": {f"{pmu}/{WALK_EVENT}/": 1 for pmu in walking},
    }
    return (PerfCounter(program, "perf smmuv3_pmcg", fewer) for fewer in _ever_fewer(formulas))


def _smmu_of(pmu: str, units: Sequence[str]) -> str:
    """Finds a PMU's SMMU by the addresses in their names: a PMU's registers follow its SMMU's."""
    address = int(pmu.removeprefix(_SMMU_PMU_PREFIX), 16) << _PAGE_SHIFT
    bases = {int(unit.removeprefix(SMMU_PREFIX), 16): unit for unit in units if unit.startswith(SMMU_PREFIX)}
    below = [base for base in bases if base <= address]
    return bases[max(below)] if below else ""
