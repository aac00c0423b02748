"""Our QEMU on the wall clock, and Debian 13's UEFI firmware, which is unpacked into the cache."""

import shlex
import subprocess

from iommulab.support import cache, paths, processes, text
from iommulab.testbeds.builds import qemu

RELEASE = "trixie"


def mirrors(release):
    """This machine's own. Where it has none for the release, mmdebstrap chooses."""
    query = ["apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main", "Origin: Debian"]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    return sorted({line for line in lines if line.split()[2] in (release, f"{release}-security")})


def command():
    with processes.scratch_folder() as scratch:
        folder = qemu.build(scratch)
    return shlex.join(map(str, (folder / "qemu", "-L", folder)))


def uefi(variables):
    """The options for UEFI, whose variables are kept in that file."""

    def unpack(partial):
        extract = ["mmdebstrap", "--variant=extract", "--include=ovmf", RELEASE, "root.tar"]
        subprocess.run([*extract, *mirrors(RELEASE)], cwd=partial, check=True)
        subprocess.run(["tar", "-xf", "root.tar", "./usr"], cwd=partial, check=True)
        (partial / "root.tar").unlink()

    ovmf = cache.fill(paths.cache() / "lab-firmware" / text.digest(RELEASE), unpack) / "usr/share/OVMF"
    variables.write_bytes((ovmf / "OVMF_VARS_4M.fd").read_bytes())
    drives = (f"readonly=on,file={ovmf}/OVMF_CODE_4M.fd", f"file={variables}")
    return shlex.join(word for drive in drives for word in ("-drive", f"if=pflash,format=raw,{drive}"))
