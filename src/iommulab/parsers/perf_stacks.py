"""Parses `perf report --fields period,comm --call-graph folded`: each program, and then its stacks."""

import re
from collections import Counter

from iommulab_analysis.catalogue.stacks import USER

_PROGRAM = re.compile(r" +(\d+) +(\S.*?) *")
_STACK = re.compile(r"(\d+) (\S.*)")
# Threads of one kind differ only in their CPU or their number.
_NUMBERED = re.compile(r"^(swapper|ksoftirqd|kworker|migration|irq|napi)/.*")


def parse(output: str) -> dict[str, int]:
    """Gives each stack's weight, by `program;caller;callee`. What has no stack ran outside the kernel."""
    folded: Counter[str] = Counter()
    program = ""
    for line in output.splitlines():
        if heading := _PROGRAM.fullmatch(line):
            program = _NUMBERED.sub(r"\1", heading[2]).replace(";", ":")
            folded[f"{program};{USER}"] += int(heading[1])
        elif program and (stack := _STACK.fullmatch(line)):
            folded[f"{program};{stack[2]}"] += int(stack[1])
            folded[f"{program};{USER}"] -= int(stack[1])
    return dict(sorted((+folded).items()))
