"""What `iommulab run` ends with: what each variant costs, and the command to give next."""

import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from iommulab.campaign.recorder import Tally
from iommulab.cli import output
from iommulab_analysis.advice import costs
from iommulab_analysis.advice.costs import Costs
from iommulab_analysis.catalogue import metrics, words
from iommulab_analysis.figures import labels
from iommulab_analysis.results import Results
from iommulab_analysis.tables import clocks, table

# Further experiments are shown while all of them have no more rows than this. The report has the rest.
_MOST_ROWS = 8


def first_costs(folder: Path, points: Collection[str], experiments: Iterable[str]) -> list[Costs]:
    """Gives the costs in the first experiments. The campaign may hold other sweeps than these points'."""
    results, found = Results(folder).with_points(points), list[Costs]()
    # A tool's or a script's own result comes first in a record.
    own_metrics = {
        run.experiment: next(iter(run.metrics))
        for run in results.campaigns[0].summaries()
        if run.metrics and run.point in points
    }
    for name in filter(own_metrics.__contains__, experiments):
        if latest := costs.of(results, name, own_metrics[name]):
            if found and sum(len(each.rows) for each in (*found, latest)) > _MOST_ROWS:
                break
            found.append(latest)
    return found


def print_costs(found: Costs, swept: Collection[str]) -> None:
    point = " ".join(f"{name}={value}" for name, value in found.point.items() if name in swept)
    output.answer(f"\n{found.experiment} on {found.testbed}" + (f", at {point}:" if point else ":"))
    columns = [["", *(row.label for row in found.rows)]]
    for metric in found.metrics:
        columns += _columns(found, metric)
    columns.append(["", *map(found.unlike_baseline, found.rows)])
    output.print_table([("", *row) for row in zip(*columns, strict=True)])
    for clause in clocks.notes(found.rows[0].runs, found.metrics):
        output.answer(f"  {words.sentence(clause)}")


def _columns(found: Costs, metric: str) -> Iterator[list[str]]:
    divisor, heading = labels.unit(metric, found.rows[0].runs[metric])
    yield [heading, *(table.significant(row.median(metric) / divisor) for row in found.rows)]
    if found.rows[1:]:
        ratios = (found.ratio(row, metric) for row in found.rows)
        yield [f"times {found.rows[0].label}", *(str(ratio or "") for ratio in ratios)]


def next_command(folder: Path, tally: Tally, found: list[Costs]) -> str:
    if tally.statuses["failed"]:
        return f"{_command(folder, 'status')} lists the failures, and the same command tries them again"
    if not found:
        return f"{_command(folder, 'status')} says what is stored"
    baseline, *others = found[0].rows
    if not others:
        return f"{_command(folder, 'export')} gives every run"
    ours, theirs = baseline.first, others[-1].first
    if not (name := next((name for name in ("VARIANT", "KERNEL") if ours[name] != theirs[name]), None)):
        return f"{_command(folder, 'export')} gives every run"
    flags = [f"--metric={metric}" for metric in found[0].metrics if metric not in metrics.DECLARED]
    return f"{_command(folder, 'compare', ours[name], theirs[name], *flags)} compares them at every point"


def _command(folder: Path, *arguments: str) -> str:
    # Under make, the program is in a folder that is not on the PATH.
    is_off_path = Path(sys.argv[0]).name == "iommulab" and not shutil.which("iommulab")
    program = Path(sys.argv[0]) if is_off_path else Path("iommulab")
    program = program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program
    return f"`{shlex.join([str(program), *arguments, '--results', str(folder)])}`"
