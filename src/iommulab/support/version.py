"""Finds the versions of the controller's software, for provenance."""

import functools
import subprocess
from contextlib import suppress
from importlib import metadata

from iommulab.support import paths


@functools.cache
def software() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("iommulab", "npf", "ansible-core")}
    with suppress(OSError, subprocess.CalledProcessError):
        versions["commit"] = _commit()
    return versions


def _commit() -> str:
    if not (checkout := paths.checkout()):
        return paths.shipped("COMMIT").read_text()  # hatch_build.py wrote it
    describe = ["git", "--git-dir=.git", "describe", "--always", "--dirty"]
    return subprocess.check_output(describe, cwd=checkout, text=True, stderr=subprocess.DEVNULL).strip()
