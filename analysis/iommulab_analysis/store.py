"""Campaigns on disk: append-only, versioned and safe against a crash at any moment."""

import dataclasses
import fcntl
import gzip
import json
import mmap
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from iommulab_analysis.records import FORMAT_VERSION, Attempt, Boot, Run, RunSummary, Timing, now

REFERENCE = "reference"

_MANIFEST, _RUNS, _BOOTS = "campaign.json", "runs.jsonl", "boots.jsonl"
_Record = TypeVar("_Record")


class StoreError(Exception):
    """A campaign cannot be read or written."""


class Campaign:
    """Reads one campaign, also while it is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        try:
            version = json.loads((folder / _MANIFEST).read_bytes())["format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{folder / _MANIFEST} does not describe a campaign: {error}") from None
        if version != FORMAT_VERSION:
            raise StoreError(
                f"{folder} has format {version}, and this iommulab reads format {FORMAT_VERSION}; upgrade it"
            )

    def runs(self) -> Iterator[Run]:
        return self._records(_RUNS, _whole(Run))

    def summaries(self) -> Iterator[RunSummary]:
        return self._records(_RUNS, _view(RunSummary))

    def timings(self) -> Iterator[Timing]:
        return self._records(_RUNS, _view(Timing))

    def finished(self) -> set[tuple[str, int]]:
        """The points and repetitions that resuming leaves out. A failed run is tried again."""
        attempts = self._records(_RUNS, _view(Attempt))
        return {(run.point, run.repetition) for run in attempts if run.status != "failed"}

    def boots(self) -> Iterator[Boot]:
        return self._records(_BOOTS, _whole(Boot))

    def raw(self, run_id: str) -> dict[str, Any]:
        """A run's scripts, their output and its time series. Empty for a run that never started."""
        path = self._raw_path(run_id)
        content: dict[str, Any] = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}
        return content

    def _raw_path(self, run_id: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]+", run_id):
            raise StoreError(f"'{run_id}' is not a run's id")
        return self.folder / "raw" / f"{run_id}.json.gz"

    def _records(self, name: str, read: Callable[[bytes], _Record]) -> Iterator[_Record]:
        path = self.folder / name
        if not path.exists():
            return
        with path.open("rb", buffering=1 << 20) as lines:
            for number, line in enumerate(lines, 1):
                if _is_torn(line):
                    return  # or a write under way would be read as two lines
                try:
                    if not line.isspace():
                        yield read(line)
                except (ValueError, TypeError, AttributeError, RecursionError) as error:
                    raise StoreError(f"{path}:{number}: damaged record: {error}") from None


def _whole(kind: Callable[..., _Record]) -> Callable[[bytes], _Record]:
    known = kind.__annotations__
    return lambda line: kind(**{key: value for key, value in json.loads(line).items() if key in known})


def _view(kind: type[_Record]) -> Callable[[bytes], _Record]:
    decoder = msgspec.json.Decoder(kind)

    def read(line: bytes) -> _Record:
        try:
            return decoder.decode(line)
        except msgspec.DecodeError:
            # Python's reader also takes a BOM, and the escapes of a file name that is not UTF-8.
            return msgspec.convert(json.loads(line), kind)

    return read


class CampaignWriter(Campaign):
    """The only writer of a campaign, for as long as it is open."""

    def __init__(self, folder: Path) -> None:
        if folder.is_dir() and not (folder / _MANIFEST).exists() and (folder / _RUNS).exists():
            raise StoreError(f"{folder} holds runs but no {_MANIFEST}")
        (folder / "raw").mkdir(parents=True, exist_ok=True)
        self._appending = threading.Lock()  # each pair has a thread
        self._lock = (folder / "lock").open("a")
        try:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StoreError(
                    f"another run is writing {folder}; wait, or name another --campaign"
                ) from None
            if not (folder / _MANIFEST).exists():
                manifest = {"format": FORMAT_VERSION, "created": now()}
                _write_whole(folder / _MANIFEST, f"{json.dumps(manifest)}\n".encode())
            super().__init__(folder)
            for name in (_RUNS, _BOOTS):
                _mend_tail(folder / name)
            _sync_folder(folder)
        except BaseException:
            self._lock.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.close()

    def add_boot(self, boot: Boot) -> None:
        self._append(_BOOTS, boot)

    def add_run(self, run: Run, raw: dict[str, Any] | None = None) -> None:
        # The record comes last: a run exists once its line is whole, and by then its raw output is on disk.
        if raw:
            with self._storing():
                _write_whole(self._raw_path(run.id), gzip.compress(json.dumps(raw).encode(), 6, mtime=0))
        self._append(_RUNS, run)

    def _append(self, name: str, record: Run | Boot) -> None:
        line = json.dumps(dataclasses.asdict(record), allow_nan=False, separators=(",", ":"))
        with self._appending, self._storing():
            # A write that met a full disk has left half a line, and another pair may still be storing.
            _mend_tail(self.folder / name)
            with (self.folder / name).open("ab") as file:
                file.write(f"{line}\n".encode())
                file.flush()
                os.fsync(file.fileno())

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot write to {self.folder}: {error.strerror}. "
                "The runs before this one are stored, and the same command resumes"
            ) from None


def is_campaign(folder: Path) -> bool:
    return (folder / _MANIFEST).exists()


def campaigns_in(folder: Path) -> list[Campaign]:
    """The campaign in a folder, or those in its subfolders. The reference counts only when it is alone."""
    if is_campaign(folder):
        return [Campaign(folder)]
    found = [Campaign(manifest.parent) for manifest in sorted(folder.glob(f"*/{_MANIFEST}"))]
    own = [campaign for campaign in found if campaign.name != REFERENCE and any(campaign.runs())]
    return own or found


def campaigns_in_all(folders: Iterable[Path]) -> list[Campaign]:
    """Each campaign once. Those that share a name get as much of their paths as tells them apart."""
    by_path = {campaign.folder.resolve(): campaign for folder in folders for campaign in campaigns_in(folder)}
    for path, campaign in by_path.items():
        namesakes = [other for other in by_path if other.name == path.name]
        if len(namesakes) > 1:
            campaign.name = os.path.relpath(path, os.path.commonpath(namesakes))
    return list(by_path.values())


def _is_torn(line: bytes) -> bool:
    """Whether a line is the start of a record whose write never finished."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


def _mend_tail(path: Path) -> None:
    """Make sure that the next record starts a line. A torn one moves to a file beside it."""
    with path.open("a+b") as file:
        if not (size := file.tell()) or os.pread(file.fileno(), 1, size - 1) == b"\n":
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            tail = content[content.rfind(b"\n") + 1 :]
        if _is_torn(tail):
            with path.with_suffix(".torn").open("ab") as torn:
                torn.write(tail + b"\n")
            file.truncate(size - len(tail))
        else:
            file.write(b"\n")


def _write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
