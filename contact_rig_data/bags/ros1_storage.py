"""Read one ROS 1 bag, of version 2.0.

Such a bag holds chunks of records, and an index that gives the time, the chunk and the offset of
every message. A *connection* is one publisher's stream on a topic, with its type and definition.

The rosbags package reads the index. The chunks are read here, so that only those of the wanted span
are decompressed, and only up to the limit on their size.
"""

import bz2
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import numpy as np
from numpy.typing import NDArray
from rosbags import rosbag1
from rosbags.rosbag1.reader import Chunk

from contact_rig.errors import BagError
from contact_rig.messages.message import PackedMessages
from contact_rig.messages.schema import Schema
from contact_rig_data.bags.limits import MAX_RECORD_BYTES, MAX_TIME_NS, check_size
from contact_rig_data.bags.storage import TopicInfo, add_topic
from contact_rig_data.bags.stretches import Span, Stretch, StretchMerger, sort_by_time

# The columns of the index, which has a row for each message: its connection's ID, its receive time,
# its chunk's position in the file, and its offset in the decompressed chunk.
_CONNECTION, _TIME_NS, _CHUNK, _OFFSET = range(4)

# For each function that rosbags would decompress a chunk with, a class whose output can be limited.
_BOUNDED_DECOMPRESSORS: dict[Any, Any] = {
    bz2.decompress: bz2.BZ2Decompressor,
    lz4.frame.decompress: lz4.frame.LZ4FrameDecompressor,
}
# What rosbags raises for a damaged index, besides its own error.
_INDEX_DAMAGE = (AssertionError, LookupError, ValueError, OverflowError, MemoryError, struct.error)

# A record is a header and then its data, each after its length. The header holds fields of the
# form name=value, among them the kind of record and the connection's ID.
_UINT32 = struct.Struct("<I")
_MESSAGE_FIELD = b"op=\x02"
_CONNECTION_FIELD = b"op=\x07"


class Ros1Storage:
    """One ROS 1 bag, as a ``Storage``. Topics gain the leading slash that ROS 1 may omit.

    Raises:
        BagError: It is no ROS 1 bag, or its index is missing or damaged.
    """

    # A bag that was never closed has no index, and is refused. So is any damage.
    truncated = False
    damaged = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        self._topic_names: dict[int, str] = {}
        self.topics: dict[str, TopicInfo] = {}
        try:
            with _BoundedIndexReader(path) as reader:
                self._index = self._read_connections(reader)
                self._chunks = dict(reader.chunks)
                self.promised_count = sum(
                    sum(chunk.connection_counts.values()) for chunk in reader.chunk_infos
                )
        except rosbag1.ReaderError as error:
            advice = " 'rosbag reindex' repairs a copy of it." if "index" in str(error) else ""
            raise BagError(f"{error}{advice}") from error
        except _INDEX_DAMAGE as error:
            raise BagError("it is no ROS 1 bag, or its index is damaged.") from error
        times_ns = self._index[:, _TIME_NS]
        self.span = (int(times_ns.min()), int(times_ns.max())) if len(times_ns) else None

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """Yield the messages on ``topics`` during ``span``, in order of receive time.

        Raises:
            BagError: A chunk is damaged or too large, or does not match the index.
        """
        connection_ids = [key for key, name in self._topic_names.items() if name in topics]
        times_ns = self._index[:, _TIME_NS]
        is_wanted = np.isin(self._index[:, _CONNECTION], connection_ids)
        wanted = self._index[is_wanted & (times_ns >= span[0]) & (times_ns <= span[1])]
        if not len(wanted):
            return

        chunk_changes = np.flatnonzero(np.diff(wanted[:, _CHUNK])) + 1
        rows_of_chunks = sorted(np.split(wanted, chunk_changes), key=_first_time_ns)
        next_times_ns = [*map(_first_time_ns, rows_of_chunks[1:]), MAX_TIME_NS]
        merger = StretchMerger()
        with self._path.open("rb") as file:
            for rows, until_ns in zip(rows_of_chunks, next_times_ns, strict=True):
                data = _read_chunk(file, self._chunks[int(rows[0, _CHUNK])])
                yield merger.push(self._to_stretch(data, rows), until_ns)

    def _read_connections(self, reader: rosbag1.Reader) -> NDArray[np.int64]:
        """Add each connection's topic, and return the (N, 4) index in the order of the file."""
        parts = [np.empty((0, 4), np.int64)]
        connections = {connection.id: connection for connection in reader.connections}
        for connection in connections.values():
            name = "/" + connection.topic.lstrip("/")
            schema = Schema(connection.msgtype, connection.msgdef.data, "ros1msg")
            latched = bool(getattr(connection.ext, "latching", False))
            self._topic_names[connection.id] = name
            add_topic(self.topics, name, TopicInfo(schema, connection.msgcount, latched, "ros1"))
            entries = np.array(reader.indexes[connection.id], np.int64).reshape(-1, 3)
            parts.append(np.insert(entries, _CONNECTION, connection.id, axis=1))
        index = np.concatenate(parts)
        return index[np.lexsort((index[:, _OFFSET], index[:, _CHUNK]))]

    def _to_stretch(self, data: bytes, rows: NDArray[np.int64]) -> Stretch:
        """Return the messages that some rows of the index point at in one decompressed chunk."""
        entries_of_topic: dict[str, list[tuple[int, int, int]]] = {}
        previous_end = 0
        for connection_id, time_ns, _, offset in rows.tolist():
            start, end = _find_message(data, offset, connection_id)
            if start < previous_end:
                raise BagError("its index lists a message twice.")
            previous_end = end
            topic = self._topic_names[connection_id]
            entries_of_topic.setdefault(topic, []).append((time_ns, start, end - start))

        buffer = np.frombuffer(data, np.uint8)
        stretch: Stretch = {}
        for topic, entries in entries_of_topic.items():
            times_ns, starts, lengths = np.array(entries).T
            stretch[topic] = sort_by_time(times_ns, PackedMessages(buffer, starts, lengths))
        return stretch


class _BoundedIndexReader(rosbag1.Reader):
    """Refuses a bag that lists the same index records again and again, to fill the memory."""

    _index_bytes_read = 0

    def read_index_data(self, pos: int, indexes: dict[int, list[Any]]) -> None:
        """Read one index record as rosbags does, and count its bytes."""
        assert self.bio
        start = self.bio.tell()
        super().read_index_data(pos, indexes)
        self._index_bytes_read += self.bio.tell() - start
        if self._index_bytes_read > Path(str(self.path)).stat().st_size:
            raise BagError("its index is larger than the file.")


def _first_time_ns(rows: NDArray[np.int64]) -> int:
    """Return the earliest receive time in some rows of the index."""
    return int(rows[:, _TIME_NS].min())


def _read_chunk(file: BinaryIO, chunk: Chunk) -> bytes:
    """Return a chunk's records, decompressed. Raises ``BagError`` if it is damaged or too large."""
    where = f"the chunk at byte {chunk.datapos}"
    check_size(chunk.datasize, where)
    file.seek(chunk.datapos)
    data = file.read(chunk.datasize)
    if decompressor := _BOUNDED_DECOMPRESSORS.get(chunk.decompressor):
        try:
            # One byte more than the limit is enough to show that the chunk is over it.
            data = decompressor().decompress(data, MAX_RECORD_BYTES + 1)
        except (OSError, RuntimeError) as error:
            raise BagError(f"{where} is damaged: {error}.") from error
    check_size(len(data), where)
    return data


def _find_message(data: bytes, offset: int, connection_id: int) -> tuple[int, int]:
    """Return the start and the end of the message that the index places at ``offset`` in a chunk.

    The index may point at a connection record, and the message is then the record after it.
    """
    for _ in range(2):
        (header_bytes,) = _UINT32.unpack_from(data, offset)
        header = data[offset + 4 : offset + 4 + header_bytes]
        start = offset + 4 + len(header) + 4
        (data_bytes,) = _UINT32.unpack_from(data, start - 4)
        end = start + data_bytes
        is_of_connection = b"conn=" + _UINT32.pack(connection_id) in header
        if _MESSAGE_FIELD in header and is_of_connection and end <= len(data):
            return start, end
        if _CONNECTION_FIELD not in header:
            break
        offset = end
    raise BagError("a message is not where the index says.")
