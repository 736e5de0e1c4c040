"""Messages of numbers to one table, whatever mix of layouts they come in."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.columns import COLUMNS, Columns
from contact_rig.messages.gather import Gather
from contact_rig.messages.hands import is_of_another
from contact_rig.messages.layout import MAX_VALUES, Layout, Numbers
from contact_rig.messages.packed import Bytes, Offsets, Packed, gather
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.taxels import Grid, taxel_columns
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Times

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


class Tabulator:
    """Keeps a channel's ``columns`` and ``grid`` from one block to the next."""

    def __init__(self, channel: Channel, schema: Schema) -> None:
        self._channel, self._schema = channel, schema
        self._index: dict[str, int] = {}
        self._gathers: list[Gather] = []
        self.columns: tuple[str, ...] = ()
        self.grid: Grid | None = None

    def table(self, messages: Sequence[bytes]) -> Table:
        """One row for each message."""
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
        try:
            of_another = is_of_another(layout, self._channel)
            columns = {} if of_another else self._columns(layout)
        except KeyError as error:
            raise ChannelError(f"its {self._schema.msgtype} has no field {error}.") from error
        except (TypeError, AttributeError, ValueError, IndexError) as error:
            raise self._unusual() from error
        if not all(n is None or (isinstance(n, Numbers) and len(n) == 1) for n in columns.values()):
            raise self._unusual()
        for name in columns:
            self._index.setdefault(name, len(self._index))
        self.columns = tuple(self._index)
        found = Gather(layout, data, columns, self._index)
        found.foreign = of_another or bool(self._channel.joints and not found.width)
        self._gathers = [found, *self._gathers[: _MAX_GATHERS - 1]]
        return found

    def _unusual(self) -> ChannelError:
        return ChannelError(f"its definition of {self._schema.msgtype} has fields of other types.")

    def _columns(self, layout: Layout) -> Columns:
        if self._channel.kind != "tactile":
            return COLUMNS[self._channel.spec.quantity](layout, self._channel)
        columns, grid = taxel_columns(layout, self._channel)
        if self.grid not in (None, grid):
            raise MalformedError(f"The taxel grid changed from {self.grid} to {grid}.")
        self.grid = grid
        return columns


def _rows(messages: Sequence[bytes], length: int) -> Bytes | None:
    """(N, length) bytes, if every message is that long."""
    if isinstance(messages, Packed):
        return messages.rows(length)
    if set(map(len, messages)) != {length}:
        return None
    return np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), length)
