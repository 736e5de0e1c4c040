"""Look at the topics of the live ROS graph.

``GraphSurvey`` notes who publishes and who subscribes to each topic, which a preflight judges.
``sample_graph`` records a little of every topic that a survey finds, and ``contact-rig init``
drafts a rig file from that.
"""

import argparse
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.message import Message
from contact_rig.rig import KINDS
from contact_rig.rig.channel import is_static_topic
from contact_rig.ros.interfaces import installed_schema
from contact_rig.ros.runtime import started_node
from contact_rig.ros.transport import RawSubscription
from contact_rig_bringup.environment import node_environment, temporary_environment
from contact_rig_data.bags import Writer
from contact_rig_data.preflight.graph import Endpoint, TopicConnections

# The four times below were chosen by judgement.

# How often a survey reads the graph, which takes two queries for each topic.
_SURVEY_PERIOD_S = 0.5
# The pause between two rounds of discovering or of sampling.
_POLL_PERIOD_S = 0.02
# DDS never says that discovery is complete. It is taken to be after this long with no new topic.
_DISCOVERY_QUIET_S = 2.0
# How long to wait for a first topic. Topics that appear later than this prolong the wait no more.
_DISCOVERY_LIMIT_S = 8.0

# Every ROS node has these, so they say nothing about the rig.
_UNIVERSAL_TOPICS = {"/rosout", "/parameter_events"}
# The message types that some kind of channel reads, and those among them that can be commands.
_CHANNEL_TYPES = {msgtype for kind in KINDS.values() for msgtype in kind.types}
_COMMAND_TYPES = {msgtype for kind in KINDS.values() if kind.is_command for msgtype in kind.types}


class GraphSurvey:
    """Keeps a picture of the graph that outlasts the nodes in it.

    Args:
        node: The rclpy node to look through.

    Attributes:
        graph: Both sides of each topic, as they last were while it had a publisher. A topic that
            never had one is there with its subscribers. contact_rig's own topics are left out.
    """

    def __init__(self, node: Any) -> None:
        self.graph: dict[str, TopicConnections] = {}
        self._node = node
        self._next_update_s = 0.0

    def update(self) -> None:
        """Read the graph again if that is due. It is cheap to call often."""
        if time.monotonic() < self._next_update_s:
            return
        self._next_update_s = time.monotonic() + _SURVEY_PERIOD_S
        for topic, _ in self._node.get_topic_names_and_types():
            if topic.startswith(topics.PREFIX):
                continue
            publishers = _endpoints(self._node.get_publishers_info_by_topic(topic))
            subscribers = _endpoints(self._node.get_subscriptions_info_by_topic(topic))
            was_published = topic in self.graph and self.graph[topic].publishers
            if publishers or (subscribers and not was_published):
                self.graph[topic] = TopicConnections(publishers, subscribers)


def _endpoints(infos: Iterable[Any]) -> tuple[Endpoint, ...]:
    """Convert rclpy's ``TopicEndpointInfo`` objects to plain values."""
    return tuple(
        Endpoint(
            info.node_name,
            info.topic_type,
            reliable=info.qos_profile.reliability.name == "RELIABLE",
            latched=info.qos_profile.durability.name == "TRANSIENT_LOCAL",
        )
        for info in infos
    )


def sample_graph(bag: Path, seconds: float) -> list[str]:
    """Record a short bag of the live graph.

    Topics whose type a channel could have are recorded throughout, and so is ``/clock``. Any other
    topic is dropped after its first messages, as it may be as heavy as a point cloud.

    Args:
        bag: The new bag's folder.
        seconds: How long to record, once the topics have been discovered.

    Returns:
        A sentence for each topic that could not be subscribed to.
    """
    with (
        temporary_environment(node_environment()),
        started_node("contact_rig_init", argparse.Namespace()) as runtime,
    ):
        types = _discover_topics(runtime.node)
        channel_topics = {topic for topic, msgtype in types.items() if msgtype in _CHANNEL_TYPES}
        # Static transforms are sent once, so there the retained message is wanted.
        streams = {topic for topic in channel_topics if not is_static_topic(topic)}
        subscriptions = [
            RawSubscription(runtime.node, topic, stream=topic in streams) for topic in types
        ]
        with Writer(bag) as writer:
            for topic, msgtype in types.items():
                writer.add_topic(topic, installed_schema(msgtype))
            return _record(subscriptions, channel_topics | {topics.SIM_CLOCK.name}, writer, seconds)


def _discover_topics(node: Any) -> dict[str, str]:
    """Return the type of each topic that has a publisher, or that a controller may listen to."""
    survey = GraphSurvey(node)
    limit_s = time.monotonic() + _DISCOVERY_LIMIT_S
    end_s = limit_s
    known: set[str] = set()
    while time.monotonic() < end_s:
        time.sleep(_POLL_PERIOD_S)
        survey.update()
        found = survey.graph.keys() - _UNIVERSAL_TOPICS
        if found != known:
            known = found
            end_s = min(time.monotonic(), limit_s) + _DISCOVERY_QUIET_S

    types = {}
    for topic in sorted(known):
        link = survey.graph[topic]
        msgtype = (link.publishers or link.subscribers)[0].msgtype
        if link.publishers or msgtype in _COMMAND_TYPES:
            types[topic] = msgtype
    return types


def _record(
    subscriptions: list[RawSubscription],
    recorded_throughout: Collection[str],
    writer: Writer,
    seconds: float,
) -> list[str]:
    """Write what arrives for ``seconds``, and return a sentence for each topic that failed."""
    problems = []
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        time.sleep(_POLL_PERIOD_S)
        for subscription in list(subscriptions):
            try:
                batch = subscription.drain()
            except ChannelError as error:
                problems.append(f"{subscription.topic} cannot be heard. {error}")
                subscriptions.remove(subscription)
                continue
            for data, receive_ns in zip(batch.data, batch.receive_ns, strict=True):
                writer.write(Message(subscription.topic, receive_ns, data))
            if batch.data and subscription.topic not in recorded_throughout:
                subscription.close()
                subscriptions.remove(subscription)
    return problems
