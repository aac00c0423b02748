"""Provides Linux's source, from Debian, a tarball or a git tree."""

import functools
import hashlib
import logging
import os
import subprocess
import tarfile
from abc import ABC, abstractmethod
from pathlib import Path

from iommulab.hosts import ansible, debian
from iommulab.model.kernels import OwnKernel
from iommulab.support import cache, paths, text
from iommulab.support.errors import InputError
from iommulab.testbeds.inventory.loading import Inventory

_log = logging.getLogger(__name__)


class Source(ABC):
    def is_at_hand(self) -> bool:
        return True

    def fetch(self, scratch: Path) -> None:  # noqa: B027
        """Downloads the source if need be. The methods below need this first."""

    @abstractmethod
    def content(self) -> str:
        """Hashes the source."""

    @abstractmethod
    def tarball(self, scratch: Path) -> Path: ...


class Tarball(Source):
    def __init__(self, file: Path) -> None:
        self._file = file

    def content(self) -> str:
        return cache.sha256(self._file)

    def tarball(self, scratch: Path) -> Path:
        return self._file


class DebianPackage(Tarball):
    """Debian's source, downloaded once, so that a point release does not change a campaign's kernel."""

    def __init__(self, release: str) -> None:
        super().__init__(paths.cache() / "sources" / release / "linux.tar.xz")
        self._release = release

    def is_at_hand(self) -> bool:
        return cache.has(self._file.parent)

    def fetch(self, scratch: Path) -> None:
        def download(folder: Path) -> None:
            _log.info(f"downloading Debian {self._release}'s Linux 6.12")
            settings = {"kernel_source_folder": str(folder), "kernel_source_release": self._release}
            ansible.run_playbook("kernel_source", scratch, variables=settings)

        cache.fill(self._file.parent, download)


class GitTree(Source):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def content(self) -> str:
        if _git(self._folder, "status", "--porcelain", "--untracked-files=no"):
            raise InputError(f"{self._folder} has uncommitted changes, which the build would leave out")
        return _git(self._folder, "rev-parse", "HEAD:./")

    def tarball(self, scratch: Path) -> Path:
        file = scratch / "linux.tar.gz"
        _git(self._folder, "archive", "--prefix=linux/", "--format=tar.gz", "-1", f"--output={file}", "HEAD")
        return file


class WorkingTree(Source):
    """A tree as it is on disk, with what is not committed. Git says which files are only built."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def content(self) -> str:
        return self._digest

    def tarball(self, scratch: Path) -> Path:
        file = scratch / "linux.tar"
        with tarfile.open(file, "w") as archive:
            for name in self._files:
                archive.add(self._folder / name, f"linux/{name}", recursive=False)
        return file

    @functools.cached_property
    def _files(self) -> list[str]:
        folder = self._folder
        if (folder / ".git").exists():
            names = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        else:
            names = [str(path.relative_to(folder)) for path in folder.rglob("*")]
        return sorted({name for name in names if (folder / name).is_symlink() or (folder / name).is_file()})

    @functools.cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256()
        for name in self._files:
            path = self._folder / name
            content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
            digest.update(b"%s\0%d\0%s" % (os.fsencode(name), len(content), content))
        return digest.hexdigest()


# One for each folder, since reading it takes seconds.
working_tree = functools.cache(WorkingTree)


def _git(folder: Path, *arguments: str) -> str:
    result = subprocess.run(
        ["git", "-C", str(folder), *arguments], capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise InputError(f"{folder} is no usable git tree: {text.last_lines(result.stderr, 1)}")
    return result.stdout.strip()


def of_own_kernel(kernel: OwnKernel) -> Source | None:
    """Gives the source of a user's kernel, or None for one that only adds patches."""
    if kernel.tree:
        return working_tree(kernel.tree)
    return Tarball(kernel.tarball) if kernel.tarball else None


def of_inventory(inventory: Inventory) -> Source:
    given = inventory.get("kernel_source", debian.default_release())
    if given in debian.RELEASES:
        return DebianPackage(given)
    path = inventory.file("kernel_source")
    return GitTree(path) if path.is_dir() else Tarball(path)
