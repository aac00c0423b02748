"""The versions of the controller's software, for provenance."""

import functools
import subprocess
from contextlib import suppress
from importlib import metadata

from iommulab.support import paths


@functools.cache
def software() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("iommulab", "npf", "ansible-core")}
    if (checkout := paths.checkout()) and (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            describe = ["git", "-C", str(checkout), "describe", "--always", "--dirty"]
            versions["commit"] = subprocess.check_output(
                describe, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return versions
