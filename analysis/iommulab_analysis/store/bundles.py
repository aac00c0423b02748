"""Opens a bundle, which is a zip file of campaigns. It may come from anybody."""

import functools
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

RESULTS = "results"
MOST_BYTES, MOST_FILES = 16 << 30, 500_000
_NAME = r"\w[\w.+@-]{0,199}"
# Nothing else is unpacked, so no member can name a place outside the folder.
MEMBER = re.compile(
    rf"{RESULTS}/{_NAME}/(campaign\.json|(runs|boots|computed|commands)\.jsonl|raw/[0-9a-f]+\.json\.gz|scripts/{_NAME})",
    re.ASCII,
)


class BundleError(Exception):
    """Says that a file is no bundle, or too large a one."""


def is_bundle(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


@functools.cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Makes the folder for unpacked bundles, which lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="iommulab-bundles-")


def unpacked(path: Path) -> tuple[Path, tuple[str, ...]]:
    """Unpacks a bundle. Gives the folder of its campaigns, and the members that are damaged."""
    return _unpacked(path.resolve(), path.stat().st_mtime_ns)


@functools.cache
def _unpacked(path: Path, changed: int) -> tuple[Path, tuple[str, ...]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if MEMBER.fullmatch(member.filename)]
            _check_size(path, members)
            folder = _new_folder(path.stem)
            return folder, tuple(member.filename for member in members if not _copy(archive, member, folder))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise BundleError(f"{path} is no bundle: {error}") from None


def joined(copies: tuple[Path, ...]) -> Path:
    """Joins the records of these copies of a campaign in one folder. A reader takes each record once."""
    folder = _new_folder("joined") / copies[0].resolve().name
    for copy in copies:
        for file in filter(Path.is_file, copy.resolve().rglob("*")):
            target = folder / file.relative_to(copy.resolve())
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.suffix == ".jsonl":
                with file.open("rb") as records, target.open("ab") as together:
                    shutil.copyfileobj(records, together)
                    together.write(b"\n")
            elif not target.exists():
                target.symlink_to(file)
    return folder


def _new_folder(name: str) -> Path:
    folder = Path(_scratch().name, name.strip(".") or "bundle")
    while folder.exists():
        folder = folder.with_name(f"{folder.name}+")
    folder.mkdir()
    return folder


def _check_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    """Refuses a bundle that is too large. zipfile gives no more of a member than its stated size."""
    size, room = sum(member.file_size for member in members), shutil.disk_usage(_scratch().name).free
    if size > MOST_BYTES or len(members) > MOST_FILES:
        raise BundleError(
            f"{path} holds over {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files, which is the limit"
        )
    if size > room:
        raise BundleError(
            f"{path} holds {size >> 20} MiB, and {tempfile.gettempdir()} has {room >> 20} free; set TMPDIR"
        )


def _copy(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> bool:
    """Unpacks a member as a plain file, whatever it claims to be, and says whether it was whole."""
    target = folder / member.filename.removeprefix(f"{RESULTS}/")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with archive.open(member) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return False
    return True
