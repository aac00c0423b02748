import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import cli, make_run, qemu_inventory, write
from hypothesis import given
from hypothesis import strategies as st

from iommulab.planning import assignment
from iommulab.support.errors import InputError
from iommulab.testbeds.inventory import loading
from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter

SECONDS = {"a": 50, "b": 30, "c": 20}


def lab(tmp_path, duts, generators):
    groups = ["[dut]", *duts, "[generator]", *generators, "[all:vars]", "iommulab_testbed=qemu"]
    return write(tmp_path / "lab.ini", "\n".join(groups))


def test_hosts_pair_up_by_label_or_else_in_order(tmp_path):
    def pairs(*hosts):
        found = loading.load_pairs(lab(tmp_path, *hosts))
        return [(pair.label, pair.generator.name, str(pair.dut.address.ip)) for pair in found]

    assert pairs(["z", "y"], ["g", "h"]) == [("z", "g", "198.18.0.1"), ("y", "h", "198.18.1.1")]
    labelled = ["a iommulab_pair=1", "b iommulab_pair=2"], ["g iommulab_pair=2", "h iommulab_pair=1"]
    assert pairs(*labelled) == [("1", "h", "198.18.0.1"), ("2", "g", "198.18.1.1")]


@pytest.mark.parametrize(
    ("duts", "generators", "cause"),
    [
        (["a", "b"], ["g"], "a generator of its own"),
        (["a iommulab_pair=x", "b"], ["g iommulab_pair=x", "h"], "b needs iommulab_pair"),
        (["a iommulab_pair=x"], ["g iommulab_pair=y"], "'x' must be one DUT and one generator"),
        (["a", "b"], ["b", "c"], "b cannot be both"),
    ],
)
def test_hosts_that_make_no_pairs_are_refused(tmp_path, duts, generators, cause):
    with pytest.raises(InputError, match=cause):
        loading.load_pairs(lab(tmp_path, duts, generators))


def planned(inventory):
    names = ("memcached", "memcached-baseline", "drops", "modes")
    return json.loads(cli("plan", *names, "--json", "-i", inventory).out)


def test_the_plan_is_shorter_on_two_pairs(tmp_path):
    one, two = planned(qemu_inventory(tmp_path)), planned(lab(tmp_path, "ab", "gh"))
    assert two["runs"] == one["runs"]
    assert two["seconds"] - two["build_seconds"] < 0.7 * (one["seconds"] - one["build_seconds"])


def test_servers_keep_a_baseline_with_its_experiment(tmp_path):
    variables = ["[all:vars]", "iommulab_nic=01:00.0", "iommulab_link_rate=200G", "iommulab_reboot=on"]
    two = planned(write(tmp_path / "lab.ini", "\n".join(["[dut]", *"ab", "[generator]", *"gh", *variables])))
    assert sorted(sum("memcached" in name for name in pair["experiments"]) for pair in two["pairs"]) == [0, 2]


@given(st.dictionaries(st.text("abcdef", min_size=1), st.integers(1, 1000), min_size=1), st.integers(1, 4))
def test_each_group_goes_to_one_pair_and_the_loads_are_even(seconds, pairs):
    shares = assignment.assign(seconds, {str(pair): Counter() for pair in range(pairs)}).values()
    assert sorted(lot for share in shares for lot in share) == sorted(seconds)
    loads = [sum(seconds[lot] for lot in share) for share in shares]
    assert max(loads) - min(loads) <= max(seconds.values())


def test_a_resumed_experiment_stays_where_most_of_it_is():
    assert assignment.assign(SECONDS, {"p": Counter(a=1), "q": Counter(a=4, b=1)}) == {
        "p": {"c"},
        "q": {"a", "b"},
    }


def test_each_kind_of_hardware_measures_everything_though_pairs_die():
    hardware = {"dies": "x", "heir": "x", "other": "y", "unreachable": None}
    assigner = assignment.Assigner(hardware, SECONDS)

    def serve(pair):
        measured = []
        if hardware[pair]:
            assigner.join(pair, hardware[pair], Counter())
        if pair in ("dies", "unreachable"):
            assigner.leave(pair, assigner.next_share(pair) if hardware[pair] else ())
            return measured
        while share := assigner.next_share(pair):
            measured += share
        return sorted(measured)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(serve, hardware, timeout=20)) == [[], list(SECONDS), list(SECONDS), []]


def test_different_hardware_is_drawn_as_different_series_and_no_ratio_spans_two(tmp_path):
    with CampaignWriter(tmp_path) as writer:
        for pair, testbed, variant, throughput in (
            ("1", "lab:fast", "off", 100),
            ("1", "lab:fast", "lazy", 90),
            ("2", "lab:slow", "off", 10),
            ("2", "lab:slow", "lazy", 5),
            ("died", "lab:slow", "lazy", 1),
        ):
            for experiment in ("peerj23/rate", "mainline/modes"):
                point = {"VARIANT": variant, "RATE": 100, "MTU": 1500}
                identity = {"testbed": testbed, "testbed_id": pair, "point": pair + variant + experiment}
                metrics = {"throughput_bps": throughput}
                writer.add_run(make_run(experiment=experiment, variables=point, metrics=metrics, **identity))
    drops = listed.draw("peerj23-fig2", Results(tmp_path)).data
    assert dict(zip(drops.series, drops.value.round(), strict=True)) == {
        "lazy, lab:fast": 10,
        "lazy, lab:slow": 50,
    }
    assert sorted(listed.draw("mainline-modes", Results(tmp_path)).data.value) == [5, 10, 90, 100]
