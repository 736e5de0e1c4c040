"""A recording's review files: one for each reviewer, a decision a line, only ever appended to."""

import fcntl
import os
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from contact_rig.errors import too_new
from contact_rig.files.atomic import sync_folder
from contact_rig.files.json_lines import (
    DamagedLineError,
    DamagePolicy,
    Int64,
    LogReader,
    LogWriter,
    convert_record,
)
from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.records import decision_record, parse_decision
from contact_rig_data.recording.mark_file import MARK_FILE
from contact_rig_data.session import SESSION_FILE

FORMAT_VERSION = 1
DISCARDS_VERSION = 2
"""Stated before each discard, so that a release which would overlook it refuses the file."""
_SUFFIX = ".review.jsonl"


def labels_folder(bag: Path) -> Path:
    """``labels`` in a session or a rosbag2 folder, or ``NAME.labels`` beside a bare file."""
    bag = bag.resolve()
    if bag.is_file() and not (bag.parent / "metadata.yaml").is_file():
        return bag.with_name(f"{bag.name}.labels")
    folder = bag if bag.is_dir() else bag.parent
    if (folder.parent / SESSION_FILE).is_file() and not (folder / SESSION_FILE).is_file():
        folder = folder.parent
    usual = folder / MARK_FILE.parent
    return usual if usual.exists() else next(folder.glob("*.*.labels"), usual)


class _VersionLine(msgspec.Struct):
    """The one key that the header of every format has."""

    format_version: Int64


class _ReviewHeader(msgspec.Struct):
    """A header's statement of which recording the file is about, by its receive times."""

    recording_start_ns: Int64
    recording_end_ns: Int64


class ReviewFiles:
    """A writer holds a lock only while it appends, so one person may have several windows open.

    ``span`` is the recording's first and last receive time. A file about a recording at another
    time is refused; with ``strict``, as for a folder that the user has named, it must have begun
    at the very same time.
    """

    def __init__(self, folder: Path, span: tuple[int, int], strict: bool = False) -> None:
        self.folder, self._span, self._strict = folder, span, strict
        # The inode tells a file that has been replaced from one that has only grown.
        self._logs: dict[Path, tuple[int, LogReader[Decision | None]]] = {}

    def read(self) -> list[Decision]:
        """Everyone's decisions, undone ones too. Only what is new since the last call is parsed."""
        decisions = []
        try:
            paths = self.folder.iterdir() if self.folder.exists() else ()
            for path in sorted(path for path in paths if _is_review(path.name)):
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH)
                    records = self._catch_up(path, file).records
                decisions += [record for record in records if record is not None]
        except OSError as error:
            place = error.filename or self.folder
            raise ReviewError(f"Cannot read {place}: {error.strerror}.") from error
        return decisions

    def check_writable(self) -> None:
        """Raise ``ReviewError`` if a decision could not be saved. Nothing is created."""
        nearest = next(p for p in (self.folder, *self.folder.parents) if os.access(p, os.F_OK))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise self._unwritable(f"{nearest} is no folder that you can write to")

    def append(self, decision: Decision) -> None:
        """Return once the decision is on the disk. If this raises, it does not count."""
        path = self.folder / f"{_file_name(decision.by)}{_SUFFIX}"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with LogWriter(path) as writer:
                size = self._catch_up(path, writer.file).size_bytes
                if not size:
                    sync_folder(self.folder)
                    sync_folder(self.folder.parent)
                records = [decision_record(decision)]
                if decision.discards:
                    records.insert(0, self._header(DISCARDS_VERSION))
                elif not size:
                    records.insert(0, self._header(FORMAT_VERSION))
                writer.append(records, size)
        except OSError as error:
            raise self._unwritable(str(error.strerror)) from error

    def _header(self, version: int) -> dict[str, Any]:
        return {
            "format_version": version,
            "recording_start_ns": self._span[0],
            "recording_end_ns": self._span[1],
        }

    def _unwritable(self, cause: str) -> ReviewError:
        return ReviewError(
            f"Cannot save labels in {self.folder}: {cause}. Name another folder with --labels."
        )

    def _catch_up(self, path: Path, file: BinaryIO) -> LogReader[Decision | None]:
        """Parse what has been added to a locked file since it was last read."""
        status = os.fstat(file.fileno())
        inode, log = self._logs.get(path, (None, None))
        if log is None or inode != status.st_ino or log.size_bytes > status.st_size:
            log = LogReader(partial(self._parse, path=path), DamagePolicy.DROP_TORN)
            self._logs[path] = (status.st_ino, log)
        file.seek(log.size_bytes)
        try:
            log.read(file.read())
        except DamagedLineError as error:
            raise ReviewError(
                f"{path}:{error.line}: this line is damaged ({error}). Restore the file, "
                "or remove the line to give up that one decision."
            ) from None
        return log

    def _parse(self, record: Any, path: Path) -> Decision | None:
        """Return a line's decision. A header is checked, and gives None."""
        if not isinstance(record, dict) or "format_version" not in record:
            return parse_decision(record)
        check_version(convert_record(record, _VersionLine).format_version, path, DISCARDS_VERSION)
        header = convert_record(record, _ReviewHeader)
        start_ns = header.recording_start_ns
        end_ns = header.recording_end_ns
        apart = end_ns < self._span[0] or self._span[1] < start_ns
        if apart or (self._strict and start_ns != self._span[0]):
            raise ReviewError(
                f"{path} is about another recording. Move it away, or give each recording a "
                "--labels folder of its own."
            )
        return None


def check_version(version: int, path: Path, known: int = FORMAT_VERSION) -> None:
    """Refuse a file of labels whose format is later than the ``known`` one."""
    if version > known:
        raise ReviewError(too_new(path, version, known, "label format"))


def _is_review(name: str) -> bool:
    return name.endswith(_SUFFIX) and not name.startswith(".")


def _file_name(reviewer: str) -> str:
    """Each line names its maker, so two names that map to one file do no harm."""
    return "".join(c if c.isalnum() or c in "-_@" else "_" for c in reviewer[:48])
