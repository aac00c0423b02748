"""Waits and samples by a testbed's clock, which may be simulated and then runs at a changing pace."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from iommulab.support.errors import LabError

Clock = Callable[[], float]  # gives seconds, as time.monotonic does
Taken = TypeVar("Taken")

_SHORTEST_WAIT_SECONDS = 0.005


def wait(event: threading.Event, seconds: float, clock: Clock) -> bool:
    """Waits as `event.wait` does. The clock must not outrun real time for long."""
    end = clock() + seconds
    while (left := end - clock()) > 0:
        if event.wait(max(left, _SHORTEST_WAIT_SECONDS)):
            break
    return event.is_set()


@contextmanager
def sampling(take: Callable[[], Taken], period: float, clock: Clock) -> Iterator[list[Taken]]:
    """Takes a sample before the context, after it, and in each period."""
    taken, ended = [take()], threading.Event()

    def follow() -> None:
        with suppress(LabError):  # the last sample then fails too
            while not wait(ended, period, clock):
                taken.append(take())

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield taken
    finally:
        ended.set()
        follower.join()
    taken.append(take())
