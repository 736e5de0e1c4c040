"""Messages of numbers to one table, whatever mix of layouts they come in."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import follow
from contact_rig.messages.gather import Gather
from contact_rig.messages.layout import MAX_VALUES, Columns, Layout, Numbers
from contact_rig.messages.packed import Bytes, Offsets, Packed, gather
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.samples import Floats, Mask, Samples, Times

# A block may have this many values, or else one for each of its bytes.
MAX_CELLS = 1 << 25
# Layouts that are remembered, and that are sought through a whole block.
_MAX_GATHERS = 16


class Table(NamedTuple):
    """``own`` marks the rows that belong to the channel; None if all do."""

    stamps: Times
    values: Floats
    own: Mask | None = None
    malformed: int = 0


class Tabulator(RowDecoder):
    """Gives one row for each message, and keeps a channel's columns from block to block.

    Args:
        schema: The messages' type.
        field: The channel's path into them, if it has one.
        find_columns: Says where the columns lie in a message, or None if the message is for
            another channel. It is asked once for each layout.
        finish: What is done to each block afterwards.
    """

    def __init__(
        self,
        schema: Schema,
        field: str | None,
        find_columns: Callable[[Layout], Columns | None],
        finish: Callable[[Samples], Samples] | None = None,
    ) -> None:
        self._schema = schema
        self._field = field
        self._find_columns = find_columns
        self._finish = finish
        self._index: dict[str, int] = {}
        self._gathers: list[Gather] = []
        self._columns: tuple[str, ...] = ()

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        table = self._table(messages)
        self.malformed += table.malformed
        samples = Samples(table.stamps, table.stamps, received, table.values, self._columns)
        if table.own is not None:
            samples = samples[table.own]
        return self._finish(samples) if self._finish else samples

    def _table(self, messages: Sequence[bytes]) -> Table:
        if not self._gathers and len(messages):
            with suppress(MalformedError):  # It is counted below.
                self._gather_for(messages[0])
        usual = self._gathers[0] if self._gathers and len(messages) else None
        rows = _rows(messages, usual.length) if usual and not usual.foreign else None
        if usual and rows is not None and usual.matches_all(rows):
            self._check_size(len(rows), rows.size)
            return Table(*usual.read(rows, len(self._index)))
        return self._mixed(Packed.of(messages))

    def _mixed(self, messages: Packed) -> Table:
        groups, malformed = self._group(messages)
        stamps, own = np.zeros(len(messages), np.int64), np.ones(len(messages), bool)
        values = np.full((len(messages), len(self._index)), np.nan)
        for rows, own_rows, part in groups:
            stamps[rows], own[rows] = part.stamps, own_rows
            values[rows, : part.values.shape[1]] = part.values
        return Table(stamps, values, None if own.all() else own, malformed)

    def _group(self, messages: Packed) -> tuple[list[tuple[Offsets, bool, Table]], int]:
        """Take layouts in order of first appearance, so that block size never orders columns."""
        groups: list[tuple[Offsets, bool, Table]] = []
        waiting, malformed, first = bytearray(b"\1") * len(messages), 0, -1
        mask, size = np.frombuffer(waiting, bool), int(messages.lengths.sum())
        self._check_size(len(messages), size)
        while (first := waiting.find(1, first + 1)) >= 0:
            try:
                found = self._gather_for(messages[first])
            except MalformedError:
                malformed += 1
                continue
            self._check_size(len(messages), size)
            alike = np.array([first])
            if len(groups) < _MAX_GATHERS:
                alike = np.flatnonzero(mask & (messages.lengths == found.length))
            rows = gather(messages.buffer, messages.starts[alike], found.length)
            if not found.matches_all(rows):
                same = found.matches(rows)
                alike, rows = alike[same], rows[same]
            mask[alike] = False
            groups.append((alike, not found.foreign, Table(*found.read(rows, len(self._index)))))
        return groups, malformed

    def _check_size(self, count: int, size: int) -> None:
        width = len(self._index)
        if width > MAX_VALUES or count * width > max(MAX_CELLS, size):
            raise ChannelError(
                f"its messages have {width} different values between them, which is too many."
            )

    def _gather_for(self, data: bytes) -> Gather:
        for known in self._gathers:
            if (rows := _rows([data], known.length)) is not None and known.matches_all(rows):
                return known
        layout = Layout(self._schema, data)
        own_columns = self._checked_columns(layout)
        columns = own_columns or {}
        for name in columns:
            self._index.setdefault(name, len(self._index))
        self._columns = tuple(self._index)
        found = Gather(layout, data, columns, self._index, self._inner_message(layout))
        found.foreign = own_columns is None
        self._gathers = [found, *self._gathers[: _MAX_GATHERS - 1]]
        return found

    def _checked_columns(self, layout: Layout) -> Columns | None:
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
            raise self._unusual() from error
        numbers = (columns or {}).values()
        if not all(n is None or (isinstance(n, Numbers) and len(n) == 1) for n in numbers):
            raise self._unusual()
        return columns

    def _unusual(self) -> ChannelError:
        return ChannelError(f"its definition of {self._schema.msgtype} has fields of other types.")

    def _inner_message(self, layout: Layout) -> dict[str, Any] | None:
        """The one message that the field path leads to, which may have a stamp of its own."""
        items = [end.item for end in follow(layout.tree, self._field)] if self._field else []
        return items[0] if len(items) == 1 and isinstance(items[0], dict) else None


def _rows(messages: Sequence[bytes], length: int) -> Bytes | None:
    """(N, length) bytes, if every message is that long."""
    if isinstance(messages, Packed):
        return messages.rows(length)
    if set(map(len, messages)) != {length}:
        return None
    return np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), length)
