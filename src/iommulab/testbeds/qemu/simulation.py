"""Holds the constants of the simulated machines, and turns them into the options of our own QEMU."""

from dataclasses import dataclass, fields

from iommulab.model.point import Variable
from iommulab.model.roles import ROLES
from iommulab.support import values
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.inventory.variables import READERS

# The generator's one core must outrun 16 of the DUT's, at work that costs both sides about the same.
_GENERATOR_SPEED = 32


@dataclass(frozen=True)
class Simulation:
    """Each constant is a published figure. Never move one towards a paper's result."""

    # The Xeon Gold 6234 of "Fast & Safe IO Memory Protection" (Rubin et al., SOSP 2024), section 2.2.
    clock_mhz: int = 3300
    # That section's fit to the same server: a packet's DMA, and each read of the page table for it.
    frame_ns: int = 65
    walk_read_ns: int = 197
    # The smaller of that section's two estimates for the cache of the lowest directory.
    walk_cache_entries: int = 64
    # On Xeon E5, half of the reads over 256 pages miss: lat_dma_sweep_rd_rnd_64.csv in
    # github.com/pcie-bench/data.
    iotlb_entries: int = 128
    # 2,127 cycles, taken at the clock above: Table 1 of "rIOMMU" (Malka et al., ASPLOS 2015), as others
    # quote it. On the server in QEMU's docs/devel/migration/qpl-compression.rst, 70% take under 1 µs.
    invalidation_ns: int = 645
    # A lock changes hands once a step. This is a Xeon Gold 6242 in github.com/nviennot/core-to-core-latency.
    step_ns: int = 48
    # Half of the median round trip of RAMCloud's "echo100", in its clusterperf results of 24 November 2018.
    link_latency_ns: int = 1950
    # Intel's 82599: IXGBE_82599_RX_PB_SIZE in Linux.
    nic_buffer_kib: int = 512
    # The mean of 4 KiB reads at depth 1, in AnandTech's review of the Optane SSD DC P4800X.
    disk_latency_ns: int = 8900

    @classmethod
    def of(cls, inventory: Inventory) -> "Simulation":
        return cls(**{each.name: inventory.get(f"qemu_{each.name}", each.default) for each in fields(cls)})

    def of_link(self) -> tuple[int, ...]:
        """Gives the constants that the generator has too."""
        return self.clock_mhz, self.step_ns, self.link_latency_ns, self.nic_buffer_kib

    def mhz(self, role: str) -> int:
        return self.clock_mhz * (_GENERATOR_SPEED if role == "generator" else 1)

    def clock(self, role: str, counters: str) -> list[str]:
        """Takes the name of the file in which QEMU is to show its clock."""
        return ["-accel", "tcg", "-icount", f"mhz={self.mhz(role)},step={self.step_ns},counters={counters}"]

    def iommu(self, device: str) -> list[str]:
        """Takes QEMU's name for the IOMMU."""
        properties = {
            "iotlb-entries": self.iotlb_entries,
            "walk-cache-entries": self.walk_cache_entries,
            "walk-read-ns": self.walk_read_ns,
            "invalidation-ns": self.invalidation_ns,
        }
        return [
            word for name, value in properties.items() for word in ("-global", f"{device}.{name}={value}")
        ]

    def disk(self) -> list[str]:
        return ["-global", f"nvme.latency-ns={self.disk_latency_ns}"]

    def link(self, role: str, descriptor: int, bits_per_s: int) -> list[str]:
        """Gives one end of the link, as the back end `test`. Both hosts get the same, empty file."""
        wire = f"fd={descriptor},end={ROLES.index(role)},rate={bits_per_s},latency={self.link_latency_ns}"
        nic = f"frame-time={self.frame_ns if role == 'dut' else 0},buffer={self.nic_buffer_kib}K"
        return ["-netdev", f"simlink,id=test,{wire},{nic}"]


# A sweep can change any constant, to take away the cause of an effect.
VARIABLES = {
    each.name.upper(): Variable(
        values.word_or("usual", READERS[f"iommulab_qemu_{each.name}"]), neutral="usual"
    )
    for each in fields(Simulation)
}
