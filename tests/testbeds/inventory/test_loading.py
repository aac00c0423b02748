import pytest
from helpers import ROOT, write

from iommulab.support import values
from iommulab.support.errors import InputError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.inventory import loading

INI = """
[dut]
a iommulab_nic=17:00.0
[generator]
b iommulab_nic=AA-BB-CC-00-00-01  # größe
[all:vars]
iommulab_link_rate=100 Gbps  ; größe
"""


def yaml_inventory(tmp_path, variable):
    return write(
        tmp_path / "lab.yml",
        f"all:\n  vars:\n    {variable}\ndut:\n  hosts: {{a: }}\ngenerator:\n  hosts: {{b: }}\n",
    )


YAML = """dut:
        hosts:
                a: {iommulab_nic: "17:00.0"}  # größe
generator:
        hosts:
                b:
                        iommulab_nic: AA-BB-CC-00-00-01
all:
        vars:
                iommulab_link_rate: 100000Mb/s
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "content"), [("my lab.ini", INI.lstrip()), ("my lab.yml", YAML)])
def test_an_inventory_as_people_save_it_reads_the_same(tmp_path, name, content, encoding):
    write(tmp_path / "a folder/group_vars/dut.yml", "iommulab_reboot: ON\niommulab_name: off\n")
    with_tabs = content.replace(" iommulab", "\tiommulab") if name.endswith(".ini") else content
    untidy = with_tabs.replace("\n", " \t\r\n")
    (tmp_path / "a folder" / name).write_bytes(untidy.encode(encoding))
    lab = loading.load(tmp_path / "a folder" / name)
    assert (lab.dut.get("nic"), lab.generator.get("nic")) == ("0000:17:00.0", "aa:bb:cc:00:00:01")
    assert (lab.get("link_rate"), lab.get("reboot"), lab.get("name")) == (100 * 10**9, True, "off")


def test_yaml_that_is_indented_with_a_tab_is_refused_with_its_line(tmp_path):
    content = "all:\n  vars:\n    iommulab_name: lab\n\tiommulab_reboot: true\n"
    with pytest.raises(InputError, match=r"lab\.yml:4"):
        loading.load(write(tmp_path / "lab.yml", content))


def test_a_suffix_in_capitals_is_read(tmp_path):
    lab = loading.load(write(tmp_path / "LAB.YML", (ROOT / "inventories/two-servers.yml").read_text()))
    assert (lab.get("name"), lab.get("reboot")) == ("lab", False)


def test_the_shipped_inventories_name_their_testbeds():
    names = [testbeds.for_inventory(loading.load(path)).name for path in (ROOT / "inventories").glob("*.yml")]
    assert sorted(names) == [
        "lab",
        "qemu-e1000e",
        "qemu-nvme",
        "qemu-virtio-net",
        "qemu-vmxnet3",
        "qemu-vmxnet3-arm",
        "this-machine",
    ]


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("iommulab_qemu_nick: e1000e", "did you mean 'iommulab_qemu_nic'"),
        ("iommulab_qemu_nic: e1000", "did you mean 'e1000e'"),
        ("iomulab_nic: '17:00.0'", r"lab\.yml:3: .*did you mean 'iommulab_nic'"),
        ("ansible_hots: x", "did you mean 'ansible_host'"),
        ("iommulab_qemu_cpus: 0", r"lab\.yml:3: a: iommulab_qemu_cpus is '0'"),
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
        loading.load(yaml_inventory(tmp_path, variable))


def test_a_missing_group_is_named(tmp_path):
    with pytest.raises(InputError, match=r"'generator' must hold one host.*client"):
        loading.load(write(tmp_path / "lab.ini", "[dut]\na\n[client]\nb\n"))
    with pytest.raises(InputError, match="did you mean 'generator'"):
        loading.load(write(tmp_path / "lab.ini", "[dut]\na\n[generators]\nb\n"))


@pytest.mark.parametrize("rate", ["100G", "100 Gbps", "100000Mb/s", "100gbit/s", "0.1T", "100GbE"])
def test_spellings_of_one_link_rate(rate):
    assert values.bit_rate(rate) == 100 * 10**9


@pytest.mark.parametrize("rate", [100, "100 GB/s", "0G", "fast", "2,5G"])
def test_an_ambiguous_link_rate_is_refused(rate):
    with pytest.raises(ValueError, match="such as 100G"):
        values.bit_rate(rate)
