"""A session's label file, which holds the operator's marks.

It is ``labels/marks.jsonl``: one mark a line, as JSON, and only ever appended to. The bag holds a
copy of each mark. After a crash either may lack some, so readers take the marks of both.
"""

from collections.abc import Iterable
from dataclasses import asdict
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
# The value of each field of a mark that a line leaves out.
_DEFAULTS = asdict(Mark(""))


def read_marks(folder: Path | str, messages: Iterable[Any] = ()) -> list[Mark]:
    """Return the marks of a session's label file and of its bag together, in order of ID.

    Undone marks are included. Where both have a mark, the file's is taken.

    Args:
        folder: The session. It may be any bag, and need not have a label file.
        messages: The bag's decoded ``Mark`` messages.

    Raises:
        BagError: The label file cannot be read, or has a damaged line other than a torn last one.
    """
    path = Path(folder, MARK_FILE)
    try:
        in_file = _read_log(path).records if path.is_file() else []
    except OSError as error:
        raise BagError(f"Cannot read {path}: {error.strerror}.") from error
    in_bag = [Mark.from_message(message) for message in messages]
    by_id = {mark.id: mark for mark in (*in_bag, *in_file)}
    return [by_id[mark_id] for mark_id in sorted(by_id)]


class MarkFile:
    """Appends to a session's label file, and keeps other writers out until it is closed.

    Args:
        folder: The session. The file is created if it does not exist.

    Attributes:
        path: The label file.
        found: The marks that it held when it was opened.

    Raises:
        BagError: The file has another writer, is damaged, or cannot be opened.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / MARK_FILE
        try:
            self.path.parent.mkdir(exist_ok=True)
            self._writer = LogWriter(self.path, wait=False)
            log = _read_log(self.path)
            # A new file and its new folder must survive a power cut too.
            sync_folder(self.path.parent)
            sync_folder(folder)
        except BlockingIOError:
            raise BagError(f"Another session node is writing {self.path}.") from None
        except OSError as error:
            raise BagError(f"Cannot open {self.path}: {error.strerror}.") from error
        self.found = log.records
        # The next append starts here, and so overwrites a torn last line.
        self._size_bytes = log.size_bytes

    def append(self, marks: Iterable[Mark]) -> None:
        """Append marks, and return once they are on the disk.

        Raises:
            BagError: They could not be written. None of them is then in the file.
        """
        try:
            self._size_bytes = self._writer.append(map(_to_record, marks), self._size_bytes)
        except OSError as error:
            raise BagError(f"Cannot write {self.path}: {error.strerror}.") from error

    def close(self) -> None:
        """Close the file, so that another writer can have it."""
        self._writer.close()


def _to_record(mark: Mark) -> dict[str, Any]:
    """Return a mark as a JSON object, without the fields that have their default."""
    values = {name: getattr(mark, name) for name in _DEFAULTS}
    return {name: value for name, value in values.items() if value != _DEFAULTS[name]}


def _from_record(record: Any) -> Mark:
    """Return the mark on one line of the file, or raise ``ValueError``."""
    mark = convert_record(record, Mark)
    if "id" not in record:
        raise ValueError("an accepted mark has an ID")
    return mark


def _read_log(path: Path) -> LogReader[Mark]:
    """Read a label file up to a torn last line. Any other damage raises ``BagError``."""
    log = LogReader(_from_record, DamagePolicy.DROP_TORN)
    try:
        log.read(path.read_bytes())
    except DamagedLineError as error:
        raise BagError(
            f"{path}:{error.line}: this line is damaged. Remove it; the bag's copy of the mark "
            "is then used."
        ) from None
    return log
