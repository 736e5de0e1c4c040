"""Which episodes count, and why the others do not. Export, coverage, audit and split all ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from contact_rig_data.campaign.facts import EpisodeFacts

Exclusion = Literal["not_production", "reference", "withdrawn", "discarded"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One recording, with all of its episodes.

    Attributes:
        session: Its ``session_id``.
        decided_ns: By episode index, when a reviewer last discarded or restored it.
        extent: The bag's message count, and its first and last receive time.
        channels: The names of its rig's channels.
        ancestors: How many recordings it was made from, one after another.
        is_reference: Whether the audit compares another session with it.
        withdrawn: Everyone whom the records that bear on it show to have withdrawn consent.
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
        """The start and the end of each episode."""
        return frozenset((episode.start_ns, episode.end_ns) for episode in self.episodes)

    @property
    def original(self) -> str:
        """As ``EpisodeFacts.original``."""
        return self.episodes[0].original if self.episodes else ""

    @property
    def replayed(self) -> bool:
        """Whether it was recorded from a replayed bag."""
        return any(episode.replayed for episode in self.episodes[:1])


@dataclass(frozen=True)
class Count:
    """The answer for one ``Candidate``.

    Attributes:
        excluded: The index of each episode that may not count in any copy, with the reason.
        copy_of: The recording of the same episodes that counts in its place, if there is one.
        withdrawn: Everyone who has withdrawn, by its own records and those of its copies.
        discarded_in: For an episode that was discarded only in a copy, where that copy is.
    """

    excluded: dict[int, Exclusion]
    copy_of: Candidate | None = None
    withdrawn: frozenset[str] = frozenset()
    discarded_in: dict[int, Path] = field(default_factory=dict)


def count_episodes(candidates: Sequence[Candidate]) -> list[Count]:
    """One ``Count`` for each candidate, in their order.

    Of several copies of a recording one counts. A withdrawal that any of them knows of holds for
    all, and so does the latest decision to discard or restore an episode.
    """
    counts: dict[Candidate, Count] = {}
    for candidate in candidates:
        if candidate.purpose != "production" or candidate.is_reference:
            reason: Exclusion = "reference" if candidate.is_reference else "not_production"
            excluded = {episode.index: reason for episode in candidate.episodes}
            counts[candidate] = Count(excluded, withdrawn=candidate.withdrawn)
    for copies in _grouped([each for each in candidates if each not in counts]):
        for candidate in copies:
            counts[candidate] = _count(candidate, copies)
    return [counts[candidate] for candidate in candidates]


def _count(candidate: Candidate, copies: Sequence[Candidate]) -> Count:
    withdrawn = frozenset(name for each in copies for name in each.withdrawn)
    their_episodes = {e.index for each in copies for e in each.episodes if e.is_by(withdrawn)}
    discards = {each: {e.index for e in each.episodes if e.discarded} for each in copies}
    excluded: dict[int, Exclusion] = {}
    discarded_in = {}
    for index in (episode.index for episode in candidate.episodes):
        latest = max([candidate, *copies], key=lambda each: each.decided_ns.get(index, 0))
        if index in their_episodes:
            excluded[index] = "withdrawn"
        elif index in discards[latest]:
            excluded[index] = "discarded"
            if index not in discards[candidate]:
                discarded_in[index] = latest.path
    copy_of = None if candidate is copies[0] else copies[0]
    return Count(excluded, copy_of, withdrawn, discarded_in)


def _grouped(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The copies of each recording, with the one that counts first."""
    groups: list[list[Candidate]] = []
    by_clue: dict[object, list[tuple[Candidate, list[Candidate]]]] = {}
    for candidate in _ranked(candidates):
        clues = list(_clues(candidate))
        related = (pair for clue in clues for pair in by_clue.get(clue, ()))
        group = next((group for other, group in related if _are_copies(candidate, other)), [])
        if not group:
            groups.append(group)
        group.append(candidate)
        for clue in clues:
            by_clue.setdefault(clue, []).append((candidate, group))
    return groups


def _ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The fullest first, an original before its replay or recovery, and after its correction."""
    corrections: dict[str, int] = {}  # A recovery has one more ancestor, and the same session.
    for each in candidates:
        corrections[each.session] = min(
            each.ancestors, corrections.get(each.session, each.ancestors)
        )

    def rank(candidate: Candidate) -> tuple[int, ...]:
        return (
            not candidate.is_exported,
            -len(candidate.episodes),
            candidate.replayed,
            candidate.truncated,
            -len(candidate.channels),
            -corrections[candidate.session],
            candidate.ancestors,
        )

    return sorted(candidates, key=rank)


def _clues(candidate: Candidate) -> Iterator[object]:
    """Two copies share at least one of these, so no other pairs need be compared."""
    yield candidate.session
    yield candidate.original
    yield from candidate.spans


def _are_copies(one: Candidate, other: Candidate) -> bool:
    if one.session == other.session:
        is_partial = one.truncated or other.truncated or one.is_exported or other.is_exported
        return is_partial or list(one.extent) == list(other.extent)
    is_replay = one.replayed or other.replayed
    if is_replay and one.spans & other.spans:
        return True
    is_extended = one.channels < other.channels or other.channels < one.channels
    is_derived = is_replay or is_extended or bool(one.ancestors or other.ancestors)
    has_one_original = bool(one.original) and one.original == other.original
    return is_derived and has_one_original and _overlap(one, other)


def _overlap(one: Candidate, other: Candidate) -> bool:
    """The bags before and after a recorder's restart have one original, and no time in common."""
    return min(one.spans)[0] < max(other.spans)[1] and min(other.spans)[0] < max(one.spans)[1]
