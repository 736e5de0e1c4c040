"""Where each number lies in a serialised message.

Messages from one sensor differ only in their numbers. Walking one of them gives byte offsets
that hold for all, so that a whole block can be decoded by one numpy gather.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from contact_rig.messages.schema import MalformedError, Schema

_ALIASES = {"bool": "uint8", "byte": "uint8", "char": "uint8", "octet": "uint8"}
# An array of numbers is one field, however long.
MAX_FIELDS = 100_000
MAX_VALUES = 200_000
_MAX_TEXT_BYTES = 1 << 20


@dataclass(frozen=True)
class Numbers:
    """``count`` consecutive numbers, starting at a byte offset.

    ``is_array`` tells an array that holds one number from a field that is one.
    """

    offset: int
    dtype: np.dtype[Any]
    count: int = 1
    is_array: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator["Numbers"]:
        if self.count > MAX_VALUES:
            raise MalformedError(f"A message has {self.count} values; the limit is {MAX_VALUES}.")
        return (self[index] for index in range(self.count))

    def __getitem__(self, index: int) -> "Numbers":
        return Numbers(self.offset + index * self.dtype.itemsize, self.dtype)

    @property
    def span(self) -> range:
        """The bytes that they occupy."""
        return range(self.offset, self.offset + self.count * self.dtype.itemsize)


# Where each column lies. A column that maps to None exists, but this message has no value for it.
Columns = dict[str, Numbers | None]


class Layout:
    """One message as a tree of dicts and lists, with text and ``Numbers`` as leaves.

    Some drivers count messages in a header's ``frame_id``. So messages that differ only in its
    text share a layout, unless ``fixed_frame_ids`` is set.

    Attributes:
        tree: The message's fields.
        fixed: Offsets of the bytes that another message must share to have this layout.
    """

    def __init__(self, schema: Schema, data: bytes, fixed_frame_ids: bool = False) -> None:
        self._fixed_frame_ids = fixed_frame_ids
        self._fields = schema.types.fielddefs
        self._data = data
        self._last_text = self._leaves = 0
        self._aligned = not schema.is_ros1
        if self._aligned and data[:2] not in (b"\0\0", b"\0\1"):
            raise MalformedError(
                schema.unsupported(data) or f"A {schema.msgtype} message is not plain CDR."
            )
        self._order: Literal["<", ">"] = ">" if self._aligned and data[1] == 0 else "<"
        self._position = 4 if self._aligned else 0
        self.fixed = [0, 1] if self._aligned else []
        try:
            self.tree: dict[str, Any] = self._struct(schema.msgtype)
        except (KeyError, TypeError, RecursionError) as error:
            raise MalformedError(f"{schema.msgtype} has a field that cannot be read.") from error
        if len(data) - self._position > 3:
            raise MalformedError(f"A {schema.msgtype} message is longer than its definition.")

    def constant(self, number: Numbers) -> int:
        """Read a number that shapes the message, and require it of the others."""
        self.fixed.extend(number.span)
        return int(np.frombuffer(self._data, number.dtype, 1, number.offset)[0])

    def _struct(self, msgtype: str) -> dict[str, Any]:
        fields = {name: self._value(*desc) for name, desc in self._fields[msgtype][1]}
        if msgtype == "std_msgs/msg/Header" and not self._fixed_frame_ids:
            del self.fixed[len(self.fixed) - self._last_text :]
        return fields

    def _value(self, kind: Any, detail: Any) -> Any:
        if kind.name == "NAME":
            return self._struct(detail)
        if kind.name == "BASE":
            return self._text() if detail[0] == "string" else self._numbers(detail[0], 1)
        (item_kind, item), size = detail
        count = size if kind.name == "ARRAY" else self._length()
        if item_kind.name == "BASE" and item[0] != "string":
            return self._numbers(item[0], count, is_array=True)
        return [self._value(item_kind, item) for _ in range(count)]

    def _length(self) -> int:
        length = self.constant(self._numbers("uint32", 1))
        if length > len(self._data) - self._position:
            raise MalformedError("A message is shorter than its own length fields say.")
        return length

    def _text(self) -> str:
        span = self._numbers("uint8", self._length()).span
        if len(self.fixed) + len(span) > _MAX_TEXT_BYTES:
            raise MalformedError("A message of numbers holds more than 1 MiB of text.")
        self.fixed.extend(span)
        self._last_text = len(span)
        return self._data[span.start : span.stop].rstrip(b"\0").decode("utf-8", "replace")

    def _numbers(self, name: str, count: int, is_array: bool = False) -> Numbers:
        self._leaves += 1
        if self._leaves > MAX_FIELDS:
            raise MalformedError(f"A message has more than {MAX_FIELDS} separate fields.")
        dtype = np.dtype(_ALIASES.get(name, name)).newbyteorder(self._order)
        if self._aligned and count:
            self._position += -(self._position - 4) % dtype.itemsize
        numbers = Numbers(self._position, dtype, count, is_array)
        self._position = numbers.span.stop
        if self._position > len(self._data):
            raise MalformedError("A message is shorter than its definition.")
        return numbers
