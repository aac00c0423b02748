"""The series against the drivers of NICs that no guest has."""

import os
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, write

from iommulab.testbeds.builds.kernel_source import DebianPackage

FRAGMENTS = ("guest", "common", "lab", "nic/mlx5_core", "nic/bnxt_en", "nic/ice")
RECEIVE_PATHS = ("mellanox/mlx5/core/en_rx.o", "broadcom/bnxt/bnxt.o", "intel/ice/ice_txrx.o")


@pytest.mark.debug_kernel
def test_the_series_builds_with_the_drivers_of_real_nics(tmp_path):
    source, scripts = DebianPackage("bookworm"), ROOT / "roles/kernel_build/files"
    source.fetch(tmp_path)
    (tmp_path / "source").symlink_to(source.tarball(tmp_path))
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/all").symlink_to(ROOT / "kernels/patches")
    wanted = [(ROOT / f"kernels/config/{name}.config").read_text() for name in FRAGMENTS]
    write(tmp_path / "wanted.config", "".join(wanted))
    drivers = [f"drivers/net/ethernet/{Path(path).parent}/" for path in RECEIVE_PATHS]
    tree = tmp_path / "linux"
    try:
        subprocess.run([scripts / "unpack"], cwd=tmp_path, check=True)
        subprocess.run([scripts / "configure"], cwd=tree, check=True)
        make = ["make", "-s", f"-j{os.cpu_count()}", "ARCH=x86_64", "KCFLAGS=-Werror"]
        subprocess.run([*make, *drivers], cwd=tree, check=True)
        assert [path for path in RECEIVE_PATHS if not (tree / "drivers/net/ethernet" / path).exists()] == []
    finally:
        subprocess.run(["rm", "-rf", tree], check=True)
