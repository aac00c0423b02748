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
    found = {
        run.variables["VARIANT"]: (run.reason, set(run.metrics.values()), warnings_of(run)) for run in runs
    }
    assert found == {name: ("", {expected}, []) for name in names}
