"""The values of joints that come in different messages.

Several publishers may share a joint topic, each with some of the joints and at its own rate. The
two messages around a frame then lack some joints, and each of those is looked up on its own
timeline. Waiting for the slowest joint would delay every frame. So where a joint's next sample has
not arrived, its last one is held for as long as that would be no gap.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from contact_rig.blending import blend
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats
from contact_rig_sync.align.buffer import SampleBuffer
from contact_rig_sync.align.frame import Status
from contact_rig_sync.validity.gaps import CATCH_UP_NS, LongInterval


class _JointSample(NamedTuple):
    """One column's sample. The value of an unusable one is NaN."""

    time_ns: int
    value: float


class JointInterpolator:
    """Finds each column's value at a frame's time from that column's own samples.

    A command's sample is held until the next, and nothing is interpolated.
    """

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        # By column, its last sample up to a frame. The buffer may have dropped it since.
        self._last: dict[int, _JointSample] = {}

    def fill(
        self,
        buffer: SampleBuffer,
        rows: range,
        time_ns: int,
        value: Floats,
        holes: Mapping[str, LongInterval],
        covers_ns: Mapping[str, int],
    ) -> Status:
        """Fill in the columns that a frame's value lacks.

        Args:
            buffer: The channel's samples.
            rows: The indices of those that the frame may use.
            time_ns: The frame's time.
            value: (K,) the value so far. Entries that are not finite are replaced, in place, and
                are NaN if the column has no value.
            holes: By column, the interval around ``time_ns`` that is a gap or may yet be one.
            covers_ns: By column, how long a sample is held while the next has not arrived. A
                command that may pause has no entries, since its gaps are not followed.

        Returns:
            The channel's status: ``GAP`` if a needed column is in a gap, or else ``LATE`` if one
            is late, or else ``OK``.
        """
        known = np.isfinite(buffer.values[rows.start : rows.stop])
        needed = self._spec.needed_columns(buffer.columns)
        status = Status.OK
        for column in np.flatnonzero(~np.isfinite(value)).tolist():
            name = buffer.columns[column]
            own_rows = (np.flatnonzero(known[:, column]) + rows.start).tolist()
            before, after = self._neighbours(buffer, own_rows, column, time_ns)
            hole = holes.get(name)
            cover_ns = covers_ns.get(name, 0)

            value[column] = np.nan
            failure = Status.GAP
            if before is not None and (hole is None or hole.is_covered(time_ns)):
                age_ns = time_ns - before.time_ns
                if after is not None and hole is None:
                    value[column] = self._interpolate(name, before, after, time_ns)
                elif after is not None or age_ns <= cover_ns:
                    value[column] = before.value
                elif cover_ns and age_ns <= CATCH_UP_NS:
                    failure = Status.LATE  # Its publisher's next sample may only be late.
            if name in needed and np.isnan(value[column]) and status != Status.GAP:
                status = failure
        return status

    def _neighbours(
        self, buffer: SampleBuffer, own_rows: list[int], column: int, time_ns: int
    ) -> tuple[_JointSample | None, _JointSample | None]:
        """Return a column's last sample up to ``time_ns`` and its first after, or None for each."""
        times_ns = buffer.time_ns
        # Reversed, so that of samples with the same time the last to arrive is taken.
        past_rows = [row for row in reversed(own_rows) if times_ns[row] <= time_ns]
        if past_rows:
            self._last[column] = _sample(buffer, max(past_rows, key=times_ns.__getitem__), column)
        before = self._last.get(column)
        if before is not None and before.time_ns > time_ns:  # The clock has gone back since.
            before = None

        future_rows = [row for row in own_rows if times_ns[row] > time_ns]
        if not future_rows:
            return before, None
        return before, _sample(buffer, min(future_rows, key=times_ns.__getitem__), column)

    def _interpolate(
        self, name: str, before: _JointSample, after: _JointSample, time_ns: int
    ) -> float:
        """Return the value of the column ``name`` at a time between two of its samples."""
        if self._spec.between_samples == "held" or before.time_ns == time_ns:
            return before.value
        weight = (time_ns - before.time_ns) / (after.time_ns - before.time_ns)
        start = np.array([before.value])
        end = np.array([after.value])
        return float(blend((name,), start, end, weight, self._spec)[0])


def _sample(buffer: SampleBuffer, row: int, column: int) -> _JointSample:
    value = np.nan if buffer.reasons[row] else buffer.values[row, column]
    return _JointSample(buffer.time_ns[row], value)
