"""Findings on samples that equal the one before: frozen sensors, stale frames, exact zeros.

Standing still is no fault. A run of equal samples is suspect only where the channel otherwise
never rests, or where it ends with a leap that shows that the world moved on meanwhile.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, covered, lengths, overlap, runs
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, error_if
from contact_rig_data.checks.jumps import stand_ins
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.validity.unusable import UnusableReason

# White noise turns round at two samples in three; smooth motion almost never does.
_NOISY = 0.25
# One of several noisy columns turns round at nearly every sample. It must do so for this long.
_NOISY_AT_REST = 0.9
_RESTING_NS = SECOND
_USUAL_SHARE = 0.05
# A run is no chance if the repeats among this many samples on each side make it this unlikely.
_NEARBY = 100
_CHANCE = 1e-9
_LEAP = 3
_NEIGHBOURS = 5
_FEWEST = 10
# A channel that is still from the start has this long to notice the first contact.
_WAKING_NS = 100 * MILLISECOND
_ZEROS = "It reads exactly zero, which is no measurement,"


def repeats(track: Track, context: Context) -> Iterator[Finding]:
    """Every finding on one channel's repeated samples."""
    repeated = track.has(Flag.REPEATED)
    at_origin = stand_ins(track)
    dropped = track.is_unusable(UnusableReason.ZEROS) | (at_origin & track.channel.spec.per_joint)
    if track.channel.spec.may_hold or not repeated.any() or len(track) < _FEWEST:
        yield from context.loss(track, "zeros", track.where(dropped), _ZEROS, masks=True)
        return
    if repeated[1:].all():
        if track.channel.spec.always_noisy:
            context.mask(track.name, track.where(np.ones(len(track), bool)))
        yield _constant(track)
        return
    held = runs(repeated)
    long = lengths(held) > _usual_run(track, held)
    if not track.channel.spec.is_image:
        long &= ~_by_chance(track, held, ~long)
    suspect = held[long][_suspect(track, held[long], context)]
    zero = track.has(Flag.ZERO)[suspect[:, 0]]
    explained = track.is_unusable(
        UnusableReason.LOST | UnusableReason.SATURATED | UnusableReason.IMPLAUSIBLE
    )
    explained |= at_origin & ~dropped
    zeros = (dropped | track.rows_mask(suspect[zero] - np.array([1, 0]))) & ~explained
    yield from context.loss(track, "zeros", track.where(zeros), _ZEROS, masks=True)
    frozen = track.rows_mask(suspect[~zero]) & ~explained & ~zeros
    text = "It is frozen, with {amount} equal to the one before,"
    yield from context.loss(track, "frozen", track.where(frozen), text, masks=True)
    yield from _short_repeats(
        track, held[~long], len(track) - int(lengths(held[long]).sum()), context
    )


def _constant(track: Track) -> Finding:
    zero = track.has(Flag.ZERO).all()
    text = f"All {len(track)} {track.noun}s are {'exactly zero' if zero else 'the same'}."
    severity = error_if(track.channel.spec.always_noisy)
    return Finding(severity, "zeros" if zero else "frozen", track.name, text)


def _usual_run(track: Track, held: Spans) -> float:
    """The longest run that the channel's habit of repeating explains."""
    after_each_change = np.zeros(len(track) - int(lengths(held).sum()))
    after_each_change[: len(held)] = lengths(held)
    habit = 4 * float(np.quantile(after_each_change, 0.95, method="lower"))
    return habit if track.channel.spec.is_image else max(3.0, 2 * habit)


def _by_chance(track: Track, held: Spans, is_short: Mask) -> Mask:
    """The runs that the short ones near them explain, as where coarse counts are quiet."""
    repeats_before = np.r_[0, np.cumsum(track.rows_mask(held[is_short]))]
    first = np.maximum(held[:, 0] - _NEARBY, 0)
    end = np.minimum(held[:, 1] + _NEARBY, len(track))
    habit = (repeats_before[end] - repeats_before[first]) / (2 * _NEARBY)
    return np.asarray(habit ** lengths(held) > _CHANCE)


def _suspect(track: Track, held: Spans, context: Context) -> Mask:
    leaps = np.array([_leaps(track, *rows) for rows in held.tolist()], bool)
    if not len(held) or not _is_noisy(track):
        return leaps
    spans, zero = track.during(held), track.has(Flag.ZERO)[held[:, 0]]
    touching = overlap(spans, context.contacts.spans)
    spec = track.channel.spec
    follows_motion = spec.senses == "motion"
    # An untouched pad and a microphone in silence may well read exactly zero.
    unloaded = zero & (not follows_motion and not spec.always_noisy)
    # Noise at rest shows that no dead band and no simulation explains a value that stays.
    leaps |= ~zero & (spec.always_noisy and _is_noisy_at_rest(track, context))
    if _rests(track, held, bool(unloaded.any()), context):
        loaded = (2 * touching > lengths(spans)) & ~unloaded
        return np.asarray(leaps | (loaded & (not follows_motion and not spec.is_image)))
    waiting = (held[:, 0] == 1) & (held[:, 1] < len(track)) & (touching < _WAKING_NS) & ~zero
    return np.asarray(leaps | ~waiting)


def _rests(track: Track, held: Spans, reads_zero: bool, context: Context) -> bool:
    """Whether the channel has no noise while nothing happens, as with a dead band."""
    if len(held) > 1 and held[0, 0] == 1:
        return True
    spans = track.during(np.vstack([[0, len(track)], held]))
    free_ns = lengths(spans) - overlap(spans, context.contacts.spans)
    return (len(held) > 2 or reads_zero) and bool(4 * free_ns[1:].sum() > free_ns[0])


def _is_noisy_at_rest(track: Track, context: Context) -> bool:
    free = ~track.has(Flag.REPEATED) & ~covered(track.time_ns, context.near_contact)
    reversals = np.count_nonzero(track.has(Flag.REVERSED) & free)
    enough = np.count_nonzero(free) * track.period_ns > _RESTING_NS
    return bool(enough and reversals > _NOISY_AT_REST * np.count_nonzero(free))


def _is_noisy(track: Track) -> bool:
    if track.channel.spec.is_image:
        return True
    fresh = ~track.has(Flag.REPEATED)
    twice_fresh = np.count_nonzero(fresh[2:] & fresh[1:-1] & fresh[:-2])
    if twice_fresh < _FEWEST:  # Each value is sent several times, or there are only steps.
        return bool(np.count_nonzero(fresh) > _USUAL_SHARE * len(track))
    return bool(np.count_nonzero(track.has(Flag.REVERSED)) > _NOISY * twice_fresh)


def _leaps(track: Track, first: int, end: int) -> bool:
    """Whether a channel that follows motion resumes with a step far beyond those around the run."""
    before, after = track.step[first - 1], track.step[end + 1 : end + 1 + _NEIGHBOURS]
    if track.channel.spec.senses != "motion" or np.count_nonzero(after > 0) < _NEIGHBOURS:
        return False
    # A view that had come to rest may well change at once, as when a light is switched on.
    may_rest = track.channel.spec.is_image and _LEAP * before < after.max()
    return bool(track.step[end] > _LEAP * max(before, after.max()) and not may_rest)


def _short_repeats(track: Track, held: Spans, count: int, context: Context) -> Iterator[Finding]:
    """Many mean that the sensor is slower than its messages; a few are hiccups."""
    share = int(lengths(held).sum()) / count
    if track.channel.spec.is_sound or not _is_noisy(track):
        return
    if share > _USUAL_SHARE:
        text = (
            f"{share:.0%} of its {track.noun}s repeat the one before, so new ones come at only "
            f"{(1 - share) * SECOND / track.period_ns:.1f} Hz."
        )
        yield Finding("warning", "repeated", track.name, text)
    elif len(track.columns) > 2 or track.channel.spec.is_image:
        spans, text = track.during(held), "It repeats {amount}"
        yield from context.weigh(
            Fault("repeated", track.name, spans, text, np.inf, np.inf, track.amount)
        )
