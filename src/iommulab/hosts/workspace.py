"""Keeps a folder for the scripts on a host, and ends whatever they leave running there."""

from contextlib import suppress

from iommulab.hosts import ssh
from iommulab.hosts.ssh import Endpoint
from iommulab.support import shell_files, text
from iommulab.support.errors import LabError

# In each script's environment. A daemon leaves the script's process group, but keeps this.
MARK = "IOMMULAB_FOLDER"
_PATIENCE_SECONDS = 120


class Workspace:
    def __init__(self, endpoint: Endpoint) -> None:
        self._keeper = endpoint.start(shell_files.call(__file__, "keep_workspace.sh", MARK), root=True)
        self.folder = self._answer()
        if not self.folder:
            raise LabError(f"cannot make a folder on {endpoint.name}: {text.last_lines(self.close())}")

    def is_open(self) -> bool:
        """Whether its keeper still runs, which ends with the connection."""
        return self._keeper.poll() is None

    def end_strays(self) -> bool:
        """Ends what the scripts have left running, and returns whether there was any."""
        assert self._keeper.stdin
        with suppress(OSError, ValueError):
            self._keeper.stdin.write(b"\n")
            return self._answer() == "some"
        return False

    def close(self) -> str:
        """Removes the folder, and returns any error output."""
        return ssh.finish(self._keeper, 20)

    def _answer(self) -> str:
        return text.printed(ssh.read_line(self._keeper, _PATIENCE_SECONDS)).strip()
