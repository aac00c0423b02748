"""What is built for the pair of guests. Their kernels also serve the DUT's own guests."""

from collections.abc import Sequence
from pathlib import Path

from iommulab.model.own_kernels import OwnKernel
from iommulab.testbeds.base import Builds
from iommulab.testbeds.builds import packaged_kernel
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.inventory.loading import Inventory


def pending(inventory: Inventory, kernels: Sequence[str]) -> list[str]:
    image = Image.of(inventory)
    found = [] if image.is_built() else [f"the Debian {image.release} guest image"]
    built = (name for name in kernels if not inventory.own_kernels.get(name, OwnKernel()).is_ready_made)
    return found + [f"the {name} kernel" for name in built if not KernelBuild(name, inventory).is_built()]


class GuestBuilds(Builds):
    def __init__(self, inventory: Inventory, scratch: Path) -> None:
        self._inventory, self._scratch = inventory, scratch

    def pending(self, kernels: Sequence[str]) -> list[str]:
        return pending(self._inventory, kernels)

    def kernel(self, name: str) -> Path:
        if package := self._inventory.own_kernels.get(name, OwnKernel()).package:
            return packaged_kernel.for_guest(
                name, package, self.guest_image(), self._inventory.architecture, self._scratch
            )
        return KernelBuild(name, self._inventory).build(self._scratch)

    def guest_kernel(self, name: str) -> Path:
        return self.kernel(name)

    def guest_image(self) -> Path:
        image = Image.of(self._inventory)
        image.build(self._scratch)
        return image.folder
