"""Turn the log of the operator's marks into labelled episodes.

A mark is one thing that the operator said: that an episode starts or ends, that a subtask begins,
that something failed, or that an earlier mark is undone. The log only grows, so the episodes are
worked out from it afresh, in three steps:

1. Drop the marks that were undone.
2. Group the others by their episode (``by_episode``).
3. Make an ``Episode`` of each group (``episode_of``).

All times are on the rig's clock.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from contact_rig.episodes import Episode, Failure, LabelledSpan, Remark, episodes_from_marks
from contact_rig.marks import Mark, marks_in_force
from contact_rig.taxonomy import NONE


def episodes_of(
    marks: Iterable[Mark], start_ns: int, end_ns: int, episode_marks: Iterable[Any] = ()
) -> list[Episode]:
    """Return the episodes of a recording. Discarded ones are included, and say so.

    Args:
        marks: The whole log in order of ID, with any undone marks.
        start_ns: When the recording starts.
        end_ns: When it ends.
        episode_marks: The bag's ``EpisodeMark`` messages. They are used only if no mark ever
            started an episode.

    Returns:
        The episodes in order. If there are none, the whole recording is one.
    """
    log = list(marks)
    if not any(mark.kind == "start" for mark in log):
        return episodes_from_marks(episode_marks, start_ns, end_ns)
    groups = list(by_episode(marks_in_force(log)).values())
    if not groups:
        return [Episode(0, start_ns, end_ns)]
    next_starts_ns = [group[0].time_ns for group in groups[1:]]
    limits_ns = [*next_starts_ns, end_ns]
    return [episode_of(group, limit_ns) for group, limit_ns in zip(groups, limits_ns, strict=True)]


def by_episode(marks: Iterable[Mark]) -> dict[int, list[Mark]]:
    """Group the marks that are in force by the index of their episode.

    Each list begins with the episode's start. Marks of no started episode are left out.
    """
    groups: dict[int, list[Mark]] = {}
    for mark in marks:
        if mark.kind == "start":
            groups[mark.episode] = [mark]
        elif mark.episode in groups:
            groups[mark.episode].append(mark)
    return groups


def episode_of(marks: Sequence[Mark], limit_ns: int) -> Episode:
    """Make one episode. Where marks disagree about its end or its outcome, the last one holds.

    Args:
        marks: One of the lists that ``by_episode`` gives.
        limit_ns: Where the episode stops if it has no end mark. It is then not ``complete``.
    """
    start = marks[0]
    ends = _of_kind_by_time(marks, "end")
    end_ns = ends[-1].time_ns if ends else max(limit_ns, start.time_ns)
    outcomes = [mark.label for mark in marks if mark.kind in ("end", "outcome") and mark.label]
    discards = _of_kind_by_time(marks, "discard")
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
        subtasks=_labelled_spans(marks, "subtask", end_ns),
        phases=_labelled_spans(marks, "phase", end_ns),
        primitives=_labelled_spans(marks, "primitive", end_ns),
        grasp_types=_labelled_spans(marks, "grasp", end_ns),
        contact_states=_labelled_spans(marks, "contact", end_ns),
        events=_remarks(marks, "event"),
        failures=tuple(_failure(mark, marks) for mark in _of_kind_by_time(marks, "failure")),
        flags=_remarks(marks, "flag"),
        notes=_remarks(marks, "note"),
        discarded=bool(discards),
        discard_reason=discards[-1].text if discards else "",
    )


def _of_kind_by_time(marks: Iterable[Mark], kind: str) -> list[Mark]:
    """Return the marks of one kind in order of time, which need not be their order in the log."""
    return sorted((mark for mark in marks if mark.kind == kind), key=lambda mark: mark.time_ns)


def _labelled_spans(marks: Sequence[Mark], kind: str, end_ns: int) -> tuple[LabelledSpan, ...]:
    """Return the spans of one kind of label. Each lasts until the next mark, or until ``end_ns``.

    Marking the same label again does not split its span. The label ``NONE`` only ends a span.
    """
    label_from = {
        mark.time_ns: mark.label for mark in _of_kind_by_time(marks, kind) if mark.time_ns < end_ns
    }
    spans: list[LabelledSpan] = []
    for from_ns, until_ns in pairwise([*label_from, end_ns]):
        label = label_from[from_ns]
        if spans and spans[-1].label == label:
            spans[-1] = LabelledSpan(label, spans[-1].start_ns, until_ns)
        else:
            spans.append(LabelledSpan(label, from_ns, until_ns))
    return tuple(span for span in spans if span.label != NONE)


def _remarks(marks: Sequence[Mark], kind: str) -> tuple[Remark, ...]:
    """Return the marks of a kind that concerns one moment, in order of time."""
    return tuple(
        Remark(mark.label, mark.time_ns, mark.channel, mark.text)
        for mark in _of_kind_by_time(marks, kind)
    )


def _failure(mark: Mark, marks: Sequence[Mark]) -> Failure:
    """Return the failure that ``mark`` reports, with the last attempt to recover from it."""
    attempts = [other for other in marks if other.kind == "recovery" and other.target == mark.id]
    recovered = None
    recovery_ns = None
    if attempts:
        recovered = attempts[-1].label == "success"
        recovery_ns = attempts[-1].time_ns
    return Failure(mark.label, mark.time_ns, mark.induced, recovered, recovery_ns, mark.text)
