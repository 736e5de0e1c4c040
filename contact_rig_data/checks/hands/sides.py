"""Findings on which hand is which."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import middle, stretches
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, handedness, length
from contact_rig_data.hands.streams import HandStream
from contact_rig_sync.validity.rhythm import GAP_FACTOR

_SIGNS = {"right": 1.0, "left": -1.0}
# Two hands change places if that explains a step this many times better, and it is no small one.
_BETTER = 3.0
_LEAST_STEP_M = 4 * JOINT_ERROR_M
# Fewer frames than this share of the rest may fit a side by a tracker's mistake.
_FITTING = 0.02


def by_name(hand: HandStream) -> tuple[HandStream, list[Finding]]:
    """A hand of no declared side gets that of a name such as ``left_hand``, if it ever fits."""
    side = re.sub(r"hand|_", "", hand.name.lower())
    if hand.side or side not in _SIGNS:
        return hand, []
    votes = handedness(hand.points) * _SIGNS[side]
    if (votes > 0).sum() >= _FITTING * (votes < 0).sum():
        return replace(hand, side=side), []
    text = f"Its name says {side}, but it holds the other hand or a mirror image. Set its 'hand'."
    start_ns = int(hand.time_ns[0])
    return hand, [Finding("warning", "hands_swapped", hand.name, text, start_ns=start_ns)]


def swapped(hand: HandStream, others: Sequence[HandStream]) -> Mask:
    """(N,) where a channel holds the other hand. ``others`` are in the same frame.

    Its shape tells where the fingers are curled. Where they are flat, it tells that the two
    channels have changed places.
    """
    shape = handedness(hand.points)
    votes = shape * (_SIGNS.get(hand.side) or np.sign(shape.sum()))
    exchanges = np.zeros(len(hand), bool)
    for other in others:
        exchanges[1:] |= _exchanges(hand, _beside(hand, other))
    result, wrong = np.zeros(len(hand), bool), True
    for rows in np.split(np.arange(len(hand)), np.flatnonzero(exchanges)):
        decided = rows[votes[rows] != 0]
        wrong = bool(votes[rows].sum() < 0) if len(decided) else not wrong
        if len(decided):
            edges = (-1.0 if wrong else 1.0,) * 2
            result[rows] = np.interp(rows, decided, votes[decided], *edges) == -1
        else:
            result[rows] = wrong
    return result & np.isfinite(hand.points).any(axis=(1, 2))


def swap_findings(hand: HandStream, wrong: Mask, context: Context) -> Iterator[Finding]:
    """``wrong`` is the result of ``swapped``."""
    other = {"right": "a left", "left": "a right"}.get(hand.side, "the other")
    text = f"It holds {other} hand, or a mirror image"
    return stretches(context, hand, "hands_swapped", wrong, lambda _: text)


def double_findings(hand: HandStream, other: HandStream, context: Context) -> Iterator[Finding]:
    """Two hands cannot be in one place: a tracker has given one hand both labels."""
    same = _apart(hand.points, _beside(hand, other)) < JOINT_ERROR_M
    text = f"It lies on '{other.name}', so one hand has both labels"
    return stretches(context, hand, "label_overlap", same, lambda _: text)


def _beside(hand: HandStream, other: HandStream) -> Floats:
    """The other's nearest samples. Interpolation would blur a swap."""
    rows = other.nearest(hand.time_ns)
    return np.where(rows[:, None, None] >= 0, other.points[rows], np.nan)


def _exchanges(hand: HandStream, theirs: Floats) -> Mask:
    ours = hand.points
    staying = np.minimum(_apart(ours[1:], ours[:-1]), _apart(theirs[1:], theirs[:-1]))
    crossing = np.maximum(_apart(ours[1:], theirs[:-1]), _apart(theirs[1:], ours[:-1]))
    next_frame = np.diff(hand.time_ns) <= GAP_FACTOR * hand.period_ns
    return np.asarray(next_frame & (staying > np.maximum(_BETTER * crossing, _LEAST_STEP_M)))


def _apart(one: Floats, other: Floats) -> Floats:
    return middle(length(one - other), 1) if len(one) else np.empty(0)
