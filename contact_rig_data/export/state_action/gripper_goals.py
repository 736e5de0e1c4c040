"""Finds the goal that leaves a gripper where it is. That is its action before its first goal.

The gripper's position will not always do, because goals may be in another unit: 1 for open and 0
for closed, say, beside a position in metres. So each goal that a bag shows is kept as a *move*,
with the gripper's position before and after it. The goal for a position is then looked up among the
moves, or interpolated between them.

All the numbers below were chosen by judgement.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND

GRIPPER_PLAY = 0.001
"""A gripper whose position changes by no more than this, in its own unit, has not moved."""

# A gripper has reached its goal this long after it was sent, or by the next goal.
_SETTLING_NS = 2 * SECOND
# A goal that stood for less time than this may not have moved the gripper yet.
_LEAST_STAND_NS = SECOND // 2
# Two positions are the same within this share of the gripper's travel, or within its play.
_SAME_POSITION_SHARE = 0.05
# Up to this many different goals are a choice, such as open and closed. More are a scale.
_MOST_DISCRETE_GOALS = 4
# The most moves that are kept of one gripper, which bounds the size of the manifest.
_MOST_MOVES = 64
# An object stops a gripper short of a goal in its own unit by at most this many times its reading.
_MOST_SHORTFALL = 4


class ColumnSeries(NamedTuple):
    """N samples of one column: (N,) times in order, and (N,) values. N is at least 1."""

    time_ns: Times
    values: Floats

    def held_at(self, time_ns: Times) -> Floats:
        """Return the last value up to each of the times, or the first for a time before it."""
        return self.values[np.maximum(self.time_ns.searchsorted(time_ns, "right") - 1, 0)]


class GripperMove(NamedTuple):
    """A goal, with the gripper's position when it was sent and when it had had its effect."""

    goal: float
    start: float
    end: float


@dataclass(frozen=True)
class UncommandedGripper:
    """A gripper that has had no goal yet.

    Attributes:
        position: Its measured position.
        first_move: What the first goal, which is still to come, does to it. None if that is not
            seen.
    """

    position: float
    first_move: GripperMove | None


class HoldingGoal(NamedTuple):
    """The goal that leaves a gripper where it is.

    Attributes:
        goal: Its value.
        is_assumed: Whether it is just the gripper's position, with nothing to confirm that goals
            are in that unit.
    """

    goal: float
    is_assumed: bool = False


def find_moves(
    goals: ColumnSeries, positions: ColumnSeries
) -> tuple[list[GripperMove], GripperMove | None]:
    """Find what a bag's goals did to its gripper.

    Returns:
        An even selection of the moves; and the first move, or None if its goal was changed too
        soon to show its effect.
    """
    changes = np.flatnonzero(np.diff(goals.values, prepend=np.nan) != 0)
    if not len(changes):
        return [], None
    sent_ns = goals.time_ns[changes]
    replaced_ns = np.append(sent_ns[1:], positions.time_ns[-1])
    settled_ns = np.minimum(sent_ns + _SETTLING_NS, replaced_ns)
    table = np.column_stack(
        [goals.values[changes], positions.held_at(sent_ns), positions.held_at(settled_ns)]
    )
    moves = [GripperMove(*row) for row in table.tolist()]
    has_stood = (settled_ns - sent_ns >= _LEAST_STAND_NS).tolist()
    first_move = moves[0] if has_stood[0] else None
    # The goals of a scale, as from a leader device, change all the time and are followed closely.
    if _are_discrete(moves):
        moves = [move for move, stood in zip(moves, has_stood, strict=True) if stood]
    return thin_moves(moves), first_move


def thin_moves(moves: Sequence[GripperMove]) -> list[GripperMove]:
    """Return an even selection of at most ``_MOST_MOVES``. Of a few goals, it has each one."""
    groups = [list(moves)]
    if _are_discrete(moves):
        goals = dict.fromkeys(move.goal for move in moves)
        groups = [[move for move in moves if move.goal == goal] for goal in goals]
    kept = []
    for group in groups:
        count = min(len(group), _MOST_MOVES // len(groups))
        kept += [group[row] for row in np.linspace(0, len(group) - 1, count).astype(int)]
    return kept


def holding_goal(gripper: UncommandedGripper, moves: Sequence[GripperMove]) -> HoldingGoal | None:
    """Find the goal that leaves a gripper where it is, from the ``moves`` of all the bags.

    Returns:
        The goal, or None if the unit of the goals cannot be told.
    """
    position = gripper.position
    first = gripper.first_move
    if not moves:
        return HoldingGoal(position, is_assumed=True)
    tolerance = _position_tolerance(moves, position)

    first_travel = first.end - position if first else 0.0
    if first and max(abs(first_travel), abs(first.start - position)) <= tolerance:
        return HoldingGoal(first.goal)

    # The first goal moves it, so whatever held it until then was another.
    others = [move for move in moves if not first or move.goal != first.goal]
    goals_ending_here = [move.goal for move in others if abs(move.end - position) <= tolerance]
    if goals_ending_here:
        return HoldingGoal(median_low(goals_ending_here))

    ends = [move.end for move in moves]
    is_between_ends = min(ends) < position < max(ends)
    if _are_discrete(moves):
        # It is held short of a goal, as by an object. That goal lies against the way it next goes.
        candidates = [move for move in others if (move.end - position) * first_travel < 0]
        if not candidates and is_between_ends:
            candidates = others
        if candidates:
            nearest = min(candidates, key=lambda move: abs(move.end - position))
            return HoldingGoal(nearest.goal)
    elif is_between_ends:
        goals = [move.goal for move in sorted(moves, key=lambda move: move.end)]
        return HoldingGoal(float(np.interp(position, sorted(ends), goals)))
    return _goal_beyond_moves(position, moves, tolerance)


def _goal_beyond_moves(
    position: float, moves: Sequence[GripperMove], tolerance: float
) -> HoldingGoal | None:
    """Find the goal for a position that no move explains: itself, or else a line's value there."""
    goals = np.array([move.goal for move in moves])
    ends = np.array([move.end for move in moves])
    if goals_may_be_positions(moves):
        # Zero is zero in many units, so only another goal that was reached confirms this one.
        confirms_unit = (np.abs(goals - ends) <= tolerance) & (np.abs(goals) > tolerance)
        return HoldingGoal(position, is_assumed=not confirms_unit.any())
    if np.ptp(goals) > 0 and np.ptp(ends) > tolerance:
        line = np.polyfit(ends, goals, 1)
        return HoldingGoal(float(np.polyval(line, position)))
    return None


def goals_may_be_positions(moves: Sequence[GripperMove]) -> bool:
    """Tell whether the goals can be in the gripper's own unit.

    They can if each was reached, or if the gripper stopped short of it as an object would make it.
    """
    if not moves:
        return True
    tolerance = _position_tolerance(moves, moves[0].start)
    largest_reading = max(max(abs(move.start), abs(move.end)) for move in moves)
    for move in moves:
        shortfall = move.goal - move.end
        if abs(shortfall) > tolerance:
            went_away = (move.end - move.start) * np.sign(shortfall) < -tolerance
            if went_away or abs(shortfall) > _MOST_SHORTFALL * largest_reading:
                return False
    return True


def _are_discrete(moves: Sequence[GripperMove]) -> bool:
    """Tell whether the goals are a choice among a few, and not points on a scale."""
    return len({move.goal for move in moves}) <= _MOST_DISCRETE_GOALS


def _position_tolerance(moves: Sequence[GripperMove], position: float) -> float:
    """Return how far apart two of the gripper's positions may be and still count as the same."""
    positions = [position, *(move.start for move in moves), *(move.end for move in moves)]
    return max(GRIPPER_PLAY, _SAME_POSITION_SHARE * (max(positions) - min(positions)))
