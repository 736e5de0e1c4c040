"""Turns a mask over a stream's frames into findings, each of which names a frame to jump to.

It also has the small array helpers that the checks of hands share. A keypoint that a tracker did
not see is NaN, so all of them pass over NaN.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from contact_rig.errors import ContactRigError
from contact_rig.samples import Floats, Mask
from contact_rig.spans import runs
from contact_rig.wording import counted
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding, unverified
from contact_rig_data.hands.streams import SceneStream


def stretch_findings(
    context: CheckContext,
    stream: SceneStream,
    code: str,
    is_faulty: Mask,
    describe: Callable[[int], str] | str,
    is_serious: Mask | bool = True,
) -> Iterator[Finding]:
    """Yield one finding for each run of faulty frames in each episode.

    A finding begins at the run's first serious frame. A run that has none is a warning.

    Args:
        context: The episodes, among which the findings are placed.
        stream: A hand, an object's poses or a contact map, with N frames.
        code: The findings' code.
        is_faulty: (N,) which frames have the fault.
        describe: What is wrong, as a sentence without its full stop. It may be a function of the
            row at which the finding begins.
        is_serious: (N,) in which frames the fault is an error, or one answer for all frames.
    """
    is_serious = np.broadcast_to(is_serious, is_faulty.shape)
    episode_starts = np.searchsorted(stream.time_ns, [each.start_ns for each in context.episodes])
    for start, end in runs(is_faulty).tolist():
        cuts = episode_starts[(episode_starts > start) & (episode_starts < end)]
        for rows in np.split(np.arange(start, end), cuts - start):
            if not len(rows):
                continue
            first = int(rows[is_serious[rows].argmax()])
            last = int(rows[-1])
            end_ns = int(stream.time_ns[last]) + (stream.period_ns or 1)
            what = describe if isinstance(describe, str) else describe(first)
            yield context.finding_at(
                code,
                stream.name,
                (int(stream.time_ns[first]), end_ns),
                f"{what}, for {counted(last - first + 1, 'frame')}.",
                is_serious=bool(is_serious[first]),
                frame=int(stream.frames[first]),
            )


def or_unverified(
    findings: Iterable[Finding], code: str, channel: str, subject: str
) -> Iterator[Finding]:
    """Yield the findings of a check, or say why it could not be made.

    It may lack a mesh, a transform, a calibration or the ``hands`` extra.

    Args:
        findings: A generator that has not started, so that its errors are raised in here.
        code: The code of the finding that says so.
        channel: That finding's channel.
        subject: What could not be verified, as the start of a sentence.
    """
    try:
        yield from findings
    except ContactRigError as error:
        yield unverified(code, channel, f"{subject} could not be verified. {error}")


def lasting(stream: SceneStream, mask: Mask, min_ns: int) -> Mask:
    """Return (N,) a mask over a stream's frames, without its runs of less than ``min_ns``."""
    kept = np.zeros(len(mask), bool)
    for start, end in runs(mask).tolist():
        length_ns = stream.time_ns[end - 1] - stream.time_ns[start] + stream.period_ns
        kept[start:end] = length_ns >= min_ns
    return kept


def row_max(values: Floats) -> Floats:
    """Return (N,) the greatest entry in each of (N, K) rows, or 0 if none is greater than that."""
    return np.asarray(np.fmax.reduce(values, axis=1, initial=0))


def known_median(values: Floats, axis: int) -> Floats:
    """Return the median along an axis, as ``np.nanmedian`` does but with no warning for all NaN."""
    is_unknown = np.asarray(np.isnan(values).all(axis=axis, keepdims=True))
    median = np.nanmedian(np.where(is_unknown, 0, values), axis=axis)
    return np.asarray(np.where(is_unknown.squeeze(axis), np.nan, median))
