from argparse import Namespace
from pathlib import Path

from iommulab.campaign.sharing import packing
from iommulab.cli import output, results
from iommulab.support.errors import InputError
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
    runs = packing.write(campaigns, out, options.anonymous, not options.no_report)
    if options.json:
        output.print_json({"bundle": str(out), "runs": runs})
    else:
        print(f"{out}: {', '.join(f'{count} runs of {name}' for name, count in runs.items())}")
    return 0
