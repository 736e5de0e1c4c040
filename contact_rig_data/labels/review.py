"""One reviewer's decisions on one recording: make them, save them and undo them.

There is no widget here. The Review panel, ``contact-rig labels`` and scripts all go through
``Review``. Its methods build the changes that they stand for, and hand them to ``Review.decide``,
which checks and saves them.
"""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace

from contact_rig.episodes import Episode
from contact_rig.events import Event, EventKind
from contact_rig.taxonomy import NONE
from contact_rig.units import SECOND
from contact_rig_data.labels.decisions import (
    Decision,
    DiscardEdit,
    EventVerdict,
    OutcomeEdit,
    ReviewError,
    SpanEdit,
    event_key,
    verdict_that_adds,
)
from contact_rig_data.labels.disagreements import DISCARD, EVENTS, OUTCOME, Disagreement, Side
from contact_rig_data.labels.episode_edits import DISCARDED, discard_conflicts
from contact_rig_data.labels.rules import DecisionRules, check_span_group
from contact_rig_data.labels.snapping import find_edge, nearest_proposal
from contact_rig_data.labels.spans import episode_at, span_at
from contact_rig_data.labels.verdicts import EventCase
from contact_rig_data.labels.view import Item, ReviewerView

# How far before and after a mark ``snap`` looks by default. Operators press the key a few hundred
# milliseconds after the event, and seldom before it. The sizes were chosen by judgement.
_SNAP_BEFORE_NS = SECOND
_SNAP_AFTER_NS = SECOND // 4


class Review(ReviewerView):
    """One reviewer's work on one recording, as in ``Review(recording, "op_07")``.

    ``ReviewerView`` describes the arguments, and has the methods that show labels and events.

    Each decision is on the disk when its method returns. One that is refused, or that cannot be
    saved, raises ``ReviewError`` and changes nothing. Times are nanoseconds on the rig's clock. A
    method that judges an ``item`` also takes the item's key, and returns the item as it then is.
    """

    def accept(self, item: Item | str) -> Item:
        """Accept an event where it now is."""
        item = self._current(item)
        return self._judge(item, item.event, "accept")

    def reject(self, item: Item | str) -> Item:
        """Say that an event did not happen. This is also how an added one is deleted."""
        return self._judge(self._current(item), None, "reject")

    def move(self, item: Item | str, time_ns: int, end_ns: int | None = None) -> Item:
        """Accept an event at another time.

        Without ``end_ns`` it keeps its end, or loses it if the new time is not before it.
        """
        item = self._current(item)
        return self._judge(item, _moved(item.event, time_ns, end_ns), "move")

    def snap(
        self, item: Item | str, before_ns: int = _SNAP_BEFORE_NS, after_ns: int = _SNAP_AFTER_NS
    ) -> Item:
        """Accept a late mark, or any other event, at the nearest proposal of its kind.

        If there is none, as in blind mode, it goes to the edge of the force or touch signal. So
        does an event that is itself a proposal.

        Args:
            item: The event.
            before_ns: How far to look before it.
            after_ns: How far to look after it.

        Raises:
            ReviewError: There is neither a proposal nor an edge.
        """
        item = self._current(item)
        window = (item.event.time_ns - before_ns, item.event.time_ns + after_ns)
        if item.source != "proposed":
            proposal = nearest_proposal(item, self.items(), window)
            if proposal is not None:
                return self._judge(item, proposal, "snap")
        edge_ns = find_edge(self.recording, item.event, window)
        if edge_ns is None:
            raise ReviewError(
                f"No {item.event.kind} shows in the {before_ns / SECOND:g} s before this one or "
                f"the {after_ns / SECOND:g} s after it. Move it by hand."
            )
        return self._judge(item, _moved(item.event, edge_ns), "snap")

    def relabel(self, item: Item | str, kind: EventKind) -> Item:
        """Accept an event as another kind. It then has no end."""
        item = self._current(item)
        end_ns = item.event.end_ns if kind == item.event.kind else None
        return self._judge(item, replace(item.event, kind=kind, end_ns=end_ns), "relabel")

    def add(self, kind: EventKind, time_ns: int, end_ns: int | None = None, hand: str = "") -> Item:
        """Add an event, and return its item.

        Within 100 ms of a pending proposal of its kind, it takes that proposal's place.
        """
        event = Event(kind, int(time_ns), None if end_ns is None else int(end_ns), hand=hand)
        verdict = verdict_that_adds(event)
        self.decide(f"add {kind}", [verdict])
        return self.item(verdict.key)

    def accept_above(self, confidence: float) -> int:
        """Accept the pending proposals of at least a confidence as one step, and return how many.

        One that somebody else has rejected is left to be looked at.
        """
        self.refresh()
        verdicts = []
        for item in self.items():
            is_pending_proposal = item.source == "proposed" and item.status == "pending"
            is_contested = any(event is None for _, event in item.others)
            if is_pending_proposal and item.original.confidence >= confidence and not is_contested:
                verdicts.append(item.verdict(item.event))
        if verdicts:
            self.decide(f"accept {len(verdicts)} from confidence {confidence:g}", verdicts)
        return len(verdicts)

    def set_span(self, group: str, label: str, start_ns: int, end_ns: int | None = None) -> None:
        """Label a stretch of time.

        Args:
            group: ``subtasks``, ``phases``, ``primitives``, ``grasp_types`` or ``contact_states``.
            label: One of the taxonomy's labels in that group, or ``none`` to clear the stretch.
            start_ns: Its start.
            end_ns: Its end. By default it lasts until the group's label next changes, or else
                until the episode ends.
        """
        if end_ns is None:
            end_ns = self._next_change_ns(group, start_ns)
        edit = SpanEdit(group, label, int(start_ns), int(end_ns))
        self.decide(f"set {group.replace('_', ' ')} to {label}", spans=[edit])

    def set_outcome(self, episode: int, outcome: str) -> None:
        """Judge the episode with that index: ``success``, ``failure``, or empty for not judged."""
        edit = OutcomeEdit(episode, outcome)
        self.decide(f"set outcome to {outcome or NONE}", outcomes=[edit])

    def discard(self, episode: int, reason: str = "") -> None:
        """Leave the episode with that index out of every export, count and split."""
        edit = DiscardEdit(episode, discarded=True, reason=reason)
        self.decide(f"discard episode {episode}", discards=[edit])

    def restore(self, episode: int, reason: str = "") -> Disagreement | None:
        """Take back the operator's discard of the episode with that index, or this reviewer's own.

        Returns:
            None if the episode is restored. If another reviewer has discarded it, it stays
            discarded, and the disagreement is returned for ``settle``.

        Raises:
            ReviewError: There is no such episode, or it is not discarded.
        """
        self.refresh()
        self._rules().check_episode(episode)
        discarded = [each.index for each in self.labels.episodes if each.discarded]
        if episode not in discarded:
            listed = ", ".join(map(str, discarded)) or "none"
            raise ReviewError(f"Episode {episode} is not discarded. Discarded episodes: {listed}.")
        edit = DiscardEdit(episode, discarded=False, reason=reason)
        self.decide(f"restore episode {episode}", discards=[edit])
        conflicts = discard_conflicts(self._marked_episodes, self.labels.decisions)
        return next((conflict for conflict in conflicts if conflict.key == str(episode)), None)

    def settle(self, disagreement: Disagreement, side: Side) -> None:
        """Let one side of a disagreement stand.

        A settlement counts in exports. ``agreement`` does not count it as the reviewer's own label.

        Args:
            disagreement: One of ``labels.conflicts``, or one from ``read_disagreements``.
            side: One of its sides, or a ``Side`` of the reviewer's own making.
        """
        if self.blind:
            raise ReviewError("Leave blind mode to settle a disagreement.")
        action = f"settle for {side.by}"
        if disagreement.group == EVENTS:
            verdicts = _settling_verdicts(self.labels.cases, disagreement, side.event)
            self.decide(action, verdicts, settles=disagreement.id)
        elif disagreement.group == OUTCOME:
            outcome = _settling_outcome(self._marked_episodes, disagreement, side.label)
            self.decide(action, outcomes=[outcome], settles=disagreement.id)
        elif disagreement.group == DISCARD:
            discard = DiscardEdit(int(disagreement.key), discarded=side.label == DISCARDED)
            self.decide(action, discards=[discard], settles=disagreement.id)
        else:
            span = SpanEdit(
                disagreement.group, side.label, disagreement.start_ns, disagreement.end_ns
            )
            self.decide(action, spans=[span], settles=disagreement.id)

    def undo(self) -> Decision | None:
        """Take back the last decision made in this window, or else this reviewer's last of all.

        In blind mode only blind decisions are undone.

        Returns:
            The decision that was taken back, or None if there is nothing to undo.
        """
        self.refresh()
        own = [decision for decision in self.labels.decisions if decision.by == self.reviewer]
        if not own:
            return None
        made_here = [decision for decision in own if decision.id in self._ids_made_here]
        last = made_here[-1] if made_here else own[-1]
        self._save(replace(self._new_decision(f"undo {last.action}"), undoes=last.id))
        return last

    def decide(
        self,
        action: str,
        verdicts: Sequence[EventVerdict] = (),
        spans: Sequence[SpanEdit] = (),
        outcomes: Sequence[OutcomeEdit] = (),
        settles: str = "",
        discards: Sequence[DiscardEdit] = (),
    ) -> None:
        """Check any changes, and save all of them as one decision, or none of them.

        The arguments become the fields of the ``Decision`` that have the same names.

        Raises:
            ReviewError: A change does not fit the taxonomy, the rig or the recording, or the
                decision cannot be saved.
        """
        rules = self._rules()
        for verdict in verdicts:
            if verdict.event:
                rules.check_event(verdict.event)
        for span in spans:
            rules.check_span(span)
        for outcome in outcomes:
            rules.check_outcome(outcome)
        for discard in discards:
            rules.check_episode(discard.episode)
        decision = replace(
            self._new_decision(action),
            verdicts=tuple(verdicts),
            spans=tuple(spans),
            outcomes=tuple(outcomes),
            settles=settles,
            discards=tuple(discards),
        )
        self._save(decision)

    def _rules(self) -> DecisionRules:
        start_ns, end_ns = self.labels.span
        rig = self.recording.rig
        return DecisionRules(self.taxonomy, rig, self._marked_episodes, start_ns, end_ns)

    def _current(self, item: Item | str) -> Item:
        """Return an item as it is now, since the caller's copy may be from before a decision."""
        return self.item(item if isinstance(item, str) else item.key)

    def _judge(self, item: Item, event: Event | None, verb: str) -> Item:
        """Accept an item as ``event``, or reject it for None. ``verb`` goes into the action."""
        verdict = item.verdict(event)
        self.decide(f"{verb} {item.event.kind}", [verdict])
        return self.item(verdict.key)

    def _next_change_ns(self, group: str, time_ns: int) -> int:
        """Return when a group's label next changes after a time, or else when the episode ends."""
        check_span_group(group)
        episode = episode_at(self.labels.episodes, time_ns)
        if episode is None:
            raise ReviewError("That time lies in no episode.")
        spans = self.labels.contact_states if group == "contact_states" else getattr(episode, group)
        if current := span_at(spans, time_ns):
            return min(current.end_ns, episode.end_ns)
        later_starts_ns = (span.start_ns for span in spans if span.start_ns > time_ns)
        return min(next(later_starts_ns, episode.end_ns), episode.end_ns)

    def _new_decision(self, action: str) -> Decision:
        """Return a decision with no changes yet, which is later than every one in the files.

        The latest decision stands, so that must hold even if this computer's clock is behind.
        """
        self.refresh()
        latest_ns = max((decision.at_ns for decision in self._all_decisions), default=0)
        at_ns = max(time.time_ns(), latest_ns + 1)
        return Decision(uuid.uuid4().hex, self.reviewer, at_ns, action, self.blind)

    def _save(self, decision: Decision) -> None:
        self._files.append(decision)
        self._ids_made_here.add(decision.id)
        self.refresh()


def _moved(event: Event, time_ns: int, end_ns: int | None = None) -> Event:
    """Return an event at another time. Without a new end it keeps its own, if that is later."""
    if end_ns is not None:
        return replace(event, time_ns=int(time_ns), end_ns=int(end_ns))
    keeps_end = event.end_ns is not None and event.end_ns > time_ns
    return replace(event, time_ns=int(time_ns), end_ns=event.end_ns if keeps_end else None)


def _settling_outcome(
    episodes: Sequence[Episode], disagreement: Disagreement, label: str
) -> OutcomeEdit:
    """Return the edit that gives the episode of a disagreement the outcome ``label``."""
    if disagreement.key.isdecimal():
        index = int(disagreement.key)
    elif episode := episode_at(episodes, disagreement.start_ns):
        index = episode.index
    else:
        index = -1  # The rules refuse it, and list the episodes that there are.
    return OutcomeEdit(index, "" if label == NONE else label)


def _settling_verdicts(
    cases: Sequence[EventCase], disagreement: Disagreement, winner: Event | None
) -> list[EventVerdict]:
    """Return the verdicts that accept the winning side's event, if any, and reject the others'."""
    for case in cases:
        if case.key == disagreement.key:
            return [EventVerdict(case.key, case.source, case.original, winner)]

    # A disagreement from ``agreement`` names no case, so its events are known only by their kind,
    # hand and time. Several cases may be at one of those, as a snapped mark and its proposal are.
    losers = [side.event for side in disagreement.sides if side.event and side.event != winner]
    loser_keys = {event_key("settled", event) for event in losers}
    verdicts = [
        EventVerdict(case.key, case.source, case.original, None)
        for case in cases
        if event_key("settled", case.standing or case.original) in loser_keys
    ]
    for loser in losers:
        verdicts.append(EventVerdict(event_key("settled", loser), "settled", loser, None))
    if winner is not None:
        verdicts.append(EventVerdict(event_key("settled", winner), "settled", winner, winner))
    return verdicts
