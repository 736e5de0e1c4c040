"""Checks that a hand is one that a person could have: its size, its joint angles and its bones.

An angle is judged against a fixed range of motion. A bone is judged against its own median length
for the same operator, in units of the tracker's own noise. A fault is only a warning if it rests on
keypoints that the tracker itself calls occluded or doubtful.

The numbers in this file were chosen by judgement, with one real trajectory in view.
docs/reference/hand-checks.md names it.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.samples import Floats, Mask, Times
from contact_rig.spans import runs
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.sides import side_sign
from contact_rig_data.checks.hands.stretches import known_median, row_max, stretch_findings
from contact_rig_data.hands import skeleton
from contact_rig_data.hands.skeleton import BONES, FINGERS, JOINT_ERROR_M, KEYPOINT_NAMES
from contact_rig_data.hands.streams import HandStream

# The least flexion of a finger's MCP, PIP and DIP joints. The ranges allow for supple hands.
_MIN_FLEXION_DEG = np.array([-60.0, -30.0, -30.0])
# Their greatest flexion.
_MAX_FLEXION_DEG = np.array([100.0, 120.0, 90.0])
# Their greatest bend to either side.
_MAX_SIDEWAYS_DEG = np.array([45.0, 15.0, 15.0])
# The greatest bend of the thumb's MCP and IP joints.
_MAX_THUMB_DEG = 90.0
# An angle may be this far beyond its range. Half the joint error at both ends of a 20 mm bone turns
# the bone by as much.
_ANGLE_NOISE_DEG = 30.0

_FINGER_JOINTS = [
    f"{finger}_{joint}"
    for finger in FINGERS
    if finger != "thumb"
    for joint in ("mcp", "pip", "dip")
]
# The words for each column of ``_angles_and_excess``.
_ANGLE_TEXTS = [
    *(f"{joint} is flexed by" for joint in _FINGER_JOINTS),
    *(f"{joint} is bent sideways by" for joint in _FINGER_JOINTS),
    *(f"thumb_{joint} is bent by" for joint in ("mcp", "ip")),
]

# The standard deviation of a normal distribution, over its median absolute deviation.
_SIGMA_PER_MEDIAN_DEVIATION = 1.4826
# Skin slides over bone by about 5 mm, so no bone's noise is taken to be less than this.
_MIN_SIGMA_M = 0.001
# Noise beyond half the joint error is no excuse.
_MAX_SIGMA_M = JOINT_ERROR_M / 2
# Trackers' errors have heavy tails, so a warning needs this many standard deviations,
_WARNING_SIGMAS = 5.0
# and an error this many.
_ERROR_SIGMAS = 8.0
# A length that has gone wrong is right again once it is within this many.
_RECOVERED_SIGMAS = 2.5
# Lengths wander slowly. A bone that changes by more than this in one frame gets a warning,
_WARNING_STEP_M = JOINT_ERROR_M
# and by more than this an error.
_ERROR_STEP_M = 2 * JOINT_ERROR_M
# For the mean of all bones, the step of a warning is this share of its usual length,
_WARNING_MEAN_STEP_SHARE = 0.10
# and that of an error is this share.
_ERROR_MEAN_STEP_SHARE = 0.16
# Frames that are further apart than this have no step between them. It admits a rate of 10 Hz.
_MAX_STEP_INTERVAL_NS = 110 * MILLISECOND


def size_finding(hand: HandStream) -> Finding | None:
    """Return an error if a hand is not in metres. No other check of it then means anything."""
    try:
        skeleton.check_hand_size(hand.points, "It")
    except ChannelError as error:
        return Finding("error", "hand_size", hand.name, str(error), start_ns=int(hand.time_ns[0]))
    return None


def angle_findings(hand: HandStream, context: CheckContext) -> Iterator[Finding]:
    """Report joints that the keypoints bend beyond their range of motion."""
    sign = side_sign(hand)
    angles_deg, excess_deg = _angles_and_excess(hand.points, sign)
    _, seen_excess_deg = _angles_and_excess(hand.seen, sign)

    def describe(row: int) -> str:
        worst = int(np.nanargmax(excess_deg[row]))
        return f"The {_ANGLE_TEXTS[worst]} {angles_deg[row, worst]:.0f}°, which no hand can do"

    is_faulty = row_max(excess_deg) > 0
    is_serious = row_max(seen_excess_deg) > 0
    return stretch_findings(context, hand, "joint_angle", is_faulty, describe, is_serious)


def glove_findings(hand: HandStream, context: CheckContext) -> Iterator[Finding]:
    """Report a glove's impossible angles. Its joints have any names, so all get one range."""
    names = list(hand.angles)
    sizes_rad = np.abs(np.reshape(list(hand.angles.values()), (len(names), len(hand))).T)

    def describe(row: int) -> str:
        name = names[int(np.nanargmax(sizes_rad[row]))]
        return f"The glove's {name} is at {hand.angles[name][row]:.3g} rad, which no hand can do"

    limit_rad = np.radians(_MAX_FLEXION_DEG.max() + _ANGLE_NOISE_DEG)
    return stretch_findings(context, hand, "joint_angle", row_max(sizes_rad) > limit_rad, describe)


def bone_findings(hand: HandStream, context: CheckContext) -> Iterator[Finding]:
    """Report bones whose lengths are far from their usual ones, or leap away from them."""
    # These arrays are (N, 21): a column for each bone, and then one for the mean of all.
    lengths_m = _bone_lengths_and_mean(hand.points)
    usual_m, sigma_m = _usual_by_operator(lengths_m, hand.time_ns, context)
    errors_m = lengths_m - usual_m
    seen_errors_m = _bone_lengths_and_mean(hand.seen) - usual_m
    sigmas = np.abs(errors_m) / sigma_m
    seen_sigmas = np.abs(seen_errors_m) / sigma_m
    steps_m = _steps_between_frames(errors_m, hand.time_ns)
    seen_steps_m = _steps_between_frames(seen_errors_m, hand.time_ns)

    step_noise_m = _SIGMA_PER_MEDIAN_DEVIATION * known_median(steps_m, axis=0)
    warning_step_m = _step_limits(usual_m, _WARNING_STEP_M, _WARNING_MEAN_STEP_SHARE)
    warning_step_m = np.fmax(warning_step_m, _WARNING_SIGMAS * step_noise_m)
    error_step_m = _step_limits(usual_m, _ERROR_STEP_M, _ERROR_MEAN_STEP_SHARE)
    error_step_m = np.fmax(error_step_m, _ERROR_SIGMAS * step_noise_m)

    # A leap counts only if it leads away from the usual length, and not back to it.
    is_off = sigmas > _RECOVERED_SIGMAS
    goes_wrong = (sigmas > _WARNING_SIGMAS) | (is_off & (steps_m > warning_step_m))
    is_error = (seen_sigmas > _ERROR_SIGMAS) | (is_off & (seen_steps_m > error_step_m))
    is_wrong = _latched(goes_wrong, is_off)

    def describe(row: int) -> str:
        worst = int(np.where(is_wrong[row], sigmas[row], -1).argmax())
        bone = (
            f"bone to {KEYPOINT_NAMES[BONES[worst][1]]}" if worst < len(BONES) else "average bone"
        )
        length_mm = 1e3 * lengths_m[row, worst]
        return f"The {bone} is {length_mm:.0f} mm long, not {1e3 * usual_m[row, worst]:.0f}"

    is_faulty = np.asarray(is_wrong.any(axis=1))
    is_serious = _errors_and_their_onsets(is_wrong, is_error, np.nan_to_num(seen_steps_m))
    return stretch_findings(context, hand, "bone_length", is_faulty, describe, is_serious)


def _angles_and_excess(points: Floats, sign: float) -> tuple[Floats, Floats]:
    """Return (N, 26) the angles in degrees, and how far each is beyond its range and its noise.

    ``sign`` is that of the hand's side. If it is 0, any bend counts as flexion.
    """
    flexion, sideways = skeleton.finger_angles(points)
    flexion = sign * flexion if sign else np.abs(flexion)
    thumb = skeleton.thumb_angles(points)
    flexion_excess = np.maximum(_MIN_FLEXION_DEG - flexion, flexion - _MAX_FLEXION_DEG)
    sideways_excess = np.abs(sideways) - _MAX_SIDEWAYS_DEG
    thumb_excess = thumb - _MAX_THUMB_DEG

    def side_by_side(*parts: Floats) -> Floats:
        return np.hstack([part.reshape(len(points), -1) for part in parts])

    excess = side_by_side(flexion_excess, sideways_excess, thumb_excess)
    return side_by_side(flexion, sideways, thumb), excess - _ANGLE_NOISE_DEG


def _bone_lengths_and_mean(points: Floats) -> Floats:
    """Return (N, 21) the bones' lengths and their mean, in which a swelling hand shows soonest."""
    lengths_m = skeleton.bone_lengths(points)
    return np.column_stack([lengths_m, lengths_m.mean(axis=1)])


def _usual_by_operator(
    lengths_m: Floats, time_ns: Times, context: CheckContext
) -> tuple[Floats, Floats]:
    """Return (N, 21) each length's median and its noise, over the frames of the same operator."""
    starts_ns = [episode.start_ns for episode in context.episodes]
    latest_episodes = np.maximum(np.searchsorted(starts_ns, time_ns, side="right") - 1, 0)
    operators = np.array([episode.operator for episode in context.episodes])[latest_episodes]
    usual_m = np.empty_like(lengths_m)
    sigma_m = np.empty_like(lengths_m)
    for operator in set(operators.tolist()):
        is_own = operators == operator
        median_m = known_median(lengths_m[is_own], axis=0)
        deviations_m = np.abs(lengths_m[is_own] - median_m)
        noise_m = _SIGMA_PER_MEDIAN_DEVIATION * known_median(deviations_m, axis=0)
        # No bone is taken to be steadier than the typical one. Their mean may be.
        noise_m[:-1] = np.fmax(noise_m[:-1], known_median(noise_m[:-1], axis=0))
        usual_m[is_own] = median_m
        sigma_m[is_own] = np.clip(noise_m, _MIN_SIGMA_M, _MAX_SIGMA_M)
    return usual_m, sigma_m


def _steps_between_frames(values: Floats, time_ns: Times) -> Floats:
    """Return (N, K) how much each value has changed since the frame before. NaN after a gap."""
    steps = np.abs(np.diff(values, axis=0, prepend=np.nan))
    steps[1:][np.diff(time_ns) > _MAX_STEP_INTERVAL_NS] = np.nan
    return steps


def _step_limits(usual_m: Floats, bone_step_m: float, mean_step_share: float) -> Floats:
    """Return (N, 21) limits: a fixed one for each bone, and a share of its length for the mean."""
    limits_m = np.full(usual_m.shape, bone_step_m)
    limits_m[:, -1] = mean_step_share * usual_m[:, -1]
    return limits_m


def _latched(turns_on: Mask, stays_on: Mask) -> Mask:
    """Return (N, K) true from each row of ``turns_on``, for as long as ``stays_on`` holds."""
    rows = np.arange(len(turns_on))[:, None]
    last_on = np.maximum.accumulate(np.where(turns_on, rows, -1))
    last_off = np.maximum.accumulate(np.where(turns_on | stays_on, -1, rows))
    return np.asarray(last_on > last_off)


def _errors_and_their_onsets(is_wrong: Mask, is_error: Mask, steps_m: Floats) -> Mask:
    """Return (N,) the frames with an error, and the frame of the largest step that led up to each.

    The fault began at that step, so its finding should point there. All arguments are (N, 21).
    """
    is_serious = np.asarray(is_error.any(axis=1))
    for column in np.flatnonzero(is_error.any(axis=0)):
        for start, end in runs(is_wrong[:, column]).tolist():
            error_rows = start + np.flatnonzero(is_error[start:end, column])
            if len(error_rows):
                is_serious[start + steps_m[start : error_rows[0] + 1, column].argmax()] = True
    return is_serious
