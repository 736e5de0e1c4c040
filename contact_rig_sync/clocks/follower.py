"""Apply a recorded clock mapping to a channel's stamps."""

import numpy as np

from contact_rig.samples import Mask, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.clocks.piece import ClockPiece

# A stamp that goes back by more than this is a jump of the clock, not jitter.
STEP_NS = 20 * MILLISECOND
# A sample that would have been received this far from its time shows a jump too.
MAX_DELAY_NS = 5 * SECOND
# A stamp that leaps this far, to a time that has yet to come, is a jump whoever receives it.
_LEAP_NS = 500 * MILLISECOND
# With nothing else to go by, a sample must be this close: under half the shortest usual wrap.
_LOCK_NS = 2 * SECOND
_SLICE = 4096


def plausible(piece: ClockPiece, stamp_ns: Times, receive_ns: Times) -> Mask:
    """Whether samples could have been received when they were, if ``piece`` applied to them."""
    return np.asarray(np.abs(receive_ns - piece.apply(stamp_ns)) <= MAX_DELAY_NS)


def _leaps(piece: ClockPiece, before: Times, stamps: Times, received: Times) -> Mask:
    return (stamps - before > _LEAP_NS) & (piece.apply(stamps) - received > _LEAP_NS / 2)


def leading(mask: Mask) -> int:
    """How many elements are true before the first false one."""
    return len(mask) if mask.all() else int(mask.argmin())


class ClockFollower:
    """Walks a channel's pieces in step with its samples.

    Stamps alone decide which piece applies, so every subscriber and every later reader maps a
    sample to the same nanosecond. Receive times only find the place again after lost samples.
    """

    def __init__(self) -> None:
        self.current: ClockPiece | None = None
        self._ahead: list[ClockPiece] = []
        self._previous_ns = 0

    def add(self, piece: ClockPiece) -> None:
        """Queue the next piece."""
        self._ahead.append(piece)

    def map(self, stamp_ns: Times, receive_ns: Times) -> Times:
        """Rig times for the leading samples that the known pieces cover; maybe none."""
        if self.current and self._is_plain(self.current, stamp_ns, receive_ns):
            self._previous_ns = int(stamp_ns[-1])
            return self.current.apply(stamp_ns)
        done, parts = 0, [stamp_ns[:0]]
        while done < len(stamp_ns):
            stamps, received = stamp_ns[done : done + _SLICE], receive_ns[done : done + _SLICE]
            piece = self._piece_for(stamps[:1], received[:1])
            if piece is None:
                break
            count = 1 + leading(self._stays(piece, stamps[:-1], stamps[1:], received[1:]))
            parts.append(piece.apply(stamps[:count]))
            self._previous_ns = int(stamps[count - 1])
            done += count
        return np.concatenate(parts)

    def guess(self, stamp_ns: Times, receive_ns: Times) -> Times:
        """For samples that no piece covers: extend the last one, or else take receive times."""
        if self.current is None:
            return receive_ns
        usable = plausible(self.current, stamp_ns, receive_ns)
        return np.where(usable, self.current.apply(stamp_ns), receive_ns)

    def _is_plain(self, piece: ClockPiece, stamp_ns: Times, receive_ns: Times) -> bool:
        """A quick, strict test that a short block all stays in ``piece``, as nearly all do live."""
        if not 0 < len(stamp_ns) <= 256 or any(later.after_stamp_ns for later in self._ahead[:3]):
            return False
        stamps, received = [self._previous_ns, *stamp_ns.tolist()], receive_ns.tolist()
        delays = (
            time_ns - stamps[-1] - piece.offset_ns for time_ns in (min(received), max(received))
        )
        return (
            stamps == sorted(stamps)
            and stamps[-1] < min(piece.until_stamp_ns, stamps[0] + _LEAP_NS)
            and max(map(abs, delays)) < _LOCK_NS
        )

    def _stays(self, piece: ClockPiece, before: Times, stamps: Times, received: Times) -> Mask:
        """Which samples go on using ``piece``, given the stamp before each."""
        stays = (stamps < piece.until_stamp_ns) & (stamps >= before - STEP_NS)
        for later in self._ahead[:3]:
            if later.after_stamp_ns:
                stays &= (before != later.after_stamp_ns) | (stamps != later.from_stamp_ns)
        return stays & plausible(piece, stamps, received) & ~_leaps(piece, before, stamps, received)

    def _piece_for(self, stamp: Times, received: Times) -> ClockPiece | None:
        """Move on to the piece for one sample, if it is known yet."""
        step = self._previous_ns, int(stamp[0])
        for position, piece in enumerate(self._ahead[:3]):
            if piece.after_stamp_ns and (piece.after_stamp_ns, piece.from_stamp_ns) == step:
                return self._advance(position)
        before = np.array([self._previous_ns or step[1]])
        if self.current and self._stays(self.current, before, stamp, received)[0]:
            return self.current
        went_back = step[1] < step[0] - STEP_NS
        if self.current and self._ahead and not went_back:
            piece = self._ahead[0]
            if not piece.after_stamp_ns and self._stays(piece, before, stamp, received)[0]:
                return self._advance(0)
        lost = self.current is None or went_back
        return self._search(step[1], int(received[0]), _LOCK_NS if lost else MAX_DELAY_NS)

    def _search(self, stamp_ns: int, receive_ns: int, limit_ns: int) -> ClockPiece | None:
        """Find the place again. After a wrap or a step back, several pieces hold one stamp."""
        stamp = np.array([stamp_ns])
        delays = {
            position: receive_ns - int(piece.apply(stamp)[0])
            for position, piece in enumerate(self._ahead)
            if piece.from_stamp_ns <= stamp_ns < piece.until_stamp_ns
            or (stamp_ns < piece.from_stamp_ns and (piece.after_stamp_ns or not piece.index))
        }
        fitting = [p for p, delay_ns in delays.items() if -_LOCK_NS <= delay_ns <= limit_ns]

        def distance(position: int) -> int:
            """Arriving early is less likely than late, and a piece seldom reaches back."""
            outside_ns = max(0, self._ahead[position].from_stamp_ns - stamp_ns)
            return max(delays[position], -4 * delays[position]) + outside_ns

        return self._advance(min(fitting, key=distance)) if fitting else None

    def _advance(self, position: int) -> ClockPiece:
        self.current = self._ahead[position]
        del self._ahead[: position + 1]
        return self.current
