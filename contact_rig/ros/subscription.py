"""A subscription that is drained in blocks of serialised messages, with no executor.

A callback per message costs several times as much as the message itself. rclpy has no public
way to take messages, so this module alone uses the handles that its executors use.
"""

import time
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from contact_rig.ros.interfaces import message_class
from contact_rig.ros.qos import Offer, expected, offered
from contact_rig.units import MILLISECOND, SECOND

_SEARCH_NS = 50 * MILLISECOND
_RECHECK_NS = SECOND
_MAX_BATCH = 20_000


class Batch(NamedTuple):
    """Messages, with the middleware's receive and send time for each."""

    data: list[bytes]
    receive_ns: list[int]
    sent_ns: list[int]


class RawSubscription:
    """Subscribes once the topic has a publisher, with the type and the QoS that it offers.

    Args:
        node: The node that subscribes.
        topic: The topic's full name.
        stream: Whether to pass over a message that a publisher retained from earlier.
        early: Whether to subscribe before there is a publisher, in the way that another
            subscriber has. A late publisher's first message is then not missed.

    Attributes:
        offer: What it subscribed with; None until then.
        lost: Messages that a sole publisher numbered but that never arrived.
    """

    def __init__(self, node: Node, topic: str, stream: bool = False, early: bool = False) -> None:
        self._node = node
        self.topic = topic
        self._stream = stream
        self._is_early = early
        self.offer: Offer | None = None
        self.lost = 0
        self._subscription: Any = None
        self._wait_set: Any = None
        self._check_ns = self._received_ns = self._sequence = self._waited_ns = 0
        self._shared = False

    def drain(self) -> Batch:
        """All messages that have arrived."""
        batch = Batch([], [], [])
        if self._subscription is not None:
            self._take(batch)
        self.connect()
        return batch

    def longest_wait_ns(self) -> int:
        """The longest that a message has stood in the queue, since the last call."""
        waited_ns, self._waited_ns = self._waited_ns, 0
        return waited_ns

    def wait(self, timeout_ns: int) -> None:
        """Sleep until a message can be taken, or for ``timeout_ns``."""
        if self._subscription is None:
            time.sleep(timeout_ns / SECOND)
            return
        if self._wait_set is None:
            context = self._node.context.handle
            self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, context)
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(timeout_ns)

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _take(self, batch: Batch) -> None:
        data, received, sent = batch
        handle, msgtype = self._subscription.handle, self._subscription.msg_type
        take, first, info = handle.take_message, None, None
        with handle:
            while len(data) < _MAX_BATCH and (taken := take(msgtype, True)) is not None:
                info = taken[1]
                first = first or info
                data.append(taken[0])
                received.append(info["received_timestamp"] or time.time_ns())
                sent.append(info["source_timestamp"])
        if first and info:
            self._count_losses(first, info, len(data))
            self._waited_ns = max(self._waited_ns, time.time_ns() - received[0])
            self._keep_order(received)

    def _count_losses(self, first: dict[str, Any], last: dict[str, Any], count: int) -> None:
        start, end = (info.get("publication_sequence_number") or 0 for info in (first, last))
        self._shared = self._shared or self._subscription.get_publisher_count() > 1
        if not self._shared:
            expected = end - (self._sequence if 0 < self._sequence < start else start - 1)
            self.lost += max(0, expected - count)
        self._sequence = end

    def _keep_order(self, received: list[int]) -> None:
        """A resent message has a later receive time than its successors; bags sort by it."""
        latest = self._received_ns
        if received[0] >= latest and received == sorted(received):
            self._received_ns = received[-1]
            return
        for index, time_ns in enumerate(received):
            # A long step back is the system clock's own, and is kept.
            latest = received[index] = latest if 0 < latest - time_ns < 5 * SECOND else time_ns
        self._received_ns = latest

    def connect(self) -> None:
        """Now and then, subscribe; or subscribe anew if a publisher has joined that offers less."""
        if time.monotonic_ns() < self._check_ns:
            return
        old = self.offer
        offer = offered(self._node, self.topic, self._stream)
        if offer is not None:
            self._is_early = False
        elif self._is_early and old is None:
            offer = expected(self._node, self.topic)
        is_searching = self._is_early or not (offer or old)
        self._check_ns = time.monotonic_ns() + (_SEARCH_NS if is_searching else _RECHECK_NS)
        if offer is None:
            return
        if old is not None:
            offer = Offer(
                old.msgtype, old.reliable and offer.reliable, old.latched and offer.latched
            )
            if offer == old:
                return
            self.close()
        self._subscription = self._node.create_subscription(
            message_class(offer.msgtype), self.topic, lambda _: None, offer.profile(), raw=True
        )
        self.offer = offer
