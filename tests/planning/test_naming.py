"""Figures and claims that are asked for by name."""

import json
import re

import pytest
from helpers import FIGURES, cli, make_run, store, write

from iommulab.planning import experiments, needs, plan
from iommulab.planning.naming import Names
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.config import boot_config
from iommulab_analysis.catalogue import figure_list, ledger
from iommulab_analysis.claims import findings

SERVERS = "[dut]\na iommulab_reboot=on\n[generator]\nb\n[all:vars]\niommulab_nic=01:00.0\n"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    return testbeds.listed_in(write(tmp_path_factory.mktemp("servers") / "lab.ini", SERVERS))[0]


@pytest.fixture(scope="module")
def remedies(tmp_path_factory):
    """What `claims` advises for each claim, where nothing of it is stored."""
    folder = tmp_path_factory.mktemp("nothing")
    store(folder, [make_run()])
    printed = json.loads(cli("claims", "--results", folder, "--json").out)
    return {
        record["id"]: found[1]
        for record in printed
        if (found := re.search(r"iommulab run ([^,]+)", record["reason"]))
    }


def selected(arguments, loaded, testbed):
    names = Names(arguments)
    return [names.narrowed(names.widened(loaded[name], testbed, True), testbed) for name in names.files]


@pytest.mark.parametrize("scale", ["quick", "night", "paper"])
def test_every_remedy_selects_all_that_its_claim_needs(npf, servers, remedies, scale):
    loaded = {e.name: e for e in experiments.load(npf, experiments.shipped(), scale, {})}
    measurable = [claim for claim in ledger.claims() if not claim.needs]
    assert list(remedies) == [claim.id for claim in measurable]
    for claim in measurable:
        (experiment,) = selected(remedies[claim.id].split(), loaded, servers)
        sides = [
            {name: side[name] for name in side if name.isupper()} for side in (*claim.points, *claim.control)
        ]
        assert all(any(side.items() <= p.items() for p in experiment.points) for side in sides), claim.id
        assert len(experiment.points) <= len(sides), claim.id
        assert (experiment.name, experiment.repetitions >= 3) == (claim.experiment, True)


def test_runs_of_what_a_remedy_selects_give_a_verdict(npf, servers, tmp_path):
    """With made-up numbers, so that the analysis says whether it has found its runs."""
    loaded = {e.name: e for e in experiments.load(npf, experiments.shipped(), "night", {})}
    names = ["peerj23-huge-drop", "atc11-samecore-optimistic", "fast15-stream-strict-broadcom"]
    names.append("fast15-stream-strict-mellanox")
    runs = [
        make_run(
            experiment=e.name,
            variables=point,
            repetition=number,
            emulated=False,
            metrics={"throughput_bps": (1 + number / 100) * point.get("PACE_GBPS", 20) * 1e8},
            proof={"link_bps": 200 * 10**9, "lab_report": boot_config(point).variant.report},
        )
        for e in selected(names, loaded, servers)
        for point in e.points
        for number in range(1, e.repetitions + 1)
    ]
    results = store(tmp_path, runs)
    found = {claim.id: findings.judge(results, claim) for claim in ledger.claims() if claim.id in names}
    assert [finding.runs for finding in found.values()] == [3] * 4, [
        finding.reason for finding in found.values()
    ]
    assert not any("no runs of its control" in finding.reason for finding in found.values())
    assert "PACE_GBPS=10" in found["fast15-stream-strict-broadcom"].point
    assert "PACE_GBPS=40" in found["fast15-stream-strict-mellanox"].point


def test_a_figure_selects_its_own_points_and_they_are_the_whole_campaign_s(npf, servers):
    loaded = {e.name: e for e in experiments.load(npf, experiments.find(["peerj23"]), "paper", {})}
    (narrowed,) = selected(["peerj23-fig1"], loaded, servers)
    assert narrowed.points == [point for point in loaded["peerj23/rate"].points if point["MTU"] == 1500]
    assert narrowed.description == loaded["peerj23/rate"].description


def test_a_claim_by_name_promises_no_figure_that_it_does_not_complete():
    planned = json.loads(cli("plan", "peerj23-huge-drop", "--json").out)
    assert (planned["runs"], planned["figures"]) == (6, [])
    assert (planned["claims"], planned["claims_impossible"]) == (["peerj23-huge-drop"], {})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("peerj23-fgi14", "did you mean 'peerj23-fig14'"),
        ("fast15-table3", "it takes a FreeBSD DUT"),
        ("atc15-table2", "needs no run"),
    ],
)
def test_a_name_that_gives_no_runs_is_refused(name, message):
    outcome = cli("run", name)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_every_figure_has_its_row_and_points_at_night(npf, servers):
    loaded = {e.name: e for e in experiments.load(npf, experiments.shipped(), "night", {})}
    obstacles = {plan.point_key(e.name, point): None for e in loaded.values() for point in e.points}
    without = {need.id for need in needs.of_figures(loaded, obstacles, servers) if not need.points}
    assert set(FIGURES) <= set(figure_list.entries())
    assert without == {"atc15-table2", "fast15-table3"}
