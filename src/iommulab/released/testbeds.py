"""The testbed of release 0.1, which was one object both before and after it was opened."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from iommulab.inventory import loading
from iommulab.inventory.loading import Inventory
from iommulab.remote.ssh import Endpoint
from iommulab.support.checks import Check
from iommulab.support.messages import accepts_say
from iommulab.testbeds import catalogue, unopened
from iommulab.testbeds.opened import OpenTestbed
from iommulab.testbeds.servers.opened import OpenServers


class Testbed:
    """What it lacks is looked up in the open testbed, if there is one, and then in the unopened one."""

    __test__ = False

    kind: ClassVar[str]
    _unopened: unopened.Testbed
    _opened: OpenTestbed | None

    def __init__(self, inventory: Inventory) -> None:
        vars(self).update(_unopened=catalogue.KINDS[self.kind](inventory), _opened=None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened if hasattr(self._opened, name) else self._unopened, name)

    def __setattr__(self, name: str, value: object) -> None:
        owners = [owner for owner in (self._unopened, self._opened) if hasattr(owner, name)]
        for owner in owners:
            setattr(owner, name, value)
        if not owners:
            super().__setattr__(name, value)

    @accepts_say
    def open(self, scratch: Path) -> OpenTestbed:
        self._opened = self._unopened.open(scratch)
        return self._opened

    def checks(self, scratch: Path) -> list[Check]:
        return self._unopened.examine(scratch).checks

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        return (
            self._opened.builds.pending(kernels) if self._opened else self._unopened.pending_builds(kernels)
        )

    @accepts_say
    def build_kernel(self, name: str, scratch: Path, install: bool = False) -> Path:
        if isinstance(self._opened, OpenServers):
            return self._opened.install_kernel(name) if install else self._opened.builds.kernel(name)
        return self._unopened.build_kernels([name], scratch, install)[0]

    @accepts_say
    def guest_kernel(self, name: str, scratch: Path) -> Path:
        return (self._opened or self.open(scratch)).builds.guest_kernel(name)

    @accepts_say
    def guest_image(self, scratch: Path) -> Path:
        return (self._opened or self.open(scratch)).builds.guest_image()

    @accepts_say
    def prepare(
        self, endpoints: Mapping[str, Endpoint], scratch: Path | None = None
    ) -> dict[str, dict[str, str]]:
        assert self._opened, "the testbed is not open"
        return self._opened.prepare(endpoints)

    @accepts_say
    def restore(self, scratch: Path) -> list[str]:
        return self._unopened.restore(scratch)

    def close(self) -> None:
        if self._opened:
            self._opened.close()


class QemuTestbed(Testbed):
    kind = "qemu"
    emulated = True


class ServersTestbed(Testbed):
    kind = "servers"


KINDS: dict[str, type[Testbed]] = {"qemu": QemuTestbed, "servers": ServersTestbed}


def for_inventory(inventory: Inventory) -> Testbed:
    return KINDS[inventory.get("testbed", "servers")](inventory)


@contextmanager
def listed_in(path: Path | None) -> Iterator[list[Testbed]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(for_inventory(pair))) for pair in loading.load_pairs(path)]
