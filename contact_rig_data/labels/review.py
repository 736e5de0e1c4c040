"""One reviewer's work on one recording, with no widget in it."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from contact_rig.events import Event, EventKind
from contact_rig.taxonomy import NONE
from contact_rig.units import SECOND
from contact_rig_data.labels.decisions import (
    Decision,
    DiscardEdit,
    OutcomeEdit,
    ReviewError,
    SpanEdit,
    Verdict,
    added,
)
from contact_rig_data.labels.disagreements import DISCARD, Disagreement, Side
from contact_rig_data.labels.discards import DISCARDED, discard_conflicts
from contact_rig_data.labels.edges import find_edge
from contact_rig_data.labels.items import Item, nearest_proposal
from contact_rig_data.labels.rules import Rules, check_group
from contact_rig_data.labels.settling import settlement
from contact_rig_data.labels.spans import span_at
from contact_rig_data.labels.view import View


class Review(View):
    """``Review(recording, "op_07")``. Each decision is on the disk when its method returns.

    A decision that is refused, or cannot be saved, raises ``ReviewError`` and changes nothing.
    With ``propose=False`` it opens at once; see ``needs_proposals``. ``folder`` holds the review
    files of a bag that lies in a read-only place. An ``item`` may also be given by its key.
    """

    def accept(self, item: Item | str) -> Item:
        """Accept an event where it now is."""
        item = self._current(item)
        return self._judge(item, item.event, "accept")

    def reject(self, item: Item | str) -> Item:
        """Say that an event did not happen. This also deletes an added one."""
        return self._judge(self._current(item), None, "reject")

    def move(self, item: Item | str, time_ns: int, end_ns: int | None = None) -> Item:
        """Accept an event at another time. Its end stays, unless given or overtaken."""
        item = self._current(item)
        return self._judge(item, _moved(item.event, time_ns, end_ns), "move")

    def snap(self, item: Item | str, before_ns: int = SECOND, after_ns: int = SECOND // 4) -> Item:
        """Accept a late mark, or any event, at the nearest proposal of its kind in the window.

        Without one, and for a proposal itself or in blind mode, the signal's own edge is taken.
        """
        item = self._current(item)
        time_ns, kind = item.event.time_ns, item.event.kind
        window = time_ns - before_ns, time_ns + after_ns
        if item.source != "proposed" and (proposal := nearest_proposal(item, self.items(), window)):
            return self._judge(item, proposal, "snap")
        edge = find_edge(self.recording, item.event, window)
        if edge is None:
            raise ReviewError(
                f"No {kind} shows in the {before_ns / SECOND:g} s before this one or the "
                f"{after_ns / SECOND:g} s after it. Move it by hand."
            )
        return self._judge(item, _moved(item.event, edge[0]), "snap")

    def relabel(self, item: Item | str, kind: EventKind) -> Item:
        """Accept an event as another kind."""
        item = self._current(item)
        end_ns = item.event.end_ns if kind == item.event.kind else None
        return self._judge(item, replace(item.event, kind=kind, end_ns=end_ns), "relabel")

    def add(self, kind: EventKind, time_ns: int, end_ns: int | None = None, hand: str = "") -> Item:
        """Add an event. Within 100 ms of a pending proposal of its kind, it takes that place."""
        event = Event(kind, int(time_ns), None if end_ns is None else int(end_ns), hand=hand)
        verdict = added(event)
        self.decide(f"add {kind}", [verdict])
        return self.item(verdict.key)

    def accept_above(self, confidence: float) -> int:
        """Accept the pending proposals of at least that confidence as one step, and count them.

        One that somebody else has rejected is left to be looked at.
        """
        self.refresh()
        verdicts = [
            item.verdict(item.event)
            for item in self.items()
            if (item.source, item.status) == ("proposed", "pending")
            and item.original.confidence >= confidence
            and all(event for _, event in item.others)
        ]
        if verdicts:
            self.decide(f"accept {len(verdicts)} from confidence {confidence:g}", verdicts)
        return len(verdicts)

    def set_span(self, group: str, label: str, start_ns: int, end_ns: int | None = None) -> None:
        """Label a stretch in ``subtasks``, ``phases``, ``primitives``, ``grasp_types`` or
        ``contact_states``; ``none`` clears it. Without an end it lasts until the next change.
        """
        end_ns = self._next_change(group, start_ns) if end_ns is None else end_ns
        edit = SpanEdit(group, label, int(start_ns), int(end_ns))
        self.decide(f"set {group.replace('_', ' ')} to {label}", spans=[edit])

    def set_outcome(self, episode: int, outcome: str) -> None:
        """Judge the episode with that index: ``success``, ``failure``, or empty for not judged."""
        edit = OutcomeEdit(episode, outcome)
        self.decide(f"set outcome to {outcome or NONE}", outcomes=[edit])

    def discard(self, episode: int, reason: str = "") -> None:
        """Leave the episode with that index out of every export, count and split."""
        self.decide(f"discard episode {episode}", discards=[DiscardEdit(episode, True, reason)])

    def restore(self, episode: int, reason: str = "") -> Disagreement | None:
        """Take back the operator's discard of an episode, or this reviewer's own.

        If another reviewer has discarded it, it stays discarded, and the disagreement is returned
        for ``settle``.
        """
        self.refresh()
        self._rules().check_episode(episode)
        discarded = [each.index for each in self.labels.episodes if each.discarded]
        if episode not in discarded:
            listed = ", ".join(map(str, discarded)) or "none"
            raise ReviewError(f"Episode {episode} is not discarded. Discarded episodes: {listed}.")
        self.decide(f"restore episode {episode}", discards=[DiscardEdit(episode, False, reason)])
        conflicts = discard_conflicts(self._episodes, self.labels.decisions)
        return next((each for each in conflicts if each.key == str(episode)), None)

    def settle(self, disagreement: Disagreement, side: Side) -> None:
        """Let one side stand, or a ``Side`` of the reviewer's own making.

        It is one of ``labels.conflicts``, or of ``read_disagreements``. A settlement counts in
        exports, and not as the reviewer's own label in ``agreement``.
        """
        if self.blind:
            raise ReviewError("Leave blind mode to settle a disagreement.")
        action = f"settle for {side.by}"
        if disagreement.group == DISCARD:
            edit = DiscardEdit(int(disagreement.key), side.label == DISCARDED)
            self.decide(action, settles=disagreement.id, discards=[edit])
        else:
            changes = settlement(self.labels, disagreement, side)
            self.decide(action, *changes, settles=disagreement.id)

    def undo(self) -> Decision | None:
        """Take back this window's last decision, or else this reviewer's, and return it.

        In blind mode only blind decisions are undone. None if there is nothing to undo.
        """
        self.refresh()
        own = [d for d in self.labels.decisions if d.by == self.reviewer]
        own = [decision for decision in own if decision.id in self._made] or own
        if own:
            self._save(Decision("", "", 0, f"undo {own[-1].action}", undoes=own[-1].id))
        return own[-1] if own else None

    def decide(
        self,
        action: str,
        verdicts: Sequence[Verdict] = (),
        spans: Sequence[SpanEdit] = (),
        outcomes: Sequence[OutcomeEdit] = (),
        settles: str = "",
        discards: Sequence[DiscardEdit] = (),
    ) -> None:
        """Check any changes and save them as one step, or none of them."""
        rules = self._rules()
        events = [verdict.event for verdict in verdicts if verdict.event]
        for group in (events, spans, outcomes, discards):
            for change in group:
                rules.check(change)
        changes = tuple(verdicts), tuple(spans), tuple(outcomes)
        self._save(
            Decision("", "", 0, action, False, *changes, settles=settles, discards=tuple(discards))
        )

    def _rules(self) -> Rules:
        return Rules(self.taxonomy, self.recording.rig, self._episodes, self.labels.span)

    @cached_property
    def _made(self) -> set[str]:
        return set()

    def _current(self, item: Item | str) -> Item:
        return self.item(item if isinstance(item, str) else item.key)

    def _judge(self, item: Item, event: Event | None, verb: str) -> Item:
        verdict = item.verdict(event)
        self.decide(f"{verb} {item.event.kind}", [verdict])
        return self.item(verdict.key)

    def _next_change(self, group: str, time_ns: int) -> int:
        check_group(group)
        episode = next((e for e in self.labels.episodes if e.start_ns <= time_ns < e.end_ns), None)
        if episode is None:
            raise ReviewError("That time lies in no episode.")
        spans = self.labels.contact_states if group == "contact_states" else getattr(episode, group)
        here, later = span_at(spans, time_ns), (s.start_ns for s in spans if s.start_ns > time_ns)
        return min(here.end_ns if here else next(later, episode.end_ns), episode.end_ns)

    def _save(self, draft: Decision) -> None:
        self.refresh()
        at_ns = max(time.time_ns(), 1 + max((d.at_ns for d in self._log), default=0))
        made = replace(draft, id=uuid.uuid4().hex, by=self.reviewer, at_ns=at_ns, blind=self.blind)
        self._files.append(made)
        self._made.add(made.id)
        self.refresh()


def _moved(event: Event, time_ns: int, end_ns: int | None = None) -> Event:
    kept_ns = event.end_ns if (event.end_ns or 0) > time_ns else None
    return replace(event, time_ns=int(time_ns), end_ns=kept_ns if end_ns is None else int(end_ns))
