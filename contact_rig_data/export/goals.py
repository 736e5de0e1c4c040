"""The goal that leaves a gripper where it is, learnt from where other goals took it.

Goals may be in another unit than positions: 1 for open and 0 for closed, say, beside metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND

Series = tuple[Times, Floats]

# A gripper has reached its goal this long after it was sent, or by the next goal.
_SETTLING_NS = 2 * SECOND
# A goal that stood for less time than this may not have moved the gripper yet.
_LEAST_STAND_NS = SECOND // 2
# Two positions are the same within this share of the gripper's travel, or within its play.
_SAME_PLACE = 0.05
_PLAY = 0.001
# Up to this many different goals are a choice, such as open and closed. More are a scale.
_FEW_GOALS = 4
_MOST_MOVES = 64
# An object stops a gripper short of a goal in its own unit by at most this many times its reading.
_MOST_SHORTFALL = 4


class Move(NamedTuple):
    """A goal, with the gripper's position when it was sent, and when it had had its effect."""

    goal: float
    start: float
    end: float


@dataclass(frozen=True)
class Unasked:
    """A gripper that has had no goal yet.

    Attributes:
        place: Its position.
        first: What the first goal, which is still to come, does to it. None if that is not seen.
    """

    place: float
    first: Move | None


class StandIn(NamedTuple):
    """A goal. ``is_assumed`` if nothing confirms that goals are in the unit that it is in."""

    goal: float
    is_assumed: bool = False


def moves_of(goals: Series, path: Series) -> tuple[list[Move], Move | None]:
    """What a bag's goals did to its gripper, and what the first one did, if it stood long enough.

    ``goals`` and ``path`` are the times and values of its commands and of its positions.
    """
    changes = np.flatnonzero(np.diff(goals[1], prepend=np.nan) != 0)
    if not len(changes):
        return [], None
    sent_ns = goals[0][changes]
    ends_ns = np.minimum(sent_ns + _SETTLING_NS, np.append(sent_ns[1:], path[0][-1]))
    table = np.column_stack([goals[1][changes], value_at(path, sent_ns), value_at(path, ends_ns)])
    moves = [Move(*row) for row in table.tolist()]
    has_stood = (ends_ns - sent_ns >= _LEAST_STAND_NS).tolist()
    first = moves[0] if has_stood[0] else None
    if _are_few(moves):
        moves = [move for move, stood in zip(moves, has_stood, strict=True) if stood]
    return thinned(moves), first


def value_at(series: Series, time_ns: Times) -> Floats:
    """The last value up to each time, or else the first."""
    times, values = series
    return values[np.maximum(times.searchsorted(time_ns, "right") - 1, 0)]


def thinned(moves: Sequence[Move]) -> list[Move]:
    """An even selection of bounded size. If the goals are few, it has each of them."""
    groups = [list(moves)]
    if _are_few(moves):
        goals = dict.fromkeys(move.goal for move in moves)
        groups = [[move for move in moves if move.goal == goal] for goal in goals]
    kept = []
    for group in groups:
        count = min(len(group), _MOST_MOVES // len(groups))
        kept += [group[row] for row in np.linspace(0, len(group) - 1, count).astype(int)]
    return kept


def stand_in(gripper: Unasked, moves: Sequence[Move]) -> StandIn | None:
    """The goal that leaves a gripper where it is. None if the goals' unit cannot be told."""
    place = gripper.place
    first = gripper.first
    if not moves:
        return StandIn(place, is_assumed=True)
    tolerance = _tolerance(moves, place)
    way = first.end - place if first else 0.0
    if first and max(abs(way), abs(first.start - place)) <= tolerance:
        return StandIn(first.goal)
    # The first goal moves it, so whatever held it until then was another.
    others = [move for move in moves if not first or move.goal != first.goal]
    if near := [move.goal for move in others if abs(move.end - place) <= tolerance]:
        return StandIn(median_low(near))
    ends = [move.end for move in moves]
    is_among_them = min(ends) < place < max(ends)
    if _are_few(moves):
        # It is held short of a goal, as by an object. That goal lies against the way it next goes.
        behind = [move for move in others if (move.end - place) * way < 0]
        if choice := behind or (others if is_among_them else []):
            return StandIn(min(choice, key=lambda move: abs(move.end - place)).goal)
    elif is_among_them:
        ordered = sorted(moves, key=lambda move: move.end)
        return StandIn(float(np.interp(place, sorted(ends), [move.goal for move in ordered])))
    return _beyond_all_goals(place, moves, tolerance)


def _beyond_all_goals(place: float, moves: Sequence[Move], tolerance: float) -> StandIn | None:
    goals = np.array([move.goal for move in moves])
    ends = np.array([move.end for move in moves])
    if may_be_positions(moves):
        # Zero is zero in many units, so only another goal that was reached confirms this one.
        is_confirmed = (np.abs(goals - ends) <= tolerance) & (np.abs(goals) > tolerance)
        return StandIn(place, is_assumed=not is_confirmed.any())
    if np.ptp(goals) > 0 and np.ptp(ends) > tolerance:
        return StandIn(float(np.polyval(np.polyfit(ends, goals, 1), place)))
    return None


def may_be_positions(moves: Sequence[Move]) -> bool:
    """Whether the goals can be read as positions: each was reached, or the gripper fell short."""
    if not moves:
        return True
    tolerance = _tolerance(moves, moves[0].start)
    reading = max(max(abs(move.start), abs(move.end)) for move in moves)
    for move in moves:
        shortfall = move.goal - move.end
        went_away = (move.end - move.start) * np.sign(shortfall) < -tolerance
        if abs(shortfall) > tolerance and (went_away or abs(shortfall) > _MOST_SHORTFALL * reading):
            return False
    return True


def _are_few(moves: Sequence[Move]) -> bool:
    return len({move.goal for move in moves}) <= _FEW_GOALS


def _tolerance(moves: Sequence[Move], place: float) -> float:
    places = [place, *(move.start for move in moves), *(move.end for move in moves)]
    return max(_PLAY, _SAME_PLACE * (max(places) - min(places)))
