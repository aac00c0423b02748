"""Counts from perf's amd_iommu, dmar and uncore_iio events."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from iommulab.instruments.samplers.iommu.counter import Counter, Sample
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
    """For a NIC behind the IOMMU `unit`, best first. Fewer events follow more, for PMUs with few counters."""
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
        for size in range(len(formulas), 0, -1):
            yield counter(program, f"perf {name}", dict(list(formulas.items())[:size]))
