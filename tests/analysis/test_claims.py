import dataclasses
import json

import pytest
from helpers import FROZEN, cli, make_run, store
from hypothesis import given
from hypothesis import strategies as st

from iommulab.planning import experiments
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings, rules
from iommulab_analysis.stats import Estimate
from iommulab_analysis.store.campaigns import Campaign

CLAIMS = {claim.id: claim for claim in ledger.claims()}
SPEED_UP = CLAIMS["fast15-stream-strict-mellanox"]  # 2.37 times


def speeds(folder, eiovar, tree, simulated=False):
    runs = [
        make_run(
            experiment="fast15/messages",
            variables={"VARIANT": variant, "MESSAGE_BYTES": 16384},
            repetition=repetition,
            emulated=simulated,
            simulated=simulated,
            metrics={"throughput_bps": value},
        )
        for variant, values in (("eiovar-strict", eiovar), ("rbtree-strict", tree))
        for repetition, value in enumerate(values, 1)
    ]
    return store(folder, runs)


@pytest.mark.parametrize(
    ("eiovar", "simulated", "verdict", "reason"),
    [
        ([235, 237, 240], False, "reproduced", "within the accepted range"),
        (
            [140, 150, 160],
            False,
            "same direction",
            "below the accepted range, with a clear effect the paper's way",
        ),
        ([70, 75, 80], False, "contradicted", "a clear effect the other way"),
        ([101, 102, 103], False, "contradicted", "no clear effect"),
        ([90, 237, 400], False, "inconclusive", "partly outside"),
        ([237, 237], False, "inconclusive", "3 runs"),
        ([], False, "not measured", "iommulab run fast15-stream-strict-mellanox"),
        ([235, 237, 240], True, "same direction", "rest on cited constants"),
        ([70, 75, 80], True, "inconclusive", "the other way"),
    ],
)
def test_each_verdict_can_occur(tmp_path, eiovar, simulated, verdict, reason):
    finding = findings.judge(speeds(tmp_path, eiovar, [99, 100, 101], simulated), SPEED_UP)
    assert finding.verdict == verdict
    assert reason in finding.reason


@pytest.mark.parametrize(("simulated", "verdict"), [(True, "not measured"), (False, "reproduced")])
def test_a_number_that_follows_from_a_constant_is_judged_only_on_hardware(tmp_path, simulated, verdict):
    claim = dataclasses.replace(SPEED_UP, constant="frame_ns")
    finding = findings.judge(speeds(tmp_path, [235, 237, 240], [99, 100, 101], simulated), claim)
    assert (finding.verdict, "frame_ns" in finding.reason) == (verdict, simulated)


@pytest.mark.parametrize(
    ("eiovar", "simulated", "is_explained"),
    [([70, 75, 80], True, True), ([235, 237, 240], True, False), ([70, 75, 80], False, False)],
)
def test_a_known_cause_is_given_only_where_the_pair_differs(tmp_path, eiovar, simulated, is_explained):
    claim = dataclasses.replace(SPEED_UP, differs_since="it has no caches")
    finding = findings.judge(speeds(tmp_path, eiovar, [99, 100, 101], simulated), claim)
    assert ("since it has no caches" in finding.reason) == is_explained


def test_swapping_two_variants_data_turns_a_verdict(tmp_path):
    other = {"identity-percpu": "rbtree-deferred", "rbtree-deferred": "identity-percpu"}
    runs = [run for run in Campaign(FROZEN).runs() if run.experiment == "atc15/page-tables"]
    swapped = [
        dataclasses.replace(run, variables=run.variables | {"VARIANT": other[run.variables["VARIANT"]]})
        for run in runs
        if run.variables["VARIANT"] in other
    ]
    verdicts = [
        findings.judge(store(tmp_path / name, stored), CLAIMS["atc15-identity-tables"]).verdict
        for name, stored in (("as measured", runs), ("swapped", swapped))
    ]
    assert verdicts == ["same direction", "contradicted"]


@given(st.sampled_from(ledger.claims()), st.lists(st.floats(0, 2000), min_size=3, max_size=3).map(sorted))
def test_a_simulated_time_is_neither_reproduced_nor_contradicted(claim, ends):
    found = Estimate(ends[1], ends[0], ends[2])
    verdict, _ = rules.verdict(dataclasses.replace(claim, kind="time"), found, 3, simulated=True)
    assert verdict in ("same direction", "inconclusive")


def test_every_time_claim_has_a_cause():
    assert {claim.cause for claim in ledger.claims() if claim.kind == "time"} == set(ledger.CAUSES)


def test_every_claim_can_be_reproduced_and_can_fail():
    for claim in ledger.claims():
        inside = claim.high if claim.low < 0 else claim.low
        outside = (100 * inside + 100, -1)
        verdicts = [rules.verdict(claim, Estimate(v, v, v), 3, False)[0] for v in (inside, *outside)]
        assert verdicts[0] == "reproduced", claim.id
        assert "contradicted" in verdicts


def test_each_side_of_a_claim_is_one_point_of_the_paper_s_sweep(npf):
    measurable = [claim for claim in ledger.claims() if not claim.needs]
    files = experiments.find(sorted({claim.experiment for claim in measurable}))
    points = {e.name: e.points for e in experiments.load(npf, files, "paper", {})}
    assert len(CLAIMS) == len(ledger.claims()) >= 60
    for claim in measurable:
        for side in (*claim.points, *claim.control):
            wanted = {name: value for name, value in side.items() if name.isupper()}
            # A claim is judged on each of FAST'15's two links in turn.
            links = [p.get("PACE_GBPS") for p in points[claim.experiment] if wanted.items() <= p.items()]
            assert len(set(links)) == len(links) > 0, claim.id


def test_a_trend_sets_a_run_s_end_against_its_start(tmp_path):
    runs = [
        make_run(experiment="atc15/page-tables", variables={"VARIANT": "kmalloc-percpu"}, repetition=number)
        for number in (1, 2, 3)
    ]
    series = {"iterations": {"iteration": [1, 2, 3, 4, 5, 6], "page_table_pages": [9, 11, 13, 15, 19, 21]}}
    finding = findings.judge(
        store(tmp_path, runs, {"timed": {"series": series}}), CLAIMS["atc15-kmalloc-tables"]
    )
    assert (finding.measured.value, finding.verdict) == (pytest.approx(2), "reproduced")


def test_the_command_gives_values_interval_verdict_and_figure(tmp_path):
    speeds(tmp_path, [235, 237, 240], [100, 100, 100])
    records = {r["id"]: r for r in json.loads(cli("claims", "--results", tmp_path, "--json").out)}
    record = records[SPEED_UP.id]
    expected = pytest.approx([2.298, 2.373, 2.451], abs=1e-3)
    assert [record[f"measured{end}"] for end in ("_low", "", "_high")] == expected
    assert record["point"] == "VARIANT=eiovar-strict over VARIANT=rbtree-strict, at MESSAGE_BYTES=16384"
    assert (record["published"], record["verdict"], record["link"]) == (
        "2.37x",
        "reproduced",
        "figures/fast15-fig10.pdf",
    )
    assert records["fast15-freebsd-map"]["measured"] is None
