"""Decide which episodes count. Export, coverage, audit and split all ask here, and so agree.

An episode does not count if its session is not for production or is a reference of the audit, if
one of its operators has withdrawn consent, or if it was discarded.

The same episodes can lie in several recordings: a copy, a replay, a recovery, or a session to which
hands were added. Such recordings are called *copies* here, and only the best of them counts. A
withdrawal that any copy knows of holds for all, and so does the latest discard or restoration.

Whether an episode passes ``check`` is not decided here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from contact_rig_data.campaign.facts import EpisodeFacts

Exclusion = Literal["not_production", "reference", "withdrawn", "discarded"]
"""Why an episode does not count in any copy."""


@dataclass(frozen=True, eq=False)
class CandidateRecording:
    """One recording whose episodes might count.

    Attributes:
        path: Where it lies.
        session: Its ``session_id``.
        episodes: All of its episodes, including discarded ones.
        decided_ns: By episode index, when a reviewer last discarded or restored the episode.
        extent: The bag's message count, and its first and last receive time in nanoseconds.
        truncated: Whether the bag was cut short.
        channels: The names of its rig's channels.
        ancestors: How many recordings it was made from, one after another.
        purpose: ``production``, or what else the session was recorded for.
        is_reference: Whether the audit compares another session with it.
        withdrawn: The canonical names of all who have withdrawn, by the ledgers that bear on it.
        is_exported: Whether it stands for episodes that a dataset has already.
    """

    path: Path
    session: str
    episodes: Sequence[EpisodeFacts]
    decided_ns: dict[int, int] = field(default_factory=dict)
    extent: Sequence[int] = ()
    truncated: bool = False
    channels: frozenset[str] = frozenset()
    ancestors: int = 0
    purpose: str = "production"
    is_reference: bool = False
    withdrawn: frozenset[str] = frozenset()
    is_exported: bool = False

    @cached_property
    def spans(self) -> frozenset[tuple[int, int]]:
        """The start and the end of each episode, in nanoseconds."""
        return frozenset(episode.span for episode in self.episodes)

    @property
    def original(self) -> str:
        """Its ``original_id``; empty if it has no episodes."""
        return self.episodes[0].original if self.episodes else ""

    @property
    def replayed(self) -> bool:
        """Whether it has episodes, and was recorded from a replayed bag."""
        return self.episodes[0].replayed if self.episodes else False


@dataclass(frozen=True)
class CountingVerdict:
    """Which episodes of one recording count.

    Attributes:
        excluded: The index of each episode that does not count in any copy, with the reason.
        copy_of: The copy that counts in place of this recording, if there is one.
        withdrawn: Everyone who has withdrawn, by its own ledgers and those of its copies.
        discarded_in: For each episode that was discarded only in a copy, where that copy lies.
    """

    excluded: dict[int, Exclusion]
    copy_of: CandidateRecording | None = None
    withdrawn: frozenset[str] = frozenset()
    discarded_in: dict[int, Path] = field(default_factory=dict)


def count_episodes(candidates: Sequence[CandidateRecording]) -> list[CountingVerdict]:
    """Return a verdict for each candidate, in their order."""
    verdicts: dict[CandidateRecording, CountingVerdict] = {}
    for_production = []
    for candidate in candidates:
        if candidate.is_reference:
            verdicts[candidate] = _exclude_all(candidate, "reference")
        elif candidate.purpose != "production":
            verdicts[candidate] = _exclude_all(candidate, "not_production")
        else:
            for_production.append(candidate)
    for copies in _group_copies(for_production):
        for candidate in copies:
            verdicts[candidate] = _verdict_among_copies(candidate, copies)
    return [verdicts[candidate] for candidate in candidates]


def _exclude_all(candidate: CandidateRecording, reason: Exclusion) -> CountingVerdict:
    excluded = {episode.index: reason for episode in candidate.episodes}
    return CountingVerdict(excluded, withdrawn=candidate.withdrawn)


def _verdict_among_copies(
    candidate: CandidateRecording, copies: Sequence[CandidateRecording]
) -> CountingVerdict:
    """Judge one of ``copies`` by what all of them know. The first of them is the one to count."""
    withdrawn = frozenset(name for copy in copies for name in copy.withdrawn)
    withdrawn_indices: set[int] = set()
    discarded_indices = {}
    for copy in copies:
        withdrawn_indices |= {each.index for each in copy.episodes if each.is_by(withdrawn)}
        discarded_indices[copy] = {each.index for each in copy.episodes if each.discarded}

    excluded: dict[int, Exclusion] = {}
    discarded_in = {}
    for episode in candidate.episodes:
        index = episode.index
        # The candidate comes first, so its own labels hold unless a copy has a later decision.
        last_decided = max([candidate, *copies], key=lambda copy: copy.decided_ns.get(index, 0))
        if index in withdrawn_indices:
            excluded[index] = "withdrawn"
        elif index in discarded_indices[last_decided]:
            excluded[index] = "discarded"
            if index not in discarded_indices[candidate]:
                discarded_in[index] = last_decided.path
    copy_of = None if candidate is copies[0] else copies[0]
    return CountingVerdict(excluded, copy_of, withdrawn, discarded_in)


def _group_copies(candidates: Sequence[CandidateRecording]) -> list[list[CandidateRecording]]:
    """Return the groups of recordings that are copies of one another, each with its best first."""
    groups: list[list[CandidateRecording]] = []
    group_of: dict[CandidateRecording, list[CandidateRecording]] = {}
    # Two copies share a session ID, an original ID or an episode's span. An index by these clues
    # saves comparing every pair.
    by_clue: dict[object, list[CandidateRecording]] = {}
    for candidate in _best_first(candidates):
        clues = [candidate.session, candidate.original, *candidate.spans]
        related = (other for clue in clues for other in by_clue.get(clue, ()))
        copy = next((other for other in related if _are_copies(candidate, other)), None)
        if copy is None:
            group_of[candidate] = []
            groups.append(group_of[candidate])
        else:
            group_of[candidate] = group_of[copy]
        group_of[candidate].append(candidate)
        for clue in clues:
            by_clue.setdefault(clue, []).append(candidate)
    return groups


def _best_first(candidates: Sequence[CandidateRecording]) -> list[CandidateRecording]:
    """Sort recordings so that, of several copies, the one that should count comes first."""
    # A correction, such as added hands, has one more ancestor and a new session ID. A recovery has
    # one more ancestor and the same ID. So the fewest ancestors of an ID count its corrections.
    corrections: dict[str, int] = {}
    for candidate in candidates:
        fewest = corrections.get(candidate.session, candidate.ancestors)
        corrections[candidate.session] = min(candidate.ancestors, fewest)

    def rank(candidate: CandidateRecording) -> tuple[int, ...]:
        return (
            not candidate.is_exported,  # What a dataset has already comes first,
            -len(candidate.episodes),  # then the one with most episodes,
            candidate.replayed,  # an original before its replay,
            candidate.truncated,  # a whole bag before one that was cut short,
            -len(candidate.channels),  # the one with most channels,
            -corrections[candidate.session],  # a correction before what it corrects,
            candidate.ancestors,  # and an original before its recovery.
        )

    return sorted(candidates, key=rank)


def _are_copies(one: CandidateRecording, other: CandidateRecording) -> bool:
    if one.session == other.session:
        # They begin alike. If both are whole, they must also end alike.
        is_partial = one.truncated or other.truncated or one.is_exported or other.is_exported
        return is_partial or list(one.extent) == list(other.extent)
    is_replay = one.replayed or other.replayed
    if is_replay and one.spans & other.spans:
        return True
    has_added_channels = one.channels < other.channels or other.channels < one.channels
    is_derived = is_replay or has_added_channels or bool(one.ancestors or other.ancestors)
    has_same_original = bool(one.original) and one.original == other.original
    # The bags before and after a recorder's restart have one original, but no time in common.
    return is_derived and has_same_original and _overlap_in_time(one, other)


def _overlap_in_time(one: CandidateRecording, other: CandidateRecording) -> bool:
    one_start_ns, _ = min(one.spans)
    _, one_end_ns = max(one.spans)
    other_start_ns, _ = min(other.spans)
    _, other_end_ns = max(other.spans)
    return one_start_ns < other_end_ns and other_start_ns < one_end_ns
