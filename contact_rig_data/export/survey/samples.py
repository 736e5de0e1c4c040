"""Prepares a bag's samples for the export. Surveying and making frames must do this alike.

Three things happen to a block of samples. *Strays*, whose stamps are far from when they were
received, are left out by ``find_strays``. The rest become one row for each sample. Last, rows
that ``check`` found bad are masked: they keep their times, but lose their values.

In the shapes below, N counts samples and K counts columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.sound import expand_sound
from contact_rig.rig import Rig
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig.spans import Spans, covered, merged, spans_of

Indices = NDArray[np.intp]

Checksum = NDArray[np.uint64]
"""(3,): the number of samples, and two sums. Those of separate blocks add up."""

# A dataset holds float32, in which a larger value would become infinite.
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class RowMaker:
    """Turns a bag's blocks, without their strays and in order, into one row for each sample."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._latest_sound_ns: dict[str, int] = {}

    def rows(self, name: str, samples: Samples) -> Samples:
        """Return the rows of the next block of the channel ``name``.

        A value that float32 cannot hold becomes NaN. ``stamp_ns`` of the result is each sample's
        own time, and ``time_ns`` puts the rows in order. They differ only for audio, whose messages
        may overlap in time and must not be shuffled together.
        """
        is_sound = self._rig.channels[name].spec.is_sound
        if is_sound:
            samples = expand_sound(samples)
        order_ns = samples.time_ns
        if is_sound and len(samples):
            earlier_ns = self._latest_sound_ns.get(name, order_ns[0])
            order_ns = np.maximum(np.maximum.accumulate(order_ns), earlier_ns)
            self._latest_sound_ns[name] = int(order_ns[-1])
        values = samples.values
        too_large = np.abs(values) > _LARGEST_FLOAT32
        if too_large.any():
            values = np.where(too_large, np.nan, values)
        return replace(samples, time_ns=order_ns, stamp_ns=samples.time_ns, values=values)


@dataclass(frozen=True)
class BadSpans:
    """The stretches of time in which ``check`` found one channel's samples bad.

    Attributes:
        spans: The start and the end of each, in order and apart. The end is not in it. They are
            plain numbers, so that all of them appear in the name of an episode's finished part.
    """

    spans: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, spans: Spans) -> "BadSpans":
        """Make them from (M, 2) starts and ends, which may overlap and be in any order."""
        return cls(tuple((start, end) for start, end in merged(spans).tolist()))

    def __bool__(self) -> bool:
        return bool(self.spans)

    def overlapping(self, start_ns: int, end_ns: int) -> "BadSpans":
        """Return those that reach into the time from ``start_ns`` to ``end_ns``."""
        near = [span for span in self.spans if span[1] > start_ns and span[0] < end_ns]
        return BadSpans(tuple(near))

    def cover(self, times: Times) -> Mask:
        """Return which of the times lie in one of them."""
        return covered(times, spans_of(self.spans))

    def masked(self, rows: Samples) -> Samples:
        """Return the same rows, with NaN for the numbers and None for the image of each bad one."""
        if not self.spans:
            return rows
        bad = self.cover(rows.time_ns)
        if not bad.any():
            return rows
        values = np.where(bad[:, None], np.nan, rows.values)
        payloads = tuple(None if bad[row] else each for row, each in enumerate(rows.payloads))
        return replace(rows, values=values, payloads=payloads)


def values_in_order(samples: Samples, columns: Sequence[str]) -> Floats:
    """Return (N, len(columns)) values by name, with NaN in the columns that ``samples`` lacks."""
    if samples.columns == tuple(columns):
        return samples.values
    index_of = {name: index for index, name in enumerate(samples.columns)}
    padded = np.column_stack([samples.values, np.full(len(samples), np.nan)])
    return padded[:, [index_of.get(name, -1) for name in columns]]


class ColumnSet(NamedTuple):
    """Columns that have their values in the same rows, and so share a timeline.

    Attributes:
        has_value: (N,) which rows those are. There may be none.
        columns: The columns' indices.
    """

    has_value: Mask
    columns: Indices


def column_sets(values: Floats) -> list[ColumnSet]:
    """Group the columns of (N, K) values by the rows in which they are not NaN.

    There is usually one group. There are more if different messages on a topic have different
    joints, as when an arm and its gripper publish at their own rates.
    """
    has_value = ~np.isnan(values)
    if has_value.all():
        return [ColumnSet(np.ones(len(values), bool), np.arange(values.shape[1]))]
    by_pattern: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(has_value, axis=0).T):
        by_pattern.setdefault(pattern.tobytes(), []).append(column)
    return [ColumnSet(has_value[:, same[0]], np.array(same)) for same in by_pattern.values()]


def empty_checksum() -> Checksum:
    """Return the checksum of no samples."""
    return np.zeros(3, np.uint64)


def checksum(time_ns: Times, values: Floats) -> Checksum:
    """Sum up (N,) times and (N, K) values, such that the order of rows and columns does not matter.

    The values count by their bits as float32, with NaN as zero, because that is how a dataset
    holds them. The sums wrap round.
    """
    as_stored = np.nan_to_num(values.astype(np.float32))
    row_bits = as_stored.view(np.uint32).sum(axis=1, dtype=np.uint64)
    times = time_ns.astype(np.uint64)
    # Weighing each row by its time shows a value at the wrong time. An odd weight loses no bits.
    weighted = row_bits * (times | np.uint64(1))
    return np.array([len(times), times.sum(), weighted.sum()], np.uint64)
