"""Replays a device's translations through fully associative LRU IOTLBs of every size at once."""

from collections import Counter

DEFAULT_ENTRIES = 64
CURVE_ENTRIES = tuple(2**power for power in range(2, 13))

_PAGE_SHIFT, _HUGE_SHIFT = 12, 21
_FREE = -1


class Replay:
    """Keeps Mattson's stack: an IOTLB of n entries holds its top n, so one depth decides for all sizes.

    An invalidated entry leaves a free slot in its place, as it does in each of those IOTLBs. Memory is
    bounded by the largest size.
    """

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._stack: list[int] = []  # the most recent first
        self._present: set[int] = set()
        self._free_slots = 0
        self._hits_at: Counter[int] = Counter()
        self._translations = 0

    def translate(self, address: int, huge: bool) -> int:
        """Returns the entries that an IOTLB must exceed to have it."""
        entry, stack = _entry(address, huge), self._stack
        self._translations += 1
        if entry in self._present:
            depth = stack.index(entry)
            self._hits_at[depth] += 1
            if not depth:
                return depth
            stack[depth] = _FREE
        else:
            depth = self._largest
            self._present.add(entry)
            if len(stack) == self._largest and not self._free_slots:
                self._present.remove(stack.pop())
            if not self._free_slots:
                stack.insert(0, entry)
                return depth
            self._free_slots -= 1
        del stack[stack.index(_FREE)]
        stack.insert(0, entry)
        return depth

    def invalidate(self, address: int, pages_order: int) -> None:
        """Drops an aligned range of 2**pages_order small pages, and any huge page that overlaps it."""
        size = 1 << (_PAGE_SHIFT + pages_order)
        start = address & -size
        if size >> _PAGE_SHIFT <= len(self._present):
            pages = range(start, start + size, 1 << _PAGE_SHIFT)
            doomed = self._present.intersection(
                _entry(page, huge) for page in pages for huge in (False, True)
            )
        else:
            doomed = {entry for entry in self._present if _overlaps(entry, start, size)}
        for entry in doomed:
            self._stack[self._stack.index(entry)] = _FREE
        self._present -= doomed
        self._free_slots += len(doomed)

    def flush(self) -> None:
        self._stack.clear()
        self._present.clear()
        self._free_slots = 0

    def misses(self, entries: int) -> int:
        assert entries <= self._largest
        return self._translations - sum(hits for depth, hits in self._hits_at.items() if depth < entries)


def _entry(address: int, huge: bool) -> int:
    """Makes an entry of the page's first address, with its size in the lowest bit."""
    shift = _HUGE_SHIFT if huge else _PAGE_SHIFT
    return address >> shift << shift | huge


def _overlaps(entry: int, start: int, size: int) -> bool:
    first = entry & ~1
    return first < start + size and start < first + (1 << (_HUGE_SHIFT if entry & 1 else _PAGE_SHIFT))
