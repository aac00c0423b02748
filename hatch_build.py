"""Has a wheel carry the commit that it was built from, so that an installed copy can record it."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PLACES = {"sdist": "COMMIT", "wheel": "iommulab/shipped/COMMIT"}


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version != "editable" and (commit := _commit(Path(self.root))):
            file = Path(self._scratch.name, "COMMIT")
            file.write_text(commit)
            build_data["force_include"][str(file)] = _PLACES[self.target_name]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _commit(tree: Path) -> str:
    """Reads it from an unpacked sdist, or asks git. It is empty where neither knows."""
    if (tree / "COMMIT").exists():
        return (tree / "COMMIT").read_text()
    # Without --git-dir, git would describe any repository that lies above the tree.
    describe = ["git", "--git-dir=.git", "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(describe, cwd=tree, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
