"""Measures a channel's pace: the rate that it achieves, and the time that its gaps take up.

The gaps come from ``contact_rig_sync.validity``, as they do for live frames. With the whole
recording known, we leave out those that are only the jump of a clock, since no sample is lost
there.

Short gaps count against the rate. An *outage* is a longer gap, and does not: a sensor that is
unplugged for a while is not slow. The numbers in this file were chosen by judgement.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.samples import Times
from contact_rig.spans import Spans, clipped, lengths, merged, overlap, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.measure.clock_shape import ClockShape
from contact_rig_data.checks.track import ChannelTrack
from contact_rig_sync.validity.coverage import (
    WHOLE_MESSAGE,
    Coverage,
    channel_gaps,
    coarsest_timeline,
)
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS, find_gaps
from contact_rig_sync.validity.rhythm import Rhythm, even_rhythm

# A gap of more samples than this is an outage.
_OUTAGE_SAMPLES = 4
# An episode has a rate of its own if it is long enough for this many samples.
_MIN_SAMPLES_FOR_RATE = 50


@dataclass(frozen=True, eq=False)
class ChannelPace:
    """How a channel's samples came.

    Attributes:
        rate_hz: The rate that it achieved between its outages. None if it has too few times.
        gaps: (G, 2) the spans that the missing samples would have taken up.
        outages: (O, 2) the long gaps, and the spans that the computer's clock leapt over.
        late: (L, 2) for each late stamp that later ones made up for, the span by which it was late.
        rhythm: The usual spacing of its samples.
        coarsest: Its timeline with the least precise stamps, or None if all are precise.
    """

    rate_hz: float | None
    gaps: Spans
    outages: Spans
    late: Spans
    rhythm: Rhythm
    coarsest: Coverage | None

    @property
    def precision_ms(self) -> float | None:
        """How far off a stamp may be, if stamps come in bursts or are often late."""
        if self.coarsest is None:
            return None
        return (self.coarsest.precision_ns or 0) / MILLISECOND


def measure_pace(
    track: ChannelTrack, shape: ClockShape, coverages: Mapping[str, Coverage], skipped: Spans
) -> ChannelPace:
    """Measure a channel's rate and its gaps.

    Args:
        track: The channel.
        shape: How its stamps behave, with their jumps.
        coverages: What its ``ChannelGaps`` found.
        skipped: (S, 2) the spans of its times that the computer's clock leapt over.
    """
    if whole := coverages.get(WHOLE_MESSAGE):
        rhythm = whole.rhythm
        gaps = _missing_messages(track, whole, coverages)
        late = whole.late + np.array([rhythm.spacing_ns, 0])
    else:
        rhythm = even_rhythm(track.period_ns)
        gaps = missing_spans(track.time_ns)
        late = spans_of([])

    jump_rows = [jump.row for jump in shape.jumps]
    ends_at_jump = np.isin(gaps[:, 1], track.time_ns[jump_rows])
    gaps = gaps[~ends_at_jump]
    is_skipped = overlap(gaps, skipped) > 0
    outages = gaps[is_skipped | (lengths(gaps) > _OUTAGE_SAMPLES * track.period_ns)]

    stretches = np.split(track.time_ns, jump_rows)
    running_ns = sum(_running_ns(stretch, outages, rhythm) for stretch in stretches)
    interval_count = len(track) - len(stretches)
    return ChannelPace(
        rate_hz=interval_count * SECOND / running_ns if running_ns > 0 else None,
        gaps=gaps[~is_skipped],
        outages=outages,
        late=late,
        rhythm=rhythm,
        coarsest=coarsest_timeline(track.channel, coverages),
    )


def episode_rate_hz(track: ChannelTrack, pace: ChannelPace, episode: Episode) -> float | None:
    """Return a channel's rate in one episode, between its outages. None if too little is left."""
    time_ns = track.time_ns[track.is_in(episode)]
    if len(time_ns) < 2:
        return None
    running_ns = _running_ns(time_ns, pace.outages, pace.rhythm)
    if running_ns < max(1, _MIN_SAMPLES_FOR_RATE * pace.rhythm.spacing_ns):
        return None
    return (len(time_ns) - 1) * SECOND / running_ns


def missing_spans(time_ns: Times) -> Spans:
    """Return the spans that the samples missing from (N,) times would have taken up."""
    gaps = find_gaps(time_ns)
    spans = spans_of((gap.start_ns + gap.rhythm.spacing_ns, gap.end_ns) for gap in gaps)
    return np.asarray(spans[lengths(spans) > 0])


def _missing_messages(
    track: ChannelTrack, whole: Coverage, coverages: Mapping[str, Coverage]
) -> Spans:
    """Return the spans in which whole messages are missing.

    A joint that is absent from messages which did come is another fault, with the code ``nan``.
    """
    spans = spans_of((gap.start_ns, gap.end_ns) for gap in whole.gaps)
    channel_spans = spans_of(
        (gap.start_ns, gap.end_ns) for gap in channel_gaps(track.channel, coverages)
    )
    spans = spans[overlap(spans, channel_spans) > 0]
    # A gap starts at the last sample before it, whose own interval is not lost. The gap of a sound
    # already starts where its last block ends.
    if not track.channel.spec.is_sound:
        spans[:, 0] += np.minimum(whole.rhythm.spacing_ns, lengths(spans) * 2 // 3)
    return spans


def _running_ns(time_ns: Times, outages: Spans, rhythm: Rhythm) -> int:
    """Return the time that samples span, without the outages and the leaps to wild stamps."""
    ordered_ns = np.sort(time_ns, kind="stable")
    min_leap_ns = max(CLOCK_JUMP_NS, _OUTAGE_SAMPLES * rhythm.limit_ns)
    leaps = np.flatnonzero(np.diff(ordered_ns) > min_leap_ns)
    leapt = np.column_stack([ordered_ns[leaps] + rhythm.spacing_ns, ordered_ns[leaps + 1]])
    idle = merged(np.vstack([clipped(outages, ordered_ns[0], ordered_ns[-1]), leapt]))
    return int(ordered_ns[-1] - ordered_ns[0] - lengths(idle).sum())
