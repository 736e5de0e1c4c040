"""Reviewers' edits of spans, outcomes and discards: laid over the episodes, and compared.

For spans and outcomes the latest decision stands. A discard is different. A bad episode in a
dataset costs more than a good one left out, so an episode stays discarded while any reviewer says
so.

Where reviewers differ there is a conflict, until someone settles it. A settlement wipes out what
had been said on that place before it.

Every function here takes the decisions that are in force, oldest first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.marks import SPAN_GROUPS
from contact_rig.taxonomy import NONE
from contact_rig_data.labels.decisions import Decision, DiscardEdit
from contact_rig_data.labels.disagreements import DISCARD, OUTCOME, Disagreement, Side
from contact_rig_data.labels.spans import clipped, constant_stretches, painted, without_none
from contact_rig_data.labels.verdicts import AGREED_NS

# The labels of the two sides of a disagreement about a discard.
DISCARDED = "discarded"
KEPT = "kept"

# Painted over a reviewer's spans where someone else has settled them. No real label is empty.
_SETTLED = ""


def reviewed_spans(decisions: Sequence[Decision], group: str) -> list[LabelledSpan]:
    """Return the decisions' spans of one group, the later over the earlier. ``none`` is kept."""
    return painted(span for decision in decisions for span in _spans_of(decision, group))


def with_edits(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[Episode]:
    """Return the episodes with the decisions' spans and outcomes over those that were marked."""
    layers = {group: reviewed_spans(decisions, group) for group in SPAN_GROUPS.values()}
    outcomes = {edit.episode: edit.outcome for each in decisions for edit in each.outcomes}
    result = []
    for episode in episodes:
        changes: dict[str, Any] = {}
        for group, layer in layers.items():
            reviewed = clipped(layer, episode.start_ns, episode.end_ns) if layer else []
            if reviewed:
                marked = getattr(episode, group)
                changes[group] = without_none(painted([*marked, *reviewed]))
        if episode.index in outcomes:
            changes["outcome"] = outcomes[episode.index]
        result.append(replace(episode, **changes) if changes else episode)
    return result


def with_discards(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[Episode]:
    """Return the episodes with the reviewers' discards and restorations over the operator's."""
    opinions = _discard_opinions(decisions)
    result = []
    for episode in episodes:
        if edits := opinions.get(episode.index):
            discards = [edit for edit in edits.values() if edit.discarded]
            reason = "; ".join(edit.reason for edit in discards if edit.reason)
            episode = replace(episode, discarded=bool(discards), discard_reason=reason)
        result.append(episode)
    return result


def discard_decision_times(decisions: Sequence[Decision]) -> dict[int, int]:
    """Return, by episode index, when it was last discarded or restored, in wall-clock ns."""
    return {edit.episode: decision.at_ns for decision in decisions for edit in decision.discards}


def span_conflicts(decisions: Sequence[Decision]) -> Iterator[Disagreement]:
    """Yield the stretches that reviewers have labelled differently since they were last settled.

    One that lasts no longer than ``AGREED_NS`` is only a slightly different boundary, and is left
    out.
    """
    for group in SPAN_GROUPS.values():
        relevant = [each for each in decisions if any(edit.group == group for edit in each.spans)]
        reviewers = sorted({decision.by for decision in relevant})
        if len(reviewers) < 2:
            continue
        layers = [_unsettled_spans(relevant, group, reviewer) for reviewer in reviewers]
        for start_ns, end_ns, labels in constant_stretches(layers):
            sides = tuple(
                Side(reviewer, label)
                for reviewer, label in zip(reviewers, labels, strict=True)
                if label
            )
            if _differ(sides) and end_ns - start_ns > AGREED_NS:
                yield Disagreement(group, start_ns, end_ns, sides)


def outcome_conflicts(
    episodes: Sequence[Episode], decisions: Sequence[Decision]
) -> Iterator[Disagreement]:
    """Yield a disagreement for each episode whose outcome reviewers have judged differently."""
    opinions: dict[int, dict[str, str]] = {}
    for decision in decisions:
        for edit in decision.outcomes:
            by_reviewer = opinions.setdefault(edit.episode, {})
            if decision.settles:
                by_reviewer.clear()
            by_reviewer[decision.by] = edit.outcome or NONE
    for episode in episodes:
        by_reviewer = opinions.get(episode.index, {})
        sides = tuple(Side(reviewer, outcome) for reviewer, outcome in by_reviewer.items())
        if _differ(sides):
            yield _disagreement_on_episode(OUTCOME, episode, sides)


def discard_conflicts(
    episodes: Sequence[Episode], decisions: Sequence[Decision]
) -> Iterator[Disagreement]:
    """Yield a disagreement for each episode that one reviewer discarded and another restored."""
    opinions = _discard_opinions(decisions)
    for episode in episodes:
        sides = tuple(
            Side(reviewer, DISCARDED if edit.discarded else KEPT)
            for reviewer, edit in opinions.get(episode.index, {}).items()
        )
        if _differ(sides):
            yield _disagreement_on_episode(DISCARD, episode, sides)


def _spans_of(decision: Decision, group: str) -> list[LabelledSpan]:
    return [
        LabelledSpan(edit.label, edit.start_ns, edit.end_ns)
        for edit in decision.spans
        if edit.group == group
    ]


def _unsettled_spans(
    decisions: Sequence[Decision], group: str, reviewer: str
) -> list[LabelledSpan]:
    """Return one reviewer's spans of a group, less the parts that others have settled since."""
    strokes = []
    for decision in decisions:
        if decision.by == reviewer:
            strokes += _spans_of(decision, group)
        elif decision.settles:
            strokes += [replace(span, label=_SETTLED) for span in _spans_of(decision, group)]
    return [span for span in painted(strokes) if span.label != _SETTLED]


def _discard_opinions(decisions: Sequence[Decision]) -> dict[int, dict[str, DiscardEdit]]:
    """Return each reviewer's last word since any settlement, by episode index and then by name."""
    opinions: dict[int, dict[str, DiscardEdit]] = {}
    for decision in decisions:
        for edit in decision.discards:
            by_reviewer = opinions.setdefault(edit.episode, {})
            if decision.settles:
                by_reviewer.clear()
            by_reviewer.pop(decision.by, None)
            # A blind reviewer cannot see others' discards, and so takes back only their own.
            if edit.discarded or not decision.blind:
                by_reviewer[decision.by] = edit
    return opinions


def _differ(sides: Sequence[Side]) -> bool:
    return len({side.label for side in sides}) > 1


def _disagreement_on_episode(group: str, episode: Episode, sides: tuple[Side, ...]) -> Disagreement:
    return Disagreement(group, episode.start_ns, episode.end_ns, sides, key=str(episode.index))
