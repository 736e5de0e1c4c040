"""Checks for samples that leap away from their neighbours. All have the code ``jump``.

**Joints and poses** cannot move faster than a limit, and live frames already reject each step
beyond it. With the whole recording known, ``check_jumps`` adds two things:

- An *excursion* is a jump that a second one undoes. All samples between the two are wrong.
- An *outlier* is a single sample that leaves the path and returns at once. It may be well within
  the speed limit. Many outliers mean a second publisher.

**A force, a gripper or a command** can really go anywhere at once, so no step is impossible. But
the samples of a second publisher are squeezed in between the regular ones, which no real blow is.
``check_second_publisher`` looks for that.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, lengths, runs, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import ChannelTrack, Float32s, SampleFlag
from contact_rig_sync.validity.jumps import JOINT_STEP_LIMIT, can_jump, units_per_si_unit
from contact_rig_sync.validity.unusable import UnusableReason

# For joints and poses.

# In radians or metres. A shorter step may be noise, however it compares with its neighbours.
_MIN_LEAP = 0.03
# The usual step near a sample is the median over this many neighbours on a side.
_NEIGHBOURS = 5
# A step away from the origin is a leap if it is this many times the usual step.
_LEAP_STEPS = 8
# An outlier is this many usual steps from both neighbours. Noise is, once in 50,000 samples.
_OUTLIER_STEPS = 5
# No joint goes out and back with more acceleration than this, even in a collision.
_MAX_ACCELERATION_RAD_S2 = 500.0
# Outliers of fewer than this many of the channel's smallest steps are a coarse encoder's flicker.
_FLICKER_STEPS = 3
# So many jumps and outliers are no accident, but a second publisher,
_MIN_RECURRING = 5
# if they also make up this share of all samples.
_MIN_RECURRING_SHARE = 0.001
# A jump is an excursion if another undoes it within this time,
_MAX_EXCURSION_NS = 2 * SECOND
# and the two differ in size by less than this share.
_SAME_SIZE_SHARE = 0.25

# For channels that may step by any amount.

# A channel with fewer samples than this is not judged.
_MIN_SAMPLES = 40
# A foreign sample lies this many usual steps from both neighbours. Noise never does.
_FOREIGN_STEPS = 10
# The neighbours of a sample that was squeezed in are one period apart, to within this share.
_PERIOD_TOLERANCE = 0.25
# At least this many outliers must have been squeezed in,
_MIN_SQUEEZED = 10
# and this share of all outliers. Random stamps give an eighth by chance.
_MIN_SQUEEZED_SHARE = 0.4
# Two publishers of one rate make more than this share of samples outliers. Noise makes a quarter.
_ALTERNATING_SHARE = 0.8
# A gripper that is told to open and to close in turn takes longer than this for both.
_MAX_PAIR_NS = 250 * MILLISECOND
# Two publishers' intervals differ by more than this share of a pair. Those of mains hum do not.
_MIN_UNEVENNESS = 0.05
# Mains hum in a force is smaller than this.
_MAX_HUM_N = 2.0
# A lone force that is further than this from its neighbours is a spike,
_MIN_SPIKE_N = 1000.0
# unless the steps around it reach this share of it. A real blow of that size rings on.
_MIN_RINGING_SHARE = 0.01


def check_jumps(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Fail an episode for even one impossible step of joints or a pose, and weigh outliers."""
    if not can_jump(track.channel.spec):
        return
    context = evidence.context
    jumps = _unexplained_jumps(track, context)
    is_bad = track.mask_of_runs(jumps) | track.mask_of_runs(_excursions(track, jumps))
    is_outlier = _joint_outliers(track) & ~is_bad & ~context.is_masked(track.name, track.time_ns)
    count = len(jumps) + np.count_nonzero(is_outlier)
    if count >= max(_MIN_RECURRING, _MIN_RECURRING_SHARE * len(track)):
        is_bad |= is_outlier
        is_bad |= _foreign_zeros(track, is_bad)

    text = "It jumps further than any motion could take it, in {amount}"
    yield from context.fail_episodes(track, "jump", track.spans_where(is_bad), text, mask=True)
    spans = track.spans_where(is_outlier & ~is_bad)
    text = "It leaves its path and returns at once, in {amount}"
    yield from context.weigh_loss(track, "jump", spans, text, mask=True)


def check_second_publisher(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Fail each episode in which a second node publishes a force, a gripper or a command.

    A huge lone spike of force is only weighed and masked.
    """
    spec = track.channel.spec
    if spec.form != "numbers" or can_jump(spec) or len(track) < _MIN_SAMPLES:
        return
    context = evidence.context
    step = np.nan_to_num(track.step)
    next_has_returned = np.append(track.has(SampleFlag.RETURNED)[1:], False)
    is_outlier = next_has_returned & (step > 0)
    is_new_outlier = is_outlier & ~context.is_masked(track.name, track.time_ns)
    if is_outlier.mean() > _ALTERNATING_SHARE:
        is_foreign = np.full(len(track), _two_publishers_alternate(track))
    else:
        is_foreign = _squeezed_in(track, step, is_new_outlier)
    text = "Samples of a second publisher seem to lie between its own, in {amount}"
    yield from context.fail_episodes(track, "jump", track.spans_where(is_foreign), text, mask=True)

    if spec.quantity == "wrench" and not spec.is_command:
        # The step before the one out, and the step after the one back.
        ringing = np.maximum(np.roll(step, 1), np.roll(step, -2))
        is_spike = is_new_outlier & ~is_foreign & (step > _MIN_SPIKE_N)
        is_spike &= ringing < _MIN_RINGING_SHARE * step
        text = f"Its force leaps by over {_MIN_SPIKE_N:,.0f} N and returns at once, in {{amount}}"
        yield from context.weigh_loss(track, "jump", track.spans_where(is_spike), text, mask=True)


def placeholder_origins(track: ChannelTrack) -> Mask:
    """Return a mask of the samples at exactly the origin that are a placeholder for no data.

    A driver sends those until it is connected, and a tracker while it sees nothing. A run of them
    is a placeholder if the channel leaves it by a leap, or enters it by one and stays for good.
    """
    if not can_jump(track.channel.spec):
        return np.zeros(len(track), bool)
    is_jump = track.is_unusable(UnusableReason.JUMP)
    placeholders = []
    for first, end in runs(track.has(SampleFlag.AT_ORIGIN)).tolist():
        has_leap = _leaps_into(track, end) if end < len(track) else is_jump[first]
        if has_leap and end - first > 1:
            placeholders.append((first, end))
    return track.mask_of_runs(spans_of(placeholders))


def _units_per_si(track: ChannelTrack) -> float:
    """Return how many of the channel's units make a radian or a metre."""
    return units_per_si_unit(track.largest_position, track.channel.spec)


def _leaps_into(track: ChannelTrack, row: int) -> bool:
    """Return whether the step into a row is far larger than the steps after it."""
    later_steps = track.step[row + 1 : row + 1 + _NEIGHBOURS]
    usual_step = float(np.median(np.nan_to_num(later_steps))) if len(later_steps) else 0.0
    return bool(track.step[row] > max(_MIN_LEAP * _units_per_si(track), _LEAP_STEPS * usual_step))


def _unexplained_jumps(track: ChannelTrack, context: CheckContext) -> Spans:
    """Return the runs that live frames reject as jumps, and that are a fault of their own."""
    jumps = runs(track.is_unusable(UnusableReason.JUMP))
    # The leap at the end of a freeze belongs to that freeze's finding.
    rows_before = jumps[:, 0] - 1
    ends_freeze = track.has(SampleFlag.REPEATED)[rows_before]
    ends_freeze &= context.is_masked(track.name, track.time_ns[rows_before])
    # Near zero, degrees look like radians until a joint has gone further. Now the unit is known.
    min_step = JOINT_STEP_LIMIT.slack * _units_per_si(track) if track.channel.spec.per_joint else 0
    is_small = np.array(
        [np.fmax.reduce(track.step[first - 1 : end]) < min_step for first, end in jumps], bool
    )
    return np.asarray(jumps[~ends_freeze & ~is_small])


def _excursions(track: ChannelTrack, jumps: Spans) -> Spans:
    """Return the runs from each lasting jump to the one that undoes it."""
    excursions = []
    lasting_rows = jumps[lengths(jumps) > 1, 0].tolist()
    while len(lasting_rows) > 1:
        out = lasting_rows.pop(0)
        back = lasting_rows[0]
        is_soon = 0 < track.time_ns[back] - track.time_ns[out] < _MAX_EXCURSION_NS
        is_alike = abs(track.step[back] - track.step[out]) < _SAME_SIZE_SHARE * track.step[out]
        if is_soon and is_alike:
            excursions.append((out, back))
            lasting_rows.pop(0)
    return spans_of(excursions)


def _joint_outliers(track: ChannelTrack) -> Mask:
    """Return a mask of the joint samples that lie far from both neighbours, which agree."""
    is_outlier = np.zeros(len(track), bool)
    if not track.channel.spec.per_joint or len(track) <= 2 * _NEIGHBOURS:
        return is_outlier
    step = np.nan_to_num(track.step)
    # These have an entry for each sample but the last.
    distance = np.minimum(step[:-1], step[1:])
    after_s = np.maximum(np.diff(track.time_ns), track.period_ns) / SECOND
    interval_s = np.maximum(after_s, np.r_[after_s[0], after_s[:-1]])
    reachable_rad = np.maximum(_MIN_LEAP, _MAX_ACCELERATION_RAD_S2 * interval_s**2 / 2)
    limit = np.maximum(reachable_rad * _units_per_si(track), _OUTLIER_STEPS * np.median(step))

    next_has_returned = track.has(SampleFlag.RETURNED)[1:]
    for row in np.flatnonzero((distance > limit) & next_has_returned).tolist():
        steps_around = step[max(0, row - _NEIGHBOURS) : row + 2 + _NEIGHBOURS]
        is_outlier[row] = distance[row] > _OUTLIER_STEPS * np.median(steps_around)
    if is_outlier.any():
        encoder_count = step[step > 0].min()
        if np.median(distance[is_outlier[:-1]]) < _FLICKER_STEPS * encoder_count:
            return np.zeros(len(track), bool)
    return is_outlier


def _foreign_zeros(track: ChannelTrack, is_bad: Mask) -> Mask:
    """Return a mask of all brief visits to the origin, if many of them are known to be bad.

    A second publisher then sends zeros. Its samples are wrong even while the arm is near zero.
    """
    visits = runs(track.has(SampleFlag.AT_ORIGIN))
    is_brief_visit = (lengths(visits) < _NEIGHBOURS) & (visits[:, 0] > 0)
    is_foreign = track.mask_of_runs(visits[is_brief_visit])
    if np.count_nonzero(is_foreign & is_bad) >= _MIN_RECURRING:
        return is_foreign
    return np.zeros(len(track), bool)


def _squeezed_in(track: ChannelTrack, step: Float32s, is_outlier: Mask) -> Mask:
    """Return a mask of the far outliers, if their times show that they are extra samples."""
    is_foreign = np.zeros(len(track), bool)
    is_calm_interval = ~is_outlier[:-1] & ~is_outlier[1:]
    if not is_calm_interval.any():
        return is_foreign
    period_ns = np.median(np.diff(track.time_ns)[is_calm_interval])
    if period_ns < track.period_ns / 2:
        return is_foreign  # The stamps come in bursts, so their spacing tells nothing.
    usual_step = np.median(step[1:][is_calm_interval])
    rows = np.flatnonzero(is_outlier & (step > _FOREIGN_STEPS * usual_step))
    across_ns = track.time_ns[rows + 1] - track.time_ns[rows - 1]
    is_squeezed = np.abs(across_ns - period_ns) < _PERIOD_TOLERANCE * period_ns
    if np.count_nonzero(is_squeezed) >= max(_MIN_SQUEEZED, _MIN_SQUEEZED_SHARE * len(rows)):
        is_foreign[rows] = True
    return is_foreign


def _two_publishers_alternate(track: ChannelTrack) -> bool:
    """Return whether a channel that alternates between two values has them from two publishers.

    Hum at half the rate alternates too, but it is small, and its samples are evenly spaced.
    """
    intervals_ns = np.diff(track.time_ns)
    pair_ns = np.median(intervals_ns[:-1] + intervals_ns[1:])
    unevenness_ns = np.median(np.abs(intervals_ns[1:] - intervals_ns[:-1]))
    jitter_ns = np.median(np.abs(intervals_ns[2:] - intervals_ns[:-2]))
    is_uneven = unevenness_ns > max(_MIN_UNEVENNESS * pair_ns, 2 * jitter_ns)
    is_force = track.channel.spec.quantity == "wrench"
    is_beyond_hum = is_force and np.nanmedian(track.step) > _MAX_HUM_N
    return bool(pair_ns < _MAX_PAIR_NS and (is_uneven or is_beyond_hum))
