"""Synthetic manifests, in the form of CloudLab's."""

import pytest
from helpers import cli, write

from iommulab.testbeds.inventory import loading


def manifest(folder, links, users=("me",)):
    nodes = ""
    for number, name in enumerate(dict.fromkeys(name for ends in links.values() for name in ends), 1):
        # A MAC of digits alone, which YAML could take for a number.
        interfaces = "".join(
            f'<interface client_id="{name}:{link}" mac_address="10203040{10 + index}{10 + number}">'
            f'<ip address="10.10.{index}.{number}" netmask="255.255.255.0"/></interface>'
            for index, link in enumerate(links)
            if name in links[link]
        )
        logins = "".join(f'<login hostname="{name}.example.org" port="22" username="{u}"/>' for u in users)
        nodes += f'<node client_id="{name}"><hardware_type name="r650"/>{interfaces}'
        nodes += f"<services>{logins}</services></node>"
    for link, ends in links.items():
        references = "".join(f'<interface_ref client_id="{name}:{link}"/>' for name in ends)
        nodes += f'<link client_id="{link}">{references}</link>'
    content = f'<rspec xmlns="http://www.geni.net/resources/rspec/3" type="manifest">{nodes}</rspec>'
    return write(folder / "manifest.xml", content)


def test_two_nodes_need_no_names(tmp_path):
    outcome = cli("inventory", "cloudlab", manifest(tmp_path, {"lan": ["generator", "big"]}))
    lab = loading.load(write(tmp_path / "lab.yml", outcome.out))
    assert (lab.dut.name, lab.dut.get("nic"), str(lab.dut.address)) == (
        "big",
        "10:20:30:40:10:12",
        "10.10.0.2/24",
    )
    assert (lab.dut.variables["ansible_user"], lab.get("name")) == ("me", "cloudlab-r650")


def test_the_chosen_link_gives_the_nics_and_no_user_is_guessed(tmp_path):
    file = manifest(tmp_path, {"slow": "ab", "fast": "ab"}, users=("me", "you"))
    printed = cli("inventory", "cloudlab", file, "--link", "fast").out
    assert "10.10.1.1/24" in printed
    assert "ansible_user" not in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "it has a (r650), b (r650), c (r650), d (r650)"),
        ("--dut a --generator c", "a and c share no link"),
        ("--dut a --generator b", "give --link, one of one, two"),
        ("--dut a --generator a", "cannot be both"),
        ("--dut e", "unknown server 'e'"),
        ("--dut c --generator d --user you", "unknown user 'you'"),
    ],
)
def test_an_open_or_impossible_choice_is_explained(tmp_path, options, message):
    file = manifest(tmp_path, {"one": "ab", "two": "ab", "three": "cd"})
    outcome = cli("inventory", "cloudlab", file, *options.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("old", "new", "message"), [("login", "other", "no manifest"), ("</r", "", "not XML")]
)
def test_another_file_is_refused(tmp_path, old, new, message):
    file = manifest(tmp_path, {"lan": "ab"})
    assert message in cli("inventory", "cloudlab", write(file, file.read_text().replace(old, new))).err


def edited(file, old, new):
    assert old in file.read_text()
    return write(file, file.read_text().replace(old, new))


def test_a_dataset_is_no_server(tmp_path):
    file, node = manifest(tmp_path, {"lan": "ab", "store": "bc"}), '<node client_id="c">'
    outcome = cli(
        "inventory", "cloudlab", edited(file, node, f'{node}<sliver_type name="emulab-blockstore"/>')
    )
    assert [host.name for host in loading.load(write(tmp_path / "lab.yml", outcome.out)).hosts] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("kind", ["vlan_tagging", "link_multiplexing"])
def test_a_tagged_link_is_passed_over_or_else_refused(tmp_path, kind):
    link, tag = '<link client_id="shared">', f'<{kind} xmlns="urn:emulab" enabled="true"/>'
    file = edited(manifest(tmp_path, {"shared": "ab", "plain": "ab"}), link, link + tag)
    assert "10.10.1.1/24" in cli("inventory", "cloudlab", file).out
    assert "shared between a and b is tagged" in cli("inventory", "cloudlab", file, "--link", "shared").err
