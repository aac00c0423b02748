"""A controller with nothing installed: a bare Debian with git, make and sudo, in its own namespaces."""

import shutil
import subprocess
from pathlib import Path

import emulator
import yaml
from helpers import ROOT, write

from iommulab.support import processes

HOME = "/home/user"
# How this machine reaches its mirrors.
INHERITED = ("/etc/hosts", "/etc/resolv.conf", "/etc/pip.conf", "/etc/ssl/certs/ca-certificates.crt")
# Moved onto /, since in a plain chroot an ordinary user gets no namespace for mmdebstrap.
# It sees none of this machine's devices.
ENTER = """
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount -t sysfs -o ro sys sys
mount -t devpts -o newinstance,ptmxmode=666 pts dev/pts
mount -t tmpfs shm dev/shm
mount --move . /
exec chroot . /usr/sbin/runuser --login "$2" --command "$3"
"""


class Controller:
    def __init__(self, root, rack):
        """Its user has a clone of this repository's last commit, and can log in to the rack."""
        self.root, self.home = root, root / HOME.lstrip("/")
        release = emulator.RELEASE
        bare = ["mmdebstrap", "--mode=unshare", "--variant=minbase", "--include=git,make,sudo", release]
        root.mkdir(parents=True)
        subprocess.run([*bare, f"{root}.tar", *emulator.mirrors(release)], check=True)
        subprocess.run(["tar", "--numeric-owner", "-xf", f"{root}.tar", "-C", root], check=True)
        subprocess.run(["git", "clone", "--quiet", "--no-local", ROOT, self.home / "iommulab"], check=True)
        self._inherit_network()
        (self.home / ".ssh").mkdir()
        for name in ("user", "known_hosts"):
            shutil.copy(rack.folder / name, self.home / ".ssh")
        config = (rack.folder / "ssh_config").read_text().replace(str(rack.folder), f"{HOME}/.ssh")
        (self.home / ".ssh/config").write_text(config)
        self._write_inventory(rack)
        (root / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
        assert self.run(f"useradd --shell /bin/bash user && chown -R user: {HOME}", "root") == 0

    def run(self, command, user="user", **options):
        namespaces = ["unshare", "--mount", "--pid", "--ipc", "--fork", "--kill-child"]
        entering = [*namespaces, "sh", "-ec", ENTER, "sh", str(self.root), user, command]
        return processes.start_tethered(entering, **options).wait()

    def reproduce(self, options):
        """Gives make's exit status. What it prints goes to `log` in the user's home."""
        command = f"make -C iommulab reproduce INVENTORY=~/lab/lab.yml RESULTS=~/results {options}"
        return self.run(f"set -o pipefail; {command} 2>&1 | tee log")

    def _write_inventory(self, rack):
        """The controller has its own SSH configuration, and cannot see the rack's consoles."""
        lab = rack.inventory(self.home / "lab", with_power_cycle=False)
        for file in lab.parent.glob("host_vars/*"):
            variables = yaml.safe_load(file.read_text())
            kept = variables.keys() - {"ansible_ssh_common_args", "iommulab_console_log"}
            write(file, yaml.safe_dump({name: variables[name] for name in kept}))

    def _inherit_network(self):
        for file in filter(Path.exists, map(Path, INHERITED)):
            copy = self.root / file.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
        # ca-certificates, once installed, rewrites the bundle from these.
        certificates = Path("/usr/local/share/ca-certificates")
        if certificates.exists():
            shutil.copytree(certificates, self.root / certificates.relative_to("/"), dirs_exist_ok=True)
