"""The tares of a force or touch channel, and the zero that is in force from each to the next."""

from itertools import pairwise

from contact_rig.marks import marks_in_force
from contact_rig.units import MILLISECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration.excerpt import ContactFinder, sensor_span
from contact_rig_data.calibration.measure import REACH_NS, WINDOW_NS, find_rest
from contact_rig_data.calibration.snapshot import Baseline, Snapshots
from contact_rig_data.labels.proposals import find_tares
from contact_rig_data.recording import Recording

TARE_NS = 500 * MILLISECOND
"""A tare's mark and its step in the signal may be this far apart."""

BEGINNING_NS = -(2**62)
"""A time before every sample."""


def zeros_of(
    recording: Recording, snapshots: Snapshots, name: str
) -> list[tuple[int, Baseline | None]]:
    """The baselines of a force or touch channel, each with the time from which it is in force.

    The first is the opening snapshot's, from ``BEGINNING_NS``. Each tare adds the first rest
    between it and the next. Without one, no data is read but for the cached proposals.

    Returns:
        Pairs in order of time, which is on the rig's clock. A baseline is None where there is no
        rest to measure.
    """
    opening = snapshots.start.baselines.get(name)
    tares = tare_times(recording, name)
    if not tares:
        return [(BEGINNING_NS, opening)]
    contacts = ContactFinder(recording)
    before, *after = spans_between(recording, tares, sensor_span(recording) or (0, 0))
    if opening is not None and opening.time_ns > tares[0] - TARE_NS:
        # The snapshot found its rest only after the first tare, so it is not the earlier zero.
        opening = _first_rest(recording, contacts, name, before)
    zeros = [(BEGINNING_NS, opening)]
    previous_ns = BEGINNING_NS
    for time_ns, span in zip(tares, after, strict=True):
        rest = _first_rest(recording, contacts, name, span)
        if time_ns - previous_ns <= TARE_NS:
            # Two marks of one tare, such as the operator's and the event node's.
            zeros[-1] = (zeros[-1][0], rest)
        else:
            zeros.append((time_ns, rest))
        previous_ns = time_ns
    return zeros


def tare_times(recording: Recording, name: str) -> list[int]:
    """When a channel was tared, in order, on the rig's clock.

    A tare is marked, or seen in the signal. Where it is both, the signal tells the time.
    """
    seen = [time_ns for channel, time_ns in find_tares(recording) if channel == name]
    marks = marks_in_force(recording.marks())
    marked = [m.time_ns for m in marks if m.kind == "tare" and m.channel in ("", name)]
    unseen = [time_ns for time_ns in marked if all(abs(time_ns - t) > TARE_NS for t in seen)]
    return sorted(seen + unseen)


def spans_between(recording: Recording, tares: list[int], whole: Span) -> list[Span]:
    """Cut ``whole``, a span of receive times, at the tares, leaving out ``TARE_NS`` around each.

    There is one more span than there are tares. One with no room ends before it starts.
    """
    shift_ns = recording.receive_clock.now(whole[0]) - whole[0]
    cuts = [time_ns - shift_ns for time_ns in tares]
    edges = [whole[0] - TARE_NS, *cuts, whole[1] + TARE_NS]
    return [(start_ns + TARE_NS, end_ns - TARE_NS) for start_ns, end_ns in pairwise(edges)]


def _first_rest(
    recording: Recording, contacts: ContactFinder, name: str, span: Span
) -> Baseline | None:
    """The earliest rest anywhere in a span of receive times."""
    for start_ns in range(span[0], span[1], REACH_NS - WINDOW_NS):
        found, _ = find_rest(recording, contacts, [name], (start_ns, span[1]), latest=False)
        if name in found:
            return found[name]
    return None
