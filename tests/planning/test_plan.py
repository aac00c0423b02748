import itertools
import json
from collections import Counter
from pathlib import Path

import pytest
from helpers import cli, write
from hypothesis import given
from hypothesis import strategies as st

from iommulab.instruments.variables.points import complete
from iommulab.npf.messages import Script
from iommulab.planning import goals, plan
from iommulab.planning.experiments import Experiment
from iommulab.planning.scheduler import Scheduler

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


def schedule(experiments, rounds=None, boot_each_variant=False):
    runs = [
        plan.PlannedRun(experiment, point, number + 1)
        for experiment in experiments
        for point in experiment.points
        for number in range(experiment.repetitions)
    ]
    return Scheduler(None, rounds, boot_each_variant).steps([goals.Goal(goals.REST, tuple(runs))])


def key(run):
    return run.experiment.name, run.variables["VARIANT"], run.variables["SIZE"], run.repetition


@given(sweeps, rounds)
def test_every_run_is_planned_once_on_a_boot_of_its_variant(experiments, rounds):
    steps = schedule(experiments, rounds)
    assert Counter(key(run) for step in steps for run in step.runs) == Counter(
        (e.name, point["VARIANT"], point["SIZE"], repetition + 1)
        for e in experiments
        for point in e.points
        for repetition in range(e.repetitions)
    )
    assert all(run.variables["VARIANT"] == step.config.variant.name for step in steps for run in step.runs)


@given(sweeps, rounds)
def test_without_switching_a_round_boots_each_configuration_once(experiments, rounds):
    steps = schedule(experiments, rounds, boot_each_variant=True)
    assert plan.reboots(steps) == len(steps)
    assert len({(step.round, step.config) for step in steps}) == len(steps)
    most = max(e.repetitions for e in experiments)
    assert steps[-1].round == min(rounds or most, most)


@given(sweeps, rounds)
def test_a_round_reboots_once_with_the_iommu_and_once_without(experiments, rounds):
    steps = schedule(experiments, rounds)
    assert plan.reboots(steps) <= 2 * steps[-1].round
    for step in steps:
        assert step.may_switch == (step.config.variant.name != "off")
        assert not step.may_switch or len({run.repetition for run in step.runs}) == 1


def test_variants_on_one_boot_take_turns_for_each_repetition():
    steps = schedule([experiment("e", ["strict", "lazy"], 1, 3)], rounds=1)
    order = [step.config.variant.name for step in steps]
    assert (order, plan.reboots(steps)) == (["strict", "lazy", "lazy", "strict", "strict", "lazy"], 1)


@pytest.mark.parametrize(
    "change", [{"FRESH_BOOT": "on"}, {"KERNEL": "stock"}, {"SETTING": "xen-dom0"}, {"VARIANT": "off"}]
)
def test_what_a_switch_cannot_give_gets_a_boot(change):
    point = complete({"VARIANT": "strict"} | change, "")
    steps = schedule(
        [
            experiment("e", ["lazy"], 2, 3),
            Experiment("other", Script(Path("other"), "quick"), None, [point], 3),
        ]
    )
    followed = [(last, step) for last, step in itertools.pairwise(steps) if "other" in plan.count([step])]
    assert any("e" in plan.count([last]) for last, _ in followed)
    assert not any(plan.is_switch(step, last.config) for last, step in followed if "e" in plan.count([last]))


def test_servers_take_one_night_unless_more_is_asked_for(tmp_path):
    hosts = "[dut]\na iommulab_reboot=on\n[generator]\nb\n[all:vars]\niommulab_nic=01:00.0\n"
    planned = json.loads(cli("plan", "-i", write(tmp_path / "lab.ini", hosts), "--json").out)
    assert (planned["scale"], planned["seconds"] < 24 * 3600) == ("night", True)


@given(sweeps, rounds)
def test_repetitions_are_interleaved(experiments, rounds):
    steps = schedule(experiments, rounds)
    for sequence in [step.runs for step in steps] if rounds else [[run for s in steps for run in s.runs]]:
        repetitions = [run.repetition for run in sequence]
        assert repetitions == sorted(repetitions)


def test_no_variant_is_always_first_in_its_round_or_on_its_boot():
    steps = schedule([experiment("e", MODES, 1, 4)])
    assert {step.config.variant.name == "off" for step in steps[::4]} == {True, False}
    switched = [step.config.variant.name for step in steps if step.may_switch]
    assert set(switched[::3]) == set(MODES) - {"off"}


def test_two_rounds_share_the_boot_at_which_they_meet():
    steps = schedule([experiment("e", ["off", "lazy"], 1, 2)])
    assert [step.config.variant.name for step in steps] == ["off", "lazy", "lazy", "off"]
    assert plan.reboots(steps) == 3


def test_a_resumed_round_begins_on_the_boot_that_is_running():
    modes = experiment("e", ["off", "lazy"], 1, 3)
    left = goals.Goal(
        goals.REST, tuple(plan.PlannedRun(modes, point, n) for point in modes.points for n in (2, 3))
    )
    steps = Scheduler(None).steps([left], last=modes.config_of(modes.points[1]))
    assert [step.config.variant.name for step in steps] == ["lazy", "off", "off", "lazy"]


def test_too_many_runs_are_refused():
    streams = ",".join(map(str, range(1, 31)))
    outcome = cli("plan", "mainline/modes", "--repetitions", 10_000, "--set", f"STREAMS={streams}")
    assert (outcome.code, "limit" in outcome.err) == (2, True)


def test_runs_that_take_the_nic_from_its_driver_come_last_on_their_boot():
    point = complete({"VARIANT": "lazy", "NIC_DRIVER": "vfio-pci"}, "dpdk")
    dpdk = Experiment("dpdk", Script(Path("dpdk"), "quick"), None, [point], 2)
    (step,) = schedule([dpdk, experiment("e", ["lazy"], 1, 2)], rounds=1, boot_each_variant=True)
    assert [run.experiment.name for run in step.runs] == ["e", "e", "dpdk", "dpdk"]


def test_a_run_that_needs_a_fresh_boot_comes_first_on_it():
    point = complete({"VARIANT": "lazy", "FRESH_BOOT": "on"}, "fresh")
    fresh = Experiment("fresh", Script(Path("fresh"), "quick"), None, [point], 2)
    for step in schedule([experiment("e", ["lazy"], 2, 2), fresh], boot_each_variant=True):
        assert [run.experiment.name for run in step.runs] == ["fresh", "e", "e"]
    steps = schedule([experiment("e", ["lazy"], 2, 2), fresh])
    firsts = [step for step in steps if step.runs[0].experiment.name == "fresh" and not step.may_switch]
    assert len(firsts) == 2
