"""Whether the controller has what a kernel's build calls."""

import platform
import subprocess
from pathlib import Path

import yaml

from iommulab.model.architectures import DEFAULT_ARCHITECTURE, Architecture
from iommulab.support import paths, processes, text
from iommulab.support.checks import Check

_PROGRAMS = {name: name for name in ("bc", "bison", "ccache", "flex", "gcc", "make", "patch")} | {
    "xz": "xz-utils"
}
_HEADERS = {"stdio.h": "libc6-dev", "gelf.h": "libelf-dev", "openssl/evp.h": "libssl-dev"}


def packages(for_server: bool) -> list[str]:
    """Lists the packages that a build needs, as the role installs them on another host."""
    defaults = yaml.safe_load(text.read(paths.shipped("roles/kernel_build/defaults/main.yml")))
    for_package = defaults["kernel_build_deb_packages"] if for_server else []
    return [*defaults["kernel_build_packages"], *for_package]


def check_controller(for_server: bool = False, architecture: Architecture = DEFAULT_ARCHITECTURE) -> Check:
    """Checks for the build's tools. A server's kernel is a Debian package, which takes more of them."""
    limit = "only the distribution's kernel can be measured"
    role = yaml.safe_load(text.read(paths.shipped("roles/kernel_build/vars/main.yml")))
    target = role["kernel_build_targets"][architecture.name]
    if platform.machine() != architecture.name and not target["compiler_prefix"]:
        finding = f"{limit}, since this is {platform.machine()}"
        return Check("controller", "kernel build", "note", finding, "set iommulab_kernel_builder")
    missing = [package for name, package in _PROGRAMS.items() if not processes.find_program(name)]
    missing += [package for header, package in _HEADERS.items() if not Path("/usr/include", header).exists()]
    if not processes.find_program(f"{target['compiler_prefix']}gcc"):
        missing += target["packages"]
    if for_server:
        missing = sorted({*missing, *set(packages(for_server)) - _installed()})
    if not missing:
        return Check("controller", "kernel build", "ok", "its tools are installed")
    finding = f"{limit} without {', '.join(missing)}"
    return Check("controller", "kernel build", "note", finding, f"apt-get install {' '.join(missing)}")


def _installed() -> set[str]:
    """Lists the installed packages by dpkg's own account, since that is what dpkg-buildpackage asks."""
    if not (query := processes.find_program("dpkg-query")):
        return set()
    command = [query, "--show", "--showformat=${Package} ${db:Status-Status}\n"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return {line.split()[0] for line in lines if line.endswith(" installed")}
