"""What a replay publishes from a bag."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError, ConfigError, choices
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.message import Message
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Rig
from contact_rig.rig.channel import check_topic
from contact_rig.ros.availability import require_ros
from contact_rig.ros.interfaces import installed_schema, message_class
from contact_rig.topics import Topic
from contact_rig_data.recording import Recording

_LABELS = (topics.EPISODES.name, topics.MARKS.name)


class Playlist:
    """Every topic that this environment can publish, except what the nodes will derive anew.

    Attributes:
        skipped: Why each of the other topics is left out. For a channel that is an error.
    """

    def __init__(self, bag: Path, rig: Rig | None = None) -> None:
        self._recording = recording = Recording(bag, rig)
        self.rig, self.session, self._reader = recording.rig, recording.session, recording.reader
        needed = {channel.topic for channel in rig.channels.values()} if rig else set()
        self._check_channels(rig)
        require_ros()
        self.topics: list[Topic] = []
        self.skipped: dict[str, str] = {}
        for name, info in self._reader.topics.items():
            if name.startswith(topics.PREFIX) and name not in _LABELS:
                continue
            try:
                self._check_publishable(name)
            except (ChannelError, ConfigError) as error:
                if name in needed:
                    raise ChannelError(f"Cannot replay {name}. {error}") from error
                self.skipped[name] = str(error)
            else:
                self.topics.append(
                    Topic(name, info.schema.msgtype, info.latched and name not in needed)
                )
        stored = {message.id for message in recording.decoded(topics.MARKS)}
        self._filed = [mark for mark in recording.marks() if mark.id not in stored]
        if self._filed and topics.MARKS.name not in self._reader.topics:
            self.topics.append(topics.MARKS)
        self.start_ns = self._start_ns()

    def messages(self) -> Iterator[Message]:
        """The messages unchanged (from ROS 1, as CDR), timed on the bag's own timeline."""
        played = {topic.name for topic in self.topics}
        schemas = {
            name: info.schema for name, info in self._reader.topics.items() if name in played
        }
        offset_ns, time_ns = self._recording.receive_clock.offset_ns, 0
        for topic, time_ns, data in self._reader.messages(schemas):
            with suppress(MalformedError):  # A damaged ROS 1 message has no form in CDR.
                yield Message(topic, time_ns - offset_ns, schemas[topic].to_cdr(data))
        for mark in self._filed if time_ns else ():  # Only the label file has them, after a crash.
            yield Message(topics.MARKS.name, time_ns - offset_ns, mark.encode())

    def _start_ns(self) -> int:
        first = next(self.messages(), None)
        if first is None:
            reasons = "".join(f" {name}: {reason}" for name, reason in self.skipped.items())
            raise BagError(f"{self._reader.path} has no message that can be replayed.{reasons}")
        return first.time_ns

    def _check_channels(self, rig: Rig | None) -> None:
        """Decode each channel's first messages, so that a misfit is refused before the run."""
        for name, channel in rig.channels.items() if rig else ():
            schema, topic = self._reader.topics[channel.topic].schema, channel.topic
            decoder, seen = Decoder(name, replace(channel, joints=None), schema), set[str]()
            for batch in self._reader.batches([topic]):
                if topic in batch:
                    samples = decoder.decode(batch[topic][1], batch[topic][0])
                    seen = {column.partition(".")[2] for column in samples.columns}
                    if seen >= set(channel.joints or ()):
                        break
            absent = [joint for joint in channel.joints or () if joint not in seen]
            if absent and not all(map(str.isdigit, seen)):  # Digits stand in for absent names.
                raise ChannelError(
                    f"Channel '{name}': {topic} has no joint '{absent[0]}'. "
                    f"{choices(absent[0], sorted(seen))}"
                )

    def _check_publishable(self, name: str) -> None:
        info = self._reader.topics[name]
        check_topic(name)
        if info.serialization not in ("cdr", "ros1"):
            raise ChannelError(f"It is serialised as '{info.serialization}'.")
        message_class(info.schema.msgtype)
        installed = installed_schema(info.schema.msgtype)
        if (
            info.schema.text
            and installed.text
            and installed.wire_shape() != info.schema.wire_shape()
        ):
            raise ChannelError(f"The bag's {installed.msgtype} differs from the installed one.")
