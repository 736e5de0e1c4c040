"""A channel's value between two samples."""

from itertools import pairwise

import numpy as np

from contact_rig.blending import blend
from contact_rig.samples import Floats
from contact_rig_sync.align.buffer import Buffer

# An interval this much longer than the usual one has lost a sample.
GAP_FACTOR = 1.5


def between(buffer: Buffer, after: int, time_ns: int) -> Floats:
    """The value between samples ``after - 1`` and ``after``, by the rules of ``blend``."""
    weight = (time_ns - buffer.time[after - 1]) / (buffer.time[after] - buffer.time[after - 1])
    return blend(buffer.columns, buffer.values[after - 1], buffer.values[after], weight)


class JointTimelines:
    """A timeline for each column, for topics on which publishers each give some of the joints.

    Waiting for the slowest joint would delay every frame. Where its next sample has not
    arrived, its last one stands for as long as the joint's own sample interval. With
    ``hold``, as for a command, a sample stands until the next and nothing is interpolated.
    """

    def __init__(self, hold: bool = False) -> None:
        self._hold = hold
        self._recent: dict[int, list[tuple[int, float]]] = {}

    def fill(self, buffer: Buffer, rows: range, time_ns: int, value: Floats) -> None:
        """Fill the NaN in ``value`` from each column's own samples in ``rows`` and before."""
        table, times = buffer.values[rows.start : rows.stop], buffer.time[rows.start : rows.stop]
        known = ~np.isnan(table)
        for column in np.flatnonzero(np.isnan(value)).tolist():
            points = dict(self._recent.get(column, ()))
            for row in np.flatnonzero(known[:, column]).tolist():
                points[times[row]] = table[row, column]
            past = sorted(point for point in points.items() if point[0] <= time_ns)[-4:]
            future = min((point for point in points.items() if point[0] > time_ns), default=None)
            self._recent[column] = past
            value[column] = _from_points(past, future, time_ns, self._hold)


def _from_points(
    past: list[tuple[int, float]], future: tuple[int, float] | None, time_ns: int, hold: bool
) -> float:
    if not past:
        return np.nan
    last_ns, last = past[-1]
    intervals = sorted(later[0] - earlier[0] for earlier, later in pairwise(past)) or [0]
    limit_ns = GAP_FACTOR * intervals[(len(intervals) - 1) // 2]
    if future and (len(past) == 1 or future[0] - last_ns <= limit_ns):
        if hold:
            return last
        return last + (future[1] - last) * (time_ns - last_ns) / (future[0] - last_ns)
    return last if time_ns - last_ns <= (0 if future else limit_ns) else np.nan
