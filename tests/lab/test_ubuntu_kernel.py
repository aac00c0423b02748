"""Ubuntu's configuration is the largest that a DUT brings, and no stand-in runs it."""

import subprocess

import pytest
from helpers import ROOT

from iommulab.support import text
from iommulab.testbeds.builds import kernel_modules
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.inventory import loading

pytestmark = pytest.mark.lab

CONFIG = ROOT.parent / "shared/samples/kernel-config/ubuntu-24.04-x86_64.config"
DRIVERS = frozenset({"mlx5_core", "ice", "bnxt_en", "nvme"})


@pytest.mark.skipif(not CONFIG.exists(), reason="the public samples are absent")
def test_it_compiles_to_a_package_with_the_dut_s_drivers_and_few_others(tmp_path):
    config = text.read(CONFIG)
    chosen = kernel_modules.choose(config, kernel_modules.InUse(DRIVERS, DRIVERS))
    folder = KernelBuild("lab", loading.load(), config, modules=chosen).build(tmp_path)
    listing = subprocess.check_output(["dpkg-deb", "--contents", folder / "linux-image.deb"], text=True)
    built = {line.split("/")[-1].split(".")[0].replace("-", "_") for line in listing.split() if ".ko" in line}
    assert DRIVERS | {"mlx5_ib", "vfio_pci", "act_gact", "nfsv4"} <= built
    assert len(built) < config.count("=m\n") / 20
    assert "CONFIG_IOMMU_LAB=y" in text.read(folder / "config").splitlines()
