"""From a mask over a stream's samples to findings."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from contact_rig.errors import ContactRigError
from contact_rig.samples import Floats, Mask
from contact_rig.spans import runs
from contact_rig.wording import counted
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, unverified
from contact_rig_data.checks.moments import at_moment
from contact_rig_data.hands.streams import Stream


def stretches(
    context: Context,
    stream: Stream,
    code: str,
    faulty: Mask,
    describe: Callable[[int], str],
    serious: Mask | bool = True,
) -> Iterator[Finding]:
    """One finding for each run of faulty samples in each episode, at its first serious one."""
    grave = np.broadcast_to(serious, faulty.shape)
    cuts = np.searchsorted(stream.time_ns, [episode.start_ns for episode in context.episodes])
    for start, stop in runs(faulty).tolist():
        for rows in np.split(np.arange(start, stop), cuts[(cuts > start) & (cuts < stop)] - start):
            if not len(rows):
                continue
            first, last = int(rows[grave[rows].argmax()]), int(rows[-1])
            span = int(stream.time_ns[first]), int(stream.time_ns[last]) + (stream.period_ns or 1)
            text = f"{describe(first)}, for {counted(last - first + 1, 'frame')}."
            frame = int(stream.frames[first])
            yield at_moment(context, code, stream.name, text, span, bool(grave[first]), frame)


def lasting(stream: Stream, mask: Mask, least_ns: int) -> Mask:
    """The runs of ``mask`` that last at least ``least_ns``."""
    kept = np.zeros(len(mask), bool)
    for start, stop in runs(mask).tolist():
        span_ns = stream.time_ns[stop - 1] - stream.time_ns[start] + stream.period_ns
        kept[start:stop] = span_ns >= least_ns
    return kept


def worst(values: Floats) -> Floats:
    """(N,) the greatest of each row, without its NaN; 0 if all are."""
    return np.asarray(np.fmax.reduce(values, axis=1, initial=0))


def middle(values: Floats, axis: int) -> Floats:
    """The median without NaN; NaN where all are."""
    empty = np.asarray(np.isnan(values).all(axis=axis, keepdims=True))
    median = np.nanmedian(np.where(empty, 0, values), axis=axis)
    return np.asarray(np.where(empty.squeeze(axis), np.nan, median))


def attempt(findings: Iterable[Finding], code: str, channel: str, what: str) -> Iterator[Finding]:
    """The findings, or why ``what`` could not be checked: a mesh, a transform or the extra."""
    try:
        yield from findings
    except ContactRigError as error:
        yield unverified(code, channel, f"{what} could not be verified. {error}")
