"""Each variant's promise, as a device finds it."""

import pytest
from helpers import BOOTABLE, ROOT, run_campaign, warnings_of

from iommulab.model import variants

pytestmark = pytest.mark.kernels

STRICT = [name for name in BOOTABLE if variants.catalogue()[name].group_type == "DMA"]
UNTRANSLATED = ("off", "passthrough", "bounce")
DEFERRING = [name for name in BOOTABLE if name.endswith(("-deferred", "-percpu"))]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    in_full = ["--set", "MOST_BLOCKED=12", "--set", f"VARIANT={','.join(BOOTABLE)}"]
    campaign = run_campaign(tmp_path_factory.mktemp("exposure"), "self-test", *in_full)

    def of(variant):
        (run,) = (run for run in campaign.runs() if run.variables["VARIANT"] == variant)
        assert (run.status, run.reason, warnings_of(run)) == ("ok", "", [])
        return run.metrics

    return of


@pytest.mark.parametrize("name", STRICT)
def test_a_strict_variant_lets_no_late_write_land(found, name):
    assert {"shared", "shadow", "batched", "untrusted"} <= set(STRICT)
    assert (found(name)["late_trials"], found(name)["late_writes"]) == (24, 0)


@pytest.mark.parametrize("name", ["lazy", "optimistic", "hugepage", "hugepool", *DEFERRING])
def test_a_deferring_variant_lets_late_writes_land_for_a_bounded_time(found, name):
    assert found(name)["late_writes"] > 0
    # Its timer has 10 ms, and a busy host can hold a guest up.
    assert 0 < found(name)["stale_window_s"] < 0.15


@pytest.mark.parametrize("name", ["off", "passthrough", "bounce", "persistent"])
def test_without_teardown_every_late_write_lands(found, name):
    assert found(name)["late_writes"] == found(name)["late_trials"]
    assert found(name)["longest_delay_writes"] == 2


@pytest.mark.parametrize("name", BOOTABLE)
@pytest.mark.parametrize("way", ["reads", "writes"])
def test_what_a_device_reaches_beyond_its_buffers(found, name, way):
    # hugepage sends from small pages.
    in_a_pool = name == "hugepool" or (name, way) == ("hugepage", "writes")
    assert found(name)[f"unmapped_page_{way}"] == (name in UNTRANSLATED)
    assert found(name)[f"neighbour_{way}"] == (name in UNTRANSLATED or in_a_pool)
    assert found(name)[f"beside_buffer_{way}"] == (name not in ("shadow", "untrusted"))
    is_kept = name in (*UNTRANSLATED, "persistent", "nextfit") or in_a_pool
    assert found(name)[f"returned_buffer_{way}"] == is_kept


@pytest.mark.parametrize("name", BOOTABLE)
def test_a_buffer_to_be_sent_is_read_only_wherever_there_is_translation(found, name):
    assert found(name)["sent_buffer_writes"] == (name in UNTRANSLATED)


def test_at_quick_scale_the_delays_stop_growing_only_once_writes_are_blocked(tmp_path):
    runs = run_campaign(tmp_path, "self-test", "--set", "VARIANT=strict,persistent").runs()
    tried = {run.variables["VARIANT"]: run.metrics["late_trials"] for run in runs}
    assert tried == {"strict": 3 + 1 + 3, "persistent": 24}


def test_a_guest_that_is_held_up_still_gives_every_trial_its_true_outcome(tmp_path):
    runs = run_campaign(tmp_path, ROOT / "tests/kernels/held-up.npf").runs()
    outcomes = {run.variables["VARIANT"]: (run.reason, run.metrics.get("late_writes")) for run in runs}
    assert outcomes == {"strict": ("", 0), "persistent": ("", 6)}
