"""A TFRecord file of one ``tf.train.Example``, written and read a block at a time.

A record is its length, a checksum of that length, its content, and a checksum of the content.
The content is an Example: a map from each key to a list of strings, floats or integers. That list
holds the values of the whole episode, so each key's values are first spooled to a file.
"""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.rlds.protobuf import (
    field_header,
    parse_varints,
    read_field_header,
    varints,
)

# The numbers of the fields of a ``tf.train.Feature``, which holds one of these three lists.
_BYTES = 1
_FLOATS = 2
_INTEGERS = 3
# Files are copied and checked this many bytes at a time.
_BLOCK_BYTES = 1 << 20
# A record begins with its length in eight bytes, and their checksum in four.
_HEADER_BYTES = 12


class ExampleWriter:
    """Gathers the values of one Example in files in ``folder``. ``size`` counts their bytes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._spools: dict[str, tuple[int, Path]] = {}
        self.size = 0

    def add(self, key: str, values: list[bytes] | NDArray[Any]) -> None:
        """Append strings, floats (as float32), or integers and booleans (as int64)."""
        if isinstance(values, list):
            kind = _BYTES
            data = b"".join(field_header(1, len(each)) + each for each in values)
        elif values.dtype.kind == "f":
            kind = _FLOATS
            data = values.astype("<f4").tobytes()
        else:
            kind = _INTEGERS
            data = varints(values)
        if key not in self._spools:
            self._spools[key] = (kind, self._folder / str(len(self._spools)))
        _, spool = self._spools[key]
        with spool.open("ab") as file:
            self.size += file.write(data)

    def save(self, path: Path) -> None:
        """Write the record, and remove the spools."""
        heads = {
            spool: _entry_head(key, kind, spool.stat().st_size)
            for key, (kind, spool) in self._spools.items()
        }
        size = self.size + sum(map(len, heads.values()))
        start = field_header(1, size)
        length = struct.pack("<Q", len(start) + size)
        crc = google_crc32c.value(start)
        with path.open("wb") as record:
            record.write(length + _stored_checksum(google_crc32c.value(length)) + start)
            for spool, head in heads.items():
                for block in _drain(head, spool):
                    record.write(block)
                    crc = google_crc32c.extend(crc, block)
            record.write(_stored_checksum(crc))


class ExampleReader:
    """Reads each key's values from an open record, in order. Damage raises ``ValueError``."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        # For each key, the offsets in the file between which its unread values lie.
        self._unread: dict[str, tuple[int, int]] = {}
        end = _HEADER_BYTES + _checked_length(file)
        file.seek(_HEADER_BYTES)
        read_field_header(file)  # The Example's map.
        while file.tell() < end:
            _, entry_bytes = read_field_header(file)
            stop = file.tell() + entry_bytes
            _, key_bytes = read_field_header(file)
            key = file.read(key_bytes).decode()
            read_field_header(file)  # The entry's Feature.
            kind, _ = read_field_header(file)
            if kind != _BYTES:
                read_field_header(file)  # Numbers are packed into one field.
            self._unread[key] = file.tell(), stop
            file.seek(stop)

    def string(self, key: str) -> bytes:
        """Return a key's next string."""
        start, stop = self._unread[key]
        self._file.seek(start)
        _, size = read_field_header(self._file)
        self._unread[key] = self._file.tell(), stop
        return self._take(key, size)

    def numbers(self, key: str, count: int, dtype: str) -> NDArray[Any]:
        """Return a key's next ``count`` numbers, as a flat array of ``dtype``."""
        if np.dtype(dtype).kind == "f":
            return np.frombuffer(self._take(key, 4 * count), "<f4").astype(dtype)
        start, stop = self._unread[key]
        data = self._take(key, min(10 * count, stop - start))  # A varint has up to ten bytes.
        values, used = parse_varints(data, count)
        self._unread[key] = start + used, stop
        return values.astype(dtype)

    def unread(self) -> list[str]:
        """Return the keys that have values left."""
        return [key for key, (start, stop) in self._unread.items() if start < stop]

    def _take(self, key: str, size: int) -> bytes:
        start, stop = self._unread[key]
        if start + size > stop:
            raise ValueError(f"{key} has too few values")
        self._unread[key] = start + size, stop
        self._file.seek(start)
        return self._file.read(size)


def _entry_head(key: str, kind: int, size: int) -> bytes:
    """Return the headers before ``size`` bytes of values: the map's entry, Feature and list."""
    head = b"" if kind == _BYTES else field_header(1, size)
    for number in (kind, 2):
        head = field_header(number, len(head) + size) + head
    head = field_header(1, len(key.encode())) + key.encode() + head
    return field_header(1, len(head) + size) + head


def _drain(head: bytes, spool: Path) -> Iterator[bytes]:
    """Yield ``head`` and then the blocks of the spool, and delete the spool."""
    yield head
    with spool.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")
    spool.unlink()


def _stored_checksum(crc: int) -> bytes:
    """Return a CRC-32C as TFRecord stores it: rotated, and with a constant added."""
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _checked_length(file: BinaryIO) -> int:
    """Return the length of the record's content, after verifying both of its checksums."""
    head = file.read(_HEADER_BYTES)
    length = int.from_bytes(head[:8], "little")
    if head[8:] != _stored_checksum(google_crc32c.value(head[:8])):
        raise ValueError("its length is damaged")
    crc = 0
    for done in range(0, length, _BLOCK_BYTES):
        crc = google_crc32c.extend(crc, file.read(min(_BLOCK_BYTES, length - done)))
    if file.read(5) != _stored_checksum(crc):  # A fifth byte would be one too many.
        raise ValueError("its checksum is wrong")
    return length
