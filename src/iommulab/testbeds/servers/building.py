"""Builds for a DUT that is a server: chooses what goes into its kernels, and which machine builds them."""

import base64
import functools
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from iommulab.hosts.ssh import ENVIRONMENT
from iommulab.model import kernels
from iommulab.model.architectures import ARCHITECTURES
from iommulab.support import shell_files
from iommulab.support.checks import Check, require
from iommulab.support.errors import InputError, LabError
from iommulab.testbeds.base import Builds
from iommulab.testbeds.builds import kernel_modules, packaged_kernel, toolchain
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.builds.kernel import Builder, KernelBuild
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import CONTROLLER, Inventory
from iommulab.testbeds.servers import host_checks
from iommulab.testbeds.servers.pair import ServerPair

_FOLDER = "/var/cache/iommulab/build"
_LEAST_FREE_KIB = 4 << 20
# Mainline's modes are measured while the controller builds, but not while the generator does.
_LEAST_SPEED_UP = 2
_PACE = shell_files.call(__file__, "time_cores.sh")


class ServerBuilds(Builds):
    def __init__(self, inventory: Inventory, pair: ServerPair, scratch: Path) -> None:
        super().__init__(inventory, scratch)
        self._dut, self._generator = pair.dut, pair.generator
        self._architecture = ARCHITECTURES[pair.dut.survey["machine"]]
        # Now, while the DUT has its NIC, which a guest's host does not.
        self._nic_driver = pair.dut.nic.driver if pair.dut.nic else ""
        self._folders: dict[str, Path] = {}

    def pending(self, kernels: Sequence[str]) -> list[str]:
        built = (name for name in kernels if not self._inventory.kernel(name).is_ready_made)
        return [f"the {name} kernel" for name in built if not self._recipe(name).is_built()]

    def kernel(self, name: str) -> Path:
        if name not in self._folders:
            make = self._ready_made if self._inventory.kernel(name).is_ready_made else self._build
            self._folders[name] = make(name)
        return self._folders[name]

    def guest_kernel(self, name: str) -> Path:
        return self._guest_recipe(name).build(self._scratch)

    def beside_measurements(self, config: BootConfig) -> Callable[[], None] | None:
        if self._inventory.get("kernel_builder", CONTROLLER) != CONTROLLER:
            return None  # that host may be one that measures
        return functools.partial(self._build_for, config) if self._waits_for_controller(config) else None

    def check(self) -> Check:
        """Whether the machine that would build a kernel has the tools."""
        if self._is_controller_building():
            return toolchain.check_controller(True, self._architecture)
        if not self._generator or not self._generator_builds:
            builder = self._inventory.get("kernel_builder")
            return Check(builder, "kernel build", "note", "it builds the kernels", "a run installs the tools")
        name = self._generator.name
        if absent := self._generator.survey.lacking(toolchain.packages(for_server=True)):
            finding = f"it builds the kernels, and has no {', '.join(absent)}"
            remedy = f"a run installs them, unless you set iommulab_kernel_builder: {CONTROLLER}"
            return Check(name, "kernel build", "note", finding, remedy)
        return Check(name, "kernel build", "ok", "it builds the kernels, and has the tools")

    def _waits_for_controller(self, config: BootConfig) -> bool:
        to_build = kernels.built_among([config.kernel])
        if not config.hypervisor:
            return bool(self.pending(to_build)) and self._is_controller_building()
        if config.rules.pending_builds():
            return True
        if not config.has_guest:
            return False
        has_kernel = all(self._guest_recipe(name).is_built() for name in to_build)
        return not has_kernel or not Image.of(self._inventory).is_built()

    def _build_for(self, config: BootConfig) -> None:
        if not config.hypervisor:
            self.kernel(config.kernel)
        config.rules.host_files(self._scratch)
        if config.has_guest:
            self.guest_image()
            if kernels.is_built(config.kernel):
                self.guest_kernel(config.kernel)

    def _guest_recipe(self, name: str) -> KernelBuild:
        return KernelBuild(name, self._inventory, nic_driver=self._nic_driver)

    def _recipe(self, name: str) -> KernelBuild:
        """Gives a kernel's recipe. The first call asks the DUT, which must then run its own kernel."""
        config, chosen = self._base
        return KernelBuild(name, self._inventory, config, modules=chosen, architecture=self._architecture)

    def _ready_made(self, name: str) -> Path:
        """Makes a folder with a ready-made kernel's image, to identify it, and any package to install."""
        kernel, folder = self._inventory.own_kernels[name], self._scratch / f"kernel-{name}"
        folder.mkdir(exist_ok=True)
        if kernel.package:
            packaged_kernel.extract_image(kernel.package, folder)
        else:
            image = f"/boot/vmlinuz-{kernel.release}"
            if not (content := self._dut.endpoint.run(f"[ ! -e {image} ] || base64 {image}", root=True)):
                releases = self._dut.endpoint.run("ls /boot | sed -n 's/^vmlinuz-//p'", root=True).split()
                raise InputError(
                    f"--kernel {name}: {kernel.release} is no file, "
                    f"and {self._dut.name} has only {', '.join(releases)}"
                )
            (folder / "vmlinuz").write_bytes(base64.b64decode(content))
        packaged_kernel.check_image(name, folder, self._architecture)
        return folder

    def _is_controller_building(self) -> bool:
        return self._inventory.get("kernel_builder", CONTROLLER) == CONTROLLER and not self._generator_builds

    def _build(self, name: str) -> Path:
        recipe, generator, scratch = self._recipe(name), self._generator, self._scratch
        if recipe.is_built() or self._is_controller_building():
            return recipe.build(scratch)
        named = self._inventory.get("kernel_builder", generator and generator.name)
        for server in (self._dut, generator):
            if server and server.name == named and not server.is_held():
                require([host_checks.campaign(server)])
                server.hold()  # so that no campaign measures there meanwhile
        if not generator or not self._generator_builds:
            return recipe.build(scratch)
        variables = provision.host_variables(generator.listed, generator.endpoint, "")
        builder = Builder(generator.listed, variables | {"kernel_build_folder": _FOLDER})
        try:
            return recipe.build(scratch, builder)
        finally:
            with suppress(LabError):
                generator.endpoint.run(f"rm -rf {_FOLDER}; rmdir {Path(_FOLDER).parent} || true", root=True)

    @functools.cached_property
    def _base(self) -> tuple[str, list[str] | None]:
        endpoint = self._dut.endpoint
        config = endpoint.run("cat /boot/config-$(uname -r) 2>/dev/null || zcat /proc/config.gz")
        asked = self._inventory.get("kernel_modules", ())
        return config, kernel_modules.choose(config, kernel_modules.in_use(endpoint), asked)

    @functools.cached_property
    def _generator_builds(self) -> bool:
        """Whether the generator is the better builder, where the inventory names none."""
        generator = self._generator
        if self._inventory.get("kernel_builder") or not generator or not generator.survey["sudo"]:
            return False
        if generator.survey["machine"] != self._architecture.name:
            return False
        is_measuring = generator.survey["holder"] and not generator.is_held()
        if is_measuring or int(generator.survey["free_kib"]) < _LEAST_FREE_KIB:
            return False
        if toolchain.check_controller(True, self._architecture).remedy:
            return True
        here = subprocess.check_output(["bash", "-c", f"{ENVIRONMENT}\n{_PACE}"], text=True)
        return _pace(generator.endpoint.run(_PACE)) > _LEAST_SPEED_UP * _pace(here)


def _pace(printed: str) -> float:
    jobs, began, ended = map(float, printed.split())
    return jobs / (ended - began)
