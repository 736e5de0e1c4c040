"""The path through a joint trajectory's points, as joint_trajectory_controller follows it."""

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND

# Rows are this close, so that holding them is as good as following the path.
_STEP_NS = MILLISECOND
# Points that are over a minute apart get rows that are further apart, which bounds the work.
_MAX_ROWS_BETWEEN_POINTS = 60_000


class Spline:
    """Positions are linear between two points, cubic if both have velocities, and quintic if both
    have accelerations too. Efforts are linear, and so are velocities that come without positions.

    Args:
        offsets_ns: (P,) each point's ``time_from_start``, strictly rising.
        position: (P, J) for J joints, with NaN where a point has none. So are the other three.
    """

    def __init__(
        self,
        offsets_ns: Times,
        position: Floats,
        velocity: Floats,
        acceleration: Floats,
        effort: Floats,
    ) -> None:
        self._offsets_ns = offsets_ns
        self._velocity = velocity
        self._effort = effort
        # Segment i leads from point i to the next. The last point has one of a single row.
        self._lengths_ns = np.append(np.diff(offsets_ns), 1)
        self._steps_ns = np.maximum(_STEP_NS, -(-self._lengths_ns // _MAX_ROWS_BETWEEN_POINTS))
        row_counts = -(-self._lengths_ns // self._steps_ns)
        self._first_rows = np.append(0, np.cumsum(row_counts))
        with np.errstate(invalid="ignore", over="ignore"):
            self._coefficients = _coefficients(self._lengths_ns, position, velocity, acceleration)

    @property
    def end_ns(self) -> int:
        """The offset of the last point."""
        return int(self._offsets_ns[-1])

    def row_offsets(self, from_ns: int, before_ns: int) -> Times:
        """The offsets of the rows in a range: one at each point, and every millisecond after it."""
        rows = np.arange(self._rows_before(from_ns), self._rows_before(before_ns))
        segments = np.searchsorted(self._first_rows, rows, side="right") - 1
        steps = rows - self._first_rows[segments]
        return np.asarray(self._offsets_ns[segments] + steps * self._steps_ns[segments])

    def _rows_before(self, offset_ns: int) -> int:
        offset_ns = min(offset_ns, self.end_ns + 1)
        segment = int(np.searchsorted(self._offsets_ns, offset_ns, side="right")) - 1
        if segment < 0:
            return 0
        elapsed_ns = offset_ns - int(self._offsets_ns[segment])
        return int(self._first_rows[segment]) + -(-elapsed_ns // int(self._steps_ns[segment]))

    def at(self, offsets_ns: Times) -> dict[str, Floats]:
        """(N, J) values of each group. The first point holds before it, and the last one after."""
        offsets_ns = np.clip(offsets_ns, self._offsets_ns[0], self.end_ns)
        segments = np.searchsorted(self._offsets_ns, offsets_ns, side="right") - 1
        lengths_ns = self._lengths_ns[segments, None]
        share = (offsets_ns - self._offsets_ns[segments])[:, None] / lengths_ns
        position = np.zeros((len(segments), self._velocity.shape[1]))
        slope = np.zeros_like(position)
        with np.errstate(invalid="ignore", over="ignore"):
            for coefficient in reversed(self._coefficients):  # Horner's rule, with the derivative.
                slope = slope * share + position
                position = position * share + coefficient[segments]
            given = _linear(self._velocity, segments, share)
            use_given = np.isnan(position) | ((share == 0) & ~np.isnan(given))
            return {
                "position": np.where(share == 0, self._coefficients[0][segments], position),
                "velocity": np.where(use_given, given, slope * (SECOND / lengths_ns)),
                "effort": _linear(self._effort, segments, share),
            }


def _at_next_point(values: Floats) -> Floats:
    return np.vstack([values[1:], values[-1:]])


def _linear(values: Floats, segments: Times, share: Floats) -> Floats:
    start = values[segments]
    end = values[np.minimum(segments + 1, len(values) - 1)]
    return np.where(share == 0, start, start + share * (end - start))


def _coefficients(
    lengths_ns: Times, position: Floats, velocity: Floats, acceleration: Floats
) -> list[Floats]:
    """Six (P, J) coefficients of each segment's Hermite polynomial in its share, from 0 to 1."""
    seconds = lengths_ns[:, None] / SECOND
    rise = _at_next_point(position) - position
    v0 = velocity * seconds
    v1 = _at_next_point(velocity) * seconds
    a0 = acceleration * seconds**2
    a1 = _at_next_point(acceleration) * seconds**2
    zero = np.zeros_like(rise)
    linear = [position, rise, zero, zero, zero, zero]
    cubic = [position, v0, 3 * rise - 2 * v0 - v1, -2 * rise + v0 + v1, zero, zero]
    quintic = [
        position,
        v0,
        a0 / 2,
        10 * rise - 6 * v0 - 4 * v1 - 1.5 * a0 + 0.5 * a1,
        -15 * rise + 8 * v0 + 7 * v1 + 1.5 * a0 - a1,
        6 * rise - 3 * v0 - 3 * v1 - 0.5 * a0 + 0.5 * a1,
    ]
    lacks = [np.isnan(v0 + v1), np.isnan(a0 + a1)]
    return [
        np.select(lacks, [if_linear, if_cubic], if_quintic)
        for if_linear, if_cubic, if_quintic in zip(linear, cubic, quintic, strict=True)
    ]
