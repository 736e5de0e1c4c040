"""Read JointTrajectory messages, and schedule each as a controller would.

The rules are these:

- A trajectory starts at its stamp, or at its receipt if the stamp is 0.
- It cuts off any earlier trajectory from its own start. One with no points stops the earlier one
  where it is. One that a controller would reject counts as damaged, and cuts nothing off.
- A *streamed* first point is in force from the start, because the sender shapes that motion. So a
  stream of single points has one row for each message.
- To any other first point the controller makes its own way. We add that way, the *lead-in*, from
  where the joints were.
- The last point stays in force.

``trajectory.py`` then turns the scheduled trajectories into rows as time passes. In this file,
``receive_ns`` is a receive time, and ``arrival_ns`` is the same moment on the rig's clock.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import object_at
from contact_rig.messages.joints import COMMAND_MEMORY_NS, MAX_COMMAND_COLUMNS, POINT_ARRAYS
from contact_rig.messages.measured_joints import JointNames
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.trajectory import (
    NEVER_NS,
    JointSpline,
    JointValues,
    ScheduledTrajectory,
    TrajectoryColumns,
    TrajectoryPlayer,
)
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND

# The next five numbers were chosen by judgement.
# A stamp that is further than this from its message's arrival is on another clock, so it does not
# say when to start.
_OTHER_CLOCK_NS = 60 * SECOND
# A trajectory's first row is postponed at most this far past its arrival, to follow the rows that
# were already given. A need for more means that the clock has jumped back.
_MAX_POSTPONEMENT_NS = 500 * MILLISECOND
# A first point is streamed if it is at most this far ahead, or if it is a single point that
# arrives at most this long after another single point.
_STREAMING_NS = 250 * MILLISECOND
# In radians or metres. A joint that is further than this from the goal of a finished trajectory
# has been moved by other means, so a lead-in starts from its measured position.
_MOVED_AWAY_DISTANCE = 0.02
# The limit on a trajectory's points times its joints, which bounds its memory.
_MAX_POINT_VALUES = 2_000_000

# For each argument of JointSpline, the array of a JointTrajectoryPoint that fills it.
_SPLINE_ARRAYS = POINT_ARRAYS | {"acceleration": "accelerations"}


class TrajectoryDecoder(RowDecoder):
    """Decodes a channel of JointTrajectory messages, by the rules at the top of this file."""

    follows_clock = True

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        self._channel = channel
        self._schema = schema
        self._clock = context.clock
        self._positions_before = context.positions_before
        self._player = TrajectoryPlayer(context.clock)
        self._is_definition_checked = False
        self._column_indices: dict[str, int] = {}
        # By a message's joints and groups.
        self._known_columns: dict[tuple[JointNames, tuple[str, ...]], TrajectoryColumns] = {}
        # When the latest trajectory arrived, if it had a single point.
        self._single_point_arrival_ns: int | None = None
        # A read from the middle of a bag has missed earlier messages. From this time on the rig's
        # clock, none of those can be in force any more.
        self._known_from_ns = NEVER_NS

    @property
    def memory_ns(self) -> int:
        """How far to look back at first. ``is_caught_up`` tells whether that was enough."""
        return COMMAND_MEMORY_NS

    @property
    def is_caught_up(self) -> bool:
        """Whether it has played a trajectory that no missed message can have influenced."""
        return self._player.has_played_exact_rows

    def skip(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> None:
        """Schedule and play trajectories as ``decode`` does, without computing their rows."""
        self._player.is_skipping = True
        try:
            self.decode(messages, receive_ns, until_ns)
        finally:
            self._player.is_skipping = False

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Schedule the messages, and return the rows that come due up to the end of the block."""
        self._check_definition()
        self._player.begin_block()
        arrivals_ns = self._clock.to_rig(receive_ns)
        for arguments in zip(messages, receive_ns.tolist(), arrivals_ns.tolist(), strict=True):
            self._receive(*arguments)
        self._player.play_until(until_ns)
        return self._player.end_block(tuple(self._column_indices))

    def _check_definition(self) -> None:
        if self._is_definition_checked:
            return
        if field := self._schema.first_differing_field(message_types.JOINT_TRAJECTORY):
            raise ChannelError(f"its definition of JointTrajectory lacks or changes '{field}'.")
        self._is_definition_checked = True

    def _receive(self, data: bytes, receive_ns: int, arrival_ns: int) -> None:
        """Let time pass until one message arrives, and then act on it."""
        self._player.play_until(receive_ns)
        try:
            message = object_at(self._schema.decode(data), self._channel.field)
            self._schedule(message, receive_ns, arrival_ns)
        except MalformedError:
            self.malformed += 1
            self._player.add_damaged_row(receive_ns)
        else:
            self._player.play_overdue(arrival_ns, receive_ns)

    def _schedule(self, message: Any, receive_ns: int, arrival_ns: int) -> None:
        """Cut off the earlier trajectories, and queue this message's."""
        start_ns, stamp_shift_ns = self._start_time(nanoseconds(message.header.stamp), arrival_ns)
        first_row_ns = self._first_row_time(start_ns, stamp_shift_ns, arrival_ns)
        if message.points:
            path, columns = self._read_path(message)
            if not len(columns.column_indices):
                return  # It is for other joints than the channel's.
            self._player.cut_off(start_ns)
            is_exact = start_ns > self._known_from_ns
        else:
            self._player.cut_off(start_ns)
            stopped = self._player.latest
            if stopped is None:
                return
            path = _standing_still(stopped, first_row_ns)
            columns = stopped.columns
            is_exact = stopped.is_exact
        trajectory = ScheduledTrajectory(
            path, columns, start_ns, first_row_ns, stamp_shift_ns, is_exact
        )
        is_single_point = len(message.points) == 1
        continues_stream = is_single_point and self._follows_a_single_point(arrival_ns)
        self._single_point_arrival_ns = arrival_ns if is_single_point else None
        if message.points and not continues_stream:
            self._add_lead_in(trajectory, message.points, receive_ns)
        self._known_from_ns = min(self._known_from_ns, max(start_ns, arrival_ns))
        self._player.enqueue(trajectory)

    def _start_time(self, stamp_ns: int, arrival_ns: int) -> tuple[int, int | None]:
        """Decide when a trajectory starts.

        Returns:
            Its start on the rig's clock, and what to add to a time on that clock to get a row's
            stamp. The latter is None if its rows can have no stamp.
        """
        is_device_clock = self._channel.clock == "device"
        if not stamp_ns:
            stamp_shift_ns = None if is_device_clock else 0
            return arrival_ns, stamp_shift_ns
        if is_device_clock or abs(stamp_ns - arrival_ns) > _OTHER_CLOCK_NS:
            return arrival_ns, stamp_ns - arrival_ns
        return stamp_ns, 0

    def _first_row_time(self, start_ns: int, stamp_shift_ns: int | None, arrival_ns: int) -> int:
        """Return a trajectory's start, or the time just after the last row if that is later.

        An earlier trajectory went on while this message was on its way. Its rows cannot be taken
        back, and stamps must keep rising.
        """
        if stamp_shift_ns is None:
            return start_ns
        after_last_row_ns = self._player.last_stamp_ns + 1 - stamp_shift_ns
        if start_ns < after_last_row_ns <= arrival_ns + _MAX_POSTPONEMENT_NS:
            return after_last_row_ns
        return start_ns

    def _follows_a_single_point(self, arrival_ns: int) -> bool:
        """Tell whether the previous trajectory was a single point, and arrived a moment ago."""
        previous_ns = self._single_point_arrival_ns
        return previous_ns is not None and 0 <= arrival_ns - previous_ns <= _STREAMING_NS

    def _add_lead_in(
        self, trajectory: ScheduledTrajectory, points: list[Any], receive_ns: int
    ) -> None:
        """If the first point is far ahead, put a point before it where the joints are now.

        If that place is unknown, the trajectory gives no row until its first point.
        """
        first_point_ns = trajectory.start_ns + nanoseconds(points[0].time_from_start)
        if first_point_ns - trajectory.first_row_ns <= _STREAMING_NS:
            return
        earlier = self._player.latest
        trajectory.self_contained_from_ns = first_point_ns
        trajectory.is_exact &= _is_exact_at(earlier, trajectory.first_row_ns)

        joints = trajectory.columns.joints
        origin = self._lead_in_origin(trajectory, earlier, receive_ns)
        needed_joints = set(self._channel.joints or joints) & set(joints)
        if len(points[0].positions) and not needed_joints <= origin["position"].keys():
            trajectory.postpone_first_row(first_point_ns)
            return

        tables = _point_tables(points, len(joints))
        for group, table in tables.items():
            # The new point has the same arrays as the first one. What is unknown is at rest.
            known = origin.get(group, {})
            values = [known.get(joint, 0.0) for joint in joints]
            new_point = np.where(np.isnan(table[0]), np.nan, values)
            tables[group] = np.vstack([new_point, table])
        new_offset_ns = trajectory.first_row_ns - trajectory.start_ns
        trajectory.path = JointSpline(np.append(new_offset_ns, _point_offsets(points)), **tables)

    def _lead_in_origin(
        self, trajectory: ScheduledTrajectory, earlier: ScheduledTrajectory | None, receive_ns: int
    ) -> JointValues:
        """Return the state from which a lead-in sets out: as commanded, or else as measured.

        The goal of a finished trajectory does not count if the arm has since been moved away, by
        hand or through a ROS action.
        """
        joints = trajectory.columns.joints
        state = earlier.state_at(trajectory.first_row_ns) if earlier else {}
        commanded = {
            joint: position
            for joint, position in state.get("position", {}).items()
            if np.isfinite(position)
        }
        is_earlier_running = earlier is not None and trajectory.first_row_ns <= earlier.end_ns
        if is_earlier_running and set(joints) <= commanded.keys():
            return state
        measured = self._positions_before(joints, receive_ns)
        known_both_ways = measured.keys() & commanded.keys()
        distances = [abs(measured[joint] - commanded[joint]) for joint in known_both_ways]
        # In a union of dicts, the one on the right wins.
        if not is_earlier_running and max(distances, default=0.0) > _MOVED_AWAY_DISTANCE:
            return {"position": commanded | measured}
        return state | {"position": measured | commanded}

    def _read_path(self, message: Any) -> tuple[JointSpline | Floats, TrajectoryColumns]:
        """Read a message that has points. Raise ``MalformedError`` if a controller would refuse."""
        joints = tuple(message.joint_names) or self._channel.joints
        if not joints or len(set(joints)) < len(joints):
            raise MalformedError("A trajectory has no joint names, or names a joint twice.")
        path: JointSpline | Floats
        if len(message.points) == 1:
            path, groups = _read_single_point(message.points[0], len(joints))
        else:
            path, groups = _read_spline(message.points, len(joints))
        if (joints, groups) not in self._known_columns:
            self._known_columns[joints, groups] = self._assign_columns(joints, groups)
        return path, self._known_columns[joints, groups]

    def _assign_columns(self, joints: JointNames, groups: tuple[str, ...]) -> TrajectoryColumns:
        """Find the channel's column for each of a message's values, and add those that are new."""
        wanted_joints = self._channel.joints or joints
        place_in_message = {joint: place for place, joint in enumerate(joints)}
        value_indices = []
        column_indices = []
        if any(joint in place_in_message for joint in wanted_joints):
            for group_index, group in enumerate(groups):
                for joint in wanted_joints:
                    # A listed joint has its column even if this message lacks it.
                    name = f"{group}.{joint}"
                    column = self._column_indices.setdefault(name, len(self._column_indices))
                    if joint in place_in_message:
                        value_indices.append(group_index * len(joints) + place_in_message[joint])
                        column_indices.append(column)
        if len(self._column_indices) > MAX_COMMAND_COLUMNS:
            raise ChannelError(
                f"its trajectories have over {MAX_COMMAND_COLUMNS} different values."
            )
        return TrajectoryColumns(
            joints, groups, np.array(value_indices, np.int64), np.array(column_indices, np.int64)
        )


def _is_exact_at(trajectory: ScheduledTrajectory | None, time_ns: int) -> bool:
    """Tell whether a trajectory's state at a time is certain not to depend on a missed message."""
    if trajectory is None:
        return False
    reached_ns = min(time_ns, trajectory.cut_off_ns)
    return trajectory.is_exact or trajectory.self_contained_from_ns <= reached_ns


def _standing_still(trajectory: ScheduledTrajectory, time_ns: int) -> Floats:
    """Return the (1, K) values that hold a trajectory where it is at a time, with no velocity."""
    state = trajectory.state_at(time_ns)
    if "velocity" in state:
        state["velocity"] = dict.fromkeys(state["velocity"], 0.0)
    values = [value for by_joint in state.values() for value in by_joint.values()]
    return np.array([values])


def _read_single_point(point: Any, joint_count: int) -> tuple[Floats, tuple[str, ...]]:
    """Return a point's (1, K) values, and the groups that it gives."""
    arrays = {group: getattr(point, name) for group, name in POINT_ARRAYS.items()}
    given = {group: values for group, values in arrays.items() if len(values)}
    lengths = {len(values) for values in given.values()}
    if lengths != {joint_count} or len(point.accelerations) not in (0, joint_count):
        raise MalformedError("A trajectory's point has no value for each joint.")
    return np.concatenate(list(given.values()))[None], tuple(given)


def _read_spline(points: list[Any], joint_count: int) -> tuple[JointSpline, tuple[str, ...]]:
    """Return the path through several points, and the groups that any of them gives."""
    offsets_ns = _point_offsets(points)
    if (np.diff(offsets_ns) <= 0).any() or len(points) * joint_count > _MAX_POINT_VALUES:
        raise MalformedError("A trajectory's points are not in order of time, or too many.")
    tables = _point_tables(points, joint_count)
    groups = tuple(group for group in POINT_ARRAYS if not np.isnan(tables[group]).all())
    if not groups:
        raise MalformedError("A trajectory's points have no values.")
    return JointSpline(offsets_ns, **tables), groups


def _point_offsets(points: list[Any]) -> Times:
    """Return the (P,) ``time_from_start`` of the points, in nanoseconds."""
    return np.array([nanoseconds(point.time_from_start) for point in points], np.int64)


def _point_tables(points: list[Any], joint_count: int) -> dict[str, Floats]:
    """Return the (P, J) arguments of ``JointSpline``, with NaN where a point's array is empty."""
    tables = {}
    for group, name in _SPLINE_ARRAYS.items():
        table = np.full((len(points), joint_count), np.nan)
        for row, point in enumerate(points):
            values = getattr(point, name)
            if len(values) == joint_count:
                table[row] = values
            elif len(values):
                raise MalformedError(
                    f"A trajectory has {len(values)} {name} for {joint_count} joints."
                )
        tables[group] = table
    return tables
