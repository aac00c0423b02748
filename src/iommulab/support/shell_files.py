"""Loads the bash programs that lie beside the module that sends them to a host."""

import functools
import shlex
from pathlib import Path


def call(module_file: str, name: str, *arguments: object) -> str:
    """Gives a script that runs the program with these arguments, with no fork: emulators fork slowly."""
    return f"set -- {shlex.join(map(str, arguments))}\n{program(module_file, name)}"


@functools.cache
def program(module_file: str, name: str) -> str:
    return Path(module_file).with_name(name).read_text(encoding="utf-8").rstrip()
