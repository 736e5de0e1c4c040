"""``Samples``: a block of consecutive samples from one channel.

Decoders produce these blocks and every algorithm takes them, live and offline alike. The aliases
for numpy arrays that the whole project uses are here too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]  # Nanoseconds; also used for arrays of indices.
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Samples:
    """N samples in the order they arrived, which is not always the order of their times.

    Columns are named ``group.item``, as in ``force.x``, ``position.elbow`` and ``normal.3``. The
    methods call a group a ``field``. A channel may gain columns from one block to the next, as
    when a joint appears late. New columns are always added at the end.

    Attributes:
        time_ns: (N,) when each sample happened on the rig's clock, with latency removed.
        stamp_ns: (N,) raw header stamps; 0 where a message has none.
        receive_ns: (N,) receive times, on the same timeline as ``time_ns``.
        values: (N, len(columns)); NaN where a value is absent.
        columns: The name of each column.
        grid: The numbers of rows and columns of a taxel array, if known.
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
        """Make samples that were stamped and received at the instant they happened.

        Args:
            time_ns: N times, as an array or a list.
            values: Anything that can be reshaped to (N, len(columns)).
            columns: The name of each column.
            **rest: ``grid`` and ``payloads``, if there are any.
        """
        times = np.asarray(time_ns, np.int64)
        table = np.asarray(values, np.float64).reshape(len(times), len(columns))
        return cls(times, times, times, table, tuple(columns), **rest)

    def __len__(self) -> int:
        return len(self.time_ns)

    def __getitem__(self, rows: slice | Mask | Times) -> Samples:
        """Return the rows that a slice, a mask or an array of indices selects."""
        payloads = self.payloads
        if payloads:
            payloads = tuple(payloads[index] for index in np.arange(len(self))[rows])
        return Samples(
            self.time_ns[rows],
            self.stamp_ns[rows],
            self.receive_ns[rows],
            self.values[rows],
            self.columns,
            self.grid,
            payloads,
        )

    def names(self, field: str) -> list[str]:
        """Return the items of one group of columns, such as the joint names of ``position``."""
        return [self.columns[index].partition(".")[2] for index in self._indices(field)]

    def field(self, field: str) -> Floats:
        """Return the (N, K) values of one group of columns. K is 0 if the channel lacks it."""
        return self.values[:, self._indices(field)]

    def with_times(self, time_ns: Times) -> Samples:
        """Return the same samples with other (N,) times. Stamps and receive times are kept."""
        return Samples(
            time_ns,
            self.stamp_ns,
            self.receive_ns,
            self.values,
            self.columns,
            self.grid,
            self.payloads,
        )

    def _indices(self, group: str) -> list[int]:
        """Return the indices of the columns that belong to ``group``."""
        return [index for index, name in enumerate(self.columns) if name.partition(".")[0] == group]


# A block with no samples and no columns.
EMPTY = Samples.at([], [])


def widen(values: Floats, width: int) -> Floats:
    """Pad (N, K) ``values`` to (N, width) with columns of NaN. ``width`` is at least K."""
    missing = width - values.shape[1]
    if not missing:
        return values
    return np.pad(values, ((0, 0), (0, missing)), constant_values=np.nan)


def concatenate(blocks: Sequence[Samples]) -> Samples:
    """Join consecutive blocks of one channel into one block.

    The result has the columns of the last block that has samples. A column that appeared late is
    NaN in the earlier rows. If no block has samples, the result is ``EMPTY``.
    """
    blocks = [block for block in blocks if len(block)]
    if not blocks:
        return EMPTY
    if len(blocks) == 1:
        return blocks[0]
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
