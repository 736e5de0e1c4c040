"""Serialised messages as they travel between bags, topics and decoders.

``Message`` is a single one. ``PackedMessages`` holds many in one buffer, so that numpy can read
them all at once, and no Python object has to be made for each.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]


class Message(NamedTuple):
    """One serialised message.

    Attributes:
        topic: The topic that it is on.
        time_ns: When a bag received it, or when a source sends it.
        data: Its bytes.
    """

    topic: str
    time_ns: int
    data: bytes


def gather_bytes(buffer: Bytes, starts: Offsets, width: int) -> Bytes:
    """Copy pieces of equal length out of a buffer.

    Args:
        buffer: The bytes to copy from.
        starts: (N,) the offset of each piece. Every piece must lie inside the buffer.
        width: The length of each piece in bytes.

    Returns:
        (N, width) bytes, with one piece in each row.
    """
    if not width or not len(starts):
        return np.empty((len(starts), width), np.uint8)
    # View the buffer as overlapping items of `width` bytes, one starting at every byte. Indexing
    # that view copies each piece in one step, rather than byte by byte.
    window_count = len(buffer) - width + 1
    windows: NDArray[Any] = np.ndarray(window_count, f"V{width}", buffer, 0, (1,))
    return windows[starts].view(np.uint8).reshape(-1, width)


class PackedMessages(Sequence[bytes]):
    """A sequence of serialised messages that all lie in one buffer.

    An integer index gives a copy of one message. A slice, a mask or an index array gives another
    ``PackedMessages`` that shares the buffer.

    Attributes:
        buffer: The bytes. It may hold other things between the messages, as a bag's chunk does.
        starts: (N,) the offset of each message in the buffer.
        lengths: (N,) the length of each message in bytes.
    """

    def __init__(self, buffer: Bytes, starts: Offsets, lengths: Offsets) -> None:
        self.buffer = buffer
        self.starts = starts
        self.lengths = lengths
        # True if the buffer holds these messages end to end, and nothing else.
        self._is_dense = False

    @classmethod
    def of(cls, messages: Sequence[bytes]) -> PackedMessages:
        """Pack messages into one buffer. Messages that are already packed are returned as is."""
        if isinstance(messages, PackedMessages):
            return messages
        lengths = np.fromiter(map(len, messages), np.int64, len(messages))
        buffer = np.frombuffer(b"".join(messages), np.uint8)
        return cls._from_dense(buffer, lengths)

    @classmethod
    def joined(cls, parts: Sequence[PackedMessages]) -> PackedMessages:
        """Copy the messages of all ``parts``, in order, into a buffer that holds nothing else."""
        if len(parts) == 1:
            return cls._from_dense(parts[0]._dense_copy(), parts[0].lengths)
        buffer = np.concatenate([part._dense_copy() for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls._from_dense(buffer, lengths)

    @classmethod
    def _from_dense(cls, buffer: Bytes, lengths: Offsets) -> PackedMessages:
        """Wrap a buffer that holds messages of these lengths end to end."""
        starts = lengths.cumsum() - lengths
        packed = cls(buffer, starts, lengths)
        packed._is_dense = True
        return packed

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, rows: int) -> bytes: ...
    @overload
    def __getitem__(self, rows: slice | NDArray[Any]) -> PackedMessages: ...
    def __getitem__(self, rows: int | slice | NDArray[Any]) -> bytes | PackedMessages:
        if isinstance(rows, slice | np.ndarray):
            return PackedMessages(self.buffer, self.starts[rows], self.lengths[rows])
        start = self.starts[rows]
        return self.buffer[start : start + self.lengths[rows]].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        # Chained `map` calls keep the whole loop in C, which a generator would not.
        ends = self.starts + self.lengths
        slices = map(slice, self.starts.tolist(), ends.tolist())
        views = map(self.buffer.data.__getitem__, slices)
        return map(bytes, views)

    @cached_property
    def length(self) -> int | None:
        """The length in bytes that all messages share. None if they differ, or there are none."""
        if len(self) and (self.lengths == self.lengths[0]).all():
            return int(self.lengths[0])
        return None

    def rows(self, length: int) -> Bytes | None:
        """Return the messages as (N, length) bytes, or None unless every one is that long."""
        if self.length != length:
            return None
        if self._is_dense:
            return self.buffer.reshape(len(self), length)
        return gather_bytes(self.buffer, self.starts, length)

    def _dense_copy(self) -> Bytes:
        """Return the bytes of all messages, end to end."""
        if self.length is None:
            return np.frombuffer(b"".join(self), np.uint8)
        return gather_bytes(self.buffer, self.starts, self.length).ravel()
