"""Which QEMU this is, and whether KVM really works."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from iommulab.hardware.catalogue import DEFAULT_ARCHITECTURE
from iommulab.support import processes, text
from iommulab.support.errors import LabError

QEMU = DEFAULT_ARCHITECTURE.qemu


def version() -> str:
    if not shutil.which(QEMU):
        raise LabError(f"{QEMU} is not installed: apt-get install qemu-system-x86")
    banner = subprocess.run([QEMU, "--version"], capture_output=True, text=True, check=False).stdout
    match = re.search(r"version (\S+)", banner)
    return match[1] if match else "unknown"


def why_not_kvm() -> str | None:
    """What rules KVM out, short of trying it."""
    if not re.search(r"\b(vmx|svm)\b", text.read(Path("/proc/cpuinfo"))):
        return "the processor has no vmx or svm flag"
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "this user cannot open /dev/kvm"
    return None


def boots(kernel: Path, accelerator: str, seconds: float = 15) -> bool:
    """Whether Linux gets as far as looking for its root. Firmware can run under a KVM where Linux cannot."""
    board, console = DEFAULT_ARCHITECTURE.qemu_board, f"console={DEFAULT_ARCHITECTURE.serial_console}"
    # fmt: off
    argv = [
        QEMU, "-accel", accelerator, "-machine", board, "-m", "256", "-nodefaults", "-display", "none",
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


def choose(asked: str, kernel: Path) -> str:
    if asked == "tcg":
        return "tcg"
    obstacle = why_not_kvm() or (None if boots(kernel, "kvm") else "Linux does not boot under it")
    if obstacle and asked == "kvm":
        raise LabError(f"iommulab_qemu_accelerator is kvm, but {obstacle}")
    return "tcg" if obstacle else "kvm"
