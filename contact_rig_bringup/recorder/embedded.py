"""The recorder for machines without rosbag2. It writes the same format."""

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

_FLUSH_S = 0.2


class EmbeddedRecorder:
    """Records each of ``streams`` (topic to whether it is a sensor stream) once it appears.

    It subscribes to ``commands`` as soon as a controller does, so as to have the very first.
    """

    def __init__(
        self,
        runtime: Runtime,
        bag: Path,
        streams: Mapping[str, bool],
        commands: Collection[str] = (),
    ) -> None:
        self._runtime, self._writer = runtime, Writer(bag)
        self._inputs = [
            RawSubscription(runtime.node, topic, is_stream, early=topic in commands)
            for topic, is_stream in streams.items()
        ]
        self._load = OverloadWatch(runtime, "recorder", self._inputs)
        self._declared: set[str] = set()
        self._flushed = time.monotonic()

    def step(self) -> None:
        """Write what has arrived."""
        arrived = [entry for source in list(self._inputs) for entry in self._drain(source)]
        try:
            for receive_ns, topic, data, sent_ns in sorted(arrived, key=itemgetter(0)):
                self._writer.write(Message(topic, receive_ns, data), sent_ns)
            if time.monotonic() - self._flushed >= _FLUSH_S:
                self._flushed = time.monotonic()
                self._writer.flush()
        except OSError as error:
            raise self._failure(error) from error
        self._load.check()

    def close(self) -> None:
        """Write the rest, and the index."""
        try:
            self.step()
            self._writer.close()
        except OSError as error:
            raise self._failure(error) from error
        if losses := describe_losses(self._inputs):
            text = f"Messages were published that never reached the recorder: {losses}."
            self._runtime.warn(text)
            add_note(self._writer.path.parent, text)

    def _drain(self, source: RawSubscription) -> list[tuple[int, str, bytes, int]]:
        try:
            batch = source.drain()
        except ChannelError as error:
            self._runtime.warn(f"{source.topic} is not recorded. {error}")
            self._inputs.remove(source)
            return []
        topic, offer = source.topic, source.offer
        if offer and topic not in self._declared:
            schema = installed_schema(offer.msgtype)
            self._writer.add_topic(topic, schema, offer.latched, offer.reliable)
            self._declared.add(topic)
        return [(received, topic, data, sent) for data, received, sent in zip(*batch, strict=True)]

    def _failure(self, error: OSError) -> RunError:
        return RunError(
            f"Cannot write to {self._writer.path}: {error.strerror}. What was written is readable."
        )
