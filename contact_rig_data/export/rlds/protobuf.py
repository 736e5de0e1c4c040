"""The little of protobuf's wire format that a ``tf.train.Example`` needs.

protobuf's own library holds a whole message in memory, and an Example is a whole episode.
"""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

# A varint has seven bits in each of up to ten bytes, the lowest first. The eighth bit of a byte
# says that another follows.
_SHIFTS = np.arange(0, 70, 7, dtype=np.uint64)
# The wire type of a field that is a length and then that many bytes.
_LENGTH_DELIMITED = 2
# A field's header is a tag of one byte and a length of up to ten.
_LONGEST_HEADER_BYTES = 11


def varints(values: Any) -> bytes:
    """Encode integers or booleans as int64 varints, one after another."""
    rest = np.asarray(values, np.int64).reshape(-1, 1).view(np.uint64)
    width = (int(rest.max(initial=1)).bit_length() + 6) // 7
    rest = rest >> _SHIFTS[:width]
    low_bits = rest.astype(np.uint8) & 127
    more_follow = (rest > 127).astype(np.uint8) << 7
    digits = low_bits | more_follow
    used = rest > 0
    used[:, 0] = True
    return bytes(digits[used].tobytes())


def parse_varints(data: bytes, count: int) -> tuple[NDArray[np.int64], int]:
    """Return the first ``count`` varints of ``data``, and how many bytes they take."""
    digits = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(digits < 128)[:count] + 1
    sizes = np.diff(ends, prepend=0)
    if len(ends) < count or sizes.max() > len(_SHIFTS):
        raise ValueError("integers are missing or malformed")
    starts = ends - sizes
    places = np.arange(ends[-1]) - np.repeat(starts, sizes)
    shifted = (digits[: ends[-1]] & 127).astype(np.uint64) << _SHIFTS[places]
    return np.bitwise_or.reduceat(shifted, starts).view(np.int64), int(ends[-1])


def field_header(number: int, size: int) -> bytes:
    """Return what comes before the ``size`` bytes of the length-delimited field ``number``."""
    return varints([number << 3 | _LENGTH_DELIMITED, size])


def read_field_header(file: BinaryIO) -> tuple[int, int]:
    """Read the number and the size of the field that starts here, and stop at its content."""
    start = file.tell()
    (tag, size), used = parse_varints(file.read(_LONGEST_HEADER_BYTES), 2)
    file.seek(start + used)
    if tag & 7 != _LENGTH_DELIMITED or size < 0:
        raise ValueError("a field is malformed")
    return int(tag >> 3), int(size)
