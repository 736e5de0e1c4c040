"""Fit a device clock to the rig's clock, causally, as a sequence of pieces."""

import numpy as np

from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.clocks.envelope import Envelope, Line
from contact_rig_sync.clocks.follower import MAX_DELAY_NS, STEP_NS, leading
from contact_rig_sync.clocks.piece import ClockPiece

_FIRST_PIECE_NS = 100 * MILLISECOND
_LONGEST_PIECE_NS = SECOND
_SETTLING_POINTS = 12
_SMALLEST_STEP_NS = 2 * MILLISECOND
_SLICE = 4096
# Periods of common hardware counters: 32 bits of ns, us or ms, 24 bits of us, 16 bits of ms.
_WRAPS_NS = (2**32, 2**32 * 1000, 2**32 * MILLISECOND, 2**24 * 1000, 2**16 * MILLISECOND)


class ClockFitter:
    """Each piece is made halfway through the one before, so that followers need not wait for it.

    Pieces start short, while little is known, and double up to a second.
    """

    def __init__(self, channel: str, wrap_ns: int | None = None) -> None:
        self._channel = channel
        self._wraps = (wrap_ns,) if wrap_ns else _WRAPS_NS
        self._envelope = Envelope()
        self._line = Line(0, 0, 0.0, np.nan)
        self._last: ClockPiece | None = None
        self._length_ns = _FIRST_PIECE_NS
        self._refit_ns = self._previous_ns = self._step_ns = self._segment = 0

    def push(self, stamp_ns: Times, receive_ns: Times) -> list[ClockPiece]:
        """Take in stamped samples, and return the new pieces. They cover all of these samples."""
        pieces, done = [], 0
        while done < len(stamp_ns):
            stamps, received = stamp_ns[done : done + _SLICE], receive_ns[done : done + _SLICE]
            smooth = self._continuous(stamps, received)
            count = leading(smooth & (stamps < self._refit_ns))
            self._absorb(stamps[:count], received[:count])
            if count < len(stamps):
                sample = stamps[count : count + 1], received[count : count + 1]
                pieces.append(self._refit(*sample) if smooth[count] else self._restart(*sample))
                count += 1
            done += count
        return pieces

    def _continuous(self, stamps: Times, received: Times) -> Mask:
        """Samples that merely come early, as a backlog clears, are left to the next piece.

        Followers cannot tell those from their stamps, and would not know to wait.
        """
        line = self._line
        delay = received - stamps - line.lag_ns - line.drift * (stamps - line.stamp_ns)
        chain = np.concatenate(([self._previous_ns - self._step_ns, self._previous_ns], stamps))
        steps, steps_before = chain[2:] - chain[1:-1], chain[1:-1] - chain[:-2]
        leaps = (steps - np.maximum(steps_before, 0) > STEP_NS) & (delay < -STEP_NS)
        near = (delay >= -MAX_DELAY_NS / 2) & (delay <= MAX_DELAY_NS)
        return np.asarray((steps >= -STEP_NS) & ~leaps & near & bool(self._last))

    def _absorb(self, stamps: Times, received: Times) -> None:
        if len(stamps):
            self._envelope.add(stamps, received)
            before_ns = int(stamps[-2]) if len(stamps) > 1 else self._previous_ns
            self._previous_ns = int(stamps[-1])
            self._step_ns = self._previous_ns - before_ns

    def _refit(self, stamp: Times, received: Times) -> ClockPiece:
        assert self._last is not None
        self._absorb(stamp, received)
        stepped = self._cut_at_step()
        self._segment += stepped
        self._length_ns = min(2 * self._length_ns, _LONGEST_PIECE_NS)
        start_ns = max(self._last.until_stamp_ns, int(stamp[0]))
        return self._piece("jump" if stepped else "refit", start_ns, 0)

    def _cut_at_step(self) -> bool:
        """Forget the points before a step that was too small to see in a single sample."""
        points = self._envelope.points[:-1]  # The last bucket is still filling.
        if len(points) < 2 * _SETTLING_POINTS:
            return False
        limit = max(_SMALLEST_STEP_NS, 6 * self._line.sigma_ns)
        recent = np.array([lag - self._line.at(stamp) for stamp, lag in points[-_SETTLING_POINTS:]])
        latest = self._envelope.points[-1]
        below = np.append(recent, latest[1] - self._line.at(latest[0])) < -limit
        if below.any():
            del self._envelope.points[: int(below.argmax()) - len(below)]
        elif recent.min() > limit and np.ptp(recent) < limit / 2:
            del self._envelope.points[: -len(below)]
        else:
            return False
        return True

    def _restart(self, stamp: Times, received: Times) -> ClockPiece:
        """The clock is not where the line expects it: find out why, and anchor it again."""
        start_ns, before_ns = int(stamp[0]), self._previous_ns
        reason = self._cause(start_ns, int(received[0]) - start_ns)
        if reason == "jump":
            self._envelope, self._segment = Envelope(), self._segment + 1
        if reason != "wrap":
            self._length_ns = _FIRST_PIECE_NS
        self._absorb(stamp, received)
        return self._piece(reason, start_ns, before_ns)

    def _cause(self, stamp_ns: int, lag_ns: int) -> str:
        if self._last is None:
            return "start"
        for wrap_ns in self._wraps if stamp_ns < self._previous_ns else ():
            delay_ns = lag_ns - wrap_ns - self._line.at(stamp_ns + wrap_ns)
            if stamp_ns < wrap_ns and -STEP_NS <= delay_ns <= 10 * STEP_NS:
                self._envelope.shift(-wrap_ns)
                return "wrap"
        return "jump"

    def _piece(self, reason: str, start_ns: int, after_ns: int) -> ClockPiece:
        line = self._line = self._envelope.fit(self._line.drift)
        self._refit_ns = start_ns + self._length_ns // 2
        self._last = ClockPiece(
            channel=self._channel,
            index=self._last.index + 1 if self._last else 0,
            segment=self._segment,
            reason=reason,
            from_stamp_ns=start_ns,
            until_stamp_ns=start_ns + self._length_ns,
            after_stamp_ns=after_ns,
            offset_ns=line.at(start_ns),
            drift=line.drift,
            sigma_ns=line.sigma_ns,
        )
        return self._last
