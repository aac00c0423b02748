import itertools
from argparse import Namespace

from iommulab.campaign import visit
from iommulab.cli import output
from iommulab.model.point import label
from iommulab.support import processes
from iommulab.support.errors import InputError, unknown
from iommulab.testbeds import catalogue as testbeds
from iommulab.variables import known
from iommulab.variables.overrides import parse_overrides
from iommulab.variables.points import complete


def main(options: Namespace) -> int:
    asked = parse_overrides([*(f"VARIANT={name}" for name in options.variants), *options.set])
    for name in asked.keys() - known.APPLIED:
        raise unknown("variable", name, known.APPLIED, "--set")
    asked.setdefault("VARIANT", ["lazy"])
    points = [
        complete(dict(zip(asked, own, strict=True)), "--set") for own in itertools.product(*asked.values())
    ]
    testbed, *others = testbeds.listed_in(options.inventory)
    if others:
        raise InputError(f"{options.inventory} has several pairs; a shell takes an inventory of one")
    status = 0
    with processes.scratch_folder() as scratch, visit.of(testbed, points, scratch) as hosts:
        for point, following in itertools.zip_longest(points, points[1:]):
            with hosts.at(point) as pair:
                then = f"goes on to {label(following, asked)}" if following else "puts the hosts back"
                output.remark(
                    f"{label(point, asked)}: the test NIC is {pair.dut.facts.interface}, and the generator "
                    f"is at {testbed.inventory.generator.address.ip}. Leaving the shell {then}."
                )
                status = pair.dut.endpoint.log_in(options.run) or status
    return int(status != 0)
