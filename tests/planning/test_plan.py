import json
from collections import Counter
from pathlib import Path

import pytest
from helpers import cli, write
from hypothesis import given
from hypothesis import strategies as st

from iommulab.instruments.variables.points import complete
from iommulab.npf.messages import Script
from iommulab.planning import plan
from iommulab.planning.experiments import Experiment
from iommulab.support.errors import InputError

MODES = ["off", "passthrough", "strict", "lazy"]


def experiment(name, modes, sizes, repetitions):
    points = [complete({"VARIANT": mode, "SIZE": size}, name) for mode in modes for size in range(sizes)]
    return Experiment(name, Script(Path(name), "quick"), None, points, repetitions)


shapes = st.tuples(
    st.lists(st.sampled_from(MODES), min_size=1, unique=True), st.integers(1, 3), st.integers(1, 5)
)
sweeps = st.lists(shapes, min_size=1, max_size=4).map(
    lambda listed: [experiment(f"e{index}", *shape) for index, shape in enumerate(listed)]
)
rounds = st.none() | st.integers(1, 6)


def key(run):
    return run.experiment.name, run.variables["VARIANT"], run.variables["SIZE"], run.repetition


@given(sweeps, rounds)
def test_every_run_is_planned_once_on_a_boot_of_its_variant(experiments, rounds):
    steps = plan.schedule(experiments, rounds)
    assert Counter(key(run) for step in steps for run in step.runs) == Counter(
        (e.name, point["VARIANT"], point["SIZE"], repetition + 1)
        for e in experiments
        for point in e.points
        for repetition in range(e.repetitions)
    )
    assert all(run.variables["VARIANT"] == step.config.variant.name for step in steps for run in step.runs)


@given(sweeps, rounds)
def test_without_switching_a_round_boots_each_configuration_once(experiments, rounds):
    steps = plan.schedule(experiments, rounds, boot_each_variant=True)
    assert plan.reboots(steps) == len(steps)
    assert len({(step.round, step.config) for step in steps}) == len(steps)
    most = max(e.repetitions for e in experiments)
    assert steps[-1].round == min(rounds or most, most)


@given(sweeps, rounds)
def test_a_round_reboots_once_with_the_iommu_and_once_without(experiments, rounds):
    steps = plan.schedule(experiments, rounds)
    assert plan.reboots(steps) <= 2 * steps[-1].round
    for step in steps:
        assert step.may_switch == (step.config.variant.name != "off")
        assert not step.may_switch or len({run.repetition for run in step.runs}) == 1


def test_variants_on_one_boot_take_turns_for_each_repetition():
    steps = plan.schedule([experiment("e", ["strict", "lazy"], 1, 3)], rounds=1)
    order = [step.config.variant.name for step in steps]
    assert (order, plan.reboots(steps)) == (["strict", "lazy", "lazy", "strict", "strict", "lazy"], 1)


@pytest.mark.parametrize(
    "own", [{"FRESH_BOOT": "on"}, {"KERNEL": "stock"}, {"SETTING": "xen-dom0"}, {"VARIANT": "off"}]
)
def test_what_a_switch_cannot_give_gets_a_boot(own):
    other = Experiment(
        "other", Script(Path("other"), "quick"), None, [complete({"VARIANT": "strict"} | own, "")], 1
    )
    assert plan.reboots(plan.schedule([experiment("e", ["lazy"], 2, 1), other])) == 2


def test_everything_on_two_servers_takes_at_most_45_reboots(tmp_path):
    hosts = "[dut]\na iommulab_reboot=on\n[generator]\nb\n[all:vars]\niommulab_nic=01:00.0\n"
    planned = json.loads(cli("plan", "-i", write(tmp_path / "lab.ini", hosts), "--scale=paper", "--json").out)
    assert 0 < planned["reboots"] <= 45


def test_servers_take_one_night_unless_more_is_asked_for(tmp_path):
    hosts = "[dut]\na iommulab_reboot=on\n[generator]\nb\n[all:vars]\niommulab_nic=01:00.0\n"
    planned = json.loads(cli("plan", "-i", write(tmp_path / "lab.ini", hosts), "--json").out)
    assert (planned["scale"], planned["seconds"] < 24 * 3600) == ("night", True)


@given(sweeps, rounds)
def test_repetitions_are_interleaved(experiments, rounds):
    steps = plan.schedule(experiments, rounds)
    for sequence in [step.runs for step in steps] if rounds else [[run for s in steps for run in s.runs]]:
        repetitions = [run.repetition for run in sequence]
        assert repetitions == sorted(repetitions)


def test_no_variant_is_always_first():
    steps = plan.schedule([experiment("e", MODES, 1, 4)])
    assert {step.config.variant.name for step in steps[::4]} == set(MODES)


def test_a_boot_with_nothing_left_to_do_is_dropped():
    steps = plan.schedule([experiment("e", MODES, 2, 1)])
    (left,) = plan.keep(steps, lambda run: run.variables["VARIANT"] == "lazy")
    assert len(left.runs) == 2


def test_too_many_runs_are_refused():
    with pytest.raises(InputError, match="limit"):
        plan.schedule([experiment("e", MODES, 30, 10_000)])


def test_runs_that_take_the_nic_from_its_driver_come_last_on_their_boot():
    point = complete({"VARIANT": "lazy", "NIC_DRIVER": "vfio-pci"}, "dpdk")
    dpdk = Experiment("dpdk", Script(Path("dpdk"), "quick"), None, [point], 2)
    (step,) = plan.schedule([dpdk, experiment("e", ["lazy"], 1, 2)], rounds=1, boot_each_variant=True)
    assert [run.experiment.name for run in step.runs] == ["e", "e", "dpdk", "dpdk"]


def test_a_run_that_needs_a_fresh_boot_comes_first_on_it():
    point = complete({"VARIANT": "lazy", "FRESH_BOOT": "on"}, "fresh")
    fresh = Experiment("fresh", Script(Path("fresh"), "quick"), None, [point], 2)
    for step in plan.schedule([experiment("e", ["lazy"], 2, 2), fresh]):
        assert [run.experiment.name for run in step.runs] == ["fresh", "e", "e"]


@pytest.mark.parametrize(("repetitions", "asked", "expected"), [(50, None, 50), (51, None, 3), (51, 51, 51)])
def test_a_plan_of_over_200_boots_has_three_rounds_unless_told(repetitions, asked, expected):
    steps = plan.schedule([experiment("e", MODES, 1, repetitions)], asked)
    assert (steps[-1].round, plan.count(steps).total()) == (expected, 4 * repetitions)
