"""Episodes with their labels, and the ``EpisodeMark`` messages that delimit them in a bag."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from contact_rig import topics
from contact_rig.messages.types import encode, header, nanoseconds


@dataclass(frozen=True)
class Span:
    """A label that holds from ``start_ns`` up to, but not including, ``end_ns``."""

    label: str
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class Failure:
    """What went wrong. ``recovered`` is None if no attempt at recovery was marked."""

    cause: str
    time_ns: int
    induced: bool = False
    recovered: bool | None = None
    recovery_ns: int | None = None
    text: str = ""


@dataclass(frozen=True)
class Remark:
    """A marked event (``label`` is its kind), a flag (``label`` is the reason) or a note."""

    label: str
    time_ns: int
    channel: str = ""
    text: str = ""


@dataclass(frozen=True)
class Episode:
    """One attempt at a task. It is not ``complete`` if its end mark is missing.

    Attributes:
        task: A label of the taxonomy; free text in a bag that has only ``EpisodeMark`` messages.
        outcome: ``success``, ``failure``, or empty if it was not judged.
        instruction: The task as a sentence.
        plan_item: The item of the session plan that it was collected for, from 1.
    """

    index: int
    start_ns: int
    end_ns: int
    task: str = ""
    outcome: str = ""
    complete: bool = True
    object: str = ""
    instruction: str = ""
    operator: str = ""
    plan_item: int = 0
    subtasks: tuple[Span, ...] = ()
    phases: tuple[Span, ...] = ()
    primitives: tuple[Span, ...] = ()
    grasp_types: tuple[Span, ...] = ()
    contact_states: tuple[Span, ...] = ()
    events: tuple[Remark, ...] = ()
    failures: tuple[Failure, ...] = ()
    flags: tuple[Remark, ...] = ()
    notes: tuple[Remark, ...] = ()
    discarded: bool = False
    discard_reason: str = ""

    @property
    def fate(self) -> str:
        """The outcome as a table shows it, with any discard."""
        return ", ".join(filter(None, (self.outcome, "discarded" * self.discarded)))


def encode_mark(
    action: Literal["start", "end"], episode: int, time_ns: int, task: str = "", outcome: str = ""
) -> bytes:
    """A serialised ``EpisodeMark``."""
    fields = {"episode": episode, "action": action, "task": task, "outcome": outcome}
    return encode(topics.EPISODES.msgtype, header=header(time_ns), **fields)


def from_marks(marks: Iterable[Any], start_ns: int, end_ns: int) -> list[Episode]:
    """The episodes that ``EpisodeMark`` messages describe; without any, the whole span is one.

    An episode that was never ended runs to the next start, or to ``end_ns``. A second end of the
    latest episode corrects the first.
    """
    episodes: list[Episode] = []
    for mark in marks:
        time_ns, ends = nanoseconds(mark.header.stamp), mark.action == "end"
        if episodes and (
            not episodes[-1].complete or (ends and mark.episode == episodes[-1].index)
        ):
            episodes[-1] = replace(episodes[-1], end_ns=time_ns)
            if ends:
                episodes[-1] = replace(episodes[-1], outcome=mark.outcome, complete=True)
        if mark.action == "start":
            episodes.append(Episode(mark.episode, time_ns, end_ns, mark.task, complete=False))
    return episodes or [Episode(0, start_ns, end_ns)]
