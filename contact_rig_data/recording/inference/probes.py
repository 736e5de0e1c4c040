"""Questions that a topic's first messages answer, so that the rest of the bag need not be read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.hands import SIDES
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel, Kind, message_types
from contact_rig_data.bags import Reader

# A topic's first messages may be empty, as before a tracker has found a hand. This many are
# searched for one that tells. Chosen by judgement.
_PROBED_MESSAGES = 1000
# A numeric image with more cells than this is a picture, and no pad of taxels. Chosen by judgement.
_MAX_TAXELS = 1024

_NUMERIC_ENCODING = re.compile(r"\d+[USF]C[13]|mono16")
_DEPTH_ENCODINGS = ("16UC1", "32FC1")


def first_messages(reader: Reader, topic: str, count: int = _PROBED_MESSAGES) -> Iterator[Any]:
    """Yield a topic's first ``count`` messages as objects, except those that cannot be decoded."""
    for message in islice(reader.messages([topic]), count):
        with suppress(ChannelError):
            yield reader.topics[topic].schema.decode(message.data)


def raw_image_kind(reader: Reader, topic: str) -> Kind | None:
    """Return ``tactile`` or ``depth`` if the first raw image's size and encoding show it."""
    if reader.topics[topic].schema.msgtype != message_types.IMAGE:
        return None
    image = next(first_messages(reader, topic, count=1), None)
    if image is None:
        return None
    is_numeric = _NUMERIC_ENCODING.fullmatch(image.encoding)
    if is_numeric and 0 < image.height * image.width <= _MAX_TAXELS:
        return "tactile"
    return "depth" if image.encoding in _DEPTH_ENCODINGS else None


def pose_count(reader: Reader, topic: str) -> int:
    """Return the number of poses in the first PoseArray that has any, or else 0."""
    for message in first_messages(reader, topic):
        if message.poses:
            return len(message.poses)
    return 0


def has_both_hands(reader: Reader, topic: str) -> bool:
    """Return whether a topic carries the keypoints of both a left and a right hand."""
    if reader.topics[topic].schema.msgtype not in (message_types.HAND, message_types.HAND_2D):
        return False
    sides = {message.side.lower() for message in first_messages(reader, topic)}
    return sides.issuperset(SIDES)


def nameless_joint_count(reader: Reader, topic: str) -> int:
    """Return how many joints a plain array, a number or a trajectory point is for, or else 0."""
    fields = ("data", "positions", "velocities", "effort")
    for message in first_messages(reader, topic):
        count = max(int(np.size(getattr(message, field, ()))) for field in fields)
        if count:
            return count
    return 0


def decoding_problem(reader: Reader, channel: Channel) -> str:
    """Return why a channel of numbers cannot read its topic's first message, or an empty string.

    Damage to the bag or to its definitions does not count, and nor does an unsupported encoding.
    Leaving the channel out would hide those, whereas whatever reads it will report them.
    """
    schema = reader.topics[channel.topic].schema
    if channel.spec.form != "numbers" or not _has_definition(schema):
        return ""
    try:
        decoder = Decoder(channel.topic, channel, schema)
        message = next(reader.messages([channel.topic]), None)
        if message is not None and not schema.why_unsupported(message.data):
            decoder.decode([message.data], [message.time_ns])
    except ChannelError as error:
        return str(error.__cause__ or error)
    except BagError:
        return ""
    return ""


def _has_definition(schema: Schema) -> bool:
    try:
        return schema.msgtype in schema.types.fielddefs
    except ChannelError:
        return False
