"""What is on record against synthetic runs reaches their claims, comparisons and figures."""

import json

import pytest
from helpers import cli, make_run

from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot
from iommulab_analysis.tables import caveats

SPEED_UP = next(claim for claim in ledger.claims() if claim.id == "fast15-stream-strict-mellanox")


def campaign(folder, sides, experiment="mainline/modes", generator="identity", variables=None):
    """Each side is a variant, its boot's number of CPUs, and its rate."""
    with CampaignWriter(folder) as writer:
        for variant, cpus, rate in sides:
            hosts = {
                "dut": {"cpu": "EPYC", "online_cpus": list(range(cpus))},
                "generator": {"iommu_group_type": generator},
            }
            for repetition in (1, 2, 3):
                writer.add_boot(boot := Boot(asked={}, testbed={}, software={}, hosts=hosts))
                fields = {"experiment": experiment, "repetition": repetition, "boot": boot.id}
                point, metrics = (
                    {"VARIANT": variant} | (variables or {}),
                    {"throughput_bps": rate + repetition},
                )
                writer.add_run(make_run(variables=point, metrics=metrics, emulated=False, **fields), None)
    return Results(folder)


@pytest.mark.parametrize(("cpus", "verdict"), [(256, "reproduced"), (255, "inconclusive")])
def test_no_claim_is_judged_across_boots_with_other_cpus(tmp_path, cpus, verdict):
    sides = [("eiovar-strict", 256, 2370), ("rbtree-strict", cpus, 1000)]
    results = campaign(tmp_path, sides, "fast15/messages", variables={"MESSAGE_BYTES": 16384})
    finding = findings.judge(results, SPEED_UP)
    assert (finding.verdict, "255 under rbtree-strict" in finding.reason) == (verdict, cpus == 255)


@pytest.mark.parametrize(("cpus", "verdict", "code"), [(256, "worse", 1), (255, "not comparable", 0)])
def test_nor_does_a_comparison_fail_on_them(tmp_path, monkeypatch, cpus, verdict, code):
    monkeypatch.chdir(tmp_path)
    campaign(tmp_path / "results/one", [("off", cpus, 2000), ("strict", 256, 1000)])
    outcome = cli("compare", "VARIANT=off", "VARIANT=strict", "--json", "--fail-on-regression", 1)
    assert (json.loads(outcome.out)["comparisons"][0]["verdict"], outcome.code) == (verdict, code)


@pytest.mark.parametrize("group", ["DMA-FQ", "identity"])
def test_a_figure_says_that_the_generator_translated(tmp_path, group):
    results = campaign(tmp_path, [("off", 4, 2000), ("lazy", 4, 1000)], generator=group)
    assert ("generator's IOMMU translated" in listed.draw("mainline-modes", results).caption) == (
        group == "DMA-FQ"
    )


def table_of(folder, **fields):
    with CampaignWriter(folder) as writer:
        writer.add_run(make_run(**fields), None)
    return Results(folder).attempts


@pytest.mark.parametrize("checked", [False, True])
def test_amd_s_counts_are_left_out_unless_running_totals_were_looked_for(tmp_path, checked):
    proof = {"iotlb_source": "perf amd_iommu_0"} | ({"running_totals_checked": True} if checked else {})
    runs = table_of(tmp_path, proof=proof, metrics={"throughput_bps": 1, "iotlb_misses_per_mib": 6000})
    assert (runs.iotlb_misses_per_mib.notna()[0], runs.throughput_bps[0]) == (checked, 1)
    assert bool(caveats.warnings(runs)) != checked
    assert bool(Results(tmp_path).campaigns[0].finished()) == checked


@pytest.mark.parametrize(
    ("offered", "forwarded", "queues", "refusal"),
    [
        (1.48e6, 1.0e6, 16, ""),
        (0.5e6, 0.2e6, 16, ""),
        (0.5e6, 0.5e6, 16, "the generator was the limit"),
        (1.48e6, 1.0e6, None, "nothing shows that the load reached more than one forwarder"),
    ],
)
def test_dpdk_s_rate_counts_only_as_the_dut_s_on_all_queues(tmp_path, offered, forwarded, queues, refusal):
    point = {"VARIANT": "lazy", "RATE": 100, "FRAME_BYTES": 64, "FORWARDERS": 16}
    metrics = {"offered_packets_per_s": offered, "forwarded_packets_per_s": forwarded}
    runs = table_of(
        tmp_path, variables=point, metrics=metrics | ({"forwarding_queues": 16} if queues else {})
    )
    assert [found[: len(refusal) or None] for found in caveats.refusals(runs)] == [refusal] * bool(refusal)
