"""The recorder's backend for machines without rosbag2. It writes the same format.

Each step drains every subscription, and writes the serialised messages in the order in which they
were received. Nothing is decoded.
"""

import time
from collections.abc import Collection, Mapping
from operator import itemgetter
from pathlib import Path

from contact_rig.errors import ChannelError, RunError
from contact_rig.incidents import add_note
from contact_rig.messages.message import Message
from contact_rig.ros.interfaces import installed_schema
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import RawSubscription
from contact_rig_data.bags import Writer
from contact_rig_sync.diagnostics import OverloadWatch, describe_losses

# How often what was written is handed to the operating system. A recorder that is killed loses
# about this much. Chosen by judgement.
_FLUSH_PERIOD_S = 0.2

# A message that waits to be written: its receive time in nanoseconds, its topic, its data, and the
# time at which it was sent. It is a plain tuple, since there is one for every message.
_Arrival = tuple[int, str, bytes, int]


class EmbeddedRecorder:
    """Records each topic once it appears.

    Args:
        runtime: The recorder node.
        bag: The new bag's folder, inside the session folder.
        streams: The topics to record, each with whether it is a stream of samples. The message
            that a stream's publisher has retained from earlier is not recorded.
        commands: The topics that are subscribed to as soon as a controller does so, in order to
            get a late publisher's very first message.
    """

    def __init__(
        self,
        runtime: Runtime,
        bag: Path,
        streams: Mapping[str, bool],
        commands: Collection[str] = (),
    ) -> None:
        self._runtime = runtime
        self._writer = Writer(bag)
        self._subscriptions = [
            RawSubscription(runtime.node, topic, is_stream, early=topic in commands)
            for topic, is_stream in streams.items()
        ]
        self._overload_watch = OverloadWatch(runtime, "recorder", self._subscriptions)
        self._topics_in_bag: set[str] = set()
        self._last_flush_s = time.monotonic()

    def step(self) -> None:
        """Write what has arrived. Raise ``RunError`` if the bag cannot be written."""
        arrivals: list[_Arrival] = []
        for subscription in list(self._subscriptions):  # A copy, as one that fails is removed.
            arrivals += self._drain(subscription)
        arrivals.sort(key=itemgetter(0))
        try:
            for receive_ns, topic, data, sent_ns in arrivals:
                self._writer.write(Message(topic, receive_ns, data), sent_ns)
            if time.monotonic() - self._last_flush_s >= _FLUSH_PERIOD_S:
                self._last_flush_s = time.monotonic()
                self._writer.flush()
        except OSError as error:
            raise self._write_failure(error) from error
        self._overload_watch.check()

    def close(self) -> None:
        """Write the rest and the index, and log any lost messages in the session's journal."""
        try:
            self.step()
            self._writer.close()
        except OSError as error:
            raise self._write_failure(error) from error
        if losses := describe_losses(self._subscriptions):
            text = f"Messages were published that never reached the recorder: {losses}."
            self._runtime.warn(text)
            add_note(self._writer.path.parent, text)

    def _drain(self, subscription: RawSubscription) -> list[_Arrival]:
        """Take a topic's messages, and add the topic to the bag once its type is known."""
        topic = subscription.topic
        try:
            batch = subscription.drain()
        except ChannelError as error:
            self._runtime.warn(f"{topic} is not recorded. {error}")
            self._subscriptions.remove(subscription)
            return []
        offer = subscription.offer
        if offer and topic not in self._topics_in_bag:
            schema = installed_schema(offer.msgtype)
            self._writer.add_topic(topic, schema, offer.latched, offer.reliable)
            self._topics_in_bag.add(topic)
        return [
            (receive_ns, topic, data, sent_ns)
            for data, receive_ns, sent_ns in zip(*batch, strict=True)
        ]

    def _write_failure(self, error: OSError) -> RunError:
        return RunError(
            f"Cannot write to {self._writer.path}: {error.strerror}. What was written is readable."
        )
