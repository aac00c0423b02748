import math
import time
from argparse import Namespace
from pathlib import Path

from iommulab.campaign import postprocessing, scheduler, status
from iommulab.campaign.runner import Tally
from iommulab.campaign.timetable import Promise
from iommulab.cli import output, report_process
from iommulab.cli.sweep import prepare, request, warn_if_long
from iommulab.planning import forecast, plan
from iommulab.planning.sweep import RankedSweep, name_of
from iommulab.sharing import recording
from iommulab.support import credentials, paths
from iommulab.support.errors import InputError, LabError
from iommulab.support.progress import Progress
from iommulab_analysis.store import CampaignWriter, StoreError, is_campaign


def main(options: Namespace) -> int:
    results: Path = options.results or paths.DEFAULT_RESULTS
    for folder in (results, options.out):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
    if is_campaign(results) and options.campaign:
        raise InputError(f"{results} is a campaign itself; leave out --campaign, or give the folder above it")

    deadline = options.deadline.timestamp() if options.deadline else math.inf
    seconds = deadline - time.time()
    with prepare(options) as sweep, Progress() as progress:
        credentials.from_environment(options.secret)
        shares = forecast.shares(sweep, seconds)
        warn_if_long(options, sweep, shares)
        promise = Promise(sweep.agenda, [goal for share in shares for goal in share.goals])
        steps = _affordable(sweep, shares) if options.deadline else sweep.steps
        name = options.campaign or f"{name_of(sweep.pairs)}-{sweep.scale}"
        folder = results if is_campaign(results) else results / name

        def refresh_report() -> bool:
            if options.no_report:
                return True
            try:
                progress.say(f"report: {report_process.write(folder, options.out)}")
            except (LabError, OSError) as error:
                # The measurements matter more, and `iommulab report` can try again.
                progress.say(f"could not write the report: {error}")
                return False
            return True

        with CampaignWriter(folder) as store, status.published_in(folder) as progress.publish:
            store.add_command(*recording.command(request(options), sweep))
            pairs = scheduler.Scheduler(sweep.pairs, steps, store, sweep.scratch, deadline, promise)
            refresher = report_process.Refresher(refresh_report, pairs.begun)
            try:
                pairs.run(sweep.npf, progress, refresher)
            finally:
                for failure in pairs.failures:
                    if not isinstance(failure, LabError | StoreError | OSError):
                        raise failure
                    output.remark(f"iommulab: {failure}")
            computed = postprocessing.run(sweep.experiments, store, sweep.scratch, progress.say)
        tally = sum(pairs.tallies, Tally(left=plan.count(sweep.steps).total() - plan.count(steps).total()))
        refresher.finish()
        if pairs.failures and not tally.statuses:
            return max(getattr(failure, "exit_code", 1) for failure in pairs.failures)
        reported = not (tally.statuses or tally.kept) or refresh_report()

    counts = {status: tally.statuses[status] for status in ("ok", "not_measurable", "failed")}
    totals = {"kept": tally.kept, "boots": tally.boots, "switches": tally.switches, "left": tally.left}
    totals["retried"] = tally.retried
    if options.json:
        output.print_json({"campaign": str(folder), **counts, **totals})
    else:
        listed = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
        left = f", {totals['left']} left at the deadline" if totals["left"] else ""
        print(f"{folder}: {listed}, {totals['kept']} stored before{left}")
    return 0 if reported and computed and not counts["failed"] and not pairs.failures else 1


def _affordable(sweep: RankedSweep, shares: list[forecast.Share]) -> list[plan.Step]:
    """The plan without the steps that need a build for which the deadline has no time."""
    testbed, promised = sweep.testbed, {step.config for share in shares for step in share.steps}
    if not testbed.measures_before_building:
        return sweep.steps  # what a server has cached is not known yet
    allowed = testbed.build_seconds(promised)
    return [step for step in sweep.steps if testbed.build_seconds({*promised, step.config}) == allowed]
