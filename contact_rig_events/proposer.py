"""Samples in, events out, in the same way live and offline.

The events must not depend on how samples are cut into blocks, or on how the channels interleave.
So fusion does not take a cue when its detector returns it. Each cue is queued with a *turn*, the
time on the rig's clock at which fusion is to take it:

    turn = detected_ns + the channel's latency + the channel's period

That is about when the channel's next sample is due, so a slow or late channel that keeps its pace
makes no other wait. Each channel also has a *frontier*: the earliest turn that a future cue of it
can have. Fusion takes the queued cues in the order of their turns, up to the earliest frontier.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from contact_rig.events import Event, latest_versions
from contact_rig.rig import Rig
from contact_rig.samples import EMPTY, Samples, Times, concatenate
from contact_rig_events.detector import BEFORE_ANY_SAMPLE_NS, FOREVER_NS, Cue, Detector, Setup
from contact_rig_events.fusion.hand import ContactState, HandFusion
from contact_rig_events.fusion.ledger import EventLedger
from contact_rig_events.registry import choose_detectors
from contact_rig_events.signals.intake import MonotonicTimes
from contact_rig_events.tuning import fusion as tuning

# Later than the turn of any cue, as times are int64.
_END_OF_TIME_NS = 2**63


class Proposer:
    """Runs a detector on each channel that has one, and fuses their cues hand by hand.

    Args:
        rig: The rig file.
        patience_ns: A channel that falls this far behind the others is not waited for until it
            returns.

    Attributes:
        channels: The names of the channels that it reads.
        tares: The channel and the time of each re-zeroing seen so far.
    """

    def __init__(self, rig: Rig, patience_ns: int = tuning.PATIENCE_NS) -> None:
        self._patience_ns = patience_ns
        self._runners = [
            _DetectorRunner(detector_class, Setup(rig, name, patience_ns=patience_ns))
            for name, detector_class in choose_detectors(rig).items()
        ]
        self._readers: dict[str, list[_DetectorRunner]] = {}
        for name in rig.channels:
            if readers := [runner for runner in self._runners if runner.reads(name)]:
                self._readers[name] = readers
        self._monotonic = {name: MonotonicTimes() for name in self._readers}
        self._ledger = EventLedger()
        self._states: deque[ContactState] = deque(maxlen=tuning.KEPT_STATES)
        self._fusion_by_channel = self._make_fusions(rig)
        self._first_sample_ns: int | None = None
        self.channels = tuple(self._readers)
        self.tares: list[tuple[str, int]] = []

    def push(self, name: str, samples: Samples) -> list[Event]:
        """Take the next samples of the channel ``name``. One that is not read is ignored.

        Returns:
            New proposals, and new versions of earlier ones under the same ``id``.
        """
        if name not in self._readers or not len(samples):
            return []
        samples = self._monotonic[name].push(samples)
        if self._first_sample_ns is None:
            self._first_sample_ns = int(samples.time_ns[0])
        for runner in self._readers[name]:
            runner.push(name, samples)
        if not any(runner.queue for runner in self._runners):
            return []
        return self._fuse_until(self._earliest_frontier_ns(self._first_sample_ns))

    def finish(self) -> list[Event]:
        """Return the proposals and the new versions that the end of the data decides."""
        for runner in self._runners:
            runner.finish()
        return self._fuse_until(_END_OF_TIME_NS)

    def take_states(self) -> list[ContactState]:
        """Return the states since the last call: per hand, ten a second and one at each change."""
        states = list(self._states)
        self._states.clear()
        return states

    def _make_fusions(self, rig: Rig) -> dict[str, HandFusion]:
        """Make one fusion for each hand, and return it under each of that hand's channels."""
        fusions: dict[str, HandFusion] = {}
        for hand in dict.fromkeys(runner.hand for runner in self._runners):
            roles = {runner.name: runner.role for runner in self._runners if runner.hand == hand}
            fusion = HandFusion(hand, roles, rig.events, self._ledger, self._states.append)
            fusions |= dict.fromkeys(roles, fusion)
        return fusions

    def _earliest_frontier_ns(self, first_sample_ns: int) -> int:
        """Return the earliest frontier among the channels that are still waited for."""
        frontiers_ns = [
            first_sample_ns if runner.frontier_ns is None else runner.frontier_ns
            for runner in self._runners
        ]
        cutoff_ns = max(frontiers_ns) - self._patience_ns
        return min(frontier_ns for frontier_ns in frontiers_ns if frontier_ns >= cutoff_ns)

    def _fuse_until(self, frontier_ns: int) -> list[Event]:
        """Give fusion the cues whose turn is before ``frontier_ns``, and return what changed."""
        while due := [runner for runner in self._runners if runner.has_cue_due(frontier_ns)]:
            first = min(due, key=lambda runner: runner.next_turn_ns)
            _, cue = first.queue.popleft()
            if cue.kind == "tare":
                self.tares.append((first.name, cue.time_ns))
            self._fusion_by_channel[first.name].push(first.name, cue)
        return self._ledger.take_changes()


def propose(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> list[Event]:
    """Return the final events of a whole recording, in order of time.

    Args:
        rig: The rig file.
        blocks: A channel's name and its next samples. Blocks may be of any length.
    """
    proposer = Proposer(rig, FOREVER_NS)
    versions = [event for name, samples in blocks for event in proposer.push(name, samples)]
    return latest_versions(versions + proposer.finish())


class _DetectorRunner:
    """Makes one channel's detector once the channel's period is known, and queues its cues.

    Attributes:
        name: The channel that the detector watches.
        hand: The hand that the channel belongs to.
        role: The detector's role.
        queue: The cues that fusion has not taken yet, each after its turn.
        frontier_ns: The earliest turn that a future cue can have; None before the first sample.
    """

    def __init__(self, detector_class: type[Detector], setup: Setup) -> None:
        self.name = setup.name
        self.hand = setup.channel.hand
        self.role = detector_class.role
        self.queue: deque[tuple[int, Cue]] = deque()
        self.frontier_ns: int | None = None
        self._detector_class = detector_class
        self._setup = setup
        self._companions = detector_class.companions(setup)
        self._detector: Detector | None = None
        # What came before the detector could be made.
        self._early_samples = EMPTY
        self._early_companions: deque[tuple[str, Samples]] = deque(maxlen=tuning.MAX_EARLY_BLOCKS)
        # From a cue's detection to its turn. The period is added once it is known.
        self._turn_delay_ns = max(setup.channel.latency_ns, 0)
        self._last_sample_ns = BEFORE_ANY_SAMPLE_NS
        self._stall_ends_ns: deque[int] = deque()

    @property
    def next_turn_ns(self) -> int:
        """The turn of the first cue in the queue, which must not be empty."""
        return self.queue[0][0]

    def reads(self, name: str) -> bool:
        """Return whether ``name`` is the detector's channel or one of its companions."""
        return name == self.name or name in self._companions

    def has_cue_due(self, frontier_ns: int) -> bool:
        """Return whether fusion may take the next cue, given the earliest of all frontiers."""
        if not self.queue:
            return False
        turn_ns = self.next_turn_ns
        # A cue far ahead of its own channel is from before a clock jump, and waits for nothing.
        return turn_ns < frontier_ns or turn_ns > (self.frontier_ns or 0) + self._setup.patience_ns

    def push(self, name: str, samples: Samples) -> None:
        """Take samples of the channel or of a companion, and update the queue and the frontier."""
        if name == self.name:
            self._note_stalls(samples.time_ns)
        if self._detector is None:
            self._collect_early(name, samples)
        elif name == self.name:
            self._enqueue(self._detector.push(samples))
        else:
            self._enqueue(self._detector.accompany(name, samples))
        self._update_frontier()

    def finish(self) -> None:
        """Queue the cues that the end of the data decides."""
        if self._detector:
            self._enqueue(self._detector.finish())

    def _collect_early(self, name: str, samples: Samples) -> None:
        """Collect samples until they tell the period. Then make the detector, and give it all."""
        if name != self.name:
            self._early_companions.append((name, samples))
            return
        self._early_samples = concatenate([self._early_samples, samples])
        period_ns = _measure_period_ns(self._early_samples.time_ns)
        if period_ns is None:
            return
        self._turn_delay_ns += period_ns
        self._detector = self._detector_class(replace(self._setup, period_ns=period_ns))
        while self._early_companions:
            self._enqueue(self._detector.accompany(*self._early_companions.popleft()))
        self._enqueue(self._detector.push(self._early_samples))
        self._early_samples = EMPTY

    def _update_frontier(self) -> None:
        if self._last_sample_ns == BEFORE_ANY_SAMPLE_NS:
            return
        if self._detector:
            waiting_ns = self._detector.waiting_since()
        else:
            waiting_ns = self._early_samples.time_ns[0]
        decided_ns = self._last_sample_ns
        if waiting_ns is not None:
            decided_ns = min(int(waiting_ns), decided_ns)
        self.frontier_ns = decided_ns + self._turn_delay_ns

    def _note_stalls(self, times_ns: Times) -> None:
        """Remember the time of each sample that ends a long pause of the channel."""
        if times_ns[-1] - self._last_sample_ns > tuning.CLOCK_JUMP_NS:
            is_first_block = self._last_sample_ns == BEFORE_ANY_SAMPLE_NS
            previous_ns = times_ns[0] if is_first_block else self._last_sample_ns
            steps_ns = np.diff(times_ns, prepend=previous_ns)
            self._stall_ends_ns.extend(times_ns[steps_ns > tuning.CLOCK_JUMP_NS].tolist())
        self._last_sample_ns = int(times_ns[-1])

    def _enqueue(self, cues: list[Cue]) -> None:
        """Give each cue its turn, and queue it.

        Live, the other channels go on during a stall, and may be ahead by the allowed skew when it
        ends. So no cue after a stall has its turn before then, and offline runs do the same.
        """
        stall_ends_ns = self._stall_ends_ns
        for cue in sorted(cues, key=lambda cue: cue.detected_ns):
            while stall_ends_ns and cue.detected_ns > stall_ends_ns[0] + tuning.MAX_SKEW_NS:
                stall_ends_ns.popleft()
            ready_ns = cue.detected_ns
            if stall_ends_ns and stall_ends_ns[0] <= cue.detected_ns:
                ready_ns = stall_ends_ns[0] + tuning.MAX_SKEW_NS
            self.queue.append((ready_ns + self._turn_delay_ns, cue))


def _measure_period_ns(times_ns: Times) -> int | None:
    """Return the mean step between a channel's first samples, or None while they are too few.

    A single gap is left out. Several gaps are the pauses between bursts, and do count.
    """
    times_ns = times_ns[: tuning.PERIOD_MAX_SAMPLES]
    spans_ns = np.abs(times_ns[tuning.PERIOD_MIN_STEPS :] - times_ns[0])
    long_enough = np.flatnonzero(spans_ns >= tuning.PERIOD_MIN_SPAN_NS)
    if len(long_enough):
        times_ns = times_ns[: tuning.PERIOD_MIN_STEPS + long_enough[0] + 1]
    elif len(times_ns) < tuning.PERIOD_MAX_SAMPLES:
        return None
    steps_ns = np.abs(np.diff(times_ns))
    longest_usual_ns = max(tuning.PERIOD_GAP_RATIO * np.median(steps_ns), tuning.PERIOD_MIN_GAP_NS)
    usual_ns = steps_ns[steps_ns <= longest_usual_ns]
    gap_count = len(steps_ns) - len(usual_ns)
    comes_in_bursts = gap_count > 1 or usual_ns.mean() < tuning.SHORTEST_PERIOD_NS
    period_ns = steps_ns.mean() if comes_in_bursts else usual_ns.mean()
    return int(period_ns) or tuning.FALLBACK_PERIOD_NS
