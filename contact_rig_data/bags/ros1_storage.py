"""One ROS 1 bag."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader

from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig_data.bags.batch import Batch, to_batches
from contact_rig_data.bags.storage import TopicInfo, add_topic


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


class Ros1Storage:
    """Topic names gain the leading slash that ROS 1 lets a recorder omit."""

    truncated = False
    damaged = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        self.topics: dict[str, TopicInfo] = {}
        with Reader(path) as reader:
            for link in reader.connections:
                schema = Schema(link.msgtype, link.msgdef.data, "ros1msg")
                latched = bool(getattr(link.ext, "latching", False))
                info = TopicInfo(schema, link.msgcount, latched, "ros1")
                add_topic(self.topics, _absolute(link.topic), info)
            # rosbags gives an end that lies one nanosecond past the last message.
            self.span = (reader.start_time, reader.end_time - 1) if reader.message_count else None

    def batches(self, topics: Collection[str], from_ns: int) -> Iterator[Batch]:
        """The messages on ``topics``, in order of receive time."""
        return to_batches(self._messages(topics, from_ns))

    def _messages(self, topics: Collection[str], from_ns: int) -> Iterator[Message]:
        with Reader(self._path) as reader:
            links = [link for link in reader.connections if _absolute(link.topic) in topics]
            for link, time_ns, data in reader.messages(links, from_ns) if links else ():
                yield Message(_absolute(link.topic), time_ns, data)
