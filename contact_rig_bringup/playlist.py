"""What a replay publishes from a bag.

A replay plays every topic that this environment can publish. Of contact_rig's own topics it plays
only the operator's labels, because the nodes derive the others anew. It also adds two things that
the bag itself may lack:

- the static transforms of earlier splits, when one split of a bag is played alone;
- the marks that only the session's label file holds, because a crash kept them from the bag.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError, ConfigError, choices
from contact_rig.marks import Mark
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

_LABEL_TOPICS = (topics.EPISODES.name, topics.MARKS.name)


class Playlist:
    """The topics and the messages of one replay.

    Args:
        bag: The bag or the session to play.
        rig: A rig whose channels must all be playable. Without one, any topic may be skipped.

    Attributes:
        rig: That rig, or else the recording's own.
        session: The description of the session, if the bag is one of ours.
        topics: The topics that are played.
        skipped: The topics that cannot be published here, each with the reason.
        start_ns: The time of the first message, on the bag's timeline.

    Raises:
        ChannelError: If a channel of ``rig`` does not fit the bag, or cannot be published.
        BagError: If the bag has nothing that can be played.
        SetupError: If ROS 2 is not available.
    """

    def __init__(self, bag: Path, rig: Rig | None = None) -> None:
        self._recording = Recording(bag, rig)
        self.rig = self._recording.rig
        self.session = self._recording.session
        self._reader = self._recording.reader
        earlier_readers = [Reader(file) for file in earlier_splits(self._reader.path)]
        required_channels = rig.channels if rig else {}
        for name, channel in required_channels.items():
            self._check_channel(name, channel)

        require_ros()
        self.topics: list[Topic] = []
        self.skipped: dict[str, str] = {}
        self._choose_topics(earlier_readers, list(required_channels.values()))

        static_topics = [topic.name for topic in self.topics if is_static_topic(topic.name)]
        self._earlier_transforms = [
            (message, reader.topics[message.topic].schema)
            for reader in earlier_readers
            for message in reader.messages(static_topics)
        ]
        self._marks_not_in_bag = self._find_marks_not_in_bag()
        if self._marks_not_in_bag and topics.MARKS.name not in self._reader.topics:
            self.topics.append(topics.MARKS)
        self.start_ns = self._first_time_ns()

    def messages(self) -> Iterator[Message]:
        """Yield the messages in the order of the bag, with their times on the bag's timeline.

        The data is unchanged, except that ROS 1 messages are converted to CDR. A damaged ROS 1
        message cannot be converted, and is left out.
        """
        played = {topic.name for topic in self.topics}
        schemas = {
            name: info.schema for name, info in self._reader.topics.items() if name in played
        }
        # A bag that was itself recorded from a replay has its stamps this far behind its receipts.
        offset_ns = self._recording.receive_clock.offset_ns

        if self._reader.span:
            for message, schema in self._earlier_transforms:
                with suppress(MalformedError):
                    first_ns = self._recording.decoder.bag_span[0] - offset_ns
                    yield Message(message.topic, first_ns, schema.to_cdr(message.data))

        last_receive_ns = 0
        for topic, receive_ns, data in self._reader.messages(schemas):
            last_receive_ns = receive_ns
            with suppress(MalformedError):
                yield Message(topic, receive_ns - offset_ns, schemas[topic].to_cdr(data))

        if last_receive_ns:
            for mark in self._marks_not_in_bag:
                yield Message(topics.MARKS.name, last_receive_ns - offset_ns, mark.encode())

    def _choose_topics(self, earlier_readers: list[Reader], required: list[Channel]) -> None:
        """Fill ``topics`` and ``skipped``. Raise if a topic of a required channel is unplayable."""
        available = {
            name: info
            for reader in earlier_readers
            for name, info in reader.topics.items()
            if is_static_topic(name)
        }
        available |= self._reader.topics
        required_topics = {channel.topic for channel in required}
        required_topics |= {channel.static_topic for channel in required if channel.static_topic}
        # A latched command would reach a controller that starts long after it was played.
        never_latched = {channel.topic for channel in (*required, *self.rig.commands.values())}

        for name, info in available.items():
            if name.startswith(topics.PREFIX) and name not in _LABEL_TOPICS:
                continue
            try:
                _check_publishable(name, info)
            except (ChannelError, ConfigError) as error:
                if name in required_topics:
                    raise ChannelError(f"Cannot replay {name}. {error}") from error
                self.skipped[name] = str(error)
            else:
                latched = is_static_topic(name) or (info.latched and name not in never_latched)
                self.topics.append(Topic(name, info.schema.msgtype, latched))

    def _find_marks_not_in_bag(self) -> list[Mark]:
        ids_in_bag = {message.id for message in self._recording.decoded(topics.MARKS)}
        return [mark for mark in self._recording.marks() if mark.id not in ids_in_bag]

    def _first_time_ns(self) -> int:
        first = next(self.messages(), None)
        if first is None:
            reasons = "".join(f" {name}: {reason}" for name, reason in self.skipped.items())
            raise BagError(f"{self._reader.path} has no message that can be replayed.{reasons}")
        return first.time_ns

    def _check_channel(self, name: str, channel: Channel) -> None:
        """Decode a channel's first messages, so that one that does not fit is refused at once."""
        _, first_block = next(self._recording.decoder.blocks([name]), (name, EMPTY))
        filled_columns = [
            column
            for column, values in zip(first_block.columns, first_block.values.T, strict=True)
            if np.isfinite(values).any()
        ]
        missing_joints = set(channel.joints or ()) - _joint_names(filled_columns)
        if not missing_joints or channel.topic not in self._reader.topics:
            return
        # A command that may pause need not name every joint, as long as it names one.
        if channel.may_pause and filled_columns:
            return
        self._check_joints_appear(name, channel)

    def _check_joints_appear(self, name: str, channel: Channel) -> None:
        """Search the whole bag for a channel's joints. Raise ``ChannelError`` if one is absent."""
        topic = channel.topic
        wanted = channel.joints or ()
        # Without a list of joints, a decoder keeps a column for each joint that it has met so far.
        decoder = Decoder(name, replace(channel, joints=None), self._reader.topics[topic].schema)
        seen: set[str] = set()
        for stretch in self._reader.stretches([topic]):
            times, bodies = stretch[topic]
            seen = _joint_names(decoder.decode(bodies, times).columns)
            if seen.issuperset(wanted):
                return
        if all(joint.isdigit() for joint in seen):
            return  # The messages name no joints, so the decoder has numbered them.
        absent = next(joint for joint in wanted if joint not in seen)
        raise ChannelError(
            f"Channel '{name}': {topic} has no joint '{absent}'. {choices(absent, sorted(seen))}"
        )


def _joint_names(columns: Iterable[str]) -> set[str]:
    """Return the joints that columns such as ``position.elbow`` belong to."""
    return {column.partition(".")[2] for column in columns}


def _check_publishable(name: str, info: TopicInfo) -> None:
    """Raise ``ConfigError`` or ``ChannelError``, with the reason, if a topic cannot be played."""
    check_topic(name)
    if info.serialization not in ("cdr", "ros1"):
        raise ChannelError(f"It is serialised as '{info.serialization}'.")
    message_class(info.schema.msgtype)  # It raises if the type is not installed.
    installed = installed_schema(info.schema.msgtype)
    can_compare = info.schema.text and installed.text
    if can_compare and installed.wire_shape() != info.schema.wire_shape():
        raise ChannelError(f"The bag's {installed.msgtype} differs from the installed one.")
