import dataclasses
from argparse import Namespace
from contextlib import closing

from iommulab import checks, inventory, processes, testbeds
from iommulab.cli import output


def main(options: Namespace) -> int:
    found = [checks.program("ssh", "openssh-client"), checks.program("setpriv", "util-linux")]
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(inventory.load(options.inventory))) as testbed,
    ):
        found += testbed.checks(scratch)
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
