"""Lists every kind of testbed, by the name that `iommulab_testbed` gives it."""

from pathlib import Path

from iommulab.testbeds.base import Estimates, Testbed
from iommulab.testbeds.inventory import loading
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu.testbed import QemuTestbed
from iommulab.testbeds.servers.testbed import ServersTestbed

KINDS: dict[str, type[Testbed]] = {"qemu": QemuTestbed, "servers": ServersTestbed}


def for_inventory(inventory: Inventory, estimates: Estimates | None = None) -> Testbed:
    return KINDS[inventory.get("testbed", "servers")](inventory, estimates)


def listed_in(path: Path | None) -> list[Testbed]:
    """Gives a testbed for each pair of an inventory."""
    return [for_inventory(pair) for pair in loading.load_pairs(path)]


def folder_for(testbed: Testbed, scratch: Path) -> Path:
    """Makes its own part of the scratch folder."""
    folder = scratch / str(testbed.inventory.dut.pair_index)
    folder.mkdir(exist_ok=True)
    return folder
