"""Findings on bones whose lengths change."""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Floats, Mask, Times
from contact_rig.spans import runs
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import middle, stretches
from contact_rig_data.hands.skeleton import BONES, JOINT_ERROR_M, NAMES, bone_lengths
from contact_rig_data.hands.streams import HandStream

_MAD_TO_SIGMA = 1.4826
# Trackers' errors have heavy tails, so a doubt needs 5 standard deviations and a fault 8.
_DOUBT, _FAULT = 5.0, 8.0
# Skin slides over bone by about 5 mm. Noise beyond half the joint error is no excuse.
_SIGMA_M = (0.001, JOINT_ERROR_M / 2)
# A length that has strayed is back once it is within this many.
_BACK = 2.5
# Lengths wander, but by less than this from one frame to the next: for a doubt, and for a fault.
_BONE_STEP_M = (JOINT_ERROR_M, 2 * JOINT_ERROR_M)
_MEAN_STEP_SHARE = (0.10, 0.16)
_NEXT_FRAME_NS = 110 * MILLISECOND


def bone_findings(hand: HandStream, context: Context) -> Iterator[Finding]:
    """Lengths are compared with the median over the episodes of the same operator."""
    lengths, seen = (_with_mean(bone_lengths(p)) for p in (hand.points, hand.seen))
    usual, sigma = np.empty_like(lengths), np.empty_like(lengths)
    starts = [episode.start_ns for episode in context.episodes]
    begun = np.maximum(np.searchsorted(starts, hand.time_ns, side="right") - 1, 0)
    operators = np.array([episode.operator for episode in context.episodes])[begun]
    for rows in (operators == operator for operator in set(operators.tolist())):
        usual[rows], sigma[rows] = _usual(lengths[rows])
    excess, seen_excess = (np.abs(each - usual) / sigma for each in (lengths, seen))
    steps, seen_steps = (_steps(hand.time_ns, each - usual) for each in (lengths, seen))
    noise, least = _MAD_TO_SIGMA * middle(steps, 0), np.empty((2, *lengths.shape))
    least[..., :-1] = np.reshape(_BONE_STEP_M, (2, 1, 1))
    least[..., -1] = np.outer(_MEAN_STEP_SHARE, usual[:, -1])
    off = excess > _BACK
    strays = (excess > _DOUBT) | (off & (steps > np.fmax(least[0], _DOUBT * noise)))
    grave = (seen_excess > _FAULT) | (off & (seen_steps > np.fmax(least[1], _FAULT * noise)))
    astray = _until_back(strays, off)

    def describe(row: int) -> str:
        i = int(np.where(astray[row], excess[row], -1).argmax())
        bone = f"bone to {NAMES[BONES[i][1]]}" if i < len(BONES) else "average bone"
        return f"The {bone} is {1e3 * lengths[row, i]:.0f} mm long, not {1e3 * usual[row, i]:.0f}"

    serious = _onsets(astray, grave, np.nan_to_num(seen_steps))
    faulty = np.asarray(astray.any(axis=1))
    return stretches(context, hand, "bone_length", faulty, describe, serious)


def _with_mean(lengths: Floats) -> Floats:
    """A whole hand that swells shows sooner in the mean than in any one bone."""
    return np.column_stack([lengths, lengths.mean(axis=1)])


def _usual(lengths: Floats) -> tuple[Floats, Floats]:
    """Each length's median and its noise. No bone is taken to be steadier than the typical one."""
    median = middle(lengths, 0)
    sigma = _MAD_TO_SIGMA * middle(np.abs(lengths - median), 0)
    sigma[:-1] = np.fmax(sigma[:-1], middle(sigma[:-1], 0))
    return median, np.clip(sigma, *_SIGMA_M)


def _steps(time_ns: Times, lengths: Floats) -> Floats:
    """(N, K) how much each has changed since the frame before; NaN after a gap."""
    steps = np.abs(np.diff(lengths, axis=0, prepend=np.nan))
    steps[1:][np.diff(time_ns) > _NEXT_FRAME_NS] = np.nan
    return steps


def _until_back(strays: Mask, still: Mask) -> Mask:
    """(N, K) from each row that ``strays``, for as long as ``still`` holds."""
    rows = np.arange(len(strays))[:, None]
    left, back = (np.maximum.accumulate(np.where(m, rows, -1)) for m in (strays, ~(still | strays)))
    return np.asarray(left > back)


def _onsets(astray: Mask, grave: Mask, steps: Floats) -> Mask:
    """(N,) the grave rows, and the greatest step that led to each: there the fault began."""
    serious = np.asarray(grave.any(axis=1))
    for i in np.flatnonzero(grave.any(axis=0)):
        for start, stop in runs(astray[:, i]).tolist():
            if len(rows := np.flatnonzero(grave[start:stop, i])):
                serious[start + steps[start : start + rows[0] + 1, i].argmax()] = True
    return serious
