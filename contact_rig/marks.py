"""Marks: the entries of a session's append-only label log, and requests for them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.messages.types import encode, header, nanoseconds

OUTCOMES = ("success", "failure")
SPAN_GROUPS = {
    "subtask": "subtasks",
    "phase": "phases",
    "primitive": "primitives",
    "grasp": "grasp_types",
    "contact": "contact_states",
}
"""The kinds that last until the next of their kind, each with its group in the taxonomy."""

KINDS = (
    *("start", "end", "outcome", *SPAN_GROUPS, "event", "failure", "recovery"),
    *("discard", "skip", "note", "tare", "flag", "undo"),
)
ADVANCE = "advance"
"""A request for the next step: start, the next subtask, or end. It is logged as that step."""

NO_EPISODE = -1


class MarkError(ContactRigError):
    """A mark is refused."""


@dataclass(frozen=True)
class Mark:
    """One mark. Nothing changes it once it is accepted; a later mark can only take it back.

    Attributes:
        label: The task, outcome, subtask, cause... that ``kind`` calls for.
        time_ns: When it happened, on the rig's clock. In a request, 0 means now.
        id: From 1, in the order of acceptance. 0 in a request.
        episode: The episode's index. -1 is none, or in a request the current one.
        target: The ID of the mark that this one undoes or depends on.
        plan_item: The session plan's item, from 1.
        text: A start's instruction, a reason, or a note.
        by: The operator's pseudonym, or a node's name.
    """

    kind: str
    label: str = ""
    time_ns: int = 0
    id: int = 0
    episode: int = NO_EPISODE
    target: int = 0
    plan_item: int = 0
    object: str = ""
    channel: str = ""
    induced: bool = False
    text: str = ""
    by: str = ""

    def encode(self) -> bytes:
        """The mark as a serialised ``Mark`` message."""
        values = {name: getattr(self, name) for name in _MESSAGE_FIELDS}
        return encode(topics.MARKS.msgtype, header=header(self.time_ns), **values)

    @classmethod
    def from_message(cls, message: Any) -> "Mark":
        """The mark in a ``Mark`` message, as rclpy or a bag reader gives it."""
        values = {name: getattr(message, name) for name in _MESSAGE_FIELDS}
        return cls(time_ns=nanoseconds(message.header.stamp), **values)

    def describe(self) -> str:
        """The mark in a few words, such as ``failure drop (induced)``."""
        words = (self.kind, self.channel, self.label, self.object, "(induced)" * self.induced)
        reason = f": {self.text}" if self.text and self.kind != "start" else ""
        return " ".join(filter(None, words)) + reason


_MESSAGE_FIELDS = tuple(field.name for field in fields(Mark) if field.name != "time_ns")


def tare(channel: str, time_ns: int = 0, by: str = "", text: str = "") -> Mark:
    """A request to note that ``channel`` was zeroed. A node gives its own name as ``by``."""
    return Mark("tare", time_ns=time_ns, channel=channel, by=by, text=text)


def standing(marks: Iterable[Mark]) -> list[Mark]:
    """The marks that count, in order of ID: not the undone, nor those that depend on them."""
    ordered = sorted(marks, key=lambda mark: mark.id)
    gone = {mark.target for mark in ordered if mark.kind == "undo"} - {0}
    return [m for m in ordered if m.kind != "undo" and m.id not in gone and m.target not in gone]
