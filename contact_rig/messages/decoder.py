"""Decode one channel's serialised messages into ``Samples``, the same way live and offline.

``Decoder`` looks up the decoder for the channel's quantity in ``quantities.DECODERS``. Around it,
it does what is the same for every quantity. It checks the message type, applies the channel's
``timeout_ms`` and ``sign``, holds messages back while they need something from another topic, and
puts the channel's name into errors.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet
from contact_rig.messages.quantities import DECODERS
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.timeout import StopOnTimeout
from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Samples, Times
from contact_rig.units import from_ms

# The most messages that are held back for another topic; older ones are dropped. It is ten
# seconds at 1 kHz, and bounds the memory if that topic never comes.
_MAX_HELD_MESSAGES = 10_000


class Decoder:
    """Decodes the messages of one channel, block by block.

    Args:
        name: The channel's name, for errors.
        channel: Its entry in the rig file.
        schema: The type of the messages on its topic.
        context: What is known of other topics. Without it, numbers that have no names are named
            by their index, and poses from ``/tf`` lack the static links. ``BagDecoder`` in
            ``contact_rig_data`` supplies it for a bag, and ``contact_rig.ros`` for a live rig.

    Attributes:
        waiting_for: Why messages are being held back, as a sentence. Empty if none are.

    Raises:
        ChannelError: The channel's kind does not read this type of message.
    """

    def __init__(
        self, name: str, channel: Channel, schema: Schema, context: DecoderContext | None = None
    ) -> None:
        channel.check_type(name, schema.msgtype)
        self.waiting_for = ""
        self._name = name
        self._channel = channel
        self._schema = schema
        self._is_encoding_checked = False
        self._held_messages: list[bytes] = []
        self._held_receive_ns: list[int] = []
        context = context or DecoderContext()
        make_decoder = DECODERS[channel.spec.quantity]
        with self._naming_errors():
            self._row_decoder: RowDecoder = make_decoder(channel, schema, context)
        if channel.timeout_ms:
            self._row_decoder = StopOnTimeout(
                self._row_decoder, from_ms(channel.timeout_ms), context.clock, channel.joints
            )

    @property
    def malformed(self) -> int:
        """How many messages were damaged so far."""
        return self._row_decoder.malformed

    @property
    def follows_clock(self) -> bool:
        """Whether ``decode`` should be called even with no new message, as it may give rows."""
        return self._row_decoder.follows_clock or bool(self._held_messages)

    @property
    def memory_ns(self) -> int:
        """The least stretch of the past that a read from the middle of a bag must ``skip``."""
        with self._naming_errors():
            return self._row_decoder.memory_ns

    @property
    def is_caught_up(self) -> bool:
        """Whether enough was skipped to give the same rows as a read from the start would."""
        return self._row_decoder.is_caught_up

    def decode(
        self, messages: Sequence[bytes], receive_ns: Sequence[int] | Times, until_ns: int = 0
    ) -> Samples:
        """Decode the next block of messages.

        Args:
            messages: The next N messages on the channel's topic.
            receive_ns: (N,) when each was received, in order.
            until_ns: No message that is still to come was received before this time. A trajectory
                or a timeout gives its rows up to then, or else up to the last message.

        Returns:
            The next rows, usually one for each message. Their ``time_ns`` is the raw stamp, which
            is not yet on the rig's clock. Messages about other joints, hands or objects give no
            row. A damaged message is counted in ``malformed``, and in most kinds gives a row of
            NaN with no stamp.

        Raises:
            ChannelError: The messages can never suit the channel.
        """
        all_receive_ns = np.array(receive_ns, np.int64)
        with self._naming_errors():
            self._check_encoding(messages)
            self._row_decoder.preview(messages, all_receive_ns)
            if self._held_messages:
                messages = [*self._held_messages, *messages]
                held_receive_ns = np.array(self._held_receive_ns, np.int64)
                all_receive_ns = np.concatenate([held_receive_ns, all_receive_ns])
            self._held_messages = []
            self.waiting_for = ""
            try:
                samples = self._row_decoder.decode(messages, all_receive_ns, until_ns)
            except NotKnownYet as reason:
                self._held_messages = list(messages)[-_MAX_HELD_MESSAGES:]
                self._held_receive_ns = all_receive_ns[-_MAX_HELD_MESSAGES:].tolist()
                self.waiting_for = str(reason)
                return EMPTY
        if self._channel.sign == -1:
            # Subtracting keeps 0.0 as it is, where negating would give -0.0.
            return replace(samples, values=0.0 - samples.values)
        return samples

    def skip(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> None:
        """Take in messages as ``decode`` does, only for their effect on later rows."""
        with self._naming_errors():
            self._check_encoding(messages)
            self._row_decoder.skip(messages, receive_ns, until_ns)

    def _check_encoding(self, messages: Sequence[bytes]) -> None:
        """Refuse the channel if its first message has an unsupported encoding.

        A later message with such an encoding only counts as damaged.
        """
        if self._is_encoding_checked or not len(messages):
            return
        if reason := self._schema.why_unsupported(messages[0]):
            raise ChannelError(reason)
        self._is_encoding_checked = True

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Put the channel's name and topic before the text of any ``ChannelError``."""
        try:
            yield
        except ChannelError as error:
            raise named_error(self._name, self._channel, error) from error


def named_error(name: str, channel: Channel, cause: object) -> ChannelError:
    """Return an error that gives a channel's name and topic, followed by ``cause``."""
    return ChannelError(f"Channel '{name}' ({channel.topic}): {cause}")
