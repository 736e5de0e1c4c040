"""Import a file of labels as one decision of a named author.

``read_label_file`` finds the labels that a CSV file or a Label Studio export has for a recording.
``import_labels`` turns them into verdicts and edits. As one decision, they are checked and saved
whole or not at all, and are undone in one step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.errors import choices
from contact_rig.events import Event
from contact_rig.marks import OUTCOMES
from contact_rig.taxonomy import NONE
from contact_rig_data.labels.csv_file import read_csv
from contact_rig_data.labels.decisions import (
    EventVerdict,
    OutcomeEdit,
    ReviewError,
    SpanEdit,
    verdict_that_adds,
)
from contact_rig_data.labels.disagreements import EVENTS, OUTCOME
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.label_sets import LabelSet
from contact_rig_data.labels.review import Review
from contact_rig_data.labels.spans import clipped, painted, span_at
from contact_rig_data.labels.studio_tasks import PREDICTIONS, read_tasks
from contact_rig_data.labels.verdicts import SAME_EVENT_NS
from contact_rig_data.labels.view import Item
from contact_rig_data.recording import Recording
from contact_rig_events.scoring import pair_events

EntryT = TypeVar("EntryT")


def is_studio_file(path: Path) -> bool:
    """Return whether a file of labels is to be read as Label Studio's JSON, and not as CSV."""
    return path.suffix.lower() == ".json"


def recording_names(recording: Recording) -> list[str]:
    """Return the names by which a file of labels may call a recording, the usual one first."""
    path = recording.path.resolve()
    names = [path.name, path.stem]
    if path.is_file():
        names.append(path.parent.name)
    return names


def read_label_file(path: Path, recording: Recording, annotator: str | None = None) -> LabelSet:
    """Return one party's labels of a recording from a file, with times on the rig's clock.

    Args:
        path: A CSV file, or a JSON export of Label Studio.
        recording: The recording. The file may have labels of others too.
        annotator: Whose labels to take from an export. It may be left out if there is only one.

    Raises:
        ReviewError: The file has no labels of that recording and annotator, or cannot be used.
        ConfigError: A row of a CSV file is not valid.
    """
    if is_studio_file(path):
        return _read_studio_labels(path, recording, annotator)
    if annotator:
        raise ReviewError(f"{path} is read as CSV, which has no annotators to choose from.")
    start_ns = start_of(recording)
    labels = _entry_for(recording, read_csv(path), path)
    if labels.origin_ns not in (None, start_ns):
        raise ReviewError(
            f"{path} was exported from another recording than {recording.path}. To import it "
            "all the same, delete its 'origin' column."
        )
    return labels.on_rig_clock(start_ns)


def _read_studio_labels(path: Path, recording: Recording, annotator: str | None) -> LabelSet:
    """Tasks are matched to the recording by its start, so it may have been renamed since."""
    start_ns = start_of(recording)
    same_start = {
        name: sets for (name, origin_ns), sets in read_tasks(path).items() if origin_ns == start_ns
    }
    if not same_start:
        raise ReviewError(f"{path} has no task that was exported from {recording.path}.")
    if len(same_start) == 1:
        (sets,) = same_start.values()
    else:
        sets = _entry_for(recording, same_start, path)

    if annotator is not None:
        if annotator not in sets:
            raise ReviewError(f"{path} has no annotator '{annotator}'. {choices(annotator, sets)}")
        return sets[annotator]
    people = [name for name in sets if name != PREDICTIONS]
    if len(people) == 1:
        return sets[people[0]]
    message = f"{path} holds annotations by {', '.join(people) or 'nobody'}."
    if sets:
        message += f" Choose with --annotator, from: {', '.join(sets)}."
    raise ReviewError(message)


def _entry_for(recording: Recording, by_name: Mapping[str, EntryT], path: Path) -> EntryT:
    """Return what a file has under one of a recording's names, or under no name at all."""
    names = recording_names(recording)
    if "" in by_name and len(by_name) > 1:
        raise ReviewError(f"{path} names the recording in some rows only. Fill in the others.")
    for name in ("", *names):
        if name in by_name:
            return by_name[name]
    raise ReviewError(f"{path} has no labels for '{names[0]}'. {choices(names[0], by_name)}")


def import_labels(
    review: Review, given: LabelSet, action: str, complete: bool = False
) -> dict[str, int]:
    """Save a set of labels as one decision of ``review``'s reviewer.

    Args:
        review: The review to decide in.
        given: The labels, on the rig's clock.
        action: The decision's words for people, such as ``import monday.csv``.
        complete: Whether the labels of a group are all there is, in each episode that has any.
            The episode's other events are then rejected, and its other spans of that group are
            cleared. That also happens where a task came with labels of a group, and the annotator
            deleted them all.

    Returns:
        The numbers of ``events``, ``spans`` and ``outcomes`` that were given, and of the other
        events that were ``rejected``.

    Raises:
        ReviewError: There are no labels, or one does not fit. Nothing is then saved.
    """
    episodes = review.labels.episodes
    replaceable = _episodes_in_scope(episodes, given) if complete else []

    event_spans = painted(LabelledSpan("", each.time_ns, each.time_ns + 1) for each in given.events)
    replaced = _overlapping(replaceable, event_spans, given.shown.get(EVENTS, ()))
    verdicts = _event_verdicts(review.items(), given.events, replaced)

    span_edits = []
    outcome_edits = []
    for group in dict.fromkeys([*given.spans, *given.shown]):
        if group == OUTCOME:
            outcomes = _respelled(given.spans.get(group, ()), OUTCOMES)
            outcome_edits = [_outcome_edit(outcome, episodes) for outcome in outcomes]
        elif group != EVENTS:
            spans = _respelled(given.spans.get(group, ()), review.taxonomy.labels(group))
            for stretch in _overlapping(replaceable, spans, given.shown.get(group, ())):
                span_edits.append(SpanEdit(group, NONE, stretch.start_ns, stretch.end_ns))
            for span in spans:
                span_edits.append(SpanEdit(group, span.label, span.start_ns, span.end_ns))

    if not (verdicts or span_edits or outcome_edits):
        raise ReviewError("There are no labels to import.")
    # Each task of a long episode repeats its outcome, which is no contradiction.
    distinct_outcomes = set(outcome_edits)
    if len(distinct_outcomes) != len({edit.episode for edit in outcome_edits}):
        raise ReviewError("An episode is given two different outcomes.")
    review.decide(action, verdicts, span_edits, outcome_edits)
    return {
        "events": len(given.events),
        "rejected": len(verdicts) - len(given.events),
        "spans": sum(len(spans) for group, spans in given.spans.items() if group != OUTCOME),
        "outcomes": len(distinct_outcomes),
    }


def _episodes_in_scope(episodes: Sequence[Episode], given: LabelSet) -> list[LabelledSpan]:
    """Return the stretch of each episode, or the parts of it that a set's author has labelled."""
    stretches = []
    for episode in episodes:
        if given.scope is None:
            stretches.append(LabelledSpan("", episode.start_ns, episode.end_ns))
        else:
            stretches += clipped(given.scope, episode.start_ns, episode.end_ns)
    return stretches


def _overlapping(
    stretches: Sequence[LabelledSpan], *layers: Sequence[LabelledSpan]
) -> list[LabelledSpan]:
    """Return the stretches that a span of any of the layers reaches into."""
    return [
        stretch
        for stretch in stretches
        if any(clipped(layer, stretch.start_ns, stretch.end_ns) for layer in layers)
    ]


def _respelled(spans: Sequence[LabelledSpan], valid: Sequence[str]) -> list[LabelledSpan]:
    """Return the spans with each label in the letter case of the valid one that it matches."""
    spelling = {label.casefold(): label for label in (*valid, NONE)}
    return [replace(span, label=spelling.get(span.label.casefold(), span.label)) for span in spans]


def _event_verdicts(
    items: Sequence[Item], events: Sequence[Event], replaced: list[LabelledSpan]
) -> list[EventVerdict]:
    """Return a verdict that accepts each event, and then those that reject other events.

    An event beside one that is already there becomes a verdict on that one, so importing a file
    twice doubles nothing.

    Args:
        items: The events that are already there.
        events: The events to import.
        replaced: The stretches in which every other event is rejected.
    """
    # A mark is not yet an event of the dataset, unless a reviewer has taken it up.
    existing = [
        item
        for item in items
        if item.source != "marked" or item.status == "accepted" or item.others
    ]
    twins = dict(pair_events(events, [item.event for item in existing], SAME_EVENT_NS))
    verdicts = []
    for index, event in enumerate(events):
        if index in twins:
            verdicts.append(existing[twins[index]].verdict(event))
        else:
            verdicts.append(verdict_that_adds(event))
    matched = set(twins.values())
    for index, item in enumerate(existing):
        is_left_over = index not in matched and item.status != "rejected"
        if is_left_over and span_at(replaced, item.event.time_ns):
            verdicts.append(item.verdict(None))
    return verdicts


def _outcome_edit(outcome: LabelledSpan, episodes: Sequence[Episode]) -> OutcomeEdit:
    """Return the edit for the episode that holds the middle of an outcome's span.

    An outcome may be given at the very end of its episode. If the next one starts there too, it is
    the next one's.
    """
    middle_ns = (outcome.start_ns + outcome.end_ns) // 2
    for episode in reversed(episodes):
        if episode.start_ns <= middle_ns <= episode.end_ns:
            return OutcomeEdit(episode.index, "" if outcome.label == NONE else outcome.label)
    raise ReviewError(f"An outcome, '{outcome.label}', lies in no episode.")
