"""The scripts' folder on a host, and the end of whatever they leave running there."""

import select
import subprocess
from contextlib import suppress

from iommulab.remote.ssh import Endpoint
from iommulab.support import text
from iommulab.support.errors import LabError

# In each script's environment. A daemon leaves the script's process group, but keeps this.
MARK = "IOMMULAB_FOLDER"
_PATIENCE_SECONDS = 120

# It sweeps for each line of input, and clears up when input closes, however the controller dies.
_KEEPER = f"""
trap '' HUP PIPE
marked() {{ grep -lz "^{MARK}=$1" /proc/[0-9]*/environ 2>/dev/null; }}
sweep() {{
    # Scripts that are being ended have time for their traps.
    for _ in {{1..15}}; do [ -n "$(marked "$1")" ] || return 0; sleep 0.2; done
    for _ in 1 2 3; do
        for found in $(marked "$1"); do kill -KILL ${{found//[^0-9]}} 2>/dev/null; done
    done
    return 1
}}
# The last keeper may have died with its host, or not know of a break in the network.
sweep ''
for old in "${{TMPDIR:-/tmp}}"/iommulab.*; do
    [ ! -O "$old/.{MARK}" ] || rm -rf --one-file-system "$old"
done
folder=$(mktemp -d -t iommulab.XXXXXXXX) && : >"$folder/.{MARK}" || exit
chown ${{SUDO_UID:-$UID}} "$folder"
echo "$folder"
while read -r _; do sweep "$folder" && echo none || echo some; done
sweep "$folder"
rm -rf --one-file-system "$folder"
"""


class Workspace:
    def __init__(self, endpoint: Endpoint) -> None:
        self._keeper = endpoint.start(_KEEPER, root=True)
        self.folder = self._answer()
        if not self.folder:
            raise LabError(f"cannot make a folder on {endpoint.name}: {text.last_lines(self.close())}")

    def is_open(self) -> bool:
        """It closes with the connection."""
        return self._keeper.poll() is None

    def end_strays(self) -> bool:
        """Whether there were any."""
        assert self._keeper.stdin
        with suppress(OSError, ValueError):
            self._keeper.stdin.write(b"\n")
            return self._answer() == "some"
        return False

    def close(self) -> str:
        """Returns the keeper's complaints."""
        try:
            return text.printed(self._keeper.communicate(timeout=20)[1])
        except subprocess.TimeoutExpired:
            self._keeper.kill()
            self._keeper.wait()
            return ""
        except ValueError:  # closed before
            return ""

    def _answer(self) -> str:
        assert self._keeper.stdout
        answered = select.select([self._keeper.stdout], [], [], _PATIENCE_SECONDS)[0]
        return text.printed(self._keeper.stdout.readline()).strip() if answered else ""
