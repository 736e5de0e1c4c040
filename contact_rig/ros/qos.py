"""QoS that lets every sample arrive, whatever the publishers offer."""

from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from contact_rig.rig import message_types

# Fast DDS holds at most 5000 samples per endpoint unless it is configured otherwise.
_DEPTH = 5000
_LARGE_DEPTH = 150
_LARGE_TYPES = (message_types.IMAGE, message_types.COMPRESSED_IMAGE, "sensor_msgs/msg/PointCloud2")


class Offer(NamedTuple):
    """What a topic's publishers all offer, and so the most that a subscriber can ask for."""

    msgtype: str
    reliable: bool = True
    latched: bool = False

    def profile(self) -> QoSProfile:
        """A profile with a queue of several seconds, at 1 kHz or for images at 30 fps."""
        reliability, durability = ReliabilityPolicy, DurabilityPolicy
        return QoSProfile(
            depth=_LARGE_DEPTH if self.msgtype in _LARGE_TYPES else _DEPTH,
            reliability=reliability.RELIABLE if self.reliable else reliability.BEST_EFFORT,
            durability=durability.TRANSIENT_LOCAL if self.latched else durability.VOLATILE,
        )


def offered(node: Node, topic: str, stream: bool = False) -> Offer | None:
    """The offer on ``topic``, or None while it has no publisher.

    A ``stream`` is never taken as latched: ros2_control's topics are transient-local by accident,
    and their retained sample can be minutes old.
    """
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return None
    profiles = [publisher.qos_profile for publisher in publishers]
    return Offer(
        publishers[0].topic_type,
        all(p.reliability == ReliabilityPolicy.RELIABLE for p in profiles),
        not stream and all(p.durability == DurabilityPolicy.TRANSIENT_LOCAL for p in profiles),
    )


def expected(node: Node, topic: str) -> Offer | None:
    """What a publisher of ``topic`` will have to offer its subscribers; None if it has none."""
    subscribers = node.get_subscriptions_info_by_topic(topic)
    if not subscribers:
        return None
    reliable = any(s.qos_profile.reliability == ReliabilityPolicy.RELIABLE for s in subscribers)
    return Offer(subscribers[0].topic_type, reliable)
