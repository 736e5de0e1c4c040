"""Guess a rig from a bag's topics and types."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError, ConfigError
from contact_rig.messages.hands import KEYPOINTS, SIDES
from contact_rig.rig import Channel, Kind, Rig, kinds, message_types
from contact_rig_data.bags import Reader

_MAX_TAXEL_CELLS = 1024
_FIRST_MESSAGES = 1000
_HINTS: dict[Kind, str] = {
    "joint_command": "command|cmd|desired|target",
    "external_torque": "external",
    "gripper": "gripper",
    "depth": "depth",
    "tactile_image": "gelsight|digit|tactile",
    "object_pose": "object",
    "hand": "hand",
}
# Types too general to mean anything without a hint in the topic's name.
_NEED_HINT = (
    message_types.FLOAT32,
    message_types.FLOAT32_ARRAY,
    message_types.FLOAT64_ARRAY,
    message_types.FLOAT64,
    message_types.POSE_ARRAY,
)


def infer_rig(reader: Reader) -> Rig:
    """A rig with a channel for each topic that one of the kinds accepts. It may have none."""
    channels: dict[str, Channel] = {}
    for topic, info in sorted(reader.topics.items()):
        if topic.startswith(topics.PREFIX) or info.serialization not in ("cdr", "ros1"):
            continue
        for kind in _kinds(reader, topic):
            for side in _shared_sides(reader, topic):
                name = re.sub(r"\W+", "_", f"{topic}/{side}".strip("/"))
                while name in channels:
                    name += "_command" if kind == "joint_command" else "_"
                with suppress(ConfigError):  # Not a name that ROS 2 allows.
                    channels[name] = Channel(kind, topic, hand=side)
    return Rig(reader.path.resolve().stem, channels)


def first_messages(reader: Reader, topic: str, count: int = _FIRST_MESSAGES) -> Iterator[Any]:
    """Those among a topic's first ``count`` messages that can be decoded, as objects."""
    for message in islice(reader.messages([topic]), count):
        with suppress(ChannelError):
            yield reader.topics[topic].schema.decode(message.data)


def _kinds(reader: Reader, topic: str) -> Iterator[Kind]:
    msgtype = reader.topics[topic].schema.msgtype
    accepting = [
        kind for kind, types in kinds.ACCEPTS.items() if msgtype in types and kind != "signal"
    ]
    hinted = [k for k in accepting if k in _HINTS and re.search(_HINTS[k], topic, re.IGNORECASE)]
    if msgtype == message_types.TF:
        return
    if msgtype == message_types.CONTROLLER_STATE:
        yield from accepting
    elif msgtype in (message_types.IMAGE, message_types.COMPRESSED_IMAGE):
        yield _image_kind(reader, topic) or (hinted[0] if hinted else "camera")
    elif msgtype == message_types.POSE_ARRAY and (size := _pose_count(reader, topic)):
        yield from accepting if size == KEYPOINTS else ()
    elif msgtype in _NEED_HINT:
        yield from hinted
    elif not msgtype.startswith("audio_common_msgs"):  # They do not say whether they hold PCM.
        yield from (hinted or accepting)[:1]


def _pose_count(reader: Reader, topic: str) -> int:
    return next((len(m.poses) for m in first_messages(reader, topic) if m.poses), 0)


def _shared_sides(reader: Reader, topic: str) -> tuple[str, ...]:
    """A topic that carries both hands is two channels."""
    if reader.topics[topic].schema.msgtype not in (message_types.HAND, message_types.HAND_2D):
        return ("",)
    named = {message.side.lower() for message in first_messages(reader, topic)}
    return SIDES if named.issuperset(SIDES) else ("",)


def _image_kind(reader: Reader, topic: str) -> Kind | None:
    """What the first raw image's size and encoding give away."""
    schema = reader.topics[topic].schema
    first = next(reader.messages([topic]), None) if schema.msgtype == message_types.IMAGE else None
    if first is None:
        return None
    try:
        image = schema.decode(first.data)
    except ChannelError:
        return None
    numeric = re.fullmatch(r"\d+[USF]C[13]|mono16", image.encoding)
    if numeric and 0 < image.height * image.width <= _MAX_TAXEL_CELLS:
        return "tactile"
    return "depth" if image.encoding in ("16UC1", "32FC1") else None
