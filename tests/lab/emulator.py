"""Debian 13's QEMU, which has igb, and its UEFI firmware. They are unpacked into the cache, not installed."""

import shlex
import subprocess

from iommulab.support import cache, paths, text

RELEASE = "trixie"
PACKAGES = "ovmf,qemu-system-x86,seabios"


def mirrors(release):
    """This machine's own. Where it has none for the release, mmdebstrap chooses."""
    query = ["apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main", "Origin: Debian"]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    return sorted({line for line in lines if line.split()[2] in (release, f"{release}-security")})


def unpacked():
    def unpack(partial):
        command = ["mmdebstrap", "--variant=extract", f"--include={PACKAGES}", RELEASE, "root.tar"]
        subprocess.run([*command, *mirrors(RELEASE)], cwd=partial, check=True)
        subprocess.run(["tar", "-xf", "root.tar", "./usr"], cwd=partial, check=True)
        (partial / "root.tar").unlink()

    folder = paths.cache() / "lab-qemu" / text.digest(RELEASE, PACKAGES)
    cache.fill(folder, unpack)
    return folder / "usr"


def command():
    """Started by its own release's loader and libraries, so that it runs on any distribution."""
    usr = unpacked()
    libraries = usr / "lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    firmware = ["-L", usr / "share/qemu", "-L", usr / "share/seabios"]
    words = ["env", f"QEMU_MODULE_DIR={libraries}/qemu", *loader, usr / "bin/qemu-system-x86_64", *firmware]
    return shlex.join(map(str, words))


def uefi(variables):
    """The options for UEFI, whose variables are kept in that file."""
    ovmf = unpacked() / "share/OVMF"
    variables.write_bytes((ovmf / "OVMF_VARS_4M.fd").read_bytes())
    drives = (f"readonly=on,file={ovmf}/OVMF_CODE_4M.fd", f"file={variables}")
    return shlex.join(word for drive in drives for word in ("-drive", f"if=pflash,format=raw,{drive}"))
