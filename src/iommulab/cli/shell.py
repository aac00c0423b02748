import itertools
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from iommulab.cli import output
from iommulab.instruments.variables import known
from iommulab.instruments.variables.overrides import parse_overrides
from iommulab.instruments.variables.points import complete
from iommulab.measure.dut import Dut
from iommulab.measure.measurer import apply_controls
from iommulab.model import devices
from iommulab.model.point import Variables, label
from iommulab.support import processes
from iommulab.support.errors import InputError, unknown
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import boot_config


def main(options: Namespace) -> int:
    asked = parse_overrides([*(f"VARIANT={name}" for name in options.variants), *options.set])
    for name in asked.keys() - known.APPLIED:
        raise unknown("variable", name, known.APPLIED, "--set")
    asked.setdefault("VARIANT", ["lazy"])
    testbed, *others = testbeds.listed_in(options.inventory)
    asked.setdefault(devices.NAME, [testbed.usual_device])
    points = [
        complete(dict(zip(asked, values, strict=True)), "--set")
        for values in itertools.product(*asked.values())
    ]
    if others:
        raise InputError(f"{options.inventory} has several pairs; a shell takes an inventory of one")
    status = 0
    with processes.scratch_folder() as scratch, _held(testbed, points, scratch) as dut:
        for point, following in itertools.zip_longest(points, points[1:]):
            pair = dut.reach(boot_config(point, shape=testbed.shape_of(point)))
            try:
                apply_controls(pair, point)
                then = f"goes on to {label(following, asked)}" if following else "puts the hosts back"
                where = f"the test device is {pair.dut.facts.interface}"
                if pair.generator:
                    where += f", and the generator is at {pair.generator.address.ip}"
                output.remark(f"{label(point, asked)}: {where}. Leaving the shell {then}.")
                status = pair.dut.endpoint.log_in(options.run) or status
            finally:
                pair.put_back()
    return int(status != 0)


@contextmanager
def _held(testbed: Testbed, points: Sequence[Variables], scratch: Path) -> Iterator[Dut]:
    """Holds the hosts as a campaign of these points would, and puts them back."""
    configs = [boot_config(point, shape=testbed.shape_of(point)) for point in points]
    for config in configs:
        testbed.check_bootable(config)
    with closing(testbed.open(scratch)) as opened, closing(Dut(opened, scratch)) as dut:
        if obstacle := next(filter(None, map(opened.obstacle, configs, points)), None):
            raise InputError(f"that cannot be had on {testbed.name}: {obstacle}")
        opened.claim(configs)
        for config in configs:
            dut.kernel(config)  # builds it, while the DUT still runs its own
        opened.try_link_and_boot(points)
        yield dut
