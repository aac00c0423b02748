import shutil
from argparse import Namespace
from pathlib import Path

from iommulab.campaign import reporting
from iommulab.campaign.sharing.anonymity import Anonymiser
from iommulab.campaign.sharing.packing import Packer
from iommulab.cli import output, results
from iommulab.support import processes
from iommulab.support.errors import InputError
from iommulab_analysis.store import files
from iommulab_analysis.store.campaigns import campaigns_in_all


def main(options: Namespace) -> int:
    out: Path = options.out
    if out.suffix.lower() != ".zip":
        raise InputError(f"a bundle's name must end in .zip, and {out} does not")
    if out.exists():
        raise InputError(f"{out} exists; remove it, or choose another name")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    campaigns = campaigns_in_all(results.locate_all(options.results))
    with processes.scratch_folder() as scratch:
        folder = scratch / "bundle"
        packer = Packer(folder, Anonymiser(campaigns) if options.anonymous else None)
        for campaign in campaigns:
            packer.add(campaign)
        packer.explain(not options.no_report)
        if not options.no_report:
            # From the copies, so that it holds no more than they do.
            reporting.write([copy.folder for copy in packer.campaigns], folder / "report")
        runs = {copy.name: sum(1 for _ in copy.timings()) for copy in packer.campaigns}
        with files.replacing(out) as partial:
            shutil.copyfile(shutil.make_archive(str(folder), "zip", folder), partial)
    if options.json:
        output.print_json({"bundle": str(out), "runs": runs})
    else:
        print(f"{out}: {', '.join(f'{count} runs of {name}' for name, count in runs.items())}")
    return 0
