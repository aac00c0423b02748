"""Reads the QEMU disk's known content through every variant."""

import random
import subprocess

from helpers import BOOTABLE, ROOT, run_campaign, warnings_of


def check(folder, inventory, without=()):
    names = [name for name in BOOTABLE if name not in ("hugepage", "hugepool", "batched", *without)]
    script = ROOT / "tests/kernels/disk-integrity.npf"
    runs = list(run_campaign(folder, script, "-i", inventory, "--set", f"VARIANT={','.join(names)}").runs())
    chance = random.Random(0)
    content = b"".join(chance.randbytes(2**20) for _ in range(6))
    expected = int(
        subprocess.run(["cksum"], input=content, capture_output=True, check=True).stdout.split()[0]
    )
    found = {run.variables["VARIANT"]: (run.reason, sums_of(run), warnings_of(run)) for run in runs}
    assert found == {name: ("", [expected] * 3, []) for name in names}
    copied = {run.variables["VARIANT"]: run.metrics.get("copied_bytes") for run in runs}
    # Whole pages need no bouncing, and swiotlb copies a buffer both ways.
    assert [copied[name] / len(content) for name in ("untrusted", "shadow", "bounce")] == [0, 3, 6]


def sums_of(run):
    return [value for name, value in run.metrics.items() if name.startswith("sum_")]
