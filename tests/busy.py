"""Keeps this machine busy, to show that a simulated result does not depend on the load."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from iommulab.support import processes


@contextmanager
def spinning(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(processes.stop, processes.start_tethered(["sh", "-c", "while :; do :; done"]))
        yield
