"""What tells one kernel from another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kernel:
    """The kernel that a boot must come up on."""

    id: str  # changes with its content
    release: str
    build: str  # as `uname -v` prints it
    command_line: str | None = None  # where it is not ours to choose
