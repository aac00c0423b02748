import dataclasses
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from iommulab.cli import output
from iommulab.instruments.samplers.iommu import probing
from iommulab.npf.client import Npf
from iommulab.planning import experiments
from iommulab.support import checks, processes
from iommulab.support.checks import Check
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import Examination, Testbed


def main(options: Namespace) -> int:
    found = [checks.program("ssh", "openssh-client"), checks.program("setpriv", "util-linux")]
    with processes.scratch_folder() as scratch:
        pairs = testbeds.listed_in(options.inventory)
        examined = {pair: pair.examine(testbeds.folder_for(pair, scratch), probing.check) for pair in pairs}
        for examination in examined.values():
            found += [check for check in examination.checks if check not in found]
        if not any(check.status == "missing" for check in found):
            with closing(Npf(scratch)) as npf:
                for pair, examination in examined.items():
                    found += _not_measurable(pair, examination, npf)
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


def _not_measurable(pair: Testbed, examination: Examination, npf: Npf) -> Iterator[Check]:
    """Gives a note for each obstacle, with the shipped experiments that it touches."""
    touched: dict[str, list[str]] = {}
    for experiment in experiments.load(
        npf, experiments.shipped(), pair.default_scale, {}, None, pair.is_simulated, pair.usual_device
    ):
        total = len(experiment.points)
        obstacles = (examination.obstacle(experiment.config_of(point), point) for point in experiment.points)
        for reason, count in Counter(filter(None, obstacles)).items():
            share = "" if count == total else f" ({count} of {total} points)"
            touched.setdefault(reason, []).append(experiment.name + share)
    for reason, names in touched.items():
        yield Check(pair.inventory.dut.name, "not measurable", "note", f"{', '.join(names)}: {reason}")
