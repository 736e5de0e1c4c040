"""The gaps of a finished channel, and the times at which it has a value.

``ChannelGaps.finish()`` gives a ``Coverage`` for each timeline of a channel, by column. The
functions here turn those into answers about the channel as a whole.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from contact_rig.rig import Channel
from contact_rig.samples import Times
from contact_rig.spans import merged
from contact_rig.units import MILLISECOND
from contact_rig_sync.validity.rhythm import Rhythm

# Takes the place of a column's name for the timeline of the messages, whatever they hold.
WHOLE_MESSAGE = ""


@dataclass(frozen=True, order=True, slots=True)
class Gap:
    """A hole in a timeline.

    Attributes:
        start_ns: The time of the sample before the hole.
        end_ns: The time of the sample after it.
        missing: About how many samples are lost.
    """

    start_ns: int
    end_ns: int
    missing: int


@dataclass(frozen=True, eq=False)
class Coverage:
    """When one timeline of a whole recording has a value.

    Attributes:
        gaps: Its gaps, in order of arrival.
        late: (N, 2) starts and ends, in nanoseconds, of the long intervals after which the
            samples caught up.
        uncovered: (N, 2) starts and ends of the times at which no sample may serve as the value,
            also before the first and after the last. They are sorted, do not touch, and exclude
            their ends.
        bridged_ns: The longest interval that can occur outside the gaps.
        rhythm: The usual rhythm at the end.
        precision_ns: How far from its true time a stamp may usually be, if the stamps come in
            bursts or are often late; otherwise None.
    """

    gaps: tuple[Gap, ...]
    late: Times
    uncovered: Times
    bridged_ns: int
    rhythm: Rhythm
    precision_ns: int | None


def channel_gaps(channel: Channel, coverages: Mapping[str, Coverage]) -> tuple[Gap, ...]:
    """Return a channel's gaps in order of time. Gaps of several joints that overlap are one.

    Args:
        channel: The channel, whose kind says which columns it needs.
        coverages: What ``ChannelGaps.finish()`` gave for it.
    """
    needed = _needed_coverages(channel, coverages)
    return join_gaps([gap for coverage in needed for gap in coverage.gaps])


def coarsest_timeline(channel: Channel, coverages: Mapping[str, Coverage]) -> Coverage | None:
    """Return the channel's timeline with the least precise stamps; None if all are precise.

    Args:
        channel: The channel, whose kind says which columns it needs.
        coverages: What ``ChannelGaps.finish()`` gave for it.
    """
    imprecise = [each for each in _needed_coverages(channel, coverages) if each.precision_ns]
    return max(imprecise, key=lambda each: each.precision_ns or 0, default=None)


def describe_precision(coverage: Coverage) -> str:
    """Say why a timeline has a ``precision_ns``, in a sentence that follows the word "its"."""
    burst_size = coverage.rhythm.burst_size
    precision_ms = (coverage.precision_ns or 0) / MILLISECOND
    consequence = f"so a sample's time is known only to {precision_ms:.1f} ms."
    if burst_size == 1:
        return f"stamps are often late and then catch up, {consequence}"
    return f"stamps come in bursts of about {burst_size}, {consequence}"


def join_gaps(gaps: list[Gap]) -> tuple[Gap, ...]:
    """Sort gaps by time, and join those that overlap. A joined gap has the largest ``missing``."""
    joined: list[Gap] = []
    for gap in sorted(gaps):
        if joined and gap.start_ns < joined[-1].end_ns:
            last = joined.pop()
            end_ns = max(last.end_ns, gap.end_ns)
            joined.append(Gap(last.start_ns, end_ns, max(last.missing, gap.missing)))
        else:
            joined.append(gap)
    return tuple(joined)


def merge_nonempty_spans(spans: Times) -> Times:
    """Sort and join (N, 2) starts and ends, leaving out those that do not end after they start."""
    return merged(spans[spans[:, 0] < spans[:, 1]])


def _needed_coverages(channel: Channel, coverages: Mapping[str, Coverage]) -> list[Coverage]:
    """Return, once each, the timelines whose gaps make the channel invalid.

    A gap in an optional column, such as an effort, does not.
    """
    columns = tuple(name for name in coverages if name != WHOLE_MESSAGE)
    needed = channel.spec.needed_columns(columns) or coverages
    return list(dict.fromkeys(coverages[name] for name in needed))
