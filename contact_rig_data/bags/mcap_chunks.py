"""From a run in an MCAP file to its records, decompressed and checked."""

import io
import struct
from typing import NamedTuple

import numpy as np
import zstandard
from zlib_ng.zlib_ng import crc32  # With zlib's, reading takes 30 to 50% longer.

from contact_rig.errors import BagError
from contact_rig.messages.message import Bytes
from contact_rig_data.bags.mcap_records import CHUNK, PREFIX, Run

HEAD_BYTES = 96
_HEAD, _LENGTH = struct.Struct("<BQQQQII"), struct.Struct("<Q")


class Chunk(NamedTuple):
    """The head of a chunk record. Its ``stored`` bytes begin ``skip`` bytes into the record."""

    start_ns: int
    end_ns: int
    size: int
    crc: int
    compression: str
    skip: int
    stored: int

    @classmethod
    def parse(cls, head: bytes) -> "Chunk | None":
        """The chunk whose record begins with ``head``, if its lengths agree."""
        try:
            opcode, length, start_ns, end_ns, size, crc, letters = _HEAD.unpack_from(head)
            (stored,) = _LENGTH.unpack_from(head, _HEAD.size + letters)
        except struct.error:
            return None
        skip = _HEAD.size + letters + _LENGTH.size
        if opcode != CHUNK or skip + stored != PREFIX.size + length:
            return None
        compression = head[_HEAD.size : _HEAD.size + letters].decode("utf-8", "replace")
        size = size if compression else stored
        return cls(start_ns, end_ns, size, crc, compression, skip, stored)


class RunReader:
    """Reads the runs of one open file."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._zstd = zstandard.ZstdDecompressor()
        self._spare = np.empty(0, np.uint8)

    def room(self, size: int) -> Bytes:
        """A buffer: the one last given to ``reuse``, if that is large enough."""
        spare, self._spare = self._spare, np.empty(0, np.uint8)
        return spare if len(spare) >= size else np.empty(size + size // 8, np.uint8)

    def reuse(self, buffer: Bytes) -> None:
        """Take back a buffer that nothing needs. Fresh memory costs as much as decompressing."""
        self._spare = buffer

    def read(self, offset: int, length: int) -> bytes:
        """Bytes of the file; fewer at its end."""
        self._file.seek(offset)
        return self._file.read(length)

    def fill(self, run: Run, target: memoryview) -> tuple[int, bool]:
        """Put the run's records in ``target``. Returns their size, and whether they are cut."""
        if not run.chunked:
            self._file.seek(run.offset)
            return self._file.readinto(target), False
        where, chunk = f"the chunk at byte {run.offset}", self.chunk_at(run.offset)
        if chunk is None or chunk.skip + chunk.stored < run.length:
            raise BagError(f"{where} has a damaged head.")
        cut = chunk.skip + chunk.stored > run.length
        self._file.seek(run.offset + chunk.skip)
        try:
            size = self._decompress(chunk.compression, run.length - chunk.skip, target)
        except (zstandard.ZstdError, RuntimeError) as error:
            if cut:
                return 0, True
            raise BagError(f"{where} is damaged: {error}.") from error
        if not cut and size != chunk.size:
            raise BagError(f"{where} holds {size} bytes, and says {chunk.size}.")
        if not cut and chunk.crc and crc32(target) != chunk.crc:
            raise BagError(f"{where} fails its checksum.")
        return size, cut

    def chunk_at(self, offset: int) -> Chunk | None:
        """The chunk whose record begins at ``offset``, if one does."""
        return Chunk.parse(self.read(offset, HEAD_BYTES))

    def _decompress(self, compression: str, stored: int, target: memoryview) -> int:
        if not compression:
            return self._file.readinto(target[:stored])
        data = self._file.read(stored)
        if compression == "zstd":
            return self._zstd.stream_reader(data, read_across_frames=True).readinto(target)
        if compression != "lz4":
            raise BagError(f"a chunk uses the unknown compression '{compression}'.")
        import lz4.frame

        plain = lz4.frame.LZ4FrameDecompressor().decompress(data, len(target))
        target[: len(plain)] = plain
        return len(plain)
