"""The reviewer's selection and decisions, between the widgets and ``Review``, which saves them.

Keys and clicks call ``ReviewEditor``. It makes the decision, moves the cursor to wherever the
reviewer should look next, and tells the widgets through its signals. A decision that cannot be
saved raises nothing. The reviewer is told why instead.
"""

import time
from collections.abc import Callable, Sequence

from contact_rig.episodes import LabelledSpan
from contact_rig.errors import ContactRigError
from contact_rig.events import EventKind
from contact_rig.taxonomy import NONE
from contact_rig.units import MILLISECOND
from contact_rig_data.labels import Disagreement, Item, Review, ReviewError, Side
from contact_rig_data.labels.spans import span_at
from contact_rig_rqt.qt import QtCore, Signal
from contact_rig_rqt.review.navigation import NEAR_LEFT_EDGE, Viewport


class ReviewEditor(QtCore.QObject):
    """Holds the selection, which is one event or one disagreement, and makes the decisions.

    Args:
        review: The labels, as this reviewer sees them.
        view: The view and the cursor.
        listed: Disagreements from a file, to settle besides those among this recording's reviewers.

    Attributes:
        least_confident: Whether the waiting events are taken by confidence rather than by time.
        dispute: The disagreement that is selected, if any.
        anchor_ns: The other end of the next span label. If None, it runs to the next change.
        changed: Emitted after any change of the labels, the selection or the anchor.
        labels_changed: Emitted after a change of the labels only.
        announced: Emitted with a level and a text for the reviewer. The level is ``saved`` once a
            decision is on the disk, ``refused`` if it is not, and otherwise ``note``.
    """

    changed = Signal()
    labels_changed = Signal()
    announced = Signal(str, str)

    def __init__(self, review: Review, view: Viewport, listed: Sequence[Disagreement] = ()) -> None:
        super().__init__()
        self.review = review
        self.view = view
        self.least_confident = False
        self.dispute: Disagreement | None = None
        self.anchor_ns: int | None = None
        self._listed = list(listed)
        self._opened_blind = review.blind
        # Items are rebuilt after each decision, so the selection is kept as a key.
        self._selected_key = ""
        self._announced_labels = review.labels
        self.changed.connect(self._emit_if_labels_changed)

    # Telling the reviewer

    def note(self, text: str) -> None:
        """Tell the reviewer something that is not about saving. Empty text clears the message."""
        self.announced.emit("note", text)

    def refuse(self, reason: str) -> None:
        """Tell the reviewer that nothing was saved, and why."""
        self.announced.emit("refused", reason)

    # Selecting

    @property
    def selected(self) -> Item | None:
        """The event that the next decision is about, if any."""
        try:
            return self.review.item(self._selected_key)
        except ReviewError:
            return None

    def select(self, item: Item | None, centre: bool = True) -> None:
        """Select an event, or nothing, and put the cursor on it.

        With ``centre``, the view is centred on the event even if that is already in sight.
        """
        self._selected_key = item.key if item else ""
        self.dispute = None
        if item:
            self.view.seek(item.event.time_ns, always=centre)
        self.changed.emit()

    def jump(self, backwards: bool = False, pending: bool = True) -> None:
        """Select the next event, or the previous one.

        With ``pending``, only events that wait for a verdict count, in the chosen order.
        """
        by_confidence = self.least_confident and pending
        # In order of time, go on from the cursor if the reviewer has moved it off the selection.
        after: Item | int = self.view.cursor_ns
        selected = self.selected
        if selected and (by_confidence or selected.event.time_ns == self.view.cursor_ns):
            after = selected
        found = self.review.next(
            after, least_confident=by_confidence, backwards=backwards, pending=pending
        )
        if found:
            self.select(found)
        else:
            self.note("No event is waiting." if pending else "There is no event.")

    def toggle_order(self) -> None:
        """Switch between taking waiting events by confidence and by time, and select the first."""
        self.least_confident = not self.least_confident
        self.select(self.review.next(least_confident=self.least_confident))

    def step_episode(self, direction: int) -> None:
        """Move the cursor to the next (1) or previous (-1) start of an episode, or to the end."""
        view = self.view
        starts_ns = [episode.start_ns for episode in self.review.labels.episodes]
        stops_ns = [view.origin_ns, *starts_ns, view.last_ns]
        if direction > 0:
            time_ns = min((t for t in stops_ns if t > view.cursor_ns), default=view.cursor_ns)
        else:
            time_ns = max((t for t in stops_ns if t < view.cursor_ns), default=view.cursor_ns)
        view.seek(time_ns, place=NEAR_LEFT_EDGE, always=True)

    # Deciding

    def save(self, decide: Callable[[], object]) -> bool:
        """Run a function that makes one decision, and tell the reviewer what became of it.

        Returns:
            Whether the decision is on the disk.
        """
        try:
            decide()
        except ContactRigError as error:
            self.refuse(str(error))
            return False
        own = [each for each in self.review.labels.decisions if each.by == self.review.reviewer]
        self.changed.emit()
        self._announce_saved(own[-1].action)
        return True

    def decide_on_selected(self, decide: Callable[[Item], Item], follow: bool = True) -> bool:
        """Make a decision on the selected event, and return whether it was saved.

        With ``follow``, the cursor then goes to where the event now is.
        """
        item = self.selected
        if item is None:
            self.refuse("No event is selected. Press N, or click one.")
            return False
        saved = self.save(lambda: decide(item))
        if saved and follow:
            self.select(self.selected, centre=False)
        return saved

    def judge(self, accept: bool) -> None:
        """Accept or reject the selected event, and select the next that waits.

        An event that is out of view is only shown, so that nothing is judged unseen.
        """
        item = self.selected
        if item and not self.view.is_in_view(item.event.time_ns):
            self.select(item)
            self.refuse("The selected event was out of view. Here it is.")
            return
        decide = self.review.accept if accept else self.review.reject
        if self.decide_on_selected(decide, follow=False):
            self.select(self.review.next(item, least_confident=self.least_confident) or item)

    def move_selected(self, time_ns: int) -> None:
        """Move the selected event to a time, which also accepts it."""
        self.decide_on_selected(lambda item: self.review.move(item, time_ns))

    def end_selected(self, end_ns: int) -> None:
        """Move the end of the selected event to a time. The cursor stays where it is."""
        self.decide_on_selected(
            lambda item: self.review.move(item, item.event.time_ns, end_ns), follow=False
        )

    def add_event(self, kind: EventKind, time_ns: int, hand: str = "") -> None:
        """Add an event, and select it."""
        self.save(lambda: self.select(self.review.add(kind, time_ns, hand=hand), centre=False))

    def undo(self) -> None:
        """Take back this reviewer's last decision, and show where it applied."""
        try:
            undone = self.review.undo()
        except ContactRigError as error:
            self.refuse(str(error))
            return
        if undone is None:
            self.note("There is nothing to undo.")
            return
        item = None
        if undone.verdicts:
            key = undone.verdicts[0].key
            item = next((each for each in self.review.items() if each.key == key), None)
        self.select(item, centre=False)
        if undone.spans:
            self.view.seek(undone.spans[0].start_ns)
        episode_indices = {edit.episode for edit in undone.discards}
        for episode in self.review.labels.episodes:
            if episode.index in episode_indices:
                self.view.seek(min(max(self.view.cursor_ns, episode.start_ns), episode.end_ns))
        self._announce_saved(f"undo {undone.action}")

    # Span labels

    def spans(self, group: str) -> Sequence[LabelledSpan]:
        """Return one group's labels, such as ``subtasks``, over the whole recording."""
        labels = self.review.labels
        if group == "contact_states":  # The only group that is not kept by episode.
            return labels.contact_states
        return [span for episode in labels.episodes for span in getattr(episode, group)]

    def set_span(self, group: str, label: str, time_ns: int) -> None:
        """Label the stretch from a time to the anchor, or to the next change if there is none."""
        times_ns = [time_ns] if self.anchor_ns is None else sorted((time_ns, self.anchor_ns))
        if self.save(lambda: self.review.set_span(group, label, *times_ns)):
            self.set_anchor(None)

    def move_boundary(self, group: str, from_ns: int, to_ns: int) -> None:
        """Move the boundary between two of a group's labels, by letting one of them grow."""
        # A boundary's own time belongs to the label after it. To move it later, the label before
        # it must grow.
        inside_growing_ns = from_ns - 1 if to_ns > from_ns else from_ns
        growing = span_at(self.spans(group), inside_growing_ns)
        label = growing.label if growing else NONE
        start_ns, end_ns = sorted((from_ns, to_ns))
        self.save(lambda: self.review.set_span(group, label, start_ns, end_ns))

    def set_anchor(self, time_ns: int | None) -> None:
        """Set the anchor, or clear it with None."""
        self.anchor_ns = time_ns
        self.changed.emit()

    def toggle_anchor(self) -> None:
        """Drop the anchor at the cursor, or clear it if there is one."""
        self.set_anchor(self.view.cursor_ns if self.anchor_ns is None else None)

    # Other reviewers

    def disputes(self) -> list[Disagreement]:
        """Return the disagreements that are left to settle, in order of time. Blind, none show."""
        if self.review.blind:
            return []
        labels = self.review.labels
        settled_ids = {decision.settles for decision in labels.decisions}
        listed = [dispute for dispute in self._listed if dispute.id not in settled_ids]
        # A conflict is open even if the same one was settled before: someone has reopened it.
        by_id = {dispute.id: dispute for dispute in (*labels.conflicts, *listed)}
        return sorted(by_id.values(), key=_dispute_order)

    def select_dispute(self, dispute: Disagreement | None) -> None:
        """Select a disagreement and centre the view on it. One that is settled selects nothing."""
        self._selected_key = ""
        self.dispute = dispute if dispute in self.disputes() else None
        if self.dispute:
            self.view.seek(self.dispute.start_ns, always=True)
        self.changed.emit()

    def next_dispute(self, backwards: bool = False) -> None:
        """Select the next disagreement, or the previous one. After the last comes the first."""
        disputes = self.disputes()
        here = _dispute_order(self.dispute) if self.dispute else (self.view.cursor_ns, "")
        earlier = [dispute for dispute in disputes if _dispute_order(dispute) < here]
        later = [dispute for dispute in disputes if _dispute_order(dispute) >= here]
        in_turn = later + earlier
        if backwards:
            in_turn.reverse()
        others = [dispute for dispute in in_turn if dispute != self.dispute]
        self.select_dispute(others[0] if others else self.dispute)
        if not disputes:
            self.note("No disagreement is left to settle.")

    def settle(self, dispute: Disagreement, side: Side) -> None:
        """Let one side of a disagreement stand, and select the next disagreement."""
        if self.save(lambda: self.review.settle(dispute, side)):
            remaining = self.disputes()
            later = [each for each in remaining if each.start_ns >= dispute.start_ns]
            candidates = later or remaining
            self.select_dispute(candidates[0] if candidates else None)

    def toggle_blind(self) -> None:
        """Hide or show everyone else's labels. A review that was opened blind stays blind."""
        if self._opened_blind:
            self.note("This review was opened blind, and stays blind.")
            return
        self.review.blind = not self.review.blind
        self.select(None)
        self.note("")  # The last message may name a label that is now hidden.

    def refresh(self) -> None:
        """Read what other reviewers have decided since the last call."""
        try:
            if self.review.refresh():
                self.changed.emit()
        except ContactRigError as error:
            self.refuse(str(error))

    def _emit_if_labels_changed(self) -> None:
        if self._announced_labels is not self.review.labels:
            self._announced_labels = self.review.labels
            self.labels_changed.emit()

    def _announce_saved(self, action: str) -> None:
        self.announced.emit("saved", f"{action}, at {time.strftime('%H:%M:%S')}")


def nearest_boundary(spans: Sequence[LabelledSpan], time_ns: int) -> int | None:
    """Return the start or end of a span that is nearest to a time, or None without any spans."""
    boundaries_ns = (edge_ns for span in spans for edge_ns in (span.start_ns, span.end_ns))
    return min(boundaries_ns, key=lambda edge_ns: abs(edge_ns - time_ns), default=None)


def describe_side(dispute: Disagreement, side: Side) -> str:
    """Return one side of a disagreement in a few words, such as ``op_08: slip +42 ms``."""
    text = f"{side.by}: {side.label}"
    if side.event and side.event.time_ns > dispute.start_ns:
        late_ms = (side.event.time_ns - dispute.start_ns) / MILLISECOND
        text += f" +{late_ms:.0f} ms"
    return text


def _dispute_order(dispute: Disagreement) -> tuple[int, str]:
    return dispute.start_ns, dispute.id
