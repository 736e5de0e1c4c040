"""A detector with its channel's pace, and the queue of its cues."""

from collections import deque
from dataclasses import replace

import numpy as np

from contact_rig.samples import EMPTY, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.signals.forward import JUMP_NS, NEVER

SKEW_NS = SECOND
_PACE_SAMPLES = 8
_PACE_NS = 60 * MILLISECOND
_PACE_MOST = 2000
_EARLY_BLOCKS = 1000
# No sensor sends at over 20 kHz, so closer samples were stamped together, in a burst.
_SHORTEST_PERIOD_NS = 50_000


class Source:
    """Gives each cue a turn: the time, on the rig's clock, at which fusion is to consider it.

    turn = detected_ns + latency + period

    That is about when the channel's next sample is due. So a slow or late channel that keeps its
    pace makes no other wait, and the order of turns depends on sample times alone.
    """

    def __init__(self, kind: type[Detector], setup: Setup) -> None:
        self.kind, self.name, self._setup = kind, setup.name, setup
        self.companions = kind.companions(setup)
        self.queue: deque[tuple[int, Cue]] = deque()
        self._detector: Detector | None = None
        self._first = EMPTY
        self._early: deque[tuple[str, Samples]] = deque(maxlen=_EARLY_BLOCKS)
        self._lag_ns = max(setup.channel.latency_ns, 0)
        self._last_ns = NEVER
        self._resumed: deque[int] = deque()
        self.frontier_ns: int | None = None

    def push(self, name: str, samples: Samples) -> None:
        """Take samples of the channel or of a companion; update the queue and the frontier."""
        if name == self.name:
            self._note_gaps(samples.time_ns)
        if self._detector is None:
            self._prepare(name, samples)
        elif name == self.name:
            self._enqueue(self._detector.push(samples))
        else:
            self._enqueue(self._detector.accompany(name, samples))
        if self._last_ns != NEVER:
            waiting = self._detector.waiting_since() if self._detector else self._first.time_ns[0]
            since = self._last_ns if waiting is None else min(int(waiting), self._last_ns)
            self.frontier_ns = since + self._lag_ns

    def finish(self) -> None:
        """Queue the cues that the end of the data decides."""
        if self._detector:
            self._enqueue(self._detector.finish())

    def _prepare(self, name: str, samples: Samples) -> None:
        """Collect samples until they tell the period, and then make the detector."""
        if name != self.name:
            self._early.append((name, samples))
            return
        self._first = concatenate([self._first, samples])
        if period_ns := _period(self._first.time_ns):
            self._lag_ns += period_ns
            self._detector = self.kind(replace(self._setup, period_ns=period_ns))
            while self._early:
                self._enqueue(self._detector.accompany(*self._early.popleft()))
            self._enqueue(self._detector.push(self._first))
            self._first = EMPTY

    def _note_gaps(self, times: Times) -> None:
        if times[-1] - self._last_ns > JUMP_NS:
            before = np.concatenate(
                [times[:1] if self._last_ns == NEVER else [self._last_ns], times]
            )
            self._resumed.extend(times[np.diff(before) > JUMP_NS].tolist())
        self._last_ns = int(times[-1])

    def _enqueue(self, cues: list[Cue]) -> None:
        """After a stall the others may have gone ahead by ``SKEW_NS``, so turns begin there."""
        for cue in sorted(cues, key=lambda cue: cue.detected_ns):
            while self._resumed and cue.detected_ns > self._resumed[0] + SKEW_NS:
                self._resumed.popleft()
            fresh = self._resumed and self._resumed[0] <= cue.detected_ns
            turn = self._resumed[0] + SKEW_NS if fresh else cue.detected_ns
            self.queue.append((turn + self._lag_ns, cue))


def _period(times: Times) -> int | None:
    """The mean step between the first samples, leaving out a gap; None while they are too few."""
    times = times[:_PACE_MOST]
    enough = np.flatnonzero(np.abs(times[_PACE_SAMPLES:] - times[0]) >= _PACE_NS)
    if not len(enough) and len(times) < _PACE_MOST:
        return None
    steps = np.abs(np.diff(times[: _PACE_SAMPLES + enough[0] + 1] if len(enough) else times))
    usual = steps[steps <= max(3 * np.median(steps), 20 * MILLISECOND)]
    in_bursts = len(steps) - len(usual) > 1 or usual.mean() < _SHORTEST_PERIOD_NS
    return int(steps.mean() if in_bursts else usual.mean()) or MILLISECOND
