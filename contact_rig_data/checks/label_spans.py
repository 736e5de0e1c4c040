"""Findings on labels that overlap or are missing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig.marks import SPAN_GROUPS, Mark, marks_in_force
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, duration
from contact_rig_data.checks.moments import at_moment
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.required import LABELS, required_fields

# These cover an episode from end to end. A grasp or a primitive holds only at times.
_CONTINUOUS = {"subtasks": "subtask", "phases": "phase"}
# An operator marks the first label about this long after the start.
_REACTION_NS = 1000 * MILLISECOND


def label_findings(
    recording: Recording, context: Context, folder: Path | None = None
) -> Iterator[Finding]:
    """Labels are taken as reviewed, so that a correction clears its finding.

    ``folder`` holds the review files, if they are not in their usual place.
    """
    labels = read_labels(recording, folder)
    episodes = [episode for episode in labels.episodes if not episode.discarded]
    yield from _overlapping_episodes(episodes, context)
    reviewed = labels.episodes != labels.marked_episodes
    yield from _rivals(marks_in_force(recording.marks()), reviewed, context)
    # An export can be given a task, so the lack of one fails no episode.
    required = [
        field for field in required_fields(recording) if field in LABELS and field != "task"
    ]
    for episode in episodes:
        lacking = [field for field in required if not getattr(episode, field)]
        for field in lacking:
            text = f"The required field '{field}' is absent: the episode has no such label."
            span = episode.start_ns, episode.end_ns
            yield Finding("error", "label_required", None, text, "episode", episode.index, *span)
        for group, noun in _CONTINUOUS.items():
            if group not in lacking and any(getattr(each, group) for each in episodes):
                yield from _holes(episode, group, noun, context)


def _overlapping_episodes(episodes: Sequence[Episode], context: Context) -> Iterator[Finding]:
    for first, second in pairwise(sorted(episodes, key=lambda episode: episode.start_ns)):
        span = second.start_ns, min(first.end_ns, second.end_ns)
        if span[1] > span[0]:
            length = duration(span[1] - span[0])
            text = f"Episodes {first.index} and {second.index} overlap for {length}."
            yield at_moment(context, "label_overlap", None, text, span, True)


def _rivals(marks: Sequence[Mark], reviewed: bool, context: Context) -> Iterator[Finding]:
    """Two labels of one kind from the same instant. Only the later mark counts."""
    begun: dict[tuple[int, str, int], str] = {}
    for mark in marks if not reviewed else ():
        earlier = begun.setdefault((mark.episode, mark.kind, mark.time_ns), mark.label)
        if mark.kind in SPAN_GROUPS and earlier != mark.label:
            text = f"The {mark.kind} labels '{earlier}' and '{mark.label}' both begin here."
            span = mark.time_ns, mark.time_ns + 1
            yield at_moment(context, "label_overlap", None, text, span, False)


def _holes(episode: Episode, group: str, noun: str, context: Context) -> Iterator[Finding]:
    spans = getattr(episode, group)
    ends = [episode.start_ns, *(span.end_ns for span in spans)]
    starts = [*(span.start_ns for span in spans), episode.end_ns]
    for start_ns, end_ns in zip(ends, starts, strict=True):
        if end_ns - start_ns > _REACTION_NS * (start_ns == episode.start_ns and bool(spans)):
            text = f"No {noun} is labelled for {duration(end_ns - start_ns)}."
            yield at_moment(context, "label_missing", None, text, (start_ns, end_ns), False)
