"""Episodes, and the marks that delimit them in a bag."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from contact_rig import topics
from contact_rig.messages.types import encode, header, nanoseconds


@dataclass(frozen=True)
class Episode:
    """One attempt at a task. It is not ``complete`` if its end mark is missing."""

    index: int
    start_ns: int
    end_ns: int
    task: str = ""
    outcome: str = ""
    complete: bool = True


def encode_mark(
    action: Literal["start", "end"], episode: int, time_ns: int, task: str = "", outcome: str = ""
) -> bytes:
    """A serialised ``EpisodeMark``."""
    fields = {"episode": episode, "action": action, "task": task, "outcome": outcome}
    return encode(topics.EPISODES.msgtype, header=header(time_ns), **fields)


def from_marks(marks: Iterable[Any], start_ns: int, end_ns: int) -> list[Episode]:
    """The episodes that ``EpisodeMark`` messages describe; without any, the whole span is one.

    An episode that was never ended runs to the next start, or to ``end_ns``.
    """
    episodes: list[Episode] = []
    for mark in marks:
        time_ns = nanoseconds(mark.header.stamp)
        if episodes and not episodes[-1].complete:
            episodes[-1] = replace(episodes[-1], end_ns=time_ns)
            if mark.action == "end":
                episodes[-1] = replace(episodes[-1], outcome=mark.outcome, complete=True)
        if mark.action == "start":
            episodes.append(Episode(mark.episode, time_ns, end_ns, mark.task, complete=False))
    return episodes or [Episode(0, start_ns, end_ns)]
