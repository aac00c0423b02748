import dataclasses
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from iommulab import testbeds
from iommulab.cli import output
from iommulab.npf.client import Npf
from iommulab.planning import experiments
from iommulab.support import checks, processes
from iommulab.support.checks import Check
from iommulab.testbeds.base import Testbed


def main(options: Namespace) -> int:
    found = [checks.program("ssh", "openssh-client"), checks.program("setpriv", "util-linux")]
    with processes.scratch_folder() as scratch, testbeds.listed_in(options.inventory) as pairs:
        for pair in pairs:
            found += [
                check for check in pair.checks(testbeds.folder_for(pair, scratch)) if check not in found
            ]
        if not any(check.status == "missing" for check in found):
            with closing(Npf(scratch)) as npf:
                found += [check for pair in pairs for check in _not_measurable(pair, npf)]
    if options.json:
        output.print_json([dataclasses.asdict(check) for check in found])
    else:
        rows: list[tuple[str, ...]] = []
        for check in found:
            rows.append((check.status, check.host, check.subject, check.finding))
            if check.remedy:
                rows.append(("", "", "", f"remedy: {check.remedy}"))
        output.print_table(rows)
    return 1 if any(check.status == "missing" for check in found) else 0


def _not_measurable(pair: Testbed, npf: Npf) -> Iterator[Check]:
    """One for each reason, with the shipped experiments that it touches."""
    touched: dict[str, list[str]] = {}
    for experiment in experiments.load(npf, experiments.shipped(), pair.default_scale, {}):
        total = len(experiment.points)
        for reason, count in Counter(filter(None, map(pair.obstacle, experiment.points))).items():
            share = "" if count == total else f" ({count} of {total} points)"
            touched.setdefault(reason, []).append(experiment.name + share)
    for reason, names in touched.items():
        yield Check(pair.inventory.dut.name, "not measurable", "note", f"{', '.join(names)}: {reason}")
