"""The session node's ROS interface: the names of its services, and the status that it publishes.

The node and all its clients share this, so it imports neither ROS nor the node's own logic.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from contact_rig.marks import ADVANCE, NO_EPISODE, Mark
from contact_rig.messages.types import encode, header
from contact_rig.topics import Topic

STATUS_TOPIC = Topic(
    "/contact_rig/session_status", "contact_rig_msgs/msg/SessionStatus", latched=True
)

# The service that takes any request for a mark.
SERVICE = "/contact_rig/mark"
SERVICE_TYPE = "contact_rig_msgs/srv/AddMark"

# The ``std_srvs/Trigger`` services, each with the request that it makes. Their full names are
# ``SERVICE/NAME``.
TRIGGERS = {
    "advance": Mark(ADVANCE),
    "start": Mark("start"),
    "next_subtask": Mark("subtask"),
    "end_success": Mark("end", "success"),
    "end_failure": Mark("end", "failure"),
    "discard": Mark("discard"),
    "skip": Mark("skip"),
    "undo": Mark("undo"),
}


@dataclass(frozen=True)
class SessionStatus:
    """What the session node tells the operator. The fields are those of the ROS message.

    The fields from ``episode`` to ``flags`` are about the open episode, or else the latest one.

    Attributes:
        ready: Whether marks are accepted.
        folder: The session folder; empty if nothing is recorded.
        operator_name: The operator's pseudonym.
        episode: The episode's index, or ``NO_EPISODE`` before the first.
        open: Whether it is still running.
        start_ns: When it started, on the rig's clock.
        task: Its task.
        object: The object that is handled in it.
        instruction: Its instruction in words.
        subtask: The subtask that is under way, or "".
        phase: The phase that is under way, or "".
        outcome: ``success``, ``failure``, or "" if it has not been judged.
        discarded: Whether it has been discarded.
        flags: A few words on each of its flags.
        kept: How many episodes were ended and not discarded.
        advance: What the pedal does next, in words.
        last_mark: The latest mark, in words.
        plan_next: The plan's next item in words; empty without a plan, or after its end.
        plan_done: How many of the plan's episodes are collected or skipped.
        plan_total: How many episodes the plan asks for.
        taxonomy: The session's taxonomy, as JSON.
    """

    ready: bool
    folder: str
    operator_name: str
    episode: int
    open: bool
    start_ns: int
    task: str
    object: str
    instruction: str
    subtask: str
    phase: str
    outcome: str
    discarded: bool
    flags: list[str]
    kept: int
    advance: str
    last_mark: str
    plan_next: str
    plan_done: int
    plan_total: int
    taxonomy: str

    @classmethod
    def from_message(cls, message: Any) -> "SessionStatus":
        """Convert a ``SessionStatus`` message to a status."""
        return cls(**{field.name: getattr(message, field.name) for field in fields(cls)})

    def encode(self, time_ns: int) -> bytes:
        """Serialise the status as a message with the stamp ``time_ns``."""
        return encode(STATUS_TOPIC.msgtype, header=header(time_ns), **asdict(self))

    def describe(self) -> str:
        """Return one line on the episode, its flags, the plan, and what the pedal does next."""
        if not self.ready:
            return "Waiting for the recording to start."
        parts = []
        if self.open:
            words = [word for word in (self.task, self.object) if word]
            if self.subtask:
                words.append(f"> {self.subtask}")
            parts.append(f"Episode {self.episode}: {' '.join(words)}")
        else:
            parts.append(f"{self.kept} kept")
        if self.flags:
            parts.append(f"episode {self.episode} FLAGGED: {', '.join(self.flags)}")
        if self.plan_next:
            parts.append(f"plan {self.plan_done + 1}/{self.plan_total}: {self.plan_next}")
        elif self.plan_total:
            parts.append("the plan is complete")
        parts.append(f"pedal: {self.advance}")
        return " | ".join(parts)


def describe_marks(marks: Sequence[Mark]) -> str:
    """Describe the marks of one request, such as ``episode 4: start push, subtask reach``."""
    text = ", ".join(mark.describe() for mark in marks)
    if marks and marks[0].episode != NO_EPISODE:
        return f"episode {marks[0].episode}: {text}"
    return text
