"""Labels from a file become one decision of a named author: all of them, or none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.errors import choices
from contact_rig.events import Event
from contact_rig.marks import OUTCOMES
from contact_rig.taxonomy import NONE
from contact_rig_data.labels.csv_file import read_csv
from contact_rig_data.labels.decisions import OutcomeEdit, ReviewError, SpanEdit, Verdict, added
from contact_rig_data.labels.disagreements import EVENTS, OUTCOME
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.items import Item
from contact_rig_data.labels.review import Review
from contact_rig_data.labels.sets import LabelSet
from contact_rig_data.labels.spans import clipped, painted, span_at
from contact_rig_data.labels.studio_tasks import PREDICTIONS, read_tasks
from contact_rig_data.labels.verdicts import SAME_EVENT_NS
from contact_rig_data.recording import Recording
from contact_rig_events.scoring import pair_events

T = TypeVar("T")


def is_tasks(path: Path) -> bool:
    """Whether a file of labels is Label Studio's, and not CSV."""
    return path.suffix.lower() == ".json"


def names_of(recording: Recording) -> list[str]:
    """What a file may call a recording."""
    path = recording.path.resolve()
    return [path.name, path.stem, *[path.parent.name] * path.is_file()]


def read_file(path: Path, recording: Recording, annotator: str | None = None) -> LabelSet:
    """One party's labels for ``recording``, on the rig's clock, from CSV or Label Studio's JSON."""
    start_ns = start_of(recording)
    if not is_tasks(path):
        if annotator:
            raise ReviewError(f"{path} is read as CSV, which has no annotators to choose from.")
        given = _own(read_csv(path), recording, path)
        if given.origin_ns not in (None, start_ns):
            raise ReviewError(
                f"{path} was exported from another recording than {recording.path}. To import it "
                "all the same, delete its 'origin' column."
            )
        return given.on_rig_clock(start_ns)
    fitting = {name: sets for (name, ns), sets in read_tasks(path).items() if ns == start_ns}
    if not fitting:
        raise ReviewError(f"{path} has no task that was exported from {recording.path}.")
    parties = next(iter(fitting.values())) if len(fitting) == 1 else _own(fitting, recording, path)
    people = [name for name in parties if name != PREDICTIONS]
    if annotator is None and len(people) != 1:
        raise ReviewError(
            f"{path} holds annotations by {', '.join(people) or 'nobody'}."
            + f" Choose with --annotator, from: {', '.join(parties)}." * bool(parties)
        )
    if annotator is not None and annotator not in parties:
        raise ReviewError(f"{path} has no annotator '{annotator}'. {choices(annotator, parties)}")
    return parties[people[0] if annotator is None else annotator]


def _own(found: Mapping[str, T], recording: Recording, path: Path) -> T:
    names = names_of(recording)
    if "" in found and len(found) > 1:
        raise ReviewError(f"{path} names the recording in some rows only. Fill in the others.")
    for name in ("", *names):
        if name in found:
            return found[name]
    raise ReviewError(f"{path} has no labels for '{names[0]}'. {choices(names[0], found)}")


def take_in(review: Review, given: LabelSet, action: str, complete: bool = False) -> dict[str, int]:
    """Save ``given`` as one decision of ``review``'s reviewer, and count what it holds.

    With ``complete``, where an episode or a task has labels of a group, they are all there is:
    its other events are rejected, and its other spans of that group are cleared. So too where a
    task came with labels of the group, and all were deleted.
    """
    episodes = review.labels.episodes
    cells = [LabelledSpan("", e.start_ns, e.end_ns) for e in episodes] if complete else []
    if given.scope is not None:
        cells = [part for c in cells for part in clipped(given.scope, c.start_ns, c.end_ns)]
    moments = painted(LabelledSpan("", event.time_ns, event.time_ns + 1) for event in given.events)
    judged = _covered(cells, moments, given.shown.get(EVENTS, ()))
    verdicts = list(_verdicts(review.items(), given.events, judged))
    spans, outcomes = [], []
    for group in dict.fromkeys(g for g in (*given.spans, *given.shown) if g != EVENTS):
        found = given.spans.get(group, ())
        valid = OUTCOMES if group == OUTCOME else review.taxonomy.labels(group)
        spelt = {label.casefold(): label for label in (*valid, NONE)}
        named = [replace(s, label=spelt.get(s.label.casefold(), s.label)) for s in found]
        if group == OUTCOME:
            outcomes = [_outcome(span, episodes) for span in named]
        else:
            whole = _covered(cells, named, given.shown.get(group, ()))
            blank = [replace(cell, label=NONE) for cell in whole]
            spans += [SpanEdit(group, s.label, s.start_ns, s.end_ns) for s in blank + named]
    if not (verdicts or spans or outcomes):
        raise ReviewError("There are no labels to import.")
    if len(set(outcomes)) != len({edit.episode for edit in outcomes}):
        raise ReviewError("An episode is given two different outcomes.")
    review.decide(action, verdicts, spans, outcomes)
    return {
        "events": len(given.events),
        "rejected": len(verdicts) - len(given.events),
        "spans": sum(len(found) for group, found in given.spans.items() if group != OUTCOME),
        "outcomes": len(set(outcomes)),
    }


def _covered(cells: Sequence[LabelledSpan], *layers: Sequence[LabelledSpan]) -> list[LabelledSpan]:
    return [c for c in cells if any(clipped(spans, c.start_ns, c.end_ns) for spans in layers)]


def _verdicts(
    items: Sequence[Item], events: Sequence[Event], cells: list[LabelledSpan]
) -> Iterator[Verdict]:
    """An event beside one that is already there is a verdict on it, so nothing is doubled."""
    known = [i for i in items if i.source != "marked" or i.status == "accepted" or i.others]
    twins = dict(pair_events(events, [item.event for item in known], SAME_EVENT_NS))
    for index, event in enumerate(events):
        yield known[twins[index]].verdict(event) if index in twins else added(event)
    taken = set(twins.values())
    for index, item in enumerate(known):
        left_out = index not in taken and item.status != "rejected"
        if left_out and span_at(cells, item.event.time_ns):
            yield item.verdict(None)


def _outcome(span: LabelledSpan, episodes: Sequence[Episode]) -> OutcomeEdit:
    middle_ns = (span.start_ns + span.end_ns) // 2
    episode = next((e for e in reversed(episodes) if e.start_ns <= middle_ns <= e.end_ns), None)
    if episode is None:
        raise ReviewError(f"An outcome, '{span.label}', lies in no episode.")
    return OutcomeEdit(episode.index, "" if span.label == NONE else span.label)
