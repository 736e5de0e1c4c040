"""Joint angles that wrap round, and the short way between two of them.

A joint that keeps turning may report 3.13 rad and then -3.14 rad. That is a small move, and must
not be interpolated or judged as a whole turn backwards.

No message says whether a joint turns, or in which unit it is measured. So a wrap is recognised
from the values: two consecutive ones that lie at opposite ends of a full turn in radians, degrees
or servo counts. The range may run from zero to a turn, or be centred on zero.

In the shapes below, N counts samples and K counts the joints or columns of one channel.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from contact_rig.rig import KINDS, KindSpec
from contact_rig.samples import Floats, Mask, widen

# A full turn in radians.
RADIANS = 2 * math.pi
# A full turn in each unit that is recognised: radians, degrees, and the counts of servos and
# encoders, which have 12 to 16 bits.
_FULL_TURNS = (RADIANS, 360.0, 4096.0, 8192.0, 16384.0, 32768.0, 65536.0)
# The largest angle that is still taken to be in each of those units.
_TWO_TURNS = 2 * np.array(_FULL_TURNS)
# The most that a joint is taken to move across a wrap between two samples, as a share of a turn.
# It allows about 6 rad/s at 10 Hz.
_MAX_MOVE_SHARE = 0.1
# How far a value may lie outside its range because of rounding, as a share of a turn.
_ROUNDING_SHARE = 0.002
# A change no larger than this is not a wrap in any unit, since the radian is the coarsest one.
SMALLEST_WRAP = (1 - _MAX_MOVE_SHARE) * RADIANS

# The groups of columns that may hold angles.
_ANGLE_GROUPS = ("position", "angle")
# The names of items that are not angles: a pose's axes, sliding joints and grippers.
_NOT_AN_ANGLE = re.compile(
    rf"^[xyz]$|prismatic|linear|slide|rail|{KINDS['gripper'].hint}", re.IGNORECASE
)


def angle_columns(columns: Sequence[str], spec: KindSpec | None = None) -> list[int]:
    """Return the indices of the columns that may hold a joint's angle.

    The positions of a pose, a sliding joint and a gripper are left out.

    Args:
        columns: The names of a channel's columns.
        spec: The channel's kind. Only arms and human hands have angles. Without it, the names
            alone decide.
    """
    if spec is not None and spec.subject not in ("arm", "hand"):
        return []
    return list(_columns_named_as_angles(tuple(columns)))


@lru_cache(maxsize=256)
def _columns_named_as_angles(columns: tuple[str, ...]) -> tuple[int, ...]:
    indices = []
    for index, name in enumerate(columns):
        group, _, item = name.partition(".")
        if group in _ANGLE_GROUPS and not _NOT_AN_ANGLE.search(item):
            indices.append(index)
    return tuple(indices)


def wrap_corrections(start: Floats, end: Floats) -> Floats:
    """Return what to add to each angle of ``end`` so that the way from ``start`` is the short one.

    Args:
        start: (K,) or (N, K) angles, with the joints of one arm along the last axis.
        end: The next angles, in a shape that broadcasts with ``start``.

    Returns:
        Plus or minus a full turn where a joint wrapped, and 0 elsewhere.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        change = end - start
    corrections = np.zeros(change.shape)
    is_large = np.abs(change) > SMALLEST_WRAP
    if not is_large.any():
        return corrections
    start, end = np.broadcast_arrays(start, end)
    low = np.minimum(start, end)
    high = np.maximum(start, end)
    for turn in _FULL_TURNS:
        is_wrap = is_large & _at_opposite_ends(low, high, turn) & _may_be_in_unit(start, turn)
        if turn == RADIANS:
            # A change between whole numbers, such as from 0 to 6, is an ordinary step in counts.
            is_wrap &= (low != np.rint(low)) | (high != np.rint(high))
        corrections[is_wrap] = -turn * np.sign(change[is_wrap])
    return corrections


def _at_opposite_ends(low: Floats, high: Floats, turn: float) -> Mask:
    """Mark the pairs that lie at the two ends of [0, turn] or of [-turn / 2, turn / 2]."""
    margin = _ROUNDING_SHARE * turn
    in_range_from_zero = (low >= -margin) & (high <= turn + margin)
    in_centred_range = (low >= -turn / 2 - margin) & (high <= turn / 2 + margin)
    nearly_a_turn_apart = high >= low + (1 - _MAX_MOVE_SHARE) * turn
    return np.asarray((in_range_from_zero | in_centred_range) & nearly_a_turn_apart)


def _may_be_in_unit(angles: Floats, turn: float) -> Mask:
    """Return a (..., 1) mask that is false where most of the arm's joints exceed ``turn``.

    Such an arm uses a finer unit. For example, most angles in degrees are above 6.28.
    """
    is_beyond = np.abs(angles) > (1 + _ROUNDING_SHARE) * turn
    beyond_count = np.count_nonzero(is_beyond, axis=-1, keepdims=True)
    known_count = np.count_nonzero(~np.isnan(angles), axis=-1, keepdims=True)
    return np.asarray(2 * beyond_count <= known_count)


def difference(start: Floats, end: Floats) -> Floats:
    """Return ``end - start`` for (K,) or (N, K) angles, taking the short way across a wrap."""
    return np.asarray(end - start + wrap_corrections(start, end))


def interpolate(start: Floats, end: Floats, share: Floats) -> Floats:
    """Interpolate angles along the short way, and keep the result in the range that they use.

    Args:
        start: (K,) or (N, K) angles.
        end: The next angles, in the same shape.
        share: (1,) or (N, 1) weights: 0 gives ``start`` and 1 gives ``end``.
    """
    corrections = wrap_corrections(start, end)
    value: Floats = start + share * (end + corrections - start)
    if not corrections.any():
        return value
    # A value that has passed the end of its range is brought back in at the other end.
    turn = np.abs(corrections)
    is_centred = np.minimum(start, end) < -turn / 4
    range_start = np.where(is_centred, -turn / 2, 0.0)
    has_left_range = np.where(corrections > 0, value > range_start + turn, value < range_start)
    is_past_wrap = (has_left_range & (share > 0)) | (share >= 1)
    return np.where(is_past_wrap, value - corrections, value)


class AngleUnwrapper:
    """Makes the angles of one channel continuous, block by block, by adding whole turns.

    Args:
        spec: The channel's kind, as ``angle_columns`` takes it.
    """

    def __init__(self, spec: KindSpec | None = None) -> None:
        self._spec = spec
        # Each joint's last known angle as it was reported, and the turns added to it so far.
        self._last_angles: Floats = np.empty((1, 0))
        self._last_offsets: Floats = np.empty((1, 0))

    def push(self, values: Floats, columns: Sequence[str]) -> Floats:
        """Unwrap the channel's next block.

        Args:
            values: (N, K) values, which are not modified. K may grow from block to block.
            columns: The name of each column.

        Returns:
            (N, K) values with whole turns added to the angles. Other columns and NaN are kept.
        """
        joints = angle_columns(columns, self._spec)
        if not joints or not len(values):
            return values
        previous = widen(self._last_angles, len(joints))
        angles = held_through_nan(np.concatenate([previous, values[:, joints]]))
        offsets = np.cumsum(wrap_corrections(angles[:-1], angles[1:]), axis=0)
        offsets[:, : self._last_offsets.shape[1]] += self._last_offsets
        self._last_angles = angles[-1:].copy()
        self._last_offsets = offsets[-1:].copy()
        if not offsets.any():
            return values
        result = values.copy()
        result[:, joints] += offsets
        return result


def unwrapped(values: Floats, columns: Sequence[str], spec: KindSpec | None = None) -> Floats:
    """Unwrap the angles of (N, K) consecutive ``values`` in one go. See ``AngleUnwrapper``."""
    return AngleUnwrapper(spec).push(values, columns)


def held_through_nan(values: Floats) -> Floats:
    """Return (N, K) ``values`` with each NaN replaced by the last number above it, if any."""
    is_nan = np.isnan(values)
    if not is_nan.any():
        return values
    rows = np.arange(len(values))[:, None]
    last_known_rows = np.maximum.accumulate(np.where(is_nan, 0, rows), axis=0)
    return np.take_along_axis(values, last_known_rows, axis=0)


def per_radian(largest: Floats | float) -> Floats:
    """Guess how many of an arm's units make a radian: 1 for radians, 57.3 for degrees, and so on.

    The unit is the coarsest one in which the arm stays within two turns. Beyond the finest unit,
    the largest angle itself counts as two turns, so that a real move never seems too large.

    Args:
        largest: The arm's largest absolute angle, or an array of them.

    Returns:
        Units per radian, in the shape of ``largest``.
    """
    unit = np.searchsorted(_TWO_TURNS, largest).clip(max=len(_FULL_TURNS) - 1)
    two_turns = np.fmax(_TWO_TURNS[unit], largest)
    return np.asarray(two_turns / (2 * RADIANS))


def turns_between(target: Floats, measured: Floats, columns: Sequence[str]) -> Floats:
    """Return the part of ``measured - target`` that is whole turns, and so no tracking error.

    A command may count on past a turn where the measurement wraps, or may use another range.

    Args:
        target: (N, K) commanded values.
        measured: (N, K) measured values.
        columns: The name of each column.

    Returns:
        (N, K) multiples of a full turn, in the arm's unit; 0 in columns that hold no angle.
    """
    joints = angle_columns(columns)
    turns = np.zeros(measured.shape)
    if not joints:
        return turns
    # Either side may have counted on for many turns, so the smaller one tells the unit.
    largest_target = np.fmax.reduce(np.abs(target[:, joints]), axis=1)
    largest_measured = np.fmax.reduce(np.abs(measured[:, joints]), axis=1)
    largest = np.nan_to_num(np.fmin(largest_target, largest_measured))
    turn = RADIANS * per_radian(largest)[:, None]
    error = (measured - target)[:, joints]
    turns[:, joints] = np.nan_to_num(turn * np.rint(error / turn))
    return turns
