"""The one function that finds a NIC, on a folder that stands for sysfs."""

import subprocess

import pytest
from helpers import ROOT, write

PORTS = {
    "uplink": ("0000:4b:00.0", "02:00:00:00:00:01", "p0"),
    "representor": ("0000:4b:00.0", "02:00:00:00:00:02", "pf0vf0"),
    "first": ("0001:17:00.0", "02:00:00:00:00:03", None),
    "second": ("0001:17:00.0", "02:00:00:00:00:04", None),
    "paravirtual": ("0000:00:03.0/virtio0", "02:00:00:00:00:05", None),
    "bond0": (None, "02:00:00:00:00:03", None),
}


@pytest.mark.parametrize(
    ("address", "answer"),
    [
        ("0000:4b:00.0", "uplink"),
        ("02:00:00:00:00:03", "first"),
        ("02:00:00:00:00:04", "second"),
        ("0000:00:03.0", "paravirtual"),
        ("0001:17:00.0", "several interfaces have the address 0001:17:00.0: first second"),
        ("0000:17:00.0", "no network interface has the address 0000:17:00.0"),
    ],
)
def test_an_address_gives_one_port_or_the_reason(tmp_path, address, answer):
    for name, (device, mac, label) in PORTS.items():
        for file, content in {"type": "1", "address": mac, "phys_port_name": label}.items():
            if content:
                write(tmp_path / "net" / name / file, f"{content}\n")
        if device:
            (tmp_path / device).mkdir(parents=True, exist_ok=True)
            (tmp_path / "net" / name / "device").symlink_to(tmp_path / device)
    finder = ROOT / "roles/host_modules/files/find-nic"
    command = ["sh", "-c", '. "$0"; find_nic "$@"', finder, address, tmp_path / "net"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ((done.stdout + done.stderr).strip(), done.returncode) == (answer, answer not in PORTS)
