"""Names the kernels that iommulab builds, and reads the user's own from `--kernel NAME=PATH`."""

import re
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from iommulab.support import text
from iommulab.support.errors import InputError

# The patched kernel, its twin with KASAN, lockdep and DMA-API debugging, and the unpatched control.
PATCHED = ("lab", "lab-debug")
BUILT = ("stock", *PATCHED)
INSTALLED = ("distro", "current")
_RELEASE = re.compile(r"\d+\.\d+\.\d+(?!.*\.(deb|tar|patch|diff)\b)[\w.+~-]*", re.ASCII)
_HUNK = re.compile(r"^\+\+\+ .*\n@@ ", re.MULTILINE)


def is_built(name: str) -> bool:
    """Whether iommulab builds this kernel, as it does the user's own."""
    return name not in INSTALLED


def built_among(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_built, set(names)))


@dataclass(frozen=True)
class Kernel:
    """The kernel that a boot must come up on."""

    id: str  # changes with its content
    release: str
    build: str  # as `uname -v` prints it
    command_line: str | None = None  # where it is not ours to choose


@dataclass(frozen=True)
class OwnKernel:
    """A kernel of the user's: one of ours on another tree or with more patches, or a ready-made one."""

    tree: Path | None = None
    patches: tuple[Path, ...] = ()
    base: str = "stock"
    tarball: Path | None = None
    package: Path | None = None  # a .deb
    release: str = ""  # one that is installed on the DUT

    @property
    def is_ready_made(self) -> bool:
        return bool(self.package or self.release)


def parse_own(options: Iterable[str]) -> dict[str, OwnKernel]:
    found: dict[str, OwnKernel] = {}
    for option in options:
        name, _, given = option.partition("=")
        # The name becomes a part of the kernel's release, and of a Debian package's name.
        if not given or not re.fullmatch(r"[a-z][a-z0-9-]{0,19}", name):
            raise InputError(
                f"--kernel {option}: expected NAME=PATH, with a name of up to 20 small letters, digits and -"
            )
        if name in (*BUILT, *INSTALLED, *found):
            raise InputError(f"--kernel {option}: the name '{name}' is taken")
        path = Path(given).expanduser().absolute()
        is_release = _RELEASE.fullmatch(given) and not path.exists()
        found[name] = OwnKernel(release=given) if is_release else _at(path, f"--kernel {name}")
    return found


def _at(path: Path, place: str) -> OwnKernel:
    if not path.exists():
        raise InputError(f"{place}: there is no {path}")
    if (path / "Kbuild").is_file():
        return OwnKernel(tree=path)
    if path.suffix == ".deb":
        return OwnKernel(package=path)
    if path.is_file() and tarfile.is_tarfile(path):
        return OwnKernel(tarball=path)
    files = _series(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{place}: {path} is no Linux tree, and holds no *.patch or *.diff")
    for file in files:
        if not _HUNK.search(text.read(file)):
            raise InputError(f"{place}: {file} is no patch in the unified format")
    return OwnKernel(patches=tuple(files))


def _series(folder: Path) -> list[Path]:
    """Lists a folder's patches, in the order of quilt's file `series`, or else by name."""
    if (folder / "series").is_file():
        lines = text.read(folder / "series").splitlines()
        return [folder / line.split()[0] for line in lines if line.partition("#")[0].strip()]
    files = sorted([*folder.glob("*.patch"), *folder.glob("*.diff")])
    return [file for file in files if not file.name.endswith("-cover-letter.patch")]
