"""Choose a split for each new episode, and keep to what was assigned before.

Some episodes have no choice. The first of these rules that applies decides:

1. An episode of one of ``test_objects`` or ``test_operators`` goes to test.
2. With ``hold_out``, an episode joins the others of its *group*: its object or its operator. One
   that names no group goes to train.
3. An episode that has a split keeps it.
4. A replay or a corrected copy joins its original, since the same motion must not be in two splits.

The other episodes form *units*: a whole group, or else a single episode. Units are taken in a
seeded order, and each goes to the split that most lacks its labels. In clinical trials this method
is called minimisation.

Every lot is a hash of the seed and of what is drawn for, so the order of the input does not matter.
What is hashed must never change, or a seed would no longer give the splits that it gave before.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from contact_rig_data.campaign.campaign_file import SPLITS, Split, SplitSettings
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.facts import EpisodeFacts, EpisodeKey

# An axis and a label on it.
_AxisLabel = tuple[str, str]
# A label that every episode has, so that balancing it balances the sizes of the splits.
_ANY_EPISODE: _AxisLabel = ("", "")
# Shortfalls are rounded to this many decimals, so that a lot breaks a tie, and not rounding error.
_SHORTFALL_DECIMALS = 6


@dataclass(frozen=True)
class SplitAssignment:
    """One episode's split. The fields are the keys of a line in ``splits.jsonl``.

    A later assignment of the same episode replaces an earlier one.

    Attributes:
        session: The ``session_id`` of its recording.
        episode: Its index there.
        group: The canonical name of its object or its operator, if those are held out whole.
        start_ns: With ``end_ns`` and ``replayed``, how a replay and its original find each other.
        labels: The canonical labels by which it was balanced, by axis.
        original: Its ``original_id``. Earlier releases did not record it.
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
    def key(self) -> EpisodeKey:
        """The ``key`` of its episode."""
        return self.session, self.episode


def held_out_group(episode: EpisodeFacts, settings: SplitSettings) -> str:
    """Return the canonical name of its object or its operator, if those are held out whole."""
    if settings.hold_out == "object":
        return canonical_name(episode.object)
    if settings.hold_out == "operator":
        return canonical_name(episode.operator)
    return ""


def new_assignments(
    episodes: Iterable[EpisodeFacts], earlier: Sequence[SplitAssignment], settings: SplitSettings
) -> list[SplitAssignment]:
    """Return the assignments to append to ``earlier``, so that every episode has a split.

    An episode that has a split already is moved only if it would otherwise leak what is held out.

    Args:
        episodes: The episodes, in any order. Some may have a split already.
        earlier: All assignments on record, oldest first.
        settings: How to split.
    """
    assigner = _SplitAssigner(earlier, settings)
    distinct = {episode.key: episode for episode in episodes}

    def turn(key: EpisodeKey) -> tuple[bool, bytes]:
        # Episodes that have a split come first, because new ones may have to join them.
        return not assigner.was_assigned(key), _lot(settings, key)

    units: dict[str | EpisodeKey, list[EpisodeFacts]] = {}
    for key in sorted(distinct, key=turn):
        episode = distinct[key]
        if split := assigner.required_split(episode):
            assigner.assign(episode, split)
        else:
            units.setdefault(held_out_group(episode, settings) or key, []).append(episode)

    unit_names = sorted(units, key=lambda name: _lot(settings, name))
    for position, name in enumerate(unit_names):
        unit = units[name]
        # A unit that was assigned just now may have been this one's original, or its replay.
        split = assigner.required_split(unit[0])
        if split is None:
            split = assigner.best_split(unit, units_left=len(unit_names) - position)
        for episode in unit:
            assigner.assign(episode, split)
    return assigner.added


def _lot(settings: SplitSettings, *subject: object) -> bytes:
    """Return random bytes that depend on nothing but the seed and the ``repr`` of ``subject``."""
    return hashlib.sha256(repr((settings.seed, *subject)).encode()).digest()


class _SplitAssigner:
    """Knows every assignment so far, and which splits those require of further episodes.

    Attributes:
        added: The assignments that it has made, in order.
    """

    def __init__(self, earlier: Sequence[SplitAssignment], settings: SplitSettings) -> None:
        self.added: list[SplitAssignment] = []
        self._settings = settings
        self._test_objects = set(map(canonical_name, settings.test_objects))
        self._test_operators = set(map(canonical_name, settings.test_operators))
        self._split_of_group: dict[str, Split] = {}
        self._split_of_original: dict[tuple[str, int], Split] = {}
        self._split_of_span: dict[tuple[int, int, bool], Split] = {}
        for assignment in earlier:
            self._remember(assignment)
        self._on_record = {assignment.key: assignment for assignment in earlier}
        self._balance = _LabelBalance(settings)
        for assignment in self._on_record.values():
            self._balance.add(assignment.labels, assignment.split)

    def was_assigned(self, key: EpisodeKey) -> bool:
        """Return whether an episode had a split before this run."""
        return key in self._on_record

    def required_split(self, episode: EpisodeFacts) -> Split | None:
        """Return the split that the module's four rules call for; None if there is a choice."""
        if canonical_name(episode.object) in self._test_objects:
            return "test"
        if canonical_name(episode.operator) in self._test_operators:
            return "test"
        group = held_out_group(episode, self._settings)
        if group in self._split_of_group:
            return self._split_of_group[group]
        if self._settings.hold_out != "none" and not group:
            return "train"
        if episode.key in self._on_record:
            return self._on_record[episode.key].split
        return self._split_of_copy(episode)

    def best_split(self, unit: Sequence[EpisodeFacts], units_left: int) -> Split:
        """Return the split for episodes that must stay together and are free to go anywhere.

        Args:
            unit: The episodes.
            units_left: How many units still have no split, including this one.
        """
        splits = self._balance.wanted_splits
        if self._settings.hold_out != "none":
            # Groups can be few and large. The last ones go to the splits that are still empty,
            # provided that there are enough groups to fill every split.
            empty_splits = self._balance.empty_splits()
            has_enough_groups = len(self._split_of_group) + units_left >= len(splits)
            if has_enough_groups and units_left <= len(empty_splits):
                splits = empty_splits
        return self._balance.neediest_split(unit, splits)

    def assign(self, episode: EpisodeFacts, split: Split) -> None:
        """Add an assignment, unless the record has the same split and group for the episode."""
        group = held_out_group(episode, self._settings)
        previous = self._on_record.get(episode.key)
        if previous and previous.split == split and previous.group == group:
            return
        assignment = SplitAssignment(
            session=episode.session,
            episode=episode.index,
            split=split,
            group=group,
            start_ns=episode.start_ns,
            end_ns=episode.end_ns,
            replayed=episode.replayed,
            labels=self._balance.labels_of(episode),
            original=episode.original,
        )
        self.added.append(assignment)
        self._remember(assignment)
        if not previous:
            self._balance.add(assignment.labels, split)

    def _remember(self, assignment: SplitAssignment) -> None:
        """Note what an assignment requires of its episode's group, and of its copies."""
        split = assignment.split
        if assignment.group:
            self._split_of_group[assignment.group] = split
        if assignment.original:
            self._split_of_original[assignment.original, assignment.episode] = split
        self._split_of_span[assignment.start_ns, assignment.end_ns, assignment.replayed] = split

    def _split_of_copy(self, episode: EpisodeFacts) -> Split | None:
        """Return the split of the same episode in another recording, if it has one."""
        if split := self._split_of_original.get((episode.original, episode.index)):
            return split
        # A replay also shares its start and its end with its original. Two episodes of which
        # neither is a replay are not matched in this way.
        of_recorded = self._split_of_span.get((episode.start_ns, episode.end_ns, False))
        if episode.replayed and of_recorded:
            return of_recorded
        return self._split_of_span.get((episode.start_ns, episode.end_ns, True))


class _LabelBalance:
    """Counts how many episodes with each label each split holds.

    Attributes:
        wanted_splits: The splits whose share is not zero.
    """

    def __init__(self, settings: SplitSettings) -> None:
        self._settings = settings
        self._shares = settings.shares
        self.wanted_splits = [split for split in SPLITS if self._shares[split]]
        self._counts: dict[Split, Counter[_AxisLabel]] = {split: Counter() for split in SPLITS}

    def labels_of(self, episode: EpisodeFacts) -> dict[str, list[str]]:
        """Return an episode's canonical labels on each axis that is balanced."""
        return {
            axis: list(map(canonical_name, episode.labels(axis))) for axis in self._settings.balance
        }

    def add(self, labels: Mapping[str, Sequence[str]], split: Split) -> None:
        """Count an episode with these labels into a split."""
        self._counts[split].update(self._axis_labels(labels))

    def empty_splits(self) -> list[Split]:
        """Return the splits that should have episodes, and have none."""
        return [split for split in self.wanted_splits if not self._counts[split]]

    def neediest_split(self, unit: Sequence[EpisodeFacts], splits: Sequence[Split]) -> Split:
        """Return the one of ``splits`` that most lacks the labels of a unit.

        That choice leaves the least sum, over splits and labels, of ``(count - share * total)**2``.
        The sizes of the splits weigh as much as all the axes together.
        """
        weights: Counter[_AxisLabel] = Counter()
        for episode in unit:
            weights.update(self._axis_labels(self.labels_of(episode)))
        totals = {
            label: in_unit + sum(counts[label] for counts in self._counts.values())
            for label, in_unit in weights.items()
        }
        weights[_ANY_EPISODE] *= max(1, len(self._settings.balance))

        def shortfall_and_lot(split: Split) -> tuple[float, bytes]:
            share = self._shares[split]
            counts = self._counts[split]
            shortfall = sum(
                weight * (share * totals[label] - counts[label])
                for label, weight in weights.items()
            )
            return round(shortfall, _SHORTFALL_DECIMALS), _lot(self._settings, unit[0].key, split)

        return max(splits, key=shortfall_and_lot)

    def _axis_labels(self, labels: Mapping[str, Sequence[str]]) -> list[_AxisLabel]:
        """Return everything under which an episode with these labels is counted."""
        own = [(axis, label) for axis in self._settings.balance for label in labels.get(axis, ())]
        return [_ANY_EPISODE, *own]
