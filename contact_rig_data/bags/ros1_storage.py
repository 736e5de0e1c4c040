"""One ROS 1 bag. rosbags reads its index; chunks are read here, within limits and by span."""

import bz2
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import numpy as np
from rosbags.rosbag1 import Reader, ReaderError
from rosbags.rosbag1.reader import Chunk

from contact_rig.errors import BagError
from contact_rig.messages.message import PackedMessages
from contact_rig.messages.schema import Schema
from contact_rig_data.bags.batch import Backlog, Span, Stretch, in_order
from contact_rig_data.bags.limits import MAX_RECORD_BYTES, MAX_TIME_NS, check_size
from contact_rig_data.bags.storage import TopicInfo, add_topic

_DECOMPRESSORS: dict[Any, Any] = {
    bz2.decompress: bz2.BZ2Decompressor,
    lz4.frame.decompress: lz4.frame.LZ4FrameDecompressor,
}
_DAMAGE = (AssertionError, LookupError, ValueError, OverflowError, MemoryError, struct.error)
_LENGTH = struct.Struct("<I")


class _Index(Reader):
    """Refuses index records that are listed again and again, which would fill the memory."""

    _entries = 0

    def read_index_data(self, pos: int, indexes: dict[int, list[Any]]) -> None:
        assert self.bio
        start = self.bio.tell()
        super().read_index_data(pos, indexes)
        self._entries += self.bio.tell() - start
        if self._entries > Path(str(self.path)).stat().st_size:
            raise BagError("its index is larger than the file.")


class Ros1Storage:
    """Topic names gain the leading slash that ROS 1 lets a recorder omit."""

    truncated = False
    damaged = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        self.topics: dict[str, TopicInfo] = {}
        self._names: dict[int, str] = {}
        try:
            with _Index(path) as reader:
                self._take_index(reader)
        except ReaderError as error:
            advice = " 'rosbag reindex' repairs a copy of it." * ("index" in str(error))
            raise BagError(f"{error}{advice}") from error
        except _DAMAGE as error:
            raise BagError("it is no ROS 1 bag, or its index is damaged.") from error
        times = self._index[:, 1]
        self.span = (int(times.min()), int(times.max())) if len(times) else None

    def _take_index(self, reader: Reader) -> None:
        """Keep the connection, time, chunk and offset of each message, in file order."""
        parts = [np.empty((0, 4), np.int64)]
        for link in {link.id: link for link in reader.connections}.values():
            schema = Schema(link.msgtype, link.msgdef.data, "ros1msg")
            latched = bool(getattr(link.ext, "latching", False))
            name = self._names[link.id] = "/" + link.topic.lstrip("/")
            add_topic(self.topics, name, TopicInfo(schema, link.msgcount, latched, "ros1"))
            entries = np.array(reader.indexes[link.id], np.int64).reshape(-1, 3)
            parts.append(np.insert(entries, 0, link.id, axis=1))
        index = np.concatenate(parts)
        self._index = index[np.lexsort((index[:, 3], index[:, 2]))]
        self._chunks = dict(reader.chunks)
        self.promised = sum(sum(info.connection_counts.values()) for info in reader.chunk_infos)

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """The messages on ``topics``, in order of receive time."""
        links, times = self._index[:, 0], self._index[:, 1]
        wanted = np.isin(links, [key for key, name in self._names.items() if name in topics])
        index = self._index[wanted & (times >= span[0]) & (times <= span[1])]
        parts = np.split(index, np.flatnonzero(np.diff(index[:, 2])) + 1) if len(index) else []
        parts.sort(key=lambda part: int(part[:, 1].min()))
        limits, backlog = [*(int(part[:, 1].min()) for part in parts[1:]), MAX_TIME_NS], Backlog()
        with self._path.open("rb") as file:
            for part, until_ns in zip(parts, limits, strict=False):
                data = _read_chunk(file, self._chunks[int(part[0, 2])])
                yield backlog.push(self._stretch(data, part.tolist()), until_ns)

    def _stretch(self, data: bytes, entries: list[list[int]]) -> Stretch:
        found: dict[str, list[tuple[int, int, int]]] = {}
        end = 0
        for link, time_ns, _, offset in entries:
            start, stop = _find_message(data, offset, link)
            if start < end:
                raise BagError("its index lists a message twice.")
            found.setdefault(self._names[link], []).append((time_ns, start, stop - start))
            end = stop
        buffer, tables = np.frombuffer(data, np.uint8), {t: np.array(r).T for t, r in found.items()}
        return {
            t: in_order(ns, PackedMessages(buffer, *places)) for t, (ns, *places) in tables.items()
        }


def _read_chunk(file: BinaryIO, chunk: Chunk) -> bytes:
    where = f"the chunk at byte {chunk.datapos}"
    check_size(chunk.datasize, where)
    file.seek(chunk.datapos)
    data = file.read(chunk.datasize)
    if decompressor := _DECOMPRESSORS.get(chunk.decompressor):
        try:
            data = decompressor().decompress(data, MAX_RECORD_BYTES + 1)
        except (OSError, RuntimeError) as error:
            raise BagError(f"{where} is damaged: {error}.") from error
    check_size(len(data), where)
    return data


def _find_message(data: bytes, offset: int, link: int) -> tuple[int, int]:
    """Where the data of the message at ``offset`` lie. A connection record may come first."""
    for _ in range(2):
        header = data[offset + 4 : offset + 4 + _LENGTH.unpack_from(data, offset)[0]]
        start = offset + 8 + len(header)
        offset = start + _LENGTH.unpack_from(data, start - 4)[0]
        if b"op=\2" in header and b"conn=" + _LENGTH.pack(link) in header and offset <= len(data):
            return start, offset
        if b"op=\7" not in header:
            break
    raise BagError("a message is not where the index says.")
