"""A block of consecutive samples from one channel: what every algorithm takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Samples:
    """N samples in the order they arrived, which is not always the order of their times.

    Columns are named ``field.item``: ``force.x``, ``position.elbow``, ``normal.3``. A channel
    may gain columns from one block to the next (a joint that appears late), always at the end.

    Attributes:
        time_ns: (N,) when each sample happened on the rig's clock, with latency removed.
        stamp_ns: (N,) raw header stamps; 0 where a message has none.
        receive_ns: (N,) receive times, on the same timeline as ``time_ns``.
        values: (N, len(columns)); NaN where a value is absent.
        columns: The name of each column.
        grid: Rows and columns of a taxel array.
        payloads: One ``Picture`` per image or one ``Sound`` per audio block; otherwise empty.
    """

    time_ns: Times
    stamp_ns: Times
    receive_ns: Times
    values: Floats
    columns: tuple[str, ...] = ()
    grid: tuple[int, int] | None = None
    payloads: tuple[Any, ...] = ()

    @classmethod
    def at(cls, time_ns: Any, values: Any, columns: Sequence[str] = (), **rest: Any) -> Samples:
        """Samples that were stamped and received at the instant they happened."""
        times = np.asarray(time_ns, np.int64)
        table = np.asarray(values, np.float64).reshape(len(times), len(columns))
        return cls(times, times, times, table, tuple(columns), **rest)

    def __len__(self) -> int:
        return len(self.time_ns)

    def __getitem__(self, rows: slice | Mask | Times) -> Samples:
        """The rows that a slice, a mask or an index array selects."""
        payloads = self.payloads
        if payloads:
            payloads = tuple(payloads[i] for i in np.arange(len(self))[rows])
        times = self.time_ns[rows], self.stamp_ns[rows], self.receive_ns[rows]
        return Samples(*times, self.values[rows], self.columns, self.grid, payloads)

    def names(self, field: str) -> list[str]:
        """The items of one field, such as the joint names of ``position``."""
        return [self.columns[i].partition(".")[2] for i in self._indices(field)]

    def field(self, field: str) -> Floats:
        """(N, K) values of one field; K is 0 if the channel lacks it."""
        return self.values[:, self._indices(field)]

    def with_times(self, time_ns: Times) -> Samples:
        """The same samples at other times."""
        rest = self.stamp_ns, self.receive_ns, self.values, self.columns, self.grid, self.payloads
        return Samples(time_ns, *rest)

    def _indices(self, field: str) -> list[int]:
        return [i for i, name in enumerate(self.columns) if name.partition(".")[0] == field]


EMPTY = Samples.at([], [])


def widen(values: Floats, width: int) -> Floats:
    """``values`` with NaN columns appended up to ``width``."""
    missing = width - values.shape[1]
    return np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan) if missing else values


def concatenate(blocks: Sequence[Samples]) -> Samples:
    """Consecutive blocks of one channel, joined. Columns that appear late are NaN before."""
    blocks = [block for block in blocks if len(block)]
    if len(blocks) <= 1:
        return blocks[0] if blocks else EMPTY
    last = blocks[-1]
    return Samples(
        np.concatenate([block.time_ns for block in blocks]),
        np.concatenate([block.stamp_ns for block in blocks]),
        np.concatenate([block.receive_ns for block in blocks]),
        np.concatenate([widen(block.values, len(last.columns)) for block in blocks]),
        last.columns,
        last.grid,
        tuple(payload for block in blocks for payload in block.payloads),
    )
