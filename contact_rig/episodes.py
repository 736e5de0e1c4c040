"""Episodes with their labels, and the ``EpisodeMark`` messages that delimit them in a bag.

A session's full labels come from its log of marks (see ``marks.py``). ``EpisodeMark`` is a simpler
message that tells only of starts and ends, for other tools and for bags that have no such log.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from contact_rig import topics
from contact_rig.messages.types import encode, header, nanoseconds


@dataclass(frozen=True)
class LabelledSpan:
    """A label that holds from ``start_ns`` up to, but not including, ``end_ns``."""

    label: str
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class Failure:
    """Something that went wrong during an episode.

    Attributes:
        cause: One of the taxonomy's failure causes.
        time_ns: When it happened.
        induced: Whether it was brought about on purpose.
        recovered: Whether the attempt to recover succeeded; None if no attempt was marked.
        recovery_ns: The time of the mark of that attempt, if there is one.
        text: The operator's note.
    """

    cause: str
    time_ns: int
    induced: bool = False
    recovered: bool | None = None
    recovery_ns: int | None = None
    text: str = ""


@dataclass(frozen=True)
class Remark:
    """A marked event, a flag or a note, at one instant of an episode.

    Attributes:
        label: The kind of an event, or the reason for a flag.
        time_ns: The instant.
        channel: The channel that it concerns, if any.
        text: Free text.
    """

    label: str
    time_ns: int
    channel: str = ""
    text: str = ""


@dataclass(frozen=True)
class Episode:
    """One attempt at a task. All its times are on the rig's clock.

    Attributes:
        index: Its number in the session.
        start_ns: When it started.
        end_ns: When it ended.
        task: A label of the taxonomy; free text in a bag that has only ``EpisodeMark`` messages.
        outcome: ``success``, ``failure``, or empty if it was not judged.
        complete: False if the mark of its end is missing.
        object: The object that is handled, as the taxonomy names it.
        instruction: The task as a sentence.
        operator: The operator's pseudonym.
        plan_item: The item of the session plan that it was collected for, from 1; 0 if none.
        subtasks: The spans that carry a label of the taxonomy's group of this name. The same goes
            for ``phases``, ``primitives``, ``grasp_types`` and ``contact_states``.
        events: The contact events that were marked, as opposed to detected.
        failures: What went wrong.
        flags: The moments that were flagged for attention.
        notes: The operator's notes.
        discarded: Whether it was marked as not to be used.
        discard_reason: Why it was discarded.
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
    subtasks: tuple[LabelledSpan, ...] = ()
    phases: tuple[LabelledSpan, ...] = ()
    primitives: tuple[LabelledSpan, ...] = ()
    grasp_types: tuple[LabelledSpan, ...] = ()
    contact_states: tuple[LabelledSpan, ...] = ()
    events: tuple[Remark, ...] = ()
    failures: tuple[Failure, ...] = ()
    flags: tuple[Remark, ...] = ()
    notes: tuple[Remark, ...] = ()
    discarded: bool = False
    discard_reason: str = ""

    @property
    def fate(self) -> str:
        """The outcome and any discard as a table shows them, such as ``failure, discarded``."""
        words = [self.outcome] if self.outcome else []
        if self.discarded:
            words.append("discarded")
        return ", ".join(words)


def encode_episode_mark(
    action: Literal["start", "end"], episode: int, time_ns: int, task: str = "", outcome: str = ""
) -> bytes:
    """Serialise an ``EpisodeMark`` message.

    Args:
        action: Whether the episode starts or ends.
        episode: The episode's index.
        time_ns: When that happens, on the rig's clock.
        task: The task, which readers take from a start.
        outcome: The outcome, which readers take from an end.
    """
    return encode(
        topics.EPISODES.msgtype,
        header=header(time_ns),
        episode=episode,
        action=action,
        task=task,
        outcome=outcome,
    )


def episodes_from_marks(marks: Iterable[Any], start_ns: int, end_ns: int) -> list[Episode]:
    """Build the episodes that ``EpisodeMark`` messages describe.

    An episode that was never ended runs to the next start, or to the end of the recording. A
    second end of the latest episode corrects the first.

    Args:
        marks: The decoded messages, in the order they were sent.
        start_ns: The start of the recording.
        end_ns: The end of the recording.

    Returns:
        The episodes in order. If no message starts one, the whole recording is one episode.
    """
    episodes: list[Episode] = []
    for mark in marks:
        time_ns = nanoseconds(mark.header.stamp)
        if episodes:
            latest = episodes[-1]
            is_open = not latest.complete
            if mark.action == "end" and (is_open or mark.episode == latest.index):
                episodes[-1] = replace(latest, end_ns=time_ns, outcome=mark.outcome, complete=True)
            elif is_open:
                episodes[-1] = replace(latest, end_ns=time_ns)
        if mark.action == "start":
            episodes.append(Episode(mark.episode, time_ns, end_ns, mark.task, complete=False))
    return episodes or [Episode(0, start_ns, end_ns)]
