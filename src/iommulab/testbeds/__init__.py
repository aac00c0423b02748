"""The kinds of testbed. Only these modules know whether a host is a guest."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from iommulab.inventory import loading as inventories
from iommulab.inventory.loading import Inventory
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.qemu import QemuTestbed
from iommulab.testbeds.servers import ServersTestbed

KINDS: dict[str, type[Testbed]] = {"qemu": QemuTestbed, "servers": ServersTestbed}


def for_inventory(inventory: Inventory) -> Testbed:
    return KINDS[inventory.get("testbed", "servers")](inventory)


@contextmanager
def listed_in(path: Path | None) -> Iterator[list[Testbed]]:
    """One for each pair of an inventory, closed at the end."""
    with ExitStack() as stack:
        yield [stack.enter_context(closing(for_inventory(pair))) for pair in inventories.load_pairs(path)]


def folder_for(testbed: Testbed, scratch: Path) -> Path:
    """Its own part of the scratch folder."""
    folder = scratch / str(testbed.inventory.dut.pair_index)
    folder.mkdir(exist_ok=True)
    return folder
