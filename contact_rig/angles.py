"""Joint angles that wrap round, and the short way between two of them.

No message says whether a joint turns, or in which unit. So a wrap is told from the values: two
that lie at opposite ends of a full turn in radians, degrees or servo counts.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from contact_rig.rig import KINDS, KindSpec
from contact_rig.samples import Floats, Mask, widen

RADIANS = 2 * math.pi
DEGREES = 360.0
# A full turn in each unit. Servos and encoders count it in 12 to 16 bits.
TURNS = (RADIANS, DEGREES, 4096.0, 8192.0, 16384.0, 32768.0, 65536.0)
_TWO_TURNS = 2 * np.array(TURNS)
# Across a wrap, the short way is at most this share of a turn: 6 rad/s at 10 Hz.
_LONGEST_WAY = 0.1
# A value may lie outside its range by this share of a turn, as rounding leaves it.
_OVERHANG = 0.002
SHORTEST_WRAP = (1 - _LONGEST_WAY) * RADIANS
_ANGLE_GROUPS = ("position", "angle")
_NO_ANGLE = re.compile(
    rf"^[xyz]$|prismatic|linear|slide|rail|{KINDS['gripper'].hint}", re.IGNORECASE
)


def angle_columns(columns: Sequence[str], spec: KindSpec | None = None) -> list[int]:
    """The indices of the columns that may hold a joint's angle.

    A pose's position, a sliding joint and a gripper are none. Without the channel's ``spec``,
    only their names tell them apart.
    """
    if spec is not None and spec.subject not in ("arm", "hand"):
        return []
    return list(_angle_columns(tuple(columns)))


@lru_cache(maxsize=256)
def _angle_columns(columns: tuple[str, ...]) -> tuple[int, ...]:
    parts = [name.partition(".") for name in columns]
    return tuple(
        index
        for index, (group, _, item) in enumerate(parts)
        if group in _ANGLE_GROUPS and not _NO_ANGLE.search(item)
    )


def wraps(start: Floats, end: Floats) -> Floats:
    """What to add to ``end`` so that the way from ``start`` is the short one: 0, or a full turn.

    Both are (K,) or (N, K), with the joints of one arm along the last axis.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        change = end - start
    added = np.zeros(change.shape)
    far = np.abs(change) > SHORTEST_WRAP
    if not far.any():
        return added
    start, end = np.broadcast_arrays(start, end)
    low = np.minimum(start, end)
    high = np.maximum(start, end)
    for turn in TURNS:
        is_wrap = far & _at_opposite_ends(low, high, turn) & _may_be_in_unit(start, turn)
        if turn == RADIANS:  # From 0 to 6 is a step in counts.
            is_wrap &= (low != np.rint(low)) | (high != np.rint(high))
        added[is_wrap] = -turn * np.sign(change[is_wrap])
    return added


def _at_opposite_ends(low: Floats, high: Floats, turn: float) -> Mask:
    """Of the range from 0 to a turn, or of that from minus half a turn to half a turn."""
    overhang = _OVERHANG * turn
    from_zero = (low >= -overhang) & (high <= turn + overhang)
    about_zero = (low >= -turn / 2 - overhang) & (high <= turn / 2 + overhang)
    return np.asarray((from_zero | about_zero) & (high >= low + (1 - _LONGEST_WAY) * turn))


def _may_be_in_unit(angles: Floats, turn: float) -> Mask:
    """(..., 1) false where most of an arm's joints are beyond one turn, as degrees are of 6.28."""
    beyond = np.count_nonzero(np.abs(angles) > (1 + _OVERHANG) * turn, axis=-1, keepdims=True)
    return np.asarray(2 * beyond <= np.count_nonzero(~np.isnan(angles), axis=-1, keepdims=True))


def difference(start: Floats, end: Floats) -> Floats:
    """``end - start`` for (K,) or (N, K) angles, the short way round."""
    return np.asarray(end - start + wraps(start, end))


def between(start: Floats, end: Floats, share: Floats) -> Floats:
    """The angles ``share`` of the short way from ``start`` to ``end``, in the range of both."""
    added = wraps(start, end)
    value: Floats = start + share * (end + added - start)
    if not added.any():
        return value
    turn = np.abs(added)
    lowest = np.where(np.minimum(start, end) < -turn / 4, -turn / 2, 0.0)
    has_crossed = np.where(added > 0, value > lowest + turn, value < lowest)
    return np.where((has_crossed & (share > 0)) | (share >= 1), value - added, value)


class Unwrapper:
    """Lets each angle of one channel go on through its wraps, from one block to the next."""

    def __init__(self, spec: KindSpec | None = None) -> None:
        self._spec = spec
        self._last: Floats = np.empty((1, 0))
        self._added: Floats = np.empty((1, 0))

    def push(self, values: Floats, columns: Sequence[str]) -> Floats:
        """The next (N, K) ``values``, with whole turns added. NaN stays, and K may grow."""
        chosen = angle_columns(columns, self._spec)
        if not chosen or not len(values):
            return values
        before = widen(self._last, len(chosen))
        angles = held_through_nan(np.concatenate([before, values[:, chosen]]))
        added = np.cumsum(wraps(angles[:-1], angles[1:]), axis=0)
        added[:, : self._added.shape[1]] += self._added
        self._last = angles[-1:].copy()
        self._added = added[-1:].copy()
        if not added.any():
            return values
        result = values.copy()
        result[:, chosen] += added
        return result


def unwrapped(values: Floats, columns: Sequence[str], spec: KindSpec | None = None) -> Floats:
    """(N, K) consecutive ``values`` in which each angle goes on through its wraps."""
    return Unwrapper(spec).push(values, columns)


def held_through_nan(values: Floats) -> Floats:
    """(N, K) ``values`` with each NaN replaced by its column's last value, if there was one."""
    lacking = np.isnan(values)
    if not lacking.any():
        return values
    rows = np.maximum.accumulate(np.where(lacking, 0, np.arange(len(values))[:, None]), axis=0)
    return np.take_along_axis(values, rows, axis=0)


def per_radian(largest: Floats | float) -> Floats:
    """How many of an arm's units make a radian, if its largest angle is ``largest``.

    In doubt it gives the finer unit, so that a real move never seems too large.
    """
    index = np.searchsorted(_TWO_TURNS, largest).clip(max=len(TURNS) - 1)
    return np.asarray(np.fmax(_TWO_TURNS[index], largest) / (2 * RADIANS))


def turns_between(target: Floats, measured: Floats, columns: Sequence[str]) -> Floats:
    """(N, K) the whole turns in ``measured - target``, which are no error. Both are (N, K).

    A command may count on past a turn where the measurement wraps, or use another range.
    """
    chosen = angle_columns(columns)
    turns = np.zeros(measured.shape)
    if chosen:
        sizes = [np.fmax.reduce(np.abs(each[:, chosen]), axis=1) for each in (target, measured)]
        turn = RADIANS * per_radian(np.nan_to_num(np.fmin(*sizes)))[:, None]
        turns[:, chosen] = np.nan_to_num(turn * np.rint((measured - target)[:, chosen] / turn))
    return turns
