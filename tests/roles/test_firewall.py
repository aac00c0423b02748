"""Real rules, in a network namespace of the test's own."""

import json
import os
import subprocess
import sys

import pytest
from helpers import ISOLATED, ROOT
from made_up import role_modules
from made_up.host import Folder

(firewall,) = role_modules.load("firewall")

ENVIRONMENT = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


def nft_chain(table, name, priority):
    chain = f"{{ type filter hook input priority {priority}; policy drop; }}"
    return f"nft 'add table {table}; add chain {table} {name} {chain}'"


@pytest.mark.parametrize(
    "rules",
    [
        nft_chain("inet site", "input", 0),
        f"{nft_chain('inet site', 'input', 0)} && {nft_chain('ip late', 'guard', 10)}",
        "iptables --append INPUT --protocol tcp --jump DROP",
        f"iptables --policy INPUT DROP && {nft_chain('inet site', 'input', 0)}",
    ],
)
def test_the_test_nic_is_let_in_once_and_the_rules_are_put_back(rules):
    if subprocess.run([*ISOLATED, "nft", "add table inet t"], env=ENVIRONMENT, check=False).returncode:
        pytest.skip("this machine allows no firewall in a namespace")
    command = [*ISOLATED, sys.executable, "-m", "made_up.firewalled", rules]
    printed = subprocess.check_output(command, cwd=ROOT / "tests", env=ENVIRONMENT)
    before, opened, opened_again, after = json.loads(printed)
    assert (before["is_open"], opened["is_open"]) == (False, True)
    assert (opened_again, after) == (opened, before)


@pytest.mark.parametrize("zone", ["public", ""])
def test_firewalld_trusts_the_nic_for_a_while_and_nothing_is_made_permanent(tmp_path, monkeypatch, zone):
    host, kept = Folder(tmp_path), tmp_path / "zone"
    kept.write_text(zone)
    host.program("bin/systemctl", "echo active")
    host.program(
        "bin/firewall-cmd",
        f"""case $* in
        --get-zone-of-interface=eth1) grep . {kept} ;;
        --zone=*' --change-interface=eth1') printf %s "${{1#*=}}" >{kept} ;;
        --remove-interface=eth1) : >{kept} ;;
        *) exit 2 ;;
        esac""",
    )
    for tool in ("nft", "iptables"):
        host.program(f"bin/{tool}", "exit 1")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    group = firewall.group("eth1")
    found = group.read()
    assert (group.apply(firewall.opened(found)), kept.read_text()) == ((True, {}), "trusted")
    assert (group.apply(found), kept.read_text()) == ((True, {}), zone)
