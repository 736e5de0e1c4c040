"""Append-only logs with one JSON record a line, and the validation of JSON records.

``LogWriter`` locks a log and appends to it, and ``LogReader`` parses one. A crash during an append
can leave a *torn* line: a last line that has no line end and is not a valid record. The logs differ
in what they do about such damage, which ``DamagePolicy`` says.

A *ledger* is a log of decisions that must never be overlooked, such as a withdrawal of consent.
Each of its lines states its format, and any damage is an error.
"""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec

from contact_rig.errors import ConfigError, too_new

RecordT = TypeVar("RecordT")
JsonObject = Mapping[str, Any]

Int64 = Annotated[int, msgspec.Meta(ge=-(2**63) + 1, le=2**63 - 1)]
"""The type of a record's field that must fit numpy's int64, as times do."""

# The format that this release writes on each line of a ledger, and the latest that it reads.
LEDGER_FORMAT = 1


def convert_record(value: Any, record_type: type[RecordT]) -> RecordT:
    """Check what ``json.loads`` gave against a type, and return it as that type.

    Keys that the type lacks are ignored, since a later release may have added them.

    Args:
        value: The JSON value.
        record_type: A dataclass, a ``msgspec.Struct``, or another type that msgspec knows.

    Raises:
        ValueError: A key is missing or a value has the wrong type. The text says which.
    """
    try:
        return msgspec.convert(value, record_type)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


class DamagePolicy(Enum):
    """What a reader does with a line that is not a valid record."""

    SKIP = auto()
    """Pass over it."""
    DROP_TORN = auto()
    """Drop a torn last line, whose append never succeeded. Refuse any other."""
    REFUSE = auto()
    """Refuse it, even if it is torn."""


class DamagedLineError(Exception):
    """The line numbered ``line``, from 1, is not a valid record. The text says why."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class LogReader(Generic[RecordT]):
    """Parses a log's bytes into records. It can go on later, when the log has grown.

    Args:
        parse: Makes a record of one line's JSON value, or raises ``ValueError``.
        policy: What to do with a line that is not JSON, or that ``parse`` refuses.

    Attributes:
        records: The records so far, in the order of the file.
        size_bytes: How much of the log has been read. A torn line that was dropped is not counted.
        line: The number, from 1, of the line that is being parsed or is next.
    """

    def __init__(self, parse: Callable[[Any], RecordT], policy: DamagePolicy) -> None:
        self._parse = parse
        self._policy = policy
        self.records: list[RecordT] = []
        self.size_bytes = 0
        self.line = 1

    def read(self, data: bytes) -> list[RecordT]:
        """Parse the bytes that follow the first ``size_bytes``, and return all records so far.

        Raises:
            DamagedLineError: The policy refuses a line. The lines before it have been read.
        """
        for line in data.splitlines(keepends=True):
            try:
                if line.strip():
                    self.records.append(self._parse(json.loads(line)))
            except (ValueError, RecursionError, OverflowError) as error:
                is_torn = not line.endswith((b"\n", b"\r"))
                if is_torn and self._policy is DamagePolicy.DROP_TORN:
                    break
                if self._policy is not DamagePolicy.SKIP:
                    raise DamagedLineError(self.line, str(error)) from None
            self.size_bytes += len(line)
            if line.endswith(b"\n"):
                self.line += 1
        return self.records


class LogWriter:
    """Holds a log open and locked against other writers, until it is closed.

    It is a context manager. The file is created if it does not exist, but its folder is not.

    Args:
        path: The log.
        wait: Whether to wait for another writer, rather than raise ``BlockingIOError``.

    Attributes:
        file: The open file, from which the holder of the lock may read.

    Raises:
        OSError: The file cannot be opened or locked.
    """

    def __init__(self, path: Path, wait: bool = True) -> None:
        self.file = path.open("a+b", buffering=0)
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BaseException:
            self.file.close()
            raise

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def append(self, records: Iterable[JsonObject], after_bytes: int | None = None) -> int:
        """Append all of the records or none, and return once they are on the disk.

        Args:
            records: One JSON object for each new line.
            after_bytes: How much of the log to keep, from ``LogReader.size_bytes``. What lies
                beyond is a torn line, and is overwritten. None keeps everything.

        Returns:
            The new size of the log in bytes.

        Raises:
            OSError: The records could not be written, and have been taken back.
        """
        descriptor = self.file.fileno()
        size_bytes = os.fstat(descriptor).st_size
        kept_bytes = size_bytes if after_bytes is None else after_bytes
        data = b"".join(json.dumps(record).encode() + b"\n" for record in records)
        if kept_bytes > 0 and os.pread(descriptor, 1, kept_bytes - 1) != b"\n":
            data = b"\n" + data
        try:
            if size_bytes > kept_bytes:
                self.file.truncate(kept_bytes)
            unwritten = data
            while unwritten:
                written_bytes = self.file.write(unwritten)
                unwritten = unwritten[written_bytes:]
            os.fsync(descriptor)
        except BaseException:
            with suppress(OSError):
                self.file.truncate(kept_bytes)
            raise
        return kept_bytes + len(data)

    def close(self) -> None:
        """Release the lock, so that another writer can have the log."""
        self.file.close()


class _LedgerLine(msgspec.Struct):
    """What every line of a ledger has."""

    format: int


def read_ledger(path: Path, record_type: type[RecordT]) -> list[RecordT]:
    """Return the lines of a ledger as ``record_type``; none if the file does not exist.

    Raises:
        ConfigError: The file cannot be read, or a line is damaged or from a later release.
    """
    if not os.path.lexists(path):
        return []

    def parse(value: Any) -> RecordT:
        found_format = convert_record(value, _LedgerLine).format
        if found_format > LEDGER_FORMAT:
            raise ConfigError(too_new(f"{path}:{reader.line}", found_format, LEDGER_FORMAT))
        return convert_record(value, record_type)

    reader: LogReader[RecordT] = LogReader(parse, DamagePolicy.REFUSE)
    try:
        return reader.read(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except DamagedLineError as error:
        raise ConfigError(
            f"{path}:{error.line}: this line is damaged, and what it recorded cannot be honoured. "
            "Repair it, or restore the file from a backup."
        ) from None


@contextmanager
def extend_ledger(path: Path) -> Iterator[list[JsonObject]]:
    """Lock a ledger, and yield a list whose records are appended when the block ends.

    The block may read the ledger first, to decide what to add while no one else can write.

    Raises:
        ConfigError: The ledger cannot be written. None of the records is then in it.
    """
    records: list[JsonObject] = []
    try:
        with LogWriter(path) as writer:
            yield records
            writer.append({"format": LEDGER_FORMAT, **record} for record in records)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
