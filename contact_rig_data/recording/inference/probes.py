"""Small questions that a topic's first messages answer."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel
from contact_rig_data.bags import Reader

_FIRST_MESSAGES = 1000


def first_messages(reader: Reader, topic: str, count: int = _FIRST_MESSAGES) -> Iterator[Any]:
    """Those among a topic's first ``count`` messages that can be decoded, as objects."""
    for message in islice(reader.messages([topic]), count):
        with suppress(ChannelError):
            yield reader.topics[topic].schema.decode(message.data)


def decoding_problem(reader: Reader, channel: Channel) -> str:
    """Why a channel of numbers cannot read its topic's first message; empty if it can.

    Damage to the bag or to its definitions is not the channel's problem, and is not to be hidden.
    Nor is an encoding that is unsupported. Whatever reads the channel will report it.
    """
    schema = reader.topics[channel.topic].schema
    if channel.spec.form != "numbers" or not _is_defined(schema):
        return ""
    try:
        decoder = Decoder(channel.topic, channel, schema)
        for message in islice(reader.messages([channel.topic]), 1):
            if schema.why_unsupported(message.data):
                return ""
            decoder.decode([message.data], [message.time_ns])
    except ChannelError as error:
        return str(error.__cause__ or error)
    except BagError:
        return ""
    return ""


def _is_defined(schema: Schema) -> bool:
    try:
        return schema.msgtype in schema.types.fielddefs
    except ChannelError:
        return False
