"""A DUT with AMD's IOMMU, whose test NIC belongs to NetworkManager, and a generator that translates."""

import pytest
from campaigns import running, start, stored
from machines import TEST_MACS, Lifelike

from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results

pytestmark = pytest.mark.lab

GROUP_TYPES = {
    "off": "none",
    "passthrough": "identity",
    "strict": "DMA",
    "lazy": "DMA-FQ",
    "eiovar-strict": "DMA",
    "rbtree-deferred": "DMA-FQ",
}
HAND_OVER = f"""
rm -f /etc/systemd/network/test-dut.network
systemctl restart systemd-networkd
systemctl enable --now NetworkManager
nmcli connection show test || nmcli connection add type ethernet con-name test mac {TEST_MACS["dut"]}
nmcli connection up test
"""


@pytest.fixture(scope="module")
def rack():
    with running(Lifelike("amd")) as rack:
        rack.hosts["dut"].run(HAND_OVER, root=True, timeout=300)
        rack.as_found = rack.state()
        yield rack


@pytest.fixture(scope="module")
def home(rack, tmp_path_factory):
    home = tmp_path_factory.mktemp("amd")
    lab = rack.inventory(home, passthrough=False, iommulab_kernel_source="trixie")
    start(home, "mainline/modes", "-i", lab, "--set", f"VARIANT={','.join(GROUP_TYPES)}").wait(4 * 3600)
    return home


@pytest.mark.parametrize("variant", GROUP_TYPES)
def test_a_variant_is_proved_and_measured(home, variant):
    (run,) = (run for run in stored(home) if run.variables["VARIANT"] == variant)
    assert (run.status, run.reason, run.proof["iommu_mode"]) == ("ok", "", variant)
    assert Results(home / "out").boots[run.boot].hosts["dut"]["iommu_group_type"] == GROUP_TYPES[variant]
    assert run.metrics["throughput_bps"] > 0


def test_the_figure_says_that_the_generator_translated(home):
    assert "the generator's IOMMU translated" in listed.draw("mainline-modes", Results(home / "out")).caption


def test_the_servers_are_left_as_found_and_network_manager_has_its_nic_again(rack, home):
    assert "test" in rack.hosts["dut"].run("nmcli --get-values NAME connection show --active").split()
    assert rack.state() == rack.as_found
