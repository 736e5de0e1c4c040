"""One reader for rosbag2 folders and for bare MCAP, SQLite and ROS 1 files."""

import heapq
import re
import shutil
import sqlite3
import struct
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

import zstandard
from rosbags.rosbag1 import ReaderError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from contact_rig.errors import BagError
from contact_rig.messages.message import Message
from contact_rig_data.bags.batch import Batch, to_batches, to_messages, within
from contact_rig_data.bags.mcap_storage import McapStorage
from contact_rig_data.bags.ros1_storage import Ros1Storage
from contact_rig_data.bags.sqlite_storage import SqliteStorage, write_ahead_log
from contact_rig_data.bags.storage import Storage, TopicInfo, add_topic

_STORAGES: dict[str, Callable[[Path, bool], Storage]] = {
    ".mcap": McapStorage,
    ".db3": lambda path, _: SqliteStorage(path),
    ".bag": lambda path, _: Ros1Storage(path),
}
_FAILURES = (BagError, OSError, ReaderError, sqlite3.Error, struct.error, zstandard.ZstdError)


class Reader:
    """A bag. It trusts the files over ``metadata.yaml``, which may be absent, and changes nothing.

    Further paths continue the first, as after a recorder's restart. With ``salvage``, damaged
    chunks of a closed MCAP file are skipped, as those of an unclosed one always are.

    Attributes:
        topics: Every topic, with its schema and message count.
        span: The first and last receive time, or None for an empty bag.
        truncated: Whether a file is unclosed or damaged, or the metadata promises more messages.
        damaged: How many damaged stretches were skipped.
    """

    def __init__(self, path: Path | str, *more: Path, salvage: bool = False) -> None:
        self.path = Path(path)
        described = {bag: _read_metadata(bag / "metadata.yaml") for bag in (self.path, *more)}
        self._metadata = described[self.path]
        self._storages: dict[Path, Storage] = {}
        self.topics: dict[str, TopicInfo] = {}
        for file in (file for entry in described.items() for file in _files(*entry)):
            with _translated(file):
                storage = _STORAGES[_suffix(file)](self._readable(file), salvage)
                self._storages[file] = storage
                for name, info in storage.topics.items():
                    add_topic(self.topics, name, info)
        self.damaged = sum(storage.damaged for storage in self._storages.values())
        times = [time for storage in self._storages.values() for time in storage.span or ()]
        self.span = (min(times), max(times)) if times else None
        promised = self._metadata.get("message_count")
        self.truncated = any(
            storage.truncated or storage.damaged for storage in self._storages.values()
        ) or (isinstance(promised, int) and promised > self.count)

    @property
    def shortfall(self) -> str:
        """A sentence on what the bag lacks; empty if it is whole."""
        if self.damaged:
            return f"{self.path} is damaged in {self.damaged} place(s), and messages are missing."
        return f"{self.path} is cut short. Every whole message in it is read." * self.truncated

    @property
    def count(self) -> int:
        """The number of messages on all topics."""
        return sum(info.count for info in self.topics.values())

    def messages(
        self, topics: Collection[str] | None = None, span: tuple[int, int] | None = None
    ) -> Iterator[Message]:
        """Serialised messages in order of receive time, on ``topics`` or on all.

        ``span`` is the first and the last receive time that are wanted.
        """
        return to_messages(self.batches(topics, span))

    def batches(
        self, topics: Collection[str] | None = None, span: tuple[int, int] | None = None
    ) -> Iterator[Batch]:
        """The same messages a few megabytes at a time, which is several times faster."""
        wanted = set(self.topics if topics is None else topics)
        for batch in self._in_order(wanted, span[0] if span else 0):
            if span and batch and min(times[0] for times, _ in batch.values()) > span[1]:
                return
            yield within(batch, span) if span else batch

    def _in_order(self, topics: set[str], from_ns: int) -> Iterator[Batch]:
        """Splits follow one another; only files that overlap in time have to be merged."""
        spans = sorted((s.span, file) for file, s in self._storages.items() if s.span)
        streams = [self._stream(file, topics, from_ns) for _, file in spans]
        if all(one[1] <= other[0] for (one, _), (other, _) in pairwise(spans)):
            return chain.from_iterable(streams)
        return to_batches(heapq.merge(*map(to_messages, streams), key=attrgetter("time_ns")))

    def _stream(self, file: Path, topics: set[str], from_ns: int) -> Iterator[Batch]:
        with _translated(file):
            for batch in self._storages[file].batches(topics, from_ns):
                for _, bodies in batch.values():
                    # rosbag2's per-message compression. ROS 1 messages may begin with any bytes.
                    if bodies[0][:4] == zstandard.FRAME_HEADER and _suffix(file) != ".bag":
                        bodies[:] = map(zstandard.decompress, bodies)
                yield batch

    def _readable(self, file: Path) -> Path:
        """``file``, or a scratch copy where reading needs one."""
        if file.suffix == ".zstd":
            copy = self._scratch / file.stem
            with file.open("rb") as source, copy.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
            return copy
        log = write_ahead_log(file)
        if log.exists() and log.stat().st_size:
            shutil.copyfile(log, self._scratch / log.name)
            return Path(shutil.copyfile(file, self._scratch / file.name))
        return file

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="contact_rig_")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def _files(path: Path, metadata: dict[str, Any]) -> list[Path]:
    if not path.exists():
        raise BagError(f"{path} does not exist.")
    found = list(path.iterdir()) if path.is_dir() else [path]
    # A file beside its own compressed copy is one that the recorder had not yet removed.
    files = [f for f in found if _suffix(f) in _STORAGES and f.with_suffix("") not in found]
    listed = {Path(str(name)).name for name in metadata.get("relative_file_paths") or ()}
    files = [file for file in files if file.name in listed] or files
    if not files:
        raise BagError(f"{path} is not a bag: expected .mcap, .db3 or .bag files.")
    if len({re.sub(r"_\d+(?=\.)", "", file.name) for file in files}) > 1 and not listed:
        names = ", ".join(sorted(file.name for file in files))
        raise BagError(f"{path} holds several bags. Name one of them: {names}.")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _suffix(file: Path) -> str:
    return Path(file.name.removesuffix(".zstd")).suffix.lower()


def _read_metadata(path: Path) -> dict[str, Any]:
    """The content of ``metadata.yaml``; nothing if it is absent or unreadable."""
    try:
        return dict(YAML(typ="safe").load(path.read_bytes())["rosbag2_bagfile_information"])
    except (OSError, YAMLError, KeyError, TypeError, ValueError):
        return {}


@contextmanager
def _translated(file: Path) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise BagError(f"Cannot read {file}: {error}") from error
