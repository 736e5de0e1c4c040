"""Decoders for pictures and sound, whose samples are payloads and have no columns."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.row_decoder import Context, RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.sound import Sound
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND

_NO_SOUND = Sound(1, np.empty((0, 1)))


class PictureDecoder(RowDecoder):
    """Gives a ``Picture`` for each message. Its pixels are decoded only when they are asked for."""

    def __init__(self, channel: Channel, schema: Schema, context: Context) -> None:
        self._channel = channel
        self._schema = schema

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        bodies = list(messages)
        pictures = [Picture(self._schema, data, self._channel.encoding) for data in bodies]
        return _with_payloads(self._schema, bodies, received, pictures)


class SoundDecoder(RowDecoder):
    """Gives a ``Sound`` for each message, which is empty if the message is damaged."""

    def __init__(self, channel: Channel, schema: Schema, context: Context) -> None:
        self._channel = channel
        self._schema = schema

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        bodies = list(messages)
        return _with_payloads(self._schema, bodies, received, list(map(self._sound, bodies)))

    def _sound(self, data: bytes) -> Sound:
        try:
            return Sound.from_message(self._schema.decode(data), self._channel.pcm)
        except MalformedError:
            self.malformed += 1
            return _NO_SOUND
        except (AttributeError, TypeError, ValueError) as error:
            raise ChannelError(f"its {self._schema.msgtype} has fields of other types.") from error


def _with_payloads(
    schema: Schema, bodies: list[bytes], received: Times, payloads: list[Any]
) -> Samples:
    stamps = np.array([_stamp(schema, data) for data in bodies], np.int64)
    return Samples(stamps, stamps, received, np.empty((len(bodies), 0)), payloads=tuple(payloads))


def _stamp(schema: Schema, data: bytes) -> int:
    """A leading header's stamp follows four bytes: CDR's preamble, or ROS 1's ``seq``."""
    if len(data) < 12 or schema.msgtype == message_types.AUDIO_DATA:
        return 0
    little = schema.is_ros1 or data[1] == 1
    sec, nanosec = struct.unpack_from("<iI" if little else ">iI", data, 4)
    return int(sec * SECOND + nanosec)
