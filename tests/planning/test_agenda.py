"""The order by value, and what a deadline leaves of it. The experiments are the shipped ones."""

import json
import math
import time
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest
from helpers import FIGURES, cli, write
from hypothesis import given, settings
from hypothesis import strategies as st

from iommulab.campaign.deadline import Deadline
from iommulab.campaign.progress import Progress
from iommulab.campaign.runner import CampaignRunner
from iommulab.campaign.timetable import Promise, Timetable
from iommulab.model.kernels import Kernel
from iommulab.planning import experiments, plan
from iommulab.planning.agenda import Agenda
from iommulab.testbeds import catalogue as testbeds
from iommulab_analysis.catalogue.ledger import PAPERS

SERVERS = """[dut]
a iommulab_reboot=on iommulab_reboot_seconds=180
[generator]
b
[all:vars]
iommulab_nic=01:00.0
iommulab_link_rate=200G
"""
NEEDS_NO_RUN = {"atc15-table2", "fast15-table3"}


@pytest.fixture(scope="module")
def inventory(tmp_path_factory):
    return write(tmp_path_factory.mktemp("servers") / "lab.ini", SERVERS)


@pytest.fixture(scope="module")
def servers(inventory):
    return testbeds.listed_in(inventory)[0]


@pytest.fixture(scope="module")
def at_night(npf):
    return experiments.load(npf, experiments.shipped(), "night", {})


def planned(inventory, *options):
    return json.loads(cli("plan", "-i", inventory, "--json", *options).out)


def test_a_night_gives_every_figure_and_170_claims(inventory):
    night = planned(inventory, "--scale", "night")
    assert night["seconds"] <= 12 * 3600
    assert set(FIGURES) - set(night["figures"]) == {"fast15-table3"}
    assert len(night["claims"]) >= 170
    assert {e["repetitions"] for e in night["experiments"]} == {3}


def test_its_first_90_minutes_hold_mainline_s_modes_and_a_figure_of_each_paper(at_night, servers):
    agenda = Agenda(at_night, servers)
    steps = agenda.steps(agenda.goals)
    before = servers.opening_seconds + servers.build_seconds({step.config for step in steps})
    count = sum(before + plan.seconds(steps[:count], servers) <= 90 * 60 for count in range(1, 150))
    figures = set(agenda.completed_by(steps[:count], agenda.figures)) - NEEDS_NO_RUN
    assert {name.partition("-")[0] for name in figures} == {"mainline", *PAPERS}


def test_a_night_has_the_papers_widths(at_night, npf):
    paper = experiments.load(npf, experiments.shipped(), "paper", {})
    for short, long in zip(at_night, paper, strict=True):
        for name in {"STREAMS", "INSTANCES", "CORES", "CLIENTS", "RX_RING", "QUEUES"} & long.values.keys():
            assert max(short.values[name]) == max(long.values[name]), (long.name, name)
        assert short.values["VARIANT"] == long.values["VARIANT"] or long.name == "exposure/self-test"


def test_a_lease_of_15_hours_gives_100_claims_at_paper_scale(inventory):
    lease = planned(inventory, "--scale", "paper", "--deadline", "15h")
    assert lease["scale"] == "paper"
    assert lease["seconds"] <= 15 * 3600
    assert len(lease["claims"]) >= 100
    assert "mainline-modes" in lease["figures"]


def test_a_plan_fits_on_a_screen_and_one_of_days_names_the_scale_that_fits(inventory):
    outcome = cli("plan", "-i", inventory, "--scale", "paper")
    assert len(outcome.out.splitlines()) <= 30
    assert max(map(len, outcome.out.splitlines())) <= 100
    assert "days; --scale night fits" in outcome.err


def carried_out(timetable, clock, testbed, slowness=1, most_steps=math.inf):
    steps = []
    while timetable.upcoming and len(steps) < most_steps:
        last = steps[-1].config if steps else None
        steps.append(timetable.take())
        clock.now += slowness * plan.seconds(steps[-1:], testbed, last)
        timetable.revise()
    return steps


@pytest.fixture(scope="module")
def clock():
    now = SimpleNamespace(now=0)
    with pytest.MonkeyPatch.context() as patch:
        fake = SimpleNamespace(time=lambda: now.now, monotonic=lambda: now.now, __spec__=time.__spec__)
        for module in ("deadline", "timetable"):
            patch.setattr(f"iommulab.campaign.{module}.time", fake)
        yield now


@settings(max_examples=40)
@given(data=st.data())
def test_any_prefix_of_any_plan_and_then_a_resume_measure_each_run_once(
    at_night, servers, clock, npf, tmp_path_factory, data
):
    chosen = data.draw(
        st.lists(st.sampled_from(at_night), min_size=1, max_size=5, unique_by=lambda e: e.name)
    )
    rounds, boot_each = data.draw(st.none() | st.integers(1, 3)), data.draw(st.booleans())
    stored = []
    opened = SimpleNamespace(
        unopened=servers,
        describe=dict,
        obstacle=servers.obstacle,
        kernel=lambda config: Kernel(config.kernel, "", ""),
    )
    store = SimpleNamespace(finished=lambda: set(stored))
    runner = CampaignRunner(opened, npf, store, Progress(), tmp_path_factory.getbasetemp())
    runner._kernel = opened.kernel  # a guest's would be built

    for is_last in (False, False, True):
        agenda = Agenda(chosen, servers, rounds, boot_each)
        seconds = math.inf if is_last else data.draw(st.sampled_from([math.inf, 900, 3600, 3 * 3600]))
        pending = runner.pending(agenda.steps(agenda.goals))
        timetable = Timetable(pending, servers, Deadline(clock.now + seconds), Promise(agenda, agenda.goals))
        steps = carried_out(timetable, clock, servers, data.draw(st.sampled_from([0.5, 1, 2])))
        runs = [run for step in steps for run in step.runs]
        assert all(run.config == step.config for step in steps for run in step.runs)
        cut = len(runs) if is_last else data.draw(st.integers(0, len(runs)))
        stored += [(runner.point(run), run.repetition) for run in runs[:cut]]

    assert set(Counter(stored).values()) == {1}
    assert len(stored) == sum(len(e.points) * e.repetitions for e in chosen)


def test_each_of_a_point_s_three_repetitions_has_its_own_boot_or_domain(at_night, servers):
    agenda, places = Agenda(at_night, servers), defaultdict(set)
    for step in agenda.steps(agenda.goals):
        for run in step.runs:
            places[run.key[0]].add(step.place)
    assert set(map(len, places.values())) == {3}


def test_on_the_qemu_pair_short_steps_share_boots_but_a_point_s_repetitions_do_not(npf, monkeypatch):
    (pair,) = testbeds.listed_in(None)
    quick = experiments.load(npf, experiments.shipped(), "quick", {}, may_count=True)

    def steps():
        agenda = Agenda(quick, pair)
        return agenda.steps(agenda.goals)

    folded = steps()
    monkeypatch.setattr("iommulab.planning.folding.folded", lambda steps, *_: steps)
    unfolded = steps()
    assert plan.seconds(folded, pair) < plan.seconds(unfolded, pair)
    assert Counter(run.key for step in folded for run in step.runs) == {
        run.key: 1 for step in unfolded for run in step.runs
    }
    for step in folded:
        assert {run.config for run in step.runs} == {step.config}
        assert len({run.key[0] for run in step.runs}) == len(step.runs)


@pytest.mark.parametrize(("slowness", "least_share"), [(0.7, 1), (1, 1), (1.5, 0.9)])
def test_a_deadline_is_kept_at_any_pace_and_leaves_few_points_half_measured(
    at_night, servers, clock, slowness, least_share
):
    agenda, seconds = Agenda(at_night, servers), 3 * 3600
    room = seconds - servers.closing_seconds
    promised = agenda.within(room, agenda.goals, lambda steps: plan.seconds(steps, servers))
    deadline = Deadline(clock.now + seconds)
    timetable = Timetable(agenda.steps(agenda.goals), servers, deadline, Promise(agenda, promised))
    steps = carried_out(timetable, clock, servers, slowness)

    assert -60 <= deadline.seconds_left(servers) < 600
    # On a slow testbed, the measure is a plan that knew its pace beforehand.
    possible = agenda.within(room / max(1, slowness), agenda.goals, lambda own: plan.seconds(own, servers))
    expected = set(agenda.completed_by(agenda.steps(possible), agenda.claims))
    assert len(expected & set(agenda.completed_by(steps, agenda.claims))) >= least_share * len(expected) > 0
    repetitions = Counter(run.key[0] for step in steps for run in step.runs)
    assert sum(count < 3 for count in repetitions.values()) <= (0 if slowness <= 1 else len(repetitions) / 10)
