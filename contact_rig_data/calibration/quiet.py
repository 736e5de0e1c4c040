"""The stretch of an excerpt in which a channel rests and nothing touches it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.samples import Floats, Samples
from contact_rig.spans import Spans, merged, overlap
from contact_rig.units import MILLISECOND, SECOND

_LENGTHS_NS = (SECOND, SECOND // 4)
_MARGIN_NS = 100 * MILLISECOND
_LEAST_SAMPLES = 5
_AS_QUIET = 1.3
# Of a pose or of joints, in metres, radians or parts of a quaternion.
_STILL = 0.002


class UnmeasuredError(Exception):
    """Says why something could not be measured. It never leaves this package."""


class NothingToMeasureError(UnmeasuredError):
    """The channel has no such figure by its nature, so its absence needs no explanation."""


def between(samples: Samples, start_ns: int, end_ns: int) -> Samples:
    """The samples of a stretch of time."""
    return samples[(samples.time_ns >= start_ns) & (samples.time_ns <= end_ns)]


def spread(values: Floats) -> Floats:
    """The standard deviation of each column, over its finite values; NaN for too few of them."""
    known = np.ma.masked_invalid(values)
    deviations = np.ma.filled((known - known.min(axis=0)).std(axis=0), np.nan)
    return np.where(known.count(axis=0) >= _LEAST_SAMPLES, deviations, np.nan)


def stillness(mover: Samples | None) -> Callable[[int, int], bool]:
    """Tells whether a pose or an arm stands still between two times. Without one, it does."""
    if mover is None:
        return lambda *_: True

    def still(start_ns: int, end_ns: int) -> bool:
        part = between(mover, start_ns, end_ns)
        part = replace(part, values=unwrapped(part.values, part.columns))
        places = np.ma.masked_invalid(
            np.hstack([part.field("position"), part.field("orientation")])
        )
        return bool(places.count() and (places.max(axis=0) - places.min(axis=0)).max() <= _STILL)

    return still


def quiet_part(
    samples: Samples, contacts: Spans, still: Callable[[int, int], bool], latest: bool
) -> Samples:
    """The first, or the ``latest``, of the stretches that are about as quiet as any."""
    near_contact = merged(contacts + np.array([-_MARGIN_NS, _MARGIN_NS]))
    reason = "it has too few valid samples"
    for length_ns in _LENGTHS_NS:
        spans = _spans(samples, length_ns, latest)
        free = spans[overlap(spans, near_contact) == 0].tolist()
        resting = [span for span in free if still(*span)]
        if scored := list(_scored(samples, resting)):
            least = min(score for score, _ in scored)
            return next(part for score, part in scored if score <= _AS_QUIET * least)
        if len(spans) and not resting:
            reason = "the arm is never still out of contact" if free else "it is always in contact"
    raise UnmeasuredError(reason)


def _spans(samples: Samples, length_ns: int, latest: bool) -> Spans:
    """Overlapping stretches. They hang on samples, so a jump of the clock adds none."""
    times = np.sort(samples.time_ns)
    starts = times[::-1] - length_ns if latest else times
    starts = starts[(starts >= times[0]) & (starts + length_ns <= times[-1])]
    firsts = np.unique(np.abs(starts - starts[:1]) // (length_ns // 3), return_index=True)[1]
    return np.column_stack([starts[firsts], starts[firsts] + length_ns])


def _scored(samples: Samples, spans: list[list[int]]) -> Iterator[tuple[float, Samples]]:
    for start_ns, end_ns in spans:
        part = between(samples, start_ns, end_ns)
        if len(part) >= _LEAST_SAMPLES and np.isfinite(noise := spread(part.values)).any():
            yield float(np.sqrt(np.nansum(noise**2))), part
