"""Give each episode a split, keeping to what was assigned before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from contact_rig_data.campaign.balance import Dealer
from contact_rig_data.campaign.consent import person
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.settings import Split, SplitSettings

Key = tuple[str, int]


@dataclass(frozen=True)
class Entry:
    """One assignment. A later one for the same episode replaces it.

    Attributes:
        group: The object or the operator that is held out whole, if any.
        labels: What it was balanced by.
        original: As ``EpisodeFacts.original``. Earlier releases did not record it.
    """

    session: str
    episode: int
    split: Split
    group: str
    start_ns: int
    end_ns: int
    replayed: bool
    labels: dict[str, list[str]]
    original: str = ""

    @property
    def key(self) -> Key:
        """As ``EpisodeFacts.key``."""
        return self.session, self.episode


def group_of(episode: EpisodeFacts, settings: SplitSettings) -> str:
    """Its object or its operator, if these are held out whole."""
    groups = {"none": "", "object": episode.object, "operator": episode.operator}
    return person(groups[settings.hold_out])


def assign(
    episodes: Iterable[EpisodeFacts], earlier: Sequence[Entry], settings: SplitSettings
) -> list[Entry]:
    """The entries to append to ``earlier``. The order of ``episodes`` does not matter.

    An episode that has a split is moved only if it would otherwise leak what is held out.
    """
    state = _State(earlier, settings)
    free: dict[object, list[EpisodeFacts]] = {}
    unique = {episode.key: episode for episode in episodes}.values()
    for episode in sorted(unique, key=lambda e: (e.key not in state.latest, state.lot(e))):
        if split := state.required(episode):
            state.put(episode, split)
        else:
            free.setdefault(group_of(episode, settings) or episode.key, []).append(episode)
    units = [free[name] for name in sorted(free, key=state.dealer.draw)]
    for left, unit in zip(range(len(units), 0, -1), units, strict=True):
        split = state.required(unit[0]) or state.dealer.choose(unit, state.must_fill(left))
        for episode in unit:
            state.put(episode, split)
    return state.new


class _State:
    def __init__(self, earlier: Sequence[Entry], settings: SplitSettings) -> None:
        self.settings, self.dealer = settings, Dealer(settings)
        self.latest = {entry.key: entry for entry in earlier}
        self.new: list[Entry] = []
        self._groups = {entry.group: entry.split for entry in earlier if entry.group}
        self._spans = {(e.start_ns, e.end_ns, e.replayed): e.split for e in earlier}
        self._originals = {(e.original, e.episode): e.split for e in earlier if e.original}
        self._objects = set(map(person, settings.test_objects))
        self._operators = set(map(person, settings.test_operators))
        for entry in self.latest.values():
            self.dealer.count(entry.labels, entry.split)

    def lot(self, episode: EpisodeFacts) -> bytes:
        return self.dealer.draw(episode.key)

    def required(self, episode: EpisodeFacts) -> Split | None:
        """The split that the settings or an earlier entry call for."""
        group = group_of(episode, self.settings)
        if person(episode.object) in self._objects or person(episode.operator) in self._operators:
            return "test"
        if group in self._groups:
            return self._groups[group]
        if self.settings.hold_out != "none" and not group:
            return "train"
        if episode.key in self.latest:
            return self.latest[episode.key].split
        if split := self._originals.get((episode.original, episode.index)):
            return split
        span = episode.start_ns, episode.end_ns  # A replay shares these with its original.
        original = self._spans.get((*span, False)) if episode.replayed else None
        return original or self._spans.get((*span, True))

    def must_fill(self, left: int) -> bool:
        """Whether the last few groups are needed so that no split stays empty."""
        wanted = sum(map(bool, self.settings.shares.values()))
        return len(self._groups) + left >= wanted and (
            self.settings.hold_out != "none" and left <= len(self.dealer.empty())
        )

    def put(self, episode: EpisodeFacts, split: Split) -> None:
        group, before = group_of(episode, self.settings), self.latest.get(episode.key)
        if before and (before.split, before.group) == (split, group):
            return
        span = episode.start_ns, episode.end_ns, episode.replayed
        labels = self.dealer.labels_of(episode)
        entry = Entry(episode.session, episode.index, split, group, *span, labels, episode.original)
        if episode.original:
            self._originals[episode.original, episode.index] = split
        self.new.append(entry)
        self._spans[span] = split
        if group:
            self._groups[group] = split
        if not before:
            self.dealer.count(entry.labels, split)
