"""Decode a block of messages into one table, with a row for each message.

This is the decoder of most quantities. It is given one function, which says where each column
lies in a message, and does the rest with the fast reader of ``layout.py``.

Usually a whole block has the layout that was learnt last, and is read in one step. Otherwise, as
when two publishers share a topic or a message is damaged, the block is split up. The first message
that is still unread gives a layout, all unread messages of that layout are read together, and so
on. Layouts are thus met in the order of their first message, so the order of the columns does not
depend on how the messages were divided into blocks.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import follow_path, only_message
from contact_rig.messages.layout import (
    MAX_VALUES,
    ColumnLocations,
    LayoutReader,
    MessageLayout,
    NumberLocation,
)
from contact_rig.messages.message import Bytes, Offsets, PackedMessages, gather_bytes
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.samples import Floats, Mask, Samples, Times

# A block's table may have this many cells (256 MiB), or one for each byte of the block if that is
# more. Messages that each bring new columns could otherwise fill the memory. Chosen by judgement.
_MAX_CELLS = 1 << 25
# How many layouts are remembered, and how many are sought through a whole block. After that,
# messages are read singly, so that many layouts do not take quadratic time. Chosen by judgement.
_MAX_LAYOUTS = 16


class _KnownLayout(NamedTuple):
    """A layout's reader. ``is_own`` is False if its messages are for another channel."""

    reader: LayoutReader
    is_own: bool


class _LayoutGroup(NamedTuple):
    """The K messages of a block that share one layout, after they have been read.

    Attributes:
        indices: (K,) their places in the block.
        is_own: Whether they are for this channel.
        stamps_ns: (K,) their stamps.
        values: (K, C) for the C columns that were known when they were read.
    """

    indices: Offsets
    is_own: bool
    stamps_ns: Times
    values: Floats


class _DecodedBlock(NamedTuple):
    """A row for each of N messages.

    Attributes:
        stamps_ns: (N,) their stamps.
        values: (N, C) for all C columns so far.
        is_own: (N,) which messages are for this channel. None if all are.
        malformed: How many messages were damaged.
    """

    stamps_ns: Times
    values: Floats
    is_own: Mask | None = None
    malformed: int = 0


class TableDecoder(RowDecoder):
    """Gives one row for each message. A damaged message gives a row of NaN with no stamp.

    Columns keep their places from block to block, and new ones are added at the end.

    Args:
        schema: The messages' type.
        field: The channel's path into the messages, if it has one.
        find_columns: Says where the columns lie in a message, or returns None if the message is
            for another channel on the same topic. It is called once for each layout.
        finish: Changes each block of samples afterwards, if that is needed.
    """

    def __init__(
        self,
        schema: Schema,
        field: str | None,
        find_columns: Callable[[MessageLayout], ColumnLocations | None],
        finish: Callable[[Samples], Samples] | None = None,
    ) -> None:
        self._schema = schema
        self._field = field
        self._find_columns = find_columns
        self._finish = finish
        self._column_indices: dict[str, int] = {}
        self._column_names: tuple[str, ...] = ()
        self._layouts: list[_KnownLayout] = []  # The newest is first.

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return a row for each message, except for those that are for another channel."""
        block = self._read_uniform_block(messages)
        if block is None:
            block = self._read_mixed_block(PackedMessages.of(messages))
        self.malformed += block.malformed
        stamps_ns = block.stamps_ns
        samples = Samples(stamps_ns, stamps_ns, receive_ns, block.values, self._column_names)
        if block.is_own is not None:
            samples = samples[block.is_own]
        return self._finish(samples) if self._finish else samples

    def _read_uniform_block(self, messages: Sequence[bytes]) -> _DecodedBlock | None:
        """Read the block in one step. Return None unless all of it has the newest layout."""
        if not len(messages):
            return None
        if not self._layouts:
            with suppress(MalformedError):  # It is counted when the block is read as a mixed one.
                self._layout_of(messages[0])
        if not self._layouts or not self._layouts[0].is_own:
            return None
        reader = self._layouts[0].reader
        rows = _stack(messages, reader.length)
        if rows is None or not reader.matches_all(rows):
            return None
        self._check_table_size(len(rows), rows.size)
        return _DecodedBlock(*reader.read(rows, len(self._column_indices)))

    def _read_mixed_block(self, messages: PackedMessages) -> _DecodedBlock:
        """Read the block layout by layout, and put the rows back in the messages' order."""
        groups, malformed = self._read_by_layout(messages)
        stamps_ns = np.zeros(len(messages), np.int64)
        values = np.full((len(messages), len(self._column_indices)), np.nan)
        is_own = np.ones(len(messages), bool)
        for group in groups:
            stamps_ns[group.indices] = group.stamps_ns
            values[group.indices, : group.values.shape[1]] = group.values
            is_own[group.indices] = group.is_own
        return _DecodedBlock(stamps_ns, values, None if is_own.all() else is_own, malformed)

    def _read_by_layout(self, messages: PackedMessages) -> tuple[list[_LayoutGroup], int]:
        """Return the groups of messages that share a layout, and how many messages are damaged."""
        groups: list[_LayoutGroup] = []
        malformed = 0
        block_bytes = int(messages.lengths.sum())
        self._check_table_size(len(messages), block_bytes)
        # Two views of the same flags. The bytearray finds the next unread message without
        # scanning the whole block, and the array clears many flags at once.
        unread_flags = bytearray(b"\1") * len(messages)
        is_unread = np.frombuffer(unread_flags, bool)
        first = -1
        while (first := unread_flags.find(1, first + 1)) >= 0:
            try:
                reader, is_own = self._layout_of(messages[first])
            except MalformedError:
                malformed += 1
                continue
            self._check_table_size(len(messages), block_bytes)  # It may have brought new columns.
            if len(groups) < _MAX_LAYOUTS:
                indices = np.flatnonzero(is_unread & (messages.lengths == reader.length))
            else:
                indices = np.array([first])
            rows = gather_bytes(messages.buffer, messages.starts[indices], reader.length)
            if not reader.matches_all(rows):
                has_layout = reader.matches(rows)
                indices = indices[has_layout]
                rows = rows[has_layout]
            is_unread[indices] = False
            stamps_ns, values = reader.read(rows, len(self._column_indices))
            groups.append(_LayoutGroup(indices, is_own, stamps_ns, values))
        return groups, malformed

    def _check_table_size(self, message_count: int, block_bytes: int) -> None:
        column_count = len(self._column_indices)
        if column_count > MAX_VALUES or message_count * column_count > max(_MAX_CELLS, block_bytes):
            raise ChannelError(
                f"its messages have {column_count} different values between them, which is too "
                "many."
            )

    def _layout_of(self, data: bytes) -> _KnownLayout:
        """Recognise a message's layout, or learn it. Raise ``MalformedError`` if it is damaged."""
        for known in self._layouts:
            rows = _stack([data], known.reader.length)
            if rows is not None and known.reader.matches_all(rows):
                return known
        learnt = self._learn_layout(data)
        self._layouts = [learnt, *self._layouts[: _MAX_LAYOUTS - 1]]
        return learnt

    def _learn_layout(self, data: bytes) -> _KnownLayout:
        """Walk one message, and add the columns that it is the first to have."""
        layout = MessageLayout(self._schema, data)
        own_columns = self._find_checked_columns(layout)
        columns = own_columns or {}
        for name in columns:
            self._column_indices.setdefault(name, len(self._column_indices))
        self._column_names = tuple(self._column_indices)
        # The field path may lead to a message that has a stamp of its own.
        inner_message = None
        if self._field:
            inner_message = only_message(follow_path(layout.tree, self._field))
        reader = LayoutReader(layout, columns, self._column_indices, inner_message)
        return _KnownLayout(reader, is_own=own_columns is not None)

    def _find_checked_columns(self, layout: MessageLayout) -> ColumnLocations | None:
        """Call ``find_columns``, and explain its failure on a message of an unexpected shape.

        So a ``find_columns`` function may index the tree with no checks of its own.
        """
        try:
            columns = self._find_columns(layout)
        except KeyError as error:
            if self._field:
                raise ChannelError(
                    f"the field path '{self._field}' leads to a message with no field {error}. "
                    "Lead it to a type that the channel's kind reads, or on to its numbers."
                ) from error
            raise ChannelError(f"its {self._schema.msgtype} has no field {error}.") from error
        except (TypeError, AttributeError, ValueError, IndexError) as error:
            raise self._wrong_types_error() from error
        for location in (columns or {}).values():
            is_one_number = isinstance(location, NumberLocation) and len(location) == 1
            if location is not None and not is_one_number:
                raise self._wrong_types_error()
        return columns

    def _wrong_types_error(self) -> ChannelError:
        return ChannelError(f"its definition of {self._schema.msgtype} has fields of other types.")


def _stack(messages: Sequence[bytes], length: int) -> Bytes | None:
    """Return the messages as (N, length) bytes, or None unless every one is that long."""
    if isinstance(messages, PackedMessages):
        return messages.rows(length)
    if set(map(len, messages)) != {length}:
        return None
    return np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), length)
