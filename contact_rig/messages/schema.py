"""A message type, together with the definition that its messages were serialised with.

A bag carries the definition of each of its types, so we can read types that are not installed.
rosbags turns a definition into Python source and runs that. A definition from a bag is therefore
checked first: every name in it must be a plain one, and the source must not grow too large.

rosbags keeps each type as a pair ``(constants, fields)``. Each field is
``(name, (category, detail))``, and ``category.name`` says what ``detail`` is:

    BASE      A number or a string.    ``(its type's name, a string's greatest length)``
    NAME      A nested message.        The name of its type.
    ARRAY     An array of fixed size.  ``((the items' category, their detail), length)``
    SEQUENCE  An array of any size.    ``((the items' category, their detail), greatest length)``

``layout.py`` and ``field_path.py`` walk the same structure.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from contact_rig.errors import ChannelError
from contact_rig.messages.types import SEPARATOR, definition, standard_types

# The next four limits bound the time and memory that a damaged or hostile definition can take.
# They were chosen by judgement.
# The longest text of a definition, in characters.
_MAX_DEFINITION_LENGTH = 256 << 10
# How deep messages may be nested. This also catches a type that holds itself.
_MAX_NESTING = 32
# The most fields in one type. Each item of a fixed array of strings or messages counts.
_MAX_FIELDS_IN_TYPE = 20_000
# The most fields in all the types of one definition together.
_MAX_FIELDS_IN_DEFINITION = 4 * _MAX_FIELDS_IN_TYPE
# Text from a definition is cut to this many characters in an error, to keep the error readable.
_MAX_QUOTED_LENGTH = 200

_PLAIN_NAME = re.compile(r"[A-Za-z_]\w{0,255}", re.ASCII)
_PLAIN_TYPE_NAME = re.compile(rf"{_PLAIN_NAME.pattern}(/{_PLAIN_NAME.pattern}){{0,3}}", re.ASCII)
# ROS 1, ROS 2 and IDL have these names for one byte.
_BYTE_TYPE_NAMES = re.compile("'(byte|char|octet|u?int8)'")

# What rosbags' parsers and its generated code raise when they are given nonsense.
_ROSBAGS_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    RecursionError,
    SyntaxError,
    TypeError,
    TypesysError,
    ValueError,
)

# A ROS 2 message starts with a preamble of this many bytes. The first is 0. The lowest bit of the
# second gives the byte order, and its other bits the encoding, which is 0 for plain CDR.
CDR_PREAMBLE_BYTES = 4
# The other encodings of DDS, by that second byte without its lowest bit.
_UNSUPPORTED_ENCODINGS = {
    0x02: "CDR with a parameter list",
    0x06: "XCDR2",
    0x08: "XCDR2",
    0x0A: "XCDR2",
    0x10: "XCDR2",
    0x12: "XCDR2",
    0x14: "XCDR2",
}


class MalformedError(ChannelError):
    """One message is damaged: its bytes do not match its definition, or make no sense."""


@dataclass(frozen=True)
class Schema:
    """The type of a topic's messages, with its definition.

    Attributes:
        msgtype: The type's name, such as ``sensor_msgs/msg/Image``.
        text: Its definition. Old bags have none, and then the standard definition is used.
        language: What ``text`` is written in: ``ros2msg``, ``ros2idl`` or ``ros1msg``.
        rivals: The other definitions that the same bag gives for the same topic.
    """

    msgtype: str
    text: str = ""
    language: str = "ros2msg"
    rivals: frozenset["Schema"] = frozenset()

    @classmethod
    @cache
    def standard(cls, msgtype: str) -> "Schema":
        """Return the schema of one of ROS 2's common interfaces, or of one of our own types."""
        return cls(msgtype, definition(msgtype))

    @property
    def is_ros1(self) -> bool:
        """Whether messages are in ROS 1's wire format rather than CDR."""
        return self.language == "ros1msg"

    @cached_property
    def types(self) -> Typestore:
        """The parsed definition: this type and all the types that it holds.

        Raises:
            ChannelError: The definition is missing or not valid, or a rival contradicts it.
        """
        if self.text.strip():
            store = _load_definition(self.msgtype, self.text, self.language)
        else:
            store = standard_types()
        if self.msgtype not in store.fielddefs:
            raise ChannelError(f"There is no definition of the message type {self.msgtype}.")
        if any(_stores_disagree(store, rival.types) for rival in self.rivals):
            raise ChannelError(
                f"The bag defines {self.msgtype} in different ways on one topic. If it changed "
                "between files, read each file alone."
            )
        return store

    def fields_of(self, msgtype: str) -> dict[str, Any]:
        """Return ``(category, detail)`` by field name for a type. Empty if it is not defined."""
        return _fields_of(self.types, msgtype)

    def first_differing_field(self, msgtype: str | None = None) -> str:
        """Compare this definition with the standard one. Extra fields are allowed.

        Args:
            msgtype: The type to compare, if it is one that the schema's own type holds.

        Returns:
            The name of the first standard field that is missing or changed here, even deep
            inside. Empty if there is none.
        """
        msgtype = msgtype or self.msgtype
        own_fields = self.fields_of(msgtype)
        for name, standard_field in _fields_of(standard_types(), msgtype).items():
            if _comparable(own_fields.get(name)) != _comparable(standard_field):
                return name
            item = _item_type(*standard_field)
            if item.is_message and self.first_differing_field(item.name):
                return name
        return ""

    def why_unsupported(self, data: bytes) -> str:
        """Say why a message's encoding cannot be read. Empty if that encoding is no obstacle."""
        if self.is_ros1 or len(data) < CDR_PREAMBLE_BYTES or data[0] != 0:
            return ""
        encoding = _UNSUPPORTED_ENCODINGS.get(data[1] & ~1)
        if encoding is None:
            return ""
        return (
            f"{self.msgtype} is encoded as {encoding}, which is unsupported. "
            "Have its publisher send plain CDR (XCDR1), as ROS 2 does by default."
        )

    def decode(self, data: bytes) -> Any:
        """Read one message, and return it as an object with an attribute for each field.

        Raises:
            MalformedError: The message is damaged, or its encoding is unsupported.
        """
        if reason := self.why_unsupported(data):
            raise MalformedError(reason)
        deserialise = self.types.deserialize_ros1 if self.is_ros1 else self.types.deserialize_cdr
        try:
            return deserialise(data, self.msgtype)
        except (SerdeError, *_ROSBAGS_ERRORS) as error:
            raise MalformedError(f"A {self.msgtype} message is damaged: {error}") from error

    def to_cdr(self, data: bytes) -> bytes:
        """Convert one message to the bytes that ROS 2 would send. Only ROS 1 messages change.

        Raises:
            MalformedError: A ROS 1 message is damaged.
        """
        if not self.is_ros1:
            return data
        try:
            return bytes(self._types_with_ros2_header.ros1_to_cdr(data, self.msgtype))
        except (SerdeError, *_ROSBAGS_ERRORS) as error:
            raise MalformedError(f"A {self.msgtype} message is damaged: {error}") from error

    def wire_shape(self, msgtype: str | None = None) -> tuple[Any, ...]:
        """Describe the order and the types of the fields, leaving out their names.

        If two schemas have equal shapes, what ``to_cdr`` gives for one can be read as the other.

        Args:
            msgtype: The type to describe, if it is one that the schema's own type holds.
        """
        store = self._types_with_ros2_header if self.is_ros1 else self.types
        _, fields = store.fielddefs[msgtype or self.msgtype]
        return tuple(self._field_shape(*field) for _, field in fields)

    def _field_shape(self, category: Any, detail: Any) -> Any:
        """Return the part of ``wire_shape`` that stands for one field."""
        if category.name == "NAME":
            return self.wire_shape(detail)
        if category.name == "BASE":
            return "uint8" if detail[0] in ("char", "byte") else detail[0]
        item, length = detail
        fixed_length = length if category.name == "ARRAY" else None
        return self._field_shape(*item), fixed_length

    @cached_property
    def _types_with_ros2_header(self) -> Typestore:
        """A ROS 1 definition whose header has no ``seq``, as rosbags' converter expects it."""
        header_type = "std_msgs/msg/Header"
        store = get_typestore(Stores.EMPTY)
        store.register(
            {**self.types.fielddefs, header_type: standard_types().fielddefs[header_type]}
        )
        return store


class _ItemType(NamedTuple):
    """The type of a field or, if the field is an array, of its items.

    Attributes:
        name: A message type, ``string``, or a number type such as ``float64``.
        is_message: Whether it is a message type.
        fixed_length: The length of a fixed array. None for any other field.
    """

    name: str
    is_message: bool
    fixed_length: int | None


def _item_type(category: Any, detail: Any) -> _ItemType:
    """Describe one field. Raise ``ValueError`` for a sort of array that ROS does not have."""
    fixed_length = None
    if category.name not in ("BASE", "NAME"):
        if not isinstance(detail[1], int) or detail[0][0].name not in ("BASE", "NAME"):
            raise ValueError("an array has no plain length, or holds arrays.")
        if category.name == "ARRAY":
            fixed_length = detail[1]
        category, detail = detail[0]
    is_message = category.name == "NAME"
    return _ItemType(detail if is_message else detail[0], is_message, fixed_length)


def _fields_of(store: Typestore, msgtype: str) -> dict[str, Any]:
    if msgtype not in store.fielddefs:
        return {}
    _, fields = store.fielddefs[msgtype]
    return dict(fields)


def _comparable(fields: object) -> str:
    """Write fields as text in which all the names for one byte are alike."""
    return _BYTE_TYPE_NAMES.sub("", str(fields))


def _stores_disagree(one: Typestore, other: Typestore) -> bool:
    """Tell whether some type has different fields in the two. Constants do not matter."""
    for msgtype in one.fielddefs.keys() & other.fielddefs.keys():
        _, fields = one.fielddefs[msgtype]
        _, other_fields = other.fielddefs[msgtype]
        if _comparable(fields) != _comparable(other_fields):
            return True
    return False


@lru_cache(maxsize=256)
def _load_definition(msgtype: str, text: str, language: str) -> Typestore:
    """Parse and check a definition. Raise ``ChannelError`` if it is not valid or past a limit."""
    store = get_typestore(Stores.EMPTY)
    try:
        types = _parse_definition(msgtype, text, language)
        _check_names(types)
        _check_size(types)
        store.register(types)
    except _ROSBAGS_ERRORS as error:
        on_one_line = " ".join(str(error).split())
        cause = on_one_line[:_MAX_QUOTED_LENGTH] or "it cannot be parsed."
        raise ChannelError(
            f"The definition of {msgtype[:_MAX_QUOTED_LENGTH]} is not valid: {cause}"
        ) from error
    return store


def _parse_definition(msgtype: str, text: str, language: str) -> dict[str, Any]:
    """Return ``(constants, fields)`` for each type in the text. This runs no generated code."""
    if len(text) > _MAX_DEFINITION_LENGTH:
        raise ValueError(f"it is longer than {_MAX_DEFINITION_LENGTH} characters.")
    if language != "ros2idl":
        return get_types_from_msg(text, msgtype)
    # Each IDL file comes after a separator and a line that names it.
    sections = text.split(SEPARATOR)[1:]
    idl_files = [section.partition("\n")[2] for section in sections] or [text]
    types: dict[str, Any] = {}
    for idl in idl_files:
        # The files that it includes are among the sections, so its # lines can go.
        without_includes = re.sub(r"(?m)^[ \t]*#.*$", "", idl)
        types.update(get_types_from_idl(without_includes))
    return types


def _check_names(types: dict[str, Any]) -> None:
    """Raise ``ValueError`` unless all that rosbags will paste into Python source is harmless."""
    for msgtype, (constants, fields) in types.items():
        names = []
        type_names = [msgtype]
        for field_name, field in fields:
            names.append(field_name)
            item = _item_type(*field)
            if item.is_message:
                type_names.append(item.name)
            else:
                names.append(item.name)
        for constant_name, constant_type, _ in constants:
            names += [constant_name, constant_type]
        are_names_plain = all(map(_PLAIN_NAME.fullmatch, names))
        if not are_names_plain or not all(map(_PLAIN_TYPE_NAME.fullmatch, type_names)):
            raise ValueError("a name in it holds more than letters, digits and '_'.")
        if not all(isinstance(value, str | int | float) for _, _, value in constants):
            raise ValueError("a constant is neither a number nor text.")


def _check_size(types: dict[str, Any]) -> None:
    """Raise ``ValueError`` if the source that rosbags generates would be too large."""
    counts: dict[str, int] = {}
    total = sum(_count_fields(msgtype, types, counts, depth=0) for msgtype in types)
    if total > _MAX_FIELDS_IN_DEFINITION:
        raise ValueError("its types have too many fields between them.")


def _count_fields(msgtype: str, types: dict[str, Any], counts: dict[str, int], depth: int) -> int:
    """Count the fields of a type and of the types that it holds. ``counts`` caches the results."""
    if depth > _MAX_NESTING:
        raise ValueError(f"it holds itself, or is nested more than {_MAX_NESTING} deep.")
    if msgtype in counts:
        return counts[msgtype]
    _, fields = types.get(msgtype, ((), ()))
    total = 1
    for _, field in fields:
        item = _item_type(*field)
        if item.fixed_length is not None and not 0 < item.fixed_length < 2**31:
            raise ValueError(f"an array has the length {item.fixed_length}.")
        repeats = item.fixed_length or 1
        if item.is_message:
            total += repeats * _count_fields(item.name, types, counts, depth + 1)
        elif item.name == "string":
            total += repeats
        else:
            total += 1  # An array of numbers is read in one step, however long it is.
    if total > _MAX_FIELDS_IN_TYPE:
        raise ValueError(f"it has more than {_MAX_FIELDS_IN_TYPE} fields.")
    counts[msgtype] = total
    return total
