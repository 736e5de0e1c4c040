"""Fit a device clock to the rig's clock, causally, as a sequence of pieces.

Samples go into a ``LagEnvelope`` for as long as they continue the fitted line. Halfway through each
piece the line is fitted again to make the next, so that followers need not wait for it. Pieces
start short, while little is known, and double in length up to a second.

A sample that does not continue the line starts a piece at once. If the period of a counter explains
it, the clock has wrapped and the fit carries on. Otherwise it has jumped, and the fit starts anew.
A step that is too small to see in one sample is found at a later refit.
"""

import numpy as np

from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.clocks.envelope import LagEnvelope, LagLine
from contact_rig_sync.clocks.mapping import SLICE_SAMPLES, ClockPiece, count_leading_true
from contact_rig_sync.clocks.steps import CLOCK_STEP_NS, MAX_DELAY_NS

# Periods of common hardware counters: 32 bits of ns, us or ms, 24 bits of us, 16 bits of ms.
_USUAL_WRAPS_NS = (2**32, 2**32 * 1000, 2**32 * MILLISECOND, 2**24 * 1000, 2**16 * MILLISECOND)

# The numbers below were chosen by judgement.

# The length of a segment's first piece. It rests on a single sample, so it is soon replaced.
_FIRST_PIECE_NS = 100 * MILLISECOND
# The length that pieces grow to. A published piece never changes, so this bounds its staleness.
_LONGEST_PIECE_NS = SECOND
# Samples may come this much earlier than the line predicts, as a backlog clears.
_MAX_EARLY_NS = MAX_DELAY_NS / 2
# The first sample after a wrap may be delayed by this much. With more, the clock has jumped.
_MAX_WRAP_DELAY_NS = 10 * CLOCK_STEP_NS
# A lag that stays raised for this many points of the envelope, or 3 s, is a step and no backlog.
_SETTLING_POINTS = 12
# A lasting change of the lag that is smaller than this is left to the fit.
_SMALLEST_STEP_NS = 2 * MILLISECOND
# So is one within this many of the line's standard deviations, which uneven delays may cause.
_STEP_SIGMAS = 6


class ClockFitter:
    """Makes the pieces of one channel's clock mapping. Block size never changes a piece.

    Args:
        channel: The channel's name, which the pieces carry.
        wrap_ns: The period of the device's counter. Without it, the usual periods are tried.
    """

    def __init__(self, channel: str, wrap_ns: int | None = None) -> None:
        self._channel = channel
        self._wraps_ns = (wrap_ns,) if wrap_ns else _USUAL_WRAPS_NS
        self._envelope = LagEnvelope()
        self._line = LagLine(0, 0, 0.0, np.nan)
        self._segment = 0
        self._last_piece: ClockPiece | None = None
        self._piece_length_ns = _FIRST_PIECE_NS
        # The stamp from which the next piece is due.
        self._refit_stamp_ns = 0
        # The last sample's stamp, and the interval that led to it.
        self._last_stamp_ns = 0
        self._last_interval_ns = 0

    def push(self, stamp_ns: Times, receive_ns: Times) -> list[ClockPiece]:
        """Add the next samples, in order of arrival.

        Args:
            stamp_ns: (N,) raw stamps. Samples with no stamp must be left out.
            receive_ns: (N,) their receive times, on the rig's clock.

        Returns:
            The new pieces. With the earlier ones, they cover all of these samples.
        """
        pieces = []
        done = 0
        while done < len(stamp_ns):
            stamps_ns = stamp_ns[done : done + SLICE_SAMPLES]
            received_ns = receive_ns[done : done + SLICE_SAMPLES]
            continues = self._continue_line(stamps_ns, received_ns)
            count = count_leading_true(continues & (stamps_ns < self._refit_stamp_ns))
            self._absorb(stamps_ns[:count], received_ns[:count])
            if count < len(stamps_ns):  # The next sample calls for a new piece.
                row = slice(count, count + 1)
                if continues[count]:
                    pieces.append(self._refit(stamps_ns[row], received_ns[row]))
                else:
                    pieces.append(self._restart(stamps_ns[row], received_ns[row]))
                count += 1
            done += count
        return pieces

    def _continue_line(self, stamp_ns: Times, receive_ns: Times) -> Mask:
        """Return (N,) which samples show no wrap or jump of the clock.

        Samples that merely come early, as a backlog clears, are left to the next refit. Followers
        cannot tell those from their stamps, and would not know to wait for a new piece.
        """
        if self._last_piece is None:
            return np.zeros(len(stamp_ns), bool)
        line = self._line
        delays_ns = receive_ns - stamp_ns - line.lag_ns - line.drift * (stamp_ns - line.stamp_ns)
        last_two_ns = [self._last_stamp_ns - self._last_interval_ns, self._last_stamp_ns]
        chain_ns = np.concatenate((last_two_ns, stamp_ns))
        intervals_ns = chain_ns[2:] - chain_ns[1:-1]
        intervals_before_ns = chain_ns[1:-1] - chain_ns[:-2]

        went_back = intervals_ns < -CLOCK_STEP_NS
        # After lost samples the interval is long too, but the next one does not come early.
        is_long = intervals_ns - np.maximum(intervals_before_ns, 0) > CLOCK_STEP_NS
        went_forward = is_long & (delays_ns < -CLOCK_STEP_NS)
        is_near_line = (delays_ns >= -_MAX_EARLY_NS) & (delays_ns <= MAX_DELAY_NS)
        return np.asarray(is_near_line & ~(went_back | went_forward))

    def _absorb(self, stamp_ns: Times, receive_ns: Times) -> None:
        """Add samples to the envelope. There may be none."""
        if not len(stamp_ns):
            return
        self._envelope.add(stamp_ns, receive_ns)
        before_ns = int(stamp_ns[-2]) if len(stamp_ns) > 1 else self._last_stamp_ns
        self._last_stamp_ns = int(stamp_ns[-1])
        self._last_interval_ns = self._last_stamp_ns - before_ns

    def _refit(self, stamp_ns: Times, receive_ns: Times) -> ClockPiece:
        """Return the piece that continues the last, given the one sample at which it fell due."""
        assert self._last_piece is not None
        self._absorb(stamp_ns, receive_ns)
        reason = "refit"
        if points_after_step := self._count_points_after_step():
            del self._envelope.points[:-points_after_step]
            self._segment += 1
            reason = "jump"
        self._piece_length_ns = min(2 * self._piece_length_ns, _LONGEST_PIECE_NS)
        from_stamp_ns = max(self._last_piece.until_stamp_ns, int(stamp_ns[0]))
        return self._make_piece(reason, from_stamp_ns, after_stamp_ns=0)

    def _count_points_after_step(self) -> int:
        """Return how many of the envelope's latest points lie after a small step; 0 if none do."""
        points = self._envelope.points
        complete_count = len(points) - 1  # The last bucket is still filling.
        if complete_count < 2 * _SETTLING_POINTS:
            return 0
        limit_ns = max(_SMALLEST_STEP_NS, _STEP_SIGMAS * self._line.sigma_ns)
        recent = points[-_SETTLING_POINTS - 1 :]
        delays_ns = np.array([lag_ns - self._line.at(stamp_ns) for stamp_ns, lag_ns in recent])

        # No delay can bring a point below the line, so a single one shows a step forward.
        is_below = delays_ns < -limit_ns
        if is_below.any():
            return len(recent) - int(is_below.argmax())
        # A step back looks like a delay, except that it lasts and is level.
        complete_ns = delays_ns[:-1]
        if complete_ns.min() > limit_ns and np.ptp(complete_ns) < limit_ns / 2:
            return len(recent)
        return 0

    def _restart(self, stamp_ns: Times, receive_ns: Times) -> ClockPiece:
        """Return the piece that starts at one sample which does not continue the line."""
        from_stamp_ns = int(stamp_ns[0])
        after_stamp_ns = self._last_stamp_ns
        if self._last_piece is None:
            reason = "start"
        elif wrap_ns := self._explaining_wrap_ns(from_stamp_ns, int(receive_ns[0])):
            reason = "wrap"
            self._envelope.shift(-wrap_ns)
        else:
            reason = "jump"
            self._envelope = LagEnvelope()
            self._segment += 1
            self._piece_length_ns = _FIRST_PIECE_NS
        self._absorb(stamp_ns, receive_ns)
        return self._make_piece(reason, from_stamp_ns, after_stamp_ns)

    def _explaining_wrap_ns(self, stamp_ns: int, receive_ns: int) -> int | None:
        """Return the counter's period that would put a sample back on the line, if there is one."""
        if stamp_ns >= self._last_stamp_ns:
            return None
        for wrap_ns in self._wraps_ns:
            unwrapped_ns = stamp_ns + wrap_ns
            delay_ns = receive_ns - unwrapped_ns - self._line.at(unwrapped_ns)
            if stamp_ns < wrap_ns and -CLOCK_STEP_NS <= delay_ns <= _MAX_WRAP_DELAY_NS:
                return wrap_ns
        return None

    def _make_piece(self, reason: str, from_stamp_ns: int, after_stamp_ns: int) -> ClockPiece:
        """Fit the line again, and return it as the next piece."""
        self._line = self._envelope.fit(self._line.drift)
        self._refit_stamp_ns = from_stamp_ns + self._piece_length_ns // 2
        self._last_piece = ClockPiece(
            channel=self._channel,
            index=self._last_piece.index + 1 if self._last_piece else 0,
            segment=self._segment,
            reason=reason,
            from_stamp_ns=from_stamp_ns,
            until_stamp_ns=from_stamp_ns + self._piece_length_ns,
            after_stamp_ns=after_stamp_ns,
            offset_ns=self._line.at(from_stamp_ns),
            drift=self._line.drift,
            sigma_ns=self._line.sigma_ns,
        )
        return self._last_piece
