import json
from argparse import Namespace
from pathlib import Path

from iommulab.cli import output, sides
from iommulab.support import text
from iommulab.support.errors import InputError, unknown
from iommulab_analysis.comparison import document, judging
from iommulab_analysis.tables import table


def main(options: Namespace) -> int:
    out: Path = options.out
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder")
    limit = options.fail_on_regression
    base, candidate = sides.resolve([options.base, options.candidate], options.results, limit is not None)
    known = set(base.results.attempts.select_dtypes("number")) - set(base.results.table.attrs["variables"])
    for metric in options.metric:
        if metric not in known:
            raise unknown("metric", metric, known, "--metric")
    found = judging.compare(base, candidate, options.metric)
    if not found:
        raise InputError(f"{base.name} and {candidate.name} have no point in common; run one sweep on both")
    if found.shared_runs:
        raise InputError(
            f"{base.name} and {candidate.name} stand for the same runs, in whole or in part; "
            "name a kernel, a variant or a campaign on each side that the other does not have"
        )
    if not found.rows and not found.failures:
        raise InputError(
            f"no point of both {base.name} and {candidate.name} has a metric to compare; see --metric"
        )

    regressions = [] if limit is None else found.regressions(limit)
    record, page = json.dumps(found.as_record(), indent=2) + "\n", text.printable(document.markdown(found))
    document.Forest(found).save(out, {"md": page, "json": record})
    print(record if options.json else page, end="")

    for row in regressions:
        loss = table.rounded(row.loss_percent)
        output.remark(
            f"regression: {row.experiment} {row.point} {row.metric} is {loss}% worse"
            + (f", with {row.unlike}" if row.unlike else "")
            + (f"; {grown.function} grew most" if (grown := found.grown_most(row)) else "")
        )
    # A kernel that crashes is no better than one that is slow.
    if limit is not None and any(failure[0] == candidate.name for failure in found.failures):
        output.remark(f"regression: runs of {candidate.name} failed")
        return 1
    if limit is not None and not found.intervals:
        raise InputError(
            "no regression could show: each side takes two runs or more of a point, on different boots"
        )
    return 1 if regressions or not found.rows else 0
