"""Builds beside a campaign, with a pair whose builds end when the test says so."""

import functools
import queue
from types import SimpleNamespace

from iommulab.campaign.side_builds import SideBuilds
from iommulab.instruments.variables import points
from iommulab.support import messages, processes
from iommulab.support.errors import LabError
from iommulab.testbeds.config import boot_config


def config(variant, kernel):
    return boot_config(points.complete({"VARIANT": variant, "KERNEL": kernel}, ""))


def test_only_the_points_of_a_kernel_wait_for_it_and_a_failed_build_spares_the_others():
    outcomes, built, said = queue.Queue(), [], []

    def build_for(config):
        built.append(config.kernel)
        if error := outcomes.get():
            raise error

    def beside_measurements(config):
        return None if config.kernel == "distro" else functools.partial(build_for, config)

    pair = SimpleNamespace(beside_measurements=beside_measurements)
    configs = [
        config("lazy", "distro"),
        config("lazy", "stock"),
        config("nextfit", "lab"),
        config("lazy", "lab"),
    ]
    with messages.shown_by(said.append):
        builds = SideBuilds(pair, configs)
    assert list(map(builds.is_ready, configs)) == [True, False, False, False]
    outcomes.put(LabError("no space left"))
    outcomes.put(None)
    assert processes.poll(lambda: builds.is_ready(configs[2]), 30)
    assert list(map(builds.is_ready, configs)) == [True, False, True, True]
    assert list(map(builds.has_failed, configs)) == [False, True, False, False]
    assert built == ["stock", "lab"]
    assert "no space left" in said[0]
