"""From the log of marks to labelled episodes."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from contact_rig.episodes import Episode, Failure, LabelledSpan, Remark, episodes_from_marks
from contact_rig.marks import Mark, marks_in_force
from contact_rig.taxonomy import NONE


def episodes_of(
    marks: Iterable[Mark], start_ns: int, end_ns: int, episode_marks: Iterable[Any] = ()
) -> list[Episode]:
    """The episodes of a recording that spans ``start_ns`` to ``end_ns``, with undo applied.

    Where no mark ever started one, the bag's ``EpisodeMark`` messages decide. Without episodes
    the whole span is one. Discarded episodes are included, and say so.
    """
    log = list(marks)
    if not any(mark.kind == "start" for mark in log):
        return episodes_from_marks(episode_marks, start_ns, end_ns)
    groups = list(by_episode(marks_in_force(log)).values())
    limits = [*(group[0].time_ns for group in groups[1:]), end_ns]
    return list(map(episode_of, groups, limits)) or [Episode(0, start_ns, end_ns)]


def by_episode(marks: Iterable[Mark]) -> dict[int, list[Mark]]:
    """Standing marks by their episode's index. Each list begins with the start."""
    groups: dict[int, list[Mark]] = {}
    for mark in marks:
        if mark.kind == "start":
            groups[mark.episode] = [mark]
        elif mark.episode in groups:
            groups[mark.episode].append(mark)
    return groups


def episode_of(marks: Sequence[Mark], limit_ns: int) -> Episode:
    """The episode of one list from ``by_episode``. Without an end it runs to ``limit_ns``."""
    start, ends, discards = marks[0], _timed(marks, "end"), _timed(marks, "discard")
    end_ns = ends[-1].time_ns if ends else max(limit_ns, start.time_ns)
    outcomes = [mark.label for mark in marks if mark.kind in ("end", "outcome") and mark.label]
    return Episode(
        start.episode,
        start.time_ns,
        end_ns,
        start.label,
        outcome=outcomes[-1] if outcomes else "",
        complete=bool(ends),
        object=start.object,
        instruction=start.text,
        operator=start.by,
        plan_item=start.plan_item,
        subtasks=_spans(marks, "subtask", end_ns),
        phases=_spans(marks, "phase", end_ns),
        primitives=_spans(marks, "primitive", end_ns),
        grasp_types=_spans(marks, "grasp", end_ns),
        contact_states=_spans(marks, "contact", end_ns),
        events=_remarks(marks, "event"),
        failures=tuple(_failure(mark, marks) for mark in _timed(marks, "failure")),
        flags=_remarks(marks, "flag"),
        notes=_remarks(marks, "note"),
        discarded=bool(discards),
        discard_reason=discards[-1].text if discards else "",
    )


def _timed(marks: Iterable[Mark], kind: str) -> list[Mark]:
    return sorted((mark for mark in marks if mark.kind == kind), key=lambda mark: mark.time_ns)


def _spans(marks: Sequence[Mark], kind: str, end_ns: int) -> tuple[LabelledSpan, ...]:
    """Each label lasts until the next. Marking the same one again does not split it."""
    changes = {mark.time_ns: mark.label for mark in _timed(marks, kind) if mark.time_ns < end_ns}
    spans: list[LabelledSpan] = []
    for begin_ns, until_ns in pairwise([*changes, end_ns]):
        label = changes[begin_ns]
        if spans and spans[-1].label == label:
            begin_ns = spans.pop().start_ns
        spans.append(LabelledSpan(label, begin_ns, until_ns))
    return tuple(span for span in spans if span.label != NONE)


def _remarks(marks: Sequence[Mark], kind: str) -> tuple[Remark, ...]:
    return tuple(Remark(m.label, m.time_ns, m.channel, m.text) for m in _timed(marks, kind))


def _failure(mark: Mark, marks: Sequence[Mark]) -> Failure:
    attempts = [other for other in marks if other.kind == "recovery" and other.target == mark.id]
    recovered = attempts[-1].label == "success" if attempts else None
    recovery_ns = attempts[-1].time_ns if attempts else None
    return Failure(mark.label, mark.time_ns, mark.induced, recovered, recovery_ns, mark.text)
