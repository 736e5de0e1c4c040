"""One party's labels, in the one form that is compared, imported and exported.

A *party* is whoever gave a set of labels: a reviewer, the detectors, the operator, the simulator,
or the author of a file. ``label_set`` takes a party's set out of a recording. ``csv_file.py`` and
``studio_tasks.py`` read sets from files.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.errors import choices
from contact_rig.events import Event
from contact_rig.marks import SPAN_GROUPS
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.contact import states_by_hand, states_of_rig
from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.disagreements import OUTCOME, shifted_event
from contact_rig_data.labels.episode_edits import reviewed_spans
from contact_rig_data.labels.labels import RESERVED_NAMES, Labels, blind_labels
from contact_rig_data.labels.spans import clipped, painted, span_at, without_none
from contact_rig_data.labels.verdicts import in_order
from contact_rig_data.recording import Recording

FINAL = "final"
"""The name of the set that a dataset gets."""

FileLabel = Event | tuple[str, LabelledSpan]
"""One label as it is read from a file: an event, or a group's name with a span of that group."""

# Later than any time that a review file can hold, which ``units.FOREVER_NS`` is not.
_BEYOND_INT64_NS = 2**63

# In a file, two spans of one group may overlap by this much, as boundaries that are drawn by hand
# do. More is taken for a mistake. Chosen by judgement.
_MAX_OVERLAP_NS = 100 * MILLISECOND


@dataclass(frozen=True)
class LabelSet:
    """One party's labels of one recording.

    Attributes:
        name: The party's name.
        events: Its events, in order of time.
        spans: Its spans, by group. The group ``outcome`` has a span over each judged episode.
        scope: The stretches that it has labelled, or None for all of the recording. Only within
            them does the lack of an event mean that the party says there is none.
        pending: Proposals within the scope on which it has yet to say anything.
        sighted: Whether a reviewer made any of it with other labels in view.
        has_file_times: Whether its times are still as a CSV file has them, and so may count from
            the recording's start. ``on_rig_clock`` settles that.
        origin_ns: The start from which they count, if the file states it.
        shown: By group, the stretches in which the party was handed labels to correct.
    """

    name: str
    events: Sequence[Event] = ()
    spans: Mapping[str, Sequence[LabelledSpan]] = field(default_factory=dict)
    scope: Sequence[LabelledSpan] | None = None
    pending: Sequence[Event] = ()
    sighted: bool = False
    has_file_times: bool = False
    origin_ns: int | None = None
    shown: Mapping[str, Sequence[LabelledSpan]] = field(default_factory=dict)

    def covers(self, time_ns: int) -> bool:
        """Return whether a time is within the scope."""
        return self.scope is None or span_at(self.scope, time_ns) is not None

    def times(self) -> list[int]:
        """Return when each event and each span begins, in nanoseconds and in no special order."""
        times_ns = [event.time_ns for event in self.events]
        for spans in self.spans.values():
            times_ns += [span.start_ns for span in spans]
        return times_ns

    def on_rig_clock(self, start_ns: int) -> "LabelSet":
        """Return the set with its times on the clock of a recording that began at ``start_ns``.

        A file's times count from that start if the file states an origin. Without one they are
        taken to if all are under half of ``start_ns``, and else to be on the rig's clock already.
        """
        if not self.has_file_times:
            return self
        all_are_small = max(self.times(), default=0) < start_ns // 2
        if self.origin_ns is None and not all_are_small:
            return replace(self, has_file_times=False)
        events = [shifted_event(event, start_ns) for event in self.events]
        spans = {group: _shifted_spans(own, start_ns) for group, own in self.spans.items()}
        return replace(self, events=events, spans=spans, has_file_times=False)


def _shifted_spans(spans: Sequence[LabelledSpan], by_ns: int) -> list[LabelledSpan]:
    return [LabelledSpan(span.label, span.start_ns + by_ns, span.end_ns + by_ns) for span in spans]


def sort_file_labels(
    labels: Sequence[FileLabel], source: str
) -> tuple[list[Event], dict[str, list[LabelledSpan]]]:
    """Sort a file's labels into events, and spans by group, each in order of time.

    Where two spans of a group overlap a little, the later one wins.

    Args:
        labels: The labels, in any order.
        source: The file's name, for errors.

    Raises:
        ReviewError: A span has no length, or overlaps one with another label by too much.
    """
    events = in_order(label for label in labels if isinstance(label, Event))
    grouped_spans = [label for label in labels if isinstance(label, tuple)]
    grouped_spans.sort(key=lambda label: (label[1].start_ns, label[1].end_ns))
    spans_by_group: dict[str, list[LabelledSpan]] = {}
    for group, span in grouped_spans:
        spans_by_group.setdefault(group, []).append(span)
    for group, spans in spans_by_group.items():
        _check_file_spans(spans, group, source)
        # Painting would join two episodes that touch and have the same outcome.
        if group != OUTCOME:
            spans_by_group[group] = painted(spans)
    return events, spans_by_group


def _check_file_spans(spans: Sequence[LabelledSpan], group: str, source: str) -> None:
    for span in spans:
        if span.start_ns == span.end_ns:
            raise ReviewError(f"{source}: a span of '{span.label}' in {group} has no length.")
    for earlier, later in pairwise(spans):
        overlap_ns = earlier.end_ns - later.start_ns
        if earlier.label != later.label and overlap_ns > _MAX_OVERLAP_NS:
            raise ReviewError(
                f"{source}: in {group}, '{earlier.label}' runs {overlap_ns / SECOND:.3f} s into "
                f"'{later.label}'. Only one label of a group can hold at a time."
            )


def label_set(recording: Recording, labels: Labels, name: str = FINAL) -> LabelSet:
    """Return one set of a recording's labels.

    Args:
        recording: The recording.
        labels: All of its labels.
        name: A reviewer's name, or one of ``RESERVED_NAMES``.

    Raises:
        ReviewError: The recording has no such set.
    """
    if name == FINAL:
        return LabelSet(name, labels.events, _final_spans(labels))
    if name == "marked":
        return LabelSet(name, labels.marked, _episode_spans(labels.marked_episodes))
    if name == "proposed":
        start_ns, end_ns = labels.span
        hands = states_by_hand(recording.rig, labels.proposed, start_ns, end_ns)
        states = states_of_rig(list(hands.values()))
        return LabelSet(name, labels.proposed, {"contact_states": states})
    if name == "truth":
        events = recording.true_events()
        if not events:
            raise ReviewError(f"{recording.path} holds no true events; only a simulation does.")
        return LabelSet(name, events)
    if name == "reviewed":
        return _set_of_all_reviewers(labels)
    if name not in labels.reviewers:
        valid = choices(name, [*labels.reviewers, *RESERVED_NAMES])
        raise ReviewError(f"{recording.path} has no labels by '{name}'. {valid}")
    return _set_of_one_reviewer(recording, labels, name)


def _set_of_all_reviewers(labels: Labels) -> LabelSet:
    """Return what reviewers have decided, without the marks and proposals beneath it."""
    spans = {
        group: without_none(reviewed_spans(labels.decisions, group))
        for group in SPAN_GROUPS.values()
    }
    judged = {edit.episode for decision in labels.decisions for edit in decision.outcomes}
    spans[OUTCOME] = _outcome_spans(each for each in labels.episodes if each.index in judged)
    scope = _scope_of(labels.episodes, labels.decisions)
    return LabelSet("reviewed", labels.reviewed, spans, scope, pending=labels.unreviewed)


def _set_of_one_reviewer(recording: Recording, labels: Labels, name: str) -> LabelSet:
    """Return a reviewer's labels as they would be if nobody else had reviewed.

    In an episode that they have labelled blind, only the blind labels count. Their settlements
    never count, since those follow from what others said.
    """
    episodes = labels.marked_episodes
    own = [each for each in labels.decisions if each.by == name and not each.settles]
    sighted_decisions = [decision for decision in own if not decision.blind]
    labels_by_mode = {}
    if sighted_decisions:
        labels_by_mode["sighted"] = Labels(recording, episodes, sighted_decisions, labels.proposed)
    labels_by_mode["blind"] = blind_labels(recording, episodes, own)

    # Each stretch of the scope is labelled with the mode that counts there. Blind is painted last.
    scope = painted(
        replace(stretch, label=mode)
        for mode, mode_labels in labels_by_mode.items()
        for stretch in _scope_of(episodes, mode_labels.decisions)
    )
    spans_by_mode = {mode: _final_spans(each) for mode, each in labels_by_mode.items()}
    events: list[Event] = []
    pending: list[Event] = []
    spans: dict[str, list[LabelledSpan]] = {}
    for stretch in scope:
        mode = stretch.label
        events += _events_in(labels_by_mode[mode].reviewed, stretch)
        pending += _events_in(labels_by_mode[mode].unreviewed, stretch)
        for group, layer in spans_by_mode[mode].items():
            spans.setdefault(group, []).extend(clipped(layer, stretch.start_ns, stretch.end_ns))
    sighted = any(stretch.label == "sighted" for stretch in scope)
    return LabelSet(name, in_order(events), spans, scope, pending, sighted)


def _events_in(events: Sequence[Event], stretch: LabelledSpan) -> list[Event]:
    return [event for event in events if stretch.start_ns <= event.time_ns < stretch.end_ns]


def _scope_of(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[LabelledSpan]:
    """Return the stretches of the episodes in which something has been decided.

    For this an episode reaches to the start of the next, and the first and the last have no outer
    limit, so that every time belongs to one.
    """
    later_starts_ns = sorted(episode.start_ns for episode in episodes)[1:]
    cuts_ns = [-_BEYOND_INT64_NS, *later_starts_ns, _BEYOND_INT64_NS]
    start_by_index = {episode.index: episode.start_ns for episode in episodes}

    def whole_episodes(first_ns: int, last_ns: int) -> LabelledSpan:
        start_ns = cuts_ns[bisect_right(cuts_ns, first_ns) - 1]
        end_ns = cuts_ns[bisect_right(cuts_ns, last_ns)]
        return LabelledSpan("", start_ns, end_ns)

    stretches = []
    for decision in decisions:
        for verdict in decision.verdicts:
            time_ns = (verdict.event or verdict.original).time_ns
            stretches.append(whole_episodes(time_ns, time_ns))
        for outcome in decision.outcomes:
            if outcome.episode in start_by_index:
                time_ns = start_by_index[outcome.episode]
                stretches.append(whole_episodes(time_ns, time_ns))
        for span in decision.spans:
            stretches.append(whole_episodes(span.start_ns, span.end_ns - 1))
    return painted(stretches)


def _final_spans(labels: Labels) -> dict[str, Sequence[LabelledSpan]]:
    """Return the spans that a dataset gets, by group."""
    return _episode_spans(labels.episodes) | {"contact_states": labels.contact_states}


def _episode_spans(episodes: Sequence[Episode]) -> dict[str, Sequence[LabelledSpan]]:
    """Return the spans and the outcomes of all the episodes, by group."""
    spans: dict[str, Sequence[LabelledSpan]] = {}
    for group in SPAN_GROUPS.values():
        spans[group] = [span for episode in episodes for span in getattr(episode, group)]
    spans[OUTCOME] = _outcome_spans(episodes)
    return spans


def _outcome_spans(episodes: Iterable[Episode]) -> tuple[LabelledSpan, ...]:
    return tuple(
        LabelledSpan(episode.outcome, episode.start_ns, episode.end_ns)
        for episode in episodes
        if episode.outcome
    )
