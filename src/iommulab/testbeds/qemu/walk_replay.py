"""Replays the page walks of IOTLB misses through caches of the page table's upper levels."""

DEFAULT_ENTRIES = 64

_PAGE_SHIFT = 12
# An entry of each level covers 2 MiB, 1 GiB and 512 GiB. The lowest comes first.
_SHIFTS = (21, 30, 39)


class WalkCaches:
    """Keeps an LRU for each level of a four-level table. A walk reads one entry per level below a hit."""

    def __init__(self, entries: int) -> None:
        self._entries = entries
        self._levels: dict[int, dict[int, None]] = {shift: {} for shift in _SHIFTS}  # the oldest first
        self.reads = 0

    def walk(self, address: int, huge: bool) -> None:
        self.reads += 1  # the leaf
        for shift in _SHIFTS[1:] if huge else _SHIFTS:
            level, region = self._levels[shift], address >> shift
            is_hit = region in level
            level.pop(region, None)
            level[region] = None
            if is_hit:
                return
            self.reads += 1
            if len(level) > self._entries:
                del level[next(iter(level))]

    def invalidate(self, address: int, pages_order: int) -> None:
        """Drops every entry above the range, as an invalidation does without the hint of leaves only."""
        size = 1 << (_PAGE_SHIFT + pages_order)
        first, last = address & -size, address | (size - 1)
        for shift, level in self._levels.items():
            for region in [cached for cached in level if first >> shift <= cached <= last >> shift]:
                del level[region]

    def flush(self) -> None:
        for level in self._levels.values():
            level.clear()
