"""Reviewers' edits of spans and outcomes: applied to episodes, and compared with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.marks import SPAN_GROUPS
from contact_rig.taxonomy import NONE
from contact_rig_data.labels.decisions import Decision
from contact_rig_data.labels.disagreements import OUTCOME, Disagreement, Side
from contact_rig_data.labels.spans import clipped, labelled, painted, pieces
from contact_rig_data.labels.verdicts import AGREED_NS

_SETTLED = ""


def layer(decisions: Sequence[Decision], group: str) -> list[LabelledSpan]:
    """What the decisions say on one group, the later over the earlier. ``none`` is kept."""
    return painted(span for decision in decisions for span in _strokes(decision, group))


def _strokes(decision: Decision, group: str) -> list[LabelledSpan]:
    return [LabelledSpan(e.label, e.start_ns, e.end_ns) for e in decision.spans if e.group == group]


def edited(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[Episode]:
    """The episodes, with the decisions' spans and outcomes over those that were marked."""
    layers = {group: layer(decisions, group) for group in SPAN_GROUPS.values()}
    outcomes = {edit.episode: edit.outcome for d in decisions for edit in d.outcomes}
    result = []
    for episode in episodes:
        changes: dict[str, Any] = {
            group: labelled(painted([*getattr(episode, group), *inside]))
            for group, spans in layers.items()
            if spans and (inside := clipped(spans, episode.start_ns, episode.end_ns))
        }
        changes |= {"outcome": outcomes[episode.index]} if episode.index in outcomes else {}
        result.append(replace(episode, **changes) if changes else episode)
    return result


def span_conflicts(decisions: Sequence[Decision]) -> Iterator[Disagreement]:
    """Stretches that reviewers have labelled differently since they were last settled."""
    for group in SPAN_GROUPS.values():
        relevant = [d for d in decisions if any(edit.group == group for edit in d.spans)]
        names = sorted({decision.by for decision in relevant})
        layers = [_unsettled(relevant, group, name) for name in names] if len(names) > 1 else []
        for start_ns, end_ns, labels in pieces(layers):
            said = zip(names, labels, strict=True)
            sides = tuple(Side(name, label) for name, label in said if label)
            if len({side.label for side in sides}) > 1 and end_ns - start_ns > AGREED_NS:
                yield Disagreement(group, start_ns, end_ns, sides)


def _unsettled(decisions: Sequence[Decision], group: str, name: str) -> list[LabelledSpan]:
    """One reviewer's layer, less what others have settled since."""
    spans = painted(
        span if decision.by == name else replace(span, label=_SETTLED)
        for decision in decisions
        if decision.by == name or decision.settles
        for span in _strokes(decision, group)
    )
    return [span for span in spans if span.label != _SETTLED]


def outcome_conflicts(
    episodes: Sequence[Episode], decisions: Sequence[Decision]
) -> Iterator[Disagreement]:
    """Episodes whose outcome reviewers have judged differently since it was last settled."""
    said: dict[int, dict[str, str]] = {}
    for decision in decisions:
        for edit in decision.outcomes:
            earlier = {} if decision.settles else said.get(edit.episode, {})
            said[edit.episode] = earlier | {decision.by: edit.outcome or NONE}
    for episode in episodes:
        if len(set((outcomes := said.get(episode.index, {})).values())) > 1:
            sides = tuple(Side(name, outcome) for name, outcome in outcomes.items())
            times = episode.start_ns, episode.end_ns
            yield Disagreement(OUTCOME, *times, sides, key=str(episode.index))
