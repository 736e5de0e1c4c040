"""One party's labels, in the one form that is compared, imported and exported."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.errors import choices
from contact_rig.events import Event
from contact_rig.marks import SPAN_GROUPS
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.disagreements import OUTCOME, shifted
from contact_rig_data.labels.edits import layer
from contact_rig_data.labels.labels import Labels
from contact_rig_data.labels.spans import clipped, labelled, painted, span_at
from contact_rig_data.labels.states import combined, states_by_hand
from contact_rig_data.labels.verdicts import in_order
from contact_rig_data.labels.view import RESERVED, blind_labels
from contact_rig_data.recording import Recording

FINAL = "final"
_FOREVER_NS = 2**63
_OVERLAP_NS = 100 * MILLISECOND


@dataclass(frozen=True)
class LabelSet:
    """Events in order of time, and spans by group. An outcome is a span over its episode.

    Attributes:
        scope: The stretches that have been labelled; None for all of the recording.
        pending: Proposals within the scope on which this party has yet to say anything.
        sighted: Whether a reviewer made any of it with other labels in view.
        loose: Whether times are as a file has them, which may be since the recording's start.
        origin_ns: The start that they count from, if the file says so.
        shown: By group, the stretches in which this party was handed labels to correct.
    """

    name: str
    events: Sequence[Event] = ()
    spans: Mapping[str, Sequence[LabelledSpan]] = field(default_factory=dict)
    scope: Sequence[LabelledSpan] | None = None
    pending: Sequence[Event] = ()
    sighted: bool = False
    loose: bool = False
    origin_ns: int | None = None
    shown: Mapping[str, Sequence[LabelledSpan]] = field(default_factory=dict)

    def covers(self, time_ns: int) -> bool:
        """Whether a time is within the scope."""
        return self.scope is None or span_at(self.scope, time_ns) is not None

    def times(self) -> list[int]:
        """When each event and each span begins."""
        spans = (span for group in self.spans.values() for span in group)
        return [*(event.time_ns for event in self.events), *(span.start_ns for span in spans)]

    def on_rig_clock(self, start_ns: int) -> "LabelSet":
        """For a recording that began at ``start_ns``. Times under half of that count from it."""
        guess = max(self.times(), default=0) < start_ns // 2
        if not (self.loose and (guess or self.origin_ns is not None)):
            return replace(self, loose=False)
        spans = {
            group: [
                LabelledSpan(s.label, s.start_ns + start_ns, s.end_ns + start_ns) for s in spans
            ]
            for group, spans in self.spans.items()
        }
        events = [shifted(event, start_ns) for event in self.events]
        return replace(self, events=events, spans=spans, loose=False)


def ordered_spans(
    found: Iterable[tuple[str, LabelledSpan]], source: str
) -> dict[str, list[LabelledSpan]]:
    """Spans from a file, by group and time. Where two overlap a little, the later one wins."""
    groups: dict[str, list[LabelledSpan]] = {}
    for group, span in sorted(found, key=lambda pair: (pair[1].start_ns, pair[1].end_ns)):
        groups.setdefault(group, []).append(span)
    for group, spans in groups.items():
        for span in (span for span in spans if span.start_ns == span.end_ns):
            raise ReviewError(f"{source}: a span of '{span.label}' in {group} has no length.")
        for one, other in pairwise(spans):
            overlap_ns = one.end_ns - other.start_ns
            if one.label != other.label and overlap_ns > _OVERLAP_NS:
                raise ReviewError(
                    f"{source}: in {group}, '{one.label}' runs {overlap_ns / SECOND:.3f} s into "
                    f"'{other.label}'. Only one label of a group can hold at a time."
                )
    return {group: spans if group == OUTCOME else painted(spans) for group, spans in groups.items()}


def label_set(recording: Recording, labels: Labels, name: str = FINAL) -> LabelSet:
    """The labels of a reviewer, or one of the sets that ``RESERVED`` names."""
    if name == FINAL:
        spans = _spans(labels.episodes) | {"contact_states": labels.contact_states}
        return LabelSet(name, labels.events, spans)
    if name == "marked":
        return LabelSet(name, labels.marked, _spans(labels.marked_episodes))
    if name in ("proposed", "truth"):
        events = labels.proposed if name == "proposed" else recording.true_events()
        if name == "truth" and not events:
            raise ReviewError(f"{recording.path} holds no true events; only a simulation does.")
        states = combined(list(states_by_hand(recording.rig, events, *labels.span).values()))
        return LabelSet(name, events, {"contact_states": states} if name == "proposed" else {})
    if name == "reviewed":
        spans = {g: labelled(layer(labels.decisions, g)) for g in SPAN_GROUPS.values()}
        judged = {edit.episode for decision in labels.decisions for edit in decision.outcomes}
        spans[OUTCOME] = _outcomes(e for e in labels.episodes if e.index in judged)
        scope = _touched(labels.episodes, labels.decisions)
        return LabelSet(name, labels.reviewed, spans, scope, labels.unreviewed)
    if name not in labels.reviewers:
        valid = choices(name, [*labels.reviewers, *RESERVED])
        raise ReviewError(f"{recording.path} has no labels by '{name}'. {valid}")
    return _of_reviewer(recording, labels, name)


def _of_reviewer(recording: Recording, labels: Labels, name: str) -> LabelSet:
    """Their labels as if nobody else had reviewed. In an episode that they did blind, those."""
    own = [d for d in labels.decisions if d.by == name and not d.settles]
    episodes, seen = labels.marked_episodes, [decision for decision in own if not decision.blind]
    views = {"blind": blind_labels(recording, episodes, own)}
    views |= {"sighted": Labels(recording, episodes, seen, labels.proposed)} if seen else {}
    scope = painted(
        replace(cell, label=mode)
        for mode in reversed(views)
        for cell in _touched(episodes, views[mode].decisions)
    )
    events: list[Event] = []
    pending: list[Event] = []
    spans: dict[str, list[LabelledSpan]] = {}
    whole = {mode: label_set(recording, view).spans for mode, view in views.items()}
    for cell in scope:
        view = views[cell.label]
        events += (e for e in view.reviewed if cell.start_ns <= e.time_ns < cell.end_ns)
        pending += (e for e in view.unreviewed if cell.start_ns <= e.time_ns < cell.end_ns)
        for group, found in whole[cell.label].items():
            spans.setdefault(group, []).extend(clipped(found, cell.start_ns, cell.end_ns))
    sighted = any(cell.label == "sighted" for cell in scope)
    return LabelSet(name, in_order(events), spans, scope, pending, sighted)


def _touched(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[LabelledSpan]:
    """The episodes that hold a decision, each up to the start of the next."""
    cuts = [-_FOREVER_NS, *sorted(episode.start_ns for episode in episodes)[1:], _FOREVER_NS]
    starts = {episode.index: episode.start_ns for episode in episodes}
    reaches: list[tuple[int, int]] = []
    for decision in decisions:
        times = [(verdict.event or verdict.original).time_ns for verdict in decision.verdicts]
        times += (starts[edit.episode] for edit in decision.outcomes if edit.episode in starts)
        reaches += ((time_ns, time_ns) for time_ns in times)
        reaches += ((edit.start_ns, edit.end_ns - 1) for edit in decision.spans)
    return painted(
        LabelledSpan("", cuts[bisect_right(cuts, first_ns) - 1], cuts[bisect_right(cuts, last_ns)])
        for first_ns, last_ns in reaches
    )


def _spans(episodes: Sequence[Episode]) -> dict[str, Sequence[LabelledSpan]]:
    groups = SPAN_GROUPS.values()
    spans = {group: [span for e in episodes for span in getattr(e, group)] for group in groups}
    return {**spans, OUTCOME: _outcomes(episodes)}


def _outcomes(episodes: Iterable[Episode]) -> tuple[LabelledSpan, ...]:
    return tuple(LabelledSpan(e.outcome, e.start_ns, e.end_ns) for e in episodes if e.outcome)
