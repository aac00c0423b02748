"""Runs in the DUT: switching.py PCI SERVER ADDRESS SCRIPT STEPS. Prints what it found as JSON.

Each step switches the NIC with the product's script, and then has data echoed on every core.
"""

import json
import os
import random
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

pci, server, address, script = sys.argv[1:5]
steps = json.loads(Path(sys.argv[5]).read_text())
DEBUG, DEVICE = Path("/sys/kernel/debug"), Path("/sys/bus/pci/devices", pci)
BLOCK_BYTES, BLOCKS = 1 << 15, 4


def intact_blocks(core):
    os.sched_setaffinity(0, [core])
    intact = 0
    with socket.create_connection((server, 5007), timeout=120) as link:
        link.settimeout(None)
        for _ in range(BLOCKS):
            data = random.randbytes(BLOCK_BYTES)
            link.sendall(data)
            intact += link.recv(BLOCK_BYTES, socket.MSG_WAITALL) == data
    return intact


def domains():
    """The type of each other IOMMU group, and the designs of each group that has any."""
    own = (DEVICE / "iommu_group").resolve().name
    groups = Path("/sys/kernel/iommu_groups").iterdir()
    return {
        "others": {group.name: (group / "type").read_text() for group in groups if group.name != own},
        "others_with_designs": [
            f.parent.name for f in DEBUG.glob("iommu_lab/*/variant") if f.parent.name != own
        ],
        "type": (DEVICE / "iommu_group/type").read_text().strip(),
        "report": dict(
            line.split()
            for file in DEBUG.glob(f"iommu_lab/{own}/variant")
            for line in file.read_text().splitlines()
        ),
    }


def at_rest():
    """What the kernel holds with the NIC down, in a new strict domain."""
    subprocess.run(["bash", script, pci, "DMA"], check=True)
    time.sleep(3)  # for pools with pages in flight, and for RCU
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    found = dict(re.findall(r"^(nr_iommu_pages) (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE))
    for pools in DEBUG.glob(f"page_pool_lab/{pci}"):
        counts = {row[0]: row[1] for row in map(str.split, pools.read_text().splitlines())}
        found["huge_blocks"] = int(counts["blocks_mapped"]) - int(counts["blocks_freed"])
    if (DEBUG / "dma-api/dump").exists():
        found["mappings"] = (DEBUG / "dma-api/dump").read_text().count(pci)
    return found


def leaks():
    report = DEBUG / "kmemleak"
    if not report.exists():
        return None
    # It reports an object that is five seconds old, and that two scans found unchanged.
    for _ in range(2):
        time.sleep(5)
        report.write_text("scan")
    return report.read_text()


found = {"before": at_rest(), "first": domains(), "steps": []}
for step in steps:
    (DEBUG / "iommu_lab/receiver").write_text(f"{pci} {step['receiving']}")
    subprocess.run(["bash", script, pci, step["type"], *step["parameters"]], check=True)
    (nic,) = (port.name for port in (DEVICE / "net").iterdir())
    # Small rings, since DMA-API debugging is slow over each buffer.
    subprocess.run(["ethtool", "-G", nic, "rx", "128", "rx-jumbo", "64"], check=True)
    commands = f"address add {address} dev {nic}\nlink set {nic} up\n"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
    cores = sorted(os.sched_getaffinity(0))
    with ThreadPoolExecutor(len(cores)) as pool:
        intact = sum(pool.map(intact_blocks, cores))
    found["steps"].append({"intact": intact, "sent": BLOCKS * len(cores), "cores": len(cores)} | domains())
    print(len(found["steps"]), time.monotonic(), file=sys.stderr, flush=True)
found |= {"after": at_rest(), "leaks": leaks()}
print(json.dumps(found))
