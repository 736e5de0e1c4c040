"""Notice within a second that a channel has stopped, slowed or become unusable."""

import math
from collections import deque
from typing import Literal

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, SECOND

State = Literal["ok", "slow", "stopped", "unusable"]
_STOPPED_NS = 500 * MILLISECOND
_WINDOW_NS = 600 * MILLISECOND
_GRACE_NS = 150 * MILLISECOND
_LEARNING_NS = 2 * SECOND
_MIN_EXPECTED = 5
# Shares of the usual rate. The second is higher, so that one incident is not reported as many.
_SLOW, _RECOVERED = 0.7, 0.85


class Watchdog:
    """Compares a channel with its own best sustained rate, so it needs no declared one.

    Rates come from the samples' times, so a burst of delivery changes nothing.

    Attributes:
        state: As of the latest ``check``.
        usual_hz: The rate that it is compared with; 0 until that is known.
    """

    def __init__(self, declared_hz: float | None) -> None:
        self.state: State = "ok"
        self.usual_hz = 0.0
        self._declared_hz = declared_hz
        self._heard_ns: int | None = None
        self._marks: deque[tuple[int, int]] = deque()
        self._count = 0
        self._bad_ns: tuple[int, int] | None = None

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        time_ns, marks = int(samples.time_ns[-1]), self._marks
        outage_ns = self._patience_ns if self.usual_hz else math.inf
        if marks and not -_WINDOW_NS <= time_ns - marks[-1][0] <= outage_ns:
            marks.clear()
        self._count += len(samples)
        self._heard_ns = int(samples.receive_ns[-1])
        if marks and marks[-1][0] == time_ns:
            marks.pop()
        marks.append((time_ns, self._count))
        while len(marks) > 2 and time_ns - marks[1][0] >= _LEARNING_NS:
            marks.popleft()

    def see_frame(self, due_ns: int, valid: bool) -> None:
        """Note whether the channel was valid in a frame.

        Messages can flow and be of no use: frozen stamps, NaN, or one joint's publisher gone.
        """
        useless = not valid and self._heard_ns is not None and self.state != "stopped"
        self._bad_ns = ((self._bad_ns or (due_ns,))[0], due_ns) if useless else None

    def check(self, now_ns: int) -> bool:
        """Update ``state``, and say whether it changed. A channel yet to start is not watched."""
        before = self.state
        if self._heard_ns is not None and now_ns - self._heard_ns > self._patience_ns:
            self.state = "stopped"
        elif self._bad_ns and self._bad_ns[1] - self._bad_ns[0] > self._patience_ns + _GRACE_NS:
            self.state = "unusable"
        else:
            self.state = self._judge_rate()
            self._learn()
        return self.state != before

    @property
    def _patience_ns(self) -> float:
        rate_hz = self.usual_hz or self._declared_hz
        return max(_STOPPED_NS, 3 * SECOND / rate_hz) if rate_hz else _LEARNING_NS

    def _learn(self) -> None:
        """Follow a rise slowly, so that one burst cannot become the norm."""
        rate_hz = self._rate(_LEARNING_NS if self.usual_hz else _WINDOW_NS) or 0.0
        self.usual_hz += max(0.0, rate_hz - self.usual_hz) * (0.02 if self.usual_hz else 1.0)

    def _judge_rate(self) -> State:
        """A channel is back only once it has shown its rate again; a trickle does not count."""
        if not self.usual_hz:
            return "ok"
        rate_hz = self._rate(max(_WINDOW_NS, _MIN_EXPECTED * SECOND / self.usual_hz))
        if rate_hz is None:
            return self.state
        return (
            "slow"
            if rate_hz < (_SLOW if self.state == "ok" else _RECOVERED) * self.usual_hz
            else "ok"
        )

    def _rate(self, span_ns: float) -> float | None:
        """Over the shortest recent stretch that is at least ``span_ns`` long."""
        for time_ns, count in reversed(self._marks):
            if (elapsed_ns := self._marks[-1][0] - time_ns) >= span_ns:
                return (self._count - count) * SECOND / elapsed_ns
        return None
