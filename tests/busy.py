"""Keeps every core of this machine busy, to show that a count does not depend on the load."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from iommulab.support import processes


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(processes.stop, processes.start_tethered(["sh", "-c", "while :; do :; done"]))
        yield
