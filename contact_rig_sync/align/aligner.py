"""Blocks of samples in, fused frames out.

For each frame, the scheduler names an instant. Each channel says at which receive time it was
ready for that instant, or else runs into its deadline. The latest of those times is when the frame
is due. Once the caller's clock has reached it, each channel gives its part, from only the samples
that were received by then. So it makes no difference how early or late the caller asks.
"""

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import from_ms
from contact_rig_sync.align.channel import BufferedChannel
from contact_rig_sync.align.command_hold import CommandHold
from contact_rig_sync.align.frame import ChannelFrame, Frame, Status
from contact_rig_sync.align.scheduler import FrameScheduler, FrameSlot
from contact_rig_sync.clocks.steps import CLOCK_STEP_NS

# The last receive time that 64 bits can hold.
_END_OF_TIME_NS = 2**63 - 1


def pacing_channels(rig: Rig) -> list[str]:
    """Return the names of the channels whose samples bring frames about.

    A command that may pause is one only if it is the reference, or if the rig has nothing else.
    """
    names = [
        name
        for name, channel in rig.channels.items()
        if not channel.may_pause or name == rig.reference
    ]
    return names or list(rig.channels)


class Aligner:
    """Makes a frame once every channel has a sample past its instant, or has run out of time.

    Frames depend only on the samples and their receive times: not on block size, nor on how
    often ``advance`` is called. A channel has its declared latency, one sample period and
    ``sync.max_wait_ms`` to deliver. Three kinds are not waited for: a dead channel, one whose
    period exceeds that wait, and a command that may pause.

    Args:
        rig: Gives the channels, the reference and the ``sync`` settings.
        stand_in: Whether frames go on at the usual rate while the reference is silent.
    """

    def __init__(self, rig: Rig, stand_in: bool = True) -> None:
        self._rig = rig
        self._reference = rig.reference
        self._stand_in = stand_in
        self._max_wait_ns = from_ms(rig.sync.max_wait_ms)
        self._frame_count = 0
        self._dropped_before_reset = dict.fromkeys(rig.channels, 0)
        self._reset(segment=0)

    def _reset(self, segment: int) -> None:
        """Start ``segment`` with no samples."""
        rig = self._rig
        # A command that paces the frames is in both. Its part of a frame comes from the first.
        self._commands = {
            name: CommandHold(channel, rig)
            for name, channel in rig.channels.items()
            if channel.may_pause
        }
        self._channels = {
            name: BufferedChannel(rig.channels[name], rig) for name in pacing_channels(rig)
        }
        self._scheduler = FrameScheduler(rig, self._channels, segment, self._stand_in)
        self._now_ns = 0
        self._last_due_ns = 0

    def push(self, name: str, samples: Samples) -> None:
        """Add the next block of the channel ``name``, with its times on the rig's clock."""
        if not len(samples):
            return
        if name in self._commands:
            self._commands[name].push(samples)
        if name in self._channels:
            count = self._channels[name].push(samples)
            if count and name == self._reference:
                self._scheduler.add_reference_samples(count)

    def advance(self, now_ns: int) -> list[Frame]:
        """Return the frames that have become due.

        Args:
            now_ns: The time on the rig's clock. All samples received by then must have been
                pushed. If it has stepped back since the last call, a new segment starts.
        """
        if now_ns < self._now_ns - CLOCK_STEP_NS:
            self.start_segment()
        self._now_ns = now_ns

        frames = []
        while True:
            slot = self._scheduler.next_slot()
            if slot is None or slot.open_ns > now_ns:
                break
            dead = self._dead_channels(slot)
            due_ns = self._due_ns(slot, dead)
            if due_ns > now_ns:
                break
            if frame := self._make_frame(slot, due_ns, dead):
                frames.append(frame)
        for command in self._commands.values():
            command.advance(now_ns)
        return frames

    def finish(self) -> list[Frame]:
        """Return the frames that remain when the input ends. The last carries the last samples."""
        return self.advance(_END_OF_TIME_NS)

    def start_segment(self) -> None:
        """Forget all samples and begin the next segment, as after a step of the rig's clock."""
        for name in self._rig.channels:
            source = self._source_of(name)
            self._dropped_before_reset[name] += source.dropped + source.uncarried
        self._reset(self._scheduler.segment + 1)

    def dropped(self, name: str) -> int:
        """Return how many of a channel's samples left the buffer without being in a frame."""
        return self._dropped_before_reset[name] + self._source_of(name).dropped

    def awaited(self) -> tuple[str | None, int]:
        """Say what the next frame will wait for longest.

        A live node can sleep until then, and leave the other channels in their queues.

        Returns:
            The channel, or None if the frame waits for no channel in particular; and the receive
            time at which to expect its sample or the frame, or 0 if that is not known.
        """
        slot = self._scheduler.next_slot()
        if slot is None or (self._reference and slot.run is None):
            return self._reference, 0
        dead = self._dead_channels(slot)
        lacking = [
            (slot.anchor_ns + channel.latency_ns, name)
            for name, channel in self._channels.items()
            if name not in dead
            and not channel.is_too_slow_to_wait_for
            and channel.ready_at(slot.time_ns, _END_OF_TIME_NS) is None
        ]
        if not lacking:
            return None, slot.open_ns
        expected_ns, name = max(lacking)
        return name, expected_ns

    def _source_of(self, name: str) -> CommandHold | BufferedChannel:
        """Return the object that gives a channel's part of each frame."""
        return self._commands.get(name) or self._channels[name]

    def _dead_channels(self, slot: FrameSlot) -> set[str]:
        start_ns = self._scheduler.start_ns
        return {
            name
            for name, channel in self._channels.items()
            if channel.is_dead(slot.open_ns, start_ns)
        }

    def _due_ns(self, slot: FrameSlot, dead: set[str]) -> int:
        """Return the receive time by which each awaited channel was ready or out of time."""
        due_ns = max(slot.open_ns, self._last_due_ns)
        for name, channel in self._channels.items():
            if name in dead or channel.is_too_slow_to_wait_for:
                continue
            allowed_ns = max(0, channel.latency_ns) + channel.period_ns + self._max_wait_ns
            deadline_ns = max(slot.open_ns, slot.anchor_ns + allowed_ns)
            ready_ns = channel.ready_at(slot.time_ns, deadline_ns)
            due_ns = max(due_ns, deadline_ns if ready_ns is None else ready_ns)
        return due_ns

    def _make_frame(self, slot: FrameSlot, due_ns: int, dead: set[str]) -> Frame | None:
        """Return the slot's frame, or None if it is on the grid and would hold nothing at all."""
        parts = {
            name: channel.take(slot.time_ns, due_ns, name in dead)
            for name, channel in self._channels.items()
        }
        self._last_due_ns = due_ns
        self._scheduler.complete(slot, due_ns)
        if slot.run is None and all(map(_is_empty, parts.values())):
            if all(part.status in (Status.LATE, Status.DEAD) for part in parts.values()):
                self._scheduler.pause_grid(due_ns)
            return None

        for name, command in self._commands.items():
            parts[name] = command.take(slot.time_ns, due_ns)
        in_rig_order = {name: parts[name] for name in self._rig.channels}
        frame = Frame(self._frame_count, slot.segment, slot.time_ns, due_ns, in_rig_order)
        self._frame_count += 1
        self._scheduler.last_frame_ns = slot.time_ns
        return frame


def _is_empty(part: ChannelFrame) -> bool:
    """Return whether a channel's part is not valid and carries no sample either."""
    return part.status != Status.OK and not len(part.sample_times_ns)
