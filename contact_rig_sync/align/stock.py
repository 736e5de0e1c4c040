"""message_filters' ``ApproximateTimeSynchronizer`` behind the aligner's interface.

The sync node uses this in place of ``Aligner`` under ``sync: {method: message_filters}``. Each
sample is wrapped to look like a message whose stamp is its corrected time, and each set that the
library matches becomes a frame.
"""

from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from contact_rig.errors import SetupError
from contact_rig.messages.sound import expand_sound
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.align.aligner import pacing_channels
from contact_rig_sync.align.command_hold import CommandHold
from contact_rig_sync.align.frame import ChannelFrame, Frame, NearestSample, Status
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS
from contact_rig_sync.validity.unusable import SampleJudge

# The numbers in this file were chosen by judgement.

# The library's queues hold this much of the fastest channel, beyond the spread of the latencies.
# They are kept short, because its cost per message grows with their length.
_QUEUE_NS = 100 * MILLISECOND
# The queues of a rig with only slow channels still hold this many samples.
_MIN_QUEUE_SAMPLES = 10
# A channel that declares no rate may be a fast one, so the queues are sized for this.
_ASSUMED_RATE_HZ = 1000
# A receive time that has long passed. It cannot be 0, which means that none is known.
_AT_ONCE_NS = 1


def import_message_filters() -> Any:
    """Return ROS 2's ``message_filters`` module.

    Raises:
        SetupError: It is not installed.
    """
    try:
        import message_filters  # Deferred, because only a ROS 2 install has it.
    except ImportError as error:
        raise SetupError(
            "The rig says 'sync: {method: message_filters}', which needs a ROS 2 install with "
            f"message_filters ({error}). Remove the key to use the native synchroniser."
        ) from error
    return message_filters


@dataclass(frozen=True)
class _StampedSample:
    """The sample at index ``row`` of ``block``, with the ``header.stamp`` the library wants."""

    header: SimpleNamespace
    channel: str
    block: Samples
    row: int
    time_ns: int
    receive_ns: int
    is_usable: bool

    def as_part(self, frame_time_ns: int) -> ChannelFrame:
        """Return the sample as its channel's part of a frame."""
        sample = self.block[self.row : self.row + 1]
        payloads = list(sample.payloads)
        nearest = NearestSample(
            offset_ns=self.time_ns - frame_time_ns,
            stamp_ns=int(sample.stamp_ns[0]),
            receive_ns=self.receive_ns,
            payload=payloads[0] if payloads else None,
        )
        return ChannelFrame(
            status=Status.OK if self.is_usable else Status.GAP,
            columns=sample.columns,
            value=sample.values[0],
            nearest=nearest,
            sample_times_ns=sample.time_ns,
            sample_values=sample.values,
            sample_payloads=payloads,
        )


class StockAligner:
    """Has the methods of ``Aligner``, but a frame holds one sample of each channel, as matched.

    All other samples are counted as dropped, and a silent channel stops all frames. Commands
    are held, as in ``Aligner``, and one that may pause is not matched at all.

    Raises:
        SetupError: message_filters is not installed.
    """

    def __init__(self, rig: Rig) -> None:
        self._library = import_message_filters()
        self._rig = rig
        self._commands = {name: CommandHold(channel, rig) for name, channel in rig.commands.items()}
        self._judges = {name: SampleJudge(channel) for name, channel in rig.channels.items()}
        self._pushed_counts = dict.fromkeys(rig.channels, 0)
        # The samples that the library has not been given yet, and the frames not yet returned.
        self._waiting: list[_StampedSample] = []
        self._frames: list[Frame] = []
        self._frame_count = 0
        self._segment = 0
        self._make_matcher()

    def push(self, name: str, samples: Samples) -> None:
        """Add the next block of the channel ``name``, with its times on the rig's clock."""
        if self._rig.channels[name].spec.is_sound:
            samples = expand_sound(samples)
            usable = [True] * len(samples)
        else:
            usable = (self._judges[name].judge(samples) == 0).tolist()
        if name in self._commands and len(samples):
            self._commands[name].push(samples)
        if name not in self._inputs:
            return
        times_ns = zip(samples.time_ns.tolist(), samples.receive_ns.tolist(), strict=True)
        for row, (time_ns, receive_ns) in enumerate(times_ns):
            header = SimpleNamespace(stamp=self._library.Time(nanoseconds=max(0, time_ns)))
            sample = _StampedSample(header, name, samples, row, time_ns, receive_ns, usable[row])
            self._waiting.append(sample)
        self._pushed_counts[name] += len(samples)

    def advance(self, now_ns: int) -> list[Frame]:
        """Give the library the waiting samples in order of arrival, and return the new frames."""
        for sample in sorted(self._waiting, key=attrgetter("receive_ns")):
            last_time_ns = self._last_times_ns.get(sample.channel, sample.time_ns)
            if sample.time_ns < last_time_ns - CLOCK_JUMP_NS:
                self.start_segment()
            self._last_times_ns[sample.channel] = sample.time_ns
            self._inputs[sample.channel].signalMessage(sample)
        self._waiting = []
        for command in self._commands.values():
            command.advance(now_ns)
        frames = self._frames
        self._frames = []
        return frames

    def finish(self) -> list[Frame]:
        """Return the frames that remain when the input ends."""
        return self.advance(0)

    def start_segment(self) -> None:
        """Begin the next segment with new queues, which never recover from time going back."""
        self._make_matcher()
        self._segment += 1

    def dropped(self, name: str) -> int:
        """Return how many of a channel's samples are in no frame."""
        if name in self._commands:
            return self._commands[name].dropped
        return self._pushed_counts[name] - self._frame_count

    def awaited(self) -> tuple[str | None, int]:
        """Say what to wait for, as ``Aligner`` does: the reference, unless samples are waiting."""
        if self._waiting:
            return None, _AT_ONCE_NS
        return self._rig.reference, 0

    def _make_matcher(self) -> None:
        """Set up the library's synchroniser, with one input for each channel that is matched."""
        names = pacing_channels(self._rig)
        channels = [self._rig.channels[name] for name in names]
        latencies_ns = [channel.latency_ns for channel in channels]
        span_s = (_QUEUE_NS + max(latencies_ns) - min(latencies_ns)) / SECOND
        fastest_hz = max(channel.rate_hz or _ASSUMED_RATE_HZ for channel in channels)

        self._inputs = {name: self._library.SimpleFilter() for name in names}
        self._last_times_ns: dict[str, int] = {}
        matcher = self._library.ApproximateTimeSynchronizer(
            list(self._inputs.values()),
            queue_size=max(_MIN_QUEUE_SAMPLES, round(fastest_hz * span_s)),
            slop=self._rig.sync.slop_ms / 1000,
        )
        matcher.registerCallback(self._add_frame)

    def _add_frame(self, *matched: _StampedSample) -> None:
        """Make a frame of a matched set, at the time of the reference's sample or the first's."""
        by_channel = {sample.channel: sample for sample in matched}
        time_ns = by_channel.get(self._rig.reference or "", matched[0]).time_ns
        due_ns = max(sample.receive_ns for sample in matched)
        parts = {name: sample.as_part(time_ns) for name, sample in by_channel.items()}
        for name, command in self._commands.items():
            parts[name] = command.take(time_ns, due_ns)
        in_rig_order = {name: parts[name] for name in self._rig.channels}
        self._frames.append(Frame(self._frame_count, self._segment, time_ns, due_ns, in_rig_order))
        self._frame_count += 1
