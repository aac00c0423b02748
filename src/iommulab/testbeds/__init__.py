"""The kinds of testbed. Only these modules know whether a host is a guest."""

from iommulab.inventory import Inventory
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.qemu import QemuTestbed
from iommulab.testbeds.servers import ServersTestbed


def for_inventory(inventory: Inventory) -> Testbed:
    kinds: dict[str, type[Testbed]] = {"qemu": QemuTestbed, "servers": ServersTestbed}
    return kinds[inventory.get("testbed", "servers")](inventory)
