"""Finds QEMU's version, and whether KVM really works."""

import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from iommulab.model.architectures import DEFAULT_ARCHITECTURE, Architecture
from iommulab.support import processes, text
from iommulab.support.errors import LabError


def version(architecture: Architecture) -> str:
    if not shutil.which(qemu := architecture.qemu):
        raise LabError(f"{qemu} is not installed: apt-get install {architecture.qemu_package}")
    banner = subprocess.run([qemu, "--version"], capture_output=True, text=True, check=False).stdout
    match = re.search(r"version (\S+)", banner)
    return match[1] if match else "unknown"


def why_not_kvm(architecture: Architecture) -> str | None:
    """Says what rules KVM out, short of trying it."""
    if platform.machine() != architecture.name:
        return f"the guests are {architecture.name}, and this machine is {platform.machine()}"
    if not re.search(rf"\b({architecture.kvm_flags})\b", text.read(Path("/proc/cpuinfo"))):
        return f"the processor has no {architecture.kvm_flags.replace('|', ' or ')} flag"
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "this user cannot open /dev/kvm"
    return None


def boots(
    kernel: Path, accelerator: str, seconds: float = 15, architecture: Architecture = DEFAULT_ARCHITECTURE
) -> bool:
    """Whether Linux gets as far as looking for its root. Firmware can run under a KVM where Linux cannot."""
    machine, console = architecture.qemu_machine(accelerator, False), f"console={architecture.serial_console}"
    # fmt: off
    argv = [
        architecture.qemu, *machine, "-m", "256", "-nodefaults", "-display", "none",
        "-no-reboot", "-serial", "stdio", "-kernel", str(kernel), "-append", f"{console} quiet panic=-1",
    ]
    # fmt: on
    with processes.start_tethered(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as qemu:
        try:
            with suppress(subprocess.TimeoutExpired):
                return b"Unable to mount root" in qemu.communicate(timeout=seconds)[0]
            return False
        finally:
            qemu.kill()


def choose(asked: str, kernel: Path, architecture: Architecture = DEFAULT_ARCHITECTURE) -> str:
    if asked == "tcg":
        return "tcg"
    obstacle = why_not_kvm(architecture)
    if not obstacle and not boots(kernel, "kvm", architecture=architecture):
        obstacle = "Linux does not boot under it"
    if obstacle and asked == "kvm":
        raise LabError(f"iommulab_qemu_accelerator is kvm, but {obstacle}")
    return "tcg" if obstacle else "kvm"
