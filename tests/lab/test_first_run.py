"""From a controller with nothing installed to a report, on stand-ins like real servers."""

import json
import os
import re
from types import SimpleNamespace

import pytest
from campaigns import running
from controller import Controller
from machines import Lifelike

from iommulab_analysis.store.campaigns import campaigns_in

pytestmark = [pytest.mark.lab, pytest.mark.skipif(os.geteuid() != 0, reason="its namespaces need root")]

MODES = ["off", "passthrough", "strict", "lazy"]
DESIGNS = ["rbtree-strict", "eiovar-deferred", "optimistic"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    with running(Lifelike("intel")) as rack:
        controller = Controller(tmp_path_factory.mktemp("controller") / "root", rack)
        arguments = f"mainline/modes --set VARIANT={','.join(MODES + DESIGNS)}"
        status = controller.reproduce(f"SCALE=smoke ARGS='{arguments}'")
        (campaign,) = campaigns_in(controller.home / "results")
        own_config = rack.hosts["dut"].run("cat /boot/config-$(uname -r)")
        yield SimpleNamespace(
            rack=rack, home=controller.home, status=status, campaign=campaign, own_config=own_config
        )


def test_every_variant_is_proved_and_measured_and_there_is_a_report(first):
    runs = list(first.campaign.runs())
    outcomes = {run.variables["VARIANT"]: (run.status, run.reason) for run in runs}
    assert (outcomes, first.status) == (dict.fromkeys(MODES + DESIGNS, ("ok", "")), 0)
    for run in runs:
        variant = run.variables["VARIANT"]
        assert (run.proof["iommu_mode"], "-lab-" in run.proof["kernel"]) == (variant, variant in DESIGNS)
        assert run.emulated
        assert run.metrics["throughput_bps"] > 0
    assert "mainline-modes" in (first.home / "iommulab/report/index.html").read_text()


def test_the_kernel_is_the_dut_s_own_with_few_modules(first):
    (built,) = (
        set(file.read_text().splitlines()) for file in first.home.glob(".cache/*/kernels/lab-*/config")
    )
    assert {
        "CONFIG_IGB=m",
        "CONFIG_BLK_DEV_DM=m",
        "CONFIG_SECURITY_APPARMOR=y",
        "CONFIG_IOMMU_LAB=y",
    } <= built
    assert sum(line.endswith("=m") for line in built) < first.own_config.count("=m\n") / 10
    modules = json.loads(next(first.home.glob(".cache/*/modules/*/*/modules.json")).read_text())
    assert {"igb", "dm_mod"} <= set(modules)


def test_mainline_s_modes_did_not_wait_for_the_build(first):
    log = (first.home / "log").read_text()
    assert re.search(r"VARIANT=strict\b.*built the lab kernel", log, re.DOTALL)


def test_the_generator_did_not_translate_and_both_hosts_are_as_before(first):
    assert first.rack.as_found["generator translation"].startswith("DMA")
    assert {boot.hosts["generator"]["iommu_group_type"] for boot in first.campaign.boots()} == {"identity"}
    assert first.rack.state() == first.rack.as_found
