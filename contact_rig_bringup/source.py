"""Publish the messages of a replay or a simulation in real time.

DDS drops what is published before a subscriber has connected. So a source first waits until the
nodes named by ``--wait-for`` have subscribed to the topics that they need, and until the recorder,
if it is one of them, has announced the session. It then publishes each message when the wall clock
reaches its time. At the end it publishes how many it sent, so that the bag can be checked for
losses.
"""

import argparse
import time
from collections import Counter, defaultdict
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
from contact_rig_bringup.recorder.backends import ROSBAG2_SUFFIX
from contact_rig_events import Proposer

# The four times below were chosen by judgement.

# The least time between two wake-ups. Messages that fall due within it go out together, which
# saves every subscriber most of its own wake-ups.
_TICK_NS = 2 * MILLISECOND
# The length of one step. Stop signals and the graph are looked at between steps.
_STEP_NS = 50 * MILLISECOND
# How far ahead the start is set, so that the first messages are made before they are due. It must
# be longer than the notice that ``replay`` gives of its offset.
_START_LEAD_NS = 400 * MILLISECOND
# How long to wait after seeing all the subscribers, so that they have seen the publishers too.
_SETTLE_S = 0.3


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that every source node takes."""
    parser.add_argument(
        "--wait-for",
        action="append",
        default=[],
        metavar="NODE",
        help="start only when this node has subscribed (default: when any has)",
    )


class PacedSource:
    """The program of a source node. It stops the node after the last message.

    Args:
        runtime: The node, started with the options of ``add_source_arguments``.
        rig: The rig whose channels are published.
        played: Every topic that the messages are on.
        play: Called once with a start time on the wall clock, in nanoseconds. It gives the
            messages in order, each with the time on that clock at which it is due.
    """

    def __init__(
        self,
        runtime: Runtime,
        rig: Rig,
        played: Sequence[Topic],
        play: Callable[[int], Iterator[Message]],
    ) -> None:
        self._runtime = runtime
        self._rig = rig
        self._play = play
        self._publishers = {topic.name: runtime.publisher(topic) for topic in played}
        self._totals_publisher = runtime.publisher(topics.PUBLISHED)
        self._session_announcements = RawSubscription(runtime.node, topics.SESSION.name)

        self._needed_topics = self._topics_needed_by(runtime.args.wait_for)
        self._awaits_recording = RECORDER_NODE in self._needed_topics
        self._connected_since_s: float | None = None

        self._messages: Generator[Message, None, None] | None = None  # None until playing begins.
        self._next_message: Message | None = None
        self._last_wake_ns = 0
        self._published_counts: Counter[str] = Counter()
        self._max_late_ns = 0
        standard_types()  # It is slow the first time, and the first messages must not wait for it.

    def step(self) -> None:
        """Look for the subscribers, or publish what falls due in the next moments.

        Raises:
            ChannelError: If another node publishes one of the rig's channels.
        """
        self._check_no_other_publisher()
        if self._messages is not None:
            self._publish_until(self._messages, time.time_ns() + _STEP_NS)
        elif not self._runtime.stopping and self._subscribers_are_ready():
            self._messages = read_ahead(self._play(time.time_ns() + _START_LEAD_NS))
            self._next_message = next(self._messages, None)
        else:
            time.sleep(_STEP_NS / SECOND)

    def finish(self) -> None:
        """Publish how many messages were sent on each topic, and how late the latest was."""
        if self._messages is not None:
            self._messages.close()
        totals = encode(
            topics.PUBLISHED.msgtype,
            topics=list(self._published_counts),
            counts=np.array(list(self._published_counts.values()), np.uint64),
            max_late_ns=self._max_late_ns,
        )
        self._totals_publisher.publish(totals)

    def _publish_until(self, messages: Iterator[Message], end_ns: int) -> None:
        """Publish each message when it is due, until the wall clock reaches ``end_ns``."""
        while self._next_message is not None:
            now_ns = time.time_ns()
            if now_ns >= end_ns:
                return
            topic, due_ns, data = self._next_message
            if due_ns > now_ns:
                self._last_wake_ns = min(end_ns, max(due_ns, self._last_wake_ns + _TICK_NS))
                time.sleep((self._last_wake_ns - now_ns) / SECOND)
                continue
            self._publishers[topic].publish(data)
            self._published_counts[topic] += 1
            self._max_late_ns = max(self._max_late_ns, now_ns - due_ns)
            self._next_message = next(messages, None)
        self._runtime.stopping = True

    def _topics_needed_by(self, nodes: Sequence[str]) -> dict[str, set[str]]:
        """Return the topics that each node must subscribe to. A user's node need only exist."""
        of_our_nodes = {
            SYNC_NODE: self._topics_of_channels(self._rig.channels),
            EVENTS_NODE: self._topics_of_channels(Proposer(self._rig).channels),
            SESSION_NODE: {topics.MARK_REQUESTS.name},
            RECORDER_NODE: {*self._publishers, topics.PUBLISHED.name},
        }
        return {node: of_our_nodes.get(node, set()) for node in nodes}

    def _topics_of_channels(self, names: Iterable[str]) -> set[str]:
        """Return those of the played topics that a node needs in order to read some channels."""
        needed = {topics.REPLAY.name}
        for name in names:
            channel = self._rig.channels[name]
            needed.add(channel.topic)
            if channel.static_topic:
                needed.add(channel.static_topic)
        return needed & self._publishers.keys()

    def _subscribers_are_ready(self) -> bool:
        """Tell whether recording has begun, and the subscribers have been there long enough."""
        if self._session_announcements.drain().data:
            self._awaits_recording = False
        if self._awaits_recording or not self._subscribers_are_connected():
            self._connected_since_s = None
            return False
        if self._connected_since_s is None:
            self._connected_since_s = time.monotonic()
        return time.monotonic() - self._connected_since_s >= _SETTLE_S

    def _subscribers_are_connected(self) -> bool:
        """Tell whether there is a subscriber, and each awaited node has all that it needs."""
        node = self._runtime.node
        topics_by_node: defaultdict[str, set[str]] = defaultdict(set)
        for publisher in (*self._publishers.values(), self._totals_publisher):
            subscribers = node.get_subscriptions_info_by_topic(publisher.topic_name)
            if publisher.get_subscription_count() < len(subscribers):
                return False  # A subscriber is in the graph, but is not matched yet.
            for subscriber in subscribers:
                node_name = subscriber.node_name.removesuffix(ROSBAG2_SUFFIX)
                topics_by_node[node_name].add(publisher.topic_name)

        all_nodes_exist = self._needed_topics.keys() <= set(node.get_node_names())
        if not (all_nodes_exist and topics_by_node):
            return False
        return all(needed <= topics_by_node[name] for name, needed in self._needed_topics.items())

    def _check_no_other_publisher(self) -> None:
        """Every step checks this, since discovery can take seconds and a driver can start late."""
        for channel in self._rig.channels.values():
            if self._runtime.node.count_publishers(channel.topic) > 1:
                raise ChannelError(
                    f"Another node publishes {channel.topic}, and the two streams would be mixed. "
                    "Stop it, or set ROS_DOMAIN_ID to a domain that is free."
                )
