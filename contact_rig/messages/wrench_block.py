"""Write and read ``WrenchBlock``: several wrenches in one message, each with its own stamp.

A fast sensor can publish its samples in blocks, and so needs far fewer messages. Decoding a block
gives the same stamps and values as one WrenchStamped for each sample would.
"""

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
from contact_rig.units import STAMP_LIMIT_NS

_COLUMN_COUNT = len(WRENCH_COLUMNS)


def encode_block(stamps_ns: Times, values: Floats, frame_id: str = "") -> bytes:
    """Serialise wrenches as one ``WrenchBlock``, whose header has the first one's stamp.

    Args:
        stamps_ns: (N,) their stamps. N must not be 0.
        values: (N, 6) force in N, and then torque in N m.
        frame_id: The frame that they are in.
    """
    return encode(
        WRENCH_BLOCK,
        header=header(stamps_ns[0], frame_id),
        stamps_ns=stamps_ns,
        values=values.ravel(),
    )


class WrenchBlockDecoder(RowDecoder):
    """Decodes ``WrenchBlock`` messages.

    Args:
        schema: The messages' type.
        field: The path to the block, if it is nested in another message.
    """

    def __init__(self, schema: Schema, field: str | None) -> None:
        self._schema = schema
        self._field = field
        self._is_definition_checked = False

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return a row for each wrench, with the receive time of its block.

        A damaged block gives one row of NaN with no stamp.
        """
        self._check_definition()
        # The empty arrays give the result its shape when there are no messages.
        stamp_parts: list[Times] = [np.empty(0, np.int64)]
        value_parts: list[Floats] = [np.empty((0, _COLUMN_COUNT))]
        row_counts = []
        for data in messages:
            try:
                stamps_ns, values = self._read_block(data)
            except MalformedError:
                self.malformed += 1
                stamps_ns = np.zeros(1, np.int64)
                values = np.full((1, _COLUMN_COUNT), np.nan)
            stamp_parts.append(stamps_ns)
            value_parts.append(values)
            row_counts.append(len(stamps_ns))
        stamps_ns = np.concatenate(stamp_parts)
        values = np.concatenate(value_parts)
        row_receive_ns = np.repeat(receive_ns, row_counts)
        return Samples(stamps_ns, stamps_ns, row_receive_ns, values, WRENCH_COLUMNS)

    def _check_definition(self) -> None:
        if self._is_definition_checked:
            return
        if field := self._schema.first_differing_field(WRENCH_BLOCK):
            raise ChannelError(f"its definition of {WRENCH_BLOCK} lacks or changes '{field}'.")
        self._is_definition_checked = True

    def _read_block(self, data: bytes) -> tuple[Times, Floats]:
        """Return a block's (K,) stamps and (K, 6) values, or raise ``MalformedError``."""
        block = object_at(self._schema.decode(data), self._field)
        stamps_ns = block.stamps_ns
        values = block.values
        if len(values) != _COLUMN_COUNT * len(stamps_ns) or len(values) > MAX_VALUES:
            raise MalformedError("A block of wrenches is too long, or has not six values a stamp.")
        if len(stamps_ns) and (
            stamps_ns.min() < -STAMP_LIMIT_NS or stamps_ns.max() >= STAMP_LIMIT_NS
        ):
            raise MalformedError("A block of wrenches has an impossible stamp.")
        return stamps_ns, values.reshape(-1, _COLUMN_COUNT)
