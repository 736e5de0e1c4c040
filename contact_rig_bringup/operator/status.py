"""What the session node tells the operator."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.marks import NO_EPISODE, Mark
from contact_rig.messages.types import encode, header
from contact_rig_bringup.operator.logbook import Logbook
from contact_rig_bringup.operator.names import STATUS
from contact_rig_bringup.operator.rules import implied_outcome


@dataclass(frozen=True)
class Status:
    """A ``SessionStatus`` message, which describes the fields."""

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
    def of(cls, book: Logbook, ready: bool, folder: str) -> "Status":
        """The status of a session."""
        episode, item = book.latest or Episode(NO_EPISODE, 0, 0), book.item(book.next_item)
        total = book.plan.total if book.plan else 0
        return cls(
            ready=ready,
            folder=folder,
            operator_name=book.operator,
            episode=episode.index,
            open=not episode.complete,
            start_ns=episode.start_ns,
            task=episode.task,
            object=episode.object,
            instruction=episode.instruction,
            subtask=_current(episode.subtasks, episode),
            phase=_current(episode.phases, episode),
            outcome=episode.outcome,
            discarded=episode.discarded,
            flags=[f"{f.channel} {f.label}".strip() or f.text for f in episode.flags],
            kept=len(book.kept),
            advance=_advance(book),
            last_mark=describe(book.marks[-1:]),
            plan_next=item.describe() if item else "",
            plan_done=total - sum(book.remaining().values()),
            plan_total=total,
            taxonomy=json.dumps(asdict(book.taxonomy, dict_factory=_filled), ensure_ascii=False),
        )

    @classmethod
    def from_message(cls, message: Any) -> "Status":
        """The status in a ``SessionStatus`` message."""
        return cls(**{field.name: getattr(message, field.name) for field in fields(cls)})

    def encode(self, time_ns: int) -> bytes:
        """The status as a serialised message."""
        return encode(STATUS.msgtype, header=header(time_ns), **asdict(self))

    def describe(self) -> str:
        """One line: the episode, the plan, and what the pedal does next."""
        if not self.ready:
            return "Waiting for the recording to start."
        doing = " ".join(
            filter(None, (self.task, self.object, self.subtask and f"> {self.subtask}"))
        )
        parts = [f"Episode {self.episode}: {doing}" if self.open else f"{self.kept} kept"]
        if self.flags:
            parts.append(f"episode {self.episode} FLAGGED: {', '.join(self.flags)}")
        if self.plan_next:
            parts.append(f"plan {self.plan_done + 1}/{self.plan_total}: {self.plan_next}")
        elif self.plan_total:
            parts.append("the plan is complete")
        return " | ".join([*parts, f"pedal: {self.advance}"])


def describe(marks: Sequence[Mark]) -> str:
    """The marks of one request, in words."""
    where = f"episode {marks[0].episode}: " if marks and marks[0].episode != NO_EPISODE else ""
    return where + ", ".join(mark.describe() for mark in marks)


def omissions(book: Logbook, episode: Episode) -> Iterator[str]:
    """What an ended episode lacks, while the operator can still put it right."""
    item = book.item(episode.plan_item)
    if book.taxonomy.subtasks and not episode.subtasks:
        yield "It has no subtask marks."
    if not episode.outcome:
        yield "It has no outcome."
    if item and item.induce and all(f.cause != item.induce for f in episode.failures):
        yield f"The planned {item.induce} was not marked."
    elif episode.outcome == "failure" and not episode.failures:
        yield "No failure cause was marked."
    if episode.outcome == "success" and any(f.recovered is None for f in episode.failures):
        yield "A failure has no recovery mark."


def _current(spans: Sequence[LabelledSpan], episode: Episode) -> str:
    lasts = spans and not episode.complete and spans[-1].end_ns == episode.end_ns
    return spans[-1].label if lasts else ""


def _advance(book: Logbook) -> str:
    if book.open:
        return book.next_subtask(book.open) or f"end ({implied_outcome(book.open)})"
    known = book.next_item or book.latest or len(book.taxonomy.tasks) == 1
    return "start" if known else "start, once a task is chosen (key t)"


def _filled(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value != ""}
