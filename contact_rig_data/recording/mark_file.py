"""A session's label file: one mark a line, as JSON, and only ever appended to."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from contact_rig.errors import BagError
from contact_rig.files.atomic import sync_folder
from contact_rig.files.json_lines import (
    DamagedLineError,
    DamagePolicy,
    LogReader,
    LogWriter,
    convert_record,
)
from contact_rig.marks import Mark

MARK_FILE = Path("labels", "marks.jsonl")
_BLANK = Mark("")
_DEFAULTS = {field.name: getattr(_BLANK, field.name) for field in fields(Mark)}


def read_marks(folder: Path | str, messages: Iterable[Any] = ()) -> list[Mark]:
    """The marks in a session's label file and in its bag's ``Mark`` messages, in order of ID.

    Either may be absent, and ``folder`` may be any bag. Undone marks are still there.
    """
    path = Path(folder, MARK_FILE)
    try:
        written = _read_log(path).records if path.is_file() else []
    except OSError as error:
        raise BagError(f"Cannot read {path}: {error.strerror}.") from error
    by_id = {mark.id: mark for mark in (*map(Mark.from_message, messages), *written)}
    return [by_id[number] for number in sorted(by_id)]


class MarkFile:
    """The one writer of a session's label file.

    Attributes:
        found: The marks that the file held when it was opened.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / MARK_FILE
        try:
            self.path.parent.mkdir(exist_ok=True)
            self._writer = LogWriter(self.path, wait=False)
            log = _read_log(self.path)
            self.found = log.records
            self._size_bytes = log.size_bytes
            for parent in (self.path.parent, folder):
                sync_folder(parent)
        except BlockingIOError:
            raise BagError(f"Another session node is writing {self.path}.") from None
        except OSError as error:
            raise BagError(f"Cannot open {self.path}: {error.strerror}.") from error

    def append(self, marks: Iterable[Mark]) -> None:
        """Return once the marks are on the disk. If this raises, none of them counts."""
        try:
            self._size_bytes = self._writer.append(map(_mark_record, marks), self._size_bytes)
        except OSError as error:
            raise BagError(f"Cannot write {self.path}: {error.strerror}.") from error

    def close(self) -> None:
        """Let another writer have the file."""
        self._writer.close()


def _mark_record(mark: Mark) -> dict[str, Any]:
    """Return a mark as a JSON object, without the fields that have their default."""
    values = {name: getattr(mark, name) for name in _DEFAULTS}
    return {name: value for name, value in values.items() if value != _DEFAULTS[name]}


def _parse_mark(record: Any) -> Mark:
    mark = convert_record(record, Mark)
    if "id" not in record:
        raise ValueError("an accepted mark has an ID")
    return mark


def _read_log(path: Path) -> LogReader[Mark]:
    """Read a label file up to a torn last line. Any other damage raises ``BagError``."""
    log = LogReader(_parse_mark, DamagePolicy.DROP_TORN)
    try:
        log.read(path.read_bytes())
    except DamagedLineError as error:
        raise BagError(
            f"{path}:{error.line}: this line is damaged. Remove it; the bag's copy of the mark "
            "is then used."
        ) from None
    return log
