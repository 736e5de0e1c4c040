"""message_filters' ApproximateTimeSynchronizer behind the aligner's interface."""

from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from contact_rig.errors import SetupError
from contact_rig.messages.sound import expand
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import SECOND, from_s
from contact_rig_sync.align import ChannelFrame, Frame, Status
from contact_rig_sync.align.aligner import pacing_channels
from contact_rig_sync.align.command_hold import CommandHold
from contact_rig_sync.align.frame import Nearest
from contact_rig_sync.validity.gaps import JUMP_NS
from contact_rig_sync.validity.unusable import SampleJudge

# Its cost per message grows with the queue, and it has one length for all channels.
_QUEUE_NS = from_s(0.1)
_MIN_QUEUE = 10


def import_message_filters() -> Any:
    """ROS 2's message_filters, or ``SetupError``."""
    try:
        import message_filters
    except ImportError as error:
        raise SetupError(
            "The rig says 'sync: {method: message_filters}', which needs a ROS 2 install with "
            f"message_filters ({error}). Remove the key to use the native synchroniser."
        ) from error
    return message_filters


@dataclass(frozen=True)
class _Row:
    """One sample as the library wants it: with its corrected time in ``header.stamp``."""

    header: SimpleNamespace
    name: str
    block: Samples
    row: int
    time_ns: int
    receive_ns: int
    is_usable: bool


class StockAligner:
    """Feeds the library corrected stamps. A frame holds one sample of each channel, as matched.

    All other samples are counted as dropped, and a silent channel stops all frames. Commands
    are held, as in the native aligner, and one that may pause is not matched at all.
    """

    def __init__(self, rig: Rig) -> None:
        self._library, self._rig = import_message_filters(), rig
        self._waiting: list[_Row] = []
        self._frames: list[Frame] = []
        self._pushed = dict.fromkeys(rig.channels, 0)
        self._holds = {name: CommandHold(channel, rig) for name, channel in rig.commands.items()}
        self._judges = {name: SampleJudge(channel) for name, channel in rig.channels.items()}
        self._index = 0
        self._segment = -1
        self.start_segment()

    def start_segment(self) -> None:
        """Its queues never recover from time going back, so start with new ones."""
        names = pacing_channels(self._rig)
        channels = [self._rig.channels[name] for name in names]
        latencies = [channel.latency_ns for channel in channels]
        span_s = (_QUEUE_NS + max(latencies) - min(latencies)) / SECOND
        queue = max(_MIN_QUEUE, *(round((c.rate_hz or 1000) * span_s) for c in channels))
        self._inputs = {name: self._library.SimpleFilter() for name in names}
        matcher = self._library.ApproximateTimeSynchronizer(
            list(self._inputs.values()), queue_size=queue, slop=self._rig.sync.slop_ms / 1000
        )
        matcher.registerCallback(self._matched)
        self._latest: dict[str, int] = {}
        self._segment += 1

    def push(self, name: str, samples: Samples) -> None:
        """Add a channel's next block."""
        if self._rig.channels[name].spec.is_sound:
            samples = expand(samples)
            usable = [True] * len(samples)
        else:
            usable = (self._judges[name].judge(samples) == 0).tolist()
        if name in self._holds and len(samples):
            self._holds[name].push(samples)
        if name not in self._inputs:
            return
        times = zip(samples.time_ns.tolist(), samples.receive_ns.tolist(), strict=True)
        for row, (time_ns, receive_ns) in enumerate(times):
            stamp = self._library.Time(nanoseconds=max(0, time_ns))
            header = SimpleNamespace(stamp=stamp)
            self._waiting.append(_Row(header, name, samples, row, time_ns, receive_ns, usable[row]))
        self._pushed[name] += len(samples)

    def advance(self, now_ns: int) -> list[Frame]:
        """Give the library the waiting samples in the order they arrived."""
        for row in sorted(self._waiting, key=attrgetter("receive_ns")):
            if row.time_ns < self._latest.get(row.name, row.time_ns) - JUMP_NS:
                self.start_segment()
            self._latest[row.name] = row.time_ns
            self._inputs[row.name].signalMessage(row)
        for hold in self._holds.values():
            hold.advance(now_ns)
        frames = self._frames
        self._frames = []
        self._waiting = []
        return frames

    def finish(self) -> list[Frame]:
        """The frames that remain when the input ends."""
        return self.advance(0)

    def awaited(self) -> tuple[str | None, int]:
        """The reference, unless its sample is already waiting."""
        return (None, 1) if self._waiting else (self._rig.reference, 0)

    def dropped(self, name: str) -> int:
        """How many of a channel's samples are in no frame."""
        if name in self._holds:
            return self._holds[name].dropped
        return self._pushed[name] - self._index

    def _matched(self, *rows: _Row) -> None:
        by_name = {row.name: row for row in rows}
        time_ns = by_name.get(self._rig.reference or "", rows[0]).time_ns
        parts = {name: _part(row, time_ns) for name, row in by_name.items()}
        due_ns = max(row.receive_ns for row in rows)
        parts |= {name: hold.take(time_ns, due_ns) for name, hold in self._holds.items()}
        parts = {name: parts[name] for name in self._rig.channels}
        self._frames.append(Frame(self._index, self._segment, time_ns, due_ns, parts))
        self._index += 1


def _part(row: _Row, time_ns: int) -> ChannelFrame:
    one = row.block[row.row : row.row + 1]
    payloads = list(one.payloads)
    payload = payloads[0] if payloads else None
    nearest = Nearest(row.time_ns - time_ns, int(one.stamp_ns[0]), row.receive_ns, payload)
    value = one.values[0]
    status = Status.OK if row.is_usable else Status.GAP
    return ChannelFrame(status, one.columns, value, nearest, one.time_ns, one.values, payloads)
