"""What one reviewer sees of a recording, kept up to date with everyone's files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig.events import Event
from contact_rig.taxonomy import Taxonomy
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_data.labels.decisions import Decision, ReviewError, in_force
from contact_rig_data.labels.items import Item, item_of
from contact_rig_data.labels.labels import Labels, review_files
from contact_rig_data.labels.proposals import Progress, cached_proposals, find_proposals
from contact_rig_data.recording import Recording

RESERVED = ("proposed", "marked", "reviewed", "final", "truth")
"""The names of sets of labels that are no reviewer's."""


class View:
    """The reading half of ``Review``.

    Attributes:
        taxonomy: The session's, or else the default one.
        needs_proposals: With ``propose=False``, whether ``set_proposals`` is still to be called.
    """

    def __init__(
        self,
        recording: Recording,
        reviewer: str,
        *,
        blind: bool = False,
        folder: Path | str | None = None,
        propose: bool = True,
    ) -> None:
        self.recording, self.reviewer, self._blind = recording, _checked(reviewer), blind
        self.taxonomy = taxonomy_of(recording)
        self._files = review_files(recording, folder)
        self._files.check_writable()
        self._log = self._files.read()
        self._episodes = recording.episodes(trust_label_file=True)
        self._propose, found = propose, cached_proposals(recording)
        self._proposed, self.needs_proposals = found or [], found is None
        self._labels: Labels | None = None
        self._items: dict[str, Item] | None = None

    @property
    def folder(self) -> Path:
        """Where the decisions are saved."""
        return self._files.folder

    @property
    def blind(self) -> bool:
        """Whether all is hidden but the episodes' limits and this reviewer's blind decisions."""
        return self._blind

    @blind.setter
    def blind(self, blind: bool) -> None:
        self._blind, self._labels, self._items = blind, None, None

    def find_proposals(self, progress: Progress | None = None) -> list[Event]:
        """Slow, and safe in another thread, as it opens the bag anew and changes nothing here."""
        own = type(self.recording)(self.recording.path)
        if own.rig != self.recording.rig:
            own = type(self.recording)(self.recording.path, self.recording.rig)
        return find_proposals(own, progress)

    def set_proposals(self, proposed: Sequence[Event]) -> None:
        """Show what ``find_proposals`` returned."""
        self._proposed, self.needs_proposals = list(proposed), False
        self._labels = self._items = None

    def refresh(self) -> bool:
        """Take in what other windows have decided, and say if there was anything. It is cheap."""
        before, self._log = self._log, self._files.read()
        if changed := before != self._log:
            self._labels = self._items = None
        return changed

    @property
    def labels(self) -> Labels:
        """The episodes, events, states and conflicts that this reviewer may see."""
        if self._labels is None and self._blind:
            own = (d for d in in_force(self._log) if d.by == self.reviewer)
            self._labels = blind_labels(self.recording, self._episodes, own)
        elif self._labels is None:
            if self._propose and self.needs_proposals:
                self.set_proposals(find_proposals(self.recording))
            self._labels = Labels(self.recording, self._episodes, self._log, self._proposed)
        return self._labels

    def items(self) -> list[Item]:
        """Every event that this reviewer may see, rejected ones too, in order of time."""
        return list(self._by_key().values())

    def item(self, key: str) -> Item:
        """The item that has ``key``, as it is now."""
        joined = (item for item in self._by_key().values() if item.own and item.own.key == key)
        if item := self._by_key().get(key) or next(joined, None):
            return item
        raise ReviewError("That event is no longer there.")

    def next(
        self,
        after: Item | int | None = None,
        *,
        least_confident: bool = False,
        backwards: bool = False,
        pending: bool = True,
    ) -> Item | None:
        """The item that follows an item or a time, wrapping round; None if there is none.

        With ``pending``, those that this reviewer has judged are passed over.
        """
        items = [item for item in self.items() if item.status == "pending" or not pending]

        def rank(item: Item) -> tuple[float | str, ...]:
            return item.in_confidence if least_confident else item.in_time

        items.sort(key=rank, reverse=backwards)
        if after is not None and (isinstance(after, Item) or not least_confident):
            here = rank(after) if isinstance(after, Item) else (after, "")
            beyond = [i for i in items if (rank(i) < here if backwards else rank(i) > here)]
            items = beyond or items
        return next(iter(items), None)

    def _by_key(self) -> dict[str, Item]:
        if self._items is None:
            items = (item_of(case, self.reviewer) for case in self.labels.cases)
            self._items = {item.key: item for item in sorted(items, key=lambda i: i.in_time)}
        return self._items


def taxonomy_of(recording: Recording) -> Taxonomy:
    """The session's taxonomy, or else the default one."""
    return (recording.session.taxonomy if recording.session else None) or default_taxonomy()


def blind_labels(
    recording: Recording, episodes: Sequence[Episode], decisions: Iterable[Decision]
) -> Labels:
    """The blind ones among the decisions, on bare episodes. No contact state is inferred."""
    bare = [
        Episode(e.index, e.start_ns, e.end_ns, e.task, "", e.complete, e.object, e.instruction)
        for e in episodes
    ]
    labels = Labels(recording, bare, (decision for decision in decisions if decision.blind), [])
    labels.hand_states = {}
    return labels


def _checked(reviewer: str) -> str:
    name = reviewer.strip()
    if not name or len(name) > 64 or not name.isprintable() or name.lower() in RESERVED:
        raise ReviewError(
            f"{reviewer[:80]!r} cannot name a reviewer. Give a pseudonym of up to 64 characters, "
            f"such as op_07, other than {', '.join(RESERVED)}."
        )
    return name
