"""The Monitor's worker, and what it keeps of the rig's channels and events.

``SignalListener`` reads the topics on its own thread, and pushes each channel's blocks into a
``ChannelStream``. The streams and the events together make a ``MonitorScene``, which is all that
the widgets need to draw a frame.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.events import Event, latest_versions
from contact_rig.rig import Channel, Rig
from contact_rig.ros.feed import Feed
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import RawSubscription
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND, SECOND, from_s
from contact_rig_data.browse.lanes import largest_position
from contact_rig_data.browse.traces import is_summarised, traces_of
from contact_rig_rqt.image_view import DisplayImage, decode_for_display
from contact_rig_rqt.live.health import STALE_S
from contact_rig_rqt.live.verdict import rough_duration
from contact_rig_rqt.live.workers import RigListener, TopicInbox
from contact_rig_rqt.monitor.chart_plan import has_charts
from contact_rig_rqt.monitor.traces import CommandTrace, RollingTrace
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.clocks.timeline import RigTimeline

# The limits below affect only what is shown, and were chosen by judgement.

# A channel is shown as silent after this long, so that a late block does not make it flicker.
_MIN_SILENCE_S = 1.0
# A curve is broken where its samples are this far apart, so that jitter does not break it.
_MIN_GAP_S = 0.1
# For a slow channel, both of those limits grow to this many of its periods.
_ALLOWED_PERIODS = 5
# A channel is off the rig's clock if its stamps are this far from it, which no latency explains.
_OFF_CLOCK_S = 2.0
# The rate and the arrival delay are measured over this many blocks, which take 2 s or more.
_MEASURED_BLOCKS = 50
# The most proposals that are kept, which is more than the list of events has room for.
_MAX_EVENTS = 100

# Longer than any recording, and yet small enough to be added to a time without overflow.
_LONGER_THAN_ANY_RECORDING_NS = 2**61


class ChannelStream:
    """What the Monitor keeps of one channel. The worker pushes to it, and Qt's thread reads it.

    Attributes:
        channel: The channel, as the rig file declares it.
        trace: The points that its charts draw. A command's is a ``CommandTrace``.
        largest_position: The size of the largest position so far, for a gripper or a joint
            command. It shows whether a gripper and its goal are in the same units.
        block: The samples that came last.
        latest_image: The last image of a camera, or the reason why it could not be decoded.
        rate_hz: The rate at which samples reach this panel. None until it has been measured.
        arrival_ms: The median time from when a sample happened to when it reached this panel.
        error: Why the channel's messages cannot be read, or empty.
        waiting_for: Why its messages give no samples yet, such as a frame that /tf lacks.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.trace = CommandTrace() if channel.spec.is_command else RollingTrace()
        self.largest_position = 0.0
        self.block = EMPTY
        self.latest_image = DisplayImage()
        self.rate_hz: float | None = None
        self.arrival_ms: float | None = None
        self.error = ""
        self.waiting_for = ""
        self._heard_s = -math.inf
        self._sample_count = 0
        # For each recent block: the count of samples up to its end, and when that was received.
        self._receipts: deque[tuple[int, int]] = deque(maxlen=_MEASURED_BLOCKS)
        self._delays_ns: deque[int] = deque(maxlen=_MEASURED_BLOCKS)

    def push(self, block: Samples, now_s: float) -> None:
        """Add a block of at least one sample, which arrived at ``now_s``."""
        spec = self.channel.spec
        if spec.is_command:
            self.trace = self.trace.extended(block, self.gap_ns)
        elif has_charts(spec):
            charted = traces_of(spec, block) if is_summarised(spec) else block
            self.trace = self.trace.extended(charted, self.gap_ns)
        if spec.subject == "gripper" or (spec.is_command and spec.per_joint):
            self.largest_position = max(self.largest_position, largest_position(block))
        if spec.is_image:
            self.latest_image = decode_for_display(block.payloads[-1])
        if self._is_silent(now_s) and self.rate_hz:
            self._receipts.clear()  # A rate measured across the silence would be too low.
        self._measure_rate_and_arrival(block)
        self.block = block
        self.error = ""
        self._heard_s = now_s

    @property
    def gap_ns(self) -> int:
        """The longest time between samples that a curve is drawn across."""
        if self.channel.may_pause:
            return _LONGER_THAN_ANY_RECORDING_NS
        return from_s(max(_MIN_GAP_S, self._allowed_periods_s))

    @property
    def has_samples(self) -> bool:
        """Whether any sample has arrived."""
        return self._sample_count > 0

    def is_paused(self, now_s: float) -> bool:
        """Return whether this is a command that may pause, and has not been sent lately."""
        return self.channel.may_pause and now_s - self._heard_s > _MIN_SILENCE_S

    def why_no_data(self, now_s: float) -> str:
        """Say why no samples are arriving. It is empty if they are, or if none need to."""
        if self.error:
            return "cannot be read"
        if self.channel.may_pause:
            return ""
        if not self.has_samples:
            return "no data yet"
        if self._is_silent(now_s):
            return f"no data for {rough_duration(now_s - self._heard_s)}"
        return ""

    def why_not_current(self, now_s: float) -> str:
        """Say why the samples do not show the present: none arrive, or their stamps are far off.

        It is empty if they do show the present.
        """
        if reason := self.why_no_data(now_s):
            return reason
        late_s = (self.arrival_ms or 0) / 1000
        # A command that may pause can be latched, and so rightly be stamped long ago.
        if self.channel.may_pause or abs(late_s) <= _OFF_CLOCK_S:
            return ""
        direction = "behind" if late_s > 0 else "ahead"
        return f"stamped {rough_duration(abs(late_s))} {direction}"

    @property
    def _allowed_periods_s(self) -> float:
        """The length of ``_ALLOWED_PERIODS``, at the declared rate or else the measured one."""
        rate_hz = self.channel.rate_hz or self.rate_hz
        return _ALLOWED_PERIODS / rate_hz if rate_hz else _MIN_SILENCE_S

    def _is_silent(self, now_s: float) -> bool:
        return now_s - self._heard_s > max(_MIN_SILENCE_S, self._allowed_periods_s)

    def _measure_rate_and_arrival(self, block: Samples) -> None:
        self._sample_count += len(block)
        receive_ns = int(block.receive_ns[-1])
        self._receipts.append((self._sample_count, receive_ns))
        first_count, first_receive_ns = self._receipts[0]
        elapsed_ns = receive_ns - first_receive_ns
        if len(self._receipts) > 2 and elapsed_ns > 0:
            self.rate_hz = (self._sample_count - first_count) * SECOND / elapsed_ns
        self._delays_ns.append(receive_ns - int(block.time_ns[-1]))
        self.arrival_ms = median(self._delays_ns) / MILLISECOND


@dataclass(eq=False)
class MonitorScene:
    """All that the Monitor has heard from one rig in one session.

    Attributes:
        rig: The rig.
        streams: A stream for each of its channels, by name.
        events: The latest proposals, in order of time.
        contacts: For each hand, its last contact state and the monotonic time it was heard at.
        clock: A time on the rig's clock in nanoseconds, and the monotonic time it was read at.
        frame_heard_s: The monotonic time at which the last fused frame came, if any has.
    """

    rig: Rig
    streams: dict[str, ChannelStream]
    events: tuple[Event, ...] = ()
    contacts: dict[str, tuple[str, float]] = field(default_factory=dict)
    clock: tuple[int, float] = (0, 0.0)
    frame_heard_s: float | None = None

    def rig_time_ns(self, now_s: float) -> int:
        """Return the time on the rig's clock."""
        time_ns, read_s = self.clock
        if self.rig.use_sim_time:
            return time_ns  # Simulated time runs at its own pace, so it cannot be extrapolated.
        return time_ns + from_s(now_s - read_s)

    def contact_states(self, now_s: float) -> dict[str, str]:
        """Return each hand's current contact state. There are none if the event node is silent."""
        return {
            hand: state
            for hand, (state, heard_s) in self.contacts.items()
            if now_s - heard_s < STALE_S
        }


class SignalListener(RigListener):
    """Fills a ``MonitorScene`` from the rig's topics.

    It reads the drivers' raw topics and not the fused frames. The Monitor therefore needs only the
    drivers, and goes on working if the sync node dies.

    Attributes:
        scene: What has been heard. It is None until the rig is known, and new for each session.
    """

    # About once for each frame that the Monitor paints.
    period_s = 0.04

    def __init__(self, rig: Rig | None) -> None:
        super().__init__(rig)
        self.scene: MonitorScene | None = None
        self._poll_count = 0

    def subscribe(self, runtime: Runtime) -> None:
        """Subscribe to the rig's channels and to what the nodes publish, and start a new scene."""
        rig = self.rig
        if rig is None:
            return
        self._timeline = RigTimeline(rig)
        self._force_channels = set(rig.of_kind("wrench"))
        self._feed = Feed(runtime, rig, rig.channels, self._timeline)
        self._clock_maps = TopicInbox(runtime, topics.CLOCK_MAPS)
        self._proposals = TopicInbox(runtime, topics.EVENTS)
        self._event_updates = TopicInbox(runtime, topics.EVENT_UPDATES)
        self._contact_states = TopicInbox(runtime, topics.CONTACT_STATE)
        self._fused_frames = RawSubscription(runtime.node, topics.FRAMES.name)
        streams = {name: ChannelStream(channel) for name, channel in rig.channels.items()}
        self.scene = MonitorScene(rig, streams)

    def poll(self, now_s: float) -> None:
        """Move what has arrived into the scene."""
        scene = self.scene
        if scene is None:
            return
        scene.clock = (self._feed.now(), now_s)
        self._timeline.follow(map(ClockPiece.from_message, self._clock_maps.take()))
        if self._fused_frames.drain().data:
            scene.frame_heard_s = now_s
        # A block costs far more than a sample does. So only force is read at every poll, and the
        # other channels take turns, half of them each time.
        self._poll_count += 1
        for turn, (name, stream) in enumerate(scene.streams.items(), self._poll_count):
            if turn % 2 == 1 or name in self._force_channels:
                self._read_channel(name, stream, now_s)
        self._read_events(scene, now_s)

    def _read_channel(self, name: str, stream: ChannelStream, now_s: float) -> None:
        try:
            # With ``final``, no sample waits for a clock mapping. There may be no sync node to
            # send one.
            for _, block in self._feed.poll([name], final=True):
                stream.push(block, now_s)
        except ChannelError as error:
            stream.error = str(error)
        stream.waiting_for = self._feed.waiting_for(name)

    def _read_events(self, scene: MonitorScene, now_s: float) -> None:
        proposed = [Event.from_message(each) for each in self._proposals.take(_MAX_EVENTS)]
        updated = [Event.from_message(each) for each in self._event_updates.take(_MAX_EVENTS)]
        if proposed or updated:
            # The last version of an event in this list wins. New proposals go first, because an
            # update may overtake its proposal and is still the newer of the two.
            versions = [*proposed, *scene.events, *updated]
            scene.events = tuple(latest_versions(versions)[-_MAX_EVENTS:])
        for message in self._contact_states.take():
            scene.contacts = scene.contacts | {message.hand: (message.state, now_s)}
