"""A device clock's mapping to the rig's clock, and how it is applied to a channel's stamps.

The mapping is a sequence of linear pieces. The sync node fits and publishes them, and everyone
else follows them. That takes more than a look-up by stamp: after a wrap or a step back, several
pieces hold the same stamps. So ``ClockFollower`` walks through the pieces in step with the samples.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import encode
from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.clocks.steps import CLOCK_STEP_NS, MAX_DELAY_NS

# The numbers in this file were chosen by judgement.

# A stamp that leaps this far, to a time that has yet to come, is a jump whoever receives it.
_LEAP_NS = 500 * MILLISECOND
# With nothing else to go by, a sample's delay must be within this for a piece to be its own. That
# is under half the shortest usual wrap, so the pieces of the next lap do not fit too.
_LOCK_NS = 2 * SECOND
# In choosing a piece, arriving early counts this many times as much as arriving late.
_EARLY_PENALTY = 4
# The piece that follows a wrap or a jump is sought among this many of those that are queued.
_PIECES_AHEAD = 3
# Up to this many samples are tested in plain Python, which for few is faster than numpy.
_MAX_QUICK_SAMPLES = 256
# A long block is tested this many samples at a time, so that no piece costs a pass over it all.
SLICE_SAMPLES = 4096


@dataclass(frozen=True)
class ClockPiece:
    """One linear piece of a mapping, as in a ``ClockMap`` message. It never changes once published.

    Attributes:
        channel: The name of the channel.
        index: Counts the channel's pieces, from 0.
        segment: Increases at every jump of the device's clock.
        reason: Why the piece exists: "start", "refit", "wrap" or "jump".
        from_stamp_ns: The first raw stamp that it covers.
        until_stamp_ns: The first raw stamp that it no longer covers.
        after_stamp_ns: 0 if the piece takes over as the stamps pass ``from_stamp_ns``. Otherwise
            the clock was discontinuous, and this is the stamp of the sample just before.
        offset_ns: The rig's time minus the stamp, at ``from_stamp_ns``.
        drift: How much that offset grows for each nanosecond of the stamps.
        sigma_ns: The standard deviation of the mapping; NaN until there is enough data to tell.
    """

    channel: str
    index: int
    segment: int
    reason: str
    from_stamp_ns: int
    until_stamp_ns: int
    after_stamp_ns: int
    offset_ns: int
    drift: float
    sigma_ns: float

    def apply(self, stamp_ns: Times) -> Times:
        """Return (N,) rig times for (N,) stamps: ``stamp + offset + drift * (stamp - from)``."""
        drifted_ns = np.rint(self.drift * (stamp_ns - self.from_stamp_ns)).astype(np.int64)
        return np.asarray(stamp_ns + self.offset_ns + drifted_ns)

    def encode(self) -> bytes:
        """Return the piece as a serialised ``ClockMap``."""
        return encode(topics.CLOCK_MAPS.msgtype, **asdict(self))

    @classmethod
    def from_message(cls, message: Any) -> "ClockPiece":
        """Return the piece that a decoded ``ClockMap`` holds."""
        return cls(*(getattr(message, field.name) for field in fields(cls)))


class ClockFollower:
    """Maps one channel's stamps to the rig's clock, with pieces that were fitted elsewhere.

    Stamps alone decide which piece applies, so every subscriber and every later reader maps a
    sample to the same nanosecond. Receive times only find the place again after lost samples.

    Attributes:
        current: The piece that mapped the last sample; None before the first.
    """

    def __init__(self) -> None:
        self.current: ClockPiece | None = None
        self._queued: list[ClockPiece] = []
        self._last_stamp_ns = 0

    def add(self, piece: ClockPiece) -> None:
        """Queue the channel's next piece."""
        self._queued.append(piece)

    def map(self, stamp_ns: Times, receive_ns: Times) -> Times:
        """Map the next samples, as far as the known pieces cover them.

        Args:
            stamp_ns: (N,) raw stamps, in order of arrival.
            receive_ns: (N,) their receive times.

        Returns:
            (M,) rig times for the first M samples, which may be none. Give the others again once
            more pieces have come, or give them to ``guess``.
        """
        if self.current and self._all_clearly_belong_to(self.current, stamp_ns, receive_ns):
            self._last_stamp_ns = int(stamp_ns[-1])
            return self.current.apply(stamp_ns)

        parts = [stamp_ns[:0]]
        done = 0
        while done < len(stamp_ns):
            stamps_ns = stamp_ns[done : done + SLICE_SAMPLES]
            received_ns = receive_ns[done : done + SLICE_SAMPLES]
            piece = self._advance_to_sample(stamps_ns[:1], received_ns[:1])
            if piece is None:
                break
            fits = self._belong_to(piece, stamps_ns[:-1], stamps_ns[1:], received_ns[1:])
            count = 1 + count_leading_true(fits)
            parts.append(piece.apply(stamps_ns[:count]))
            self._last_stamp_ns = int(stamps_ns[count - 1])
            done += count
        return np.concatenate(parts)

    def guess(self, stamp_ns: Times, receive_ns: Times) -> Times:
        """Return (N,) rig times for (N,) samples that no piece covers.

        The last piece is extended where that is plausible. Other samples take their receive time.
        """
        if self.current is None:
            return receive_ns
        extended_ns = self.current.apply(stamp_ns)
        is_plausible = np.abs(receive_ns - extended_ns) <= MAX_DELAY_NS
        return np.where(is_plausible, extended_ns, receive_ns)

    def _all_clearly_belong_to(self, piece: ClockPiece, stamp_ns: Times, receive_ns: Times) -> bool:
        """Return whether a short block surely all belongs to ``piece``, as nearly all do live.

        This is a quicker and stricter form of ``_belong_to``.
        """
        if not 0 < len(stamp_ns) <= _MAX_QUICK_SAMPLES:
            return False
        if any(later.after_stamp_ns for later in self._queued[:_PIECES_AHEAD]):
            return False
        stamps_ns = [self._last_stamp_ns, *stamp_ns.tolist()]
        received_ns = receive_ns.tolist()
        expected_ns = stamps_ns[-1] + piece.offset_ns
        return (
            stamps_ns == sorted(stamps_ns)
            and stamps_ns[-1] < min(piece.until_stamp_ns, stamps_ns[0] + _LEAP_NS)
            and abs(min(received_ns) - expected_ns) < _LOCK_NS
            and abs(max(received_ns) - expected_ns) < _LOCK_NS
        )

    def _belong_to(
        self, piece: ClockPiece, before_ns: Times, stamp_ns: Times, receive_ns: Times
    ) -> Mask:
        """Return (N,) which samples go on in ``piece``. ``before_ns`` has the stamp before each."""
        fits = (stamp_ns < piece.until_stamp_ns) & (stamp_ns >= before_ns - CLOCK_STEP_NS)
        for later in self._queued[:_PIECES_AHEAD]:
            if later.after_stamp_ns:  # It takes over at exactly this pair of stamps.
                fits &= (before_ns != later.after_stamp_ns) | (stamp_ns != later.from_stamp_ns)
        early_ns = piece.apply(stamp_ns) - receive_ns
        is_plausible = np.abs(early_ns) <= MAX_DELAY_NS
        has_leapt = (stamp_ns - before_ns > _LEAP_NS) & (early_ns > _LEAP_NS / 2)
        return np.asarray(fits & is_plausible & ~has_leapt)

    def _advance_to_sample(self, stamp: Times, receive: Times) -> ClockPiece | None:
        """Move on to the piece of the next sample, given as two (1,) arrays of nanoseconds.

        Returns:
            That piece, or None if it has not been added yet.
        """
        stamp_ns = int(stamp[0])
        last_ns = self._last_stamp_ns
        # A piece that follows a wrap or a jump names the two stamps between which it takes over.
        for position, piece in enumerate(self._queued[:_PIECES_AHEAD]):
            if last_ns and piece.after_stamp_ns == last_ns and piece.from_stamp_ns == stamp_ns:
                return self._advance(position)

        # Otherwise the sample is usually in the current piece, or in the one that continues it.
        before = np.array([last_ns or stamp_ns])
        if self.current and self._belong_to(self.current, before, stamp, receive)[0]:
            return self.current
        is_lost = self.current is None or stamp_ns < last_ns - CLOCK_STEP_NS
        if self._queued and not is_lost:
            piece = self._queued[0]
            if not piece.after_stamp_ns and self._belong_to(piece, before, stamp, receive)[0]:
                return self._advance(0)
        return self._search(stamp_ns, int(receive[0]), _LOCK_NS if is_lost else MAX_DELAY_NS)

    def _search(self, stamp_ns: int, receive_ns: int, max_delay_ns: int) -> ClockPiece | None:
        """Move on to the queued piece that best explains when a sample was received, if any."""
        stamp = np.array([stamp_ns])
        misfits_ns = {}
        for position, piece in enumerate(self._queued):
            ahead_ns = piece.from_stamp_ns - stamp_ns
            if ahead_ns > 0:
                # Only a piece that continues no other may reach back before its first stamp.
                holds_stamp = piece.after_stamp_ns != 0 or piece.index == 0
            else:
                holds_stamp = stamp_ns < piece.until_stamp_ns
            if not holds_stamp:
                continue
            delay_ns = receive_ns - int(piece.apply(stamp)[0])
            if -_LOCK_NS <= delay_ns <= max_delay_ns:
                misfits_ns[position] = max(delay_ns, -_EARLY_PENALTY * delay_ns) + max(0, ahead_ns)
        if not misfits_ns:
            return None
        return self._advance(min(misfits_ns, key=lambda position: misfits_ns[position]))

    def _advance(self, position: int) -> ClockPiece:
        """Make a queued piece the current one, and drop those before it."""
        self.current = self._queued[position]
        del self._queued[: position + 1]
        return self.current


def count_leading_true(mask: Mask) -> int:
    """Return how many elements of an (N,) mask are true before the first false one."""
    return len(mask) if mask.all() else int(mask.argmin())
