"""What `plan` makes of scripts that were written for NPF itself."""

import json

import pytest
from helpers import cli, write

from iommulab.planning import experiments

SCRIPT = "%script@dut\necho RESULT 1\n"


def plan(tmp_path, content, *options):
    return cli("plan", write(tmp_path / "own.npf", content), *options)


@pytest.mark.parametrize(
    "content",
    [
        "%variables\nWAY={a:,b:other}\n%script@dut\necho $WAY\n",
        "%variables\nPEER=EXPAND(${generator:0:ip})\n%script@dut\nping -c1 $PEER\n",
        f"%import@dut cpuload\n{SCRIPT}",
        f"%include cpuload.npf\n{SCRIPT}",
        "%script@dut deps=iperf\niperf --version\n",
    ],
)
def test_what_npf_accepts_is_planned(tmp_path, content):
    outcome = plan(tmp_path, content)
    assert outcome.code == 0, outcome.err


def test_a_tag_that_was_not_chosen_is_named_until_it_is(tmp_path):
    content = f"{SCRIPT}%bulk:script@generator\necho RESULT-BULK 1\n"
    assert "own.npf:3: these tags were not chosen: bulk" in plan(tmp_path, content).err
    assert "bulk" not in plan(tmp_path, content, "--tags", "bulk").err


def test_roles_are_asked_for_and_then_taken(tmp_path):
    content = "%script@server\ntrue\n%script@client\nping -c1 ${server:0:ip}\n"
    assert "--role server=dut --role client=generator" in plan(tmp_path, content).err
    assert plan(tmp_path, content, "--role", "server=dut", "--role", "client=generator").code == 0


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"%variables\nBURST={{1,2}}\n{SCRIPT}", "own.npf:2: BURST is swept, but no script uses it"),
        ("%include part.npf\n", "part.npf needs BURST"),
    ],
)
def test_a_variable_too_many_or_too_few_is_named(tmp_path, content, note):
    write(tmp_path / "part.npf", "%script@dut\nseq $BURST\n")
    outcome = plan(tmp_path, content, "--json")
    assert outcome.code == 0
    assert any(note in given for given in json.loads(outcome.out)["notes"])


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"%variables\nA=[0-100#]\n{SCRIPT}", 2),
        (f"{SCRIPT}%import@dut no-such-module\n", 3),
        (f"{SCRIPT}%sendfile@dut absent.bin\n", 3),
        (f"{SCRIPT}%pyexit\nRESULTS[ = 1\n", 4),
    ],
)
def test_a_refusal_has_its_line_and_is_no_python_error(tmp_path, content, line):
    outcome = plan(tmp_path, content)
    assert outcome.code == 2
    assert f"own.npf:{line}: " in outcome.err
    assert "Error" not in outcome.err


@pytest.mark.parametrize("scale", ["quick", "night", "paper"])
def test_the_shipped_experiments_need_no_note(npf, scale):
    loaded = experiments.load(npf, experiments.find(list(experiments.shipped())), scale, {})
    assert [note for experiment in loaded for note in experiment.description.notes] == []


BRANCH = "%script@dut jinja\n{% if WIDE %}\nping ${generator:REFERENCE}\n{% endif %}\necho RESULT 1\n"


@pytest.mark.parametrize("reference", ["0:ip6", "1:ip"])
def test_what_a_host_lacks_is_refused_only_where_a_point_takes_its_branch(tmp_path, reference):
    content = "%variables\nWIDE=0\n" + BRANCH.replace("REFERENCE", reference)
    assert plan(tmp_path, content).code == 0
    refused = plan(tmp_path, content, "--set", "WIDE=0,1")
    assert refused.code == 2
    assert f"own.npf:5: ${{generator:{reference}}}" in refused.err


def test_npf_s_own_generator_is_planned_unless_it_is_to_send_ipv6(tmp_path):
    content = "%variables\ntrace=a.pcap\nGEN_DUMP=-1\nGEN_IPV6=0\n"
    content += f"%import@client fastclick-play-single-mt\n{SCRIPT}"
    roles = ("--role", "client=generator", "--role", "server=dut")
    assert plan(tmp_path, content, *roles).code == 0
    assert "choose tags and variables" in plan(tmp_path, content, *roles, "--set", "GEN_IPV6=1").err


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("%more:script@third\ntrue\n%script@dut\nping ${third:0:ip}\n", 4),
        ("%info\nIt needs ${third:0:ip}.\n%script@dut\nping ${third:0:ip}\n", 4),
        (f"%variables\nmore:A=[0-9#]\n// A=1\nA=[0-100#]\n{SCRIPT}", 4),
    ],
)
def test_a_refusal_names_a_line_that_is_in_force(tmp_path, content, line):
    assert f"own.npf:{line}: " in plan(tmp_path, content).err
