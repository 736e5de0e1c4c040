"""Samples of joints or of a pose that lie where no real motion could have taken them.

They come from a second publisher on the topic, from a corrupt packet, or from a tracker that
mistook one marker for another. A step that is too long for its time is an impossible step. The
samples at and after it are jumps for as long as most of the few before them lie far away. So a
single stray sample is a jump and the return from it is not, and after a lasting step three are.
"""

from dataclasses import dataclass

import numpy as np

from contact_rig import angles
from contact_rig.blending import quaternion_columns
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Times, widen
from contact_rig.units import SECOND

# How many earlier rows a verdict may rest on. It spans a slow joint's samples on a fast topic.
_HISTORY = 512
# A sample is compared with this many before it.
_VOTERS = 5
_LASTING = _VOTERS // 2  # So a step bears on this many samples after its own.
# No change of a column by this much makes a long step, whatever the column is.
_HARMLESS = 0.025
# A step that goes on from one of at least this share of its length is fast motion, and no jump.
_CONTINUING = 0.25
# A sensor slower than its messages holds each value for up to this many times the hold before.
_UNEVEN_HOLDS = 3
_SLOWEST_NS = SECOND // 4  # No sensor of motion takes longer for a new value.


@dataclass(frozen=True)
class Reach:
    """How far something can move between two samples: ``slack``, and ``speed`` for each second."""

    slack: float
    speed: float

    def within(self, elapsed_ns: Times | int) -> Floats:
        """The longest possible step in that time, whichever way the clock went."""
        return np.asarray(self.slack + self.speed * np.abs(elapsed_ns) / SECOND)


# In radians. Arms reach 3 to 7 rad/s. The slack covers noise, coarse counts and late stamps.
JOINT_REACH = Reach(slack=0.1, speed=10.0)
# In metres. A tool reaches 2 m/s, and an object that falls from a table 4 m/s.
POSITION_REACH = Reach(slack=0.05, speed=5.0)
# In radians. Orientations from a camera are noisy, and a dropped object spins.
TURN_REACH = Reach(slack=0.5, speed=30.0)
# A position beyond this is in millimetres, since no cell is that many metres wide.
_MOST_METRES = 20.0


def can_jump(spec: KindSpec) -> bool:
    """Whether a kind measures where a body is. A command or a gripper may really step."""
    return spec.senses == "motion" and (spec.subject == "arm" or spec.quantity == "pose")


def place_columns(columns: tuple[str, ...], spec: KindSpec) -> list[int]:
    """The indices of the joints' angles, or of a pose's position and then its quaternion."""
    if spec.per_joint:
        return angles.angle_columns(columns, spec)
    position = [i for i, name in enumerate(columns) if name.startswith("position.")]
    turn = quaternion_columns(columns)
    return position + turn if len(position) == 3 and turn else []


def unit_of(largest: float, spec: KindSpec) -> float:
    """How many of a channel's units make a radian or a metre, given its largest position."""
    if spec.per_joint:
        return float(angles.per_radian(largest))
    return 1000.0 if largest > _MOST_METRES else 1.0


def moves(start: Floats, end: Floats, spec: KindSpec) -> Floats:
    """The way between (N, K) places: each joint's signed turn, or a pose's distance and angle."""
    if spec.per_joint:
        return angles.difference(start, end)
    distance = np.linalg.norm(end[..., :3] - start[..., :3], axis=-1)
    sizes = np.linalg.norm(start[..., 3:], axis=-1) * np.linalg.norm(end[..., 3:], axis=-1)
    cosine = np.abs((start[..., 3:] * end[..., 3:]).sum(axis=-1)) / sizes
    return np.stack([distance, 2 * np.arccos(np.minimum(cosine, 1.0))], axis=-1)


class JumpFinder:
    """Follows one channel of a kind that ``can_jump``. Block size never changes a verdict."""

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self._times: Times = np.empty(0, np.int64)
        self._places: Floats = np.empty((0, 0))
        self._last: Floats = np.empty((1, 0))
        self._since_long_step: Floats = np.empty((1, 0))  # By column, in its own samples.

    def find(self, time_ns: Times, places: Floats) -> Mask:
        """Which of the next (N, K) ``places``, in the order of ``place_columns``, are jumps.

        A joint that a message lacks is NaN. Rows that are unusable anyway must be left out.
        """
        first = len(self._times)
        times = np.concatenate([self._times, time_ns])
        table = np.concatenate([widen(self._places, places.shape[1]), places])
        self._times = times[-_HISTORY:]
        self._places = table[-_HISTORY:]
        jumps = np.zeros(len(places), bool)
        for row in self._suspects(places) if len(places) else ():
            recent = slice(max(0, first + row - _HISTORY), first + row + 1)
            jumps[row] = self._is_jump(times[recent], table[recent])
        return jumps

    def _suspects(self, places: Floats) -> list[int]:
        """The rows at and just after a long step. ``_is_jump`` would pass all others."""
        before = widen(self._last, places.shape[1])
        held = angles.held_through_nan(np.concatenate([before, places]))
        self._last = held[-1:]
        is_watching = (self._since_long_step < _LASTING).any()
        if not is_watching and not (np.abs(held[1:] - held[:-1]) > _HARMLESS).any():
            return []
        steps = np.abs(moves(held[:-1], held[1:], self._spec))
        if self._spec.per_joint:
            largest = np.fmax.reduce(np.abs(places), axis=1)
            largest = np.fmin(largest, np.fmax.reduce(np.abs(held[:-1]), axis=1))
            is_long = steps > JOINT_REACH.slack * angles.per_radian(largest)[:, None]
        else:
            is_long = steps > [POSITION_REACH.slack, TURN_REACH.slack]
        present = ~np.isnan(places[:, : steps.shape[1]])
        counts = np.cumsum(present, axis=0)
        earlier = -np.nan_to_num(widen(self._since_long_step, steps.shape[1]), nan=np.inf)
        since = counts - np.maximum.accumulate(np.where(is_long, counts, earlier), axis=0)
        self._since_long_step = since[-1:]
        return np.flatnonzero((present & (since <= _LASTING)).any(axis=1)).tolist()

    def _is_jump(self, times: Times, table: Floats) -> bool:
        """The verdict on the last row of ``table``."""
        positions = table[:-1, : None if self._spec.per_joint else 3]
        unit = unit_of(float(np.nan_to_num(np.abs(positions)).max(initial=0)), self._spec)
        held = angles.held_through_nan(table)
        steps = moves(held[:-1], held[1:], self._spec)
        away = np.abs(moves(held[:-1], held[-1], self._spec))
        leaping = []
        for part in range(steps.shape[1]):
            own = np.flatnonzero(~np.isnan(table[:, part]))
            if len(own) < 2 or own[-1] != len(table) - 1:
                continue
            own_steps = steps[own[1:] - 1, part]
            size = _impossible_step(times[own], own_steps, self._reach(part, unit))
            voters = away[own[-_VOTERS - 1 : -1], part]
            if size and 2 * np.count_nonzero(voters > size / 2) > len(voters):
                leaping.append(_only_steps(own_steps, size))
        # A lone joint that only ever steps is a gripper or a switch with an ordinary name.
        return bool(leaping) and not (self._spec.per_joint and leaping == [True])

    def _reach(self, part: int, unit: float) -> Reach:
        if not self._spec.per_joint and part == 1:
            return TURN_REACH
        usual = JOINT_REACH if self._spec.per_joint else POSITION_REACH
        return Reach(usual.slack * unit, usual.speed * unit)


def _impossible_step(times: Times, steps: Floats, reach: Reach) -> float:
    """The length of the longest impossible one among the last few of N - 1 steps, or else 0."""
    longest = 0.0
    for index in range(max(0, len(steps) - _LASTING - 1), len(steps)):
        size = abs(float(steps[index]))
        if size <= reach.slack:
            continue
        elapsed_ns = abs(int(times[index + 1] - times[index]))
        changes = np.flatnonzero(steps[:index])
        if len(changes):
            hold_ns = int(times[index + 1] - times[changes[-1] + 1])
            since_ns = times[changes[-2] + 1] if len(changes) > 1 else times[0]
            hold_before_ns = int(times[changes[-1] + 1] - since_ns)
            elapsed_ns = max(elapsed_ns, min(hold_ns, _UNEVEN_HOLDS * hold_before_ns))
            if (steps[changes[-2:]] / steps[index] >= _CONTINUING).all():
                continue
        elif times[index + 1] - times[0] <= _SLOWEST_NS:  # It may be a slow sensor's first change.
            elapsed_ns = abs(int(times[index + 1] - times[0]))
        if size > reach.within(elapsed_ns):
            longest = max(longest, size)
    return longest


def _only_steps(steps: Floats, size: float) -> bool:
    """Whether a joint has lately made no move that is small beside one of ``size``."""
    return not ((steps != 0) & (np.abs(steps) < _CONTINUING * size)).any()
