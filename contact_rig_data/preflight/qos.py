"""Judge what the ROS graph says of the rig's topics."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel, Rig
from contact_rig_data.checks.finding import error_if
from contact_rig_data.preflight.report import Finding

STATIC_TRANSFORMS = "/tf_static"
# Each publisher of these may hold some of the joints.
_SHARED = ("joints", "joint_command", "external_torque", "gripper")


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


def graph_findings(rig: Rig, graph: Graph) -> Iterator[Finding]:
    """``graph`` holds the topics that have a publisher."""
    for name, channel in rig.channels.items():
        if channel.topic in graph:
            yield from _publishers(name, channel, graph[channel.topic].publishers)
            yield from _subscribers(name, channel, graph[channel.topic])
        else:
            text = f"Nothing publishes {channel.topic}. The topics are: {', '.join(sorted(graph))}."
            cure = "Start its driver with this ROS_DOMAIN_ID, or correct 'topic'."
            yield Finding("error", "topic_absent", name, text, cure)
    for publisher in graph.get(STATIC_TRANSFORMS, Link(())).publishers:
        if not publisher.latched:
            text = f"{publisher.node} publishes /tf_static as volatile, so a recorder can miss it."
            yield Finding("error", "qos_volatile", None, text, "Publish it as transient-local.")


def _publishers(name: str, channel: Channel, offers: tuple[Endpoint, ...]) -> Iterator[Finding]:
    try:
        for offer in offers:
            channel.check_type(name, offer.msgtype)
    except ChannelError as error:
        yield Finding("error", "wrong_type", name, str(error), "Correct its 'kind' or 'topic'.")
    if len(offers) > 1 and channel.kind not in _SHARED:
        text = f"{channel.topic} has {len(offers)} publishers: {', '.join(o.node for o in offers)}."
        yield Finding("error", "two_publishers", name, text, "Stop all but one.")
    if not all(offer.reliable for offer in offers):
        text = f"{channel.topic} is best-effort, so a sample that is lost is not sent again."
        yield Finding("warning", "qos_best_effort", name, text, "Publish it as reliable.")
    if any(offer.latched for offer in offers):
        text = f"{channel.topic} is transient-local. Its old sample is not recorded."
        yield Finding("warning", "qos_latched", name, text, "Publish it as volatile.")


def _subscribers(name: str, channel: Channel, link: Link) -> Iterator[Finding]:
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
        yield Finding(error_if(channel.kind == "joint_command"), "qos_mismatch", name, text, cure)
