import itertools
from argparse import Namespace

from iommulab.campaign import visit
from iommulab.cli import output
from iommulab.instruments.variables import known
from iommulab.instruments.variables.overrides import parse_overrides
from iommulab.instruments.variables.points import complete
from iommulab.model import devices
from iommulab.model.point import label
from iommulab.support import processes
from iommulab.support.errors import InputError, unknown
from iommulab.testbeds import catalogue as testbeds


def main(options: Namespace) -> int:
    asked = parse_overrides([*(f"VARIANT={name}" for name in options.variants), *options.set])
    for name in asked.keys() - known.APPLIED:
        raise unknown("variable", name, known.APPLIED, "--set")
    asked.setdefault("VARIANT", ["lazy"])
    testbed, *others = testbeds.listed_in(options.inventory)
    asked.setdefault(devices.NAME, [testbed.usual_device])
    points = [
        complete(dict(zip(asked, own, strict=True)), "--set") for own in itertools.product(*asked.values())
    ]
    if others:
        raise InputError(f"{options.inventory} has several pairs; a shell takes an inventory of one")
    status = 0
    with processes.scratch_folder() as scratch, visit.of(testbed, points, scratch) as hosts:
        for point, following in itertools.zip_longest(points, points[1:]):
            with hosts.at(point) as pair:
                then = f"goes on to {label(following, asked)}" if following else "puts the hosts back"
                where = f"the test device is {pair.dut.facts.interface}"
                if pair.generator:
                    where += f", and the generator is at {pair.generator.address.ip}"
                output.remark(f"{label(point, asked)}: {where}. Leaving the shell {then}.")
                status = pair.dut.endpoint.log_in(options.run) or status
    return int(status != 0)
