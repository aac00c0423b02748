"""Which points are counted."""

import pytest

from iommulab.instruments.samplers.trace import IotlbTrace
from iommulab.instruments.variables.points import complete
from iommulab.planning import experiments
from iommulab.testbeds import counting
from iommulab.testbeds.config import boot_config

ASKED = {"VARIANT": "strict", "CORES": 1, "COUNT_INSTRUCTIONS": "on"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"CORES": 2}, "CORES=1"),
        ({"SETTING": "samecore"}, "KVM guest"),
        ({"SETTING": "sidecore"}, "polls"),
        ({"FIND_KNEE": "on", "RATE": 100}, "FIND_KNEE"),
        ({"SAMPLE_PERIOD": 1}, "SAMPLE_PERIOD"),
        ({"COUNT_INSTRUCTIONS": "off"}, "is off"),
    ],
)
def test_a_point_that_cannot_be_counted_is_timed_and_says_why(change, reason):
    point = complete(ASKED | change, "here", may_count=True)
    assert point == complete({**ASKED, **change, "COUNT_INSTRUCTIONS": "off"}, "here")
    assert reason in counting.why_not(point)


def test_a_counted_point_shares_no_boot_with_a_timed_one():
    counted, timed = (boot_config(complete(ASKED, "here", may_count)) for may_count in (True, False))
    assert (counted.is_counted, timed.is_counted) == (True, False)
    assert counted.switch_group != timed.switch_group


@pytest.mark.parametrize(("may_count", "own_pass"), [(True, ""), (False, "traced")])
def test_only_a_counted_point_is_traced_in_its_timed_pass(may_count, own_pass):
    def pass_for(asked):
        point = complete(asked, "here", may_count)
        return IotlbTrace.pass_for(boot_config(point), point)

    assert pass_for(ASKED) == "traced"
    assert pass_for(ASKED | {"TRACE_WHILE_COUNTING": "on"}) == own_pass


def test_counting_changes_no_point_of_a_server(npf):
    files = experiments.find(["atc11/latency", "atc15/round-trip"])
    on_servers = experiments.load(npf, files, "quick", {})
    switched_off = experiments.load(npf, files, "quick", {"COUNT_INSTRUCTIONS": ["off"]}, may_count=True)
    assert [experiment.points for experiment in on_servers] == [
        experiment.points for experiment in switched_off
    ]
    assert "sidecore" in on_servers[0].values["SETTING"]
    assert not any("COUNT_INSTRUCTIONS" in experiment.values for experiment in on_servers)


@pytest.mark.parametrize("scale", ["smoke", "quick", "night", "paper"])
def test_the_testbed_and_not_the_scale_confines_a_point_to_one_core(npf, scale):
    def cores(overrides, may_count):
        files = experiments.find(["mainline/modes"])
        return experiments.load(npf, files, scale, overrides, may_count=may_count)[0].values.get("CORES")

    assert cores({}, may_count=False) is None
    assert cores({}, may_count=True) == cores({"COUNT_INSTRUCTIONS": ["off"]}, may_count=True) == [1]
