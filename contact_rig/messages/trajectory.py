"""Follow joint trajectories over time, as ros2_control's joint_trajectory_controller does.

One trajectory commands a whole motion, but the rest of the code holds each row of a command until
the next. So a trajectory becomes many rows: one at each of its points, and one every millisecond
in between. They are given as their times come, because a later trajectory may still cut it off.

- ``JointSpline`` is the path through a trajectory's points.
- ``ScheduledTrajectory`` places a path on the rig's clock.
- ``TrajectoryPlayer`` keeps the queue of scheduled trajectories, and gives their rows.

This file knows nothing of messages. ``trajectory_decoder.py`` reads them and fills the queue.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from contact_rig.receive_clock import ReceiveClock
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND

# The time between rows. They are so close that holding them is as good as following the path.
_ROW_INTERVAL_NS = MILLISECOND
# Points that are over a minute apart get this many rows, further apart. That bounds the work that
# an absurd duration can cause.
_MAX_ROWS_BETWEEN_POINTS = 60_000
# A time that never comes. It is the greatest int64, so that not even a damaged bag has a later one.
NEVER_NS = 2**63 - 1

# For each group of columns, such as "position", the value of each joint by name.
JointValues = dict[str, dict[str, float]]


class JointSpline:
    """The path through P points of J joints.

    Between two points, positions are linear. They are cubic if both points have velocities, and
    quintic if both have accelerations too. Efforts are linear, and so are velocities that come
    without positions. All times are offsets from the trajectory's start.

    Args:
        offsets_ns: (P,) each point's ``time_from_start``, strictly rising.
        position: (P, J) with NaN where a point has none.
        velocity: (P, J) likewise.
        acceleration: (P, J) likewise.
        effort: (P, J) likewise.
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
        self._position = position
        self._velocity = velocity
        self._effort = effort
        # Segment i leads from point i to the next. The last point's segment is 1 ns long, which
        # gives it exactly one row.
        self._durations_ns = np.append(np.diff(offsets_ns), 1)
        least_intervals_ns = _divide_up(self._durations_ns, _MAX_ROWS_BETWEEN_POINTS)
        self._intervals_ns = np.maximum(_ROW_INTERVAL_NS, least_intervals_ns)
        # The rows are numbered through all segments. This is where each segment's rows start.
        row_counts = _divide_up(self._durations_ns, self._intervals_ns)
        self._first_rows = np.append(0, np.cumsum(row_counts))
        with np.errstate(invalid="ignore", over="ignore"):
            self._coefficients = _hermite_coefficients(
                self._durations_ns, position, velocity, acceleration
            )

    @property
    def end_ns(self) -> int:
        """The offset of the last point."""
        return int(self._offsets_ns[-1])

    def row_offsets(self, from_ns: int, before_ns: int) -> Times:
        """Return the offsets of the rows from ``from_ns`` up to, but without, ``before_ns``."""
        rows = np.arange(self._count_rows_before(from_ns), self._count_rows_before(before_ns))
        segments = np.searchsorted(self._first_rows, rows, side="right") - 1
        steps = rows - self._first_rows[segments]
        return np.asarray(self._offsets_ns[segments] + steps * self._intervals_ns[segments])

    def _count_rows_before(self, offset_ns: int) -> int:
        offset_ns = min(offset_ns, self.end_ns + 1)
        segment = int(np.searchsorted(self._offsets_ns, offset_ns, side="right")) - 1
        if segment < 0:
            return 0
        elapsed_ns = offset_ns - int(self._offsets_ns[segment])
        rows_in_segment: int = _divide_up(elapsed_ns, int(self._intervals_ns[segment]))
        return int(self._first_rows[segment]) + rows_in_segment

    def at(self, offsets_ns: Times) -> dict[str, Floats]:
        """Return (N, J) values of ``position``, ``velocity`` and ``effort`` at N offsets.

        The first point holds before its offset, and the last point after its own.
        """
        offsets_ns = np.clip(offsets_ns, self._offsets_ns[0], self.end_ns)
        segments = np.searchsorted(self._offsets_ns, offsets_ns, side="right") - 1
        durations_ns = self._durations_ns[segments, None]
        # (N, 1) how far each offset is through its segment, from 0 to 1.
        fraction = (offsets_ns - self._offsets_ns[segments])[:, None] / durations_ns
        is_at_point = fraction == 0
        position = np.zeros((len(segments), self._position.shape[1]))
        slope = np.zeros_like(position)
        with np.errstate(invalid="ignore", over="ignore"):
            for coefficient in reversed(self._coefficients):  # Horner's rule, with the derivative.
                slope = slope * fraction + position
                position = position * fraction + coefficient[segments]
            # The velocity is the path's slope, unless there is no path or a point states it.
            stated_velocity = _interpolate_linearly(self._velocity, segments, fraction)
            use_stated = np.isnan(position) | (is_at_point & ~np.isnan(stated_velocity))
            return {
                "position": np.where(is_at_point, self._position[segments], position),
                "velocity": np.where(use_stated, stated_velocity, slope * (SECOND / durations_ns)),
                "effort": _interpolate_linearly(self._effort, segments, fraction),
            }


def _divide_up(dividend: Any, divisor: Any) -> Any:
    """Divide integers, or arrays of them, and round up."""
    return -(-dividend // divisor)


def _interpolate_linearly(values: Floats, segments: Times, fraction: Floats) -> Floats:
    """Interpolate (P, J) values. At a point its own value holds, even if the next one is NaN."""
    start = values[segments]
    end = values[np.minimum(segments + 1, len(values) - 1)]
    return np.where(fraction == 0, start, start + fraction * (end - start))


def _at_segment_ends(values: Floats) -> Floats:
    """Return the (P, J) values of each point's successor. The last point is its own."""
    return np.vstack([values[1:], values[-1:]])


def _hermite_coefficients(
    durations_ns: Times, position: Floats, velocity: Floats, acceleration: Floats
) -> list[Floats]:
    """Return the coefficients of each segment's position, as a polynomial in its fraction.

    There are six, each (P, J), from the constant term up to the fifth power.
    """
    # Velocities and accelerations at each segment's start (0) and end (1), per whole segment
    # rather than per second.
    durations_s = durations_ns[:, None] / SECOND
    v0 = velocity * durations_s
    v1 = _at_segment_ends(velocity) * durations_s
    a0 = acceleration * durations_s**2
    a1 = _at_segment_ends(acceleration) * durations_s**2
    rise = _at_segment_ends(position) - position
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
    lacks_velocity = np.isnan(v0 + v1)
    lacks_acceleration = np.isnan(a0 + a1)
    return [
        np.select([lacks_velocity, lacks_acceleration], [if_linear, if_cubic], if_quintic)
        for if_linear, if_cubic, if_quintic in zip(linear, cubic, quintic, strict=True)
    ]


class TrajectoryColumns(NamedTuple):
    """What a trajectory's values are, and which of the channel's columns they fill.

    At each time a trajectory has K values: its first group for each joint, then its second, and
    so on.

    Attributes:
        joints: The message's joints, in its order.
        groups: Those of ``position``, ``velocity`` and ``effort`` that the message gives.
        value_indices: Which of the K values the channel wants.
        column_indices: The channel's column for each of those.
    """

    joints: tuple[str, ...]
    groups: tuple[str, ...]
    value_indices: Times
    column_indices: Times


@dataclass
class ScheduledTrajectory:
    """One message's trajectory, and how far it has been played. Times are on the rig's clock.

    Attributes:
        path: A spline, or the (1, K) values of a single point.
        columns: What the values are.
        start_ns: The time from which ``time_from_start`` counts.
        first_row_ns: The time of its first row. That is its start, unless rows of an earlier
            trajectory have already gone past that, or the way to its first point is unknown.
        stamp_shift_ns: A row's stamp minus its time. None if its rows have no stamp.
        is_exact: Whether its rows are certain to be those of a read from the start of the bag,
            although this read may have begun in the middle.
        self_contained_from_ns: From this time on, its values depend on no other message.
        played_until_ns: Its rows before this time have been given.
        cut_off_ns: The time at which a later trajectory takes over.
    """

    path: JointSpline | Floats
    columns: TrajectoryColumns
    start_ns: int
    first_row_ns: int
    stamp_shift_ns: int | None
    is_exact: bool
    self_contained_from_ns: int = field(init=False)
    played_until_ns: int = field(init=False)
    cut_off_ns: int = NEVER_NS

    def __post_init__(self) -> None:
        self.self_contained_from_ns = self.first_row_ns
        self.played_until_ns = self.first_row_ns

    @property
    def has_begun(self) -> bool:
        """Whether its first row has been given."""
        return self.played_until_ns != self.first_row_ns

    @property
    def is_over(self) -> bool:
        """Whether it has no more rows to give."""
        return self.played_until_ns > self.end_ns or self.played_until_ns >= self.cut_off_ns

    @property
    def end_ns(self) -> int:
        """The time of its last row, unless it is cut off before."""
        if not isinstance(self.path, JointSpline):
            return self.first_row_ns
        return max(self.first_row_ns, self.start_ns + self.path.end_ns)

    def postpone_first_row(self, time_ns: int) -> None:
        """Give no row before ``time_ns``. This is for a trajectory that has not begun."""
        self.first_row_ns = time_ns
        self.played_until_ns = time_ns

    def next_row_times(self, before_ns: int) -> Times:
        """Return the times of its rows that have not been given, up to ``before_ns``."""
        first_row = np.array([] if self.has_begun else [self.first_row_ns], np.int64)
        if not isinstance(self.path, JointSpline):
            return first_row
        from_ns = max(self.played_until_ns, self.first_row_ns + 1)
        offsets_ns = self.path.row_offsets(from_ns - self.start_ns, before_ns - self.start_ns)
        return np.concatenate([first_row, self.start_ns + offsets_ns])

    def values_at(self, times_ns: Times) -> Floats:
        """Return its (N, K) values at N times. For a single point, N must be 1."""
        if not isinstance(self.path, JointSpline):
            return self.path
        by_group = self.path.at(times_ns - self.start_ns)
        return np.hstack([by_group[group] for group in self.columns.groups])

    def state_at(self, time_ns: int) -> JointValues:
        """Return what it commands at one time. After it is cut off, it stays where it was."""
        stopped_ns = max(self.cut_off_ns, self.played_until_ns)
        values = self.values_at(np.array([min(time_ns, stopped_ns)], np.int64))
        by_group = values.reshape(len(self.columns.groups), -1).tolist()
        return {
            group: dict(zip(self.columns.joints, joint_values, strict=True))
            for group, joint_values in zip(self.columns.groups, by_group, strict=True)
        }


class _PlayedRows(NamedTuple):
    """N consecutive rows. A single time stands for all N. ``values`` fill ``column_indices``."""

    stamp_ns: Times | int
    receive_ns: Times | int
    column_indices: Times
    values: Floats


class TrajectoryPlayer:
    """Plays a queue of trajectories as time passes, and collects their rows block by block.

    A row counts as received at the moment when the rig's clock reaches it, or with its message if
    that is later.

    Args:
        clock: Converts between receive times and the rig's clock.

    Attributes:
        is_skipping: While this is set, trajectories advance, but their rows are not computed.
        last_stamp_ns: The stamp of the latest row, or 0 if it has none.
        has_played_exact_rows: Whether a trajectory that ``is_exact`` has given a row.
    """

    def __init__(self, clock: ReceiveClock) -> None:
        self.is_skipping = False
        self.last_stamp_ns = 0
        self.has_played_exact_rows = False
        self._clock = clock
        self._queue: deque[ScheduledTrajectory] = deque()
        # The latest trajectory that is over. Its last row is in force until another begins.
        self._finished: ScheduledTrajectory | None = None
        # The rows that count as received before this time have been given.
        self._played_receive_ns = 0
        self._rows: list[_PlayedRows] = []

    @property
    def latest(self) -> ScheduledTrajectory | None:
        """The trajectory that a new one would follow: the last in the queue, or the last played."""
        return self._queue[-1] if self._queue else self._finished

    def enqueue(self, trajectory: ScheduledTrajectory) -> None:
        """Add a trajectory to the queue. Call ``cut_off`` first, to make room for it."""
        self._queue.append(trajectory)

    def cut_off(self, time_ns: int) -> None:
        """End the queued trajectories at a time on the rig's clock, and drop any later ones."""
        while self._queue:
            last = self._queue[-1]
            if last.has_begun or last.first_row_ns < time_ns:
                last.cut_off_ns = min(last.cut_off_ns, time_ns)
                return
            self._queue.pop()

    def begin_block(self) -> None:
        """Start collecting the rows of a new block."""
        self._rows = []

    def add_damaged_row(self, receive_ns: int) -> None:
        """Add a row of NaN with no stamp, for a damaged message."""
        self._rows.append(_PlayedRows(0, receive_ns, np.empty(0, np.int64), np.empty((1, 0))))

    def play_until(self, receive_ns: int) -> None:
        """Let time pass until just before a receive time, and give the rows that come due."""
        since_ns = self._played_receive_ns
        if self._queue and receive_ns > since_ns:
            self._play(self._clock.latest(since_ns, receive_ns), since_ns, receive_ns)
        self._played_receive_ns = max(since_ns, receive_ns)

    def play_overdue(self, now_ns: int, receive_ns: int) -> None:
        """Give the rows that are already due when a message arrives, as received with it.

        Args:
            now_ns: When the message arrived, on the rig's clock.
            receive_ns: The same moment as a receive time.
        """
        self._play(now_ns, receive_ns, None)

    def _play(self, now_ns: int, since_ns: int, until_ns: int | None) -> None:
        """Give the rows up to and including ``now_ns`` on the rig's clock.

        They count as received when that clock reaches them between the receive times ``since_ns``
        and ``until_ns``. With no ``until_ns``, they all count as received at ``since_ns``.
        """
        while self._queue:
            trajectory = self._queue[0]
            before_ns = min(now_ns + 1, trajectory.cut_off_ns)
            if trajectory.played_until_ns < before_ns:
                self._add_rows(trajectory, trajectory.next_row_times(before_ns), since_ns, until_ns)
                trajectory.played_until_ns = before_ns
            if not trajectory.is_over:
                return
            self._finished = self._queue.popleft()

    def _add_rows(
        self, trajectory: ScheduledTrajectory, times_ns: Times, since_ns: int, until_ns: int | None
    ) -> None:
        """Add a trajectory's rows at some times. ``_play`` explains the last two arguments."""
        if not len(times_ns):
            return
        shift_ns = trajectory.stamp_shift_ns
        self.last_stamp_ns = 0 if shift_ns is None else int(times_ns[-1]) + shift_ns
        self.has_played_exact_rows |= trajectory.is_exact
        if self.is_skipping:
            return
        stamp_ns = 0 if shift_ns is None else times_ns + shift_ns
        receive_ns: Times | int = since_ns
        if until_ns is not None:
            receive_ns = self._clock.when(times_ns, since_ns, until_ns)
        columns = trajectory.columns
        values = trajectory.values_at(times_ns).take(columns.value_indices, axis=1)
        self._rows.append(_PlayedRows(stamp_ns, receive_ns, columns.column_indices, values))

    def end_block(self, column_names: tuple[str, ...]) -> Samples:
        """Return the rows since ``begin_block``, with NaN in the columns that a row lacks."""
        count = sum(len(rows.values) for rows in self._rows)
        stamp_ns = np.empty(count, np.int64)
        receive_ns = np.empty(count, np.int64)
        values = np.full((count, len(column_names)), np.nan)
        start = 0
        for rows in self._rows:
            end = start + len(rows.values)
            stamp_ns[start:end] = rows.stamp_ns
            receive_ns[start:end] = rows.receive_ns
            values[start:end, rows.column_indices] = rows.values
            start = end
        return Samples(stamp_ns, stamp_ns, receive_ns, values, column_names)
