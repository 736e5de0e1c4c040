"""Checks for hands and objects that move faster than they can.

A step from one frame to the next is limited by speed. A step that is undone in the next frame is
limited far more tightly, by acceleration. The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import row_max, stretch_findings
from contact_rig_data.hands.geometry import vector_lengths
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, KEYPOINT_NAMES
from contact_rig_data.hands.streams import HandStream, PoseStream, SceneStream

# The top speed of the wrist, and then of each finger's four keypoints from its base to its tip. The
# fastest reaches peak near 4 m/s, and only throws and blows are faster. Fingers add their own.
_MAX_HAND_SPEEDS_M_S = np.array([5.0] + [5.0, 6.0, 7.0, 8.0] * 5)
# An object may also fall, or swing at the end of a handle.
_MAX_OBJECT_SPEED_M_S = np.array([10.0])
# This is 15 g: a hand that is shaken as hard as it can be.
_MAX_ACCELERATION_M_S2 = 150.0
# Each end of a step may be off by the joint error.
_STEP_NOISE_M = 2 * JOINT_ERROR_M
# The period is measured across this many frames, so that bursts of stamps average out.
_PERIOD_STRIDE = 12


def hand_speed_findings(hand: HandStream, context: CheckContext) -> Iterator[Finding]:
    """Report keypoints that leap. That is only a warning for those that the tracker doubts."""
    return _leap_findings(
        "hand_speed", hand, hand.points, hand.seen, KEYPOINT_NAMES, _MAX_HAND_SPEEDS_M_S, context
    )


def object_speed_findings(pose: PoseStream, context: CheckContext) -> Iterator[Finding]:
    """Report an object that leaps."""
    points = pose.poses[:, None, :3]
    return _leap_findings(
        "object_speed", pose, points, points, ["object"], _MAX_OBJECT_SPEED_M_S, context
    )


def _leap_findings(
    code: str,
    stream: SceneStream,
    points: Floats,
    seen_points: Floats,
    names: Sequence[str],
    max_speeds_m_s: Floats,
    context: CheckContext,
) -> Iterator[Finding]:
    """Report the leaps of K named points, which are (N, K, 3). Those of seen points are errors."""
    intervals_s = _intervals_s(stream.time_ns)
    steps_m, excess_m = _steps_and_excess(points, intervals_s, max_speeds_m_s)
    _, seen_excess_m = _steps_and_excess(seen_points, intervals_s, max_speeds_m_s)

    def describe(row: int) -> str:
        worst = int(np.nanargmax(excess_m[row]))
        step_m = steps_m[row, worst]
        speed_m_s = step_m / intervals_s[row - 1, 0]
        return f"The {names[worst]} leaps {1e3 * step_m:.0f} mm, at {speed_m_s:.1f} m/s"

    is_faulty = row_max(excess_m) > 0
    is_serious = row_max(seen_excess_m) > 0
    return stretch_findings(context, stream, code, is_faulty, describe, is_serious)


def _intervals_s(time_ns: Times) -> Floats:
    """Return (N - 1, 1) the time between frames, which is at least the usual period.

    Frames that were stamped in a burst were still taken a period apart.
    """
    stride = min(_PERIOD_STRIDE, len(time_ns) - 1)
    period_ns = np.median(time_ns[stride:] - time_ns[:-stride]) / stride if stride else 0
    return np.asarray(np.maximum(np.diff(time_ns), period_ns)[:, None] / SECOND)


def _steps_and_excess(
    points: Floats, intervals_s: Floats, max_speeds_m_s: Floats
) -> tuple[Floats, Floats]:
    """Return (N, K) each step from the frame before, and how much longer than possible it is."""
    steps_m = np.full(points.shape[:2], np.nan)
    steps_m[1:] = vector_lengths(np.diff(points, axis=0))
    excess_m = np.full(points.shape[:2], np.nan)
    excess_m[1:] = steps_m[1:] - max_speeds_m_s * intervals_s
    # With acceleration a, a point gets a * t1 * t2 / 2 away from the line between its neighbours.
    detour_m = (steps_m[1:-1] + steps_m[2:] - vector_lengths(points[2:] - points[:-2])) / 2
    max_detour_m = _MAX_ACCELERATION_M_S2 * intervals_s[:-1] * intervals_s[1:] / 2
    excess_m[1:-1] = np.fmax(excess_m[1:-1], detour_m - max_detour_m)
    return steps_m, excess_m - _STEP_NOISE_M
