"""What a run's own numbers must show of its controls."""

from collections import Counter

import pytest

from iommulab.instruments.controls import drops, offloads, page_pool
from iommulab.model.reading import Reading
from iommulab.support.errors import MismatchError, NotMeasurableError


def test_merged_frames_belie_lro_off():
    merged = Reading(series={"host": {"rx_bytes": [500, 210_500], "rx_packets": [5, 15]}})
    offloads.check_frame_sizes(merged, {"LRO": "on"}, 1500)
    with pytest.raises(MismatchError, match="21000 bytes"):
        offloads.check_frame_sizes(merged, {"LRO": "off"}, 1500)


def losses(dropped, sent_again):
    """The read-backs around 256 MiB of TCP, of which one packet in 100 is to be dropped."""
    before = drops.Losses(drops.Dropper(100, 0), {"OutSegs": 0, "RetransSegs": 0}, 1500, 0)
    after = drops.Losses(
        drops.Dropper(100, dropped), {"OutSegs": 144_000, "RetransSegs": sent_again}, 1500, 2**28
    )
    return dict.fromkeys(("dut", "generator"), before), dict.fromkeys(("dut", "generator"), after)


def test_induced_drops_must_show_in_the_filter_and_in_the_sender():
    assert drops.reading(*losses(700, 720)).metrics["tcp_retransmit_percent"] == 0.5
    with pytest.raises(MismatchError, match="each of 700 induced drops, found 3"):
        drops.reading(*losses(700, 3))
    with pytest.raises(MismatchError, match="one in 100 packets, found none"):
        drops.reading(*losses(0, 0))


def pools(received_bytes=0, **counters):
    return page_pool.Pools(page_pool.Report(Counter(counters), []), {"buffers": "huge"}, 1500, received_bytes)


@pytest.mark.parametrize(
    ("wanted", "found", "reason"),
    [
        (True, page_pool.Pools(None, {}, 1500, 0), "only the lab kernel can prove"),
        (True, pools(), "bypasses page_pool at MTU 1500"),
        (False, pools(pages_in_use=1), "cannot receive without page_pool"),
    ],
)
def test_a_receive_path_other_than_the_one_asked_for_is_not_measurable(wanted, found, reason):
    with pytest.raises(NotMeasurableError, match=reason):
        page_pool.verify(wanted, found, "the NIC")


def test_huge_pages_must_have_had_room_for_what_was_received():
    assert page_pool.reading(pools(), pools(2**20, huge_parts=256)).metrics["huge_fallback_percent"] == 0
    with pytest.raises(NotMeasurableError, match="only 10 parts"):
        page_pool.reading(pools(), pools(2**20, huge_parts=10))
    with pytest.raises(NotMeasurableError, match="3 huge pages short"):
        page_pool.reading(pools(), pools(2**20, huge_parts=256, pool_shortfall=3))


def test_only_a_driver_that_needs_xdp_gets_it_and_only_where_it_helps():
    assert [page_pool.needs_xdp(driver, 1500, {}) for driver in ("vmxnet3", "mlx5_core")] == [True, False]
    with pytest.raises(NotMeasurableError, match="above MTU 3050"):
        page_pool.needs_xdp("vmxnet3", 9000, {})
