"""Judge what the ROS graph says of the rig's topics.

A bag cannot show that a topic has two publishers, or that a controller never gets its commands
because it asks for another quality of service (QoS). The graph can. It is watched while the
preflight runs, and comes here as plain data, so this module needs no ROS.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel, Rig, message_types
from contact_rig_data.checks.finding import error_if
from contact_rig_data.preflight.report import PreflightFinding

_STATIC_TRANSFORMS = "/tf_static"


class Endpoint(NamedTuple):
    """A publisher or a subscriber.

    Attributes:
        node: The name of its node.
        msgtype: Its message type.
        reliable: Whether its QoS is reliable, and not best-effort.
        latched: Whether its QoS is transient-local, and not volatile.
    """

    node: str
    msgtype: str
    reliable: bool = True
    latched: bool = False


class TopicConnections(NamedTuple):
    """The publishers and the subscribers of one topic."""

    publishers: tuple[Endpoint, ...]
    subscribers: tuple[Endpoint, ...] = ()


RosGraph = Mapping[str, TopicConnections]
"""Each topic that has a publisher or a subscriber, by name."""

_UNCONNECTED = TopicConnections(publishers=())


def graph_findings(rig: Rig, graph: RosGraph) -> Iterator[PreflightFinding]:
    """Judge the topic of each channel, and then that of the static transforms."""
    for name, channel in rig.channels.items():
        topic = graph.get(channel.topic, _UNCONNECTED)
        if topic.publishers:
            yield from _type_findings(name, channel, topic.publishers)
            yield from _publisher_findings(name, channel, topic.publishers)
            yield from _subscriber_findings(name, channel, topic)
        elif channel.may_pause and topic.subscribers:
            # The sender of such a command may start later, so its controller is enough.
            yield from _type_findings(name, channel, topic.subscribers)
        else:
            yield _absent_topic(name, channel, graph)
    for publisher in graph.get(_STATIC_TRANSFORMS, _UNCONNECTED).publishers:
        if not publisher.latched:
            message = (
                f"{publisher.node} publishes /tf_static as volatile, so a recorder can miss it."
            )
            cure = "Publish it as transient-local."
            yield PreflightFinding("error", "qos_volatile", None, message, cure)


def _absent_topic(name: str, channel: Channel, graph: RosGraph) -> PreflightFinding:
    if channel.may_pause:
        message = f"Nothing publishes or subscribes to {channel.topic}."
        cure = "Start its controller or its sender with this ROS_DOMAIN_ID, or correct 'topic'."
    else:
        message = f"Nothing publishes {channel.topic}."
        cure = "Start its driver with this ROS_DOMAIN_ID, or correct 'topic'."
    published = sorted(topic for topic, connections in graph.items() if connections.publishers)
    message += f" The topics are: {', '.join(published)}."
    return PreflightFinding("error", "topic_absent", name, message, cure)


def _type_findings(
    name: str, channel: Channel, endpoints: tuple[Endpoint, ...]
) -> Iterator[PreflightFinding]:
    """Report the first endpoint whose message type the channel cannot read."""
    try:
        for endpoint in endpoints:
            channel.check_type(name, endpoint.msgtype)
    except ChannelError as error:
        cure = "Correct its 'kind' or 'topic'."
        yield PreflightFinding("error", "wrong_type", name, str(error), cure)


def _publisher_findings(
    name: str, channel: Channel, publishers: tuple[Endpoint, ...]
) -> Iterator[PreflightFinding]:
    """Report a second publisher, and a QoS that does not suit a stream of samples."""
    may_be_shared = channel.spec.shares_topic or publishers[0].msgtype == message_types.TF
    if len(publishers) > 1 and not may_be_shared:
        nodes = ", ".join(publisher.node for publisher in publishers)
        message = f"{channel.topic} has {len(publishers)} publishers: {nodes}."
        yield PreflightFinding("error", "two_publishers", name, message, "Stop all but one.")
    if not all(publisher.reliable for publisher in publishers):
        message = f"{channel.topic} is best-effort, so a sample that is lost is not sent again."
        cure = "Publish it as reliable."
        yield PreflightFinding("warning", "qos_best_effort", name, message, cure)
    if any(publisher.latched for publisher in publishers):
        message = f"{channel.topic} is transient-local. Its old sample is not recorded."
        cure = "Publish it as volatile."
        yield PreflightFinding("warning", "qos_latched", name, message, cure)


def _subscriber_findings(
    name: str, channel: Channel, topic: TopicConnections
) -> Iterator[PreflightFinding]:
    """Report the subscribers that get nothing from one of the publishers.

    For a command this is an error. It would be recorded as an action that the robot never got.
    """
    unserved = {
        subscriber.node
        for subscriber in topic.subscribers
        for publisher in topic.publishers
        if _asks_for_more(subscriber, publisher)
    }
    if unserved:
        nodes = ", ".join(sorted(unserved))
        message = f"{nodes} asks more of {channel.topic} than is offered, in vain."
        cure = "Give the publisher and the subscriber the same reliability and durability."
        severity = error_if(channel.spec.is_command)
        yield PreflightFinding(severity, "qos_mismatch", name, message, cure)


def _asks_for_more(subscriber: Endpoint, publisher: Endpoint) -> bool:
    lacks_reliability = subscriber.reliable and not publisher.reliable
    lacks_durability = subscriber.latched and not publisher.latched
    return lacks_reliability or lacks_durability
