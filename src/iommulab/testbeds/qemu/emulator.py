"""Shows the samplers what only the guests' emulator knows."""

from collections.abc import Mapping

from iommulab.model.reading import Work
from iommulab.testbeds.base import Emulator
from iommulab.testbeds.qemu.guest import Guest
from iommulab.testbeds.qemu.machines import Machines

_COUNTS = ("lookups", "huge-lookups", "misses", "walk-reads", "invalidations")


class QemuEmulator(Emulator):
    def __init__(self, guests: Mapping[str, Guest], machines: Machines) -> None:
        self._guests, self._dut, self._machines = guests, guests["dut"], machines

    def work(self) -> dict[str, Work]:
        return {role: guest.counters.work(self._machines.cpus[role]) for role, guest in self._guests.items()}

    def dropped_frames(self) -> int | None:
        has_link = "generator" in self._guests
        return self._dut.ask("x-query-simlink", {"id": "test"})["dropped"] if has_link else None

    def cache_sizes(self) -> dict[str, int]:
        simulation = self._machines.simulation
        return {
            "iotlb_entries": simulation.iotlb_entries,
            "walk_cache_entries": simulation.walk_cache_entries,
        }

    def iotlb_totals(self) -> dict[str, int]:
        count = dict.fromkeys(_COUNTS, 0)
        if path := self._iommu():
            asked = [{"path": path, "property": name} for name in _COUNTS]
            count = dict(zip(_COUNTS, self._dut.ask_each("qom-get", asked), strict=True))
        return {
            "misses": count["misses"],
            "hits": count["lookups"] - count["misses"],
            "invalidations": count["invalidations"],
            "walk_reads": count["walk-reads"],
            "huge_translations": count["huge-lookups"],
        }

    def _iommu(self) -> str:
        """Gives its path in QEMU's tree of objects. An Arm machine for the variant `off` has none."""
        kind = self._machines.architecture.timed_iommus[self._machines.iommu_vendor]
        return self._dut.find_device(kind)
