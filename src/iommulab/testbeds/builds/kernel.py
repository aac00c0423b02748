"""Builds one kernel through Ansible, and caches it by its content."""

import logging
import re
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from iommulab.hosts import ansible
from iommulab.model import kernels
from iommulab.model.architectures import Architecture
from iommulab.support import cache, paths, text
from iommulab.support.errors import LabError
from iommulab.testbeds.builds import kernel_source
from iommulab.testbeds.builds.toolchain import check_controller
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import CONTROLLER, Inventory, InventoryHost

_log = logging.getLogger(__name__)

_SCRIPTS = ("compile", "configure", "unpack")


@dataclass(frozen=True)
class Builder:
    """One of the pair's own hosts, with Ansible's variables for it."""

    host: InventoryHost
    variables: Mapping[str, object]


class KernelBuild:
    """Builds a kernel for a guest, or with `server_config` a package for the server that runs that."""

    def __init__(
        self,
        name: str,
        inventory: Inventory,
        server_config: str | None = None,
        nic_driver: str = "",
        modules: Sequence[str] | None = None,
        architecture: Architecture | None = None,
    ) -> None:
        """Chooses the patches and fragments. A guest has QEMU's NICs built in, and that of `nic_driver`.

        A server's has only these `modules`, or else all of its configuration's.
        """
        self._modules, self._architecture = list(modules or ()), architecture or inventory.architecture
        self.name, self._inventory, self._server_config = name, inventory, server_config
        kernel = inventory.kernel(name)
        self._source = kernel_source.of_own_kernel(kernel) or kernel_source.of_inventory(inventory)
        patched, is_guest = kernel.base in kernels.PATCHED, server_config is None
        self._patches = sorted(paths.shipped("kernels/patches").glob("*.patch")) if patched else []
        self._patches += kernel.patches
        wanted = {
            "guest": is_guest,
            "server": not is_guest,
            "common": True,
            "lab": patched,
            "lab-guest": patched and is_guest,
            "debug": kernel.base == "lab-debug",
            "debug-guest": kernel.base == "lab-debug" and is_guest,
        }
        folders = paths.shipped("kernels/config"), paths.shipped(f"kernels/config/{self._architecture.name}")
        fragments = (folder / f"{part}.config" for part in wanted if wanted[part] for folder in folders)
        self._fragments = [file for file in fragments if file.exists()]
        drivers = paths.shipped("kernels/config/nic").glob("*.config")
        self._fragments += [file for file in drivers if file.stem == nic_driver]
        if inventory.get("kernel_config"):
            self._fragments.append(inventory.file("kernel_config"))

    def is_built(self) -> bool:
        return self._source.is_at_hand() and cache.has(self._folder())

    def build(self, scratch: Path, builder: Builder | None = None) -> Path:
        """Builds it unless cached. The folder has vmlinuz, config and, for a server, linux-image.deb."""
        self._source.fetch(scratch)
        folder = self._folder()
        return cache.fill(folder, lambda partial: self._make(partial, folder.name, scratch, builder))

    def _folder(self) -> Path:
        scripts = [*_SCRIPTS, *(["trim"] if self._modules else [])]
        role = [paths.shipped(f"roles/kernel_build/files/{name}") for name in scripts]
        steps = [*map(text.read, (*self._patches, *self._fragments, *role)), *self._modules]
        recipe = text.digest(self._source.content(), self._server_config, steps)
        return paths.cache() / "kernels" / f"{self.name}-{recipe[:12]}"

    def _make(self, output: Path, suffix: str, scratch: Path, builder: Builder | None) -> None:
        settings: dict[str, object] = {
            "kernel_build_source": str(self._source.tarball(scratch)),
            "kernel_build_patches": [str(_with_plain_line_ends(file, scratch)) for file in self._patches],
            "kernel_build_fragments": list(map(str, self._fragments)),
            "kernel_build_architecture": self._architecture.name,
            "kernel_build_modules": self._modules,
            "kernel_build_output": str(output),
            "kernel_build_suffix": f"-{suffix}",
        }
        if self._server_config is not None:
            (scratch / "server.config").write_text(self._server_config)
            settings |= {"kernel_build_base_config": str(scratch / "server.config"), "kernel_build_deb": True}
        named = self._inventory.get("kernel_builder")
        host = builder.host.name if builder else named if named != CONTROLLER else None
        if host:
            settings["kernel_builder"] = host
        else:
            folder = _prepare_controller(self._server_config is not None, self._architecture)
            settings["kernel_build_folder"] = str(folder)
        _log.info(f"building the {self.name} kernel on {host or 'the controller'}; this takes a while, once")
        began = time.monotonic()
        if builder:
            provision.play(
                "kernel_build", self._inventory, [(builder.host, builder.variables)], scratch, settings
            )
        else:
            ansible.run_playbook("kernel_build", scratch, [self._inventory.path] if host else [], settings)
        _log.info(f"built the {self.name} kernel in {text.duration(time.monotonic() - began)}")


def _with_plain_line_ends(patch: Path, scratch: Path) -> Path:
    """Copies a patch without an editor's BOM and CRLF, to a path that is safe for Ansible."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    copy = folder / re.sub(r"[^\w.+-]", "_", patch.name)
    # Any other byte must stay as it is, or the patch would not apply.
    copy.write_text(patch.read_text("utf-8-sig", "surrogateescape"), "utf-8", "surrogateescape")
    return copy


def _prepare_controller(for_server: bool, architecture: Architecture) -> Path:
    check = check_controller(for_server, architecture)
    if check.remedy:
        raise LabError(f"cannot build a kernel here: {check.remedy}")
    folder = paths.cache() / "build"
    # Only a killed build leaves its tree, and the cache's lock keeps other builds out.
    for abandoned in folder.glob("tree-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    return folder
