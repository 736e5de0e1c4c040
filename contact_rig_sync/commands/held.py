"""A command as a signal: each value is in force from its message until the next."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Samples, Times

Meaning = Literal["place", "speed", "load"]
"""Whether a command says where to be, how fast to move, or how hard to push."""

_PLACE_GROUPS = ("position", "orientation")
# A jog's displacements are each added to the target, so a stream of them acts as a speed.
_SPEED_GROUPS = ("velocity", "displacement", "linear", "angular")
_MOST_LEVELS = 4


@dataclass(frozen=True, eq=False)
class HeldCommand:
    """The part of a command that the robot acts on.

    Attributes:
        time_ns: (N,) when each value came into force, rising.
        values: (N, K) with no NaN. A message that leaves a column out leaves it as it was.
        columns: The name of each column.
    """

    meaning: Meaning
    time_ns: Times
    values: Floats
    columns: tuple[str, ...]

    @property
    def items(self) -> list[str]:
        """The joint or the axis of each column."""
        return [name.partition(".")[2] for name in self.columns]

    def at(self, time_ns: Times) -> Floats:
        """(M, K) the values in force at (M,) times. They are NaN before the first command."""
        rows = np.searchsorted(self.time_ns, time_ns, side="right") - 1
        return np.where(rows[:, None] >= 0, self.values[np.maximum(rows, 0)], np.nan)

    def during(self, start_ns: int, end_ns: int) -> Floats:
        """(M, K) every value that is in force at some time from ``start_ns`` to ``end_ns``."""
        first, last = np.searchsorted(self.time_ns, [start_ns, end_ns], side="right")
        return self.values[max(first - 1, 0) : last]

    def of_joints(self, joints: list[str]) -> "HeldCommand":
        """The same command, for some of its joints only."""
        chosen = [self.items.index(joint) for joint in joints]
        columns = tuple(self.columns[i] for i in chosen)
        return HeldCommand(self.meaning, self.time_ns, self.values[:, chosen], columns)


def held_command(samples: Samples, channel: Channel | None = None) -> HeldCommand | None:
    """A command's samples as a held signal, or None if they hold no value.

    A joint command may carry positions, velocities and efforts. The one that counts is the
    channel's ``interface``, or else the first of those that it has.
    """
    known = np.isfinite(samples.values)
    groups = [name.partition(".")[0] for name in samples.columns]
    chosen = [i for i in range(len(groups)) if known[:, i].any()]
    if not chosen:
        return None
    meaning = min((_meaning(groups[i]) for i in chosen), key=["place", "speed", "load"].index)
    if channel and channel.interface in [groups[i] for i in chosen]:
        meaning = _meaning(str(channel.interface))
    chosen = [i for i in chosen if _meaning(groups[i]) == meaning]
    rows = np.flatnonzero(known[:, chosen].any(axis=1))
    rows = rows[np.argsort(samples.time_ns[rows], kind="stable")]
    time_ns = samples.time_ns[rows]
    values = filled(samples.values[:, chosen][rows])
    columns = tuple(samples.columns[i] for i in chosen)
    # A target with few levels steps between them, however near to a full turn they are apart.
    sweeps = np.array([len(np.unique(column)) > _MOST_LEVELS for column in values.T])
    values = np.where(sweeps, unwrapped(values, columns), values)
    return HeldCommand(meaning, time_ns, without_sign_flips(values, columns), columns)


def filled(values: Floats) -> Floats:
    """(N, K) values, each NaN replaced by the value before it, or else by the column's first."""
    known = np.isfinite(values)
    if known.all():
        return values
    rows = np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0))
    return np.take_along_axis(values, np.maximum.accumulate(rows, axis=0), axis=0)


def without_sign_flips(values: Floats, columns: tuple[str, ...]) -> Floats:
    """(N, K) values whose quaternion, if they have one, never jumps to its negative."""
    turn = [i for i, name in enumerate(columns) if name.startswith("orientation.")]
    if not turn:
        return values
    flipped = (values[1:, turn] * values[:-1, turn]).sum(axis=1) < 0
    signs = np.where(np.cumsum(flipped) % 2, -1.0, 1.0)
    values = values.copy()
    values[1:, turn] *= signs[:, None]
    return values


def _meaning(group: str) -> Meaning:
    if group in _PLACE_GROUPS:
        return "place"
    return "speed" if group in _SPEED_GROUPS else "load"
