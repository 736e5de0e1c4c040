"""Wrenches that share a message, each with its own stamp."""

from collections.abc import Sequence

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.columns import WRENCH_COLUMNS
from contact_rig.messages.field_path import object_at
from contact_rig.messages.layout import MAX_VALUES
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import WRENCH_BLOCK
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND

_DAMAGED = np.zeros(1, np.int64), np.full((1, len(WRENCH_COLUMNS)), np.nan)
_LATEST_NS = 2**31 * SECOND  # What a header can hold.


def encode_block(stamps_ns: Times, values: Floats, frame_id: str = "") -> bytes:
    """A serialised ``WrenchBlock`` of (N,) stamps and (N, 6) values, where N is not 0."""
    first = header(stamps_ns[0], frame_id)
    return encode(WRENCH_BLOCK, header=first, stamps_ns=stamps_ns, values=values.ravel())


class WrenchBlockDecoder(RowDecoder):
    """Gives one row for each sample of a block, and one for a damaged block."""

    def __init__(self, schema: Schema, field: str | None) -> None:
        self._schema = schema
        self._field = field
        self._is_checked = False

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        if not self._is_checked and (field := self._schema.lacks(WRENCH_BLOCK)):
            raise ChannelError(f"its definition of {WRENCH_BLOCK} lacks or changes '{field}'.")
        self._is_checked = True
        parts = [_unpack(self._schema, self._field, data) for data in messages]
        stamps = np.concatenate([np.empty(0, np.int64), *(stamps for stamps, _ in parts)])
        values = np.concatenate(
            [np.empty((0, len(WRENCH_COLUMNS))), *(values for _, values in parts)]
        )
        repeated = np.repeat(received, [len(stamps) for stamps, _ in parts])
        self.malformed += sum(part is _DAMAGED for part in parts)
        return Samples(stamps, stamps, repeated, values, WRENCH_COLUMNS)


def _unpack(schema: Schema, field: str | None, data: bytes) -> tuple[Times, Floats]:
    try:
        block = object_at(schema.decode(data), field)
    except MalformedError:
        return _DAMAGED
    stamps, values = block.stamps_ns, block.values
    possible = not len(stamps) or -_LATEST_NS <= stamps.min() <= stamps.max() < _LATEST_NS
    whole = len(values) == len(WRENCH_COLUMNS) * len(stamps) <= MAX_VALUES
    return (stamps, values.reshape(-1, len(WRENCH_COLUMNS))) if possible and whole else _DAMAGED
