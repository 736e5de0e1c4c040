"""JointTrajectory messages as rows that, when held, follow each trajectory along its points."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import object_at
from contact_rig.messages.joints import POINT_ARRAYS
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.spline import Spline
from contact_rig.messages.types import nanoseconds
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND

# A stamp that is further than this from its receipt is on another clock, and schedules nothing.
_OTHER_CLOCK_NS = 60 * SECOND
# The longest that a trajectory is put off to follow the rows before it. More is a clock's jump.
_MAX_PUT_OFF_NS = 500 * MILLISECOND
# Limits on memory: a trajectory's points times its joints, and the columns of a channel.
_MAX_POINT_VALUES = 2_000_000
_MAX_COLUMNS = 1000
_NEVER_NS = 2**63 - 1


class _Places(NamedTuple):
    """Where a message's values go. They are in rows of each of ``groups`` for each joint.

    Attributes:
        picked: The indices of those values that the channel wants.
        columns: The index of the channel's column for each of those.
    """

    groups: tuple[str, ...]
    picked: Times
    columns: Times


class _Rows(NamedTuple):
    """Consecutive rows. One time may stand for all of them."""

    stamp_ns: Times | int
    receive_ns: Times | int
    columns: Times
    values: Floats


@dataclass
class _Trajectory:
    """One message's trajectory. Its times are on the rig's clock.

    Attributes:
        path: A spline, or the (1, K) values of a single point.
        start_ns: The time from which ``time_from_start`` counts.
        begin_ns: The time of its first row: the start, unless earlier rows went past that.
        stamp_shift_ns: A row's stamp minus its time. None if the rows have no stamp.
        is_exact: Whether its rows are certain not to depend on messages before the first.
        next_ns: Its rows before this have been given.
        cut_ns: From this time a later trajectory takes over.
    """

    path: Spline | Floats
    places: _Places
    start_ns: int
    begin_ns: int
    stamp_shift_ns: int | None
    is_exact: bool
    next_ns: int
    cut_ns: int = _NEVER_NS

    @property
    def is_over(self) -> bool:
        """Whether it has no more rows to give."""
        end_ns = self.start_ns + self.path.end_ns if isinstance(self.path, Spline) else 0
        return self.next_ns > max(self.begin_ns, end_ns) or self.next_ns >= self.cut_ns

    def row_times(self, before_ns: int) -> Times:
        """The times of its next rows."""
        first = [self.begin_ns] if self.next_ns == self.begin_ns else []
        if not isinstance(self.path, Spline):
            return np.array(first, np.int64)
        from_ns = max(self.next_ns, self.begin_ns + 1)
        offsets = self.path.row_offsets(from_ns - self.start_ns, before_ns - self.start_ns)
        return np.concatenate([np.array(first, np.int64), self.start_ns + offsets])

    def values_at(self, times: Times) -> Floats:
        """(N, K) values, for each group and each of the message's joints."""
        if not isinstance(self.path, Spline):
            return self.path
        by_group = self.path.at(times - self.start_ns)
        return np.hstack([by_group[group] for group in self.places.groups])


class TrajectoryDecoder(RowDecoder):
    """Plays each trajectory as time passes.

    A trajectory starts at its stamp, or at its receipt if the stamp is 0. Its first point is in
    force from then on, so a trajectory of one point is one row. Its last point stands. A later
    trajectory cuts off an earlier one from its own start, and an empty one stops it there. A row
    is received at its own time, or with its message if that is later.
    """

    follows_clock = True

    def __init__(self, channel: Channel, schema: Schema, clock: ReceiveClock) -> None:
        self._channel = channel
        self._schema = schema
        self._clock = clock
        self._is_checked = False
        self._columns: dict[str, int] = {}
        self._places: dict[tuple[tuple[str, ...], tuple[str, ...]], _Places] = {}
        self._queue: deque[_Trajectory] = deque()
        self._in_force: _Trajectory | None = None
        self._rows: list[_Rows] = []
        self._is_skipping = False
        # The rows that were received before this time have been given.
        self._played_ns = 0
        self._last_stamp_ns = 0
        # From this time on the rig's clock, no message before the first can be in force.
        self._known_from_ns = _NEVER_NS
        self._is_caught_up = False

    @property
    def memory_ns(self) -> int:
        return SECOND // 4

    @property
    def is_caught_up(self) -> bool:
        return self._is_caught_up

    def skip(self, messages: Sequence[bytes], received: Times, until_ns: int) -> None:
        self._is_skipping = True
        try:
            self.decode(messages, received, until_ns)
        finally:
            self._is_skipping = False

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        self._check_definition()
        self._rows = []
        receipts = self._clock.to_rig(received).tolist()
        for data, receive_ns, receipt_ns in zip(messages, received.tolist(), receipts, strict=True):
            self._play_until(receive_ns)
            try:
                self._accept(object_at(self._schema.decode(data), self._channel.field), receipt_ns)
            except MalformedError:
                self.malformed += 1
                self._rows.append(_Rows(0, receive_ns, np.empty(0, np.int64), np.empty((1, 0))))
            else:
                self._play(receipt_ns, receive_ns, None)
        self._play_until(until_ns)
        return self._collected()

    def _check_definition(self) -> None:
        if not self._is_checked and (field := self._schema.lacks(message_types.JOINT_TRAJECTORY)):
            raise ChannelError(f"its definition of JointTrajectory lacks or changes '{field}'.")
        self._is_checked = True

    def _accept(self, message: Any, receipt_ns: int) -> None:
        """Queue a message's trajectory. ``receipt_ns`` is on the rig's clock."""
        stamp_ns = nanoseconds(message.header.stamp)
        start_ns, stamp_shift_ns = self._start_of(stamp_ns, receipt_ns)
        begin_ns = start_ns
        if stamp_shift_ns is not None:
            # Rows that were given cannot be taken back, though this message was on its way.
            after_last_ns = self._last_stamp_ns + 1 - stamp_shift_ns
            if start_ns < after_last_ns <= receipt_ns + _MAX_PUT_OFF_NS:
                begin_ns = after_last_ns
        if message.points:
            path, places = self._read(message)
            if not len(places.columns):
                return  # It is for other joints than the channel's.
            self._cut_off(start_ns)
            is_exact = start_ns > self._known_from_ns
        else:
            self._cut_off(start_ns)
            stopped = self._queue[-1] if self._queue else self._in_force
            if stopped is None:
                return
            path = _standing_still(stopped, begin_ns)
            places = stopped.places
            is_exact = stopped.is_exact
        self._known_from_ns = min(self._known_from_ns, max(start_ns, receipt_ns))
        self._queue.append(
            _Trajectory(path, places, start_ns, begin_ns, stamp_shift_ns, is_exact, begin_ns)
        )

    def _start_of(self, stamp_ns: int, receipt_ns: int) -> tuple[int, int | None]:
        """When a trajectory starts on the rig's clock, and how its stamps differ from that."""
        on_device = self._channel.clock == "device"
        if not stamp_ns:
            return receipt_ns, None if on_device else 0
        if on_device or abs(stamp_ns - receipt_ns) > _OTHER_CLOCK_NS:
            return receipt_ns, stamp_ns - receipt_ns
        return stamp_ns, 0

    def _cut_off(self, from_ns: int) -> None:
        """End all queued trajectories at a time. Those that would begin later never do."""
        while self._queue and self._queue[-1].next_ns == self._queue[-1].begin_ns >= from_ns:
            self._queue.pop()
        if self._queue:
            self._queue[-1].cut_ns = min(self._queue[-1].cut_ns, from_ns)

    def _read(self, message: Any) -> tuple[Spline | Floats, _Places]:
        """The path of a message that has points. One that a controller would reject is damaged."""
        joints = tuple(message.joint_names) or self._channel.joints
        if not joints:
            raise MalformedError("A trajectory has no joint names.")
        points = message.points
        if len(points) == 1:
            arrays = {group: getattr(points[0], key) for group, key in POINT_ARRAYS.items()}
            given = {group: values for group, values in arrays.items() if len(values)}
            if {len(values) for values in given.values()} != {len(joints)}:
                raise MalformedError("A trajectory's point has no value for each joint.")
            return np.concatenate(list(given.values()))[None], self._places_of(joints, tuple(given))
        offsets_ns = np.array([nanoseconds(point.time_from_start) for point in points], np.int64)
        if (np.diff(offsets_ns) <= 0).any() or len(points) * len(joints) > _MAX_POINT_VALUES:
            raise MalformedError("A trajectory's points are not in order of time, or too many.")
        tables = {group: _table(points, key, len(joints)) for group, key in POINT_ARRAYS.items()}
        groups = tuple(group for group, table in tables.items() if not np.isnan(table).all())
        if not groups:
            raise MalformedError("A trajectory's points have no values.")
        acceleration = _table(points, "accelerations", len(joints))
        spline = Spline(offsets_ns, acceleration=acceleration, **tables)
        return spline, self._places_of(joints, groups)

    def _places_of(self, joints: tuple[str, ...], groups: tuple[str, ...]) -> _Places:
        if (joints, groups) not in self._places:
            wanted = self._channel.joints or joints
            index_of = {joint: index for index, joint in enumerate(joints)}
            picked = []
            columns = []
            for number, group in enumerate(groups if index_of.keys() & wanted else ()):
                for joint in wanted:
                    column = self._columns.setdefault(f"{group}.{joint}", len(self._columns))
                    if joint in index_of:
                        picked.append(number * len(joints) + index_of[joint])
                        columns.append(column)
            if len(self._columns) > _MAX_COLUMNS:
                raise ChannelError(f"its trajectories have over {_MAX_COLUMNS} different values.")
            places = _Places(groups, np.array(picked, np.int64), np.array(columns, np.int64))
            self._places[joints, groups] = places
        return self._places[joints, groups]

    def _play_until(self, until_ns: int) -> None:
        """Give the rows whose time has come before a receive time."""
        if self._queue and until_ns > self._played_ns:
            self._play(self._clock.latest(self._played_ns, until_ns), self._played_ns, until_ns)
        self._played_ns = max(self._played_ns, until_ns)

    def _play(self, now_ns: int, since_ns: int, until_ns: int | None) -> None:
        """Give the rows up to ``now_ns`` on the rig's clock.

        They are received when that clock reaches them between two receive times, or without
        ``until_ns`` all at ``since_ns``.
        """
        while self._queue:
            trajectory = self._queue[0]
            before_ns = min(now_ns + 1, trajectory.cut_ns)
            if trajectory.next_ns < before_ns:
                self._give(trajectory, trajectory.row_times(before_ns), since_ns, until_ns)
                trajectory.next_ns = before_ns
            if not trajectory.is_over:
                return
            self._in_force = self._queue.popleft()

    def _give(
        self, trajectory: _Trajectory, times: Times, since_ns: int, until_ns: int | None
    ) -> None:
        if not len(times):
            return
        shift_ns = trajectory.stamp_shift_ns
        self._last_stamp_ns = 0 if shift_ns is None else int(times[-1]) + shift_ns
        self._is_caught_up |= trajectory.is_exact
        if self._is_skipping:
            return
        stamps = 0 if shift_ns is None else times + shift_ns
        received = since_ns if until_ns is None else self._clock.when(times, since_ns, until_ns)
        values = trajectory.values_at(times).take(trajectory.places.picked, axis=1)
        self._rows.append(_Rows(stamps, received, trajectory.places.columns, values))

    def _collected(self) -> Samples:
        count = sum(len(rows.values) for rows in self._rows)
        stamps = np.empty(count, np.int64)
        received = np.empty(count, np.int64)
        values = np.full((count, len(self._columns)), np.nan)
        start = 0
        for rows in self._rows:
            end = start + len(rows.values)
            stamps[start:end] = rows.stamp_ns
            received[start:end] = rows.receive_ns
            values[start:end, rows.columns] = rows.values
            start = end
        return Samples(stamps, stamps, received, values, tuple(self._columns))


def _table(points: list[Any], key: str, joint_count: int) -> Floats:
    """(P, J) values of one array of each point, with NaN for the points where it is empty."""
    table = np.full((len(points), joint_count), np.nan)
    for row, point in enumerate(points):
        values = getattr(point, key)
        if len(values) == joint_count:
            table[row] = values
        elif len(values):
            raise MalformedError(f"A trajectory has {len(values)} {key} for {joint_count} joints.")
    return table


def _standing_still(trajectory: _Trajectory, time_ns: int) -> Floats:
    """(1, K) values that hold a trajectory where it is at a time, with no velocity."""
    groups = trajectory.places.groups
    values = trajectory.values_at(np.array([time_ns], np.int64)).reshape(len(groups), -1).copy()
    if "velocity" in groups:
        values[groups.index("velocity")] = 0.0
    return values.reshape(1, -1)
