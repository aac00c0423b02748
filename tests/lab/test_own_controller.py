"""A guest that runs iommulab itself, and switches its own spare disk."""

import json
import subprocess
import sysconfig

import alone
import pytest
from helpers import ROOT, write

from iommulab.support import processes
from iommulab.testbeds.qemu.machines import Machines

pytestmark = pytest.mark.lab

INVENTORY = f"[dut]\nhere ansible_connection=local iommulab_disk={alone.PCI} iommulab_switch=true\n"
ENVIRONMENT = "export PATH=/mnt/bin:$PATH; cd /root"
# After Python's own modules, which an old package would shadow.
SEARCH_PATH = "/mnt/packages\n/mnt/project/src\n/mnt/project/analysis\n"


def pack_iommulab(folder):
    """A disk with this checkout and its Python packages, which must suit the guest's Python."""
    files = folder / "files"
    (files / "project").mkdir(parents=True)
    subprocess.run(["cp", "-a", sysconfig.get_path("purelib"), files / "packages"], check=True)
    parts = [part for part in ROOT.iterdir() if not part.name.startswith(".") and part.name != "results"]
    subprocess.run(["cp", "-a", *parts, files / "project"], check=True)
    for name in ("playbook", "inventory"):
        write(files / f"bin/ansible-{name}", f'#!/bin/sh\nexec python3 -m ansible {name} "$@"\n').chmod(0o755)
    subprocess.run(["mkfs.ext4", "-q", "-d", files, folder / "iommulab.img", "3G"], check=True)
    return folder / "iommulab.img"


def test_three_modes_with_no_reboot_and_the_mode_as_before_also_after_a_kill(tmp_path, monkeypatch):
    drive, usual = ("-drive", f"file={pack_iommulab(tmp_path)},format=raw,if=virtio"), Machines.dut
    monkeypatch.setattr(Machines, "dut", lambda *given: [*usual(*given), *drive])
    machine = write(tmp_path / "guest.ini", "[dut]\na iommulab_testbed=qemu iommulab_qemu_memory_mib=2048\n")
    with alone.booted(machine) as guest:

        def iommulab(arguments):
            return guest.dut.run(f"{ENVIRONMENT}\npython3 -m iommulab {arguments}", timeout=1800)

        guest.dut.run(f"mount /dev/vdb /mnt; printf '{INVENTORY}' >/root/here.ini")
        guest.dut.run(f"printf '{SEARCH_PATH}' >/usr/lib/python3/dist-packages/iommulab.pth")
        as_found, sweep = guest.state(), "run disk/reads -i here.ini --scale smoke --no-report"
        tally = json.loads(iommulab(f"{sweep} --set DURATION=0.1 --json"))
        assert [tally[key] for key in ("ok", "not_measurable", "boots", "switches")] == [3, 1, 0, 3]
        stored = map(json.loads, guest.dut.run("cat /root/results/*/runs.jsonl").splitlines())
        modes = {run["proof"]["iommu_group_type"] for run in stored if run["status"] == "ok"}
        assert (modes, guest.state()) == ({"identity", "DMA", "DMA-FQ"}, as_found)

        iommulab(f"{sweep} --set VARIANT=strict --set DURATION=600 >log 2>&1 </dev/null & echo $! >pid")
        assert processes.poll(lambda: guest.dut.run("pgrep -x fio || true"), 1200, period=5)
        guest.dut.run("kill -KILL $(</root/pid)")
        assert processes.poll(lambda: not guest.dut.run("pgrep -x fio || true"), 60, period=1)
        assert guest.state()[1] == "DMA"
        assert iommulab("restore -i here.ini") == "put back: here\n"
        assert guest.state() == as_found
