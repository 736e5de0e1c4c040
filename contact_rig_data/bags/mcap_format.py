"""How an MCAP file is laid out, and how its small records are parsed.

The mcap package is used only for writing. It gives nothing of a chunk that is cut short, which is
exactly what a killed recorder leaves, and it makes a Python object of every message.

A file is a sequence of *records* between two copies of ``MAGIC``. A record is an opcode of one
byte, a length of eight, and a body of that length. All numbers are little-endian. The usual layout
is::

    magic, header
    chunk               Schema, channel and message records, perhaps compressed together.
    message index ...   One for each channel in that chunk: the time and offset of its messages.
    chunk
    message index ...
    ...
    summary             All schemas and channels again, the statistics, and a chunk index for
                        each chunk: where it lies, and which times and channels it holds.
    footer, magic       The footer says where the summary starts.

A *schema* record defines a message type. A *channel* record gives a topic a numeric ID and a
schema, and each message names its channel by that ID. One topic may have several channels. In the
``mcap_`` files "channel" always means this, and not a channel of a rig.

Chunks, indexes and the summary are all optional, and a file that was never closed has no summary
and no footer. Messages may lie directly in the file, outside any chunk. To treat both cases alike,
this reader speaks of *runs*: a run is a chunk, or a sequence of such unchunked records.

Opening a file gives ``McapContents``, which lists the runs and says which channels each one holds.
A read then loads only the runs that it needs.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.schema import Schema
from contact_rig_data.bags.storage import TopicInfo, offers_latched
from contact_rig_data.bags.stretches import Span

MAGIC = b"\x89MCAP0\r\n"

# The opcodes that reading needs. Other records are passed over. No record has the opcode 0.
FOOTER = 2
SCHEMA = 3
CHANNEL = 4
MESSAGE = 5
CHUNK = 6
MESSAGE_INDEX = 7
CHUNK_INDEX = 8
STATISTICS = 11

# The start of every record: its opcode, and the length of its body.
PREFIX = struct.Struct("<BQ")
# A message record up to its data: the prefix, channel ID, sequence, receive time and send time.
MESSAGE_HEAD_BYTES = 31
# A message index up to its entries: the prefix, the channel ID and the entries' size in bytes.
MESSAGE_INDEX_HEAD = struct.Struct("<BQHI")
# One entry of a message index: the receive time, and the offset in the decompressed chunk.
MESSAGE_INDEX_ENTRY_BYTES = 16
# Enough to hold a chunk's head, which is 49 bytes and the name of its compression.
MAX_CHUNK_HEAD_BYTES = 96

# A chunk record up to the name of its compression: the prefix, the first and the last receive
# time, the size and the CRC of its decompressed records, and the length of that name.
_CHUNK_START = struct.Struct("<BQQQQII")
# What follows the name: the size of the records as they are stored.
_CHUNK_STORED_SIZE = struct.Struct("<Q")
# The languages of the definitions that can be parsed. The text of any other is not kept.
_ROS_LANGUAGES = ("ros2msg", "ros2idl", "ros1msg")

# The schema of a channel whose schema record has not been seen. Test for it with ``is``.
UNSEEN_SCHEMA = Schema("unknown")
# The schema of a channel that says it has none.
_NO_SCHEMA = Schema("unknown")


def split_records(data: bytes | memoryview) -> Iterator[tuple[int, int, int]]:
    """Yield each record's opcode, and the start and the end of its body in ``data``.

    It stops without an error at the first record that is cut short or has the opcode 0.
    """
    # This loop runs once for each message that has no index, so it looks nothing up twice.
    unpack_prefix = PREFIX.unpack_from
    prefix_bytes = PREFIX.size
    size = len(data)
    position = 0
    while position + prefix_bytes <= size:
        opcode, length = unpack_prefix(data, position)
        start = position + prefix_bytes
        position = start + length
        if position > size or not opcode:
            return
        yield opcode, start, position


class ChunkHead(NamedTuple):
    """The fields of a chunk record that come before the records inside it.

    Attributes:
        start_ns: The earliest receive time of its messages.
        end_ns: The latest.
        plain_bytes: The size of the records once they are decompressed.
        crc: The CRC-32 of the decompressed records; 0 if the writer computed none.
        compression: ``zstd``, ``lz4``, or empty for none.
        head_bytes: How far into the chunk record the stored records begin.
        stored_bytes: The size of the records as they are stored.
    """

    start_ns: int
    end_ns: int
    plain_bytes: int
    crc: int
    compression: str
    head_bytes: int
    stored_bytes: int

    @classmethod
    def parse(cls, data: bytes) -> "ChunkHead | None":
        """Parse the first bytes of a record. Returns None if it is no chunk, or is damaged."""
        try:
            fields = _CHUNK_START.unpack_from(data)
            opcode, length, start_ns, end_ns, plain_bytes, crc, name_bytes = fields
            name_end = _CHUNK_START.size + name_bytes
            (stored_bytes,) = _CHUNK_STORED_SIZE.unpack_from(data, name_end)
        except struct.error:
            return None
        head_bytes = name_end + _CHUNK_STORED_SIZE.size
        if opcode != CHUNK or head_bytes + stored_bytes != PREFIX.size + length:
            return None
        compression = data[_CHUNK_START.size : name_end].decode("utf-8", "replace")
        if not compression:
            plain_bytes = stored_bytes
        return cls(start_ns, end_ns, plain_bytes, crc, compression, head_bytes, stored_bytes)

    @property
    def record_bytes(self) -> int:
        """The size of the whole chunk record in the file."""
        return self.head_bytes + self.stored_bytes


class MessageRun(NamedTuple):
    """A part of the file that holds messages: one chunk record, or unchunked records.

    Attributes:
        offset: Where it starts in the file.
        file_bytes: Its size in the file. For a chunk that is cut short, this is what is there.
        plain_bytes: The size of its records once they are decompressed.
        is_chunk: Whether it is a chunk. It is 0 or 1 in a run that comes from a ``RunTable``.
        index_bytes: The size of its message indexes, which follow it directly.
        start_ns: The earliest receive time of its messages.
        end_ns: The latest.
    """

    offset: int
    file_bytes: int
    plain_bytes: int
    is_chunk: int = False
    index_bytes: int = 0
    start_ns: int = 0
    end_ns: int = 0


RunTable = NDArray[np.int64]
"""(R, 7) the fields of a ``MessageRun`` in each row, so that numpy can select among many runs."""


def run_table(runs: list[MessageRun]) -> RunTable:
    """Return runs as a table, which has the right shape even if there are none."""
    return np.array(runs, np.int64).reshape(-1, len(MessageRun._fields))


def run_column(runs: RunTable, name: str) -> NDArray[np.int64]:
    """Return (R,) one field of every run, by its name in ``MessageRun``."""
    return runs[:, MessageRun._fields.index(name)]


class _FieldReader:
    """Reads the fields of a record's body in turn. Past its end, it raises ``struct.error``."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._position = 0

    def numbers(self, layout: str) -> tuple[int, ...]:
        """Read integers, whose types ``layout`` gives in the notation of ``struct``."""
        values = struct.unpack_from("<" + layout, self._body, self._position)
        self._position += struct.calcsize("<" + layout)
        return values

    def sized_bytes(self) -> bytes:
        """Read a length of four bytes, and then that many bytes."""
        (length,) = self.numbers("I")
        start = self._position
        self._position += length
        if self._position > len(self._body):
            raise struct.error("a field is longer than its record.")
        return self._body[start : self._position]

    def text(self) -> str:
        """Read a string. Bytes that are not UTF-8 are replaced."""
        return self.sized_bytes().decode("utf-8", "replace")

    def text_map(self) -> dict[str, str]:
        """Read a map from strings to strings."""
        entries = _FieldReader(self.sized_bytes())
        values = {}
        while entries._position < len(entries._body):
            key = entries.text()
            values[key] = entries.text()
        return values


@dataclass
class McapContents:
    """What an MCAP file holds, and where.

    Attributes:
        schemas: Each schema, by its ID.
        channels: The topic and the description of each channel, by its ID.
        counts: How many messages each channel has, by its ID.
        runs: The runs that hold messages.
        runs_of_channel: For each channel ID with messages, the rows of ``runs`` that hold them.
        span: The first and the last receive time; None if there is no message.
        promised_count: How many messages the file's statistics record gives; 0 without one.
        is_closed: Whether the file has its footer.
        damaged: In how many places damage was skipped.
    """

    schemas: dict[int, Schema] = field(default_factory=dict)
    channels: dict[int, tuple[str, TopicInfo]] = field(default_factory=dict)
    counts: Counter[int] = field(default_factory=Counter)
    runs: RunTable = field(default_factory=lambda: run_table([]))
    runs_of_channel: dict[int, NDArray[np.int64]] = field(default_factory=dict)
    span: Span | None = None
    promised_count: int = 0
    is_closed: bool = False
    damaged: int = 0

    def declare(self, opcode: int, body: bytes) -> None:
        """Take in a schema, channel or statistics record, and ignore any other.

        Files repeat their schemas and channels. The first record of each ID is kept.

        Raises:
            struct.error: The record is shorter than its fields.
        """
        if opcode == SCHEMA:
            self._declare_schema(_FieldReader(body))
        elif opcode == CHANNEL:
            self._declare_channel(_FieldReader(body))
        elif opcode == STATISTICS:
            self._declare_statistics(_FieldReader(body))

    def _declare_schema(self, fields: _FieldReader) -> None:
        (schema_id,) = fields.numbers("H")
        msgtype = fields.text()
        language = fields.text()
        definition = fields.text() if language in _ROS_LANGUAGES else ""
        if msgtype.count("/") == 1:  # ROS 1's form, such as sensor_msgs/Image.
            msgtype = msgtype.replace("/", "/msg/")
        self.schemas.setdefault(schema_id, Schema(msgtype, definition, language))

    def _declare_channel(self, fields: _FieldReader) -> None:
        channel_id, schema_id = fields.numbers("HH")
        topic = fields.text()
        serialization = fields.text()
        latched = offers_latched(fields.text_map().get("offered_qos_profiles", ""))
        schema = self.schemas.get(schema_id, UNSEEN_SCHEMA if schema_id else _NO_SCHEMA)
        # A channel whose schema had not been seen gets another chance when it is repeated.
        if channel_id not in self.channels or self.channels[channel_id][1].schema is UNSEEN_SCHEMA:
            self.channels[channel_id] = (topic, TopicInfo(schema, 0, latched, serialization))

    def _declare_statistics(self, fields: _FieldReader) -> None:
        # The five numbers in the middle count the other kinds of record.
        self.promised_count, *_, start_ns, end_ns = fields.numbers("QHIIIIQQ")
        self.counts = Counter(dict(struct.iter_unpack("<HQ", fields.sized_bytes())))
        self.span = (start_ns, end_ns) if self.promised_count else None
