"""Serialised messages of one channel to ``Samples``, the same way live and offline."""

import struct
from collections.abc import Sequence

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.sound import Sound
from contact_rig.messages.table import Tabulator
from contact_rig.messages.wrench_block import check_definition, decode_blocks
from contact_rig.rig import IMAGE_KINDS, Channel
from contact_rig.rig.message_types import WRENCH_BLOCK
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND

_NO_SOUND = Sound(1, np.empty((0, 1)))


class Decoder:
    """Decodes one channel. ``time_ns`` of the result is the raw stamp, until a timeline places it.

    A damaged message becomes a row of NaN with no stamp, and is counted in ``malformed``.
    Messages that can never suit the channel raise ``ChannelError``.
    """

    def __init__(self, name: str, channel: Channel, schema: Schema) -> None:
        channel.check_type(name, schema.msgtype)
        self._name, self._channel, self._schema = name, channel, schema
        self._tabulator = Tabulator(channel, schema)
        self.malformed, self._checked = 0, False
        self._rows = self._payloads if channel.kind in (*IMAGE_KINDS, "audio") else self._numbers
        if channel.kind == "wrench" and schema.msgtype == WRENCH_BLOCK:
            self._rows = self._wrench_blocks

    def decode(self, messages: Sequence[bytes], receive_ns: Sequence[int] | Times) -> Samples:
        """One row for each message, or for each sample of a ``WrenchBlock``.

        Messages of other joints, hands or objects than the channel's own are left out.
        """
        try:
            return self._rows(messages, np.array(receive_ns, np.int64))
        except ChannelError as error:
            raise ChannelError(
                f"Channel '{self._name}' ({self._channel.topic}): {error}"
            ) from error

    def _numbers(self, messages: Sequence[bytes], received: Times) -> Samples:
        stamps, values, own, malformed = self._tabulator.table(messages)
        self.malformed += malformed
        shape = self._tabulator.columns, self._tabulator.grid
        samples = Samples(stamps, stamps, received, values, *shape)
        return samples if own is None else samples[own]

    def _wrench_blocks(self, messages: Sequence[bytes], received: Times) -> Samples:
        if not self._checked:
            check_definition(self._schema)
            self._checked = True
        samples, malformed = decode_blocks(self._schema, messages, received)
        self.malformed += malformed
        return samples

    def _payloads(self, messages: Sequence[bytes], received: Times) -> Samples:
        bodies = list(messages)
        stamps = np.array([self._stamp(data) for data in bodies], np.int64)
        payloads = tuple(map(self._payload, bodies))
        return Samples(stamps, stamps, received, np.empty((len(bodies), 0)), payloads=payloads)

    def _payload(self, data: bytes) -> Picture | Sound:
        if self._channel.kind != "audio":
            return Picture(self._schema, data, self._channel.encoding)
        try:
            return Sound.from_message(self._schema.decode(data), self._channel.pcm)
        except MalformedError:
            self.malformed += 1
            return _NO_SOUND
        except (AttributeError, TypeError, ValueError) as error:
            raise ChannelError(f"its {self._schema.msgtype} has fields of other types.") from error

    def _stamp(self, data: bytes) -> int:
        """A leading header's stamp follows four bytes: CDR's preamble, or ROS 1's ``seq``."""
        if len(data) < 12 or self._schema.msgtype.endswith("/AudioData"):
            return 0
        little = self._schema.is_ros1 or data[1] == 1
        sec, nanosec = struct.unpack_from("<iI" if little else ">iI", data, 4)
        return int(sec * SECOND + nanosec)
