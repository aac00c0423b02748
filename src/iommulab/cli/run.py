from argparse import Namespace
from pathlib import Path

from iommulab import report
from iommulab.campaign import CampaignRunner
from iommulab.cli import output
from iommulab.cli.results import DEFAULT_FOLDER
from iommulab.cli.sweep import prepare
from iommulab.errors import InputError, LabError
from iommulab.progress import Progress
from iommulab_analysis.store import CampaignWriter, is_campaign


def main(options: Namespace) -> int:
    results: Path = options.results or DEFAULT_FOLDER
    for folder in (results, options.out):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
    if is_campaign(results) and options.campaign:
        raise InputError(f"{results} is a campaign itself; leave out --campaign, or give the folder above it")

    with prepare(options) as sweep, Progress() as progress:
        name = options.campaign or f"{sweep.testbed.name}-{sweep.scale}"
        folder = results if is_campaign(results) else results / name

        def refresh_report() -> bool:
            if options.no_report:
                return True
            try:
                progress.doing("writing the report")
                progress.say(f"report: {report.write(folder, options.out)}")
            except (LabError, OSError) as error:
                # The measurements matter more, and `iommulab report` can try again.
                progress.say(f"could not write the report: {error}")
                return False
            return True

        with CampaignWriter(folder) as store:
            sweep.testbed.open(sweep.scratch, progress.say)
            for kernel in sweep.kernels:
                sweep.testbed.build_kernel(kernel, sweep.scratch, progress.say)
            runner = CampaignRunner(sweep.testbed, sweep.npf, store, progress, sweep.scratch)
            runner.run(sweep.steps, refresh_report)
        sweep.testbed.close()
        reported = refresh_report()

    tally = runner.tally
    counts = {status: tally.statuses[status] for status in ("ok", "not_measurable", "failed")}
    if options.json:
        output.print_json({"campaign": str(folder), **counts, "kept": tally.kept, "boots": tally.boots})
    else:
        listed = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
        print(f"{folder}: {listed}, {tally.kept} stored before")
    return 0 if reported and not counts["failed"] else 1
