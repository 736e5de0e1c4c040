"""Choose a *rest*: a stretch in which a channel is still and nothing touches it.

We lay overlapping stretches over a few seconds of samples. We drop those that come near a contact,
and those in which the arm moves. Of the remaining ones we take the earliest, or the latest, that is
about as quiet as the quietest. If none of the full length remains, we try shorter ones.
"""

from dataclasses import replace

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.samples import Floats, Samples
from contact_rig.spans import Spans, merged, overlap
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.calibration.snapshot import UnmeasuredError

# All the numbers below were chosen by judgement.

# The lengths of a rest, in order of preference. A longer one averages more of the noise away.
_REST_LENGTHS_NS = (SECOND, SECOND // 4)
# Candidate stretches start this many times within one length, so they overlap.
_STARTS_PER_LENGTH = 3
# A rest keeps this far from any contact, so that the contact's rise and decay stay out of it.
_CONTACT_MARGIN_NS = 100 * MILLISECOND
# Fewer samples than this give no usable standard deviation.
_MIN_SAMPLES = 5
# A stretch with up to this multiple of the least noise counts as equally quiet, so that chance
# alone does not move the rest away from the session's end.
_EQUALLY_QUIET_RATIO = 1.3
# An arm is still if none of its columns ranges over more than this, in metres, radians or parts of
# a quaternion.
_MAX_STILL_RANGE = 0.002


def choose_rest(samples: Samples, contacts: Spans, motion: Samples | None, latest: bool) -> Samples:
    """Return the samples of a rest.

    Args:
        samples: A few seconds of the channel that is to be measured.
        contacts: (N, 2) stretches of contact on the rig's clock.
        motion: The pose or the joints that must be still; None if nothing must.
        latest: Whether to prefer the latest rest rather than the earliest.

    Raises:
        UnmeasuredError: There is no rest. The text says why.
    """
    near_contact = merged(contacts + np.array([-_CONTACT_MARGIN_NS, _CONTACT_MARGIN_NS]))
    reason = "it has too few valid samples"
    for length_ns in _REST_LENGTHS_NS:
        candidates = _candidate_spans(samples, length_ns, latest)
        untouched = candidates[overlap(candidates, near_contact) == 0].tolist()
        resting = [span for span in untouched if motion is None or _is_still(motion, *span)]
        rest = _first_quiet_stretch(samples, resting)
        if rest is not None:
            return rest
        if untouched and not resting:
            reason = "the arm is never still out of contact"
        elif len(candidates) and not untouched:
            reason = "it is always in contact"
    raise UnmeasuredError(reason)


def samples_between(samples: Samples, start_ns: int, end_ns: int) -> Samples:
    """Return the samples from one time to another, both included."""
    return samples[(samples.time_ns >= start_ns) & (samples.time_ns <= end_ns)]


def column_noise(values: Floats) -> Floats:
    """Return the (K,) standard deviations of (N, K) values, over the finite ones.

    A column with too few finite values gets NaN.
    """
    known = np.ma.masked_invalid(values)
    # Without its offset, a constant column has a deviation of exactly 0 and no rounding error.
    deviations = (known - known.min(axis=0)).std(axis=0)
    return np.where(known.count(axis=0) >= _MIN_SAMPLES, np.ma.filled(deviations, np.nan), np.nan)


def _candidate_spans(samples: Samples, length_ns: int, latest: bool) -> Spans:
    """Return overlapping stretches within the samples' time, in order of preference.

    Each starts or ends at a sample, so a jump of the clock adds no empty stretches.
    """
    time_ns = np.sort(samples.time_ns)
    starts_ns = time_ns[::-1] - length_ns if latest else time_ns
    starts_ns = starts_ns[(starts_ns >= time_ns[0]) & (starts_ns + length_ns <= time_ns[-1])]
    stride_numbers = np.abs(starts_ns - starts_ns[:1]) // (length_ns // _STARTS_PER_LENGTH)
    _, first_of_each_stride = np.unique(stride_numbers, return_index=True)
    starts_ns = starts_ns[first_of_each_stride]
    return np.column_stack([starts_ns, starts_ns + length_ns])


def _is_still(motion: Samples, start_ns: int, end_ns: int) -> bool:
    """Return whether a pose or an arm is known to stand still between two times."""
    part = samples_between(motion, start_ns, end_ns)
    part = replace(part, values=unwrapped(part.values, part.columns))
    places = np.ma.masked_invalid(np.hstack([part.field("position"), part.field("orientation")]))
    if not places.count():
        return False
    ranges = places.max(axis=0) - places.min(axis=0)
    return bool(ranges.max() <= _MAX_STILL_RANGE)


def _first_quiet_stretch(samples: Samples, spans: list[list[int]]) -> Samples | None:
    """Return the first stretch that is about as quiet as any; None if none has enough samples."""
    stretches: list[tuple[float, Samples]] = []
    for start_ns, end_ns in spans:
        stretch = samples_between(samples, start_ns, end_ns)
        if len(stretch) < _MIN_SAMPLES:
            continue
        noise = column_noise(stretch.values)
        if np.isfinite(noise).any():
            total_noise = float(np.sqrt(np.nansum(noise**2)))
            stretches.append((total_noise, stretch))
    if not stretches:
        return None
    noise_limit = _EQUALLY_QUIET_RATIO * min(total_noise for total_noise, _ in stretches)
    return next(stretch for total_noise, stretch in stretches if total_noise <= noise_limit)
