"""A reviewer's selection and decisions, between the widgets and the review model."""

import time
from collections.abc import Callable, Sequence

from contact_rig.errors import ContactRigError
from contact_rig.events import EventKind
from contact_rig_data.labels import Disagreement, Item, Review, ReviewError, Side
from contact_rig_rqt.qt import QtCore, Signal
from contact_rig_rqt.review.viewport import Viewport


class Editor(QtCore.QObject):
    """``changed`` follows any change of labels or selection, and ``relabelled`` the former only.

    ``said`` has a level and a text. The level is ``saved`` once a decision is on the disk,
    ``refused`` if it is not, or ``note``.

    Attributes:
        listed: Disagreements from a file. Those between this recording's reviewers are added.
        dispute: The disagreement that is being looked at.
        anchor_ns: Where the next span label is to begin or end, if not at the next change.
    """

    changed = Signal()
    relabelled = Signal()
    said = Signal(str, str)

    def __init__(self, review: Review, view: Viewport, listed: Sequence[Disagreement] = ()) -> None:
        super().__init__()
        self.review, self.view, self.listed = review, view, list(listed)
        self.least_confident = False
        self.dispute: Disagreement | None = None
        self.anchor_ns: int | None = None
        self._key, self._labels = "", review.labels
        self.changed.connect(self._compare)

    @property
    def selected(self) -> Item | None:
        """The event that the next decision is about."""
        try:
            return self.review.item(self._key)
        except ReviewError:
            return None

    def disputes(self) -> list[Disagreement]:
        """What is left to settle, in order of time."""
        if self.review.blind:
            return []
        settled = {decision.settles for decision in self.review.labels.decisions}
        listed = [dispute for dispute in self.listed if dispute.id not in settled]
        # A conflict is open even if the same one was settled before: someone has reopened it.
        left = {dispute.id: dispute for dispute in (*self.review.labels.conflicts, *listed)}
        return sorted(left.values(), key=lambda d: (d.start_ns, d.id))

    def select(self, item: Item | None, centre: bool = True) -> None:
        """Select an event, and put the cursor on it."""
        self._key, self.dispute = item.key if item else "", None
        if item:
            self.view.seek(item.event.time_ns, always=centre)
        self.changed.emit()

    def jump(self, backwards: bool = False, pending: bool = True) -> None:
        """Select the next event: one that waits for a verdict, or any."""
        item, by_confidence = self.selected, self.least_confident and pending
        here = item and (by_confidence or item.event.time_ns == self.view.cursor_ns)
        after = item if here else self.view.cursor_ns
        found = self.review.next(
            after, least_confident=by_confidence, backwards=backwards, pending=pending
        )
        if found:
            self.select(found)
        else:
            self.said.emit("note", "No event is waiting." if pending else "There is no event.")

    def toggle_order(self) -> None:
        """Go through the waiting events by confidence, or by time, from the first."""
        self.least_confident = not self.least_confident
        self.select(self.review.next(least_confident=self.least_confident))

    def judge(self, accept: bool) -> None:
        """Accept or reject the selected event, and go on to the next that waits."""
        item = self.selected
        if item and not self.view.start_ns <= item.event.time_ns <= self.view.end_ns:
            self.select(item)
            self.said.emit("refused", "The selected event was out of view. Here it is.")
        elif self.change(self.review.accept if accept else self.review.reject, follow=False):
            self.select(self.review.next(item, least_confident=self.least_confident) or item)

    def change(self, decide: Callable[[Item], Item], follow: bool = True) -> bool:
        """Make a decision on the selected event. With ``follow`` the cursor goes with it."""
        item = self.selected
        if item is None:
            self.said.emit("refused", "No event is selected. Press N, or click one.")
            return False
        saved = self.save(lambda: decide(item))
        if saved and follow:
            self.select(self.selected, centre=False)
        return saved

    def add(self, kind: EventKind, time_ns: int, hand: str = "") -> None:
        """Add an event, and select it."""
        self.save(lambda: self.select(self.review.add(kind, time_ns, hand=hand), centre=False))

    def set_span(self, group: str, label: str, time_ns: int) -> None:
        """Label from a time to the anchor, or without one to the next change."""
        times = sorted(t for t in (time_ns, self.anchor_ns) if t is not None)
        if self.save(lambda: self.review.set_span(group, label, *times)):
            self.set_anchor(None)

    def set_anchor(self, time_ns: int | None) -> None:
        """Set or clear the anchor."""
        self.anchor_ns = time_ns
        self.changed.emit()

    def undo(self) -> None:
        """Take back the last decision, and show where it was."""
        try:
            undone = self.review.undo()
        except ContactRigError as error:
            self.said.emit("refused", str(error))
            return
        if undone is None:
            self.said.emit("note", "There is nothing to undo.")
            return
        keys = {verdict.key for verdict in undone.verdicts[:1]}
        self.select(next((item for item in self.review.items() if item.key in keys), None), False)
        for span in undone.spans[:1]:
            self.view.seek(span.start_ns)
        indices = {edit.episode for edit in undone.discards}
        for episode in self.review.labels.episodes:
            if episode.index in indices:
                self.view.seek(min(max(self.view.cursor_ns, episode.start_ns), episode.end_ns))
        self._saved(f"undo {undone.action}")

    def next_dispute(self, backwards: bool = False) -> None:
        """Go to the next disagreement, wrapping round."""
        disputes = self.disputes()[:: -1 if backwards else 1]
        here = (
            (self.dispute.start_ns, self.dispute.id) if self.dispute else (self.view.cursor_ns, "")
        )
        beyond = [d for d in disputes if ((d.start_ns, d.id) < here) == backwards]
        self.show_dispute(next((d for d in beyond + disputes if d != self.dispute), self.dispute))
        if not disputes:
            self.said.emit("note", "No disagreement is left to settle.")

    def show_dispute(self, dispute: Disagreement | None) -> None:
        """Look at a disagreement, or at none."""
        self._key, self.dispute = "", dispute if dispute in self.disputes() else None
        if self.dispute:
            self.view.seek(self.dispute.start_ns, always=True)
        self.changed.emit()

    def settle(self, dispute: Disagreement, side: Side) -> None:
        """Let one side stand, and go on to the next disagreement."""
        if self.save(lambda: self.review.settle(dispute, side)):
            later = [d for d in self.disputes() if d.start_ns >= dispute.start_ns]
            self.show_dispute(next(iter(later or self.disputes()), None))

    def set_blind(self, blind: bool) -> None:
        """Hide or show everyone else's labels."""
        self.review.blind = blind
        self.select(None)
        self.said.emit("note", "")  # It may name a label that is now hidden.

    def refresh(self) -> None:
        """Take in what other reviewers have decided."""
        try:
            if self.review.refresh():
                self.changed.emit()
        except ContactRigError as error:
            self.said.emit("refused", str(error))

    def save(self, decide: Callable[[], object]) -> bool:
        """Run a decision, and say whether it was saved."""
        try:
            decide()
        except ContactRigError as error:
            self.said.emit("refused", str(error))
            return False
        own = [d for d in self.review.labels.decisions if d.by == self.review.reviewer]
        self.changed.emit()
        self._saved(own[-1].action)
        return True

    def _compare(self) -> None:
        if self._labels is not self.review.labels:
            self._labels = self.review.labels
            self.relabelled.emit()

    def _saved(self, action: str) -> None:
        self.said.emit("saved", f"{action}, at {time.strftime('%H:%M:%S')}")
