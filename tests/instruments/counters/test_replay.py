"""The replay of translations, against a plain LRU of each size."""

import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from iommulab.testbeds.qemu.iotlb_replay import Replay
from iommulab.testbeds.qemu.trace import TraceCounter

SMALL, HUGE = 2**12, 2**21

addresses = st.builds(lambda huge, small, byte: huge * HUGE + small * SMALL + byte, *[st.integers(0, 3)] * 3)
translations = st.tuples(st.just("translate"), addresses, st.booleans())
invalidations = st.tuples(st.just("invalidate"), addresses, st.sampled_from([0, 0, 1, 9, 10]))
traces = st.lists(st.one_of(*[translations] * 6, invalidations), min_size=20, max_size=80)


def plain_lru_misses(trace, entries):
    held, misses = [], 0
    for event, address, detail in trace:
        if event == "translate":
            size = HUGE if detail else SMALL
            page = range(address - address % size, address - address % size + size)
            misses += page not in held
            held = [page, *(other for other in held if other != page)][:entries]
        else:
            size = SMALL << detail
            start = address - address % size
            held = [page for page in held if page.stop <= start or page.start >= start + size]
    return misses


@settings(max_examples=150)
@given(traces, st.integers(1, 8))
def test_one_pass_gives_the_misses_of_every_size(trace, largest):
    replay = Replay(largest)
    for event, *arguments in trace:
        getattr(replay, event)(*arguments)
    sizes = range(1, largest + 1)
    assert [replay.misses(size) for size in sizes] == [plain_lru_misses(trace, size) for size in sizes]


def hit(address, entry=0x2A1003):
    return b"vtd_iotlb_page_hit IOTLB page hit sid 0x8 iova 0x%x slpte 0x%x domain 0x4\n" % (address, entry)


def test_the_trace_gives_the_replay_its_page_sizes_and_invalidations():
    def misses_after(*lines):
        counter.feed(b"".join(lines))
        return counter.totals()["replay_misses"]

    counter, huge = TraceCounter(0x8, entries=2), 0x200083
    assert misses_after(hit(HUGE, huge), hit(HUGE + 5 * SMALL, huge), hit(SMALL), hit(SMALL + 9)) == 2
    other = b"vtd_inv_desc_iotlb_domain iotlb invalidate whole domain 0x5\n"
    assert misses_after(other, hit(SMALL), hit(HUGE, huge)) == 2
    part = b"vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x4 addr 0x201000 mask 0x0\n"
    assert misses_after(part, hit(SMALL), hit(HUGE, huge)) == 3
    assert misses_after(b"vtd_inv_desc_iotlb_global iotlb invalidate global\n", hit(SMALL)) == 4
    assert misses_after(hit(2 * SMALL), hit(3 * SMALL), hit(SMALL)) == 7
    assert counter.misses_by_size()[4] == 6


def test_memory_does_not_grow_with_the_trace():
    def peak_after(laps):
        for _ in range(laps):
            counter.feed(b"".join(hit(next(pages) * SMALL) for _ in range(1000)))
        return tracemalloc.get_traced_memory()[1]

    counter, pages = TraceCounter(0x8), iter(range(1, 10**9))
    tracemalloc.start()
    try:
        assert 1.1 * peak_after(20) > peak_after(60)
    finally:
        tracemalloc.stop()
