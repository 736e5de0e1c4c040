"""Publishing and subscribing with serialised messages, under QoS that lets every sample arrive.

DDS connects a subscriber to a publisher only if it asks for no more than the publisher offers. So
a subscription here first looks at a topic's publishers, and asks for the most that they all offer.

Subscriptions are drained in batches, with no executor, because a callback per message costs
several times as much as the message itself. rclpy has no public way to take messages, so this
module alone uses the handles that rclpy's own executors use.
"""

import time
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from contact_rig.rig import message_types
from contact_rig.ros.interfaces import message_class
from contact_rig.units import MILLISECOND, SECOND

# The length of a queue, in messages: five seconds at 1 kHz. Fast DDS holds no more than this per
# endpoint unless it is configured otherwise.
_QUEUE_DEPTH = 5000
# The length of a queue of large messages: five seconds at 30 frames a second.
_LARGE_QUEUE_DEPTH = 150
_LARGE_TYPES = (message_types.IMAGE, message_types.COMPRESSED_IMAGE, "sensor_msgs/msg/PointCloud2")

# For how long a refused write is tried again, so that a passing overload does not crash a node
# and a lasting fault still shows. Chosen by judgement.
_WRITE_TIMEOUT_S = 5.0
# The pause between two tries, in which subscribers can catch up. Chosen by judgement.
_WRITE_RETRY_S = 0.01

# How often a subscription looks for its topic's first publisher. What is published before it
# subscribes may be missed, so this is short. Chosen by judgement.
_SEARCH_PERIOD_NS = 50 * MILLISECOND
# How often it then looks for a new publisher that offers less. Chosen by judgement.
_RECHECK_PERIOD_NS = SECOND
# The most messages in one batch, so that a flood on one topic cannot hold a node for ever. Chosen
# by judgement.
_MAX_BATCH_MESSAGES = 20_000
# Receive times that step back by less than this are put down to a resent message. A longer step
# is taken to be the system clock's own. Chosen by judgement.
_MAX_RESEND_DELAY_NS = 5 * SECOND


class TopicOffer(NamedTuple):
    """The type and the QoS that all of a topic's publishers offer: the most a subscriber can ask.

    Attributes:
        msgtype: The message type.
        reliable: Whether lost messages are sent again.
        latched: Whether earlier messages are kept for subscribers that join later.
    """

    msgtype: str
    reliable: bool = True
    latched: bool = False

    def profile(self) -> QoSProfile:
        """Return the rclpy profile for this QoS, with a queue that holds several seconds."""
        depth = _LARGE_QUEUE_DEPTH if self.msgtype in _LARGE_TYPES else _QUEUE_DEPTH
        reliability = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth, reliability=reliability, durability=durability)


def offer_of_publishers(node: Node, topic: str, stream: bool = False) -> TopicOffer | None:
    """Find what all the publishers of a topic offer.

    Args:
        node: Any node in the graph.
        topic: The topic's full name.
        stream: Whether the topic is a stream of samples, which is never taken as latched.
            ros2_control's topics are transient-local by accident, and the sample that they retain
            can be minutes old.

    Returns:
        The offer, or None while the topic has no publisher.
    """
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return None
    profiles = [publisher.qos_profile for publisher in publishers]
    all_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
    all_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles)
    return TopicOffer(publishers[0].topic_type, all_reliable, latched=all_latched and not stream)


def offer_for_subscribers(node: Node, topic: str) -> TopicOffer | None:
    """Find what a publisher will have to offer to reach a topic's subscribers; None if none."""
    subscribers = node.get_subscriptions_info_by_topic(topic)
    if not subscribers:
        return None
    profiles = [subscriber.qos_profile for subscriber in subscribers]
    any_reliable = any(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
    return TopicOffer(subscribers[0].topic_type, any_reliable)


class RawPublisher:
    """Publishes serialised messages, and tries again when a write is refused.

    Fast DDS refuses a write now and then on an overloaded machine.

    Args:
        publisher: The rclpy publisher to write through.

    Attributes:
        topic_name: The topic's full name.
    """

    def __init__(self, publisher: Any) -> None:
        self._publisher = publisher
        self.topic_name: str = publisher.topic_name

    def get_subscription_count(self) -> int:
        """Return how many subscriptions the publisher is matched with."""
        return int(self._publisher.get_subscription_count())

    def publish(self, data: bytes) -> None:
        """Publish one serialised message.

        Raises:
            RCLError: rclpy's own error, if the write is still refused after some seconds.
        """
        deadline_s = time.monotonic() + _WRITE_TIMEOUT_S
        while True:
            try:
                self._publisher.publish(data)
            except rclpy_implementation.RCLError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(_WRITE_RETRY_S)
            else:
                return


class DrainedMessages(NamedTuple):
    """The messages taken from a subscription in one go, in three lists of the same length.

    Attributes:
        data: Each message, serialised.
        receive_ns: When the middleware received it, on the wall clock.
        sent_ns: When the middleware sent it, on the publisher's wall clock.
    """

    data: list[bytes]
    receive_ns: list[int]
    sent_ns: list[int]


class RawSubscription:
    """Subscribes once the topic has a publisher, with the type and the QoS that it offers.

    Nothing happens in the background. Call ``drain`` or ``connect`` regularly.

    Args:
        node: The node that subscribes.
        topic: The topic's full name.
        stream: Whether to pass over a message that a publisher retained from earlier.
        early: Whether to subscribe even before there is a publisher, with the type and the QoS of
            another subscriber. A late publisher's first message is then not missed.

    Attributes:
        topic: The topic's full name.
        offer: What it subscribed with; None until then.
        lost: How many messages never arrived, going by the publisher's sequence numbers. Counting
            stops once the topic has had several publishers at a time.
    """

    def __init__(self, node: Node, topic: str, stream: bool = False, early: bool = False) -> None:
        self.topic = topic
        self.offer: TopicOffer | None = None
        self.lost = 0
        self._node = node
        self._is_stream = stream
        self._is_early = early  # Until the first publisher is seen.
        self._subscription: Any = None
        self._wait_set: Any = None
        self._next_check_ns = 0  # On the monotonic clock.
        self._last_receive_ns = 0
        self._last_sequence_number = 0
        self._longest_wait_ns = 0
        self._has_several_publishers = False

    def connect(self) -> None:
        """Subscribe if that is now possible, or again if a new publisher offers less.

        It is cheap to call often, because it looks at the graph only now and then.
        """
        if time.monotonic_ns() < self._next_check_ns:
            return
        current = self.offer
        offer = offer_of_publishers(self._node, self.topic, self._is_stream)
        if offer is not None:
            self._is_early = False
        elif self._is_early and current is None:
            offer = offer_for_subscribers(self._node, self.topic)

        is_searching = self._is_early or (offer is None and current is None)
        period_ns = _SEARCH_PERIOD_NS if is_searching else _RECHECK_PERIOD_NS
        self._next_check_ns = time.monotonic_ns() + period_ns
        if offer is None:
            return

        if current is not None:
            # The request is only ever weakened, so that every publisher seen so far still matches.
            offer = TopicOffer(
                current.msgtype,
                reliable=current.reliable and offer.reliable,
                latched=current.latched and offer.latched,
            )
            if offer == current:
                return
            self.close()
        # rclpy demands a callback. It is never called, as the node is never spun.
        self._subscription = self._node.create_subscription(
            message_class(offer.msgtype), self.topic, lambda _: None, offer.profile(), raw=True
        )
        self.offer = offer

    def drain(self) -> DrainedMessages:
        """Take the messages that have arrived, without waiting. This also calls ``connect``."""
        batch = DrainedMessages([], [], [])
        if self._subscription is not None:
            self._take_into(batch)
        self.connect()
        return batch

    def wait(self, timeout_ns: int) -> None:
        """Sleep until a message can be taken, but no longer than ``timeout_ns``."""
        if self._subscription is None:
            time.sleep(timeout_ns / SECOND)
            return
        if self._wait_set is None:
            context = self._node.context.handle
            # Room for one subscription, and for no guards, timers, clients, services or events.
            self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, context)
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(timeout_ns)

    def longest_wait_ns(self) -> int:
        """Return the longest that a message has stood in the queue since the last call of this."""
        longest_ns = self._longest_wait_ns
        self._longest_wait_ns = 0
        return longest_ns

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _take_into(self, batch: DrainedMessages) -> None:
        """Move the queued messages into the empty ``batch``, and update the statistics."""
        data, receive_ns, sent_ns = batch
        handle = self._subscription.handle
        msgtype = self._subscription.msg_type
        take_message = handle.take_message
        first_info = None
        info = None
        with handle:
            while len(data) < _MAX_BATCH_MESSAGES:
                taken = take_message(msgtype, True)  # True asks for the serialised form.
                if taken is None:
                    break
                message, info = taken
                first_info = first_info or info
                data.append(message)
                # Some middlewares leave the receive time at 0.
                receive_ns.append(info["received_timestamp"] or time.time_ns())
                sent_ns.append(info["source_timestamp"])
        if first_info and info:
            self._count_losses(first_info, info, len(data))
            self._longest_wait_ns = max(self._longest_wait_ns, time.time_ns() - receive_ns[0])
            self._keep_in_order(receive_ns)

    def _count_losses(
        self, first_info: dict[str, Any], last_info: dict[str, Any], count: int
    ) -> None:
        """Add to ``lost`` the sequence numbers that a batch of ``count`` messages has skipped."""
        first_number = first_info.get("publication_sequence_number") or 0
        last_number = last_info.get("publication_sequence_number") or 0
        if not self._has_several_publishers:
            # Each publisher numbers its own messages, so with several the numbers say nothing.
            self._has_several_publishers = self._subscription.get_publisher_count() > 1
        if not self._has_several_publishers:
            # There is nothing to follow on from in the first batch, or if the publisher restarted.
            follows_on = 0 < self._last_sequence_number < first_number
            previous_number = self._last_sequence_number if follows_on else first_number - 1
            self.lost += max(0, last_number - previous_number - count)
        self._last_sequence_number = last_number

    def _keep_in_order(self, receive_ns: list[int]) -> None:
        """Raise receive times in place, so that they do not step back from one message to the next.

        A message that had to be resent has a later receive time than those that follow it. Bags
        are sorted by receive time, so they would put it in the wrong place.
        """
        latest_ns = self._last_receive_ns
        if receive_ns[0] >= latest_ns and receive_ns == sorted(receive_ns):
            self._last_receive_ns = receive_ns[-1]
            return
        for index, time_ns in enumerate(receive_ns):
            if 0 < latest_ns - time_ns < _MAX_RESEND_DELAY_NS:
                receive_ns[index] = latest_ns
            else:
                latest_ns = time_ns
        self._last_receive_ns = latest_ns
