import functools
import math
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from iommulab.campaign import postprocessing, reporting, status
from iommulab.campaign.pairs import Pairs
from iommulab.campaign.progress import Progress
from iommulab.campaign.recorder import Tally
from iommulab.campaign.sharing import recording
from iommulab.cli import output, rehearsal_answer
from iommulab.cli.sweep import request, warn_if_long
from iommulab.planning import goals, pair_plans, plan
from iommulab.planning.goals import Goal
from iommulab.planning.sweep import Plan, name_of, prepare
from iommulab.support import credentials, paths
from iommulab.support.errors import InputError, LabError
from iommulab_analysis.store.campaigns import CampaignWriter, StoreError, is_campaign


def main(options: Namespace) -> int:
    results: Path = options.results or paths.DEFAULT_RESULTS
    for folder in (results, options.out):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
    if is_campaign(results) and options.campaign:
        raise InputError(f"{results} is a campaign itself; leave out --campaign, or give the folder above it")

    deadline = options.deadline.timestamp() if options.deadline else math.inf
    seconds = deadline - time.time()
    asked = request(options)
    with prepare(asked) as planned, Progress() as progress:
        credentials.from_environment(options.secret)
        by_pair = pair_plans.of(planned, seconds)
        warn_if_long(options, planned, by_pair)
        promised = [goal for part in by_pair for goal in part.goals]
        wanted = _affordable(planned, promised) if options.deadline else planned.goals
        name = options.campaign or f"{name_of(planned.pairs)}-{planned.scale}"
        folder = results if is_campaign(results) else results / name

        write_report = functools.partial(reporting.write, folder, options.out)
        with CampaignWriter(folder) as store, status.published_in(folder) as progress.publish:
            store.add_command(*recording.command(asked, planned))
            # A rehearsal may need any run for a second trial.
            pairs = Pairs(planned, wanted, wanted if options.rehearse else promised, store, deadline)
            with ExitStack() as stack:
                if not options.no_report and not options.rehearse:
                    refresher = reporting.Refresher(
                        write_report, pairs.good_runs, pairs.has_main_figures, progress.say
                    )
                    stack.callback(refresher.close)
                stack.callback(_tell, pairs.failures)
                pairs.run(progress)
            if options.rehearse and pairs.findings:
                progress.close()
                return rehearsal_answer.give(pairs, folder, options.json)
            succeeded = postprocessing.run(planned.experiments, store, planned.scratch, progress.say)
            tally = pairs.tally + Tally(left=len(goals.runs_of(planned.goals)) - len(goals.runs_of(wanted)))
            if pairs.failures and not tally.statuses:
                return max(getattr(failure, "exit_code", 1) for failure in pairs.failures)
            index = None
            if (tally.statuses or tally.kept) and not options.no_report:
                progress.say("writing the report")
                try:
                    index = write_report()
                except (LabError, OSError) as error:
                    progress.say(f"could not write the report: {error}")
                    succeeded = False
    _answer(options, planned, folder, pairs.points, tally, index)
    return 0 if succeeded and not tally.statuses["failed"] and not pairs.failures else 1


def _tell(failures: list[Exception]) -> None:
    """Shows what ended a pair's work, and raises what is a fault of iommulab itself."""
    for failure in failures:
        if not isinstance(failure, LabError | StoreError | OSError):
            raise failure
        output.remark(f"iommulab: {failure}")


def _answer(
    options: Namespace, planned: Plan, folder: Path, points: set[str], tally: Tally, index: Path | None
) -> None:
    from iommulab.cli import run_answer  # pandas takes a second, for which no measurement should wait

    found = run_answer.first_costs(folder, points, plan.count(planned.steps))
    counts = {status: tally.statuses[status] for status in ("ok", "not_measurable", "failed")}
    if options.json:
        totals = {name: getattr(tally, name) for name in ("kept", "retried", "boots", "switches", "left")}
        records = [costs.as_record() for costs in found]
        output.print_json({"campaign": str(folder), **counts, **totals, "costs": records})
        return
    parts = [f"{count} {status.replace('_', ' ')}" for status, count in counts.items()]
    parts.append(f"{tally.kept} stored before")
    parts += [f"{tally.retried} tried again"] if tally.retried else []
    parts += [f"{tally.left} left at the deadline, which the same command resumes"] if tally.left else []
    output.answer(f"{folder}: {', '.join(parts)}")
    swept = {experiment.name: experiment.swept for experiment in planned.experiments}
    for costs in found:
        run_answer.print_costs(costs, swept[costs.experiment])
    output.answer(f"\nThe report is {index}." if index else "")
    output.answer(f"Next, {run_answer.next_command(folder, tally, found)}.")


def _affordable(planned: Plan, promised: list[Goal]) -> list[Goal]:
    """Leaves out the runs that need a build for which the deadline has no time."""
    testbed, configs = planned.testbed, {run.config for run in goals.runs_of(promised)}
    if not testbed.measures_before_building:
        return planned.goals  # what a server has cached is not known yet
    allowed = testbed.build_seconds(configs)
    others = {run.config for run in goals.runs_of(planned.measurable)} - configs
    unbuilt = {config for config in others if testbed.build_seconds({*configs, config}) > allowed}
    return goals.narrowed(
        planned.goals, lambda run: run.config not in unbuilt or bool(planned.obstacles[run.key[0]])
    )
