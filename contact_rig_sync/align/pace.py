"""When frames happen: at the reference's samples, or on a grid where there are none."""

from collections import deque
from statistics import median_low
from typing import NamedTuple

from contact_rig.rig import Rig
from contact_rig.units import SECOND, from_ms, from_s
from contact_rig_sync.align.track import SILENCE_NS, Track
from contact_rig_sync.validity.gaps import JUMP_NS

DEFAULT_RATE_HZ = 30.0
_MAX_REFERENCE_DELAY_NS = 2 * SECOND


class Slot(NamedTuple):
    """A frame that is yet to be made.

    Attributes:
        anchor_ns: When a sample of that instant with no latency would be received. Deadlines
            count from it, so stamps may have any origin as long as the channels share it.
        open_ns: The receive time from which it is certain that this frame comes next.
        run: The reference's run, or None for a frame on the grid.
    """

    time_ns: int
    anchor_ns: int
    open_ns: int
    segment: int
    run: int | None = None

    @property
    def delay_ns(self) -> int:
        """Receive time minus time, which only a jump of the clock changes by much."""
        return self.anchor_ns - self.time_ns


class Pace:
    """Chooses the next slot. The grid also stands in for a reference that has gone silent.

    Attributes:
        framed_ns: The time of the last frame that went out; empty grid slots give none.
    """

    def __init__(self, rig: Rig, tracks: dict[str, Track], segment: int, stand_in: bool) -> None:
        self._tracks, self._has_grid = tracks, stand_in or not rig.reference
        self._reference = tracks[rig.reference] if rig.reference else None
        self._grid_ns = round(SECOND / (rig.sync.rate_hz or DEFAULT_RATE_HZ))
        self._wait_ns, self._buffer_ns = from_ms(rig.sync.max_wait_ms), from_s(rig.sync.buffer_s)
        self._references: deque[tuple[int, int, int]] = deque()
        self._last: Slot | None = None
        self._tick: Slot | None = None
        self._idle_ns, self._run, self._runs = -1, 0, 0
        self.segment = segment
        self.start_ns = self.framed_ns = 0

    def add_references(self, count: int) -> None:
        """Note the ``count`` samples just added to the reference's buffer."""
        assert self._reference is not None
        buffer = self._reference.buffer
        columns = buffer.time[-count:], buffer.receive[-count:], buffer.run[-count:]
        self.start_ns = self.start_ns or (0 if self._has_grid else buffer.receive[-count])
        self._references.extend(zip(*columns, strict=True))

    def next(self) -> Slot | None:
        """The next slot, as far as is known; None while every channel is silent."""
        self._tick = (self._tick or self._first_tick()) if self._has_grid else None
        while self._references and self._reference:
            time_ns, receive_ns, run = self._references[0]
            if self._tick and receive_ns > self._tick.open_ns:
                break
            slot = Slot(
                time_ns, receive_ns - self._reference.latency_ns, receive_ns, self.segment, run
            )
            if (
                self._last
                and run != self._run
                and abs(slot.delay_ns - self._last.delay_ns) > JUMP_NS
            ):
                return slot._replace(segment=self.segment + 1)
            if self._tick and self._is_owed(self._tick, time_ns):
                return self._tick._replace(open_ns=receive_ns)
            if not self._last or time_ns > self.framed_ns:
                return slot
            self._references.popleft()  # Its instant has already had a frame.
        return self._tick

    def _is_owed(self, tick: Slot, reference_ns: int) -> bool:
        """Whether the grid, which runs behind, has yet to catch up with a returning reference."""
        on_grid = self._last is not None and self._last.run is None
        return on_grid and self._period_ns // 2 < reference_ns - tick.time_ns < self._buffer_ns

    def done(self, slot: Slot, due_ns: int) -> None:
        """Move past ``slot``, whose frame has been taken from the tracks."""
        self._last, self.segment = slot, slot.segment
        if slot.run is not None:
            self._references.popleft()
            self._run = slot.run
            self._tick = self._grid(slot.time_ns + self._period_ns, slot.delay_ns, slot.segment)
            return
        delays = [
            track.delay_ns - track.latency_ns
            for track in self._tracks.values()
            if track.delay_ns is not None and not track.is_dead(due_ns, self.start_ns)
        ]
        if delays:
            self._tick = self._after(slot, slot.anchor_ns + self._period_ns, median_low(delays))
        else:
            self.rest(due_ns)

    def rest(self, now_ns: int) -> None:
        """Stop the grid while no channel delivers, so that it cannot run ahead of a pause."""
        self._tick, self._idle_ns = None, now_ns

    @property
    def _period_ns(self) -> int:
        return (self._reference and self._reference.period_ns) or self._grid_ns

    def _after(self, last: Slot, anchor_ns: int, delay_ns: int) -> Slot:
        """The grid's next slot, in a new segment if most channels' clocks have jumped."""
        runs, change_ns = sum(t.run for t in self._tracks.values()), abs(delay_ns - last.delay_ns)
        if change_ns > self._buffer_ns or (change_ns > JUMP_NS and runs != self._runs):
            self._runs = runs
            return self._grid(self._round_up(anchor_ns - delay_ns), delay_ns, last.segment + 1)
        return self._grid(last.time_ns + self._period_ns, delay_ns, last.segment)

    def _first_tick(self) -> Slot | None:
        """A slot at the first sample to arrive, at the start or after a silence."""
        firsts = [
            (
                track.buffer.receive[row],
                track.buffer.time[row],
                track.latency_ns,
                track.buffer.run[row] != track.run,
            )
            for track in self._tracks.values()
            if (row := track.buffer.received_by(self._idle_ns)) < len(track.buffer)
        ]
        if not firsts:
            return None
        receive_ns, time_ns, latency_ns, jumped = min(firsts)
        delay_ns, segment = receive_ns - latency_ns - time_ns, self.segment
        if self._last is None:
            self.start_ns = receive_ns
        elif jumped or time_ns < self.framed_ns - self._buffer_ns:
            segment += 1
        else:
            time_ns = max(time_ns, self.framed_ns + 1)
        return self._grid(self._round_up(time_ns), delay_ns, segment)

    def _round_up(self, time_ns: int) -> int:
        return -(-time_ns // self._period_ns) * self._period_ns

    def _grid(self, time_ns: int, delay_ns: int, segment: int) -> Slot:
        open_ns = anchor_ns = time_ns + delay_ns
        if reference := self._reference:
            behind_ns = min((reference.delay_ns or delay_ns) - delay_ns, _MAX_REFERENCE_DELAY_NS)
            open_ns += max(reference.latency_ns, behind_ns) + self._period_ns + self._wait_ns
            if reference.delay_ns is None or not reference.period_ns:
                open_ns = max(open_ns, self.start_ns + SILENCE_NS)
        return Slot(time_ns, anchor_ns, open_ns, segment)
