"""Runs the product's own scripts in bash, with every path of the host moved into a folder."""

import json
import os
import re
import subprocess
import sys

import jinja2
from helpers import ROOT

from iommulab.hosts import facts, ssh
from iommulab.support.errors import LabError
from made_up import nic

_HOST_PATHS = re.compile(r"(?<![\w/.])/(sys|proc|boot|efi|etc|usr/local)\b")


class Folder:
    """Stands for an Endpoint and for a Shell."""

    name = "dut"

    def __init__(self, root):
        self.root = root

    def put(self, path, content):
        nic.put(self.root / path, content)

    def program(self, path, script):
        self.put(path, f"#!/bin/sh\n{script}")
        (self.root / path).chmod(0o755)

    def run(self, script, root=False):
        return self.query({"all": f"set +e\n{script}"})["all"]

    def query(self, commands, root=False, first=""):
        script = _HOST_PATHS.sub(rf"{self.root}/\1", ssh.questions(commands, first))
        environment = {"LC_ALL": "C", "PATH": f"{self.root}/bin:{os.environ['PATH']}:/usr/sbin:/sbin"}
        done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
        if done.returncode:
            raise LabError(done.stderr)
        return ssh.answers(done.stdout.replace(str(self.root), ""))


def topology(packages, cores, threads):
    """As lscpu lists it, with siblings next to each other."""
    count = packages * cores * threads
    return "\n".join(f"{cpu},{cpu // threads},{cpu // threads // cores}" for cpu in range(count))


class Host(Folder):
    """Two packages of four cores of two threads. The NIC is on the second, which has CPUs 8 to 15."""

    def __init__(self, root, driver, **traits):
        super().__init__(root)
        features = {"large-receive-offload": False, "rx-gro-hw": driver == "bnxt_en"}
        state = {"driver": driver, "queues": 8, "most": 8, "mtu": 1500, "features": features} | traits
        nic.open_queues(root, state)
        nic.save(root, state | {"addresses": []})
        for path, content in {
            "proc/cmdline": "quiet",
            "proc/cpuinfo": "model name : made up",
            "proc/net/snmp": "Tcp: OutSegs\nTcp: 0",
            "proc/sys/kernel/random/boot_id": "first",
            "etc/os-release": "PRETTY_NAME=Debian",
            "sys/devices/system/cpu/online": "0-15",
            f"sys/class/net/{nic.NAME}/address": "02:00:00:00:00:01",
            f"sys/class/net/{nic.NAME}/carrier": 1,
            f"{nic.DEVICE}/local_cpulist": "8-15",
            f"{nic.DEVICE}/vendor": "0x1234",
            f"{nic.DEVICE}/device": "0x5678",
            f"{nic.DEVICE}/irq": 0,
        }.items():
            self.put(path, content)
        (root / f"sys/class/net/{nic.NAME}/device").symlink_to(root / nic.DEVICE)
        stand_in, answers = f"exec {sys.executable} -IS {nic.__file__} {root}", root / "answers"
        for tool, script in {
            "ethtool": f'case $1 in -[a-z]) exec cat {answers}/ethtool$1;; esac; {stand_in} ethtool "$@"',
            "ip": f'case $* in *show*) exec cat {answers}/ip;; *flush*) exit;; esac; {stand_in} ip "$@"',
            "lscpu": f"echo '# CPU,Core,Socket\n{topology(2, 4, 2)}'",
            "taskset": 'cpus=$2; shift 2; [ $1 != grep ] || exec echo Cpus_allowed_list: $cpus; exec "$@"',
            **dict.fromkeys(("tc", "dmesg", "dpkg-query"), ""),
        }.items():
            self.program(f"bin/{tool}", script)
        self.program(facts.LINK_SCRIPT.lstrip("/"), f"{_address_line()}\n{stand_in} link-up")

    def change_nic(self, **traits):
        nic.save(self.root, json.loads((self.root / "nic.json").read_text()) | traits)

    def affinities(self):
        """By the handler's name."""
        return {
            (irq / "actions").read_text().strip(): facts.cpu_list(
                (self.root / f"proc/irq/{irq.name}/smp_affinity_list").read_text()
            )
            for irq in (self.root / "sys/kernel/irq").iterdir()
        }

    def senders(self):
        masks = sorted(self.root.glob(f"sys/class/net/{nic.NAME}/queues/tx-*/xps_cpus"))
        return [int(mask.read_text(), 16) for mask in masks]


def _address_line():
    """As the link role writes it, since that is where the address is looked for."""
    lines = (ROOT / "roles/link/templates/link-up.j2").read_text().splitlines()
    templates = jinja2.Environment()
    templates.filters["quote"] = str
    line = next(line for line in lines if "link_address" in line)
    return templates.from_string(line).render(link_address=f"{nic.ADDRESS}/24")
