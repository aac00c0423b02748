"""Sets up how a guest of our image is booted and reached. Each run makes its own keys."""

import re
import subprocess
from pathlib import Path

from iommulab.hosts.ssh import Connection, Endpoint
from iommulab.support import text
from iommulab.support.errors import LabError

# norandmaps: QEMU can reuse translated code only at the same address, so programs start much sooner.
# no_timer_check: Linux panics if the host holds it up while it waits for the timer's first ticks.
# cryptomgr.notests: the ciphers' self-tests are a third of a boot's instructions.
PARAMETERS = (
    "rootfstype=ext4",
    "init=/sbin/iommulab-init",
    "quiet",
    "panic=-1",
    "norandmaps",
    "no_timer_check",
    "cryptomgr.notests",
)


class GuestAccess:
    def __init__(self, role: str, name: str, folder: Path, control_mac: str) -> None:
        self._role, self._folder = role, folder
        folder.mkdir()
        for key in ("host_key", "user_key"):
            run_in(folder, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "iommulab", "-f", key)
        (folder / "known_hosts").write_text(f"{role} {(folder / 'host_key.pub').read_text()}")
        (folder / "hostname").write_text(role)
        (folder / "control_mac").write_text(control_mac)
        # What the guest's init reads, by name.
        self.given = {name: folder / name for name in ("hostname", "control_mac", "host_key")}
        self.given["authorized_keys"] = folder / "user_key.pub"
        self.endpoint = Endpoint(name, role, ("-F", str(folder / "ssh_config")), folder / "ssh", is_root=True)
        self.connection = Connection(self.endpoint)

    def connect(self, route: str) -> None:
        """Opens the SSH connection. `route` has the lines of ssh_config that lead to the guest's sshd."""
        (self._folder / "ssh_config").write_text(
            f"{route}\nUser root\nHostKeyAlias {self._role}\n"
            f"IdentityFile {self._folder / 'user_key'}\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self._folder / 'known_hosts'}\nGlobalKnownHostsFile none\n"
            # The default post-quantum exchange takes a second under emulation.
            "KexAlgorithms curve25519-sha256\n"
        )
        self.connection.open()


def crash_lines(console: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"(?:BUG: |Oops: |RIP: |Kernel panic)[^\r\n]*", console)))


def run_in(folder: Path, *argv: str) -> None:
    try:
        subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise LabError(f"{argv[0]} is not installed; run 'iommulab doctor'") from None
    except subprocess.CalledProcessError as error:
        raise LabError(f"{argv[0]} failed: {text.last_lines(error.stderr)}") from None
