"""Rehearses the whole night from a bare controller, on lifelike servers that misbehave."""

import os
import re
import shlex
import zipfile
from types import SimpleNamespace

import misbehaving
import pytest
from campaigns import running
from controller import HOME, Controller
from machines import Lifelike
from rack import NAMES

pytestmark = [pytest.mark.lab, pytest.mark.skipif(os.geteuid() != 0, reason="its namespaces need root")]

BROKEN = """#!/bin/sh
echo "memcached is broken on purpose" >&2
exit 1
"""


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    with running(misbehaving.WithSlowLink(Lifelike("intel"))) as rack:
        dut = rack.hosts["dut"]
        controller = Controller(tmp_path_factory.mktemp("controller") / "root", rack)
        misbehaving.move_the_controller_away(controller.home / ".ssh/config", "python3", f"{HOME}/iommulab")
        misbehaving.slow_the_link(rack)
        misbehaving.refuse_identity(rack.hosts["generator"])
        misbehaving.begin_an_upgrade(dut)
        dut.run(f"printf %s {shlex.quote(BROKEN)} | install /dev/stdin /usr/local/bin/memcached", root=True)
        as_found = rack.state()
        # Beside the kernel's build, a stand-in cannot carry the papers' widths.
        status = controller.reproduce("ARGS='--rehearse --set STREAMS=4 --set FORWARDERS=1'")
        log = (controller.home / "log").read_text()
        yield SimpleNamespace(rack=rack, home=controller.home, as_found=as_found, status=status, log=log)


def test_it_lists_what_works(rehearsal):
    working = set(re.findall(r"^Works: (.*)\.$", rehearsal.log, re.MULTILINE)[-1].split(", "))
    assert {
        *(
            "the distro kernel",
            "the lab kernel",
            "a switch on the distro kernel",
            "a switch on the lab kernel",
        ),
        *("iperf2-rx", "MTU 1500", "MTU 9000", "the NIC's loan to DPDK"),
    } <= working


def test_it_names_the_broken_workload_with_its_own_words(rehearsal):
    assert rehearsal.status != 0
    assert re.search(r"^Fails: memcached: .*broken on purpose", rehearsal.log, re.MULTILINE)


def test_it_leaves_a_file_without_the_hosts_names(rehearsal):
    (file,) = rehearsal.home.glob("results/*/rehearsal.zip")
    with zipfile.ZipFile(file) as bundle:
        content = b"".join(map(bundle.read, bundle.namelist()))
    assert b"broken on purpose" in content
    assert not [name for name in NAMES.values() if name.encode() in content]


def test_the_servers_are_left_as_found(rehearsal):
    assert rehearsal.rack.state() == rehearsal.as_found
