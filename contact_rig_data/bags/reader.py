"""One reader for rosbag2 folders, and for single MCAP, SQLite and ROS 1 files.

``Reader`` opens each file of a bag with the ``Storage`` for its format, and joins their topics and
their messages. It also compares what it finds with what the bag says it holds, so that a loss is
never silent.
"""

import heapq
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path

import zstandard

from contact_rig.errors import BagError
from contact_rig.messages.message import Message
from contact_rig_data.bags.files import list_bag, storage_suffix
from contact_rig_data.bags.limits import ALL_TIME, MAX_TIME_NS, check_times
from contact_rig_data.bags.mcap_storage import McapStorage
from contact_rig_data.bags.sqlite_storage import SqliteStorage
from contact_rig_data.bags.storage import RECOVER_ADVICE, Storage, TopicInfo, add_topic
from contact_rig_data.bags.stretches import (
    Batch,
    Span,
    Stretch,
    to_batch,
    to_messages,
    to_stretches,
    within,
)
from contact_rig_data.bags.unpacking import ScratchCopies, decompress_messages

# What reading a damaged or unreadable file may raise.
_READ_ERRORS = (
    BagError,
    OSError,
    sqlite3.Error,
    struct.error,
    zstandard.ZstdError,
    UnicodeDecodeError,  # SQLite's own error message may quote damaged text.
)


class Reader:
    """Reads the serialised messages of a bag, and never changes it.

    It trusts the files over ``metadata.yaml``, which may be absent. A bag that is cut short is read
    as far as it goes. Several threads may read at once.

    Args:
        path: A rosbag2 folder, or one ``.mcap``, ``.db3`` or ``.bag`` file.
        more: Further bags that continue the first, as after a recorder's restart.
        salvage: Whether to skip the damaged chunks of a closed MCAP file, rather than raise an
            error. Those of a file that was never closed are always skipped.

    Attributes:
        path: The first bag.
        topics: Every topic by its name, with its schema and its number of messages.
        span: The first and the last receive time in nanoseconds; None for an empty bag.
        truncated: Whether anything is lost: a file is unclosed, damaged or missing, or the bag says
            that it has more messages. ``shortfall`` says which.
        damaged: In how many places damage was skipped.

    Raises:
        BagError: A path is no bag, or a file cannot be opened.
    """

    def __init__(self, path: Path | str, *more: Path, salvage: bool = False) -> None:
        self.path = Path(path)
        self.topics: dict[str, TopicInfo] = {}
        self._storages: dict[Path, Storage] = {}
        self._scratch = ScratchCopies()
        self._missing_splits: list[str] = []
        self._missing_count = 0
        for bag in dict.fromkeys((self.path, *more)):
            self._open_bag(bag, salvage)

        storages = self._storages.values()
        times_ns = [time_ns for storage in storages for time_ns in storage.span or ()]
        self.span = (min(times_ns), max(times_ns)) if times_ns else None
        self.damaged = sum(storage.damaged for storage in storages)
        is_unclosed = any(storage.truncated for storage in storages)
        self.truncated = bool(
            is_unclosed or self.damaged or self._missing_count or self._missing_splits
        )

    @property
    def count(self) -> int:
        """The number of messages on all topics."""
        return sum(info.count for info in self.topics.values())

    @property
    def shortfall(self) -> str:
        """A warning that says what the bag lacks; empty if it is whole."""
        if not self.truncated:
            return ""
        if self.damaged:
            return f"{self.path} is damaged in {self.damaged} place(s), and messages are missing."
        causes = [f"{name} is missing" for name in self._missing_splits]
        if self._missing_count:
            promised_count = self.count + self._missing_count
            causes.append(f"it holds {self.count} of its {promised_count} messages")
        details = ": " + ", and ".join(causes) if causes else ""
        return f"{self.path} is cut short{details}. Every whole message in it is read."

    def messages(
        self, topics: Collection[str] | None = None, span: Span | None = None
    ) -> Iterator[Message]:
        """Iterate over serialised messages, in order of receive time.

        Args:
            topics: The topics to read, or None for all. One that the bag lacks gives nothing.
            span: The first and the last receive time to read, in nanoseconds, or None for all.

        Raises:
            BagError: A file is damaged. A read without a span also raises it, at the end of a file,
                if that gave another number of messages than it was counted to have.
        """
        return to_messages(self.stretches(topics, span))

    def batches(
        self, topics: Collection[str] | None = None, span: Span | None = None
    ) -> Iterator[Batch]:
        """Read as ``messages`` does, but a few megabytes at a time, which is several times faster.

        Each batch maps a topic to a list of receive times and a list of serialised messages.
        """
        return map(to_batch, self.stretches(topics, span))

    def stretches(
        self, topics: Collection[str] | None = None, span: Span | None = None
    ) -> Iterator[Stretch]:
        """Read as ``batches`` does, but into arrays, with no Python object for each message.

        Each stretch maps a topic to (N,) receive times and N ``PackedMessages``. None is empty.
        """
        wanted = set(self.topics if topics is None else topics)
        first_ns, last_ns = span or ALL_TIME
        files = self._files_during(first_ns, last_ns)
        possible_span = (max(0, int(first_ns)), int(min(last_ns, MAX_TIME_NS)))
        streams = [self._read_file(file, wanted, possible_span) for _, file in files]

        # Splits follow one another. Only files that overlap in time need the slow merge.
        file_spans = [file_span for file_span, _ in files]
        if all(earlier[1] <= later[0] for earlier, later in pairwise(file_spans)):
            return chain.from_iterable(streams)
        merged = heapq.merge(*map(to_messages, streams), key=attrgetter("time_ns"))
        return filter(None, to_stretches(merged))

    def _open_bag(self, bag: Path, salvage: bool) -> None:
        """Open the files of one bag, and note what it lacks by its own account."""
        with _naming_errors(bag, (OSError,)):
            listing = list_bag(bag)
        found_count = 0
        promised_by_files = 0
        for file in listing.files:
            with _naming_errors(file, _READ_ERRORS):
                storage = _open_storage(self._scratch.readable(file), salvage)
                if storage.span:
                    check_times(*storage.span)
                for name, info in storage.topics.items():
                    add_topic(self.topics, name, info)
            self._storages[file] = storage
            count = sum(info.count for info in storage.topics.values())
            found_count += count
            promised_by_files += max(storage.promised_count, count)
        self._missing_splits += listing.missing
        self._missing_count += max(promised_by_files, listing.promised_count) - found_count

    def _files_during(self, first_ns: int, last_ns: int) -> list[tuple[Span, Path]]:
        """Return the span and the path of each file that reaches into a time, earliest first."""
        files = []
        for file, storage in self._storages.items():
            if storage.span and max(storage.span[0], first_ns) <= min(storage.span[1], last_ns):
                files.append((storage.span, file))
        return sorted(files)

    def _read_file(self, file: Path, topics: set[str], span: Span) -> Iterator[Stretch]:
        """Yield one file's messages on ``topics`` during ``span``, and check the count of all."""
        storage = self._storages[file]
        present = {
            name: info for name, info in storage.topics.items() if name in topics and info.count
        }
        if not present:
            return
        may_be_compressed = all(info.serialization != "ros1" for info in present.values())
        read_counts: Counter[str] = Counter()
        with _naming_errors(file, _READ_ERRORS):
            for loaded in storage.stretches(present, span):
                stretch = within(loaded, span)
                for topic, (times_ns, _) in stretch.items():
                    read_counts[topic] += len(times_ns)
                parts = decompress_messages(stretch) if may_be_compressed else [stretch]
                yield from filter(None, parts)
            if span == ALL_TIME:
                _check_counts(present, read_counts)


def _open_storage(file: Path, salvage: bool) -> Storage:
    """Open one uncompressed file, in the format that its suffix names."""
    suffix = storage_suffix(file)
    if suffix == ".mcap":
        return McapStorage(file, salvage)
    if suffix == ".bag":
        # It imports rosbags' reader, which is slow, and start-up must stay light.
        from contact_rig_data.bags.ros1_storage import Ros1Storage

        return Ros1Storage(file)
    return SqliteStorage(file)


def _check_counts(topics: dict[str, TopicInfo], read_counts: Counter[str]) -> None:
    """Raise ``BagError`` unless a whole read gave each topic's stated number of messages."""
    for topic, info in topics.items():
        if read_counts[topic] != info.count:
            raise BagError(
                f"it counts {info.count} messages on {topic}, but {read_counts[topic]} are there. "
                f"{RECOVER_ADVICE}"
            )


@contextmanager
def _naming_errors(path: Path, errors: tuple[type[Exception], ...]) -> Iterator[None]:
    """Turn any of ``errors`` into a ``BagError`` that names the path."""
    try:
        yield
    except errors as error:
        raise BagError(f"Cannot read {path}: {error}") from error
