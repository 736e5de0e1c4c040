"""Publish a stream of serialised messages on schedule, once its subscribers are connected."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

import numpy as np

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.message import Message
from contact_rig.messages.types import encode, standard_types
from contact_rig.processes import EVENTS_NODE, RECORDER_NODE, SESSION_NODE, SYNC_NODE
from contact_rig.rig import Rig
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import RawSubscription
from contact_rig.topics import Topic
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup.read_ahead import read_ahead
from contact_rig_bringup.recorder.choice import ROSBAG2_SUFFIX
from contact_rig_events import Proposer

# Messages due within one tick go out together, which saves every subscriber most of its wake-ups.
_TICK_NS = 2 * MILLISECOND
_STEP_NS = 50 * MILLISECOND
_LEAD_NS = 400 * MILLISECOND
_SETTLE_S = 0.3


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that every source node takes."""
    parser.add_argument(
        "--wait-for",
        action="append",
        default=[],
        metavar="NODE",
        help="start only when this node has subscribed (default: when any has)",
    )


class Source:
    """``play(start_ns)`` gives the messages, timed on the wall clock from ``start_ns`` on."""

    def __init__(
        self,
        runtime: Runtime,
        rig: Rig,
        played: Sequence[Topic],
        play: Callable[[int], Iterator[Message]],
    ) -> None:
        self._runtime, self._rig, self._play = runtime, rig, play
        self._publishers = {topic.name: runtime.publisher(topic) for topic in played}
        self._totals = runtime.publisher(topics.PUBLISHED)
        self._session = RawSubscription(runtime.node, topics.SESSION.name)
        self._needs = self._needed_topics(runtime.args.wait_for)
        self._recording = RECORDER_NODE not in self._needs
        self._ready_since: float | None = None
        self._messages: Generator[Message, None, None] | None = None
        self._next: Message | None = None
        self._counts: Counter[str] = Counter()
        self._woke_ns = self._late_ns = 0
        standard_types()  # Slow the first time, and the first messages must not wait for it.

    def step(self) -> None:
        """Look for the subscribers, or publish what falls due in the next moments."""
        self._check_alone()
        if self._messages is not None:
            self._publish_until(self._messages, time.time_ns() + _STEP_NS)
        elif self._runtime.stopping or not self._settled():
            time.sleep(_STEP_NS / SECOND)
        else:
            self._messages = read_ahead(self._play(time.time_ns() + _LEAD_NS))
            self._next = next(self._messages, None)

    def finish(self) -> None:
        """Say how many messages were published."""
        if self._messages is not None:
            self._messages.close()
        counts = np.array(list(self._counts.values()), np.uint64)
        totals = {"topics": list(self._counts), "counts": counts, "max_late_ns": self._late_ns}
        self._totals.publish(encode(topics.PUBLISHED.msgtype, **totals))

    def _publish_until(self, messages: Iterator[Message], end_ns: int) -> None:
        while self._next is not None and (now_ns := time.time_ns()) < end_ns:
            topic, due_ns, data = self._next
            if due_ns > now_ns:
                self._woke_ns = min(end_ns, max(due_ns, self._woke_ns + _TICK_NS))
                time.sleep((self._woke_ns - now_ns) / SECOND)
                continue
            self._publishers[topic].publish(data)
            self._counts[topic] += 1
            self._late_ns = max(self._late_ns, now_ns - due_ns)
            self._next = next(messages, None)
        self._runtime.stopping |= self._next is None

    def _needed_topics(self, nodes: Sequence[str]) -> dict[str, set[str]]:
        """The topics that each node must have subscribed to."""
        known = {
            SYNC_NODE: self._topics_for(self._rig.channels),
            EVENTS_NODE: self._topics_for(Proposer(self._rig).channels),
            SESSION_NODE: {topics.MARK_REQUESTS.name},
            RECORDER_NODE: {*self._publishers, topics.PUBLISHED.name},
        }
        return {node: known.get(node, set()) for node in nodes}

    def _topics_for(self, names: Iterable[str]) -> set[str]:
        """Those of the published topics that a node needs in order to read some channels."""
        channels = [self._rig.channels[name] for name in names]
        needed = {topics.REPLAY.name, *(channel.topic for channel in channels)}
        needed |= {channel.static_topic for channel in channels if channel.static_topic}
        return needed & self._publishers.keys()

    def _settled(self) -> bool:
        """Whether the subscribers have been there long enough to know of the publishers too."""
        self._recording |= bool(self._session.drain().data)
        if not (self._recording and self._connected()):
            self._ready_since = None
            return False
        self._ready_since = self._ready_since or time.monotonic()
        return time.monotonic() - self._ready_since >= _SETTLE_S

    def _connected(self) -> bool:
        heard: dict[str, set[str]] = {}
        for publisher in (*self._publishers.values(), self._totals):
            readers = self._runtime.node.get_subscriptions_info_by_topic(publisher.topic_name)
            if publisher.get_subscription_count() < len(readers):
                return False
            for reader in readers:
                heard.setdefault(reader.node_name.removesuffix(ROSBAG2_SUFFIX), set()).add(
                    publisher.topic_name
                )
        needs = self._needs.items()
        if not self._needs.keys() <= set(self._runtime.node.get_node_names()):
            return False
        return bool(heard) and all(heard.get(node, set()) >= need for node, need in needs)

    def _check_alone(self) -> None:
        """Discovery can take seconds, and a driver can start late, so every step looks."""
        for channel in self._rig.channels.values():
            if self._runtime.node.count_publishers(channel.topic) > 1:
                raise ChannelError(
                    f"Another node publishes {channel.topic}, and the two streams would be mixed. "
                    "Stop it, or set ROS_DOMAIN_ID to a domain that is free."
                )
