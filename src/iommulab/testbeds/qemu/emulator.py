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

    def size_caches(self, iotlb_entries: int | None, walk_cache_entries: int | None) -> dict[str, int]:
        usual = self._machines.simulation
        sizes = {
            "iotlb_entries": iotlb_entries or usual.iotlb_entries,
            "walk_cache_entries": walk_cache_entries or usual.walk_cache_entries,
        }
        if path := self._iommu():
            for name, size in sizes.items():
                self._dut.ask("qom-set", {"path": path, "property": name.replace("_", "-"), "value": size})
        return sizes

    def iotlb_totals(self) -> dict[str, int]:
        path = self._iommu()
        count = {
            name: self._dut.ask("qom-get", {"path": path, "property": name}) if path else 0
            for name in _COUNTS
        }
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
