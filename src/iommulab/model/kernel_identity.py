"""What tells one kernel from another."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kernel:
    """The kernel that a boot must come up on."""

    id: str  # changes with its content
    release: str
    build: str  # as `uname -v` prints it
    command_line: str | None = None  # where it is not ours to choose


def of_image(vmlinuz: Path) -> Kernel:
    content = vmlinuz.read_bytes()
    # The x86 boot protocol: offset 0x20e points, less 0x200, at "release (builder) #build".
    start = int.from_bytes(content[0x20E:0x210], "little") + 0x200
    banner = content[start : content.index(b"\0", start)].decode()
    return Kernel(hashlib.sha256(content).hexdigest()[:16], banner.split()[0], banner[banner.index("#") :])
