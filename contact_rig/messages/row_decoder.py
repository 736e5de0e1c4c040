"""The interface that the decoder of every quantity has, and what it may know of other topics.

A *row* is one sample: a stamp, a receive time and a value for each column. Most decoders give one
row for each message. A block of wrenches gives several, and a trajectory gives rows as time passes.
"""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contact_rig.messages.frame_tree import FrameTree
from contact_rig.messages.measured_joints import FindOwnerJoints
from contact_rig.messages.schema import Schema
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import message_types
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND

# A leading header's stamp comes after four bytes: CDR's preamble, or the header's `seq` in ROS 1.
_STAMP_OFFSET = 4
_LITTLE_ENDIAN_STAMP = struct.Struct("<iI")
_BIG_ENDIAN_STAMP = struct.Struct(">iI")


@dataclass(frozen=True)
class DecoderContext:
    """What some decoders need from other topics. The code that reads the topics fills it in.

    The defaults know nothing of other topics.

    Attributes:
        clock: Converts receive times to the rig's clock, on which trajectories and timeouts run.
        owner_joints: Returns the joints of the channel that ``of`` names, or None if there is no
            such channel. It is called only for numbers that come without names, and for jogs.
        frames: For a pose from ``/tf``, what is known of the tree of frames.
        positions_before: Takes a command's joints and a receive time in nanoseconds. Returns the
            position of each joint that was measured just before then. It is called only to find
            the way to a trajectory's first point.
    """

    clock: ReceiveClock = field(default_factory=ReceiveClock)
    owner_joints: FindOwnerJoints = lambda: None
    frames: FrameTree | None = None
    positions_before: Callable[[Sequence[str], int], dict[str, float]] = lambda joints, time_ns: {}


class RowDecoder(ABC):
    """Turns one channel's messages into rows. A subclass needs only ``decode``.

    The rows must not depend on how the messages are divided into blocks. The other members are
    for decoders whose rows depend on earlier messages, or on time passing.

    Attributes:
        malformed: How many messages were damaged so far.
        follows_clock: Whether rows also come from time passing, with no new message.
    """

    malformed = 0
    follows_clock = False

    @abstractmethod
    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Decode the next block of messages.

        Args:
            messages: The next N messages on the channel's topic. There may be none.
            receive_ns: (N,) when each was received, in order.
            until_ns: No message that is still to come was received before this time.

        Returns:
            The next rows, in order of receive time, with their raw stamps as ``time_ns``.

        Raises:
            ChannelError: The messages can never suit the channel. ``Decoder`` puts the channel's
                name before the text, which therefore reads like "its field has 7 numbers".
            NotKnownYet: The context still lacks something. The same messages must be given again.
        """

    def preview(self, messages: Sequence[bytes], receive_ns: Times) -> None:  # noqa: B027
        """See each message once as it arrives, even while ``decode`` is waiting for its context."""

    def skip(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> None:
        """Take in messages as ``decode`` does, only for their effect on later rows."""
        self.decode(messages, receive_ns, until_ns)

    @property
    def memory_ns(self) -> int:
        """The least stretch of the past that a read from the middle of a bag must ``skip``.

        It is 0 if a row depends only on its own message.
        """
        return 0

    @property
    def is_caught_up(self) -> bool:
        """Whether enough was skipped, so that still earlier messages could not change a row."""
        return True


def payload_samples(
    schema: Schema, messages: list[bytes], receive_ns: Times, payloads: list[Any]
) -> Samples:
    """Make the rows of a quantity that has no columns, such as pictures or sound.

    Args:
        schema: The messages' type, which must start with a header unless it is AudioData.
        messages: N messages. Only their stamps are read.
        receive_ns: (N,) when each was received.
        payloads: The ``Picture`` or ``Sound`` of each.
    """
    stamps_ns = np.array([_leading_stamp_ns(schema, data) for data in messages], np.int64)
    no_values = np.empty((len(messages), 0))
    return Samples(stamps_ns, stamps_ns, receive_ns, no_values, payloads=tuple(payloads))


def _leading_stamp_ns(schema: Schema, data: bytes) -> int:
    """Read the stamp at the start of a message, and nothing else. 0 if there is none."""
    is_too_short = len(data) < _STAMP_OFFSET + _LITTLE_ENDIAN_STAMP.size
    if is_too_short or schema.msgtype == message_types.AUDIO_DATA:
        return 0
    is_little_endian = schema.is_ros1 or data[1] == 1
    stamp_format = _LITTLE_ENDIAN_STAMP if is_little_endian else _BIG_ENDIAN_STAMP
    sec, nanosec = stamp_format.unpack_from(data, _STAMP_OFFSET)
    return int(sec * SECOND + nanosec)
