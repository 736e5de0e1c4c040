"""How soon a motion starts after a command jumps to a new goal, as a gripper's does."""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.refine import Lag
from contact_rig_sync.latency.series import Series

# A change is a jump if the command rests for this long on both sides. So must the motion before.
_REST_S = 0.3
_TRAVEL_S = 2.0  # How long a motion is followed to see how far it goes.
_CLEAR = 10.0  # How many times its unrest before the jump a motion must then travel.
_LEAST_TRAVEL = 0.05  # Of the channel's whole range.
# The line through the motion at these two shares of its travel is followed back to rest.
_LOW = 0.05
_HIGH = 0.2
_WHOLE = 0.9  # A motion that makes this share of its travel between two samples has no slope.
_AGREEMENT_S = 0.1  # Delays that scatter by more than this are coincidences.


def step_delay(times: Floats, goals: Floats, motion: Series) -> Lag | None:
    """The median time from a jump of the command to the start of the motion.

    Args:
        times: (N,) seconds at which each of the (N, K) ``goals`` came into force.
        motion: What the command drives, in any units.

    Returns:
        None unless the command changes mostly by jumps, and motion from rest follows them.
    """
    sizes = np.linalg.norm(np.diff(goals, axis=0, prepend=goals[:1]), axis=1)
    changes = np.r_[0, np.flatnonzero(sizes)]  # The first goal may be a new one too.
    rests = np.diff(times[changes], prepend=-np.inf, append=np.inf)
    is_jump = (rests[:-1] >= _REST_S) & (rests[1:] >= _REST_S)
    if 2 * sizes[changes[is_jump]].sum() < sizes.sum():
        return None
    least_travel = _LEAST_TRAVEL * float(np.linalg.norm(np.ptp(motion.values, axis=0)))
    delays = []
    for jump_s, rest_s in zip(times[changes[is_jump]], rests[1:][is_jump], strict=True):
        end_s = jump_s + min(rest_s, REACH_S + _TRAVEL_S)
        start_s = _start_of_motion(motion, jump_s, end_s, least_travel)
        if start_s is not None and start_s - jump_s <= REACH_S:
            delays.append(start_s - jump_s)
    if not delays:
        return None
    middle = float(np.median(delays))
    scatter = float(np.median(np.abs(np.subtract(delays, middle))))
    if scatter > _AGREEMENT_S:
        return None
    return Lag(middle, math.hypot(2 * scatter / math.sqrt(len(delays)), motion.period / 2))


def _start_of_motion(
    motion: Series, jump_s: float, end_s: float, least_travel: float
) -> float | None:
    """When a motion that was at rest before ``jump_s`` starts; None if it was not, or does not."""
    first, jump, last = np.searchsorted(motion.times, [jump_s - _REST_S, jump_s, end_s])
    if jump - first < 2 or last == jump:
        return None
    times = motion.times[first:last]
    rest = np.median(motion.values[first:jump], axis=0)
    distance = np.linalg.norm(motion.values[first:last] - rest, axis=1)
    unrest = distance[: jump - first].max()
    travel = distance.max()
    if travel <= max(_CLEAR * unrest, least_travel):
        return None
    low = max(_LOW * travel, 1.5 * unrest)
    high = _HIGH * travel
    high_row = int((distance > high).argmax())
    low_row = int(np.flatnonzero(distance[:high_row] <= low)[-1]) + 1
    if distance[low_row] > _WHOLE * travel:
        return float(times[low_row - 1 : low_row + 1].mean())
    low_s = _crossing(times, distance, low_row, low)
    high_s = _crossing(times, distance, high_row, high)
    return float(low_s - (high_s - low_s) * low / (high - low))


def _crossing(times: Floats, distance: Floats, row: int, level: float) -> float:
    """When ``distance`` passes ``level``, on its way to ``row`` from the row before."""
    return float(np.interp(level, distance[row - 1 : row + 1], times[row - 1 : row + 1]))
