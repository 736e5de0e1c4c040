"""Checks for samples that equal the one before: frozen sensors, stale frames and exact zeros.

Standing still is no fault, so a run of repeats is judged in three steps:

1. It is *long* if it outlasts what this channel normally repeats, both overall and nearby.
2. A long run is a *freeze* if the channel is otherwise too noisy ever to rest, or if the run ends
   with a leap, which shows that the world moved on meanwhile. A freeze at zero has its own code.
3. Short runs are only warned of. Many of them mean that the sensor is slower than its messages.

The numbers in this file were chosen by judgement. The test against nearby repeats was added because
the quiet counts of a public recording were taken for freezes.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, covered, lengths, overlap, runs
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, error_if
from contact_rig_data.checks.rules.jumps import placeholder_origins
from contact_rig_data.checks.track import NOISY_REVERSAL_SHARE, ChannelTrack, SampleFlag
from contact_rig_sync.validity.unusable import UnusableReason

# Fewer samples than this show nothing about how a channel normally behaves.
_MIN_SAMPLES = 10

# The number of repeats that normally follows a new value is this quantile over all new values.
_NORMAL_QUANTILE = 0.95
# A run of images is long beyond this many times the normal one.
_LONG_IMAGE_RUN_RATIO = 4
# A run of other samples is long beyond this many times the normal one,
_LONG_RUN_RATIO = 8
# and beyond this many repeats.
_MAX_SHORT_RUN = 3.0
# It must also be less likely than this, given the short runs near it,
_MAX_CHANCE = 1e-9
# which are those within this many samples on each side.
_NEARBY_SAMPLES = 100

# Among several noisy columns, one or another changes direction at more than this share of samples.
_NOISY_AT_REST_SHARE = 0.9
# That counts as noise at rest if it is seen for this long outside contact.
_MIN_REST_NS = SECOND
# A channel normally rests if its long runs take up more than this share of the time out of contact.
_RESTING_SHARE = 0.25
# A channel that is still from the start has this long to notice the first contact.
_WAKING_NS = 100 * MILLISECOND

# A run ends with a leap if that step is this many times the largest around the run,
_LEAP_RATIO = 3
# where this many steps after it count.
_STEPS_AFTER = 5

# Repeats or changes are occasional if they make up at most this share of the samples.
_OCCASIONAL_SHARE = 0.05

_ZEROS_TEXT = "It reads exactly zero, which is no measurement,"


def check_repeats(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report exact zeros, freezes and short repeats. The zeros and the freezes are masked."""
    spec = track.channel.spec
    context = evidence.context
    is_repeat = track.has(SampleFlag.REPEATED)
    is_placeholder = placeholder_origins(track)
    is_dropout = track.is_unusable(UnusableReason.ZEROS)
    if spec.per_joint:  # The placeholders of a pose are reported as lost tracking.
        is_dropout |= is_placeholder
    if spec.may_hold or not is_repeat.any() or len(track) < _MIN_SAMPLES:
        spans = track.spans_where(is_dropout)
        yield from context.weigh_loss(track, "zeros", spans, _ZEROS_TEXT, mask=True)
        return
    if is_repeat[1:].all():
        yield _report_constant_channel(track, context)
        return

    repeats = runs(is_repeat)
    is_long = lengths(repeats) > _longest_normal_run(track, repeats)
    if not spec.is_image:
        is_long &= ~_is_likely_by_chance(track, repeats, short_runs=repeats[~is_long])
    long_runs = repeats[is_long]
    freezes = long_runs[_is_freeze(track, long_runs, context)]

    has_other_finding = track.is_unusable(
        UnusableReason.LOST | UnusableReason.SATURATED | UnusableReason.IMPLAUSIBLE
    )
    has_other_finding |= is_placeholder & ~is_dropout
    is_at_zero = track.has(SampleFlag.ZERO)[freezes[:, 0]]
    # The first zero is no repeat, but it is no measurement either.
    zero_runs = freezes[is_at_zero] - np.array([1, 0])
    is_zero = (is_dropout | track.mask_of_runs(zero_runs)) & ~has_other_finding
    is_frozen = track.mask_of_runs(freezes[~is_at_zero]) & ~has_other_finding & ~is_zero

    spans = track.spans_where(is_zero)
    yield from context.weigh_loss(track, "zeros", spans, _ZEROS_TEXT, mask=True)
    text = "It is frozen, with {amount} equal to the one before,"
    yield from context.weigh_loss(track, "frozen", track.spans_where(is_frozen), text, mask=True)
    yield from _short_repeat_findings(track, repeats[~is_long], long_runs, context)


def _report_constant_channel(track: ChannelTrack, context: CheckContext) -> Finding:
    """Return the finding on a channel that never changes. A sensor that must be noisy is masked."""
    must_be_noisy = track.channel.spec.always_noisy
    if must_be_noisy:
        context.mask(track.name, track.whole_spans())
    severity = error_if(must_be_noisy)
    samples = f"All {len(track)} {track.noun}s"
    if track.has(SampleFlag.ZERO).all():
        return Finding(severity, "zeros", track.name, f"{samples} are exactly zero.")
    return Finding(severity, "frozen", track.name, f"{samples} are the same.")


def _longest_normal_run(track: ChannelTrack, repeats: Spans) -> float:
    """Return the most repeats in a row that this channel's normal repeating explains."""
    # One entry for each new value: how many repeats follow it. Their order does not matter.
    repeat_counts = np.zeros(len(track) - int(lengths(repeats).sum()))
    repeat_counts[: len(repeats)] = lengths(repeats)
    normal_run = float(np.quantile(repeat_counts, _NORMAL_QUANTILE, method="lower"))
    if track.channel.spec.is_image:
        return _LONG_IMAGE_RUN_RATIO * normal_run
    return max(_MAX_SHORT_RUN, _LONG_RUN_RATIO * normal_run)


def _is_likely_by_chance(track: ChannelTrack, repeats: Spans, short_runs: Spans) -> Mask:
    """Return which runs the short runs near them explain, as where coarse counts are quiet."""
    repeats_before = np.r_[0, np.cumsum(track.mask_of_runs(short_runs))]
    first = np.maximum(repeats[:, 0] - _NEARBY_SAMPLES, 0)
    end = np.minimum(repeats[:, 1] + _NEARBY_SAMPLES, len(track))
    repeat_chance = (repeats_before[end] - repeats_before[first]) / (2 * _NEARBY_SAMPLES)
    return np.asarray(repeat_chance ** lengths(repeats) > _MAX_CHANCE)


def _is_freeze(track: ChannelTrack, long_runs: Spans, context: CheckContext) -> Mask:
    """Return which of a channel's long runs of repeats are a fault, and not a rest."""
    is_freeze = np.array([_ends_with_leap(track, *run) for run in long_runs.tolist()], bool)
    if not len(long_runs) or not _is_noisy(track):
        return is_freeze
    spec = track.channel.spec
    senses_motion = spec.senses == "motion"
    spans = track.spans_of_runs(long_runs)
    contact_ns = overlap(spans, context.contacts.spans)
    is_at_zero = track.has(SampleFlag.ZERO)[long_runs[:, 0]]

    # Noise at rest shows that neither a dead band nor a simulation explains a value that stays.
    if spec.always_noisy and _is_noisy_at_rest(track, context):
        is_freeze |= ~is_at_zero

    # An untouched pad and a microphone in silence may well read exactly zero.
    may_read_zero = not senses_motion and not spec.always_noisy
    is_unloaded = is_at_zero & may_read_zero
    if _normally_rests(track, long_runs, bool(is_unloaded.any()), context):
        # Even so, a sensor of load does not rest while it is loaded.
        if not senses_motion and not spec.is_image:
            is_freeze |= (2 * contact_ns > lengths(spans)) & ~is_unloaded
        return is_freeze

    # It never rests, so every run is a freeze, except one that only waits for the first contact.
    is_opening_run = (long_runs[:, 0] == 1) & (long_runs[:, 1] < len(track))
    is_waiting = is_opening_run & (contact_ns < _WAKING_NS) & ~is_at_zero
    return np.asarray(is_freeze | ~is_waiting)


def _ends_with_leap(track: ChannelTrack, first: int, end: int) -> bool:
    """Return whether a channel of motion resumes after a run with a far larger step than usual."""
    step_before = track.step[first - 1]
    steps_after = track.step[end + 1 : end + 1 + _STEPS_AFTER]
    if track.channel.spec.senses != "motion" or np.count_nonzero(steps_after > 0) < _STEPS_AFTER:
        return False
    # A view that had come to rest may well change at once, as when a light is switched on.
    if track.channel.spec.is_image and _LEAP_RATIO * step_before < steps_after.max():
        return False
    return bool(track.step[end] > _LEAP_RATIO * max(step_before, steps_after.max()))


def _normally_rests(
    track: ChannelTrack, long_runs: Spans, rests_at_zero: bool, context: CheckContext
) -> bool:
    """Return whether the channel has no noise while nothing happens, as with a dead band."""
    starts_still = long_runs[0, 0] == 1
    if starts_still and len(long_runs) > 1:
        return True
    if len(long_runs) <= 2 and not rests_at_zero:
        return False

    def time_out_of_contact_ns(some_runs: Spans) -> int:
        spans = track.spans_of_runs(some_runs)
        return int((lengths(spans) - overlap(spans, context.contacts.spans)).sum())

    whole_ns = time_out_of_contact_ns(np.array([[0, len(track)]]))
    return time_out_of_contact_ns(long_runs) > _RESTING_SHARE * whole_ns


def _is_noisy(track: ChannelTrack) -> bool:
    """Return whether the channel's values have noise, when they change at all."""
    if track.channel.spec.is_image:
        return True
    is_new = ~track.has(SampleFlag.REPEATED)
    # A change of direction can show only in three new values in a row.
    triple_count = np.count_nonzero(is_new[2:] & is_new[1:-1] & is_new[:-2])
    if triple_count < _MIN_SAMPLES:  # Each value is sent several times, or there are only steps.
        return bool(np.count_nonzero(is_new) > _OCCASIONAL_SHARE * len(track))
    reversal_count = np.count_nonzero(track.has(SampleFlag.REVERSED))
    return bool(reversal_count > NOISY_REVERSAL_SHARE * triple_count)


def _is_noisy_at_rest(track: ChannelTrack, context: CheckContext) -> bool:
    """Return whether the channel has been seen to be noisy while nothing touched it."""
    is_free = ~track.has(SampleFlag.REPEATED) & ~covered(track.time_ns, context.near_contact)
    free_count = np.count_nonzero(is_free)
    reversal_count = np.count_nonzero(track.has(SampleFlag.REVERSED) & is_free)
    is_long_enough = free_count * track.period_ns > _MIN_REST_NS
    return bool(is_long_enough and reversal_count > _NOISY_AT_REST_SHARE * free_count)


def _short_repeat_findings(
    track: ChannelTrack, short_runs: Spans, long_runs: Spans, context: CheckContext
) -> Iterator[Finding]:
    """Warn of short runs: of the true rate if they are many, and of each if they are few."""
    spec = track.channel.spec
    if spec.is_sound or not _is_noisy(track):
        return
    share = int(lengths(short_runs).sum()) / (len(track) - int(lengths(long_runs).sum()))
    if share > _OCCASIONAL_SHARE:
        text = (
            f"{share:.0%} of its {track.noun}s repeat the one before, so new ones come at only "
            f"{(1 - share) * SECOND / track.period_ns:.1f} Hz."
        )
        yield Finding("warning", "repeated", track.name, text)
    elif len(track.columns) > 2 or spec.is_image:  # One or two numbers may repeat by chance.
        spans = track.spans_of_runs(short_runs)
        yield from context.warn(track, "repeated", spans, "It repeats {amount}")
