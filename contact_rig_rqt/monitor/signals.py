"""Buffers the rig's channels and events for the Monitor."""

from dataclasses import dataclass, field

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.events import Event, latest
from contact_rig.rig import Rig
from contact_rig.ros.feed import Feed
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.subscription import RawSubscription
from contact_rig.units import from_s
from contact_rig_rqt.live.health import STALE_S
from contact_rig_rqt.live.watch import Inbox, Watch
from contact_rig_rqt.monitor.stream import Stream
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.timeline import Timeline

_MOST_EVENTS = 100


@dataclass(eq=False)
class Scene:
    """One rig in one session.

    Attributes:
        events: The latest proposals, in order of time.
        contacts: Each hand's contact state, and when it was heard.
        clock: A time on the rig's clock, and the monotonic time at which it was read.
        frame_s: When the last fused frame came, if any has.
    """

    rig: Rig
    streams: dict[str, Stream]
    events: tuple[Event, ...] = ()
    contacts: dict[str, tuple[str, float]] = field(default_factory=dict)
    clock: tuple[int, float] = (0, 0.0)
    frame_s: float | None = None

    def time_ns(self, now_s: float) -> int:
        """The time on the rig's clock."""
        time_ns, read_s = self.clock
        return time_ns + (0 if self.rig.use_sim_time else from_s(now_s - read_s))

    def states(self, now_s: float) -> dict[str, str]:
        """The contact states that are current. There are none if the event node is silent."""
        return {hand: s for hand, (s, at_s) in self.contacts.items() if now_s - at_s < STALE_S}


class Signals(Watch):
    """Reads the raw topics, so that it needs only the drivers and outlives the sync node.

    Attributes:
        scene: None until the rig is known.
    """

    period_s = 0.04

    def __init__(self, rig: Rig | None) -> None:
        super().__init__(rig)
        self.scene: Scene | None = None
        self._steps = 0

    def begin(self, runtime: Runtime) -> None:
        if (rig := self.rig) is None:
            return
        self._timeline = Timeline(rig)
        self._forces = set(rig.of_kind("wrench"))
        self._feed = Feed(runtime, rig, rig.channels, self._timeline)
        self._maps = Inbox(runtime, topics.CLOCK_MAPS)
        self._proposals = Inbox(runtime, topics.EVENTS)
        self._updates = Inbox(runtime, topics.EVENT_UPDATES)
        self._states = Inbox(runtime, topics.CONTACT_STATE)
        self._frames = RawSubscription(runtime.node, topics.FRAMES.name)
        self.scene = Scene(rig, {name: Stream(channel) for name, channel in rig.channels.items()})

    def step(self, now_s: float) -> None:
        if (scene := self.scene) is None:
            return
        scene.clock = self._feed.now(), now_s
        self._timeline.follow(map(ClockPiece.from_message, self._maps.take()))
        if self._frames.drain().data:
            scene.frame_s = now_s
        self._steps += 1
        for turn, (name, stream) in enumerate(scene.streams.items(), self._steps):
            # A block costs far more than a sample does, so only force is read every time.
            if turn % 2 or name in self._forces:
                self._read(name, stream, now_s)
        self._read_events(scene, now_s)

    def _read(self, name: str, stream: Stream, now_s: float) -> None:
        """Nothing waits for a clock mapping, since there may be no sync node to send one."""
        try:
            for _, block in self._feed.poll([name], final=True):
                stream.push(block, now_s)
        except ChannelError as error:
            stream.error = str(error)
        stream.waiting_for = self._feed.waiting_for(name)

    def _read_events(self, scene: Scene, now_s: float) -> None:
        proposed = [Event.from_message(m) for m in self._proposals.take(_MOST_EVENTS)]
        updated = [Event.from_message(m) for m in self._updates.take(_MOST_EVENTS)]
        if proposed or updated:  # An update may overtake its proposal, and is still the newer.
            scene.events = tuple(latest([*proposed, *scene.events, *updated])[-_MOST_EVENTS:])
        for message in self._states.take():
            scene.contacts = scene.contacts | {message.hand: (message.state, now_s)}
