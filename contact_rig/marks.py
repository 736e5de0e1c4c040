"""Marks: the entries of a session's append-only label log.

A mark says that something happened at a time: an episode started, a subtask began, a sensor was
zeroed. The operator's tools and our nodes send a ``Mark`` as a request. The session node checks
it, gives it an ID and logs it. A logged mark is never changed, but a later ``undo`` mark can take
it back.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.messages.types import encode, header, nanoseconds

# The labels that judge an episode.
OUTCOMES = ("success", "failure")

# The kinds of mark whose label lasts until the next mark of the same kind. Each is mapped to the
# group of the taxonomy that its labels come from.
SPAN_GROUPS = {
    "subtask": "subtasks",
    "phase": "phases",
    "primitive": "primitives",
    "grasp": "grasp_types",
    "contact": "contact_states",
}

# Every kind of mark that the log may hold.
MARK_KINDS = (
    "start",
    "end",
    "outcome",
    *SPAN_GROUPS,
    "event",
    "failure",
    "recovery",
    "discard",
    "skip",
    "note",
    "tare",
    "flag",
    "undo",
)

# A kind that only requests have. It asks for whichever step is next: the start, the next subtask,
# or the end. It is logged as that step.
ADVANCE = "advance"

# The episode of a mark that belongs to none. In a request it means the current episode.
NO_EPISODE = -1


class MarkError(ContactRigError):
    """A request for a mark is refused."""


@dataclass(frozen=True)
class Mark:
    """One mark, or a request for one.

    Attributes:
        kind: One of ``MARK_KINDS``. A request may also be ``ADVANCE``.
        label: What ``kind`` calls for, such as a task, an outcome, a subtask or a failure's cause.
        time_ns: When it happened, on the rig's clock. In a request, 0 means now.
        id: From 1, in the order of acceptance. It is 0 in a request.
        episode: The episode's index, or ``NO_EPISODE``.
        target: The ID of the mark that this one undoes or depends on; 0 if there is none.
        plan_item: The number of the session plan's item, from 1; 0 if there is none.
        object: The object that is handled, as the taxonomy names it.
        channel: The channel that a tare, a flag or an event concerns.
        induced: Whether a failure was brought about on purpose.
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
        """Serialise the mark as a ``Mark`` message."""
        values = {name: getattr(self, name) for name in _MESSAGE_FIELDS}
        return encode(topics.MARKS.msgtype, header=header(self.time_ns), **values)

    @classmethod
    def from_message(cls, message: Any) -> "Mark":
        """Convert a ``Mark`` message, from rclpy or from a bag reader, to a mark."""
        values = {name: getattr(message, name) for name in _MESSAGE_FIELDS}
        return cls(time_ns=nanoseconds(message.header.stamp), **values)

    def describe(self) -> str:
        """Return the mark in a few words, such as ``failure drop (induced)``."""
        words = [word for word in (self.kind, self.channel, self.label, self.object) if word]
        if self.induced:
            words.append("(induced)")
        description = " ".join(words)
        if self.text and self.kind != "start":
            description += f": {self.text}"
        return description


# The fields that the message has under the same names. The time is the stamp of its header.
_MESSAGE_FIELDS = tuple(field.name for field in fields(Mark) if field.name != "time_ns")


def tare(channel: str, time_ns: int = 0, by: str = "", text: str = "") -> Mark:
    """Make a request to log that a sensor was zeroed.

    Args:
        channel: The name of the sensor's channel.
        time_ns: When it was zeroed, on the rig's clock; 0 means now.
        by: The operator's pseudonym. A node gives its own name.
        text: A note to keep with the mark.
    """
    return Mark("tare", time_ns=time_ns, channel=channel, by=by, text=text)


def marks_in_force(marks: Iterable[Mark]) -> list[Mark]:
    """Return the marks that still count, in order of ID.

    This leaves out the ``undo`` marks, the marks that they undo, and those that depend on these.
    """
    ordered = sorted(marks, key=lambda mark: mark.id)
    undone_ids = {mark.target for mark in ordered if mark.kind == "undo" and mark.target}
    return [
        mark
        for mark in ordered
        if mark.kind != "undo" and mark.id not in undone_ids and mark.target not in undone_ids
    ]
