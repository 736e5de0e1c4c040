"""Steps of the recording computer's own clock, which move stamps and receive times together.

No stamp then disagrees with its receive time, so the step shows only in the samples. After a step
back, a stretch of time is recorded twice, and a bag gives the two passes shuffled together: every
channel runs at twice its rate. After a step forward every channel has a gap, across which a moving
robot has not moved.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.samples import Times
from contact_rig.spans import Spans, clipped, lengths, merged, overlap, runs, spans_of
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.clocks import in_episodes
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, duration
from contact_rig_data.checks.track import Track
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE, Coverage

# Smaller steps cannot be told from uneven stamps.
_LEAST_BACK_NS = 20 * MILLISECOND
_LEAST_FORWARD_NS = 100 * MILLISECOND
# A channel can show a step that is this many of its intervals long.
_LEAST_INTERVALS = 4
# Samples are crowded where some intervals take under this share of their usual time.
_CROWDED = 0.7
# Crowded samples that only make up for a delay have that delay within this much of them.
_MARGIN_NS = 500 * MILLISECOND
# The time that two passes gain on the schedule is their length, to within this share.
_LEEWAY = 0.4
# Values that step this many times as far as usual go to and fro between two passes.
_ZIGZAG = 2.0
# A robot moves steadily if it goes one way in this many samples on either side of a gap,
_STEADY_SAMPLES = 8
# and has not moved in the gap if its step there is no more than this many of its usual ones.
_UNMOVED_STEPS = 3.0
# Channels whose periods differ by this share do not come from one loop.
_OTHER_RATE = 0.1
# Two channels' sizes of a step agree if they differ by less than this share.
_SAME_SIZE = 0.15


@dataclass(frozen=True)
class ClockStep:
    """The stamps from ``start_ns`` to ``end_ns`` were given twice, or were skipped."""

    start_ns: int
    end_ns: int
    size_ns: int


@dataclass(frozen=True)
class _Crowd:
    """A stretch of one channel's stamps with twice the usual number of samples.

    Attributes:
        is_bounded: Whether the channel runs at its usual rate before it and after it.
        zigzags: Whether its values go to and fro in it.
    """

    step: ClockStep
    is_bounded: bool
    zigzags: bool


class _Witness:
    """A steady channel that is stamped by the rig's clock. Its times here are its stamps."""

    def __init__(self, track: Track, coverage: Coverage) -> None:
        self.track = track
        self.rhythm = coverage.rhythm
        latency_ns = track.channel.latency_ns
        self.gaps = spans_of((gap.start_ns, gap.end_ns) for gap in coverage.gaps) + latency_ns
        self._span_ns = int(track.time_ns.min()) + latency_ns, int(track.time_ns.max()) + latency_ns

    def can_show(self, step: ClockStep) -> bool:
        """Whether it runs then, and fast enough."""
        is_running = self._span_ns[0] < step.end_ns and step.start_ns < self._span_ns[1]
        return is_running and _LEAST_INTERVALS * self.rhythm.spacing_ns <= abs(step.size_ns)

    @cached_property
    def crowds(self) -> list[_Crowd]:
        """If most of its samples lie in one, its usual period is twice the one measured."""
        order = np.argsort(self.track.time_ns, kind="stable")
        times = self.track.time_ns[order] + self.track.channel.latency_ns
        found = list(self._crowds(times, order, self.rhythm.period_ns))
        doubled = self._crowds(times, order, 2 * self.rhythm.period_ns)
        return found + [crowd for crowd in doubled if crowd.zigzags]

    def _crowds(self, times: Times, order: Times, period_ns: float) -> Iterator[_Crowd]:
        window = _LEAST_INTERVALS * self.rhythm.burst_size
        crowded = runs(times[window:] - times[:-window] < _CROWDED * window * period_ns)
        crowded = merged(crowded + np.array([0, 2 * window]))  # A lost sample ends no crowd.
        crowded[:, 1] -= window + 1
        spans = times[crowded]
        gains_ns = lengths(crowded) * period_ns - lengths(spans)
        is_twice = gains_ns >= (1 - _LEEWAY) * (lengths(spans) - window * period_ns)
        is_twice &= gains_ns <= (1 + _LEEWAY) * lengths(spans) + period_ns
        is_twice &= gains_ns >= max(_LEAST_BACK_NS, (window - 1) * period_ns)
        for (first, last), gain_ns in zip(crowded[is_twice], gains_ns[is_twice], strict=True):
            margin_ns = _MARGIN_NS + round(gain_ns)
            before = max(0, int(times.searchsorted(times[first] - margin_ns)) - 1)
            after = min(len(times) - 1, int(times.searchsorted(times[last] + margin_ns)))
            if (after - before) * period_ns - (times[after] - times[before]) < gain_ns / 2:
                continue
            around = np.r_[order[before + 1 : first], order[last + 2 : after]]
            inside = order[first + 1 : last + 1]
            yield _Crowd(
                ClockStep(int(times[first]), int(times[last]), -round(gain_ns)),
                is_bounded=min(first - before, after - last) > window,
                zigzags=self._usual_step(inside) > _ZIGZAG * self._usual_step(around),
            )

    def _usual_step(self, rows: Times) -> float:
        steps = self.track.step[rows]
        steps = steps[np.isfinite(steps)]
        return float(np.median(steps)) if len(steps) >= _LEAST_INTERVALS else np.nan

    def lacks_much_near(self, step: ClockStep) -> bool:
        """Whether its own gaps could hide the samples that a step back adds."""
        margin_ns = _MARGIN_NS - step.size_ns
        near = clipped(self.gaps, step.start_ns - margin_ns, step.end_ns + margin_ns)
        return bool((lengths(near) - self.rhythm.spacing_ns).sum() > -step.size_ns / 2)

    def makes_up_for(self, step: ClockStep) -> bool:
        """Whether the samples that its gap lacks come after it, having only been stamped late."""
        times = self.track.time_ns
        from_ns = step.end_ns - self.track.channel.latency_ns
        span_ns = 2 * step.size_ns + _MARGIN_NS
        first, last = times.searchsorted([from_ns, from_ns + span_ns]).clip(0, len(times) - 1)
        gain_ns = (last - first) * self.rhythm.period_ns - (times[last] - times[first])
        return bool(gain_ns > step.size_ns / 4)

    def has_moved_in(self, step: ClockStep) -> bool | None:
        """Whether it moved in its gap there. None unless it moves steadily on both sides."""
        track = self.track
        middle_ns = (step.start_ns + step.end_ns) // 2 - track.channel.latency_ns
        row = int(track.time_ns.searchsorted(middle_ns))
        if track.channel.spec.senses != "motion" or track.channel.spec.is_image:
            return None
        if not _STEADY_SAMPLES <= row <= len(track) - _STEADY_SAMPLES:
            return None
        rows = slice(row - _STEADY_SAMPLES, row + _STEADY_SAMPLES)
        changes = np.delete(np.diff(track.level[rows]), _STEADY_SAMPLES - 1)
        if not ((changes > 0).all() or (changes < 0).all()):
            return None
        return not 0 < track.step[row] <= _UNMOVED_STEPS * np.median(track.step[rows])


def find_clock_steps(
    tracks: Mapping[str, Track], coverages: Mapping[str, Mapping[str, Coverage]]
) -> list[ClockStep]:
    """The steps that most of the channels which could show them do show, in order of time."""
    by_topic = {
        track.channel.topic: _Witness(track, coverages[name][WHOLE_MESSAGE])
        for name, track in tracks.items()
        if track.channel.clock == "rig"
        and WHOLE_MESSAGE in coverages[name]
        and coverages[name][WHOLE_MESSAGE].rhythm.period_ns
    }
    witnesses = sorted(by_topic.values(), key=lambda witness: witness.rhythm.spacing_ns)
    steps: list[ClockStep] = []
    for witness in witnesses:
        for step in _suspects(witness):
            able = [each for each in witnesses if each.can_show(step)]
            is_shown = _stepped_back if step.size_ns < 0 else _stepped_forward
            if is_shown(step, able):
                known = [each for each in steps if _overlap(step, each)]
                steps = [each for each in steps if each not in known]
                steps.append(_combined([*known, step]))
    return sorted(steps, key=lambda step: step.start_ns)


def _suspects(witness: _Witness) -> Iterator[ClockStep]:
    yield from (crowd.step for crowd in witness.crowds)
    sizes_ns = lengths(witness.gaps) - witness.rhythm.spacing_ns
    for i in np.flatnonzero(sizes_ns >= _LEAST_FORWARD_NS):
        step = ClockStep(int(witness.gaps[i, 0]), int(witness.gaps[i, 1]), int(sizes_ns[i]))
        if not witness.makes_up_for(step):
            yield step


def _combined(views: list[ClockStep]) -> ClockStep:
    """One step from what several channels show of it, the fastest first.

    A channel with an outage shows only a part.
    """
    largest_ns = max(abs(view.size_ns) for view in views)
    size_ns = next(v.size_ns for v in views if abs(v.size_ns) >= (1 - _SAME_SIZE) * largest_ns)
    return ClockStep(min(v.start_ns for v in views), max(v.end_ns for v in views), size_ns)


def _overlap(one: ClockStep, other: ClockStep) -> bool:
    return one.start_ns < other.end_ns and other.start_ns < one.end_ns


def _stepped_back(step: ClockStep, able: list[_Witness]) -> bool:
    """A driver can double its rate for a while, but not two of them, and not with a zigzag."""
    crowds = {each: [c for c in each.crowds if _overlap(c.step, step)] for each in able}
    showing = {witness: found for witness, found in crowds.items() if found}
    denying = [each for each in able if each not in showing and not each.lacks_much_near(step)]
    if len(showing) <= len(denying):
        return False
    if any(crowd.zigzags for found in showing.values() for crowd in found):
        return True
    periods = [each.rhythm.period_ns for each, found in showing.items() if found[0].is_bounded]
    return bool(periods) and max(periods) > (1 + _OTHER_RATE) * min(periods)


def _stepped_forward(step: ClockStep, able: list[_Witness]) -> bool:
    span = spans_of([(step.start_ns, step.end_ns)])
    if not all(2 * overlap(each.gaps, span).max(initial=0) > step.size_ns for each in able):
        return False
    return {witness.has_moved_in(step) for witness in able} - {None} == {False}


def skipped_times(steps: list[ClockStep], track: Track) -> Spans:
    """The times of a channel that the clock leapt over. No sample is lost in them."""
    forward = spans_of((step.start_ns, step.end_ns) for step in steps if step.size_ns > 0)
    return forward - track.channel.latency_ns


def step_findings(
    steps: list[ClockStep], tracks: Mapping[str, Track], context: Context
) -> Iterator[Finding]:
    """An error for each episode that a step touches. What was recorded twice is masked."""
    for step in steps:
        span = (step.start_ns, step.end_ns)
        if step.size_ns < 0:
            result = "so that time was recorded twice, and its samples are mixed up"
            for name, track in tracks.items():
                margin_ns = min(round(track.period_ns), -step.size_ns)
                twice = spans_of([(step.start_ns - margin_ns, step.end_ns + margin_ns + 1)])
                context.mask(name, twice - track.channel.latency_ns)
        else:
            result = "so that time never passed"
        text = (
            f"The computer's clock stepped {'back' if step.size_ns < 0 else 'forward'} by about "
            f"{duration(abs(step.size_ns))} at {context.place(step.start_ns)}, {result}."
        )
        yield from in_episodes(Finding("error", "clock_step", None, text), span, context)
