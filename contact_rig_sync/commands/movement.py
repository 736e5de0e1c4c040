"""Tells whether an arm or a gripper really moves, as opposed to trembling or giving way to a touch.

Each column has a least distance that counts as a move. For an arm it is fixed. For a gripper it is
taken from the recording, since a gripper may report metres, radians, shares or counts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Samples, Times
from contact_rig_sync.commands.held import fill_missing, without_sign_flips

# Judgement: the least move of an arm's joint, of its tool's position, and of a part of its tool's
# quaternion, where 0.1 is a turn of about 0.2 rad. A compliant arm gives way by less under a touch:
# 10 N on 300 N/m is 3 cm.
_JOINT_MOVE_RAD = 0.1
_TOOL_MOVE_M = 0.05
_TOOL_MOVE_QUATERNION = 0.1

# A gripper's move must exceed all four of these.
# Judgement: a distance in its own unit. Were that metres, it would be 3 mm.
_GRIPPER_MOVE = 0.003
# Judgement: a share of its range in the whole recording, so that a squeeze is no move.
_GRIPPER_SHARE_OF_STROKE = 0.2
# Judgement: a share of its largest reading, for a gripper whose whole range is only a tremble.
_GRIPPER_SHARE_OF_READING = 0.05
# Judgement: this many times its mean step between samples, which noise does not reach.
_GRIPPER_MEAN_STEPS = 10


@dataclass(frozen=True, eq=False)
class Movement:
    """Where an arm, a tool or a gripper was, through a whole recording.

    Attributes:
        spec: The kind of its channel.
        time_ns: (N,) rising.
        values: (N, K) with no NaN. Angles are unwrapped, and a quaternion keeps its sign.
        columns: The name of each column.
    """

    spec: KindSpec
    time_ns: Times
    values: Floats
    columns: tuple[str, ...]

    @classmethod
    def of(cls, spec: KindSpec, trace: Samples, joints: list[str] | None = None) -> "Movement":
        """Make it from a measured channel's samples.

        Args:
            spec: The kind of the channel.
            trace: Its positions in order of time, as ``ThinnedTrace.samples`` gives them.
            joints: The joints to keep. By default, every column that has a value is kept.
        """
        indices = [
            index
            for index, name in enumerate(trace.columns)
            if np.isfinite(trace.values[:, index]).any()
            and (not joints or name.partition(".")[2] in joints)
        ]
        columns = tuple(trace.columns[index] for index in indices)
        values = without_sign_flips(fill_missing(trace.values[:, indices]), columns)
        return cls(spec, trace.time_ns, unwrapped(values, columns, spec), columns)

    @cached_property
    def least_move(self) -> Floats:
        """(K,) how far each column must go, in its own unit, for that to count as a move."""
        if self.spec.subject == "gripper":
            mean_step = np.abs(np.diff(self.values, axis=0)).sum(axis=0) / len(self.values)
            limits = [
                np.full(len(self.columns), _GRIPPER_MOVE),
                _GRIPPER_SHARE_OF_STROKE * np.ptp(self.values, axis=0),
                _GRIPPER_SHARE_OF_READING * np.abs(self.values).max(axis=0),
                _GRIPPER_MEAN_STEPS * mean_step,
            ]
            return np.asarray(np.max(limits, axis=0))
        if self.spec.per_joint:
            return np.full(len(self.columns), _JOINT_MOVE_RAD)
        is_quaternion = [name.startswith("orientation.") for name in self.columns]
        return np.where(is_quaternion, _TOOL_MOVE_QUATERNION, _TOOL_MOVE_M)

    def during(self, start_ns: int, end_ns: int) -> Floats:
        """Return the (M, K) values from ``start_ns`` to ``end_ns``, both included."""
        first = np.searchsorted(self.time_ns, start_ns)
        end = np.searchsorted(self.time_ns, end_ns, side="right")
        return self.values[first:end]

    def largest_move(
        self, start_ns: int, end_ns: int, excused: Floats | None = None
    ) -> tuple[str, float] | None:
        """Find the column that moves most in a stretch of time, relative to its ``least_move``.

        Args:
            start_ns: The start of the stretch.
            end_ns: Its end.
            excused: (K,) +1 where a column's rise does not count, -1 where its fall does not, and 0
                where both count.

        Returns:
            The column's name and how far it moves, in its own unit. None if none really moves.
        """
        values = self.during(start_ns, end_ns)
        if not values.size:
            return None
        rises = (values - np.minimum.accumulate(values)).max(axis=0)
        falls = (np.maximum.accumulate(values) - values).max(axis=0)
        if excused is not None:
            rises[excused > 0] = 0
            falls[excused < 0] = 0
        moves = np.maximum(rises, falls)
        column = int((moves / self.least_move).argmax())
        if moves[column] <= self.least_move[column]:
            return None
        return self.columns[column], float(moves[column])
