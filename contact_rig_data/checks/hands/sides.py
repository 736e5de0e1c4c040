"""Checks which hand is which.

Two things show that a channel holds the wrong hand. While the fingers are curled, the hand's shape
tells its side. While they are flat it does not, but two channels can still be seen to change places
from one frame to the next. The numbers in this file were chosen by judgement.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import known_median, stretch_findings
from contact_rig_data.hands.geometry import vector_lengths
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, handedness
from contact_rig_data.hands.streams import HandStream
from contact_rig_sync.validity.rhythm import GAP_FACTOR

# What ``handedness`` gives for each side.
_SIGNS = {"right": 1.0, "left": -1.0}
# Two hands have changed places if that makes their steps this many times shorter,
_EXCHANGE_RATIO = 3.0
# and if the steps are longer than this, which noise does not explain.
_MIN_EXCHANGE_STEP_M = 4 * JOINT_ERROR_M
# A name's side must fit this many frames for each frame that it does not fit. Fewer may be the
# tracker's mistakes.
_MIN_FITTING_RATIO = 0.02


def side_sign(hand: HandStream) -> float:
    """Return 1 for a right hand and -1 for a left one: as declared, or else by most frames' shape.

    It is 0 if neither tells.
    """
    if hand.side in _SIGNS:
        return _SIGNS[hand.side]
    return float(np.sign(handedness(hand.points).sum()))


def with_side_from_name(hand: HandStream) -> tuple[HandStream, list[Finding]]:
    """Give a hand of no declared side that of its name, such as ``left_hand``.

    Returns:
        The hand, and no finding. But if the name hardly ever fits the hand's shape, the hand as it
        was and a warning.
    """
    side = re.sub(r"hand|_", "", hand.name.lower())
    if hand.side or side not in _SIGNS:
        return hand, []
    fit = handedness(hand.points) * _SIGNS[side]
    if (fit > 0).sum() >= _MIN_FITTING_RATIO * (fit < 0).sum():
        return replace(hand, side=side), []
    text = f"Its name says {side}, but it holds the other hand or a mirror image. Set its 'hand'."
    start_ns = int(hand.time_ns[0])
    return hand, [Finding("warning", "hands_swapped", hand.name, text, start_ns=start_ns)]


def find_swapped_frames(hand: HandStream, others: Sequence[HandStream]) -> Mask:
    """Return (N,) in which frames a channel holds the other hand.

    Args:
        hand: The channel.
        others: The hands that it may have been swapped with, in its frame of reference.
    """
    # 1 where the shape fits the hand's side, -1 where it is the other side's, and 0 if it is flat.
    fit = handedness(hand.points) * side_sign(hand)
    follows_exchange = np.zeros(len(hand), bool)
    for other in others:
        follows_exchange[1:] |= _changes_places(hand, _points_at_frames(other, hand))

    is_swapped = np.zeros(len(hand), bool)
    was_swapped = None
    for rows in np.split(np.arange(len(hand)), np.flatnonzero(follows_exchange)):
        telling_rows = rows[fit[rows] != 0]
        if len(telling_rows):
            # A flat frame is swapped if the telling frames on both sides of it are. Beyond the
            # first and the last of those, the majority of the stretch decides.
            was_swapped = bool(fit[rows].sum() < 0)
            majority = -1.0 if was_swapped else 1.0
            filled = np.interp(rows, telling_rows, fit[telling_rows], majority, majority)
            is_swapped[rows] = filled == -1
        else:
            # All its frames are flat. Each exchange turns the state over, and the start is right.
            was_swapped = False if was_swapped is None else not was_swapped
            is_swapped[rows] = was_swapped
    return is_swapped & np.isfinite(hand.points).any(axis=(1, 2))


def swap_findings(hand: HandStream, is_swapped: Mask, context: CheckContext) -> Iterator[Finding]:
    """Report the frames that ``find_swapped_frames`` found."""
    other = {"right": "a left", "left": "a right"}.get(hand.side, "the other")
    text = f"It holds {other} hand, or a mirror image"
    return stretch_findings(context, hand, "hands_swapped", is_swapped, text)


def coincidence_findings(
    hand: HandStream, other: HandStream, context: CheckContext
) -> Iterator[Finding]:
    """Report frames in which two hands are in one place: a tracker gave one hand both sides."""
    coincides = _distance_m(hand.points, _points_at_frames(other, hand)) < JOINT_ERROR_M
    text = f"It lies on '{other.name}', so one hand has both labels"
    return stretch_findings(context, hand, "label_overlap", coincides, text)


def _points_at_frames(other: HandStream, hand: HandStream) -> Floats:
    """Return (N, 21, 3) the other hand's samples that are nearest to each frame of ``hand``.

    Interpolation would blur a swap.
    """
    rows = other.nearest(hand.time_ns)
    return np.where(rows[:, None, None] >= 0, other.points[rows], np.nan)


def _changes_places(hand: HandStream, theirs: Floats) -> Mask:
    """Return (N - 1,) whether each step is far better explained by two hands changing places."""
    ours = hand.points
    staying_m = np.minimum(_distance_m(ours[1:], ours[:-1]), _distance_m(theirs[1:], theirs[:-1]))
    crossing_m = np.maximum(_distance_m(ours[1:], theirs[:-1]), _distance_m(theirs[1:], ours[:-1]))
    is_next_frame = np.diff(hand.time_ns) <= GAP_FACTOR * hand.period_ns
    limit_m = np.maximum(_EXCHANGE_RATIO * crossing_m, _MIN_EXCHANGE_STEP_M)
    return np.asarray(is_next_frame & (staying_m > limit_m))


def _distance_m(one: Floats, other: Floats) -> Floats:
    """Return (N,) the median distance between the keypoints of two (N, 21, 3) hands."""
    return known_median(vector_lengths(one - other), axis=1) if len(one) else np.empty(0)
