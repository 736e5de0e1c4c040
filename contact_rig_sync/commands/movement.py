"""Whether an arm or a gripper really moves, as opposed to trembling or giving way to a touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Samples, Times
from contact_rig_sync.commands.held import filled, without_sign_flips

# A compliant arm gives way by less than these under a touch: 10 N on 300 N/m is 3 cm.
_JOINT_RAD = 0.1
_TOOL_M = 0.05
_TOOL_QUATERNION = 0.1  # Of a quaternion's parts, which is a turn of about 0.2 rad.
# A gripper reports metres, radians, shares or counts. Its move must pass all four of these.
_GRIPPER_LEAST = 0.003  # In its own unit. Were that metres, it would be 3 mm.
_GRIPPER_SHARE_OF_STROKE = 0.2  # Of its range in the whole recording.
_GRIPPER_SHARE_OF_READING = 0.05  # Of its largest reading.
_GRIPPER_STEPS = 10  # Times its mean step between samples, which noise does not reach.


@dataclass(frozen=True, eq=False)
class Movement:
    """Where an arm, a tool or a gripper was, through a whole recording.

    Attributes:
        time_ns: (N,) rising.
        values: (N, K) with no NaN.
    """

    spec: KindSpec
    time_ns: Times
    values: Floats
    columns: tuple[str, ...]

    @classmethod
    def of(cls, spec: KindSpec, trace: Samples, joints: list[str] | None = None) -> "Movement":
        """From a thinned trace: all of it, or only some ``joints``."""
        chosen = [
            i
            for i, name in enumerate(trace.columns)
            if np.isfinite(trace.values[:, i]).any()
            and (not joints or name.partition(".")[2] in joints)
        ]
        columns = tuple(trace.columns[i] for i in chosen)
        values = without_sign_flips(filled(trace.values[:, chosen]), columns)
        return cls(spec, trace.time_ns, unwrapped(values, columns, spec), columns)

    @cached_property
    def least_move(self) -> Floats:
        """(K,) how far each column must go for that to count as a move."""
        if self.spec.subject == "gripper":
            mean_step = np.abs(np.diff(self.values, axis=0)).sum(axis=0) / len(self.values)
            limits = [
                np.full(len(self.columns), _GRIPPER_LEAST),
                _GRIPPER_SHARE_OF_STROKE * np.ptp(self.values, axis=0),
                _GRIPPER_SHARE_OF_READING * np.abs(self.values).max(axis=0),
                _GRIPPER_STEPS * mean_step,
            ]
            return np.asarray(np.max(limits, axis=0))
        if self.spec.per_joint:
            return np.full(len(self.columns), _JOINT_RAD)
        is_turn = [name.startswith("orientation.") for name in self.columns]
        return np.where(is_turn, _TOOL_QUATERNION, _TOOL_M)

    def during(self, start_ns: int, end_ns: int) -> Floats:
        """(M, K) the values from ``start_ns`` to ``end_ns``."""
        first = np.searchsorted(self.time_ns, start_ns)
        last = np.searchsorted(self.time_ns, end_ns, side="right")
        return self.values[first:last]

    def largest_move(
        self, start_ns: int, end_ns: int, excused: Floats | None = None
    ) -> tuple[str, float] | None:
        """The column that moves most in a stretch of time, and how far; None if none really does.

        ``excused`` is (K,): +1 where a column's rise does not count, -1 where its fall does not.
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
