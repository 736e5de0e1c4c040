"""The fast reader: find where the numbers lie in one message, then copy them out of many.

Deserialising messages one by one in Python is slow. But the messages of one sensor nearly always
differ only in their numbers: their strings are the same, and their arrays are equally long. Each
number then lies at the same offset in every message. We say that they have the same *layout*.

CDR, the wire format of ROS 2, is a 4-byte preamble and then the fields in order, with no names.
Each number is padded to a multiple of its size, counted from the end of the preamble. A string or
an array of varying length starts with its length as a uint32. ROS 1's format is the same without
the preamble and the padding. This is a WrenchStamped whose ``frame_id`` is ``ft``::

    offset  0         4     8        12      16      19       20       28       ...  60
            preamble  sec   nanosec  length  f t NUL padding  force.x  force.y  ...  torque.z
            (fixed)                  (fixed)

Reading takes three steps:

1. ``MessageLayout`` walks one message in Python. It notes where each number lies. It also notes
   the *fixed bytes*, which decide the layout: the encoding, every length, and the strings.
2. ``LayoutReader`` takes N messages of that length, stacked as an (N, length) array of bytes.
   Those whose fixed bytes are equal to the first message's have its layout.
3. Each number is then a strided numpy view of that array, and one copy reads it from all N.

Step 1 is slow, but runs once for each layout. Steps 2 and 3 run no Python for each message.
``table.py`` uses these steps on blocks that mix several layouts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.message import Bytes
from contact_rig.messages.schema import CDR_PREAMBLE_BYTES, MalformedError, Schema
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND

# The next three limits bound the time and memory that one damaged or hostile message can take.
# They were chosen by judgement.
# The most values that one message may give, and so the most columns that a channel may have.
MAX_VALUES = 200_000
# The most fields in one message. An array of numbers is one field, however long it is.
_MAX_FIELDS = 100_000
# The most text in one message, in bytes.
_MAX_TEXT_BYTES = 1 << 20

# A sender may pad a message to a multiple of four bytes, so this many may follow its last field.
_MAX_TRAILING_BYTES = 3

# The next three choose the quicker of two ways to the same result. They affect only speed.
# With more runs of numbers than this, as in a list of x, y, z triples, one indexed copy is quicker
# than a copy for each run.
_MAX_RUNS = 4
# With more messages than this, it is quicker to compare their fixed bytes in whole pieces.
_FEW_MESSAGES = 64
# Such a piece also takes in gaps of up to this many bytes, which are mostly padding.
_MAX_GAP_BYTES = 3

# How plain CDR starts: big-endian, or little-endian.
_PLAIN_CDR_STARTS = (b"\0\0", b"\0\1")
# The ROS types of one byte that numpy does not know, or would read otherwise.
_NUMPY_TYPE_NAMES = {"bool": "uint8", "byte": "uint8", "char": "uint8", "octet": "uint8"}


@dataclass(frozen=True)
class NumberLocation:
    """Where one number, or several consecutive ones, lie in a message. It holds no values.

    Indexing or iterating gives the location of each single number.

    Attributes:
        offset: Of the first number, in bytes from the start of the message.
        dtype: The type and the byte order of each number.
        count: How many numbers there are.
        is_array: Whether the field is an array, even if it holds just one number.
    """

    offset: int
    dtype: np.dtype[Any]
    count: int = 1
    is_array: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator["NumberLocation"]:
        if self.count > MAX_VALUES:
            raise MalformedError(f"A message has {self.count} values; the limit is {MAX_VALUES}.")
        return (self[index] for index in range(self.count))

    def __getitem__(self, index: int) -> "NumberLocation":
        return NumberLocation(self.offset + index * self.dtype.itemsize, self.dtype)

    @property
    def byte_range(self) -> range:
        """The offsets of all the bytes that the numbers occupy."""
        return range(self.offset, self.offset + self.count * self.dtype.itemsize)


# For each column's name, where its one number lies. None means that the column exists, but that
# messages of this layout have no value for it.
ColumnLocations = dict[str, NumberLocation | None]


class MessageLayout:
    """Where everything lies in one message. This is step 1 of the module's description.

    Args:
        schema: The message's type.
        data: The message.
        fixed_frame_ids: Whether the text of a header's ``frame_id`` is among the fixed bytes. By
            default it is not, because some drivers count their messages there.

    Attributes:
        data: The message.
        tree: Its fields by name. A nested message is a dict, and a string is a ``str``. A number
            or an array of numbers is a ``NumberLocation``. Any other array is a list.
        fixed_offsets: The bytes that another message must share to have this layout.

    Raises:
        MalformedError: The message does not match its definition, or is past a limit.
    """

    def __init__(self, schema: Schema, data: bytes, fixed_frame_ids: bool = False) -> None:
        self.data = data
        self.fixed_offsets: list[int] = []
        self._fixed_frame_ids = fixed_frame_ids
        self._definitions = schema.types.fielddefs
        self._is_cdr = not schema.is_ros1
        self._byte_order: Literal["<", ">"] = "<"
        self._position = 0
        self._field_count = 0
        self._last_string_bytes = 0
        if self._is_cdr:
            self._walk_preamble(schema)
        try:
            self.tree: dict[str, Any] = self._walk_message(schema.msgtype)
        except (KeyError, TypeError, RecursionError) as error:
            raise MalformedError(f"{schema.msgtype} has a field that cannot be read.") from error
        if len(data) - self._position > _MAX_TRAILING_BYTES:
            raise MalformedError(f"A {schema.msgtype} message is longer than its definition.")

    def read_fixed_integer(self, location: NumberLocation) -> int:
        """Read an integer that shapes the message, such as an image's width.

        Its bytes become fixed, so a message with another value there has another layout.
        """
        self.fixed_offsets.extend(location.byte_range)
        return int(np.frombuffer(self.data, location.dtype, 1, location.offset)[0])

    # Each _walk method reads one item at self._position, and moves that position past it.

    def _walk_preamble(self, schema: Schema) -> None:
        if self.data[:2] not in _PLAIN_CDR_STARTS:
            reason = schema.why_unsupported(self.data)
            raise MalformedError(reason or f"A {schema.msgtype} message is not plain CDR.")
        if self.data[1] == 0:
            self._byte_order = ">"
        self.fixed_offsets += [0, 1]
        self._position = CDR_PREAMBLE_BYTES

    def _walk_message(self, msgtype: str) -> dict[str, Any]:
        _, fields = self._definitions[msgtype]
        tree = {name: self._walk_field(*description) for name, description in fields}
        if msgtype == "std_msgs/msg/Header" and not self._fixed_frame_ids:
            # The frame_id is a header's last field, so its text is what was fixed last. Its
            # length stays fixed, because that moves all that follows.
            del self.fixed_offsets[len(self.fixed_offsets) - self._last_string_bytes :]
        return tree

    def _walk_field(self, category: Any, detail: Any) -> Any:
        """Walk a field of any type. ``schema.py`` explains ``category`` and ``detail``."""
        if category.name == "NAME":
            return self._walk_message(detail)
        if category.name == "BASE":
            if detail[0] == "string":
                return self._walk_string()
            return self._walk_numbers(detail[0], 1)
        (item_category, item_detail), fixed_length = detail
        count = fixed_length if category.name == "ARRAY" else self._walk_length()
        if item_category.name == "BASE" and item_detail[0] != "string":
            return self._walk_numbers(item_detail[0], count, is_array=True)
        return [self._walk_field(item_category, item_detail) for _ in range(count)]

    def _walk_length(self) -> int:
        length = self.read_fixed_integer(self._walk_numbers("uint32", 1))
        if length > len(self.data) - self._position:
            raise MalformedError("A message is shorter than its own length fields say.")
        return length

    def _walk_string(self) -> str:
        byte_range = self._walk_numbers("uint8", self._walk_length()).byte_range
        if len(self.fixed_offsets) + len(byte_range) > _MAX_TEXT_BYTES:
            raise MalformedError("A message of numbers holds more than 1 MiB of text.")
        # Strings are fixed because they give numbers their meaning, as joint names do.
        self.fixed_offsets.extend(byte_range)
        self._last_string_bytes = len(byte_range)
        encoded = self.data[byte_range.start : byte_range.stop]
        return encoded.rstrip(b"\0").decode("utf-8", "replace")

    def _walk_numbers(self, type_name: str, count: int, is_array: bool = False) -> NumberLocation:
        self._field_count += 1
        if self._field_count > _MAX_FIELDS:
            raise MalformedError(f"A message has more than {_MAX_FIELDS} separate fields.")
        numpy_name = _NUMPY_TYPE_NAMES.get(type_name, type_name)
        dtype = np.dtype(numpy_name).newbyteorder(self._byte_order)
        if self._is_cdr and count:
            padding = -(self._position - CDR_PREAMBLE_BYTES) % dtype.itemsize
            self._position += padding
        location = NumberLocation(self._position, dtype, count, is_array)
        self._position = location.byte_range.stop
        if self._position > len(self.data):
            raise MalformedError("A message is shorter than its definition.")
        return location


# Some numbers in a message, and the index of the first of the consecutive columns that they fill.
_Copy = tuple[NumberLocation, int]
# Where the seconds and the nanoseconds of a stamp lie.
_StampLocation = tuple[NumberLocation, NumberLocation]


class _IndexedCopy(NamedTuple):
    """All the wanted numbers of one type, to be copied in one step wherever they lie.

    Attributes:
        dtype: Their type.
        byte_offsets: (K * dtype.itemsize,) the offset of every byte of the K numbers.
        columns: (K,) the index of the column that each fills.
    """

    dtype: np.dtype[Any]
    byte_offsets: NDArray[Any]
    columns: NDArray[Any]


class LayoutReader:
    """Recognises the messages of one layout, and copies their numbers. These are steps 2 and 3.

    Its methods take ``rows``: N messages, stacked as a contiguous (N, length) array of bytes.

    Args:
        layout: The layout.
        columns: Where each wanted number lies.
        column_indices: For each column's name, its index in the result.
        inner_message: A part of ``layout.tree`` that may have a header of its own. Its stamp is
            preferred, and the whole message's is used where that is absent or 0.

    Attributes:
        length: The length of every message of this layout, in bytes.
    """

    def __init__(
        self,
        layout: MessageLayout,
        columns: ColumnLocations,
        column_indices: dict[str, int],
        inner_message: dict[str, Any] | None = None,
    ) -> None:
        self.length = len(layout.data)
        self._fixed_offsets = np.array(layout.fixed_offsets, np.intp)
        self._fixed_bytes = np.frombuffer(layout.data, np.uint8)[self._fixed_offsets]
        self._fixed_pieces = _fixed_pieces(self._fixed_offsets, layout.data)

        stamps = [_find_stamp(inner_message or {}), _find_stamp(layout.tree)]
        self._stamps = [stamp for stamp in stamps if stamp is not None]

        copies = [
            (location, column_indices[name])
            for name, location in columns.items()
            if location is not None
        ]
        self._filled_column_count = len(copies)
        # The numbers are copied in one of two ways, and the list for the other way is empty.
        self._runs = _join_into_runs(copies)
        self._indexed_copies: list[_IndexedCopy] = []
        if len(self._runs) > _MAX_RUNS:
            self._runs = []
            self._indexed_copies = _group_by_type(copies)

    def matches(self, rows: Bytes) -> Mask:
        """Return an (N,) mask of the messages that have this layout."""
        return np.asarray((rows[:, self._fixed_offsets] == self._fixed_bytes).all(axis=1))

    def matches_all(self, rows: Bytes) -> bool:
        """Tell whether every message has this layout. This is quicker than ``matches``."""
        if len(rows) > _FEW_MESSAGES and self._all_pieces_match(rows):
            return True
        # The pieces take in some bytes that are free to differ, so only this test is final.
        found = rows.take(self._fixed_offsets, axis=1).tobytes()
        return found == self._fixed_bytes.tobytes() * len(rows)

    def _all_pieces_match(self, rows: Bytes) -> bool:
        return all(
            _view(rows, location).copy().tobytes() == expected * len(rows)
            for location, expected in self._fixed_pieces
        )

    def read(self, rows: Bytes, column_count: int) -> tuple[Times, Floats]:
        """Copy the stamps and the numbers out of messages that all have this layout.

        Args:
            rows: The messages.
            column_count: How many columns the result has. This layout may fill only some.

        Returns:
            (N,) stamps in nanoseconds, which are 0 if there is no header, and (N, column_count)
            values, which are NaN in the columns that this layout does not fill.
        """
        shape = (len(rows), column_count)
        fills_all = column_count == self._filled_column_count
        values = np.empty(shape) if fills_all else np.full(shape, np.nan)
        # Converting a signalling NaN, which a message may hold, would otherwise warn.
        with np.errstate(invalid="ignore"):
            for run, first_column in self._runs:
                values[:, first_column : first_column + run.count] = _view(rows, run)
            for dtype, byte_offsets, columns in self._indexed_copies:
                values[:, columns] = rows.take(byte_offsets, axis=1).view(dtype)
        if not self._stamps:
            return np.zeros(len(rows), np.int64), values
        stamps_ns = _read_stamps(rows, *self._stamps[0])
        for fallback in self._stamps[1:]:
            stamps_ns = np.where(stamps_ns != 0, stamps_ns, _read_stamps(rows, *fallback))
        return stamps_ns, values


def _view(rows: Bytes, location: NumberLocation) -> NDArray[Any]:
    """View the numbers at one location in all N messages as (N, count), without copying."""
    shape = (len(rows), location.count)
    strides = (rows.shape[1], location.dtype.itemsize)
    return np.ndarray(shape, location.dtype, rows, location.offset, strides)


def _read_stamps(rows: Bytes, sec: NumberLocation, nanosec: NumberLocation) -> Times:
    seconds = _view(rows, sec)[:, 0].astype(np.int64)
    return np.asarray(seconds * SECOND + _view(rows, nanosec)[:, 0])


def _find_stamp(message: dict[str, Any]) -> _StampLocation | None:
    """Locate a message's stamp. None if it has no ``header``, or one that is no usual header."""
    try:
        sec = message["header"]["stamp"]["sec"]
        nanosec = message["header"]["stamp"]["nanosec"]
        is_usual = _is_one_32_bit_integer(sec) and _is_one_32_bit_integer(nanosec)
    except (KeyError, TypeError, AttributeError):
        return None
    return (sec, nanosec) if is_usual else None


def _is_one_32_bit_integer(location: NumberLocation) -> bool:
    return location.dtype.kind in "iu" and location.dtype.itemsize == 4 and len(location) == 1


def _fixed_pieces(offsets: NDArray[np.intp], data: bytes) -> list[tuple[NumberLocation, bytes]]:
    """Cover the fixed bytes with a few pieces. Return where each lies, and what it holds."""
    if not len(offsets):
        return []
    offsets = np.sort(offsets)
    gaps = np.diff(offsets) - 1
    pieces = []
    for group in np.split(offsets, np.flatnonzero(gaps > _MAX_GAP_BYTES) + 1):
        start = int(group[0])
        content = data[start : group[-1] + 1]
        # As one opaque item, the piece is copied out of each message in a single step.
        pieces.append((NumberLocation(start, np.dtype(f"V{len(content)}")), content))
    return pieces


def _join_into_runs(copies: list[_Copy]) -> list[_Copy]:
    """Join single numbers that are neighbours both in the message and in the result."""
    runs: list[_Copy] = []
    for location, column in copies:
        if runs:
            run, first_column = runs[-1]
            just_past_run = run[run.count]
            if location == just_past_run and column == first_column + run.count:
                runs[-1] = (NumberLocation(run.offset, run.dtype, run.count + 1), first_column)
                continue
        runs.append((location, column))
    return runs


def _group_by_type(copies: list[_Copy]) -> list[_IndexedCopy]:
    """Gather single numbers into one indexed copy for each of their types."""
    groups = []
    for dtype in {location.dtype for location, _ in copies}:
        own = [(location.offset, column) for location, column in copies if location.dtype == dtype]
        starts, columns = np.array(own).T
        byte_offsets = starts[:, None] + np.arange(dtype.itemsize)
        groups.append(_IndexedCopy(dtype, byte_offsets.ravel(), columns))
    return groups
