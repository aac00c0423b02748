"""The kernels of a DUT that is a server: what goes into them, and which machine builds them."""

import functools
import subprocess
from contextlib import suppress
from pathlib import Path

from iommulab.builds import kernel_modules, toolchain
from iommulab.builds.kernel import Builder, KernelBuild
from iommulab.inventory import provision
from iommulab.inventory.loading import CONTROLLER, Inventory
from iommulab.remote.ssh import ENVIRONMENT
from iommulab.support import shell_files
from iommulab.support.checks import Check, require
from iommulab.support.errors import LabError
from iommulab.testbeds.servers import needs
from iommulab.testbeds.servers.server import Server

_FOLDER = "/var/cache/iommulab/build"
_LEAST_FREE_KIB = 4 << 20
# Mainline's modes are measured while the controller builds, but not while the generator does.
_LEAST_SPEED_UP = 2
_PACE = shell_files.call(__file__, "time_cores.sh")


class ServerKernels:
    def __init__(self, inventory: Inventory, dut: Server, generator: Server) -> None:
        self._inventory, self._dut, self._generator = inventory, dut, generator

    def recipe(self, name: str) -> KernelBuild:
        """The first call asks the DUT, which must then run its own kernel."""
        config, chosen = self._base
        return KernelBuild(name, self._inventory, config, modules=chosen)

    def are_built_on_controller(self) -> bool:
        return self._inventory.get("kernel_builder", CONTROLLER) == CONTROLLER and not self._generator_builds

    def build(self, name: str, scratch: Path) -> Path:
        recipe, generator = self.recipe(name), self._generator
        if recipe.is_built() or self.are_built_on_controller():
            return recipe.build(scratch)
        named = self._inventory.get("kernel_builder", generator.name)
        for server in (self._dut, generator):
            if server.name == named and not server.is_held():
                require([needs.campaign(server)])
                server.hold()  # so that no campaign measures there meanwhile
        if not self._generator_builds:
            return recipe.build(scratch)
        variables = provision.host_variables(generator.listed, generator.endpoint, "")
        builder = Builder(generator.listed, variables | {"kernel_build_folder": _FOLDER})
        try:
            return recipe.build(scratch, builder)
        finally:
            with suppress(LabError):
                generator.endpoint.run(f"rm -rf {_FOLDER}; rmdir {Path(_FOLDER).parent} || true", root=True)

    def check(self) -> Check:
        if self.are_built_on_controller():
            return toolchain.check_controller(for_server=True)
        if not self._generator_builds:
            builder = self._inventory.get("kernel_builder")
            return Check(builder, "kernel build", "note", "it builds the kernels", "a run installs the tools")
        name = self._generator.name
        if absent := self._generator.survey.lacking(toolchain.packages(for_server=True)):
            finding = f"it builds the kernels, and has no {', '.join(absent)}"
            remedy = f"a run installs them, unless you set iommulab_kernel_builder: {CONTROLLER}"
            return Check(name, "kernel build", "note", finding, remedy)
        return Check(name, "kernel build", "ok", "it builds the kernels, and has the tools")

    @functools.cached_property
    def _base(self) -> tuple[str, list[str] | None]:
        endpoint = self._dut.endpoint
        config = endpoint.run("cat /boot/config-$(uname -r) 2>/dev/null || zcat /proc/config.gz")
        asked = self._inventory.get("kernel_modules", ())
        return config, kernel_modules.choose(config, kernel_modules.in_use(endpoint), asked)

    @functools.cached_property
    def _generator_builds(self) -> bool:
        """Where the inventory names no builder."""
        generator = self._generator
        if self._inventory.get("kernel_builder") or not generator.survey["sudo"]:
            return False
        is_measuring = generator.survey["holder"] and not generator.is_held()
        if is_measuring or int(generator.survey["free_kib"]) < _LEAST_FREE_KIB:
            return False
        if toolchain.check_controller(for_server=True).remedy:
            return True
        here = subprocess.check_output(["bash", "-c", f"{ENVIRONMENT}\n{_PACE}"], text=True)
        return _pace(generator.endpoint.run(_PACE)) > _LEAST_SPEED_UP * _pace(here)


def _pace(printed: str) -> float:
    jobs, began, ended = map(float, printed.split())
    return jobs / (ended - began)
