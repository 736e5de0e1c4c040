"""What one reviewer sees of a recording, kept up to date with everyone's review files.

``ReviewerView`` only reads. ``Review``, in ``review.py``, extends it with the methods that decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from contact_rig.events import Event
from contact_rig_data.labels.decisions import EventOrigin, EventVerdict, ReviewError, in_force
from contact_rig_data.labels.labels import RESERVED_NAMES, Labels, blind_labels, taxonomy_of
from contact_rig_data.labels.proposals import ProgressCallback, cached_proposals, find_proposals
from contact_rig_data.labels.review_files import review_files_of
from contact_rig_data.labels.verdicts import EventCase
from contact_rig_data.recording import Recording

ItemStatus = Literal["pending", "accepted", "rejected"]

# A reviewer's name is stored with each decision and shown in tables, so it is kept short. Chosen by
# judgement.
_MAX_NAME_CHARACTERS = 64


@dataclass(frozen=True)
class Item:
    """One event under review, from the side of one reviewer.

    Attributes:
        key: Names it for as long as the proposals stay the same.
        source: ``proposed``, ``marked`` or ``added``.
        original: The event as it was proposed, marked or added.
        event: The event as it is now: as this reviewer accepted it or, if they have not judged
            it, as the latest verdict has it. Where that is a rejection, it is the original.
        status: This reviewer's own verdict.
        others: Each other reviewer's name, with their event, or None if they rejected it.
        conflict: Whether the reviewers differ on it.
        own: This reviewer's last verdict, if they have given one.
    """

    key: str
    source: EventOrigin
    original: Event
    event: Event
    status: ItemStatus = "pending"
    others: tuple[tuple[str, Event | None], ...] = ()
    conflict: bool = False
    own: EventVerdict | None = field(default=None, repr=False, compare=False)

    def verdict(self, event: Event | None) -> EventVerdict:
        """Return the verdict that accepts this item as ``event``, or that rejects it for None.

        It has the key of the reviewer's earlier verdict, if there is one, and so replaces it.
        """
        if self.own:
            return replace(self.own, event=event)
        return EventVerdict(self.key, self.source, self.original, event)

    @property
    def moved(self) -> bool:
        """Whether its time is no longer the original one."""
        return self.event.time_ns != self.original.time_ns

    @property
    def in_time(self) -> tuple[int, str]:
        """A key that sorts items by time."""
        return self.event.time_ns, self.key

    @property
    def in_confidence(self) -> tuple[float, int, str]:
        """A key that sorts items with the least confident first."""
        return self.original.confidence, self.original.time_ns, self.key


class ReviewerView:
    """The labels and the events that one reviewer may see.

    Args:
        recording: The recording.
        reviewer: The reviewer's pseudonym, such as ``op_07``.
        blind: Whether to start in blind mode.
        folder: Holds the review files, for a bag that lies in a read-only place.
        propose: Whether the detectors may be run, and waited for, when their proposals are first
            needed. With False there are none until ``set_proposals``, unless they were cached.

    Attributes:
        recording: As given.
        reviewer: The pseudonym, without white space around it.
        taxonomy: The session's, or else the default one.
        needs_proposals: Whether the proposals are still to be found. With ``propose=False``, run
            ``find_proposals`` in another thread, and pass its result to ``set_proposals``.

    Raises:
        ReviewError: The name is not allowed, or the review files cannot be read or written.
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
        self.recording = recording
        self.reviewer = _checked_name(reviewer)
        self.taxonomy = taxonomy_of(recording)
        self._blind = blind
        self._may_propose = propose

        self._files = review_files_of(recording, folder)
        self._files.check_writable()
        self._all_decisions = self._files.read()
        self._marked_episodes = recording.episodes(trust_label_file=True)
        cached = cached_proposals(recording)
        self._proposed = cached or []
        self.needs_proposals = cached is None

        # These two follow from the above, and are worked out when they are next asked for.
        self._labels: Labels | None = None
        self._items: dict[str, Item] | None = None
        # The IDs of the decisions that were made in this window, which undo takes back first.
        self._ids_made_here: set[str] = set()

    @property
    def folder(self) -> Path:
        """The folder in which the decisions are saved."""
        return self._files.folder

    @property
    def blind(self) -> bool:
        """Whether all is hidden but the episodes' limits and this reviewer's blind decisions."""
        return self._blind

    @blind.setter
    def blind(self, blind: bool) -> None:
        self._blind = blind
        self._invalidate()

    def find_proposals(self, progress: ProgressCallback | None = None) -> list[Event]:
        """Return the recording's proposals, which may take long.

        It is safe in another thread, because it opens the bag anew and changes nothing here.

        Args:
            progress: Is told the share that is done, from 0 to 1. It may raise to give up.
        """
        open_recording = type(self.recording)
        # Without a rig first, because only a session's own rig lets its recorded proposals count.
        reopened = open_recording(self.recording.path)
        if reopened.rig != self.recording.rig:
            reopened = open_recording(self.recording.path, self.recording.rig)
        return find_proposals(reopened, progress)

    def set_proposals(self, proposed: Sequence[Event]) -> None:
        """Show the proposals that ``find_proposals`` returned."""
        self._proposed = list(proposed)
        self.needs_proposals = False
        self._invalidate()

    def refresh(self) -> bool:
        """Read what other windows have decided, and return whether there was anything new.

        It is cheap enough to be called every second.
        """
        decisions = self._files.read()
        changed = decisions != self._all_decisions
        self._all_decisions = decisions
        if changed:
            self._invalidate()
        return changed

    @property
    def labels(self) -> Labels:
        """The episodes, events, states and conflicts that this reviewer may see."""
        if self._labels is None:
            self._labels = self._visible_labels()
        return self._labels

    def items(self) -> list[Item]:
        """Return every event that this reviewer may see, rejected ones too, in order of time."""
        return list(self._items_by_key().values())

    def item(self, key: str) -> Item:
        """Return the item that has a key, as it is now.

        Raises:
            ReviewError: There is none.
        """
        items = self._items_by_key()
        if key in items:
            return items[key]
        # An added event that has joined another case has that case's key. The old key is then
        # found only in the reviewer's own verdict.
        for item in items.values():
            if item.own and item.own.key == key:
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
        """Return the next item, or None if there is none. After the last comes the first again.

        Args:
            after: The item or the time in nanoseconds to go on from. None starts at the beginning,
                as does a time when the order is by confidence.
            least_confident: Whether to go from the least confident up, rather than by time.
            backwards: Whether to go the other way.
            pending: Whether to pass over the items that this reviewer has judged.
        """

        def sort_key(item: Item) -> tuple[float | str, ...]:
            return item.in_confidence if least_confident else item.in_time

        candidates = [item for item in self.items() if item.status == "pending" or not pending]
        if not candidates:
            return None
        candidates.sort(key=sort_key, reverse=backwards)
        if isinstance(after, Item):
            here = sort_key(after)
        elif after is not None and not least_confident:
            here = (after, "")
        else:
            return candidates[0]
        for item in candidates:
            is_beyond = sort_key(item) < here if backwards else sort_key(item) > here
            if is_beyond:
                return item
        return candidates[0]

    def _invalidate(self) -> None:
        self._labels = None
        self._items = None

    def _visible_labels(self) -> Labels:
        if self._blind:
            own = [each for each in in_force(self._all_decisions) if each.by == self.reviewer]
            return blind_labels(self.recording, self._marked_episodes, own)
        if self._may_propose and self.needs_proposals:
            self.set_proposals(find_proposals(self.recording))
        return Labels(self.recording, self._marked_episodes, self._all_decisions, self._proposed)

    def _items_by_key(self) -> dict[str, Item]:
        """Return the items by their keys, in order of time."""
        if self._items is None:
            items = [_item_of(case, self.reviewer) for case in self.labels.cases]
            items.sort(key=lambda item: item.in_time)
            self._items = {item.key: item for item in items}
        return self._items


def _item_of(case: EventCase, reviewer: str) -> Item:
    """Return a case as one reviewer sees it."""
    if not case.verdicts:
        return Item(case.key, case.source, case.original, case.original)
    own = case.verdicts.get(reviewer)
    status: ItemStatus
    if own is None:
        status = "pending"
        event = case.standing
    else:
        status = "accepted" if own.event else "rejected"
        event = own.event
    others = tuple((by, verdict.event) for by, verdict in case.verdicts.items() if by != reviewer)
    return Item(
        case.key,
        case.source,
        case.original,
        event=event or case.original,
        status=status,
        others=others,
        conflict=case.conflict() is not None,
        own=own,
    )


def _checked_name(reviewer: str) -> str:
    """Return a reviewer's name without white space around it, or raise ``ReviewError``."""
    name = reviewer.strip()
    is_well_formed = 0 < len(name) <= _MAX_NAME_CHARACTERS and name.isprintable()
    if not is_well_formed or name.lower() in RESERVED_NAMES:
        raise ReviewError(
            f"{reviewer[:80]!r} cannot name a reviewer. Give a pseudonym of up to "
            f"{_MAX_NAME_CHARACTERS} characters, such as op_07, other than "
            f"{', '.join(RESERVED_NAMES)}."
        )
    return name
