"""An inventory's hosts are counted before Ansible expands its ranges."""

import re

import pytest
from helpers import cli, write

from iommulab.testbeds.inventory import files


@pytest.mark.parametrize(
    "hosts",
    [
        "rack[1:8000]-node[1:8000]",
        "node[:99999999]",
        "node[a:z][a:z][a:z][a:z][a:z][a:z]",
        "node[1:99999999999999999999999]",
        "\n".join(f"rack{rack}-[1:8000]" for rack in range(50)),
    ],
    ids=lambda hosts: hosts[:30],
)
def test_too_many_hosts_are_refused_with_the_line(tmp_path, hosts):
    outcome = cli("plan", "mainline/modes", "-i", write(tmp_path / "lab.ini", f"[dut]\n{hosts}\n"))
    assert outcome.code == 2
    assert re.search(r"lab\.ini:\d+: .* over 100?,000 hosts", outcome.err)


@pytest.mark.parametrize("hosts", ["r[1:100]-n[1:100]", "n[0:90000:10]", "# n[1:99999]", "a[1:200] b[1:200]"])
def test_the_limit_is_on_hosts_and_not_on_numbers(tmp_path, hosts):
    assert files.check_sizes(write(tmp_path / "lab.ini", f"[dut]\n{hosts}\n")) is None
