"""At which instants frames are made: at the reference channel's samples, or else on a grid.

A rig with no reference has only the grid, at ``sync.rate_hz``. With a reference, the grid stands in
while that is silent. After each frame a grid slot is planned one period later. It opens only once
the reference's next sample is overdue, so normally that sample comes first and replaces it.

For example, take a reference whose samples arrive at once, every 100 ms, and ``max_wait_ms`` of
150. After its frame at 1000 ms, a grid slot is planned for 1100 ms. That opens one period and one
wait later, at 1350 ms. If the reference's next sample is received by then, the frame has that
sample's time. If not, it has the time 1100 ms, and the next grid slot is planned for 1200 ms.

Two clocks are in use. A sample's *time* says when it was measured, and may have any origin. Its
*receive time* says when it arrived, and all waiting is counted in that. The *delay* is receive time
minus time, so adding it converts from the first clock to the second.

When the stamps jump, the delay changes by as much, and the scheduler starts a new *segment* of
frames. A *run* is a stretch of one channel's samples with no such jump. Each channel's buffer
numbers its runs.

The aligner asks for ``next_slot``, takes the frame's parts from the channels once they are due,
and then calls ``complete``.
"""

from collections import deque
from statistics import median_low
from typing import NamedTuple

from contact_rig.rig import Rig
from contact_rig.units import SECOND, from_ms, from_s
from contact_rig_sync.align.channel import DEAD_AFTER_NS, BufferedChannel
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS

# The grid's rate if neither the rig file nor the reference gives one: that of a usual camera.
_DEFAULT_RATE_HZ = 30.0
# The grid waits at most this long for a reference that arrives later than the other channels, so
# that one on another clock cannot stop the frames. Chosen by judgement.
_MAX_REFERENCE_DELAY_NS = 2 * SECOND


class FrameSlot(NamedTuple):
    """A frame that is yet to be made.

    Attributes:
        time_ns: The frame's time.
        anchor_ns: When a sample of that instant with no latency would be received. Deadlines
            count from it, so stamps may have any origin as long as the channels share it.
        open_ns: The receive time from which it is certain that this frame comes next.
        segment: The frame's segment.
        run: The number of the run that the reference's sample is in; None for a frame on the grid.
    """

    time_ns: int
    anchor_ns: int
    open_ns: int
    segment: int
    run: int | None = None

    @property
    def delay_ns(self) -> int:
        """Receive time minus time, for a sample of this instant with no latency."""
        return self.anchor_ns - self.time_ns


class _FirstArrival(NamedTuple):
    """A channel's first sample after a silence. These sort by when they were received."""

    receive_ns: int
    time_ns: int
    latency_ns: int
    has_jumped: bool


class FrameScheduler:
    """Chooses the slot of the next frame.

    Args:
        rig: Gives the reference and the ``sync`` settings.
        channels: The channels that frames wait for, by name.
        segment: The segment of the first frame.
        stand_in: Whether the grid stands in for a reference that is silent.

    Attributes:
        segment: The segment of the last slot.
        start_ns: The receive time of the first sample; 0 until there is one.
        last_frame_ns: The time of the last frame that went out. The aligner sets it, because an
            empty slot on the grid gives no frame.
    """

    def __init__(
        self, rig: Rig, channels: dict[str, BufferedChannel], segment: int, stand_in: bool
    ) -> None:
        self.segment = segment
        self.start_ns = 0
        self.last_frame_ns = 0
        self._channels = channels
        self._reference = channels[rig.reference] if rig.reference else None
        self._has_grid = stand_in or not rig.reference
        self._grid_period_ns = round(SECOND / (rig.sync.rate_hz or _DEFAULT_RATE_HZ))
        self._max_wait_ns = from_ms(rig.sync.max_wait_ms)
        self._buffer_ns = from_s(rig.sync.buffer_s)
        # The time, the receive time and the run of each reference sample that has had no slot.
        self._reference_samples: deque[tuple[int, int, int]] = deque()
        self._last_slot: FrameSlot | None = None
        # The next slot on the grid. While that is paused, it is None and waits for a sample that
        # is received after ``_paused_ns``.
        self._grid_slot: FrameSlot | None = None
        self._paused_ns = -1
        # The number of the reference's run at its last slot.
        self._reference_run = 0
        # The sum of all channels' run numbers when the grid last followed a jump. Run numbers only
        # rise, so a different sum means that some channel has begun a new run since.
        self._run_total = 0

    def add_reference_samples(self, count: int) -> None:
        """Note the ``count`` samples, at least one, that the reference's buffer has just gained."""
        assert self._reference is not None
        buffer = self._reference.buffer
        received_ns = buffer.receive_ns[-count:]
        if not self._has_grid and not self.start_ns:
            self.start_ns = received_ns[0]
        self._reference_samples.extend(
            zip(buffer.time_ns[-count:], received_ns, buffer.run[-count:], strict=True)
        )

    def next_slot(self) -> FrameSlot | None:
        """Return the next slot as far as it is known; None while every channel is silent.

        Until its ``open_ns``, a sample that is pushed later may still put another before it.
        """
        if not self._has_grid:
            self._grid_slot = None
        elif self._grid_slot is None:
            self._grid_slot = self._start_grid()
        grid_slot = self._grid_slot

        # The oldest waiting reference sample gets the slot, unless the grid has to go first.
        while self._reference_samples and self._reference:
            time_ns, receive_ns, run = self._reference_samples[0]
            if grid_slot and receive_ns > grid_slot.open_ns:
                break  # The grid's slot had opened before this sample came.
            anchor_ns = receive_ns - self._reference.latency_ns
            slot = FrameSlot(time_ns, anchor_ns, receive_ns, self.segment, run)
            if run != self._reference_run and self._has_jumped(slot):
                return slot._replace(segment=self.segment + 1)
            if grid_slot and self._grid_owes_frame(grid_slot, time_ns):
                return grid_slot._replace(open_ns=receive_ns)
            if not self._last_slot or time_ns > self.last_frame_ns:
                return slot
            self._reference_samples.popleft()  # Its instant has already had a frame.
        return grid_slot

    def complete(self, slot: FrameSlot, due_ns: int) -> None:
        """Move past ``slot``, whose parts were taken from the channels at ``due_ns``."""
        self._last_slot = slot
        self.segment = slot.segment
        if slot.run is not None:  # The frame was at a reference sample.
            self._reference_samples.popleft()
            self._reference_run = slot.run
            next_ns = slot.time_ns + self._period_ns
            self._grid_slot = self._slot_on_grid(next_ns, slot.delay_ns, slot.segment)
            return

        # With no reference sample to go by, the grid takes the median delay of the live channels.
        delays_ns = [
            channel.delay_ns - channel.latency_ns
            for channel in self._channels.values()
            if channel.delay_ns is not None and not channel.is_dead(due_ns, self.start_ns)
        ]
        if delays_ns:
            self._grid_slot = self._continue_grid(slot, median_low(delays_ns))
        else:
            self.pause_grid(due_ns)

    def pause_grid(self, now_ns: int) -> None:
        """Stop the grid until a sample comes after ``now_ns``, so it cannot outrun the data."""
        self._grid_slot = None
        self._paused_ns = now_ns

    @property
    def _period_ns(self) -> int:
        """The time between slots on the grid: the reference's period, if that is known."""
        if self._reference and self._reference.period_ns:
            return self._reference.period_ns
        return self._grid_period_ns

    def _has_jumped(self, slot: FrameSlot) -> bool:
        """Return whether ``slot`` is on another clock than the last one."""
        last = self._last_slot
        return last is not None and abs(slot.delay_ns - last.delay_ns) > CLOCK_JUMP_NS

    def _grid_owes_frame(self, grid_slot: FrameSlot, reference_ns: int) -> bool:
        """Return whether ``grid_slot`` needs its frame before the reference takes over again.

        Grid slots open late, so when a silent reference returns with a sample at ``reference_ns``,
        some earlier slots are still waiting. Skipping them would leave a hole in the frames. A slot
        is skipped only if it is within half a period of that sample, or too old for the buffer.
        """
        is_standing_in = self._last_slot is not None and self._last_slot.run is None
        behind_ns = reference_ns - grid_slot.time_ns
        return is_standing_in and self._period_ns // 2 < behind_ns < self._buffer_ns

    def _start_grid(self) -> FrameSlot | None:
        """Return a grid slot at the first sample to arrive, at the start or after a pause."""
        arrivals = []
        for channel in self._channels.values():
            buffer = channel.buffer
            index = buffer.count_received_by(self._paused_ns)
            if index < len(buffer):
                arrival = _FirstArrival(
                    receive_ns=buffer.receive_ns[index],
                    time_ns=buffer.time_ns[index],
                    latency_ns=channel.latency_ns,
                    has_jumped=buffer.run[index] != channel.run,
                )
                arrivals.append(arrival)
        if not arrivals:
            return None

        first = min(arrivals)
        time_ns = first.time_ns
        segment = self.segment
        if self._last_slot is None:
            self.start_ns = first.receive_ns
        elif first.has_jumped or time_ns < self.last_frame_ns - self._buffer_ns:
            segment += 1
        else:  # The same segment goes on, so its times must keep rising.
            time_ns = max(time_ns, self.last_frame_ns + 1)
        delay_ns = first.receive_ns - first.latency_ns - first.time_ns
        return self._slot_on_grid(self._round_up_to_grid(time_ns), delay_ns, segment)

    def _continue_grid(self, last: FrameSlot, delay_ns: int) -> FrameSlot:
        """Return the grid slot after ``last``, given the live channels' median delay.

        It starts a new segment if their clocks have jumped. A change of the delay alone may be a
        stall, so it counts only if a channel has begun a new run, or if it exceeds the buffer.
        """
        change_ns = abs(delay_ns - last.delay_ns)
        run_total = sum(channel.run for channel in self._channels.values())
        has_new_run = run_total != self._run_total
        if change_ns > self._buffer_ns or (change_ns > CLOCK_JUMP_NS and has_new_run):
            self._run_total = run_total
            # Go on one period later in receive time, and convert that to the new clock.
            time_ns = self._round_up_to_grid(last.anchor_ns + self._period_ns - delay_ns)
            return self._slot_on_grid(time_ns, delay_ns, last.segment + 1)
        return self._slot_on_grid(last.time_ns + self._period_ns, delay_ns, last.segment)

    def _round_up_to_grid(self, time_ns: int) -> int:
        return time_ns + (-time_ns) % self._period_ns

    def _slot_on_grid(self, time_ns: int, delay_ns: int, segment: int) -> FrameSlot:
        """Return a grid slot, which opens only once the reference's sample for it is overdue."""
        anchor_ns = time_ns + delay_ns
        reference = self._reference
        if reference is None:
            return FrameSlot(time_ns, anchor_ns, anchor_ns, segment)
        # The reference's sample is expected after its latency, or later if its samples have been
        # arriving further behind the other channels than that.
        behind_ns = min((reference.delay_ns or delay_ns) - delay_ns, _MAX_REFERENCE_DELAY_NS)
        expected_ns = anchor_ns + max(reference.latency_ns, behind_ns)
        open_ns = expected_ns + self._period_ns + self._max_wait_ns
        if reference.delay_ns is None or not reference.period_ns:
            # The reference may only be slow to start.
            open_ns = max(open_ns, self.start_ns + DEAD_AFTER_NS)
        return FrameSlot(time_ns, anchor_ns, open_ns, segment)
