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
from contact_rig_events.proposer import Proposer
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.clocks.timeline import RigTimeline
from contact_rig_sync.diagnostics import OverloadWatch

# How often the subscriptions are drained. A shorter time gives events sooner, and costs more CPU.
_POLL_S = 0.01

# After a restart, IDs go on from the next multiple of this, so that none is used twice.
_IDS_PER_RUN = 1_000_000


class EventsNode:
    """Gives a `Proposer` the live channels, and publishes what it finds.

    Each proposal is published once on the events topic. What is learnt about it later goes to the
    updates topic under the same ID. Each tare is sent to the session node, to be stored as a mark.
    """

    def __init__(self, runtime: Runtime, rig: Rig) -> None:
        self._proposer = Proposer(rig)
        self._timeline = RigTimeline(rig, only=self._proposer.channels)
        self._first_id = runtime.restarts * _IDS_PER_RUN
        self._published_ids: set[int] = set()
        self._published_tare_count = 0
        self._events = runtime.publisher(topics.EVENTS)
        self._updates = runtime.publisher(topics.EVENT_UPDATES)
        self._states = runtime.publisher(topics.CONTACT_STATE)
        self._mark_requests = runtime.publisher(topics.MARK_REQUESTS)
        self._clock_maps = RawSubscription(runtime.node, topics.CLOCK_MAPS.name)
        self._feed = Feed(runtime, rig, self._proposer.channels, self._timeline)
        self._overload = OverloadWatch(runtime, "event", self._feed.inputs)

    def step(self) -> None:
        """Wait for the next poll, and give the detectors what has arrived."""
        time.sleep(_POLL_S - time.monotonic() % _POLL_S)
        self._read_channels(final=False)
        self._overload.check()

    def finish(self) -> None:
        """Publish what the end of the input decides."""
        self._read_channels(final=True)
        self._publish(self._proposer.finish())

    def _read_channels(self, final: bool) -> None:
        """Bring the clocks up to date, and give the proposer all the samples that have arrived."""
        self._feed.now()  # Called for its effect: it reads a replay's offset and /clock.
        serialised = self._clock_maps.drain().data
        clock_maps = [decode(topics.CLOCK_MAPS.msgtype, data) for data in serialised]
        self._timeline.follow(map(ClockPiece.from_message, clock_maps))
        for name, samples in self._feed.poll(self._proposer.channels, final):
            self._publish(self._proposer.push(name, samples))

    def _publish(self, events: list[Event]) -> None:
        """Publish ``events``, and the states and tares that the proposer has found with them."""
        for event in events:
            publisher = self._updates if event.id in self._published_ids else self._events
            publisher.publish(replace(event, id=self._first_id + event.id).encode())
            self._published_ids.add(event.id)
        for state in self._proposer.take_states():
            self._states.publish(state.encode())
        for channel, time_ns in self._proposer.tares[self._published_tare_count :]:
            request = tare(channel, time_ns, EVENTS_NODE, "seen in the signal")
            self._mark_requests.publish(request.encode())
        self._published_tare_count = len(self._proposer.tares)


def main() -> int:
    """Run the node until it is stopped, and return its exit status."""
    return run_node(
        EVENTS_NODE, __doc__, lambda runtime: EventsNode(runtime, load_rig(runtime.args.rig))
    )


if __name__ == "__main__":
    raise SystemExit(main())
