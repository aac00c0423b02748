"""What a server's kernel is built with."""

import subprocess

import pytest

from iommulab.support import processes
from iommulab.testbeds.builds import kernel_modules, toolchain


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def dut(vital, others=""):
    return kernel_modules.InUse(frozenset(f"{vital} {others}".split()), frozenset(vital.split()))


def test_the_dut_s_modules_are_joined_by_those_that_the_scripts_load_and_the_user_asks_for():
    chosen = kernel_modules.choose("config", dut("mlx5_core", "nft_ct"), asked=["dm-crypt"])
    assert {"mlx5_core", "mlx5_ib", "nft_ct", "vfio_pci", "dm_crypt"} <= set(chosen)
    assert "ice" not in chosen
    assert kernel_modules.choose("config", dut("mlx5_core"), asked=["all"]) is None


def test_a_module_that_comes_or_goes_makes_no_new_kernel_unless_it_is_vital():
    first = kernel_modules.choose("config", dut("ice", "tls"))
    assert kernel_modules.choose("config", dut("ice", "tcp_diag")) == first
    assert "nvme" in kernel_modules.choose("config", dut("ice nvme"))
    assert kernel_modules.choose("config", dut("ice")) == first
    assert "tls" not in kernel_modules.choose("another config", dut("ice"))


@pytest.mark.parametrize("package", ["debhelper", "cpio", "kmod", "rsync", "zstd"])
def test_a_tool_that_only_the_package_needs_is_missed_before_the_build(monkeypatch, package):
    others = set(toolchain.packages(for_server=True)) - {package}
    listing = "".join(f"{name} installed\n" for name in others) + f"{package} config-files\n"
    monkeypatch.setattr(processes, "find_program", lambda name: name)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, listing))
    assert package in toolchain.check_controller(for_server=True).remedy.split()
    assert package not in toolchain.check_controller(for_server=False).remedy.split()
