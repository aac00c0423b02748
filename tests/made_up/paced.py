"""Run in a new network namespace: leaves a pace on the loopback as a killed controller does, and restores."""

import json
import subprocess
import sys

from made_up import role_modules

(nics,) = role_modules.load("nic")


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True)


def observe():
    filters = "tc filter show dev lo ingress; tc filter show dev lo egress"
    return shell(f"ip -brief link; tc qdisc show; {filters}")


shell(f"ip link set lo up; {sys.argv[1]}")
groups = nics.Nic("", "find_nic() { echo lo; }").groups()
before, journal = observe(), {name: group.read() for name, group in groups.items()}
shell(sys.argv[2])
left = observe()
refusals = [why for name, group in groups.items() for why in group.apply(journal[name])[1].values()]
print(json.dumps([before, left, observe(), refusals]))
