"""A message type together with the definition that it was serialised with."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from contact_rig.errors import ChannelError
from contact_rig.messages.definitions import FAILURES, parse_definition
from contact_rig.messages.types import definition, standard_types

# ROS 1, ROS 2 and IDL name one byte in these ways.
_OCTETS = re.compile("'(byte|char|octet|u?int8)'")
# The second byte of a DDS payload says how it is encoded, and its lowest bit the byte order.
_OTHER_ENCODINGS = {
    0x02: "CDR with a parameter list",
    0x06: "XCDR2",
    0x08: "XCDR2",
    0x0A: "XCDR2",
    0x10: "XCDR2",
    0x12: "XCDR2",
    0x14: "XCDR2",
}


class MalformedError(ChannelError):
    """One message's bytes do not match its definition."""


@dataclass(frozen=True)
class Schema:
    """``text`` is in the ``language`` ros2msg, ros2idl or ros1msg; old bags have none.

    ``rivals`` are the other definitions that a bag gives for the same topic.
    """

    msgtype: str
    text: str = ""
    language: str = "ros2msg"
    rivals: frozenset["Schema"] = frozenset()

    @classmethod
    @cache
    def standard(cls, msgtype: str) -> "Schema":
        """The schema of one of ROS 2's common interfaces, or of ours."""
        return cls(msgtype, definition(msgtype))

    @property
    def is_ros1(self) -> bool:
        """Whether messages are in ROS 1's wire format rather than CDR."""
        return self.language == "ros1msg"

    @cached_property
    def types(self) -> Typestore:
        """The parsed definition, or the standard one if there is no text."""
        own = self.msgtype, self.text, self.language
        store = parse_definition(*own) if self.text.strip() else standard_types()
        if self.msgtype not in store.fielddefs:
            raise ChannelError(f"There is no definition of the message type {self.msgtype}.")
        if any(_disagree(store, rival.types) for rival in self.rivals):
            raise ChannelError(
                f"The bag defines {self.msgtype} in different ways on one topic. If it changed "
                "between files, read each file alone."
            )
        return store

    def lacks(self, msgtype: str | None = None) -> str:
        """A field of the standard type that this definition lacks or changes; empty if none."""
        name, standard = msgtype or self.msgtype, standard_types().fielddefs
        own = dict(self.types.fielddefs.get(name, ((), ()))[1])
        for field, desc in standard[name][1] if name in standard else ():
            inner = desc[1][0][1] if desc[0].name in ("ARRAY", "SEQUENCE") else desc[1]
            same = _OCTETS.sub("", str(own.get(field))) == _OCTETS.sub("", str(desc))
            if not same or (isinstance(inner, str) and self.lacks(inner)):
                return field
        return ""

    def unsupported(self, data: bytes) -> str:
        """Why a message cannot be read although it is not damaged; empty if there is no reason."""
        if self.is_ros1 or len(data) < 4 or data[0] or (data[1] & ~1) not in _OTHER_ENCODINGS:
            return ""
        return (
            f"{self.msgtype} is encoded as {_OTHER_ENCODINGS[data[1] & ~1]}, which is unsupported. "
            "Have its publisher send plain CDR (XCDR1), as ROS 2 does by default."
        )

    def decode(self, data: bytes) -> Any:
        """One message as an object."""
        if reason := self.unsupported(data):
            raise MalformedError(reason)
        read = self.types.deserialize_ros1 if self.is_ros1 else self.types.deserialize_cdr
        try:
            return read(data, self.msgtype)
        except (SerdeError, *FAILURES) as error:
            raise MalformedError(f"A {self.msgtype} message is damaged: {error}") from error

    def to_cdr(self, data: bytes) -> bytes:
        """One message as ROS 2 sends it."""
        if not self.is_ros1:
            return data
        try:
            return bytes(self._without_seq.ros1_to_cdr(data, self.msgtype))
        except (SerdeError, *FAILURES) as error:
            raise MalformedError(f"A {self.msgtype} message is damaged: {error}") from error

    @cached_property
    def _without_seq(self) -> Typestore:
        """A ROS 1 definition with ROS 2's header, as rosbags' converter expects it."""
        store, name = get_typestore(Stores.EMPTY), "std_msgs/msg/Header"
        store.register({**self.types.fielddefs, name: standard_types().fielddefs[name]})
        return store

    def wire_shape(self, msgtype: str | None = None) -> tuple[Any, ...]:
        """Equal for two schemas when ``to_cdr`` of one can be read as the other."""
        store = self._without_seq if self.is_ros1 else self.types

        def shape(kind: Any, detail: Any) -> Any:
            if kind.name == "NAME":
                return self.wire_shape(detail)
            if kind.name == "BASE":
                return {"char": "uint8", "byte": "uint8"}.get(detail[0], detail[0])
            return shape(*detail[0]), detail[1] if kind.name == "ARRAY" else None

        return tuple(shape(*desc) for _, desc in store.fielddefs[msgtype or self.msgtype][1])


def _disagree(one: Typestore, other: Typestore) -> bool:
    """Whether a type has other fields in each. Comments and constants do not matter."""
    return any(
        len({_OCTETS.sub("", str(store.fielddefs[name][1])) for store in (one, other)}) > 1
        for name in one.fielddefs.keys() & other.fielddefs.keys()
    )
