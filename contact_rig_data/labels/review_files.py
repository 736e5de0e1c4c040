"""A recording's review files: one for each reviewer, which is only ever appended to.

``NAME.review.jsonl`` begins with a header, which states the format and the recording's times. Each
further line is one ``Decision`` as JSON, without the fields that are empty. A last line that a
crash has torn is ignored, and any other damaged line is an error.

A file is locked only while it is read or appended to, so one person may have several windows open.
"""

import fcntl
import os
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from contact_rig.files.atomic import sync_folder
from contact_rig.files.json_lines import (
    DamagedLineError,
    DamagePolicy,
    Int64,
    LogReader,
    LogWriter,
    convert_record,
)
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig_data.labels.decisions import (
    Decision,
    DiscardEdit,
    EventOrigin,
    EventVerdict,
    OutcomeEdit,
    ReviewError,
    SpanEdit,
)
from contact_rig_data.labels.label_files import (
    FORMAT_VERSION,
    StoredEvent,
    check_record_version,
    event_record,
)
from contact_rig_data.recording import Recording
from contact_rig_data.recording.mark_file import MARK_FILE
from contact_rig_data.session import SESSION_FILE

_SUFFIX = ".review.jsonl"

# A header with this format precedes each discard. A release that knows no discards then refuses
# the file, where it would otherwise overlook the discard and export the episode.
_DISCARDS_VERSION = 2

# A file is named after at most this many characters of the reviewer's name. At 4 bytes each in
# UTF-8, that stays within the 255 bytes that a file's name may have.
_MAX_FILE_STEM_CHARACTERS = 48


class _ReviewHeader(msgspec.Struct):
    """A header's statement of which recording the file is about, by its receive times."""

    recording_start_ns: Int64
    recording_end_ns: Int64


class _StoredVerdict(msgspec.Struct):
    """An ``EventVerdict`` in a file. ``event`` is there only if it differs from ``original``."""

    key: str
    source: EventOrigin
    accepted: bool
    original: StoredEvent
    event: StoredEvent | msgspec.UnsetType = msgspec.UNSET

    def to_verdict(self) -> EventVerdict:
        """Return the verdict."""
        original = self.original.to_event()
        event = self.event.to_event() if isinstance(self.event, StoredEvent) else original
        return EventVerdict(self.key, self.source, original, event if self.accepted else None)


class _StoredDecision(msgspec.Struct):
    """A ``Decision`` in a file."""

    id: str
    by: str
    at_ns: Int64
    action: str = ""
    blind: bool = False
    verdicts: tuple[_StoredVerdict, ...] = ()
    spans: tuple[SpanEdit, ...] = ()
    outcomes: tuple[OutcomeEdit, ...] = ()
    undoes: str = ""
    settles: str = ""
    discards: tuple[DiscardEdit, ...] = ()


class ReviewFiles:
    """Reads and appends to the review files in one folder.

    Args:
        folder: The folder. It is created when the first decision is saved.
        receive_span: The recording's first and last receive time, in nanoseconds. A file whose
            header states times that do not overlap these is about another recording.
        strict: Whether the header must also state the very same first time. That is for a folder
            which the user has named, and which may by mistake serve two recordings.
    """

    def __init__(self, folder: Path, receive_span: tuple[int, int], strict: bool = False) -> None:
        self.folder = folder
        self._start_ns, self._end_ns = receive_span
        self._strict = strict
        # Each file's inode, and what has been read of it. The inode tells a file that has been
        # replaced from one that has only grown.
        self._logs: dict[Path, tuple[int, LogReader[Decision | None]]] = {}

    def read(self) -> list[Decision]:
        """Return everyone's decisions, undone ones too. Only new lines are parsed.

        Raises:
            ReviewError: A file cannot be read, is damaged, is from a later release, or is about
                another recording.
        """
        decisions = []
        try:
            for path in self._existing_files():
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH)
                    records = self._read_new_lines(path, file).records
                decisions += [record for record in records if record is not None]
        except OSError as error:
            place = error.filename or self.folder
            raise ReviewError(f"Cannot read {place}: {error.strerror}.") from error
        return decisions

    def check_writable(self) -> None:
        """Raise ``ReviewError`` if a decision could not be saved. Nothing is created."""
        upwards = (self.folder, *self.folder.parents)
        nearest = next(path for path in upwards if os.access(path, os.F_OK))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise self._cannot_save(f"{nearest} is no folder that you can write to")

    def append(self, decision: Decision) -> None:
        """Append a decision to its maker's file, and return once it is on the disk.

        Raises:
            ReviewError: It could not be saved, and so does not count.
        """
        path = self.folder / _file_name(decision.by)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with LogWriter(path) as writer:
                valid_bytes = self._read_new_lines(path, writer.file).size_bytes
                is_new_file = valid_bytes == 0
                if is_new_file:
                    sync_folder(self.folder)
                    sync_folder(self.folder.parent)
                records = []
                if decision.discards:
                    records.append(self._header(_DISCARDS_VERSION))
                elif is_new_file:
                    records.append(self._header(FORMAT_VERSION))
                records.append(_decision_record(decision))
                writer.append(records, after_bytes=valid_bytes)
        except OSError as error:
            raise self._cannot_save(str(error.strerror)) from error

    def _existing_files(self) -> list[Path]:
        """Return the review files in order of name. Hidden files are other programs' leavings."""
        if not self.folder.exists():
            return []
        return sorted(
            path
            for path in self.folder.iterdir()
            if path.name.endswith(_SUFFIX) and not path.name.startswith(".")
        )

    def _header(self, version: int) -> dict[str, Any]:
        return {
            "format_version": version,
            "recording_start_ns": self._start_ns,
            "recording_end_ns": self._end_ns,
        }

    def _cannot_save(self, cause: str) -> ReviewError:
        return ReviewError(
            f"Cannot save labels in {self.folder}: {cause}. Name another folder with --labels."
        )

    def _read_new_lines(self, path: Path, file: BinaryIO) -> LogReader[Decision | None]:
        """Parse what has been added to a locked file since it was last read, and return its log."""
        status = os.fstat(file.fileno())
        inode, log = self._logs.get(path, (None, None))
        if log is None or inode != status.st_ino or log.size_bytes > status.st_size:
            log = LogReader(partial(self._parse_line, path=path), DamagePolicy.DROP_TORN)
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

    def _parse_line(self, record: Any, path: Path) -> Decision | None:
        """Return a line's decision. A header is checked, and gives None."""
        if not isinstance(record, dict) or "format_version" not in record:
            return _parse_decision(record)
        check_record_version(record, path, _DISCARDS_VERSION)
        if not self._is_about_this_recording(convert_record(record, _ReviewHeader)):
            raise ReviewError(
                f"{path} is about another recording. Move it away, or give each recording a "
                "--labels folder of its own."
            )
        return None

    def _is_about_this_recording(self, header: _ReviewHeader) -> bool:
        """Overlapping times are enough, so that a recording keeps its labels if it is cut."""
        if self._strict and header.recording_start_ns != self._start_ns:
            return False
        return (
            self._start_ns <= header.recording_end_ns and header.recording_start_ns <= self._end_ns
        )


def review_files_of(recording: Recording, folder: Path | str | None = None) -> ReviewFiles:
    """Return a recording's review files: those in their usual place, or those in ``folder``."""
    receive_span = recording.reader.span or (0, 0)
    if folder is not None:
        return ReviewFiles(Path(folder).absolute(), receive_span, strict=True)
    usual = labels_folder(recording.path)
    if recording.path.is_file() and usual.name == MARK_FILE.parent.name:
        # This is one file of a bag that may be split, and the labels are those of the whole bag.
        receive_span = Recording(usual.parent).reader.span or receive_span
    return ReviewFiles(usual, receive_span)


def labels_folder(bag: Path) -> Path:
    """Return the usual folder for a recording's labels, which need not exist.

    It is ``labels`` in a session or a rosbag2 folder, and ``FILE.labels`` beside a bare file.

    Args:
        bag: A session, a rosbag2 folder, a file in one of those, or a bare file.
    """
    bag = bag.resolve()
    is_bare_file = bag.is_file() and not (bag.parent / "metadata.yaml").is_file()
    if is_bare_file:
        return bag.with_name(f"{bag.name}.labels")
    folder = bag if bag.is_dir() else bag.parent
    is_inside_session = (folder.parent / SESSION_FILE).is_file()
    if is_inside_session and not (folder / SESSION_FILE).is_file():
        folder = folder.parent
    usual = folder / MARK_FILE.parent
    if usual.exists():
        return usual
    # One of the folder's files may have been labelled as a bare file.
    return next(folder.glob("*.*.labels"), usual)


def _file_name(reviewer: str) -> str:
    """Return the name of a reviewer's file.

    Two reviewers may get the same one. That does no harm, because each line names its maker.
    """
    stem = "".join(
        character if character.isalnum() or character in "-_@" else "_"
        for character in reviewer[:_MAX_FILE_STEM_CHARACTERS]
    )
    return stem + _SUFFIX


def _decision_record(decision: Decision) -> dict[str, Any]:
    """Return a decision as a JSON object, without the fields that are empty."""
    record = vars(decision) | {
        "verdicts": [_verdict_record(verdict) for verdict in decision.verdicts],
        "spans": [vars(edit) for edit in decision.spans],
        "outcomes": [vars(edit) for edit in decision.outcomes],
        "discards": [vars(edit) for edit in decision.discards],
    }
    return {name: value for name, value in record.items() if value}


def _verdict_record(verdict: EventVerdict) -> dict[str, Any]:
    record: dict[str, Any] = {
        "key": verdict.key,
        "source": verdict.source,
        "accepted": verdict.event is not None,
    }
    if verdict.event is not None and verdict.event != verdict.original:
        record["event"] = event_record(verdict.event)
    record["original"] = event_record(verdict.original)
    return record


def _parse_decision(record: Any) -> Decision:
    """Return the decision in a JSON value, or raise ``ValueError``. Unknown keys are ignored."""
    stored = convert_record(record, _StoredDecision)
    for span_edit in stored.spans:
        _check_one_of(span_edit.group, tuple(SPAN_GROUPS.values()))
    for outcome_edit in stored.outcomes:
        _check_one_of(outcome_edit.outcome, ("", *OUTCOMES))
    fields = msgspec.structs.asdict(stored)
    fields["verdicts"] = tuple(verdict.to_verdict() for verdict in stored.verdicts)
    return Decision(**fields)


def _check_one_of(word: str, valid: tuple[str, ...]) -> None:
    if word not in valid:
        raise ValueError(f"{word!r} is none of {', '.join(valid)}")
