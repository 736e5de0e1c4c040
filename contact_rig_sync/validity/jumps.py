"""Samples of joints or of a pose that lie where no real motion could have taken them.

They come from a second publisher on the topic, from a corrupt packet, or from a tracker that
mistook one marker for another.

A step that is too long for its time is an impossible step. The samples at and just after it are
jumps for as long as most of the five samples before them lie far away. So a single stray sample is
a jump, and the return from it is not. After a lasting step, three samples are jumps, and then the
new position is believed.

A *configuration* is a row of joint angles, or a position followed by a quaternion. Its *parts* are
judged separately: each joint, or a pose's translation and its rotation.
"""

from dataclasses import dataclass

import numpy as np

from contact_rig import angles
from contact_rig.blending import quaternion_columns
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Times, widen
from contact_rig.units import SECOND


@dataclass(frozen=True)
class StepLimit:
    """How far something can move between two samples, in radians or metres.

    Attributes:
        slack: The step that is possible in no time at all.
        speed_per_s: What each second between the samples adds to that.
    """

    slack: float
    speed_per_s: float

    def longest_step(self, elapsed_ns: int) -> float:
        """Return the longest possible step in ``elapsed_ns``, whichever way the clock went."""
        return self.slack + self.speed_per_s * abs(elapsed_ns) / SECOND

    def scaled(self, factor: float) -> "StepLimit":
        """Return the same limit in a unit of which ``factor`` make a radian or a metre."""
        return StepLimit(self.slack * factor, self.speed_per_s * factor)


# In radians. Arms reach 3 to 7 rad/s. The slack covers noise, coarse counts and late stamps.
JOINT_STEP_LIMIT = StepLimit(slack=0.1, speed_per_s=10.0)
# In metres. A tool reaches 2 m/s, and an object that falls from a table 4 m/s.
_TRANSLATION_STEP_LIMIT = StepLimit(slack=0.05, speed_per_s=5.0)
# In radians. Orientations from a camera are noisy, and a dropped object spins.
_ROTATION_STEP_LIMIT = StepLimit(slack=0.5, speed_per_s=30.0)
# No change of a column by this much exceeds a slack above, so a block within it needs no look.
_HARMLESS_CHANGE = 0.025
# A position beyond this is in millimetres, since no cell is that many metres wide.
_MAX_POSITION_M = 20.0
# The index of the rotation among a pose's parts. The translation comes before it.
_ROTATION_PART = 1

# The numbers below were chosen by judgement.

# How many earlier samples a verdict may rest on. They span a slow joint's values on a fast topic.
_HISTORY_ROWS = 512
# A sample is compared with this many before it, so that one or two strays are outvoted.
_VOTERS = 5
# It follows that a step bears on this many samples after its own.
_SAMPLES_AFTER_STEP = _VOTERS // 2
# A step that goes on from steps of at least this share of its length is fast motion, and no jump.
_CONTINUING_SHARE = 0.25
# A sensor slower than its messages holds each value for up to this many times the hold before.
_MAX_HOLD_RATIO = 3
# No sensor of motion takes longer than this for a new value.
_MAX_HOLD_NS = SECOND // 4


def can_jump(spec: KindSpec) -> bool:
    """Return whether a kind measures where a body is. A command or a gripper may really step."""
    return spec.senses == "motion" and (spec.subject == "arm" or spec.quantity == "pose")


def configuration_columns(columns: tuple[str, ...], spec: KindSpec) -> list[int]:
    """Return the indices of the joints' angles, or of a pose's position and then its quaternion.

    The list is empty for a pose that lacks either.
    """
    if spec.per_joint:
        return angles.angle_columns(columns, spec)
    position = [i for i, name in enumerate(columns) if name.startswith("position.")]
    quaternion = quaternion_columns(columns)
    return position + quaternion if len(position) == 3 and quaternion else []


def units_per_si_unit(largest: float, spec: KindSpec) -> float:
    """Return how many of a channel's units make a radian or a metre, from its largest position."""
    if spec.per_joint:
        return float(angles.per_radian(largest))
    return 1000.0 if largest > _MAX_POSITION_M else 1.0


def displacements(start: Floats, end: Floats, spec: KindSpec) -> Floats:
    """Return how far each part moves between two sets of configurations.

    Args:
        start: (N, K) configurations, in the order of ``configuration_columns``.
        end: (N, K) or (K,) configurations.
        spec: The channel's kind.

    Returns:
        For joints, (N, K) signed turns the short way round, in the channel's unit. For a pose,
        (N, 2) the distance in the channel's unit and the angle in radians.
    """
    if spec.per_joint:
        return angles.difference(start, end)
    distance = np.linalg.norm(end[..., :3] - start[..., :3], axis=-1)
    start_quaternion = start[..., 3:]
    end_quaternion = end[..., 3:]
    norms = np.linalg.norm(start_quaternion, axis=-1) * np.linalg.norm(end_quaternion, axis=-1)
    half_angle_cosine = np.abs((start_quaternion * end_quaternion).sum(axis=-1)) / norms
    angle_rad = 2 * np.arccos(np.minimum(half_angle_cosine, 1.0))
    return np.stack([distance, angle_rad], axis=-1)


class JumpFinder:
    """Follows one channel of a kind that ``can_jump``. Block size never changes a verdict."""

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self._history_ns: Times = np.empty(0, np.int64)
        self._history: Floats = np.empty((0, 0))
        # (1, K) the last value of each column.
        self._last: Floats = np.empty((1, 0))
        # (1, parts) how many samples each part has had since a step longer than its slack.
        self._since_long_step: Floats = np.empty((1, 0))

    def find(self, time_ns: Times, configurations: Floats) -> Mask:
        """Return (N,) which of the next samples are jumps.

        Args:
            time_ns: (N,) their times. Samples that are unusable anyway must be left out.
            configurations: (N, K) in the order of ``configuration_columns``. A joint that a
                message lacks is NaN.
        """
        first_new_row = len(self._history_ns)
        times_ns = np.concatenate([self._history_ns, time_ns])
        table = np.concatenate([widen(self._history, configurations.shape[1]), configurations])
        self._history_ns = times_ns[-_HISTORY_ROWS:]
        self._history = table[-_HISTORY_ROWS:]

        is_jump = np.zeros(len(configurations), bool)
        if not len(configurations):
            return is_jump
        for suspect in self._find_suspects(configurations):
            row = first_new_row + suspect
            recent = slice(max(0, row - _HISTORY_ROWS), row + 1)
            is_jump[suspect] = self._ends_in_jump(times_ns[recent], table[recent])
        return is_jump

    def _find_suspects(self, configurations: Floats) -> list[int]:
        """Return the indices of the samples at and just after a step that is longer than the slack.

        This only saves time: the slow ``_ends_in_jump`` would pass all other samples.
        """
        before = widen(self._last, configurations.shape[1])
        held = angles.held_through_nan(np.concatenate([before, configurations]))
        self._last = held[-1:]
        follows_long_step = (self._since_long_step < _SAMPLES_AFTER_STEP).any()
        if not follows_long_step and not (np.abs(held[1:] - held[:-1]) > _HARMLESS_CHANGE).any():
            return []

        steps = np.abs(displacements(held[:-1], held[1:], self._spec))
        if self._spec.per_joint:
            # The unit is guessed from the smaller end of each step, so that a stray cannot set it.
            largest_after = np.fmax.reduce(np.abs(configurations), axis=1)
            largest_before = np.fmax.reduce(np.abs(held[:-1]), axis=1)
            units_per_radian = angles.per_radian(np.fmin(largest_after, largest_before))
            is_long = steps > JOINT_STEP_LIMIT.slack * units_per_radian[:, None]
        else:
            is_long = steps > [_TRANSLATION_STEP_LIMIT.slack, _ROTATION_STEP_LIMIT.slack]

        # Number each part's own samples from 1, and find the number of its latest long step.
        # One in an earlier block has a number of 0 or less, and minus infinity means never.
        part_count = steps.shape[1]
        is_present = ~np.isnan(configurations[:, :part_count])
        numbers = np.cumsum(is_present, axis=0)
        earlier_step = -np.nan_to_num(widen(self._since_long_step, part_count), nan=np.inf)
        latest_step = np.maximum.accumulate(np.where(is_long, numbers, earlier_step), axis=0)
        since_long_step = numbers - latest_step
        self._since_long_step = since_long_step[-1:]
        is_suspect = (is_present & (since_long_step <= _SAMPLES_AFTER_STEP)).any(axis=1)
        return np.flatnonzero(is_suspect).tolist()

    def _ends_in_jump(self, times_ns: Times, table: Floats) -> bool:
        """Return whether the last of (N, K) configurations, at (N,) times, is a jump."""
        earlier_positions = table[:-1] if self._spec.per_joint else table[:-1, :3]
        largest = float(np.nan_to_num(np.abs(earlier_positions)).max(initial=0))
        scale = units_per_si_unit(largest, self._spec)
        held = angles.held_through_nan(table)
        steps = displacements(held[:-1], held[1:], self._spec)
        distances_to_last = np.abs(displacements(held[:-1], held[-1], self._spec))

        # For each part that jumps, whether it has lately moved in large steps only.
        is_switch_like = []
        for part in range(steps.shape[1]):
            own_rows = np.flatnonzero(~np.isnan(table[:, part]))
            if len(own_rows) < 2 or own_rows[-1] != len(table) - 1:
                continue
            own_steps = steps[own_rows[1:] - 1, part]
            size = _longest_impossible_step(times_ns[own_rows], own_steps, self._limit(part, scale))
            if not size:
                continue
            voters = distances_to_last[own_rows[-_VOTERS - 1 : -1], part]
            far_voters = np.count_nonzero(voters > size / 2)
            if 2 * far_voters > len(voters):
                is_switch_like.append(not _has_small_step(own_steps, size))

        if self._spec.per_joint and len(is_switch_like) == 1:
            # A lone joint that only ever steps is a gripper or a switch with an ordinary name.
            return not is_switch_like[0]
        return bool(is_switch_like)

    def _limit(self, part: int, scale: float) -> StepLimit:
        """Return a part's limit in the channel's units, of which ``scale`` make the SI unit."""
        if self._spec.per_joint:
            return JOINT_STEP_LIMIT.scaled(scale)
        if part == _ROTATION_PART:
            return _ROTATION_STEP_LIMIT
        return _TRANSLATION_STEP_LIMIT.scaled(scale)


def _longest_impossible_step(times_ns: Times, steps: Floats, limit: StepLimit) -> float:
    """Return the length of the longest impossible step that bears on the last sample, or 0.

    Step i of the (N - 1,) ``steps`` of one part leads from sample i to i + 1 of (N,) ``times_ns``.
    """
    longest = 0.0
    for index in range(max(0, len(steps) - _SAMPLES_AFTER_STEP - 1), len(steps)):
        size = abs(float(steps[index]))
        if size <= limit.slack:
            continue
        last_moves = np.flatnonzero(steps[:index])[-2:]
        if len(last_moves) and (steps[last_moves] / steps[index] >= _CONTINUING_SHARE).all():
            continue
        if size > limit.longest_step(_time_for_step_ns(times_ns, index, last_moves)):
            longest = max(longest, size)
    return longest


def _time_for_step_ns(times_ns: Times, index: int, last_moves: Times) -> int:
    """Return how long the body may have had for step ``index``.

    That is the time between its two samples, unless the sensor is slower than its messages and
    repeats each value. Then the body has been moving since the value last changed.
    ``last_moves`` has the indices of up to two steps before this one that were not zero.
    """
    end_ns = times_ns[index + 1]
    interval_ns = abs(int(end_ns - times_ns[index]))
    if not len(last_moves):
        # It may be a slow sensor's first change.
        since_start_ns = int(end_ns - times_ns[0])
        return abs(since_start_ns) if since_start_ns <= _MAX_HOLD_NS else interval_ns
    last_change_ns = times_ns[last_moves[-1] + 1]
    change_before_ns = times_ns[last_moves[-2] + 1] if len(last_moves) > 1 else times_ns[0]
    hold_ns = int(end_ns - last_change_ns)
    hold_before_ns = int(last_change_ns - change_before_ns)
    return max(interval_ns, min(hold_ns, _MAX_HOLD_RATIO * hold_before_ns))


def _has_small_step(steps: Floats, size: float) -> bool:
    """Return whether any of ``steps`` is a move that is small beside one of ``size``."""
    return bool(((steps != 0) & (np.abs(steps) < _CONTINUING_SHARE * size)).any())
