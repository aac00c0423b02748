"""The roles' argument specs. Only validation runs, and `false` stands in for ssh, so no host is touched."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, write

from iommulab.hosts import ansible
from iommulab.support.errors import LabError
from iommulab.testbeds.inventory import loading
from iommulab.testbeds.servers.changes import Changes
from iommulab.testbeds.servers.server import Server

ROLES = sorted((ROOT / "roles").iterdir())
PAIR = """[dut]
a.invalid
[generator]
b.invalid
[all:vars]
ansible_ssh_executable=false
iommulab_nic=0000:17:00.0
iommulab_reboot=true
"""


@pytest.fixture(autouse=True)
def only_validation(monkeypatch):
    monkeypatch.setenv("ANSIBLE_RUN_TAGS", "always")


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_a_spec_has_every_default_and_agrees_with_it(role):
    options = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]
    file = role / "defaults/main.yml"
    defaults = yaml.safe_load(file.read_text()) if file.exists() else {}
    assert defaults.keys() <= options.keys()
    for name, default in defaults.items():
        assert options[name].get("required", False) == ("undef(" in str(default))
        assert options[name].get("default", default) == default


def run_by_hand(folder, playbook, *options):
    environment = {"ANSIBLE_ROLES_PATH": str(ROOT / "roles"), "LC_ALL": "C.UTF-8"}
    (folder / "kernels").symlink_to(ROOT / "kernels")
    files = ["-i", write(folder / "lab.ini", PAIR), write(folder / "boot-once.yml", playbook)]
    command = [Path(sysconfig.get_path("scripts"), "ansible-playbook"), *options, *files]
    return subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


@pytest.fixture
def playbook():
    return re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ansible.md").read_text(), re.DOTALL)[1]


def test_the_manual_s_playbook_has_sound_syntax_and_names_shipped_fragments(playbook, tmp_path):
    checked = run_by_hand(tmp_path, playbook, "--syntax-check")
    assert checked.returncode == 0, checked.stderr
    fragments = re.findall(r"kernels/config/\S+\.config", playbook)
    assert fragments and all((ROOT / fragment).is_file() for fragment in fragments)


def test_the_manual_s_playbook_passes_validation(playbook, tmp_path):
    ended = run_by_hand(tmp_path, playbook)
    assert ended.returncode == 0, ended.stdout
    validated = set(re.findall(r"TASK \[(\w+) : Validating", ended.stdout))
    assert validated >= {"kernel_build", "journal", "kernel_unpack", "boot_once"}


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("kernel_build_deb: true", "kernel_build_deb: perhaps", "kernel_build_deb"),
        ("kernel_build_suffix:", "kernel_build_sufix:", "kernel_build_sufix"),
        ("      journal_owner: by-hand\n", "", "journal_owner"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(playbook, tmp_path, right, wrong, named):
    ended = run_by_hand(tmp_path, playbook.replace(right, wrong))
    assert ended.returncode and named in ended.stdout


@pytest.mark.slow
@pytest.mark.parametrize("listed", [PAIR, PAIR.replace("b.invalid\n", "")], ids=["a pair", "a DUT alone"])
def test_what_a_campaign_gives_the_servers_roles_passes_validation(listed, tmp_path):
    inventory = loading.load(write(tmp_path / "lab.ini", listed))
    servers, changes = [Server(host, tmp_path) for host in inventory.hosts], Changes(inventory, tmp_path)
    assert changes.provision(servers, ["0000:17:00.0"]) == 0
    changes.unpack_kernel(servers[0], tmp_path / "linux-image.deb", "6.12.57-lab")
    changes.unpack_xen(servers[0])
    changes.choose_next_boot(servers[0], "6.12.57-lab", ["ro", "iommu.strict=1"], ["iommu=on"])
    changes.restore(servers)
    with pytest.raises(LabError, match="Validating arguments"):
        ansible.run_playbook("kernel_unpack", tmp_path, [inventory.path])
