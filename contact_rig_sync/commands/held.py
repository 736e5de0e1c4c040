"""A command as a signal: each value is in force from its message until the next.

A command's message may carry several quantities, may leave some columns out, and may hold angles
that wrap round. ``held_command`` picks the quantity that the robot acts on and makes it continuous,
so that it can be compared with the measured motion.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Samples, Times

CommandMeaning = Literal["place", "speed", "load"]
"""Whether a command says where to be, how fast to move, or how hard to push.

Of a message that has several, the earliest in this list counts.
"""

# The groups of columns that have each meaning. Any other group is a load.
_PLACE_GROUPS = ("position", "orientation")
# A jog's displacements are each added to the target, so a stream of them acts as a speed.
_SPEED_GROUPS = ("velocity", "displacement", "linear", "angular")
# Judgement: a target with at most this many distinct values steps between them, and is not
# unwrapped, however near to a full turn they are apart.
_MAX_STEPPED_LEVELS = 4


@dataclass(frozen=True, eq=False)
class CommandSignal:
    """The part of a command that the robot acts on.

    Attributes:
        meaning: What the values say.
        time_ns: (N,) when each value came into force, rising.
        values: (N, K) with no NaN. A message that leaves a column out leaves it as it was.
        columns: The name of each column.
    """

    meaning: CommandMeaning
    time_ns: Times
    values: Floats
    columns: tuple[str, ...]

    @property
    def items(self) -> list[str]:
        """The joint or the axis of each column."""
        return [name.partition(".")[2] for name in self.columns]

    def at(self, time_ns: Times) -> Floats:
        """Return the (M, K) values in force at (M,) times. They are NaN before the first one."""
        rows = np.searchsorted(self.time_ns, time_ns, side="right") - 1
        return np.where(rows[:, None] >= 0, self.values[np.maximum(rows, 0)], np.nan)

    def during(self, start_ns: int, end_ns: int) -> Floats:
        """Return the (M, K) values in force at any time from ``start_ns`` to ``end_ns``."""
        first, end = np.searchsorted(self.time_ns, [start_ns, end_ns], side="right")
        return self.values[max(first - 1, 0) : end]

    def of_joints(self, joints: list[str]) -> "CommandSignal":
        """Return the same command for some of its joints only, in the order given."""
        indices = [self.items.index(joint) for joint in joints]
        columns = tuple(self.columns[i] for i in indices)
        return CommandSignal(self.meaning, self.time_ns, self.values[:, indices], columns)


def held_command(samples: Samples, channel: Channel | None = None) -> CommandSignal | None:
    """Turn a command's samples into a held signal.

    Args:
        samples: In any order. A joint command may carry positions, velocities and efforts.
        channel: If it names an ``interface`` that the samples have, that quantity counts.
            Otherwise the first of those three that they have does.

    Returns:
        None if the samples hold no value.
    """
    is_known = np.isfinite(samples.values)
    group_of_column = {
        index: name.partition(".")[0]
        for index, name in enumerate(samples.columns)
        if is_known[:, index].any()
    }
    if not group_of_column:
        return None
    meaning = _meaning_that_counts(list(group_of_column.values()), channel)
    indices = [index for index, group in group_of_column.items() if _meaning_of(group) == meaning]
    columns = tuple(samples.columns[index] for index in indices)

    rows = np.flatnonzero(is_known[:, indices].any(axis=1))
    rows = rows[np.argsort(samples.time_ns[rows], kind="stable")]
    values = fill_missing(samples.values[:, indices][rows])
    sweeps = np.array([len(np.unique(column)) > _MAX_STEPPED_LEVELS for column in values.T])
    values = np.where(sweeps, unwrapped(values, columns), values)
    values = without_sign_flips(values, columns)
    return CommandSignal(meaning, samples.time_ns[rows], values, columns)


def fill_missing(values: Floats) -> Floats:
    """Replace each of (N, K) values that is not finite by the last one before it that is.

    Those at the start of a column get the column's first finite value.
    """
    is_known = np.isfinite(values)
    if is_known.all():
        return values
    first_known_rows = is_known.argmax(axis=0)
    rows = np.where(is_known, np.arange(len(values))[:, None], first_known_rows)
    return np.take_along_axis(values, np.maximum.accumulate(rows, axis=0), axis=0)


def without_sign_flips(values: Floats, columns: tuple[str, ...]) -> Floats:
    """Return (N, K) values whose quaternion, if they have one, never jumps to its negative.

    A quaternion and its negative are the same rotation, and a driver may send either.
    """
    quaternion = [i for i, name in enumerate(columns) if name.startswith("orientation.")]
    if not quaternion:
        return values
    has_flipped = (values[1:, quaternion] * values[:-1, quaternion]).sum(axis=1) < 0
    signs = np.where(np.cumsum(has_flipped) % 2, -1.0, 1.0)
    values = values.copy()
    values[1:, quaternion] *= signs[:, None]
    return values


def _meaning_that_counts(groups: list[str], channel: Channel | None) -> CommandMeaning:
    """Choose among the meanings of the groups of columns that a command has values in."""
    if channel and channel.interface in groups:
        return _meaning_of(str(channel.interface))
    meanings = [_meaning_of(group) for group in groups]
    return min(meanings, key=get_args(CommandMeaning).index)


def _meaning_of(group: str) -> CommandMeaning:
    if group in _PLACE_GROUPS:
        return "place"
    if group in _SPEED_GROUPS:
        return "speed"
    return "load"
