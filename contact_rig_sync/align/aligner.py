"""Blocks of samples in, fused frames out."""

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import from_ms
from contact_rig_sync.align.command_hold import CommandHold
from contact_rig_sync.align.frame import Frame, Status
from contact_rig_sync.align.pace import Pace, Slot
from contact_rig_sync.align.track import Track
from contact_rig_sync.clocks.follower import STEP_NS

_FOREVER_NS = 2**63 - 1


def pacing_channels(rig: Rig) -> list[str]:
    """The channels whose samples make frames. A command that may pause is one only if it must."""
    names = [
        n for n, channel in rig.channels.items() if not channel.may_pause or n == rig.reference
    ]
    return names or list(rig.channels)


class Aligner:
    """Makes a frame once every channel has a sample past its instant, or has run out of time.

    Frames depend only on the samples and their receive times: not on block size, nor on how
    often ``advance`` is called. A channel has its declared latency, one sample period and
    ``sync.max_wait_ms`` to deliver. A dead channel is not waited for, nor a slower one than that,
    nor a command that may pause.
    With ``stand_in``, frames go on at the usual rate while the reference is silent.
    """

    def __init__(self, rig: Rig, stand_in: bool = True) -> None:
        self._rig, self._reference, self._stand_in = rig, rig.reference, stand_in
        self._wait_ns = from_ms(rig.sync.max_wait_ms)
        self._index = 0
        self._dropped = dict.fromkeys(rig.channels, 0)
        self._reset(segment=0)

    def _reset(self, segment: int) -> None:
        rig = self._rig
        self._holds = {n: CommandHold(c, rig) for n, c in rig.channels.items() if c.may_pause}
        self._tracks = {name: Track(rig.channels[name], rig) for name in pacing_channels(rig)}
        self._pace = Pace(self._rig, self._tracks, segment, self._stand_in)
        self._now_ns = self._due_ns = 0

    def dropped(self, name: str) -> int:
        """How many of a channel's samples left the buffer without being in a frame."""
        return self._dropped[name] + self._carrier(name).dropped

    def _carrier(self, name: str) -> CommandHold | Track:
        return self._holds.get(name) or self._tracks[name]

    def push(self, name: str, samples: Samples) -> None:
        """Add a channel's next block, as a timeline has placed it."""
        if len(samples) and name in self._holds:
            self._holds[name].push(samples)
        if len(samples) and name in self._tracks:
            count = self._tracks[name].push(samples)
            if count and name == self._reference:
                self._pace.add_references(count)

    def advance(self, now_ns: int) -> list[Frame]:
        """The frames that are due, given that all samples received by ``now_ns`` were pushed."""
        if now_ns < self._now_ns - STEP_NS:  # The rig's own clock went back.
            self.start_segment()
        self._now_ns = now_ns
        frames = []
        while (slot := self._pace.next()) and slot.open_ns <= now_ns:
            dead = self._dead(slot)
            due_ns = max(slot.open_ns, self._due_ns, *self._ready(slot, dead))
            if due_ns > now_ns:
                break
            if frame := self._take(slot, due_ns, dead):
                frames.append(frame)
        for hold in self._holds.values():
            hold.advance(now_ns)
        return frames

    def start_segment(self) -> None:
        """After a step of the rig's clock: forget the samples, and begin the next segment."""
        self._dropped = {n: self.dropped(n) + self._carrier(n).uncarried for n in self._dropped}
        self._reset(self._pace.segment + 1)

    def finish(self) -> list[Frame]:
        """The frames that remain when the input ends. The last one carries the last samples."""
        return self.advance(_FOREVER_NS)

    def awaited(self) -> tuple[str | None, int]:
        """The channel that the next frame will wait for longest, and when to expect its sample.

        A live node can sleep until then, and leave the other channels in their queues.
        """
        slot = self._pace.next()
        if slot is None or (self._reference and slot.run is None):
            return self._reference, 0
        dead = self._dead(slot)
        lacking = [
            (slot.anchor_ns + track.latency_ns, name)
            for name, track in self._tracks.items()
            if name not in dead
            and not track.is_held
            and track.arrival(slot.time_ns, _FOREVER_NS) is None
        ]
        expected_ns, name = max(lacking, default=(slot.open_ns, None))
        return name, expected_ns

    def _dead(self, slot: Slot) -> set[str]:
        start_ns = self._pace.start_ns
        return {name for name, t in self._tracks.items() if t.is_dead(slot.open_ns, start_ns)}

    def _ready(self, slot: Slot, dead: set[str]) -> list[int]:
        """For each live channel, when it delivered, or else its deadline."""
        ready = []
        for name, track in self._tracks.items():
            if name not in dead and not track.is_held:
                allowed_ns = max(0, track.latency_ns) + track.period_ns + self._wait_ns
                deadline_ns = max(slot.open_ns, slot.anchor_ns + allowed_ns)
                arrival_ns = track.arrival(slot.time_ns, deadline_ns)
                ready.append(deadline_ns if arrival_ns is None else arrival_ns)
        return ready

    def _take(self, slot: Slot, due_ns: int, dead: set[str]) -> Frame | None:
        """The slot's frame, unless it is on the grid and would hold nothing at all."""
        parts = {
            n: track.take(slot.time_ns, due_ns, n in dead) for n, track in self._tracks.items()
        }
        self._due_ns = due_ns
        self._pace.done(slot, due_ns)
        empty = (part.status and not len(part.sample_times_ns) for part in parts.values())
        if slot.run is None and all(empty):
            if all(part.status >= Status.LATE for part in parts.values()):
                self._pace.rest(due_ns)
            return None
        parts |= {name: hold.take(slot.time_ns, due_ns) for name, hold in self._holds.items()}
        parts = {name: parts[name] for name in self._rig.channels}
        frame = Frame(self._index, slot.segment, slot.time_ns, due_ns, parts)
        self._index += 1
        self._pace.framed_ns = slot.time_ns
        return frame
