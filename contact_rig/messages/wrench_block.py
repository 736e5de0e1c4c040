"""Wrenches that share a message, each with its own stamp."""

from collections.abc import Sequence

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.layout import MAX_VALUES
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import WRENCH_BLOCK
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND

_COLUMNS = tuple(f"{field}.{axis}" for field in ("force", "torque") for axis in "xyz")
_DAMAGED = np.zeros(1, np.int64), np.full((1, len(_COLUMNS)), np.nan)
_LATEST_NS = 2**31 * SECOND  # What a header can hold.


def encode_block(stamps_ns: Times, values: Floats, frame_id: str = "") -> bytes:
    """A serialised ``WrenchBlock`` of (N,) stamps and (N, 6) values, where N is not 0."""
    first = header(stamps_ns[0], frame_id)
    return encode(WRENCH_BLOCK, header=first, stamps_ns=stamps_ns, values=values.ravel())


def decode_blocks(
    schema: Schema, messages: Sequence[bytes], received: Times
) -> tuple[Samples, int]:
    """One row for each sample, and the number of damaged messages, which give one row each."""
    parts = [_unpack(schema, data) for data in messages]
    stamps = np.concatenate([np.empty(0, np.int64), *(stamps for stamps, _ in parts)])
    values = np.concatenate([np.empty((0, len(_COLUMNS))), *(values for _, values in parts)])
    repeated = np.repeat(received, [len(stamps) for stamps, _ in parts])
    damaged = sum(part is _DAMAGED for part in parts)
    return Samples(stamps, stamps, repeated, values, _COLUMNS), damaged


def check_definition(schema: Schema) -> None:
    """Raise ``ChannelError`` if a bag defines the type in a way that cannot be read as ours."""
    if field := schema.lacks():
        raise ChannelError(f"its definition of {schema.msgtype} lacks or changes '{field}'.")


def _unpack(schema: Schema, data: bytes) -> tuple[Times, Floats]:
    try:
        block = schema.decode(data)
    except MalformedError:
        return _DAMAGED
    stamps, values = block.stamps_ns, block.values
    possible = not len(stamps) or -_LATEST_NS <= stamps.min() <= stamps.max() < _LATEST_NS
    whole = len(values) == len(_COLUMNS) * len(stamps) <= MAX_VALUES
    return (stamps, values.reshape(-1, len(_COLUMNS))) if possible and whole else _DAMAGED
