import math
from argparse import Namespace
from pathlib import Path

from iommulab.campaign import scheduler
from iommulab.campaign.runner import Tally
from iommulab.cli import output, report_process
from iommulab.cli.sweep import prepare
from iommulab.support import paths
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

    with prepare(options) as sweep, Progress() as progress:
        name = options.campaign or f"{scheduler.name_of(sweep.pairs)}-{sweep.scale}"
        folder = results if is_campaign(results) else results / name

        def refresh_report() -> bool:
            if options.no_report:
                return True
            try:
                progress.doing("writing the report")
                progress.say(f"report: {report_process.write(folder, options.out)}")
            except (LabError, OSError) as error:
                # The measurements matter more, and `iommulab report` can try again.
                progress.say(f"could not write the report: {error}")
                return False
            return True

        with CampaignWriter(folder) as store:
            deadline = options.deadline.timestamp() if options.deadline else math.inf
            pairs = scheduler.Scheduler(sweep.pairs, sweep.steps, store, sweep.scratch, deadline)
            try:
                pairs.run(sweep.npf, progress, report_process.Refresher(refresh_report))
            finally:
                for failure in pairs.failures:
                    if not isinstance(failure, LabError | StoreError | OSError):
                        raise failure
                    output.remark(f"iommulab: {failure}")
        tally = sum(pairs.tallies, Tally())
        if pairs.failures and not tally.statuses:
            return max(getattr(failure, "exit_code", 1) for failure in pairs.failures)
        reported = not (tally.statuses or tally.kept) or refresh_report()

    counts = {status: tally.statuses[status] for status in ("ok", "not_measurable", "failed")}
    totals = {"kept": tally.kept, "boots": tally.boots, "switches": tally.switches, "left": tally.left}
    if options.json:
        output.print_json({"campaign": str(folder), **counts, **totals})
    else:
        listed = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
        left = f", {totals['left']} left at the deadline" if totals["left"] else ""
        print(f"{folder}: {listed}, {totals['kept']} stored before{left}")
    return 0 if reported and not counts["failed"] and not pairs.failures else 1
