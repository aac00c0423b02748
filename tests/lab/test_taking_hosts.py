"""Takes small servers that are in use as real ones are, and gives them back."""

import shlex
from contextlib import closing, contextmanager

import pytest
from campaigns import running
from machines import TEST_MACS, Small

from iommulab.support import messages, processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.inventory import loading

pytestmark = pytest.mark.lab

FIND_NIC = f"""set -e
nic=$(grep -l {TEST_MACS["generator"]} /sys/class/net/*/address | cut -d/ -f5)
cd -P /sys/class/net/$nic/device
"""
# The site boots with iommu=pt.
TRANSLATE = """driver=$(readlink -f driver)
echo ${PWD##*/} >$driver/unbind; echo DMA-FQ >iommu_group/type; echo ${PWD##*/} >$driver/bind; udevadm settle
"""
BY_HAND = """ethtool -s $nic autoneg off speed 100 duplex full
ip link set $nic up
ip address add 198.51.100.2/24 dev $nic
ip route add 203.0.113.0/24 via 198.51.100.1
until ethtool $nic | grep -q 'Speed: 100Mb'; do sleep 1; done
"""
# As with SEV-SNP on, where the write fails once the driver has been unbound.
REFUSE_IDENTITY = "cat iommu_group/type >/run/type; mount --bind -o ro /run/type iommu_group/type"
# It begins once iommulab has installed its tools, and then holds dpkg's lock for a minute.
UPGRADE = """import fcntl, os, time
while not os.path.exists("/var/lib/iommulab"):
    time.sleep(0.2)
with open("/var/lib/dpkg/lock-frontend", "w") as lock:
    fcntl.lockf(lock, fcntl.LOCK_EX)
    time.sleep(60)
    open("/run/upgraded", "w")
"""


@pytest.fixture(scope="module")
def rack():
    with running(Small()) as rack:
        rack.hosts["generator"].run(FIND_NIC + TRANSLATE + BY_HAND, root=True, timeout=120)
        rack.as_found = rack.state()
        yield rack


@contextmanager
def taken(rack, folder):
    """Gives what the campaign said."""
    said, lab = [], loading.load(rack.inventory(folder))
    with (
        messages.shown_by(said.append),
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(lab).open(scratch)) as pair,
    ):
        pair.claim([])
        pair.provision()
        yield said


def test_the_generator_leaves_translation_and_keeps_what_its_owner_forced(rack, tmp_path):
    with taken(rack, tmp_path):
        during = rack.state()
    assert (rack.as_found["generator translation"], during["generator translation"]) == ("DMA-FQ", "identity")
    assert during["generator speed"].strip() == "Auto-negotiation: off"
    assert rack.state() == rack.as_found


def test_a_generator_that_refuses_goes_on_translating_and_an_upgrade_ends_first(rack, tmp_path):
    generator, dut = rack.hosts["generator"], rack.hosts["dut"]
    generator.run(FIND_NIC + REFUSE_IDENTITY, root=True)
    dut.run(f"systemd-run python3 -c {shlex.quote(UPGRADE)}", root=True)
    try:
        with taken(rack, tmp_path) as said:
            assert "upgraded" in dut.run("ls /run").split()
            during = rack.state()
    finally:
        generator.run(f"{FIND_NIC}umount iommu_group/type", root=True)
    assert [line for line in said if "goes on translating" in line and "does not become identity" in line]
    assert during["dut services"].split() == during["generator services"].split() == ["inactive"] * 3
    assert rack.state() == rack.as_found
