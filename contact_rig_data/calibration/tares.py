"""The tares of a force or touch channel, and the zero that is in force from each to the next.

A tare resets a sensor's zero, so a baseline holds only until the next one. We know of a tare from a
mark, from a step that the detectors saw in the signal, or from both.
"""

from itertools import pairwise

from contact_rig.marks import marks_in_force
from contact_rig.units import FOREVER_NS, MILLISECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration.baselines import SEARCH_REACH_NS, SEARCH_WINDOW_NS, find_baselines
from contact_rig_data.calibration.excerpt import ContactFinder, sensor_span
from contact_rig_data.calibration.snapshot import Baseline, Snapshots
from contact_rig_data.labels.proposals import find_tares
from contact_rig_data.recording import Recording

# A tare's mark and its step in the signal may be this far apart. So two signs of a tare within this
# time are one tare, and no rest is taken this near to one. Chosen by judgement.
TARE_MARGIN_NS = 500 * MILLISECOND


def zeros_of(
    recording: Recording, snapshots: Snapshots, name: str
) -> list[tuple[int, Baseline | None]]:
    """Return the baselines of a channel, each with the time from which it is in force.

    The first is the opening snapshot's, from ``-FOREVER_NS``. Each tare adds the first rest between
    it and the next tare. Without a tare, nothing is read but marks and the cached proposals.

    Args:
        recording: The session or bag.
        snapshots: Its snapshots, from ``read_snapshots``.
        name: A force or touch channel.

    Returns:
        Pairs of a time on the rig's clock, in nanoseconds, and a baseline, in order of time. The
        baseline is None where there is no rest to measure.
    """
    opening = snapshots.start.baselines.get(name)
    tares_ns = tare_times(recording, name)
    if not tares_ns:
        return [(-FOREVER_NS, opening)]

    contacts = ContactFinder(recording)
    whole = sensor_span(recording) or (0, 0)
    span_before, *spans_after = spans_between_tares(recording, tares_ns, whole)
    if opening is not None and opening.time_ns > tares_ns[0] - TARE_MARGIN_NS:
        # The snapshot found its rest only after the first tare, so it is not the earlier zero.
        opening = _first_baseline(recording, contacts, name, span_before)

    zeros = [(-FOREVER_NS, opening)]
    previous_ns = -FOREVER_NS
    for tare_ns, span in zip(tares_ns, spans_after, strict=True):
        baseline = _first_baseline(recording, contacts, name, span)
        if tare_ns - previous_ns <= TARE_MARGIN_NS:
            # These are two marks of one tare, such as the operator's and the event node's.
            since_ns, _ = zeros.pop()
        else:
            since_ns = tare_ns
        zeros.append((since_ns, baseline))
        previous_ns = tare_ns
    return zeros


def tare_times(recording: Recording, name: str) -> list[int]:
    """Return when a channel was tared, in order, in nanoseconds on the rig's clock.

    If a tare is both marked and seen in the signal, the signal tells its time.
    """
    seen_ns = [time_ns for channel, time_ns in find_tares(recording) if channel == name]
    only_marked_ns = [
        mark.time_ns
        for mark in marks_in_force(recording.marks())
        if mark.kind == "tare"
        and mark.channel in ("", name)
        and not is_near_tare(mark.time_ns, seen_ns)
    ]
    return sorted(seen_ns + only_marked_ns)


def is_near_tare(time_ns: int, tares_ns: list[int]) -> bool:
    """Return whether a time is within ``TARE_MARGIN_NS`` of any of the tares."""
    return any(abs(time_ns - tare_ns) <= TARE_MARGIN_NS for tare_ns in tares_ns)


def spans_between_tares(recording: Recording, tares_ns: list[int], whole: Span) -> list[Span]:
    """Cut a span at the tares, and leave out ``TARE_MARGIN_NS`` on both sides of each.

    Args:
        recording: The session or bag.
        tares_ns: The tares, in order, on the rig's clock.
        whole: The receive times to cut.

    Returns:
        Spans of receive times, one more than there are tares. A span for which there is no room
        ends before it starts.
    """
    first_ns, last_ns = whole
    rig_minus_bag_ns = recording.receive_clock.now(first_ns) - first_ns
    cuts_ns = [tare_ns - rig_minus_bag_ns for tare_ns in tares_ns]
    # The outer edges are no tares, so they are moved out by the margin that is then taken off.
    edges_ns = [first_ns - TARE_MARGIN_NS, *cuts_ns, last_ns + TARE_MARGIN_NS]
    return [
        (start_ns + TARE_MARGIN_NS, end_ns - TARE_MARGIN_NS)
        for start_ns, end_ns in pairwise(edges_ns)
    ]


def _first_baseline(
    recording: Recording, contacts: ContactFinder, name: str, span: Span
) -> Baseline | None:
    """Measure the earliest rest anywhere in a span of receive times, by overlapping searches."""
    first_ns, last_ns = span
    for start_ns in range(first_ns, last_ns, SEARCH_REACH_NS - SEARCH_WINDOW_NS):
        found, _ = find_baselines(recording, contacts, [name], (start_ns, last_ns), latest=False)
        if name in found:
            return found[name]
    return None
