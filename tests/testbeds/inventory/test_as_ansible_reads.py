"""An inventory means to iommulab what it means to Ansible."""

import subprocess
import sysconfig

import pytest
from helpers import cli, write

from iommulab.support import credentials
from iommulab.support.errors import InputError
from iommulab.testbeds.inventory import loading
from iommulab.testbeds.servers.server import Server

PAIR = "[dut]\na iommulab_nic=17:00.0\n[generator]\nb iommulab_nic=17:00.0\n"


def vault(tmp_path, name, secret):
    command = [f"{sysconfig.get_path('scripts')}/ansible-vault", "encrypt_string", "--name", name, secret]
    command += ["--vault-password-file", write(tmp_path / "password", "open sesame\n")]
    return subprocess.run(command, check=True, capture_output=True, text=True, input="").stdout + "\n"


def test_the_older_ssh_names_apply(tmp_path):
    older = "ansible_ssh_host=192.0.2.7 ansible_ssh_port=2222 ansible_ssh_user=lab ansible_ssh_args=-4"
    lab = loading.load(write(tmp_path / "lab.ini", PAIR.replace("\na ", f"\na {older} ")))
    command = Server(lab.dut, tmp_path).endpoint.command_line(None, "-G")
    resolved = subprocess.check_output(command, text=True).splitlines()
    assert {"hostname 192.0.2.7", "port 2222", "user lab", "addressfamily inet"} <= set(resolved)


def test_another_playbook_s_variables_are_left_alone(tmp_path):
    theirs = "[all:vars]\niommu_enabled=true\nmotd={{ undefined_here }}\n"
    assert loading.load(write(tmp_path / "lab.ini", PAIR + theirs)).dut.name == "a"


def test_templates_are_expanded_for_each_host(tmp_path):
    write(
        tmp_path / "group_vars/all.yml",
        'site: west\niommulab_name: "{{ site }}-{{ inventory_hostname }}"\n'
        'iommulab_reboot_seconds: "{{ 2 * 60 }}"\n',
    )
    lab = loading.load(write(tmp_path / "lab.ini", PAIR))
    assert [host.get("name") for host in lab.hosts] == ["west-a", "west-b"]
    assert lab.dut.get("reboot_seconds") == 120


@pytest.mark.parametrize(
    ("line", "cause"),
    [('iommulab_name: "{{ nowhere }}"', "nowhere"), ("iommulab_reboot_seconds: soon", "soon")],
)
def test_an_error_names_the_file_that_holds_it(tmp_path, line, cause):
    write(tmp_path / "host_vars/a.yml", f"---\n{line}\n")
    with pytest.raises(InputError, match=rf"host_vars/a\.yml:2: .*{cause}"):
        loading.load(write(tmp_path / "lab.ini", PAIR))


def test_a_vault_string_is_opened_and_then_hidden(tmp_path, monkeypatch):
    command = 'iommulab_power_cycle: "cycle --key {{ key }} a"\n'
    write(tmp_path / "host_vars/a.yml", vault(tmp_path, "key", "s3cr3t-of-the-rack") + command)
    inventory = write(tmp_path / "lab.ini", PAIR)
    with pytest.raises(InputError, match=r"a\.yml:\d+: .*ANSIBLE_VAULT_PASSWORD_FILE"):
        loading.load(inventory)
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "password"))
    assert loading.load(inventory).dut.get("power_cycle") == ["cycle", "--key", "s3cr3t-of-the-rack", "a"]
    assert "s3cr3t" not in credentials.hide("cycle: s3cr3t-of-the-rack was refused")


def test_the_values_of_an_encrypted_file_are_hidden_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_known_secrets", set())
    secrets = write(tmp_path / "group_vars/all/vault.yml", "bmc:\n  key: k3y-of-the-bmc\npin: x7\n")
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(write(tmp_path / "password", "open sesame\n")))
    subprocess.run(
        [f"{sysconfig.get_path('scripts')}/ansible-vault", "encrypt", secrets], check=True, input=""
    )
    write(tmp_path / "group_vars/all/plain.yml", "iommulab_name: north-rack\n")
    loading.load(write(tmp_path / "lab.ini", PAIR))
    assert credentials.hide("north-rack: -Pk3y-of-the-bmc x7 0x7f") == "north-rack: -P*** *** 0x7f"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lab.yml", "dut:\n  vars:\n    iommulab_power_cycle: bmc -P hunter2\n   hosts: [\n"),
        ("lab.yml", "dut:\n  vars:\n    iommulab_power_cycle: curl -H X-Token: hunter2 bmc\n"),
        ("lab.ini", '[dut]\na iommulab_power_cycle="bmc -P hunter2\n'),
        ("lab.ini", "[dut]\na iommulab_power_cycle=bmc hunter2\n"),
        ("lab.ini", PAIR + "[all:vars]\niommulab_power_cycle bmc hunter2\n"),
        ("lab.ini", PAIR + "[all:vars]\niommulab_power_cycle=bmc -P hunter2 {{ | }}\n"),
    ],
)
def test_a_mistake_beside_a_power_cycle_command_is_placed_and_not_quoted(tmp_path, name, content):
    outcome = cli("plan", "-i", write(tmp_path / name, content))
    assert (outcome.code, f"{name}:" in outcome.err) == (2, True)
    assert "hunter2" not in outcome.err


def test_aliases_that_would_fill_the_memory_are_refused(tmp_path):
    levels = "".join(f"    l{at + 1}: &l{at + 1} [{', '.join(9 * [f'*l{at}'])}]\n" for at in range(12))
    with pytest.raises(InputError, match="aliases"):
        loading.load(write(tmp_path / "lab.yml", f"all:\n  vars:\n    l0: &l0 x\n{levels}"))


@pytest.mark.parametrize(
    "command", [["parse", "iperf2"], ["plan", "-i"], ["inventory", "cloudlab"], ["plan"]]
)
def test_a_file_of_gigabytes_is_refused_with_the_limit(tmp_path, command):
    with (huge := tmp_path / "huge.npf").open("wb") as file:
        file.truncate(2 * 10**9)
    outcome = cli(*command, huge)
    assert (outcome.code, "MiB, which is the limit" in outcome.err) == (2, True)
