"""Today's designs, by QEMU's own count of what their NIC did."""

import pytest

pytestmark = pytest.mark.kernels


@pytest.fixture
def found(designs):
    def of(experiment, variant, **variables):
        wanted = (variables | {"VARIANT": variant}).items()
        (run,) = (r for r in designs.runs() if r.experiment == experiment and wanted <= r.variables.items())
        return run.metrics

    return of


def test_shadow_copies_every_byte_and_invalidates_nothing(found):
    shadow = found("newer/receiving", "shadow")
    assert shadow["iotlb_invalidations"] == 0
    assert 100 < shadow["copied_percent"] < 120


def test_untrusted_bounces_packets_and_still_invalidates_each(found):
    untrusted, strict = (found("newer/receiving", name) for name in ("untrusted", "strict"))
    assert untrusted["copied_percent"] > 200  # to the bounce buffer, and back
    assert untrusted["iotlb_invalidations_per_mib"] == pytest.approx(
        strict["iotlb_invalidations_per_mib"], 0.05
    )


def test_batched_makes_16_times_fewer_invalidations(found):
    batched, strict = (found("newer/receiving", name) for name in ("batched", "strict"))
    assert 0 < 16 * batched["iotlb_invalidations_per_mib"] <= strict["iotlb_invalidations_per_mib"]


def test_hugepool_has_10_times_fewer_misses_when_sending(found):
    hugepool, lazy = (found("newer/sending", name) for name in ("hugepool", "lazy"))
    assert hugepool["pooled_send_percent"] > 99
    assert 10 * hugepool["iotlb_misses_per_mib"] <= lazy["iotlb_misses_per_mib"]


@pytest.mark.parametrize("variant", ["magazine-strict", "batched"])
def test_without_the_hint_walks_read_the_upper_levels_again(found, variant):
    runs = (found("newer/hint", variant, INVALIDATION_HINT=hint) for hint in ("off", "on"))
    off, on = (metrics["iotlb_walk_reads"] - metrics["iotlb_misses"] for metrics in runs)
    assert off > 10 * max(1, on)
