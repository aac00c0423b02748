from collections import Counter

import pytest

from iommulab.instruments.controls import domain
from iommulab.support.errors import MismatchError
from iommulab_analysis.catalogue import drivers

PAYLOAD = 10 << 20


@pytest.mark.parametrize("design", ["shadow", "bounce", "batched"])
def test_a_run_whose_payload_went_past_its_design_fails(design):
    with pytest.raises(MismatchError):
        domain.buffer_metrics(design, Counter(copies=3, copied_bytes=4096), PAYLOAD)


def test_whole_pages_do_not_bounce_for_an_untrusted_device():
    assert domain.buffer_metrics("untrusted", Counter(), PAYLOAD)["copied_percent"] == 0


@pytest.mark.parametrize(
    ("driver", "variables", "cause"),
    [
        ("mlx5_core", {}, "mlx5_core does not"),
        ("vmxnet3", {"RX_LAYOUT": "half-page"}, "would leave a window"),
    ],
)
def test_batches_are_refused_where_they_cannot_be_had_without_a_window(driver, variables, cause):
    assert cause in drivers.why_not_batched(driver, variables)


@pytest.mark.parametrize("design", ["shadow", "bounce", "untrusted"])
def test_a_run_fails_if_a_map_found_no_buffer(design):
    with pytest.raises(MismatchError, match=f"maps for which {design} had no buffer"):
        domain.buffer_metrics(design, Counter(copied_bytes=PAYLOAD, failed_maps=1), PAYLOAD)


def test_each_design_has_its_own_memory_on_record():
    counts = Counter(copies=5, held_bytes_on_0=0, held_bytes_on_1=8192, bounce_bytes_on_0=1 << 30)
    assert domain.bytes_by_node("shadow", counts) == {"1": 8192}
    assert domain.bytes_by_node("bounce", counts) == {"0": 1 << 30}
