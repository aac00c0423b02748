from argparse import Namespace

from iommulab.cli import output, results
from iommulab_analysis.claims import findings
from iommulab_analysis.results import Results


def main(options: Namespace) -> int:
    found = findings.judge_all(Results(results.locate_all(options.results)))
    if options.json:
        output.print_json(
            [
                own.as_record() | {"other_testbeds": [other.as_record() for other in own.others]}
                for own in found
            ]
        )
        return 0
    rows = [
        (
            finding.claim.id,
            finding.claim.published_text,
            finding.accepted_text,
            finding.measured_text,
            finding.testbed_text,
            finding.claim.figure,
            f"{finding.verdict}: {finding.reason}" + (f" [{finding.point}]" if finding.point else ""),
        )
        for first in found
        for finding in first.on_each_testbed
    ]
    headings = (
        "claim",
        "published",
        "accepted",
        "measured (interval)",
        "testbed",
        "figure",
        "verdict [point]",
    )
    output.print_table([headings, *rows])
    print()
    counts = findings.tally(found)
    output.print_table([list(counts.columns), *counts.to_numpy().tolist()])
    return 0
