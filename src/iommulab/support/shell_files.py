"""Bash programs that lie beside the module that sends them to a host."""

import functools
import shlex
from pathlib import Path


def call(module_file: str, name: str, *arguments: object) -> str:
    """A script that runs the program with these arguments. It forks nothing, which is slow on an emulator."""
    return f"set -- {shlex.join(map(str, arguments))}\n{program(module_file, name)}"


@functools.cache
def program(module_file: str, name: str) -> str:
    return Path(module_file).with_name(name).read_text(encoding="utf-8").rstrip()
