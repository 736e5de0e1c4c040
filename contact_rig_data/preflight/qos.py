"""Judge what the ROS graph says of the rig's topics."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel, Rig, message_types
from contact_rig_data.checks.finding import error_if
from contact_rig_data.preflight.report import PreflightFinding

STATIC_TRANSFORMS = "/tf_static"


class Endpoint(NamedTuple):
    """A publisher or a subscriber."""

    node: str
    msgtype: str
    reliable: bool = True
    latched: bool = False


class Link(NamedTuple):
    """Both sides of one topic."""

    publishers: tuple[Endpoint, ...]
    subscribers: tuple[Endpoint, ...] = ()


Graph = Mapping[str, Link]


def graph_findings(rig: Rig, graph: Graph) -> Iterator[PreflightFinding]:
    """``graph`` holds the topics that have a publisher or a subscriber.

    A command that may pause needs only one of the two: its sender may start later.
    """
    published = ", ".join(sorted(topic for topic, link in graph.items() if link.publishers))
    for name, channel in rig.channels.items():
        link = graph.get(channel.topic, Link(()))
        if link.publishers:
            yield from _wrong_type(name, channel, link.publishers)
            yield from _publishers(name, channel, link.publishers)
            yield from _subscribers(name, channel, link)
        elif channel.may_pause and link.subscribers:
            yield from _wrong_type(name, channel, link.subscribers)
        elif channel.may_pause:
            text = (
                f"Nothing publishes or subscribes to {channel.topic}. The topics are: {published}."
            )
            cure = "Start its controller or its sender with this ROS_DOMAIN_ID, or correct 'topic'."
            yield PreflightFinding("error", "topic_absent", name, text, cure)
        else:
            text = f"Nothing publishes {channel.topic}. The topics are: {published}."
            cure = "Start its driver with this ROS_DOMAIN_ID, or correct 'topic'."
            yield PreflightFinding("error", "topic_absent", name, text, cure)
    for publisher in graph.get(STATIC_TRANSFORMS, Link(())).publishers:
        if not publisher.latched:
            text = f"{publisher.node} publishes /tf_static as volatile, so a recorder can miss it."
            yield PreflightFinding(
                "error", "qos_volatile", None, text, "Publish it as transient-local."
            )


def _wrong_type(
    name: str, channel: Channel, ends: tuple[Endpoint, ...]
) -> Iterator[PreflightFinding]:
    try:
        for end in ends:
            channel.check_type(name, end.msgtype)
    except ChannelError as error:
        yield PreflightFinding(
            "error", "wrong_type", name, str(error), "Correct its 'kind' or 'topic'."
        )


def _publishers(
    name: str, channel: Channel, offers: tuple[Endpoint, ...]
) -> Iterator[PreflightFinding]:
    is_shared = channel.spec.shares_topic or offers[0].msgtype == message_types.TF
    if len(offers) > 1 and not is_shared:
        text = f"{channel.topic} has {len(offers)} publishers: {', '.join(o.node for o in offers)}."
        yield PreflightFinding("error", "two_publishers", name, text, "Stop all but one.")
    if not all(offer.reliable for offer in offers):
        text = f"{channel.topic} is best-effort, so a sample that is lost is not sent again."
        yield PreflightFinding("warning", "qos_best_effort", name, text, "Publish it as reliable.")
    if any(offer.latched for offer in offers):
        text = f"{channel.topic} is transient-local. Its old sample is not recorded."
        yield PreflightFinding("warning", "qos_latched", name, text, "Publish it as volatile.")


def _subscribers(name: str, channel: Channel, link: Link) -> Iterator[PreflightFinding]:
    """A command that cannot reach its controller would be recorded as an action all the same."""
    deaf = {
        reader.node
        for reader in link.subscribers
        for offer in link.publishers
        if reader.reliable > offer.reliable or reader.latched > offer.latched
    }
    if deaf:
        text = f"{', '.join(sorted(deaf))} asks more of {channel.topic} than is offered, in vain."
        cure = "Give the publisher and the subscriber the same reliability and durability."
        yield PreflightFinding(error_if(channel.spec.is_command), "qos_mismatch", name, text, cure)
