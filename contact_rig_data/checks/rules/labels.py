"""Checks for labels that overlap or are missing.

Labels are taken as they stand after any review, so a correction clears its finding. No sample is
read, and ``judgement.py`` makes these findings afresh for every export.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from contact_rig.episodes import Episode
from contact_rig.marks import SPAN_GROUPS, Mark, marks_in_force
from contact_rig.units import SECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding, duration, episode_finding, limit_recurrences
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.required import LABEL_FIELDS, required_fields

# The evidence needs scipy, and an export from the cache imports this file.
if TYPE_CHECKING:
    from contact_rig_data.checks.evidence import Evidence

# The groups of labels that should cover an episode from end to end, and what one label is called.
# A grasp or a primitive holds only at times.
_CONTINUOUS_GROUPS = {"subtasks": "subtask", "phases": "phase"}
# An operator may mark the first label this long after the start. Chosen by judgement.
_REACTION_NS = SECOND


def check_labels(evidence: "Evidence") -> Iterator[Finding]:
    """Report labels that overlap or are missing."""
    yield from limit_recurrences(label_findings(evidence.recording, evidence.context))


def label_findings(
    recording: Recording, context: CheckContext, folder: Path | None = None
) -> Iterator[Finding]:
    """Yield every finding on the labels of the episodes that are not discarded.

    Args:
        recording: The recording.
        context: Its episodes, among which the findings are placed.
        folder: The folder of its review files, if they are not in their usual place.
    """
    labels = read_labels(recording, folder)
    episodes = [episode for episode in labels.episodes if not episode.discarded]
    yield from _overlapping_episodes(episodes, context)
    is_reviewed = labels.episodes != labels.marked_episodes
    if not is_reviewed:
        yield from _simultaneous_labels(marks_in_force(recording.marks()), context)

    # An export can be given a task, so the lack of one fails no episode.
    required = [
        name for name in required_fields(recording) if name in LABEL_FIELDS and name != "task"
    ]
    groups_in_use = [
        group for group in _CONTINUOUS_GROUPS if any(getattr(each, group) for each in episodes)
    ]
    for episode in episodes:
        lacking = [name for name in required if not getattr(episode, name)]
        for name in lacking:
            text = f"The required field '{name}' is absent: the episode has no such label."
            yield episode_finding("error", "label_required", None, text, episode)
        for group in groups_in_use:
            if group not in lacking:
                yield from _unlabelled_stretches(episode, group, context)


def is_on_labels(finding: Finding) -> bool:
    """Return whether a finding is one of those that ``label_findings`` makes."""
    # Two hands in one place have the code ``label_overlap`` too, but that finding names a channel.
    return finding.code.startswith("label_") and finding.channel is None


def _overlapping_episodes(episodes: Sequence[Episode], context: CheckContext) -> Iterator[Finding]:
    for first, second in pairwise(sorted(episodes, key=lambda episode: episode.start_ns)):
        start_ns = second.start_ns
        end_ns = min(first.end_ns, second.end_ns)
        if end_ns > start_ns:
            length = duration(end_ns - start_ns)
            text = f"Episodes {first.index} and {second.index} overlap for {length}."
            span = (start_ns, end_ns)
            yield context.finding_at("label_overlap", None, span, text, is_serious=True)


def _simultaneous_labels(marks: Sequence[Mark], context: CheckContext) -> Iterator[Finding]:
    """Warn of two labels of one kind that begin at the same instant. Only the later one counts."""
    first_labels: dict[tuple[int, str, int], str] = {}
    for mark in marks:
        first_label = first_labels.setdefault((mark.episode, mark.kind, mark.time_ns), mark.label)
        if mark.kind in SPAN_GROUPS and first_label != mark.label:
            text = f"The {mark.kind} labels '{first_label}' and '{mark.label}' both begin here."
            span = (mark.time_ns, mark.time_ns + 1)
            yield context.finding_at("label_overlap", None, span, text, is_serious=False)


def _unlabelled_stretches(episode: Episode, group: str, context: CheckContext) -> Iterator[Finding]:
    """Warn of each stretch of an episode that no label of a continuous group covers."""
    labelled = getattr(episode, group)
    starts_ns = [episode.start_ns, *(label.end_ns for label in labelled)]
    ends_ns = [*(label.start_ns for label in labelled), episode.end_ns]
    for start_ns, end_ns in zip(starts_ns, ends_ns, strict=True):
        is_before_first_label = bool(labelled) and start_ns == episode.start_ns
        allowed_ns = _REACTION_NS if is_before_first_label else 0
        if end_ns - start_ns > allowed_ns:
            noun = _CONTINUOUS_GROUPS[group]
            text = f"No {noun} is labelled for {duration(end_ns - start_ns)}."
            span = (start_ns, end_ns)
            yield context.finding_at("label_missing", None, span, text, is_serious=False)
