"""Finds steps of the recording computer's own clock.

Such a step moves stamps and receive times together, so no stamp disagrees with its receive time.
It shows only in the samples:

- After a step back, a stretch of time is recorded twice, and the bag gives the two passes shuffled
  together. Every channel then seems to run at twice its rate, which we call a *crowd*.
- After a step forward every channel has a gap, across which a moving robot has not moved.

Each steady channel proposes its crowds and its gaps as steps. A proposal is accepted if the
channels that could show it agree. The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.samples import Times
from contact_rig.spans import Spans, clipped, lengths, merged, overlap, runs, spans_of
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.track import ChannelTrack
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE, Coverage

# A smaller step back cannot be told from uneven stamps.
_MIN_STEP_BACK_NS = 20 * MILLISECOND
# Nor can a smaller step forward.
_MIN_STEP_FORWARD_NS = 100 * MILLISECOND
# A channel can show a step that is at least this many of its intervals long.
_MIN_INTERVALS = 4
# Samples are crowded where a few intervals in a row take under this share of their usual time.
_CROWDED_SHARE = 0.7
# Samples also crowd when they catch up after a delay. That delay then lies within this much.
_CATCH_UP_MARGIN_NS = 500 * MILLISECOND
# The time that two passes gain on the schedule equals their length, to within this share.
_GAIN_TOLERANCE = 0.4
# Values that step this many times as far as usual are going to and fro between two passes.
_ZIGZAG_RATIO = 2.0
# A robot moves steadily if it goes one way in this many samples on either side of a gap.
_STEADY_SAMPLES = 8
# It has not moved in the gap if its step there is no more than this many of its usual steps.
_MAX_UNMOVED_STEPS = 3.0
# Channels whose periods differ by more than this share do not come from one loop.
_OTHER_RATE_SHARE = 0.1
# Two channels agree on the size of a step if they differ by less than this share.
_SAME_SIZE_SHARE = 0.15


@dataclass(frozen=True)
class ClockStep:
    """A step of the computer's clock.

    Attributes:
        start_ns: The first of the stamps that were given twice, or were skipped.
        end_ns: The last of them.
        size_ns: How far the clock stepped forward. It is negative for a step back.
    """

    start_ns: int
    end_ns: int
    size_ns: int

    def overlaps(self, other: "ClockStep") -> bool:
        """Return whether the two have some stamps in common."""
        return self.start_ns < other.end_ns and other.start_ns < self.end_ns


@dataclass(frozen=True)
class _Crowd:
    """A stretch of one channel's stamps with twice the usual number of samples.

    Attributes:
        step: The step back that would explain it.
        is_bounded: Whether the channel runs at its usual rate before it and after it.
        zigzags: Whether the channel's values go to and fro in it.
    """

    step: ClockStep
    is_bounded: bool
    zigzags: bool


class _SteadyChannel:
    """A channel with a steady rate, stamped by the computer's clock, which may show a step.

    Its times here are stamps: its latency is added back, so that channels can be compared.

    Attributes:
        rhythm: The usual spacing of its samples.
        gaps: (G, 2) the stamps on either side of each gap.
    """

    def __init__(self, track: ChannelTrack, coverage: Coverage) -> None:
        self._track = track
        self._latency_ns = track.channel.latency_ns
        self._first_ns = int(track.time_ns.min()) + self._latency_ns
        self._last_ns = int(track.time_ns.max()) + self._latency_ns
        self.rhythm = coverage.rhythm
        self.gaps = spans_of((gap.start_ns, gap.end_ns) for gap in coverage.gaps) + self._latency_ns

    def proposed_steps(self) -> Iterator[ClockStep]:
        """Yield a step back for each crowd, and a step forward for each long gap."""
        for crowd in self.crowds:
            yield crowd.step
        sizes_ns = lengths(self.gaps) - self.rhythm.spacing_ns
        for i in np.flatnonzero(sizes_ns >= _MIN_STEP_FORWARD_NS):
            step = ClockStep(int(self.gaps[i, 0]), int(self.gaps[i, 1]), int(sizes_ns[i]))
            if not self._catches_up_after(step):
                yield step

    def can_show(self, step: ClockStep) -> bool:
        """Return whether the channel runs at the time of a step, and fast enough to show it."""
        is_running = self._first_ns < step.end_ns and step.start_ns < self._last_ns
        return is_running and _MIN_INTERVALS * self.rhythm.spacing_ns <= abs(step.size_ns)

    @cached_property
    def crowds(self) -> list[_Crowd]:
        """The stretches in which it runs at twice its rate."""
        order = np.argsort(self._track.time_ns, kind="stable")
        stamp_ns = self._track.time_ns[order] + self._latency_ns
        crowds = list(self._find_crowds(stamp_ns, order, self.rhythm.period_ns))
        # If most samples lie in a crowd, the true period is twice the one that was measured.
        if_doubled = self._find_crowds(stamp_ns, order, 2 * self.rhythm.period_ns)
        return crowds + [crowd for crowd in if_doubled if crowd.zigzags]

    def has_gaps_that_hide(self, step: ClockStep) -> bool:
        """Return whether its own gaps nearby could hide the samples that a step back adds."""
        size_ns = -step.size_ns
        margin_ns = _CATCH_UP_MARGIN_NS + size_ns
        near = clipped(self.gaps, step.start_ns - margin_ns, step.end_ns + margin_ns)
        return bool((lengths(near) - self.rhythm.spacing_ns).sum() > size_ns / 2)

    def has_moved_in(self, step: ClockStep) -> bool | None:
        """Return whether it moved during its gap at a step forward.

        None if it cannot tell, because it does not measure a motion that is steady on both sides.
        """
        track = self._track
        if track.channel.spec.senses != "motion" or track.channel.spec.is_image:
            return None
        middle_ns = (step.start_ns + step.end_ns) // 2 - self._latency_ns
        row_after = int(track.time_ns.searchsorted(middle_ns))
        if not _STEADY_SAMPLES <= row_after <= len(track) - _STEADY_SAMPLES:
            return None
        around = slice(row_after - _STEADY_SAMPLES, row_after + _STEADY_SAMPLES)
        changes_beside_gap = np.delete(np.diff(track.level[around]), _STEADY_SAMPLES - 1)
        if not ((changes_beside_gap > 0).all() or (changes_beside_gap < 0).all()):
            return None
        usual_step = np.median(track.step[around])
        is_usual_step = 0 < track.step[row_after] <= _MAX_UNMOVED_STEPS * usual_step
        return not is_usual_step

    def _find_crowds(self, stamp_ns: Times, order: Times, period_ns: float) -> Iterator[_Crowd]:
        """Yield the crowds among sorted stamps. ``order`` gives the track's row of each stamp."""
        window = _MIN_INTERVALS * self.rhythm.burst_size
        is_crowded = stamp_ns[window:] - stamp_ns[:-window] < _CROWDED_SHARE * window * period_ns
        # Join runs that nearly touch, since a lost sample ends no crowd. Then make each end the
        # index of the crowd's last sample.
        crowded = merged(runs(is_crowded) + np.array([0, 2 * window]))
        crowded[:, 1] -= window + 1

        # A crowd's gain is how much longer its samples would have taken at their usual rate.
        lengths_ns = lengths(stamp_ns[crowded])
        gains_ns = lengths(crowded) * period_ns - lengths_ns
        is_twice = gains_ns >= (1 - _GAIN_TOLERANCE) * (lengths_ns - window * period_ns)
        is_twice &= gains_ns <= (1 + _GAIN_TOLERANCE) * lengths_ns + period_ns
        is_twice &= gains_ns >= max(_MIN_STEP_BACK_NS, (window - 1) * period_ns)

        for (first, last), gain_ns in zip(crowded[is_twice], gains_ns[is_twice], strict=True):
            margin_ns = _CATCH_UP_MARGIN_NS + round(gain_ns)
            before = max(0, int(stamp_ns.searchsorted(stamp_ns[first] - margin_ns)) - 1)
            after = min(len(stamp_ns) - 1, int(stamp_ns.searchsorted(stamp_ns[last] + margin_ns)))
            wider_gain_ns = (after - before) * period_ns - (stamp_ns[after] - stamp_ns[before])
            if wider_gain_ns < gain_ns / 2:
                continue  # These samples only make up for a delay beside them.
            step_inside = self._median_step(order[first + 1 : last + 1])
            rows_around = np.r_[order[before + 1 : first], order[last + 2 : after]]
            yield _Crowd(
                ClockStep(int(stamp_ns[first]), int(stamp_ns[last]), -round(gain_ns)),
                is_bounded=min(first - before, after - last) > window,
                zigzags=step_inside > _ZIGZAG_RATIO * self._median_step(rows_around),
            )

    def _median_step(self, rows: Times) -> float:
        """Return the median step of the values in some rows, or NaN if they are too few."""
        steps = self._track.step[rows]
        steps = steps[np.isfinite(steps)]
        return float(np.median(steps)) if len(steps) >= _MIN_INTERVALS else np.nan

    def _catches_up_after(self, step: ClockStep) -> bool:
        """Return whether the samples that a gap lacks come after it, having been stamped late."""
        time_ns = self._track.time_ns
        start_ns = step.end_ns - self._latency_ns
        end_ns = start_ns + 2 * step.size_ns + _CATCH_UP_MARGIN_NS
        first, last = time_ns.searchsorted([start_ns, end_ns]).clip(0, len(time_ns) - 1)
        gain_ns = (last - first) * self.rhythm.period_ns - (time_ns[last] - time_ns[first])
        return bool(gain_ns > step.size_ns / 4)


def find_clock_steps(
    tracks: Mapping[str, ChannelTrack], coverages: Mapping[str, Mapping[str, Coverage]]
) -> list[ClockStep]:
    """Return the steps of the computer's clock, in order of time.

    Args:
        tracks: The track of each channel that has a message.
        coverages: For each of those channels, what its ``ChannelGaps`` found.
    """
    # Channels that share a topic share their stamps, so they count once.
    by_topic = {}
    for name, track in tracks.items():
        coverage = coverages[name].get(WHOLE_MESSAGE)
        if track.channel.clock == "rig" and coverage and coverage.rhythm.period_ns:
            by_topic[track.channel.topic] = _SteadyChannel(track, coverage)
    fastest_first = sorted(by_topic.values(), key=lambda channel: channel.rhythm.spacing_ns)

    steps: list[ClockStep] = []
    for proposer in fastest_first:
        for proposal in proposer.proposed_steps():
            able = [channel for channel in fastest_first if channel.can_show(proposal)]
            if proposal.size_ns < 0:
                is_confirmed = _confirm_step_back(proposal, able)
            else:
                is_confirmed = _confirm_step_forward(proposal, able)
            if is_confirmed:
                same = [step for step in steps if step.overlaps(proposal)]
                steps = [step for step in steps if step not in same]
                steps.append(_combine([*same, proposal]))
    return sorted(steps, key=lambda step: step.start_ns)


def skipped_spans(steps: list[ClockStep], track: ChannelTrack) -> Spans:
    """Return the spans of a channel's times that the clock leapt over. No sample is lost there."""
    forward = spans_of((step.start_ns, step.end_ns) for step in steps if step.size_ns > 0)
    return forward - track.channel.latency_ns


def _confirm_step_back(step: ClockStep, channels: list[_SteadyChannel]) -> bool:
    """Return whether most of the channels show a step back, in a way that no driver explains.

    One driver can double its rate for a while. But its values do not then zigzag, and two drivers
    of different rates do not do it at once.
    """
    showing: dict[_SteadyChannel, list[_Crowd]] = {}
    denying_count = 0
    for channel in channels:
        crowds = [crowd for crowd in channel.crowds if crowd.step.overlaps(step)]
        if crowds:
            showing[channel] = crowds
        elif not channel.has_gaps_that_hide(step):
            denying_count += 1
    if len(showing) <= denying_count:
        return False
    if any(crowd.zigzags for crowds in showing.values() for crowd in crowds):
        return True
    periods_ns = [
        channel.rhythm.period_ns for channel, crowds in showing.items() if crowds[0].is_bounded
    ]
    return bool(periods_ns) and max(periods_ns) > (1 + _OTHER_RATE_SHARE) * min(periods_ns)


def _confirm_step_forward(step: ClockStep, channels: list[_SteadyChannel]) -> bool:
    """Return whether all channels have a gap at a step, across which the robot did not move."""
    span = spans_of([(step.start_ns, step.end_ns)])
    for channel in channels:
        shared_ns = overlap(channel.gaps, span).max(initial=0)
        if 2 * shared_ns <= step.size_ns:
            return False
    answers = [channel.has_moved_in(step) for channel in channels]
    return False in answers and True not in answers


def _combine(views: list[ClockStep]) -> ClockStep:
    """Return one step from what several channels show of it, given the fastest channel first.

    The fastest gives the best size, unless an outage lets it show only a part of the step.
    """
    least_whole_ns = (1 - _SAME_SIZE_SHARE) * max(abs(view.size_ns) for view in views)
    return ClockStep(
        start_ns=min(view.start_ns for view in views),
        end_ns=max(view.end_ns for view in views),
        size_ns=next(view.size_ns for view in views if abs(view.size_ns) >= least_whole_ns),
    )
