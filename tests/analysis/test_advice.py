import json
import math

import pandas as pd
import pytest
from helpers import REFERENCE, cli, make_run, store

from iommulab.model import variants
from iommulab.parsers import exposure as trials
from iommulab.support.errors import ToolError
from iommulab_analysis import advice, exposure
from iommulab_analysis.figures.exposure import Front, on_front
from iommulab_analysis.records import Boot
from iommulab_analysis.results import Results
from iommulab_analysis.store import CampaignWriter

RATES = {"off": 100, "hugepage": 95, "nextfit": 90, "lazy": 80, "optimistic": 70, "async": 60, "strict": 50}
WINDOWS = {"hugepage": 0.012, "lazy": 0.012, "optimistic": 0.007, "async": 0, "strict": 0, "shared": 0}


def campaign(folder, windows_from, maps_per_packet=None, driver=None, **variables):
    seen = {"maps_per_packet": maps_per_packet} if maps_per_packet else {}
    with CampaignWriter(folder) as writer:

        def add(experiment, variant, metrics, repetition=1):
            boot = Boot(
                asked={"parameters": variants.catalogue()[variant].parameters}, testbed={}, software={}
            )
            point = {"VARIANT": variant, "KERNEL": "lab", "SETTING": "native"} | variables
            point |= {"PAGE_POOL": "on"} if variant == "hugepage" else {}
            boot.hosts = {"dut": {"cpu": "", "pci_id": "1:1", "driver": {"driver": driver}}} if driver else {}
            own = {"experiment": experiment, "point": experiment + variant, "repetition": repetition}
            writer.add_boot(boot)
            writer.add_run(make_run(variables=point, metrics=metrics | seen, boot=boot.id, **own))

        for variant, rate in (RATES | {"shared": 49.5}).items():
            for n in (1, 2, 3):
                add(exposure.PRICE, variant, {"throughput_bps": rate + n - 2, "cpu_percent": 90}, n)
        for variant, seconds in WINDOWS.items():
            if windows_from == "self-test":
                found = {"stale_window_s": seconds, "late_trials": 24, "longest_delay_writes": 0}
                add(exposure.SELF_TEST, variant, found)
            elif windows_from == "counters":
                found = {"stale_window_s": seconds, "stale_mappings_peak": 1}
                add(exposure.COUNTED, exposure.COUNTING_TWINS.get(variant, variant), found)
    return folder


@pytest.mark.parametrize("source", ["self-test", "counters"])
@pytest.mark.parametrize(
    ("limit", "best", "needs_patches"),
    [("0", "strict", False), ("10ms", "optimistic", True), ("0.02 s", "lazy", False), ("any", "off", False)],
)
def test_the_fastest_variant_within_the_limit_is_named(tmp_path, source, limit, best, needs_patches):
    found = json.loads(
        cli("advise", "--max-window", limit, "--results", campaign(tmp_path, source), "--json").out
    )
    assert (found["best"]["variant"], found["best"]["needs_patches"]) == (best, needs_patches)
    assert found["best"]["boot_parameters"].split() == list(variants.catalogue()[best].parameters)
    assert found["best"]["against_off"]["throughput_bps"]["value"] == pytest.approx(RATES[best] / 100, 1e-3)
    assert [own["variant"] for own in found["faster_but_outside_limit"]] == list(RATES)[
        : list(RATES).index(best)
    ]


def test_it_says_what_the_data_cannot_tell_and_that_it_is_emulated(tmp_path):
    said = cli("advise", "--max-window", 0, "--results", campaign(tmp_path, "self-test")).out
    assert said.partition("cannot tell these from strict")[2].split("\n")[3].startswith("shared ")
    assert "These results are emulated" in said


@pytest.mark.parametrize(("maps_per_packet", "remap"), [(0.02, "off"), (0.5, "off"), (0.02, "on")])
def test_no_variant_closes_the_window_of_buffers_that_stay_mapped(tmp_path, maps_per_packet, remap):
    stored = campaign(tmp_path, "counters", maps_per_packet, RX_REMAP=remap)
    outcome = cli("advise", "--max-window", 0, "--results", stored)
    assert outcome.code == 1
    assert "strict: no bound" in outcome.err
    assert f"receive buffers stay mapped: the driver made {maps_per_packet:.2f} maps" in outcome.err
    assert "receive buffers stay mapped" in cli("advise", "--max-window", "any", "--results", stored).out


@pytest.mark.parametrize(("maps_per_packet", "remap"), [(1, "off"), (0.5, "on")])
def test_strict_has_no_window_where_the_driver_unmaps(tmp_path, maps_per_packet, remap):
    stored = campaign(tmp_path, "counters", maps_per_packet, RX_REMAP=remap)
    best = json.loads(cli("advise", "--max-window", 0, "--results", stored, "--json").out)["best"]
    assert (best["variant"], best["window"]) == ("strict", "none")


def best_within(limit, *folders):
    options = [word for folder in folders for word in ("--results", folder)]
    return json.loads(cli("advise", "--max-window", limit, *options, "--json").out)["best"]


def test_without_counters_only_mainline_s_modes_are_advised(tmp_path):
    stored = campaign(tmp_path, None, driver="e1000e")
    found = [best_within(limit, stored) for limit in ("0", "10ms", "1s")]
    assert [own["variant"] for own in found] == ["strict", "strict", "lazy"]
    assert all(own["window_source"].startswith("not measured") for own in found)
    assert cli("advise", "--max-window", 10, "--results", tmp_path).code == 2


def test_without_counters_a_fast_nic_is_taken_to_keep_its_buffers_mapped(tmp_path):
    outcome = cli("advise", "--max-window", 0, "--results", campaign(tmp_path, None, driver="mlx5_core"))
    assert outcome.code == 1
    assert "no run counted the maps of mlx5_core" in outcome.err


def test_advice_needs_no_record_of_the_boots(tmp_path):
    (campaign(tmp_path, "self-test") / "boots.jsonl").unlink()
    found = [best_within(limit, tmp_path) for limit in ("0", "10ms")]
    assert [(own["variant"], own["needs_patches"]) for own in found] == [
        ("strict", False),
        ("optimistic", True),
    ]


def test_a_longer_window_in_any_stored_run_rules_a_variant_out(tmp_path):
    stored = campaign(tmp_path / "a", "self-test")
    assert best_within("15ms", stored)["variant"] == "lazy"
    point = {"VARIANT": "magazine-percpu", "KERNEL": "lab", "SETTING": "native"}
    seen = {"stale_window_s": 0.025, "stale_mappings_peak": 9}
    store(
        tmp_path / "b",
        [make_run(experiment="mine", variables=point, metrics=seen, testbed="b", testbed_id="b")],
    )
    assert best_within("15ms", stored, tmp_path / "b")["variant"] == "optimistic"
    lazy = best_within("25ms", stored, tmp_path / "b")
    assert (lazy["window"], lazy["window_source"]) == ("25 ms", "kernel counters, on b")


def test_the_reference_s_windows_are_no_shorter_than_any_run_saw():
    results = Results(REFERENCE)
    usual = results.table[results.table.QUEUE_TIMEOUT_MS != 1000]  # which FAST'15's experiments set
    native = usual[usual.SETTING == "native"]
    longest = native.groupby("VARIANT").stale_window_s.max()
    for own in advice.field_of(results, exposure.PRICE, {}).candidates:
        twin = exposure.COUNTING_TWINS.get(own.label, own.label)
        assert own.window.seconds >= max(longest[own.label], longest[twin]), own.label


@pytest.mark.parametrize("limit", ["0", "10ms", "any"])
def test_the_reference_campaign_answers(limit):
    found = json.loads(cli("advise", "--max-window", limit, "--results", REFERENCE, "--json").out)
    assert (found["workload"], found["emulated"], found["best"]["runs"]) == (exposure.PRICE, True, 3)
    assert limit == "any" or found["best"]["stale_window_s"] <= found["max_window_s"]


def test_the_front_holds_what_nothing_beats(tmp_path):
    assert on_front(pd.Series([0, 0, 1, 1, math.inf]), pd.Series([2, 1, 2, 3, 3])).tolist() == [1, 0, 0, 1, 0]
    assert on_front(pd.Series([0.012590, 0.012602]), pd.Series([1, 2])).tolist() == [0, 1]
    drawn = Front(Results(campaign(tmp_path, "self-test"))).data
    assert set(drawn[drawn.on_front & (drawn.panel == "a")].series) == {
        "off",
        "hugepage",
        "lazy",
        "optimistic",
        "async",
    }


def test_a_window_is_the_latest_write_that_landed_and_a_cut_off_test_gives_none():
    output = """unmapped idle 0 blocked 0 0
beside idle 0 landed 0 0
late idle 9000 landed 9100000 9300000
late idle 50000 blocked 50100000 50200000
late busy 9000 blocked 9200000 9300000
end
"""
    found = trials.metrics(output)
    assert [found[f"stale_window{part}_s"] for part in ("", "_idle", "_busy")] == [0.0091, 0.0091, 0]
    assert [found[f"{kind}_writes"] for kind in ("late", "beside_buffer", "longest_delay")] == [1, 1, 0]
    for length in range(len(output) - 1):
        with pytest.raises(ToolError):
            trials.metrics(output[:length])


def with_copying(folder, driver, tried=None):
    with CampaignWriter(campaign(folder, "self-test", driver=driver)) as writer:
        for variant, rate in {"untrusted": 30, "shadow": 20}.items():
            asked = {"parameters": variants.catalogue()[variant].parameters}
            boot = Boot(asked=asked, testbed={}, software={})
            boot.hosts = {"dut": {"cpu": "", "pci_id": "1:1", "driver": {"driver": driver}}}
            writer.add_boot(boot)
            point = {"VARIANT": variant, "KERNEL": "lab", "SETTING": "native"}
            places = ("beside_buffer", "neighbour", "unmapped_page")
            trials = {f"{place}_{way}": 0 for place in places for way in ("reads", "writes")}
            found = {"stale_window_s": 0, "late_trials": 24} | trials | (tried or {}).get(variant, {})
            for experiment, metrics in {
                exposure.PRICE: {"throughput_bps": rate},
                exposure.SELF_TEST: found,
            }.items():
                own = {"experiment": experiment, "point": experiment + variant, "boot": boot.id}
                writer.add_run(make_run(variables=point, metrics=metrics, **own))
    return folder


@pytest.mark.parametrize(
    ("driver", "tried", "limits", "best"),
    [
        ("vmxnet3", None, "0 byte", "untrusted"),
        ("vmxnet3", {"untrusted": {"beside_buffer_reads": 1}}, "0 byte", "shadow"),
        ("vmxnet3", None, "any page", "nextfit"),
        ("vmxnet3", None, "any pool", "hugepage"),
        # It never unmaps, and its whole pages do not bounce.
        ("mlx5_core", None, "any byte", "shadow"),
        ("mlx5_core", None, "0 any", "shadow"),
    ],
)
def test_advice_keeps_within_a_reach(tmp_path, driver, tried, limits, best):
    window, reach = limits.split()
    results = with_copying(tmp_path, driver, tried)
    outcome = cli("advise", "--max-window", window, "--max-reach", reach, "--results", results, "--json")
    assert json.loads(outcome.out)["best"]["variant"] == best
