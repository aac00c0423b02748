"""Results of several testbeds, and of too few boots."""

import csv
import io
import json

import pytest
from helpers import cli
from made_up.campaigns import measured

from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results

(FEWER_MISSES,) = (claim for claim in ledger.claims() if claim.id == "peerj23-fewer-at-9000")
GUESTS = {"testbed": "qemu", "testbed_id": "q", "emulated": True, "boots": range(5)}


def misses(folder, by_mtu, **testbed):
    points = [
        ({"VARIANT": "lazy", "RATE": 50, "MTU": mtu}, {"iotlb_misses_per_mib": count})
        for mtu, count in by_mtu.items()
    ]
    return measured(folder, "peerj23/mtu", points, **{"testbed": "lab"} | testbed)


@pytest.fixture
def both(tmp_path):
    misses(tmp_path / "whole", {1500: 1000, 3000: 900, 6000: 700, 9000: 500}, **GUESTS)
    misses(tmp_path / "partial", {1500: 400, 9000: 480})
    return tmp_path


def test_a_partial_hardware_campaign_beats_a_whole_emulated_one(both):
    found = findings.judge(Results(both), FEWER_MISSES)
    assert [(finding.testbed_text, finding.verdict) for finding in found.on_each_testbed] == [
        ("lab", "contradicted"),
        ("qemu (emulated)", "reproduced"),
    ]
    assert "a clear effect the other way" in found.reason
    figure = listed.draw("peerj23-fig4", Results(both))
    assert set(figure.data.testbed) == {"lab"}
    assert "Not drawn: the runs on qemu (emulated)." in figure.caption


def test_hardware_without_a_claim_s_runs_is_named_after_the_testbed_that_has_them(tmp_path):
    misses(tmp_path / "whole", {1500: 1000, 9000: 500}, **GUESTS)
    misses(tmp_path / "partial", {1500: 400})
    found = findings.judge(Results(tmp_path), FEWER_MISSES).on_each_testbed
    assert [(finding.testbed, finding.verdict) for finding in found] == [
        ("qemu", "reproduced"),
        ("lab", "not measured"),
    ]


def test_a_colleague_s_folder_is_read_beside_yours_though_its_names_are_the_same(tmp_path):
    misses(tmp_path / "mine/lab-paper", {1500: 400, 9000: 200}, boots=range(5))
    misses(tmp_path / "theirs/lab-paper", {1500: 400, 9000: 400}, testbed_id="other")
    options = [
        "--results",
        tmp_path / "mine",
        "--results",
        tmp_path / "theirs",
        "--results",
        tmp_path / "mine",
    ]

    record = {finding["id"]: finding for finding in json.loads(cli("claims", *options, "--json").out)}[
        FEWER_MISSES.id
    ]
    assert [(finding["testbed"], finding["verdict"]) for finding in (record, *record["other_testbeds"])] == [
        ("lab in mine/lab-paper", "reproduced"),
        ("lab in theirs/lab-paper", "contradicted"),
    ]
    campaigns = [row["campaign"] for row in csv.DictReader(io.StringIO(cli("export", *options).out))]
    assert campaigns == ["mine/lab-paper"] * 10 + ["theirs/lab-paper"] * 6
    caption = listed.draw("peerj23-fig4", Results([tmp_path / "mine", tmp_path / "theirs"])).caption
    assert "Not drawn: the runs on lab in theirs/lab-paper." in caption
    assert "two meanings" in cli("compare", "lab-paper", "lazy", *options).err


@pytest.mark.parametrize(("boots", "has_interval"), [((1, 1, 1), False), ((1, 2, 3), True)])
def test_runs_on_one_boot_are_no_repetitions(tmp_path, boots, has_interval):
    points = [
        ({"VARIANT": variant, "RATE": 100, "MTU": 1500}, {"throughput_bps": rate})
        for variant, rate in (("off", 185), ("lazy", 150))
    ]
    results = measured(tmp_path / "c", "peerj23/rate", points, boots=boots)
    figure = listed.draw("peerj23-fig2", results)
    assert figure.data.low.notna().tolist() == [has_interval]
    assert ("no interval" in figure.caption) != has_interval

    (claim,) = (listed for listed in ledger.claims() if listed.id == "peerj23-on-rate")
    assert findings.judge(results, claim).verdict == ("reproduced" if has_interval else "inconclusive")

    compared = cli("compare", "off", "lazy", "--results", tmp_path / "c", "--out", tmp_path / "o", "--json")
    (row,) = json.loads(compared.out)["comparisons"]
    assert row["verdict"] == ("worse" if has_interval else "too few runs")
