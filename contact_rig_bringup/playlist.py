"""What a replay publishes from a bag."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError, ConfigError, choices
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.message import Message
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Channel, Rig
from contact_rig.rig.channel import check_topic, is_static_topic
from contact_rig.ros.availability import require_ros
from contact_rig.ros.interfaces import installed_schema, message_class
from contact_rig.samples import EMPTY
from contact_rig.topics import Topic
from contact_rig_data.bags import Reader, TopicInfo
from contact_rig_data.bags.files import earlier_splits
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
        channels = rig.channels.values() if rig else ()
        streams = {channel.topic for channel in (*channels, *self.rig.commands.values())}
        needed = {topic for channel in channels for topic in (channel.topic, channel.static_topic)}
        earlier = [Reader(file) for file in earlier_splits(self._reader.path)]
        held = {n: i for r in earlier for n, i in r.topics.items() if is_static_topic(n)}
        held |= self._reader.topics
        self._check_channels(rig)
        require_ros()
        self.topics: list[Topic] = []
        self.skipped: dict[str, str] = {}
        for name, info in held.items():
            if name.startswith(topics.PREFIX) and name not in _LABELS:
                continue
            try:
                _check_publishable(name, info)
            except (ChannelError, ConfigError) as error:
                if name in needed:
                    raise ChannelError(f"Cannot replay {name}. {error}") from error
                self.skipped[name] = str(error)
            else:
                # A latched command would reach a controller that starts long after it was played.
                latched = is_static_topic(name) or (info.latched and name not in streams)
                self.topics.append(Topic(name, info.schema.msgtype, latched))
        static = [topic.name for topic in self.topics if is_static_topic(topic.name)]
        self._earlier_static = [
            (message, reader.topics[message.topic].schema)
            for reader in earlier
            for message in reader.messages(static)
        ]
        stored = {message.id for message in recording.decoded(topics.MARKS)}
        self._filed = [mark for mark in recording.marks() if mark.id not in stored]
        if self._filed and topics.MARKS.name not in self._reader.topics:
            self.topics.append(topics.MARKS)
        self.start_ns = self._start_ns()

    def messages(self) -> Iterator[Message]:
        """The messages unchanged (from ROS 1, as CDR), timed on the bag's own timeline.

        A split that is played alone begins with the static transforms of the splits before it.
        """
        played = {topic.name for topic in self.topics}
        schemas = {
            name: info.schema for name, info in self._reader.topics.items() if name in played
        }
        offset_ns = self._recording.receive_clock.offset_ns
        time_ns = 0
        for message, schema in self._earlier_static if self._reader.span else ():
            with suppress(MalformedError):
                first_ns = self._recording.decoder.bag_span[0] - offset_ns
                yield Message(message.topic, first_ns, schema.to_cdr(message.data))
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
            _, first = next(self._recording.decoder.blocks([name]), (name, EMPTY))
            known = {
                c
                for c, values in zip(first.columns, first.values.T, strict=True)
                if np.isfinite(values).any()
            }
            unseen = set(channel.joints or ()) - {column.partition(".")[2] for column in known}
            # A command that may pause need not name every joint, as long as it names one.
            if (
                unseen
                and channel.topic in self._reader.topics
                and not (channel.may_pause and known)
            ):
                self._check_joints(name, channel)

    def _check_joints(self, name: str, channel: Channel) -> None:
        """Raise ``ChannelError`` if no message has one of the channel's ``joints``."""
        topic = channel.topic
        decoder = Decoder(name, replace(channel, joints=None), self._reader.topics[topic].schema)
        seen: set[str] = set()
        for stretch in self._reader.stretches([topic]):
            times, bodies = stretch[topic]
            seen = {column.partition(".")[2] for column in decoder.decode(bodies, times).columns}
            if seen >= set(channel.joints or ()):
                return
        absent = [joint for joint in channel.joints or () if joint not in seen]
        if not all(map(str.isdigit, seen)):  # Digits stand in for absent names.
            raise ChannelError(
                f"Channel '{name}': {topic} has no joint '{absent[0]}'. "
                f"{choices(absent[0], sorted(seen))}"
            )


def _check_publishable(name: str, info: TopicInfo) -> None:
    check_topic(name)
    if info.serialization not in ("cdr", "ros1"):
        raise ChannelError(f"It is serialised as '{info.serialization}'.")
    message_class(info.schema.msgtype)
    installed = installed_schema(info.schema.msgtype)
    if info.schema.text and installed.text and installed.wire_shape() != info.schema.wire_shape():
        raise ChannelError(f"The bag's {installed.msgtype} differs from the installed one.")
