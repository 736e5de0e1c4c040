"""The event node: contact proposals from the raw channels."""

import time
from dataclasses import replace

from contact_rig import topics
from contact_rig.events import Event
from contact_rig.marks import tare
from contact_rig.messages.types import decode
from contact_rig.processes import EVENTS_NODE
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.feed import Feed
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.ros.transport import RawSubscription
from contact_rig_events import Proposer
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.clocks.timeline import RigTimeline
from contact_rig_sync.diagnostics import OverloadWatch

_POLL_S = 0.01
# After a restart, IDs go on from the next multiple of this.
_IDS_PER_RUN = 1_000_000


class Events:
    """Publishes each proposal once, and what is learnt later under the same ID."""

    def __init__(self, runtime: Runtime, rig: Rig) -> None:
        self._proposer = Proposer(rig)
        self._timeline = RigTimeline(rig, only=self._proposer.channels)
        self._first_id = runtime.restarts * _IDS_PER_RUN
        self._proposed: set[int] = set()
        self._events = runtime.publisher(topics.EVENTS)
        self._updates = runtime.publisher(topics.EVENT_UPDATES)
        self._states = runtime.publisher(topics.CONTACT_STATE)
        self._requests = runtime.publisher(topics.MARK_REQUESTS)
        self._tares = 0
        self._maps = RawSubscription(runtime.node, topics.CLOCK_MAPS.name)
        self._feed = Feed(runtime, rig, self._proposer.channels, self._timeline)
        self._load = OverloadWatch(runtime, "event", self._feed.inputs)

    def step(self) -> None:
        """Give the detectors what has arrived."""
        time.sleep(_POLL_S - time.monotonic() % _POLL_S)
        self._read(final=False)
        self._load.check()

    def finish(self) -> None:
        """Publish what the end of the input decides."""
        self._read(final=True)
        self._publish(self._proposer.finish())

    def _read(self, final: bool) -> None:
        self._feed.now()
        maps = [decode(topics.CLOCK_MAPS.msgtype, data) for data in self._maps.drain().data]
        self._timeline.follow(map(ClockPiece.from_message, maps))
        for name, samples in self._feed.poll(self._proposer.channels, final):
            self._publish(self._proposer.push(name, samples))

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            publisher = self._updates if event.id in self._proposed else self._events
            publisher.publish(replace(event, id=self._first_id + event.id).encode())
            self._proposed.add(event.id)
        for state in self._proposer.take_states():
            self._states.publish(state.encode())
        for channel, time_ns in self._proposer.tares[self._tares :]:
            self._requests.publish(
                tare(channel, time_ns, EVENTS_NODE, "seen in the signal").encode()
            )
        self._tares = len(self._proposer.tares)


def main() -> int:
    """Run the node."""
    return run_node(EVENTS_NODE, __doc__, lambda r: Events(r, load_rig(r.args.rig)))


if __name__ == "__main__":
    raise SystemExit(main())
