"""A channel's value between two samples."""

from collections.abc import Mapping

import numpy as np

from contact_rig.blending import blend
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats
from contact_rig_sync.align.buffer import Buffer
from contact_rig_sync.align.frame import Status
from contact_rig_sync.validity.gaps import CATCH_UP_NS, LongInterval

Point = tuple[int, float]
"""The time and the value of one joint's sample. The value of an unusable one is NaN."""


def between(buffer: Buffer, after: int, time_ns: int, spec: KindSpec) -> Floats:
    """The value between samples ``after - 1`` and ``after``, by the rules of ``blend``."""
    weight = (time_ns - buffer.time[after - 1]) / (buffer.time[after] - buffer.time[after - 1])
    return blend(buffer.columns, buffer.values[after - 1], buffer.values[after], weight, spec)


class JointTimelines:
    """A timeline for each column, for topics on which publishers each give some of the joints.

    Waiting for the slowest joint would delay every frame. Where its next sample has not
    arrived, its last one stands for as long as that would be no gap. A command's sample stands
    until the next, and nothing is interpolated.
    """

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self._last: dict[int, Point] = {}

    def fill(
        self,
        buffer: Buffer,
        rows: range,
        time_ns: int,
        value: Floats,
        holes: Mapping[str, LongInterval],
        standing_ns: Mapping[str, int],
    ) -> Status:
        """Fill what ``value`` lacks from each column's own samples in ``rows`` and before.

        Args:
            holes: By column, the gap that ``time_ns`` lies in.
            standing_ns: By column, how long a sample stands until the next has come.

        Returns:
            The channel's status in the frame.
        """
        known = np.isfinite(buffer.values[rows.start : rows.stop])
        needed = self._spec.needed_columns(buffer.columns)
        statuses = {Status.OK}
        for column in np.flatnonzero(~np.isfinite(value)).tolist():
            name = buffer.columns[column]
            own_rows = (np.flatnonzero(known[:, column]) + rows.start).tolist()
            last, following = self._neighbours(buffer, own_rows, column, time_ns)
            value[column] = np.nan
            failure = Status.GAP
            if last is None or (name in holes and not holes[name].is_covered(time_ns)):
                pass
            elif following and name not in holes:
                value[column] = self._between(name, last, following, time_ns)
            elif following or time_ns - last[0] <= standing_ns[name]:
                value[column] = last[1]
            elif standing_ns[name] and time_ns - last[0] <= CATCH_UP_NS:
                failure = Status.LATE  # Its publisher's next sample may only be late.
            if name in needed and np.isnan(value[column]):
                statuses.add(failure)
        return Status.GAP if Status.GAP in statuses else max(statuses)

    def _neighbours(
        self, buffer: Buffer, rows: list[int], column: int, time_ns: int
    ) -> tuple[Point | None, Point | None]:
        """A column's last sample up to a time and its first one after, among its own ``rows``."""

        def point(row: int) -> Point:
            return buffer.time[row], np.nan if buffer.reasons[row] else buffer.values[row, column]

        time_of = buffer.time.__getitem__
        past = [row for row in reversed(rows) if time_of(row) <= time_ns]
        future = [row for row in rows if time_of(row) > time_ns]
        if past:
            self._last[column] = point(max(past, key=time_of))
        last = self._last.get(column)
        following = point(min(future, key=time_of)) if future else None
        return last if last and last[0] <= time_ns else None, following

    def _between(self, name: str, last: Point, following: Point, time_ns: int) -> float:
        if self._spec.between_samples == "held" or last[0] == time_ns:
            return last[1]
        weight = (time_ns - last[0]) / (following[0] - last[0])
        ends = np.array([[last[1]], [following[1]]])
        return float(blend((name,), ends[0], ends[1], weight, self._spec)[0])
