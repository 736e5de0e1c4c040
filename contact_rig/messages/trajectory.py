"""JointTrajectory messages as rows that, when held, follow each trajectory along its points."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import object_at
from contact_rig.messages.joints import POINT_ARRAYS
from contact_rig.messages.row_decoder import Context, RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.spline import Spline
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND

# A stamp that is further than this from its receipt is on another clock, and schedules nothing.
_OTHER_CLOCK_NS = 60 * SECOND
# The longest that a trajectory is put off to follow the rows before it. More is a clock's jump.
_MAX_PUT_OFF_NS = 500 * MILLISECOND
# A first point this near is the next step of a stream, and a lone point this soon after another
# is too. The sender shapes that motion. The controller makes its own way to any other first point.
_STREAM_NS = 250 * MILLISECOND
# In radians or metres. Joints further than this from a goal that stands were moved by other means.
_MOVED_AWAY = 0.02
# Limits on memory: a trajectory's points times its joints, and the columns of a channel.
_MAX_POINT_VALUES = 2_000_000
_MAX_COLUMNS = 1000
_NEVER_NS = 2**63 - 1


class _Places(NamedTuple):
    """Where a message's values go. They are in rows of each of ``groups`` for each joint.

    Attributes:
        joints: The message's own, in its order.
        picked: The indices of those values that the channel wants.
        columns: The index of the channel's column for each of those.
    """

    joints: tuple[str, ...]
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
        begin_ns: The time of its first row: the start, unless earlier rows went past that, or the
            way to its first point is unknown.
        stamp_shift_ns: A row's stamp minus its time. None if the rows have no stamp.
        is_exact: Whether its rows are certain not to depend on messages before the first.
        first_point_ns: From this time its values depend on no other message.
        next_ns: Its rows before this have been given.
        cut_ns: From this time a later trajectory takes over.
    """

    path: Spline | Floats
    places: _Places
    start_ns: int
    begin_ns: int
    stamp_shift_ns: int | None
    is_exact: bool
    first_point_ns: int
    next_ns: int
    cut_ns: int = _NEVER_NS

    @property
    def is_over(self) -> bool:
        """Whether it has no more rows to give."""
        return self.next_ns > self.end_ns or self.next_ns >= self.cut_ns

    @property
    def end_ns(self) -> int:
        """The time of its last row, unless it is cut off."""
        if not isinstance(self.path, Spline):
            return self.begin_ns
        return max(self.begin_ns, self.start_ns + self.path.end_ns)

    def state_at(self, time_ns: int) -> dict[str, dict[str, float]]:
        """For each of its groups, the value of each joint. It stays where it was cut off."""
        times = np.array([min(time_ns, max(self.cut_ns, self.next_ns))], np.int64)
        table = self.values_at(times).reshape(len(self.places.groups), -1).tolist()
        return {
            group: dict(zip(self.places.joints, values, strict=True))
            for group, values in zip(self.places.groups, table, strict=True)
        }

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

    A trajectory starts at its stamp, or at its receipt if the stamp is 0. A streamed first point
    is in force from then on, so a stream of single points has one row for each. To any other
    first point the rows lead from where the joints were. The last point stands. A later
    trajectory cuts off an earlier one from its own start, and an empty one stops it there. A row
    is received at its own time, or with its message if that is later.
    """

    follows_clock = True

    def __init__(self, channel: Channel, schema: Schema, context: Context) -> None:
        self._channel = channel
        self._schema = schema
        self._clock = context.clock
        self._positions_before = context.positions_before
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
        # When the latest trajectory was received on the rig's clock, if it had a single point.
        self._lone_point_ns = -_NEVER_NS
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
                message = object_at(self._schema.decode(data), self._channel.field)
                self._accept(message, receive_ns, receipt_ns)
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

    def _accept(self, message: Any, receive_ns: int, receipt_ns: int) -> None:
        """Queue a message's trajectory. ``receipt_ns`` is ``receive_ns`` on the rig's clock."""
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
        trajectory = _Trajectory(
            path, places, start_ns, begin_ns, stamp_shift_ns, is_exact, begin_ns, begin_ns
        )
        is_lone = len(message.points) == 1
        is_streamed = is_lone and 0 <= receipt_ns - self._lone_point_ns <= _STREAM_NS
        self._lone_point_ns = receipt_ns if is_lone else -_NEVER_NS
        if message.points and not is_streamed:
            self._lead_in(trajectory, message.points, receive_ns)
        self._known_from_ns = min(self._known_from_ns, max(start_ns, receipt_ns))
        self._queue.append(trajectory)

    def _lead_in(self, trajectory: _Trajectory, points: list[Any], receive_ns: int) -> None:
        """Add the way to a far first point. If that is unknown, its rows begin at the point."""
        first_point_ns = trajectory.start_ns + nanoseconds(points[0].time_from_start)
        if first_point_ns - trajectory.begin_ns <= _STREAM_NS:
            return
        earlier = self._queue[-1] if self._queue else self._in_force
        trajectory.first_point_ns = first_point_ns
        trajectory.is_exact &= earlier is not None and (
            earlier.is_exact or earlier.first_point_ns <= min(trajectory.begin_ns, earlier.cut_ns)
        )
        joints = trajectory.places.joints
        origin = self._origin(trajectory, earlier, receive_ns)
        wanted = set(self._channel.joints or joints) & set(joints)
        if len(points[0].positions) and not wanted <= origin["position"].keys():
            trajectory.begin_ns = first_point_ns
            trajectory.next_ns = first_point_ns
            return
        tables = _tables(points, len(joints))
        for group, table in tables.items():
            known = origin.get(group, {})
            row = np.where(np.isnan(table[0]), np.nan, [known.get(j, 0.0) for j in joints])
            tables[group] = np.vstack([row, table])
        offsets_ns = np.append(trajectory.begin_ns - trajectory.start_ns, _offsets(points))
        trajectory.path = Spline(offsets_ns, **tables)

    def _origin(
        self, trajectory: _Trajectory, earlier: _Trajectory | None, receive_ns: int
    ) -> dict[str, dict[str, float]]:
        """For each group, the joints' values as a trajectory begins: commanded, or else measured.

        A goal that was reached long ago is no origin if the arm has since been moved by hand, or
        through a ROS action.
        """
        joints = trajectory.places.joints
        state = earlier.state_at(trajectory.begin_ns) if earlier else {}
        commanded = {j: x for j, x in state.get("position", {}).items() if np.isfinite(x)}
        is_running = earlier is not None and trajectory.begin_ns <= earlier.end_ns
        if is_running and set(joints) <= commanded.keys():
            return state
        measured = self._positions_before(joints, receive_ns)
        distances = [abs(measured[j] - commanded[j]) for j in measured.keys() & commanded.keys()]
        if not is_running and max(distances, default=0.0) > _MOVED_AWAY:
            return {"position": commanded | measured}
        return state | {"position": measured | commanded}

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
        if not joints or len(set(joints)) < len(joints):
            raise MalformedError("A trajectory has no joint names, or names a joint twice.")
        points = message.points
        if len(points) == 1:
            arrays = {group: getattr(points[0], key) for group, key in POINT_ARRAYS.items()}
            given = {group: values for group, values in arrays.items() if len(values)}
            counts = {len(values) for values in given.values()}
            if counts != {len(joints)} or len(points[0].accelerations) not in (0, len(joints)):
                raise MalformedError("A trajectory's point has no value for each joint.")
            return np.concatenate(list(given.values()))[None], self._places_of(joints, tuple(given))
        offsets_ns = _offsets(points)
        if (np.diff(offsets_ns) <= 0).any() or len(points) * len(joints) > _MAX_POINT_VALUES:
            raise MalformedError("A trajectory's points are not in order of time, or too many.")
        tables = _tables(points, len(joints))
        groups = tuple(group for group in POINT_ARRAYS if not np.isnan(tables[group]).all())
        if not groups:
            raise MalformedError("A trajectory's points have no values.")
        return Spline(offsets_ns, **tables), self._places_of(joints, groups)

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
            places = _Places(
                joints, groups, np.array(picked, np.int64), np.array(columns, np.int64)
            )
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


def _offsets(points: list[Any]) -> Times:
    return np.array([nanoseconds(point.time_from_start) for point in points], np.int64)


def _tables(points: list[Any], joint_count: int) -> dict[str, Floats]:
    """The ``_table`` of each array, by the name that a ``Spline`` has for it."""
    keys = POINT_ARRAYS | {"acceleration": "accelerations"}
    return {group: _table(points, key, joint_count) for group, key in keys.items()}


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
    state = trajectory.state_at(time_ns)
    if "velocity" in state:
        state["velocity"] = dict.fromkeys(state["velocity"], 0.0)
    return np.array([[value for own in state.values() for value in own.values()]])
