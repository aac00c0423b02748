"""Keeps campaigns on disk: append-only, versioned and safe against a crash at any moment."""

import dataclasses
import fcntl
import functools
import gzip
import json
import mmap
import os
import re
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from iommulab_analysis.store import bundles, files, lines, withdrawn
from iommulab_analysis.store.records import (
    FORMAT_VERSION,
    Boot,
    BootShape,
    Command,
    Computed,
    Run,
    RunSummary,
    Timing,
    now,
)

REFERENCE = "reference"

_MANIFEST, _RUNS, _BOOTS = "campaign.json", "runs.jsonl", "boots.jsonl"
_COMPUTED, _COMMANDS = "computed.jsonl", "commands.jsonl"
_MOST_RAW_BYTES = 256 << 20
_UNREADABLE = (OSError, EOFError, zlib.error, ValueError, TypeError, RecursionError)
_View = TypeVar("_View")
_Record = TypeVar("_Record", bound=Run | Boot | Command | RunSummary | Timing)
_Run = TypeVar("_Run", Run, RunSummary)


class StoreError(Exception):
    """Says that a campaign cannot be read or written."""


class Campaign:
    """Reads one campaign, also while it is being written. What is damaged is named once, and left out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        if not is_campaign(folder):
            raise StoreError(f"{folder} is no campaign, since it has no {_MANIFEST}")
        if (version := _format_of(folder)) != FORMAT_VERSION:
            raise StoreError(
                f"{folder} has format {version}, and this iommulab reads format {FORMAT_VERSION}; upgrade it"
            )

    def runs(self) -> Iterator[Run]:
        """Reads the records as they were stored."""
        return self._with_computed(self._records(_RUNS, _whole(Run, RunSummary)))

    def summaries(self) -> Iterator[RunSummary]:
        """Reads the runs as they count today, without the numbers that are known to be wrong."""
        stored = self._with_computed(self._records(_RUNS, _view(RunSummary)))
        return map(withdrawn.without_wrong_counts, stored)

    def timings(self) -> Iterator[Timing]:
        return self._records(_RUNS, _view(Timing))

    def finished(self) -> set[tuple[str, int]]:
        """Gives the points and repetitions that resuming leaves out: those of the good, whole runs."""
        boots = {boot.id for boot in self.boots()}

        def is_whole(run: RunSummary) -> bool:
            if run.proof.iotlb_source == withdrawn.AMD_TOTALS:
                return False
            return not run.boot or (run.boot in boots and self._has_raw(run.id))

        return {
            (run.point, run.repetition) for run in self.summaries() if run.status == "ok" and is_whole(run)
        }

    def unmeasurable(self) -> dict[tuple[str, int], str]:
        """Gives the reason of each point and repetition that was not measurable at its last attempt."""
        last = {(run.point, run.repetition): run for run in self.summaries()}
        return {key: run.reason for key, run in last.items() if run.status == "not_measurable"}

    def boots(self) -> Iterator[Boot]:
        return self._records(_BOOTS, _whole(Boot, BootShape))

    def commands(self) -> Iterator[Command]:
        """Reads how the campaign was asked for. One from an earlier release does not say."""
        return self._records(_COMMANDS, _view(Command))

    def raw(self, run_id: str) -> dict[str, Any]:
        """Reads a run's scripts, their output and its time series. Empty if there are none."""
        path = self._raw_path(run_id)
        try:
            return dict(json.loads(_inflated(path)))
        except FileNotFoundError:
            if run_id in self._started:
                lines.say_once(f"{path} is missing, so what needs it is left out")
        except _UNREADABLE as error:
            lines.say_once(f"{path} is left out: {error}")
        return {}

    @functools.cached_property
    def _started(self) -> set[str]:
        return {run.id for run in self.summaries() if run.boot and run.status == "ok"}

    def _has_raw(self, run_id: str) -> bool:
        path = self._raw_path(run_id)
        if reason := _why_not_whole(path, path.stat().st_mtime_ns if path.exists() else 0):
            lines.say_once(f"{path} cannot be read, so its run counts as not measured: {reason}")
        return not reason

    def _raw_path(self, run_id: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]+", run_id):
            raise StoreError(f"'{run_id}' is not a run's id")
        return self.folder / "raw" / f"{run_id}.json.gz"

    def _records(self, name: str, read: Callable[[bytes], _Record]) -> Iterator[_Record]:
        """Reads each record once, also where two copies of a campaign were joined."""
        seen = set()
        for record in lines.records(self.folder / name, read):
            if record.id not in seen:
                seen.add(record.id)
                yield record

    def _computed(self) -> dict[str, dict[str, float]]:
        return {
            record.id: record.metrics for record in lines.records(self.folder / _COMPUTED, _view(Computed))
        }

    def _with_computed(self, runs: Iterator[_Run]) -> Iterator[_Run]:
        computed = self._computed()
        for run in runs:
            if run.id in computed:
                run.metrics = {**run.metrics, **computed[run.id]}
            yield run


def _format_of(folder: Path) -> object:
    """Reads the format's version. Each record is checked anyway, so a lost manifest loses none of them."""
    try:
        with (folder / _MANIFEST).open("rb") as manifest:
            return json.loads(manifest.read(1 << 20))["format"]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        lines.say_once(f"{folder / _MANIFEST} is missing or damaged, so format {FORMAT_VERSION} is assumed")
        return FORMAT_VERSION


def _inflated(path: Path) -> bytes:
    with gzip.open(path) as file:
        content = file.read(_MOST_RAW_BYTES + 1)
    if len(content) > _MOST_RAW_BYTES:
        raise ValueError(f"it inflates to over {_MOST_RAW_BYTES >> 20} MiB, which is the limit")
    return content


@functools.cache
def _why_not_whole(path: Path, changed: int) -> str:
    """Says why a raw file cannot be read, or nothing. It is cached: a campaign asks before each batch."""
    try:
        return "" if json.loads(_inflated(path)) else "it is empty"
    except _UNREADABLE as error:
        return getattr(error, "strerror", None) or str(error)


def _whole(kind: Callable[..., _Record], shape: type[object]) -> Callable[[bytes], _Record]:
    known, check = kind.__annotations__, _view(shape)

    def read(line: bytes) -> _Record:
        check(line)
        return kind(**{key: value for key, value in json.loads(line).items() if key in known})

    return read


def _view(kind: type[_View]) -> Callable[[bytes], _View]:
    decoder = msgspec.json.Decoder(kind)

    def read(line: bytes) -> _View:
        try:
            return decoder.decode(line)
        except msgspec.DecodeError:
            # Python's reader also takes a BOM, and the escapes of a file name that is not UTF-8.
            return msgspec.convert(json.loads(line), kind)

    return read


class CampaignWriter(Campaign):
    """Writes a campaign, and keeps other writers out for as long as it is open."""

    def __init__(self, folder: Path) -> None:
        if (
            is_campaign(folder)
            and not (folder / _MANIFEST).exists()
            and not any(Campaign(folder).summaries())
        ):
            raise StoreError(f"{folder} holds another program's {_RUNS}, and no {_MANIFEST}")
        self._appending = threading.Lock()  # each pair has a thread
        try:
            (folder / "raw").mkdir(parents=True, exist_ok=True)
            self._lock = (folder / "lock").open("a")
        except OSError as error:
            raise StoreError(
                f"cannot write to {folder}: {error.strerror}; name another with --results"
            ) from None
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
            files.sync(folder)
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

    def add_command(self, command: Command, scripts: Mapping[str, bytes]) -> None:
        if command.id in {earlier.id for earlier in self.commands()}:
            return
        with self._storing():
            (self.folder / "scripts").mkdir(exist_ok=True)
            for name, content in scripts.items():
                if not (path := self.folder / "scripts" / name).exists():
                    _write_whole(path, content)
        self._append(_COMMANDS, command)

    def add_computed(self, run_id: str, metrics: dict[str, float]) -> None:
        """Stores metrics that replace what was computed for a run before."""
        if metrics != self._computed_before.get(run_id, {}):
            self._append(_COMPUTED, Computed(run_id, metrics))
            self._computed_before[run_id] = metrics

    @functools.cached_property
    def _computed_before(self) -> dict[str, dict[str, float]]:
        return self._computed()

    def _append(self, name: str, record: Run | Boot | Computed | Command) -> None:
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
    return (folder / _MANIFEST).exists() or (folder / _RUNS).exists()


def campaigns_in(folder: Path) -> list[Campaign]:
    """Opens the campaign in a folder, or those in its subfolders or in a bundle.

    In a folder, the reference counts only when it is alone.
    """
    if bundles.is_bundle(folder):
        return _in_bundle(folder)
    if is_campaign(folder):
        return [Campaign(folder)]
    found = []
    for below in filter(is_campaign, sorted(folder.glob("*/"))):
        try:
            found.append(Campaign(below))
        except StoreError as error:
            lines.say_once(f"{error}. It is left out")
    of_user = [campaign for campaign in found if campaign.name != REFERENCE and any(campaign.runs())]
    return of_user or found


def _in_bundle(path: Path) -> list[Campaign]:
    try:
        folder, damaged = bundles.unpacked(path)
    except bundles.BundleError as error:
        raise StoreError(str(error)) from None
    for member in damaged:
        lines.say_once(f"{path}: {member} is damaged; what can be read of it is read")
    return [Campaign(below) for below in sorted(folder.glob("*/")) if is_campaign(below)]


def _with_copies_joined(campaigns: Iterable[Campaign]) -> list[Campaign]:
    """Joins the campaigns that share a run, which are copies of one, bundled at different times."""
    groups: list[tuple[set[str], list[Path]]] = []
    for campaign in campaigns:
        ids, folders = {run.id for run in campaign.timings()}, [campaign.folder]
        for earlier in [group for group in groups if group[0] & ids]:
            groups.remove(earlier)
            ids, folders = ids | earlier[0], [*earlier[1], *folders]
        groups.append((ids, folders))
    return [Campaign(bundles.joined(tuple(copies)) if copies[1:] else copies[0]) for _, copies in groups]


def campaigns_in_all(folders: Iterable[Path]) -> list[Campaign]:
    """Opens each campaign once. Those that share a name get as much of their paths as parts them."""
    given = list(folders)
    by_path = {campaign.folder.resolve(): campaign for folder in given for campaign in campaigns_in(folder)}
    if given[1:] and any(map(bundles.is_bundle, given)):
        by_path = {campaign.folder.resolve(): campaign for campaign in _with_copies_joined(by_path.values())}
    for path, campaign in by_path.items():
        namesakes = [other for other in by_path if other.name == path.name]
        if len(namesakes) > 1:
            campaign.name = os.path.relpath(path, os.path.commonpath(namesakes))
    return list(by_path.values())


def _mend_tail(path: Path) -> None:
    """Makes sure that the next record starts a line. A torn one moves to a file beside it."""
    with path.open("a+b") as file:
        if not (size := file.tell()) or os.pread(file.fileno(), 1, size - 1) == b"\n":
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            tail = content[content.rfind(b"\n") + 1 :]
        if lines.is_torn(tail):
            with path.with_suffix(".torn").open("ab") as torn:
                torn.write(tail + b"\n")
            file.truncate(size - len(tail))
        else:
            file.write(b"\n")


def _write_whole(path: Path, content: bytes) -> None:
    with files.replacing(path) as partial:
        partial.write_bytes(content)
