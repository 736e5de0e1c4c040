"""MCAP's records, as far as reading needs them.

The mcap package stops at a cut chunk and gives none of it. A recorder that was killed leaves
exactly that, so the framing is read here.
"""

import io
import mmap
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import lz4.frame
import zstandard

from contact_rig.errors import BagError

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX, STATISTICS = 2, 3, 4, 5, 6, 7, 11
PREFIX = struct.Struct("<BQ")
MESSAGE_HEAD = struct.Struct("<HIQQ")
_MESSAGE_START = struct.Struct("<BQH4xQ8x")
_CHUNK_START = re.compile(rb"\x06.{4}\0{4}", re.DOTALL)
MAX_CHUNK_BYTES = 2 << 30


class Fields:
    """Reads the fields of one record in turn."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self.position = 0

    def numbers(self, layout: str) -> tuple[int, ...]:
        """Little-endian integers, in ``struct`` notation."""
        values = struct.unpack_from("<" + layout, self._body, self.position)
        self.position += struct.calcsize("<" + layout)
        return values

    def block(self) -> bytes:
        """Bytes that follow their length."""
        (length,) = self.numbers("I")
        self.position += length
        return self._body[self.position - length : self.position]

    def text(self) -> str:
        """A string."""
        return self.block().decode("utf-8", "replace")

    def mapping(self) -> dict[str, str]:
        """A map from strings to strings."""
        body = self.block()
        inner, pairs = Fields(body), {}
        while inner.position < len(body):
            key = inner.text()
            pairs[key] = inner.text()
        return pairs


def records(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and end of each whole record's body in ``data``."""
    position, size = 0, len(data)
    while position + PREFIX.size <= size:
        opcode, length = PREFIX.unpack_from(data, position)
        position += PREFIX.size + length
        if position > size:
            return
        yield opcode, position - length, position


def collect_messages(data: bytes, by_channel: dict[int, tuple[list[int], list[bytes]]]) -> None:
    """Append the time and the body of each whole message to the lists of its channel, if any.

    This is ``records`` unrolled, because it runs once for every message in a bag.
    """
    unpack, find, head = _MESSAGE_START.unpack_from, by_channel.get, _MESSAGE_START.size
    position, size = 0, len(data)
    while position + head <= size:
        opcode, length, channel, time_ns = unpack(data, position)
        end = position + 9 + length
        if opcode == MESSAGE and end <= size and (lists := find(channel)):
            lists[0].append(time_ns)
            lists[1].append(data[position + head : end])
        position = end


@dataclass
class Run:
    """A stretch of the file that holds records: a chunk's content, or unchunked messages.

    ``channels`` is empty when unknown. A ``cut`` run ends with the file, before its own end.
    """

    offset: int
    length: int
    start_ns: int
    end_ns: int
    compression: str = ""
    size: int = 0
    crc: int = 0
    cut: bool = False
    channels: set[int] = field(default_factory=set)

    def read(self, file: BinaryIO) -> bytes:
        """The records, decompressed and checked."""
        file.seek(self.offset)
        data = file.read(self.length)
        try:
            data = self._decompress(data) if self.compression else data
        except (zstandard.ZstdError, RuntimeError) as error:
            if not self.cut:
                raise BagError(f"the chunk at byte {self.offset} is damaged: {error}.") from error
            return b""
        if self.crc and not self.cut and zlib.crc32(data) != self.crc:
            raise BagError(f"the chunk at byte {self.offset} fails its checksum.")
        return data

    def _decompress(self, data: bytes) -> bytes:
        if self.size > MAX_CHUNK_BYTES:
            raise BagError(f"the chunk at byte {self.offset} claims {self.size} bytes.")
        if self.compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read(self.size)
        if self.compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, self.size))
        raise BagError(f"a chunk uses the unknown compression '{self.compression}'.")


def chunk_at(start: int, length: int, head: bytes, file_size: int) -> Run | None:
    """The run of the chunk whose body begins with ``head``, if its lengths agree."""
    fields = Fields(head)
    try:
        start_ns, end_ns, size, crc = fields.numbers("QQQI")
        compression, (stored,) = fields.text(), fields.numbers("Q")
    except struct.error:
        return None
    if fields.position + stored != length:
        return None
    offset = start + fields.position
    cut = offset + stored > file_size
    return Run(
        offset, min(stored, file_size - offset), start_ns, end_ns, compression, size, crc, cut
    )


def next_chunk(file: BinaryIO, start: int, file_size: int) -> int:
    """The offset of the first chunk record from ``start`` on, or else the file's size."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        offset = start - 1
        while (offset := _find_chunk_start(data, offset + 1)) >= 0:
            body, (_, length) = offset + PREFIX.size, PREFIX.unpack_from(data, offset)
            if chunk_at(body, length, data[body : body + 64], file_size):
                return offset
    return file_size


def _find_chunk_start(data: mmap.mmap, start: int) -> int:
    found = _CHUNK_START.search(data, start)
    return found.start() if found else -1
