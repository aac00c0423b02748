import re
from argparse import Namespace
from collections.abc import Collection

from iommulab.cli import output, results
from iommulab.support.errors import unknown
from iommulab_analysis.catalogue import figure_list, ledger
from iommulab_analysis.claims import findings, rules
from iommulab_analysis.results import Results


def main(options: Namespace) -> int:
    papers = _checked("paper", options.paper, ledger.PAPERS)
    figures = _checked("figure", options.figure, figure_list.entries())
    verdicts = _checked("verdict", [re.sub("[-_]", " ", word) for word in options.verdict], rules.VERDICTS)
    stored = Results(results.locate_all(options.results))
    chosen = (claim for claim in ledger.claims() if claim.paper in papers and claim.figure in figures)
    found = [finding for claim in chosen if (finding := findings.judge(stored, claim)).verdict in verdicts]
    if options.json:
        output.print_json(
            [
                finding.as_record() | {"other_testbeds": [other.as_record() for other in finding.others]}
                for finding in found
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
    rows_of_counts = [row for row in counts.to_numpy().tolist() if any(row[1:]) or row[0] == "All"]
    output.print_table([list(counts.columns), *rows_of_counts])
    return 0


def _checked(kind: str, given: list[str], choices: Collection[str]) -> Collection[str]:
    """Checks the given words, and returns them. With none, it returns all of the choices."""
    words = [word.strip().lower() for listed in given for word in listed.split(",")]
    for word in words:
        if word not in choices:
            raise unknown(kind, word, choices)
    return words or choices
