"""Which samples of a bag count, and in what order: the same when surveying and when framing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.sound import expand_sound
from contact_rig.rig import Rig
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig_data.checks.measure.strays import BagOpening, find_strays

_LARGEST = float(np.finfo(np.float32).max)


class Intake:
    """A stray is stamped further than the leeway from where its receipt puts it."""

    def __init__(self, rig: Rig, start: BagOpening) -> None:
        self._rig, self._start = rig, start
        self._reach: dict[str, int] = {}

    def strays(self, name: str, samples: Samples) -> Mask:
        """Which rows of a block to leave out."""
        return find_strays(self._rig, self._start, name, samples)

    def rows(self, name: str, samples: Samples) -> Samples:
        """A block without strays, as one row per sample, with NaN for what float32 cannot hold.

        ``time_ns`` of the result orders the rows, and ``stamp_ns`` is each sample's own time. They
        differ only for audio, whose blocks may overlap in time and must not be shuffled together.
        """
        is_audio = self._rig.channels[name].spec.is_sound
        samples = expand_sound(samples) if is_audio else samples
        order, values = samples.time_ns, samples.values
        if is_audio and len(samples):
            order = np.maximum(np.maximum.accumulate(order), self._reach.get(name, order[0]))
            self._reach[name] = int(order[-1])
        if (wild := np.abs(values) > _LARGEST).any():
            values = np.where(wild, np.nan, values)
        return replace(samples, time_ns=order, stamp_ns=samples.time_ns, values=values)


def in_order(samples: Samples, columns: Sequence[str]) -> Floats:
    """(N, len(columns)) values by name, NaN for the columns that ``samples`` lacks."""
    if samples.columns == tuple(columns):
        return samples.values
    index = {name: i for i, name in enumerate(samples.columns)}
    padded = np.column_stack([samples.values, np.full(len(samples), np.nan)])
    return padded[:, [index.get(name, -1) for name in columns]]


def timelines(values: Floats) -> list[tuple[Mask, NDArray[np.intp]]]:
    """The rows and the columns of each group of columns that are known in the same rows."""
    known = ~np.isnan(values)
    if known.all():
        return [(np.ones(len(values), bool), np.arange(values.shape[1]))]
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(known, axis=0).T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    return [(known[:, columns[0]], np.array(columns)) for columns in groups.values()]


def checksum(time_ns: Times, values: Floats) -> NDArray[np.uint64]:
    """A count and two sums that do not depend on the order of rows or columns, or on blocks."""
    bits = np.nan_to_num(values.astype(np.float32)).view(np.uint32).sum(axis=1, dtype=np.uint64)
    times = time_ns.astype(np.uint64)
    return np.array([len(times), times.sum(), (bits * (times | np.uint64(1))).sum()], np.uint64)
