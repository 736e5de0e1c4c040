"""Serialised messages of one channel to ``Samples``, the same way live and offline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet
from contact_rig.messages.quantities import DECODERS
from contact_rig.messages.row_decoder import Context, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.timeout import StopOnTimeout
from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Samples, Times
from contact_rig.units import from_ms

# The most messages that wait for something from another topic. It is ten seconds at 1 kHz.
_MAX_WAITING = 10_000


class Decoder:
    """Decodes one channel. ``time_ns`` of the result is the raw stamp, until a timeline places it.

    A damaged message becomes a row of NaN with no stamp, and is counted in ``malformed``.
    Messages that can never suit the channel raise ``ChannelError``.

    Alone it knows no other topic: numbers without names are named by their index, and poses from
    ``/tf`` lack the static links. ``contact_rig_data.bag_decoder`` supplies the ``context`` for a
    bag, and ``contact_rig.ros.feed`` for a live rig.

    Attributes:
        waiting_for: Why messages are being held back, as a sentence; empty if none are.
    """

    def __init__(
        self, name: str, channel: Channel, schema: Schema, context: Context | None = None
    ) -> None:
        channel.check_type(name, schema.msgtype)
        self._name = name
        self._channel = channel
        self._schema = schema
        self._has_begun = False
        self._waiting: list[bytes] = []
        self._waiting_ns: list[int] = []
        self.waiting_for = ""
        context = context or Context()
        with self._naming_errors():
            self._rows: RowDecoder = DECODERS[channel.spec.quantity](channel, schema, context)
        if channel.timeout_ms:
            timeout_ns = from_ms(channel.timeout_ms)
            self._rows = StopOnTimeout(self._rows, timeout_ns, context.clock, channel.joints)

    @property
    def malformed(self) -> int:
        """How many messages were damaged."""
        return self._rows.malformed

    @property
    def follows_clock(self) -> bool:
        """Whether ``decode`` may give rows without a new message, as time passes."""
        return self._rows.follows_clock or bool(self._waiting)

    @property
    def memory_ns(self) -> int:
        """How much of the past a read from the middle must ``skip`` through, at the least."""
        with self._naming_errors():
            return self._rows.memory_ns

    @property
    def is_caught_up(self) -> bool:
        """Whether it has had enough of the past to give the rows of a read from the start."""
        return self._rows.is_caught_up

    def decode(
        self, messages: Sequence[bytes], receive_ns: Sequence[int] | Times, until_ns: int = 0
    ) -> Samples:
        """The next rows: mostly one for each message, less those of other joints, hands or objects.

        Args:
            messages: The next messages on the channel's topic.
            receive_ns: When each was received, in order.
            until_ns: No message that is still to come was received before this. A trajectory or a
                timeout gives its rows up to that time, or else up to the last message.
        """
        received = np.array(receive_ns, np.int64)
        with self._naming_errors():
            self._check_encoding(messages)
            self._rows.preview(messages, received)
            if self._waiting:
                messages = [*self._waiting, *messages]
                received = np.concatenate([np.array(self._waiting_ns, np.int64), received])
            self._waiting = []
            self.waiting_for = ""
            try:
                samples = self._rows.decode(messages, received, until_ns)
            except NotKnownYet as reason:
                self._waiting = list(messages)[-_MAX_WAITING:]
                self._waiting_ns = received[-_MAX_WAITING:].tolist()
                self.waiting_for = str(reason)
                return EMPTY
        if self._channel.sign == -1:
            return replace(samples, values=0.0 - samples.values)  # Unlike -x, this keeps 0 as 0.
        return samples

    def skip(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> None:
        """As ``decode``, for messages whose own rows are not wanted."""
        with self._naming_errors():
            self._check_encoding(messages)
            self._rows.skip(messages, receive_ns, until_ns)

    def _check_encoding(self, messages: Sequence[bytes]) -> None:
        """Only the first message is asked. A later one that differs from the rest is damaged."""
        if not self._has_begun and len(messages):
            if reason := self._schema.unsupported(messages[0]):
                raise ChannelError(reason)
            self._has_begun = True

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ChannelError as error:
            raise named_error(self._name, self._channel, error) from error


def named_error(name: str, channel: Channel, cause: object) -> ChannelError:
    """An error that says which channel ``cause`` is about."""
    return ChannelError(f"Channel '{name}' ({channel.topic}): {cause}")
