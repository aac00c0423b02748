"""What `iommulab run --rehearse` ends with: what works, and a file for a bug report."""

import dataclasses
from pathlib import Path

from iommulab.campaign import findings
from iommulab.campaign.pairs import Pairs
from iommulab.campaign.sharing import packing
from iommulab.cli import output
from iommulab_analysis.store.campaigns import Campaign


def give(pairs: Pairs, folder: Path, as_json: bool) -> int:
    """Returns the exit status."""
    bundle, by_pair = folder / "rehearsal.zip", pairs.findings
    packing.write([Campaign(folder)], bundle, is_anonymous=True, has_report=False)
    if as_json:
        kinds = [{"pair": label, **dataclasses.asdict(each)} for label in by_pair for each in by_pair[label]]
        output.print_json({"campaign": str(folder), "kinds": kinds, "bundle": str(bundle)})
    else:
        for label, found in by_pair.items():
            for sentence in findings.sentences(found):
                output.answer(f"{label}: {sentence}" if label else sentence)
        output.answer(
            f"For a bug report, attach {bundle}. It has the runs and logs, without the hosts' names."
        )
    has_failed = any(finding.status == "failed" for found in by_pair.values() for finding in found)
    return max([int(has_failed), *(getattr(failure, "exit_code", 1) for failure in pairs.failures)])
