"""What a claim needs, and the contrast that it draws."""

import pytest
from made_up.campaigns import SIMULATED, XEON, measured

from iommulab_analysis.catalogue import conditions, ledger
from iommulab_analysis.claims import findings

CLAIMS = {claim.id: claim for claim in ledger.claims()}
REMAPPED = {"RX_REMAP": "on"}


def judged(results, *names):
    return [findings.judge(results, CLAIMS[name]) for name in names]


def wall(folder, link_gbps):
    """As the PeerJ paper has it: 185 Gb/s without an IOMMU and 150 with one, where the link allows."""
    points = []
    for variant, most_gbps in (("off", 185), ("lazy", 150)):
        for rate in (50, 100):
            gbps = min(link_gbps * rate / 100, 0.94 * link_gbps, most_gbps)
            metrics = {"throughput_bps": gbps * 1e9, "cpu_percent": gbps / 3}
            metrics["iotlb_misses_per_mib"] = 520 if gbps > 130 else 420
            points.append(({"VARIANT": variant, "MTU": 1500, "RATE": rate}, metrics))
    for experiment in ("peerj23/rate", "peerj23/mtu"):
        results = measured(folder, experiment, points, link_gbps=link_gbps)
    return results


def test_a_100g_pair_at_line_rate_contradicts_nothing_about_the_wall(tmp_path):
    names = ["peerj23-on-rate", "peerj23-misses-step", "peerj23-overload-drop"]
    assert [finding.verdict for finding in judged(wall(tmp_path / "200", 200), *names)] == ["reproduced"] * 3

    slower = wall(tmp_path / "100", 100)
    assert {(finding.verdict, finding.reason) for finding in judged(slower, *names)} == {
        ("not measured", "it takes a link of 200 Gb/s, and this one has 100")
    }
    verdicts = {
        finding.verdict for finding in judged(slower, *(name for name in CLAIMS if "peerj23" in name))
    }
    assert verdicts == {"reproduced", "not measured"}


def streams(folder, seen=None, variables=REMAPPED, **testbed):
    points = [
        ({"VARIANT": variant, "MESSAGE_BYTES": 16384} | variables, {"throughput_bps": rate} | (seen or {}))
        for variant, rate in (("eiovar-strict", 8.26e9), ("rbtree-strict", 3.5e9))
    ]
    return measured(folder, "fast15/messages", points, **testbed)


@pytest.mark.parametrize(
    ("link_gbps", "verdicts"),
    [
        (10, ["not measured", "reproduced"]),
        (40, ["reproduced", "not measured"]),
        (9, ["not measured", "not measured"]),
    ],
)
def test_the_same_runs_never_count_as_two_nics(tmp_path, link_gbps, verdicts):
    results = streams(tmp_path, link_gbps=link_gbps)
    found = judged(results, "fast15-stream-strict-mellanox", "fast15-stream-strict-broadcom")
    assert [finding.verdict for finding in found] == verdicts


@pytest.mark.parametrize(
    ("seen", "variables", "cause"),
    [({"maps_per_packet": 0.02}, REMAPPED, "0.02 maps for each packet"), ({}, {}, "maps of mlx5_core")],
)
def test_a_driver_that_keeps_its_pages_says_nothing_of_an_allocator(tmp_path, seen, variables, cause):
    (found,) = judged(streams(tmp_path, seen, variables), "fast15-stream-strict-mellanox")
    assert found.verdict == "not measured"
    assert cause in found.reason


@pytest.mark.parametrize(
    ("dut", "lacking"),
    [
        ({}, "within the accepted range"),
        (
            {"topology": " ".join(f"{cpu},{cpu % 8},{cpu % 2}" for cpu in range(16))},
            "16 physical cores, not 8",
        ),
        ({"topology": " ".join(f"{cpu},{cpu},0" for cpu in range(64))}, "2 processor packages, not 1"),
        ({"cpu": "AMD EPYC 74F3 24-Core Processor"}, "IOMMU of intel, and this one is amd's"),
    ],
)
def test_a_claim_names_the_hardware_that_it_lacks(tmp_path, dut, lacking):
    points = [
        ({"VARIANT": variant, "CORES": 16} | REMAPPED, {"transactions_per_s": rate})
        for variant, rate in (("off", 600), ("magazine-strict", 100))
    ]
    (found,) = judged(measured(tmp_path, "atc15/parallel-rr", points, XEON | dut), "atc15-magazine-strict")
    assert lacking in found.reason
    assert found.verdict == ("not measured" if dut else "reproduced")


@pytest.mark.parametrize(("off", "verdict"), [(60, "reproduced"), (99, "not measured")])
def test_a_claim_about_cpu_takes_some_to_spare(tmp_path, off, verdict):
    points = [
        ({"VARIANT": variant, "MESSAGE_BYTES": 16384} | REMAPPED, {"cpu_percent": used})
        for variant, used in (("off", off), ("nextfit", min(1.4 * off, 99)))
    ]
    assert judged(measured(tmp_path, "ols07/native", points), "ols07-native-cpu")[0].verdict == verdict


@pytest.mark.parametrize(
    ("deferred", "verdict", "reason"),
    [
        (2.3, "contradicted", "below the accepted range, with no clear effect against its control"),
        (0.5, "same direction", "the paper's way against its control"),
    ],
)
def test_a_direction_is_that_of_the_contrast_with_the_control(tmp_path, deferred, verdict, reason):
    rates = [
        ({"VARIANT": "off", "SETTING": "native"}, 100),
        ({"VARIANT": "optimistic", "SETTING": "samecore", "QUOTA": 4096}, 2.3),
        ({"VARIANT": "magazine-percpu", "SETTING": "samecore"}, deferred),
    ]
    points = [(point | REMAPPED, {"throughput_bps": rate}) for point, rate in rates if rate]
    results = measured(tmp_path, "atc11/stream", points)
    (found,) = judged(results, "atc11-samecore-optimistic")
    assert (found.verdict, found.measured.value) == (verdict, pytest.approx(0.023))
    assert reason in found.reason
    assert found.point == "VARIANT=optimistic QUOTA=4096 SETTING=samecore over VARIANT=off SETTING=native"
    assert found.accepted_text == "0.77 to 0.87x"


@pytest.mark.parametrize(
    ("deferred", "verdict", "reason"),
    [
        (200, "inconclusive", "no clear effect against its control, VARIANT=magazine-percpu"),
        (150, "inconclusive", "a clear effect the other way"),
        (None, "inconclusive", "no runs of its control"),
        (300, "same direction", "the paper's way against its control"),
    ],
)
def test_a_simulated_time_has_the_direction_of_that_contrast_too(tmp_path, deferred, verdict, reason):
    costs = [({"VARIANT": "off"}, 100), ({"VARIANT": "optimistic", "QUOTA": 4096}, 200)]
    costs.append(({"VARIANT": "magazine-percpu"}, deferred))
    shared = REMAPPED | {"SETTING": "native"}
    points = [(point | shared, {"throughput_bps": 1e12 / cost}) for point, cost in costs if cost]
    (found,) = judged(measured(tmp_path, "atc11/stream", points, **SIMULATED), "atc11-native-optimistic")
    assert (found.verdict, found.measured.value) == (verdict, pytest.approx(0.5))
    assert reason in found.reason


@pytest.mark.parametrize(("speed_up", "verdict"), [(14, "contradicted"), (8, "same direction")])
def test_a_design_that_scales_as_off_does_is_not_held_back(tmp_path, speed_up, verdict):
    rates = {("off", 1): 100, ("off", 16): 1400, ("eiovar-deferred", 1): 80}
    rates["eiovar-deferred", 16] = 80 * speed_up
    points = [
        ({"VARIANT": variant, "CORES": cores} | REMAPPED, {"transactions_per_s": rate})
        for (variant, cores), rate in rates.items()
    ]
    assert (
        judged(measured(tmp_path, "atc15/parallel-rr", points), "atc15-eiovar-scaling")[0].verdict == verdict
    )


def test_the_ledger_names_only_conditions_that_exist():
    assert {name for claim in CLAIMS.values() for name in claim.conditions} == set(conditions.CHECKS)
