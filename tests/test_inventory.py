import pytest
from helpers import ROOT, write

from iommulab import inventory, testbeds, values
from iommulab.errors import InputError

INI = """
[dut]
a iommulab_nic=17:00.0
[generator]
b iommulab_nic=AA-BB-CC-00-00-01  # größe
[all:vars]
iommulab_link_rate=100 Gbps
"""


def yaml_inventory(tmp_path, variable):
    return write(
        tmp_path / "lab.yml",
        f"all:\n  vars:\n    {variable}\ndut:\n  hosts: {{a: }}\ngenerator:\n  hosts: {{b: }}\n",
    )


def test_a_byte_order_mark_that_ansible_trips_over_is_named(tmp_path):
    (tmp_path / "lab.ini").write_text(INI.lstrip(), encoding="utf-8-sig")
    with pytest.raises(InputError, match="byte order mark"):
        inventory.load(tmp_path / "lab.ini")


def test_ini_with_windows_line_ends(tmp_path):
    path = tmp_path / "my lab.ini"
    path.write_bytes(INI.lstrip().replace("\n", "\r\n").encode())
    lab = inventory.load(path)
    assert (lab.dut.get("nic"), lab.generator.get("nic")) == ("0000:17:00.0", "aa:bb:cc:00:00:01")
    assert lab.get("link_rate") == 100 * 10**9


def test_the_shipped_inventories_name_their_testbeds():
    names = [
        testbeds.for_inventory(inventory.load(path)).name for path in (ROOT / "inventories").glob("*.yml")
    ]
    assert sorted(names) == ["lab", "qemu-e1000e", "qemu-virtio-net", "qemu-vmxnet3"]


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("iommulab_qemu_nick: e1000e", "did you mean 'iommulab_qemu_nic'"),
        ("iommulab_qemu_nic: e1000", "did you mean 'e1000e'"),
        ("iommulab_name:", "has no value"),
        ("iommulab_nic: 52:54:00:12:34:56", "put it in quotes"),
        ("iommulab_nic: eth0", "MAC or PCI"),
        ("iommulab_address: 198.18.0.1/24", "two addresses of one network"),
        ("iommulab_name: '$(id)'", "only letters"),
        ("broken: [", "cannot read the inventory"),
    ],
)
def test_a_bad_inventory_is_refused(tmp_path, variable, message):
    with pytest.raises(InputError, match=message):
        inventory.load(yaml_inventory(tmp_path, variable))


def test_a_missing_group_is_named(tmp_path):
    with pytest.raises(InputError, match=r"'generator' must hold one host.*client"):
        inventory.load(write(tmp_path / "lab.ini", "[dut]\na\n[client]\nb\n"))


@pytest.mark.parametrize("rate", ["100G", "100 Gbps", "100000Mb/s", "100gbit/s", "0.1T", "100GbE"])
def test_spellings_of_one_link_rate(rate):
    assert values.bit_rate(rate) == 100 * 10**9


@pytest.mark.parametrize("rate", [100, "100 GB/s", "0G", "fast", "2,5G"])
def test_an_ambiguous_link_rate_is_refused(rate):
    with pytest.raises(ValueError, match="such as 100G"):
        values.bit_rate(rate)
