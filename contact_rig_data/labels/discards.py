"""Which episodes reviewers have discarded or restored, and where they differ on it.

Unlike other labels, the latest decision does not simply stand. A bad episode in a dataset costs
more than a good one left out, so an episode stays discarded while any reviewer says so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from contact_rig.episodes import Episode
from contact_rig_data.labels.decisions import Decision, DiscardEdit
from contact_rig_data.labels.disagreements import DISCARD, Disagreement, Side

DISCARDED = "discarded"
KEPT = "kept"


def opinions_on(episode: int, decisions: Sequence[Decision]) -> dict[str, DiscardEdit]:
    """Each reviewer's last word on an episode since it was last settled, by their name."""
    opinions: dict[str, DiscardEdit] = {}
    for decision in decisions:
        for edit in decision.discards:
            if edit.episode != episode:
                continue
            if decision.settles:
                opinions.clear()
            opinions.pop(decision.by, None)
            # A blind reviewer cannot see others' discards, and so takes back only their own.
            if edit.discarded or not decision.blind:
                opinions[decision.by] = edit
    return opinions


def with_discards(episodes: Sequence[Episode], decisions: Sequence[Decision]) -> list[Episode]:
    """The episodes, with the reviewers' discards and restorations over the operator's."""
    relevant = [decision for decision in decisions if decision.discards]
    result = []
    for episode in episodes:
        if opinions := opinions_on(episode.index, relevant):
            reasons = [edit.reason for edit in opinions.values() if edit.discarded]
            reason = "; ".join(filter(None, reasons))
            episode = replace(episode, discarded=bool(reasons), discard_reason=reason)
        result.append(episode)
    return result


def decision_times(decisions: Sequence[Decision]) -> dict[int, int]:
    """By episode index, when it was last discarded or restored, on the wall clock."""
    return {edit.episode: decision.at_ns for decision in decisions for edit in decision.discards}


def discard_conflicts(
    episodes: Sequence[Episode], decisions: Sequence[Decision]
) -> Iterator[Disagreement]:
    """The episodes that one reviewer has discarded and another has restored."""
    relevant = [decision for decision in decisions if decision.discards]
    for episode in episodes:
        sides = tuple(
            Side(name, DISCARDED if edit.discarded else KEPT)
            for name, edit in opinions_on(episode.index, relevant).items()
        )
        if len({side.label for side in sides}) > 1:
            key = str(episode.index)
            yield Disagreement(DISCARD, episode.start_ns, episode.end_ns, sides, key=key)
