import json
import math

import pandas as pd
import pytest
from helpers import FROZEN, cli, make_run, store

from iommulab.model import variants
from iommulab.parsers import exposure as trials
from iommulab.support.errors import ToolError
from iommulab_analysis.advice import exposure, ranking
from iommulab_analysis.catalogue.variants import DESIGNS
from iommulab_analysis.figures import listed
from iommulab_analysis.figures.exposure import on_front
from iommulab_analysis.report import headlines
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot

SELF_TEST = "exposure/self-test"
RATES = {"off": 100, "hugepage": 95, "nextfit": 90, "lazy": 80, "optimistic": 70, "async": 60, "strict": 50}
WINDOWS = {"hugepage": 0.012, "lazy": 0.012, "optimistic": 0.007, "async": 0, "strict": 0, "shared": 0}
TWINS = {"strict": "magazine-strict", "lazy": "magazine-percpu"}  # the same mechanisms, with counters


def proof_of(variant, driver="e1000e", **dut):
    """As a run of it stores. `variant` is a name, or a user's mode and designs."""
    mode, *designs = [variant] if isinstance(variant, str) else variant
    row = variants.catalogue()[mode]
    chosen = [design.partition(",")[0] for design in designs or row.designs]
    dut = {"rx_remap": "off", "rx_layout": "own", "xdp": False, "page_pool_pages": 0} | dut
    report = dict(zip(variants.LAYERS, chosen, strict=False))
    return {"iommu_group_type": row.group_type, "lab_report": report, "nic_driver": driver, "dut": dut}


def add(writer, experiment, variant, metrics, proof, repetition=1, kernel="lab", **fields):
    row = variants.catalogue().get(variant)
    boot = Boot(asked={"parameters": row.parameters if row else ()}, testbed={}, software={})
    writer.add_boot(boot)
    point = {"VARIANT": variant, "KERNEL": kernel, "SETTING": "native"}
    identity = {"experiment": experiment, "point": experiment + variant + kernel, "repetition": repetition}
    run = make_run(
        variables=point, metrics=metrics, boot=boot.id, proof=proof, kernel_id=kernel, **identity | fields
    )
    writer.add_run(run)


def campaign(folder, windows_from, maps_per_packet=None, driver="e1000e", rates=None, emulated=True, **dut):
    seen = {"maps_per_packet": maps_per_packet} if maps_per_packet else {}
    with CampaignWriter(folder) as writer:

        def measure(experiment, variant, metrics, repetition=1):
            proof = proof_of(variant, driver, **dut)
            add(writer, experiment, variant, metrics | seen, proof, repetition, emulated=emulated)

        for variant, rate in (rates or RATES | {"shared": 49.5}).items():
            for n in (1, 2, 3):
                measure(exposure.PRICE, variant, {"throughput_bps": rate + (n - 2) / 5, "cpu_percent": 90}, n)
        for variant, seconds in WINDOWS.items():
            if windows_from == "self-test":
                found = {"stale_window_s": seconds, "late_trials": 24, "longest_delay_writes": 0}
                measure(SELF_TEST, variant, found)
            elif windows_from == "counters":
                found = {"stale_window_s": seconds, "stale_mappings_peak": 1}
                measure(exposure.COUNTED, TWINS.get(variant, variant), found)
    return folder


def advice_for(folder, window, reach="any"):
    return json.loads(
        cli("advise", "--max-window", window, "--max-reach", reach, "--results", folder, "--json").out
    )


@pytest.mark.parametrize("source", ["self-test", "counters"])
@pytest.mark.parametrize(
    ("limit", "best", "design", "outside"),
    [
        ("0", "strict", None, ["off", "hugepage", "nextfit", "lazy", "optimistic", "async"]),
        ("10ms", "strict", "optimistic", ["off", "hugepage", "nextfit", "lazy"]),
        ("0.02 s", "lazy", None, ["off", "hugepage", "nextfit"]),
        ("any", "off", None, []),
    ],
)
def test_the_fastest_mainline_mode_comes_first_and_then_a_faster_design(
    tmp_path, source, limit, best, design, outside
):
    found = advice_for(campaign(tmp_path, source), limit)
    assert (found["best"]["variant"], found["best"]["needs_patches"]) == (best, False)
    assert found["best"]["boot_parameters"].split() == list(variants.catalogue()[best].parameters)
    assert found["best"]["against_off"]["throughput_bps"]["value"] == pytest.approx(RATES[best] / 100, 1e-3)
    assert (found["faster_with_patches"] or {}).get("variant") == design
    assert [candidate["variant"] for candidate in found["faster_but_outside_limit"]] == outside


def test_it_says_what_the_data_cannot_tell_and_that_it_is_emulated(tmp_path):
    said = cli("advise", "--max-window", 0, "--results", campaign(tmp_path, "self-test")).out
    assert said.partition("cannot tell these from strict")[2].split("\n")[3].startswith("shared ")
    assert "These results are emulated" in said


@pytest.mark.parametrize(
    ("maps_per_packet", "remap"), [(0.02, "off"), (0.5, "off"), (0.02, "on"), (0.5, "on")]
)
def test_no_variant_closes_the_window_of_buffers_that_stay_mapped(tmp_path, maps_per_packet, remap):
    stored = campaign(tmp_path, "counters", maps_per_packet, "other", rx_remap=remap)
    outcome = cli("advise", "--max-window", 0, "--results", stored)
    assert outcome.code == 1
    assert "strict: no bound" in outcome.err
    assert f"receive buffers stay mapped: the driver made {maps_per_packet:.2f} maps" in outcome.err
    assert "receive buffers stay mapped" in cli("advise", "--max-window", "any", "--results", stored).out


@pytest.mark.parametrize("maps_per_packet", [0.5, 1, None])
@pytest.mark.parametrize("driver", ["mlx5_core", "vmxnet3"])
def test_remapping_closes_no_window_on_page_pool(tmp_path, driver, maps_per_packet):
    stored = campaign(tmp_path, "counters", maps_per_packet, driver, rx_remap="on", page_pool_pages=512)
    outcome = cli("advise", "--max-window", 0, "--results", stored)
    assert (outcome.code, "strict: no bound" in outcome.err) == (1, True)
    assert "page_pool keeps receive buffers mapped while the stack reads them" in outcome.err


def test_a_measured_remapped_page_pool_has_no_bound():
    remapped = ("--workload", "designs/remapping", "--set", "RX_REMAP=on", "--results", FROZEN)
    outcome = cli("advise", "--max-window", 0, *remapped)
    assert (outcome.code, "strict: no bound" in outcome.err) == (1, True)


def test_strict_has_no_window_where_the_driver_unmaps(tmp_path):
    best = advice_for(campaign(tmp_path, "counters", 1, "other"), 0)["best"]
    assert (best["variant"], best["window"], best["needs_patches"]) == ("strict", "none", False)


def test_a_window_that_only_the_patched_driver_closes_is_not_promised_for_mainline(tmp_path):
    stored = campaign(tmp_path, "counters", 1, "ice", emulated=False, rx_remap="on")
    closed, bootable = advice_for(stored, 0)["best"], advice_for(stored, "any", "page")["best"]
    assert (closed["variant"], closed["window"], closed["needs_patches"]) == ("strict", "none", True)
    assert (bootable["variant"], bootable["window"], bootable["needs_patches"]) == ("lazy", "no bound", False)


@pytest.mark.parametrize(
    ("name", "designs", "kernel", "window", "reach"),
    [
        ("mine", ("lazy", "rbtree", "percpu", "none", "huge"), "lab", "no bound", "pool"),
        ("mine", ("strict", "rbtree", "strict", "none", "shadow"), "lab", "none", "byte"),
        ("mine", ("passthrough",), "lab", "no bound", "any"),
        ("mine-strict", ("lazy", "rbtree", "strict", "persistent"), "lab", "no bound", "page"),
        ("mine-strict", ("lazy", "kmalloc", "global", "none"), "lab", "unknown", "page"),
        ("mine-strict", ("strict", "spare", "strict", "none"), "spare", "unknown", "unknown"),
        ("strict", ("strict",), "patched", "unknown", "unknown"),
    ],
)
def test_exposure_comes_from_the_proof_and_an_unknown_meets_no_limit(
    tmp_path, name, designs, kernel, window, reach
):
    with CampaignWriter(tmp_path) as writer:
        proof = proof_of(designs) | {"iommu_mode": name}
        add(writer, exposure.PRICE, name, {"throughput_bps": 1}, proof, kernel=kernel)
    best = advice_for(tmp_path, "any")["best"]
    assert (best["window"], best["reach"], best["needs_patches"]) == (window, reach, len(designs) > 1)
    for limits, is_met in {
        ("1000s", "any"): window == "none",
        ("any", "pool"): reach not in ("any", "unknown"),
    }.items():
        outcome = cli("advise", "--max-window", limits[0], "--max-reach", limits[1], "--results", tmp_path)
        assert outcome.code == (0 if is_met else 1)


@pytest.mark.parametrize("workload", ["ols07/dom0", "peerj23/dpdk"])
def test_memory_that_is_mapped_once_has_no_bound_whatever_the_mode_s_name(workload):
    assert cli("advise", "--max-window", "1s", "--workload", workload, "--results", FROZEN).code == 1


@pytest.mark.parametrize(("emulated", "design"), [(True, "shadow"), (False, "batched")])
def test_a_design_follows_only_where_the_user_s_driver_has_it(tmp_path, emulated, design):
    rates = {"off": 100, "batched": 80, "shadow": 70, "strict": 50}
    found = advice_for(campaign(tmp_path, None, 1, "vmxnet3", rates, emulated), 0)
    assert (found["best"]["variant"], found["faster_with_patches"]["variant"]) == ("strict", design)
    meaning = "On mlx5, ice and bnxt, none of mainline's modes is within this limit. With patches, shadow is."
    assert found["on_fast_nics"] == (meaning if emulated else "")


def test_huge_pages_are_advised_for_the_drivers_that_have_them(tmp_path):
    found = advice_for(campaign(tmp_path, None, 0.01, "vmxnet3", page_pool_pages=512), "any", "pool")
    assert (found["best"]["variant"], found["faster_with_patches"]["variant"]) == ("lazy", "hugepage")
    assert found["on_fast_nics"].endswith(
        "lazy is within this limit too. Of those, only mlx5 and bnxt have hugepage."
    )


def test_a_design_gets_no_credit_for_another_receive_path():
    found = advice_for(FROZEN, "any", "pool")
    assert (found["best"]["variant"], found["faster_with_patches"]["variant"]) == ("lazy", "shadow")
    assert "hugepage and hugepool, for having run with PAGE_POOL=on" in " ".join(found["notes"])


def test_the_report_names_mainline_s_modes_first():
    receiving, reading = headlines.choices(Results(FROZEN))
    named = [
        [candidate and candidate.label for candidate in (row.mode, row.design)] for row in receiving.rows
    ]
    assert named[:3] == [[None, "shadow"], ["strict", "shadow"], ["lazy", "shadow"]]
    assert all("mlx5, ice and bnxt" in row.on_fast_nics for row in receiving.rows)
    assert (reading.rows[1].mode.label, reading.rows[1].on_fast_nics) == ("strict", "")


def best_within(limit, *folders):
    options = [word for folder in folders for word in ("--results", folder)]
    return json.loads(cli("advise", "--max-window", limit, *options, "--json").out)["best"]


def test_without_counters_only_mainline_s_modes_are_advised(tmp_path):
    stored = campaign(tmp_path, None, driver="e1000e")
    found = [best_within(limit, stored) for limit in ("0", "10ms", "1s")]
    assert [candidate["variant"] for candidate in found] == ["strict", "strict", "lazy"]
    assert all(candidate["window_source"].startswith("not measured") for candidate in found)
    assert cli("advise", "--max-window", 10, "--results", tmp_path).code == 2


@pytest.mark.parametrize(
    ("driver", "remap", "window"),
    [
        ("mlx5_core", "off", "no bound"),
        ("i40e", "on", "no bound"),
        ("other", "on", "unknown"),
        (None, "off", "unknown"),
    ],
)
def test_without_counters_no_driver_is_taken_to_unmap_on_trust(tmp_path, driver, remap, window):
    stored = campaign(tmp_path, "self-test", driver=driver, rx_remap=remap, page_pool_pages=None)
    outcome = cli("advise", "--max-window", 0, "--results", stored)
    assert (outcome.code, f"strict: {window}" in outcome.err) == (1, True)


def test_advice_needs_no_record_of_the_boots(tmp_path):
    (campaign(tmp_path, "self-test") / "boots.jsonl").unlink()
    advised = advice_for(tmp_path, "10ms")
    found = [advised["best"], advised["faster_with_patches"]]
    assert [(candidate["variant"], candidate["needs_patches"]) for candidate in found] == [
        ("strict", False),
        ("optimistic", True),
    ]


def test_a_longer_window_in_any_stored_run_rules_a_variant_out(tmp_path):
    stored = campaign(tmp_path / "a", "self-test")
    assert best_within("15ms", stored)["variant"] == "lazy"
    point = {"VARIANT": "magazine-percpu", "KERNEL": "lab", "SETTING": "native"}
    seen = {"stale_window_s": 0.025, "stale_mappings_peak": 9}
    elsewhere = {"testbed": "b", "testbed_id": "b", "proof": proof_of("magazine-percpu")}
    store(tmp_path / "b", [make_run(experiment="mine", variables=point, metrics=seen, **elsewhere)])
    assert best_within("15ms", stored, tmp_path / "b")["variant"] == "strict"
    lazy = best_within("25ms", stored, tmp_path / "b")
    assert (lazy["window"], lazy["window_source"]) == ("25 ms", "kernel counters, on b")


def test_the_windows_are_no_shorter_than_any_run_saw():
    results = Results(FROZEN)
    usual = results.table[results.table.QUEUE_TIMEOUT_MS != 1000]  # which FAST'15's experiments set
    native = usual[usual.SETTING == "native"]
    longest = native.groupby("VARIANT").stale_window_s.max()
    for candidate in ranking.field_of(results, exposure.PRICE, {}).candidates:
        twin = TWINS.get(candidate.label, candidate.label)
        assert candidate.window.seconds >= max(longest[candidate.label], longest[twin]), candidate.label


@pytest.mark.parametrize("limit", ["0", "10ms", "any"])
def test_a_real_campaign_answers(limit):
    found = json.loads(cli("advise", "--max-window", limit, "--results", FROZEN, "--json").out)
    assert (found["workload"], found["emulated"], found["best"]["runs"]) == (exposure.PRICE, True, 3)
    assert limit == "any" or found["best"]["stale_window_s"] <= found["max_window_s"]


def test_the_front_holds_what_nothing_beats(tmp_path):
    assert on_front(pd.Series([0, 0, 1, 1, math.inf]), pd.Series([2, 1, 2, 3, 3])).tolist() == [1, 0, 0, 1, 0]
    assert on_front(pd.Series([0.012590, 0.012602]), pd.Series([1, 2])).tolist() == [0, 1]
    drawn = listed.draw("exposure-front", Results(campaign(tmp_path, "self-test"))).data
    assert set(drawn[drawn.on_front & (drawn.panel == "a")].series) == {
        "off",
        "hugepage",
        "nextfit",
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
            places = ("beside_buffer", "neighbour", "unmapped_page")
            trials = {f"{place}_{way}": 0 for place in places for way in ("reads", "writes")}
            found = {"stale_window_s": 0, "late_trials": 24} | trials | (tried or {}).get(variant, {})
            for experiment, metrics in {
                exposure.PRICE: {"throughput_bps": rate},
                SELF_TEST: found,
            }.items():
                add(writer, experiment, variant, metrics, proof_of(variant, driver))
    return folder


@pytest.mark.parametrize(
    ("driver", "tried", "limits", "best"),
    [
        ("vmxnet3", None, "0 byte", "untrusted"),
        ("vmxnet3", {"untrusted": {"beside_buffer_reads": 1}}, "0 byte", "shadow"),
        ("vmxnet3", None, "any page", "lazy"),
        ("vmxnet3", None, "any pool", "lazy"),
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


@pytest.mark.parametrize(("reach", "design"), [("page", "nextfit"), ("pool", "hugepage")])
def test_a_design_that_follows_keeps_within_the_reach_too(tmp_path, reach, design):
    assert (
        advice_for(campaign(tmp_path, "self-test"), "any", reach)["faster_with_patches"]["variant"] == design
    )


def test_the_front_draws_a_user_s_design_whose_reach_is_unknown(tmp_path):
    with CampaignWriter(campaign(tmp_path, "counters")) as writer:
        proof = proof_of(("strict", "spare", "strict", "none"))
        add(writer, exposure.PRICE, "spare-strict", {"throughput_bps": 55}, proof, kernel="spare")
        add(writer, exposure.COUNTED, "spare-strict", {"stale_window_s": 0}, proof, kernel="spare")
    drawn = listed.draw("exposure-front", Results(tmp_path)).data
    assert drawn[drawn.series == "spare-strict"][["x", "reach"]].to_numpy().tolist() == [[0, "unknown"]]


def test_each_variant_that_translates_is_made_of_designs_whose_exposure_is_listed():
    translating = [row for row in variants.catalogue().values() if row.group_type in ("DMA", "DMA-FQ")]
    used = {
        (layer, name)
        for row in translating
        for layer, choices in zip(variants.LAYERS, row.designs, strict=False)
        for name in choices.split(",")
    }
    described = {(layer, name) for layer, names in DESIGNS.items() for name in names}
    assert used == described - {("buffers", "mainline")}
