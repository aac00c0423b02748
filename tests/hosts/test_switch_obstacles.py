"""What keeps a NIC's driver bound, on a made-up sysfs. tests/kernels has the switch itself."""

import pytest
from made_up.host import Folder

from iommulab.hosts import domains

PCI, MATE = "0000:17:00.0", "0000:17:00.1"
DEVICES = "sys/bus/pci/devices"
ETHERNET, NVME, BRIDGE = "0x020000", "0x010802", "0x060400"
# 10.0.0.0/24 lies behind the test NIC, and all else behind eno1.
IP = """case $* in
    *batch*) sed 's/^route get 10.0.0.*/10.0.0.2 dev ens1 src 10.0.0.1/
        s/^route get.*/192.0.2.9 dev eno1 src 192.0.2.1/
        s/^address show to 10.0.0.1/3: ens1    inet 10.0.0.1/
        s/^address show to.*/2: eno1    inet 192.0.2.1/' ;;
    *) cat "$(dirname "$0")/../addresses" ;;
esac"""


def add_member(host, pci, kind, port=None):
    host.put(f"{DEVICES}/{pci}/class", kind)
    host.put(f"{DEVICES}/{pci}/driver/unbind", "")
    if port:
        host.put(f"{DEVICES}/{pci}/net/{port}/mtu", 1500)
    (host.root / f"{DEVICES}/{PCI}/iommu_group/devices/{pci}").symlink_to(host.root / DEVICES / pci)


def connect(host, here, there):
    host.program("bin/ss", f"echo 0 0 '{here}' '{there}'")


@pytest.fixture
def host(tmp_path):
    host = Folder(tmp_path)
    (tmp_path / f"{DEVICES}/{PCI}/iommu_group/devices").mkdir(parents=True)
    add_member(host, PCI, ETHERNET, "ens1")
    for path, content in {
        f"{DEVICES}/{PCI}/iommu_group/type": "DMA-FQ",
        f"{DEVICES}/{PCI}/iommu/intel-iommu/cap": "8d2078c106f0466",
        f"{DEVICES}/{PCI}/iommu/intel-iommu/ecap": "f020df",
        "proc/mounts": "/dev/sda1 / ext4 rw 0 0\n192.0.2.7:/home /home nfs4 rw,addr=192.0.2.7 0 0",
    }.items():
        host.put(path, content)
    (tmp_path / "addresses").touch()
    host.program("bin/ip", IP)
    connect(host, "192.0.2.1:22", "192.0.2.9:50000")
    return host


def test_a_nic_that_nobody_needs_may_be_switched_with_its_idle_port_and_its_bridge(host):
    add_member(host, MATE, ETHERNET, "ens2")
    add_member(host, "0000:16:00.0", BRIDGE)
    assert domains.obstacles(host, PCI) == []


@pytest.mark.parametrize(
    ("here", "there"),
    [
        ("10.0.0.1:22", "192.0.2.9:50000"),
        ("192.0.2.1:22", "10.0.0.2:50000"),
        ("[::ffff:10.0.0.1]:22", "[::ffff:10.0.0.2]:50000"),
    ],
)
def test_a_nic_that_carries_ssh_in_either_direction_may_not(host, here, there):
    connect(host, here, there)
    assert domains.obstacles(host, PCI) == ["ens1 carries a connection or a file system"]


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        (
            "proc/mounts",
            "10.0.0.2:/ /data nfs4 rw,addr=10.0.0.2,hard 0 0",
            "ens1 carries a connection or a file",
        ),
        (f"{DEVICES}/{PCI}/sriov_numvfs", 2, "has virtual functions"),
        (f"{DEVICES}/{PCI}/net/ens1/upper_bond0", "", "bond0 runs on ens1"),
        (f"{DEVICES}/{PCI}/iommu/intel-iommu/cap", "d2008c222f0686", "caching mode"),
    ],
)
def test_nor_may_one_that_something_else_rests_on(host, path, content, reason):
    host.put(path, content)
    (found,) = domains.obstacles(host, PCI)
    assert reason in found


def test_nor_one_that_shares_its_group_with_a_disk(host):
    add_member(host, MATE, NVME)
    assert domains.obstacles(host, PCI) == [f"{MATE} shares the test device's IOMMU group"]


def test_nor_one_whose_other_port_has_an_address(host):
    add_member(host, MATE, ETHERNET, "ens2")
    host.put("addresses", "4: ens2 inet 198.51.100.1/24")
    assert domains.obstacles(host, PCI) == ["ens2 shares the test device's IOMMU group, and has an address"]
