"""Two of Debian's own kernel packages, against each other."""

import json
import re
import subprocess

import pytest
from helpers import cli

from iommulab_analysis.results import Results

pytestmark = pytest.mark.kernels


def test_two_packages_boot_and_are_compared(tmp_path):
    listed = subprocess.check_output(["apt-cache", "pkgnames", "linux-image-6"], text=True).split()
    names = sorted(name for name in listed if re.fullmatch(r"linux-image-[\d.+-]+(deb\d+-)?amd64", name))
    releases = {"old": names[0].removeprefix("linux-image-"), "new": names[-1].removeprefix("linux-image-")}
    assert releases["old"] != releases["new"]
    subprocess.run(["apt-get", "download", names[0], names[-1]], cwd=tmp_path, check=True)
    packaged = [
        f"--kernel={name}={next(tmp_path.glob(f'*-{release}_*'))}" for name, release in releases.items()
    ]
    results = ["--results", tmp_path / "results"]
    assert (
        cli(
            "run", "disk/reads", "-i", "qemu-nvme", "--set=VARIANT=strict", *packaged, *results, "--no-report"
        ).code
        == 0
    )

    (campaign,) = Results(tmp_path / "results").campaigns
    booted = {(boot.asked["kernel"], boot.hosts["dut"]["release"]) for boot in campaign.boots()}
    assert {kernel for kernel in booted if kernel[0] != "distro"} == set(releases.items())
    found = json.loads(cli("compare", "old", "new", "--json", "--out", tmp_path / "out", *results).out)
    (cost,) = (row for row in found["comparisons"] if row["metric"] == "iops")
    assert cost["ratio"]["low"] < cost["ratio"]["value"] < cost["ratio"]["high"]
