"""The order by value, and what a deadline leaves of it. The experiments are the shipped ones."""

import json
import math
import time
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest
from helpers import FIGURES, cli, make_run, qemu_inventory, write
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up.testbed import FakeTestbed

from iommulab.campaign.deadline import Deadline, Pace, StepQueue
from iommulab.campaign.findings import Findings
from iommulab.campaign.recorder import Recorder
from iommulab.planning import experiments, goals, needs, pair_plans, plan, rehearsal, sweep
from iommulab.planning.scheduler import Scheduler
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
def night(inventory):
    with sweep.prepare(sweep.Request(inventory=inventory, scale="night")) as whole:
        yield whole


def planned(inventory, *options):
    return json.loads(cli("plan", "-i", inventory, "--json", *options).out)


def test_a_night_gives_every_figure_that_can_be_measured(inventory):
    night = planned(inventory, "--scale", "night")
    assert set(FIGURES) - set(night["figures"]) == {"fast15-table3"}
    assert {experiment["repetitions"] for experiment in night["experiments"]} == {3}


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    lab = qemu_inventory(tmp_path_factory.mktemp("laptop"), "iommulab_qemu_pairs=2")
    with sweep.prepare(sweep.Request(inventory=lab)) as whole:
        yield whole


def test_a_laptop_repeats_only_what_needs_an_interval_and_loses_no_figure_or_claim(laptop):
    counts = Counter(run.key[0] for step in laptop.steps for run in step.runs)
    assert set(counts) == {key for key, obstacle in laptop.obstacles.items() if not obstacle}
    needing = [*laptop.claims, *(figure for figure in laptop.figures if figure.first)]
    repeated = {key for need in needing if not need.obstacle for key in need.points}
    repeated |= {key for key in counts if key[0] in ("exposure/price", "disk/variants")}
    assert dict(counts) == {key: 3 if key in repeated else 1 for key in counts}
    possible = [need for need in (*laptop.figures, *laptop.claims) if not need.obstacle]
    assert needs.completed_by(laptop.steps, possible) == [need.id for need in possible]


def test_simulated_pairs_share_the_boots_evenly_and_both_begin_with_the_main_figures(laptop):
    parts = pair_plans.of(laptop)
    runs = [Counter(run.key for step in part.steps for run in step.runs) for part in parts]
    assert runs[0] + runs[1] == Counter(run.key for step in laptop.steps for run in step.runs)
    assert parts[0].seconds == pytest.approx(parts[1].seconds, rel=0.05)
    assert all(any(goal.rank == goals.HEADLINES for goal in part.goals) for part in parts)


def test_mainline_s_modes_come_first_and_then_a_figure_of_each_paper(night):
    def papers_after(rank):
        steps = night.scheduler.steps([goal for goal in night.measurable if goal.rank <= rank])
        assert steps == night.steps[: len(steps)]
        return {
            name.partition("-")[0] for name in set(needs.completed_by(steps, night.figures)) - NEEDS_NO_RUN
        }

    assert papers_after(goals.ANSWER) == {"mainline"}
    assert papers_after(goals.HEADLINES) == {"mainline", *PAPERS}


@pytest.mark.parametrize("hours", [math.inf, 3])
def test_a_rehearsal_comes_first_and_has_each_kind_of_step_that_the_plan_has(night, hours):
    (part,) = pair_plans.of(night, hours * 3600)
    first = part.rehearsal(night.scheduler).steps
    assert first == part.steps[: len(first)]
    assert rehearsal.kinds_in(first) == rehearsal.kinds_in(part.steps)
    assert plan.count(first).total() <= len(rehearsal.kinds_in(first))
    assert set(Counter(run.key for step in part.steps for run in step.runs).values()) == {1}


def test_a_kernel_that_does_not_boot_is_blamed_for_its_runs_and_their_workloads_are_not(night):
    findings, left = Findings(), {run.key: run for run in goals.runs_of(night.measurable)}
    while runs := findings.next_runs(left.values(), night.scheduler):
        for run in map(left.pop, [run.key for run in runs]):
            has_booted = run.config.setting != "samecore"
            works = has_booted and run.experiment.description.workload != "memslap"
            findings.note_run(run, make_run(status="ok" if works else "failed"), has_booted)
    assert sorted(map(str, findings.broken())) == ["memslap", "the lab kernel as samecore"]
    assert len(left) > len(goals.runs_of(night.measurable)) - 40


def test_a_workload_that_is_not_measurable_is_tried_twice_though_its_kernel_stays_unproven(night):
    findings, left = Findings(), {run.key: run for run in goals.runs_of(night.measurable)}
    tried = Counter()
    while runs := findings.next_runs(left.values(), night.scheduler):
        for run in map(left.pop, [run.key for run in runs]):
            tried[workload := run.experiment.description.workload] += 1
            status = "not_measurable" if workload == "macswap" else "failed"
            findings.note_run(run, make_run(status=status), has_booted=True)
    assert tried["macswap"] == 2


def test_a_night_has_the_papers_widths(night, npf):
    paper = experiments.load(npf, experiments.shipped(), "paper", {})
    for short, long in zip(night.experiments, paper, strict=True):
        for name in {"STREAMS", "INSTANCES", "CORES", "CLIENTS", "RX_RING", "QUEUES"} & long.values.keys():
            assert max(short.values[name]) == max(long.values[name]), (long.name, name)
        assert short.values["VARIANT"] == long.values["VARIANT"] or long.name == "exposure/self-test"


def test_a_deadline_cuts_a_plan_and_keeps_its_scale_and_its_first_figure(inventory):
    lease = planned(inventory, "--scale", "paper", "--deadline", "15h")
    assert lease["scale"] == "paper"
    assert lease["seconds"] <= 15 * 3600
    assert 0 < len(lease["claims"]) < len(planned(inventory, "--scale", "paper")["claims"])
    assert "mainline-modes" in lease["figures"]


def test_a_plan_fits_on_a_screen_and_one_of_days_names_the_scale_that_fits(inventory):
    outcome = cli("plan", "-i", inventory, "--scale", "paper")
    assert len(outcome.out.splitlines()) <= 30
    assert max(map(len, outcome.out.splitlines())) <= 100
    assert "days; --scale night fits" in outcome.err


@pytest.fixture(scope="module")
def clock():
    now = SimpleNamespace(now=0)
    with pytest.MonkeyPatch.context() as patch:
        fake = SimpleNamespace(time=lambda: now.now, monotonic=lambda: now.now, __spec__=time.__spec__)
        patch.setattr("iommulab.campaign.deadline.time", fake)
        yield now


def carried_out(wanted, promised, scheduler, deadline, clock, slowness):
    """The steps that a campaign takes on a testbed that is so many times slower than estimated."""
    steps, pace = [], Pace()
    queue = StepQueue(wanted, {run.key for run in goals.runs_of(promised)}, scheduler, deadline, pace)
    while queue.upcoming:
        last = steps[-1].config if steps else None
        steps.append(queue.take())
        estimated = plan.seconds(steps[-1:], scheduler.testbed, last)
        pace.advance(estimated)
        clock.now += slowness * estimated
        queue.revise()
    return steps


@settings(max_examples=40)
@given(data=st.data())
def test_any_prefix_of_any_plan_and_then_a_resume_measure_each_run_once(night, clock, data):
    names = data.draw(st.sets(st.sampled_from([e.name for e in night.experiments]), min_size=1, max_size=5))
    wanted = goals.narrowed(night.goals, lambda run: run.experiment.name in names)
    scheduler = Scheduler(night.testbed, data.draw(st.none() | st.integers(1, 3)), data.draw(st.booleans()))
    stored, testbed = [], FakeTestbed(night.testbed)
    recorder = Recorder(testbed, SimpleNamespace(finished=lambda: set(stored)), testbed.kernel)

    for is_last in (False, False, True):
        seconds = math.inf if is_last else data.draw(st.sampled_from([math.inf, 900, 3600, 3 * 3600]))
        pending = {run.key for run in recorder.pending(goals.runs_of(wanted))}
        to_do = goals.narrowed(wanted, lambda run, pending=pending: run.key in pending)
        deadline = Deadline(night.testbed.estimates, clock.now + seconds)
        steps = carried_out(
            to_do, wanted, scheduler, deadline, clock, data.draw(st.sampled_from([0.5, 1, 2]))
        )
        runs = [run for step in steps for run in step.runs]
        assert all(run.config == step.config for step in steps for run in step.runs)
        cut = len(runs) if is_last else data.draw(st.integers(0, len(runs)))
        stored += [(recorder.new_run(run).point, run.repetition) for run in runs[:cut]]

    assert set(Counter(stored).values()) == {1}
    assert len(stored) == sum(len(e.points) * e.repetitions for e in night.experiments if e.name in names)


def test_each_of_a_point_s_three_repetitions_has_its_own_boot_or_domain(night):
    places = defaultdict(set)
    for place, step in enumerate(night.steps):
        for run in step.runs:
            places[run.key[0]].add(place)
    assert set(map(len, places.values())) == {3}


@pytest.mark.parametrize(("slowness", "least_share"), [(0.7, 1), (1, 1), (1.5, 0.9)])
def test_a_deadline_is_kept_at_any_pace_and_leaves_few_points_half_measured(
    night, clock, slowness, least_share
):
    scheduler, seconds = night.scheduler, 3 * 3600

    def within(room):
        return scheduler.within(room, night.measurable, lambda steps: plan.seconds(steps, night.testbed))

    deadline = Deadline(night.testbed.estimates, clock.now + seconds)
    room = deadline.seconds_left()
    steps = carried_out(night.measurable, within(room), scheduler, deadline, clock, slowness)

    assert -60 <= deadline.seconds_left() < 600
    # On a slow testbed, the measure is a plan that knew its pace beforehand.
    expected = set(needs.completed_by(scheduler.steps(within(room / max(1, slowness))), night.claims))
    assert len(expected & set(needs.completed_by(steps, night.claims))) >= least_share * len(expected) > 0
    repetitions = Counter(run.key[0] for step in steps for run in step.runs)
    assert sum(count < 3 for count in repetitions.values()) <= (0 if slowness <= 1 else len(repetitions) / 10)
