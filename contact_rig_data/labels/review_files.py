"""A recording's review files: one for each reviewer, a decision a line, only ever appended to."""

import fcntl
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from contact_rig.errors import too_new
from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.mark_file import MARK_FILE
from contact_rig_data.labels.records import decision_record, needed, parse_decision
from contact_rig_data.session import SESSION_FILE
from contact_rig_data.whole_files import append_whole, sync_folder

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


@dataclass
class _Progress:
    """The decisions in the first ``size`` bytes and ``lines`` lines of a file."""

    inode: int
    size: int = 0
    lines: int = 0
    decisions: list[Decision] = field(default_factory=list)


class ReviewFiles:
    """A writer holds a lock only while it appends, so one person may have several windows open.

    ``span`` is the recording's first and last receive time. A file about a recording at another
    time is refused; with ``strict``, as for a folder that the user has named, it must have begun
    at the very same time.
    """

    def __init__(self, folder: Path, span: tuple[int, int], strict: bool = False) -> None:
        self.folder, self._span, self._strict = folder, span, strict
        self._read: dict[Path, _Progress] = {}

    def read(self) -> list[Decision]:
        """Everyone's decisions, undone ones too. Only what is new since the last call is parsed."""
        decisions = []
        try:
            paths = self.folder.iterdir() if self.folder.exists() else ()
            for path in sorted(path for path in paths if _is_review(path.name)):
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH)
                    decisions += self._catch_up(path, file).decisions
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
            with path.open("a+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                size = self._catch_up(path, file).size
                if not size:
                    sync_folder(self.folder)
                    sync_folder(self.folder.parent)
                records = [decision_record(decision)]
                if decision.discards:
                    records.insert(0, self._header(DISCARDS_VERSION))
                elif not size:
                    records.insert(0, self._header(FORMAT_VERSION))
                append_whole(file, size, b"".join(json.dumps(r).encode() + b"\n" for r in records))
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

    def _catch_up(self, path: Path, file: BinaryIO) -> _Progress:
        status, known = os.fstat(file.fileno()), self._read.get(path)
        if not known or known.inode != status.st_ino or known.size > status.st_size:
            known = self._read[path] = _Progress(status.st_ino)
        file.seek(known.size)
        for line in file.read().splitlines(keepends=True):
            try:
                known.decisions += self._parse(json.loads(line), path) if line.strip() else []
            except (ValueError, RecursionError, OverflowError) as error:
                if not line.endswith((b"\n", b"\r")):
                    break  # Torn by a crash, and never acknowledged.
                raise ReviewError(
                    f"{path}:{known.lines + 1}: this line is damaged ({error}). Restore the file, "
                    "or remove the line to give up that one decision."
                ) from None
            known.size += len(line)
            known.lines += line.endswith(b"\n")
        return known

    def _parse(self, record: Any, path: Path) -> list[Decision]:
        if not isinstance(record, dict) or "format_version" not in record:
            return [parse_decision(record)]
        check_version(needed(record, "format_version", int), path, DISCARDS_VERSION)
        start_ns = needed(record, "recording_start_ns", int)
        end_ns = needed(record, "recording_end_ns", int)
        apart = end_ns < self._span[0] or self._span[1] < start_ns
        if apart or (self._strict and start_ns != self._span[0]):
            raise ReviewError(
                f"{path} is about another recording. Move it away, or give each recording a "
                "--labels folder of its own."
            )
        return []


def check_version(version: int, path: Path, known: int = FORMAT_VERSION) -> None:
    """Refuse a file of labels whose format is later than the ``known`` one."""
    if version > known:
        raise ReviewError(too_new(path, version, known, "label format"))


def _is_review(name: str) -> bool:
    return name.endswith(_SUFFIX) and not name.startswith(".")


def _file_name(reviewer: str) -> str:
    """Each line names its maker, so two names that map to one file do no harm."""
    return "".join(c if c.isalnum() or c in "-_@" else "_" for c in reviewer[:48])
