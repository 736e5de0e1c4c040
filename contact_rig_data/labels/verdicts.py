"""Which verdicts are about the same event, and which events stand after review.

A *case* is one event with each reviewer's last verdict on it. ``gather_cases`` opens one for each
proposal and each mark, and then files every verdict:

1. A verdict that has the key of a case belongs to that case.
2. Any other is on an event that its reviewer added, or on a proposal that the detectors no longer
   make. It joins the nearest case of its kind within ``SAME_EVENT_NS`` on which that reviewer has
   given no other verdict. So two reviewers who add the same slip get one slip between them.
3. If there is no such case, it opens one.

The latest verdict of a case stands. ``standing_events`` gives the events that result.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from contact_rig.events import Event
from contact_rig.taxonomy import NONE
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.decisions import Decision, EventOrigin, EventVerdict, event_key
from contact_rig_data.labels.disagreements import Disagreement, Side, disagreement_on_event

# Events of one kind from different sources are one event if they are this close. It keeps an event
# that a person placed by eye from doubling the proposal beside it. Chosen by judgement.
SAME_EVENT_NS = 100 * MILLISECOND

# Two reviewers' times are no conflict if they are this close, since people never pick the very same
# nanosecond. Chosen by judgement.
AGREED_NS = 20 * MILLISECOND


@dataclass(eq=False)
class EventCase:
    """One event, with each reviewer's last verdict on it.

    Attributes:
        key: The key of the proposal, the mark or the verdict that opened the case.
        source: ``proposed``, ``marked`` or ``added``.
        original: The event as it was proposed, marked or added.
        verdicts: By the reviewer's name, oldest first. A settlement clears those before it.
    """

    key: str
    source: EventOrigin
    original: Event
    verdicts: dict[str, EventVerdict] = field(default_factory=dict)

    @property
    def standing(self) -> Event | None:
        """The event as the latest verdict has it. None if that rejects it, or there is none."""
        if not self.verdicts:
            return None
        return next(reversed(self.verdicts.values())).event

    def conflict(self) -> Disagreement | None:
        """Return the reviewers' verdicts as a disagreement, or None if they all agree."""
        events = [verdict.event for verdict in self.verdicts.values()]
        if all(_agree(one, other) for one, other in combinations(events, 2)):
            return None
        sides = [
            Side(reviewer, event.kind if event else NONE, event)
            for reviewer, event in zip(self.verdicts, events, strict=True)
        ]
        return disagreement_on_event(sides, self.key)


def _agree(one: Event | None, other: Event | None) -> bool:
    """Return whether two verdicts both reject an event, or accept it as nearly the same."""
    if one is None or other is None:
        return one is other
    if one.kind != other.kind or abs(one.time_ns - other.time_ns) > AGREED_NS:
        return False
    if one.end_ns and other.end_ns:
        return abs(one.end_ns - other.end_ns) <= AGREED_NS
    return True


def gather_cases(
    proposed: Iterable[Event], marked: Iterable[Event], decisions: Sequence[Decision]
) -> list[EventCase]:
    """Return a case for each proposal, each mark, and each verdict that fits none of those.

    Args:
        proposed: The detectors' events.
        marked: The operator's events.
        decisions: The decisions in force, oldest first.
    """
    gatherer = _CaseGatherer()
    for event in proposed:
        gatherer.open_case(event_key("proposed", event), "proposed", event)
    for event in marked:
        gatherer.open_case(event_key("marked", event), "marked", event)
    verdicts = [(verdict, decision) for decision in decisions for verdict in decision.verdicts]
    for verdict, decision in verdicts:
        gatherer.preview(verdict, decision)
    for verdict, decision in verdicts:
        gatherer.file(verdict, decision)
    return gatherer.cases


def standing_events(cases: Sequence[EventCase]) -> tuple[list[Event], list[Event]]:
    """Return the accepted events, and the proposals that nobody has judged, each in order of time.

    An accepted mark has a case of its own, but may be the same event as another case, its *twin*.
    If the twin is accepted too, the mark adds nothing. If the twin is a proposal that nobody has
    judged, the mark takes its place.
    """
    possible_twins = _CaseIndex()
    accepted = []
    accepted_marks = []
    for case in cases:
        event = case.standing
        if case.source == "marked":
            if event:
                accepted_marks.append(event)
        elif event:
            accepted.append(event)
            possible_twins.add(event, case)
        elif not case.verdicts:
            possible_twins.add(case.original, case)

    twins: set[EventCase] = set()
    for mark in accepted_marks:
        twin = next((case for case in possible_twins.near(mark) if case not in twins), None)
        if twin is None:
            accepted.append(mark)
            continue
        twins.add(twin)
        if not twin.verdicts:
            accepted.append(_with_details_of(twin.original, mark))

    unjudged = [
        case.original
        for case in cases
        if case.source == "proposed" and not case.verdicts and case not in twins
    ]
    return in_order(accepted), in_order(unjudged)


def in_order(events: Iterable[Event]) -> list[Event]:
    """Return events sorted by time. A regrasp follows the onset with which it shares its time."""
    return sorted(events, key=lambda event: (event.time_ns, event.kind, event.hand))


def _with_details_of(proposal: Event, event: Event) -> Event:
    """Return a person's event with the channels, fingers and evidence of the proposal it replaces.

    It also gets the proposal's end, if it has none. An event of another kind is left as it is.
    """
    if event.kind != proposal.kind:
        return event
    end_ns = event.end_ns
    if end_ns is None and proposal.end_ns is not None and proposal.end_ns > event.time_ns:
        end_ns = proposal.end_ns
    return replace(proposal, time_ns=event.time_ns, end_ns=end_ns)


class _CaseIndex:
    """Finds the cases near an event without looking through all of them.

    Time is cut into bins of ``SAME_EVENT_NS``, so only three bins can hold a case that is near.
    """

    def __init__(self) -> None:
        self._bins: dict[tuple[str, int], list[tuple[Event, EventCase]]] = defaultdict(list)

    def add(self, event: Event, case: EventCase) -> None:
        """Let a case be found at the kind and time of ``event``. It may be added at several."""
        self._bins[event.kind, event.time_ns // SAME_EVENT_NS].append((event, case))

    def near(self, event: Event, within_ns: int = SAME_EVENT_NS) -> list[EventCase]:
        """Return the cases that may be about ``event``, nearest first.

        They are of its kind, and not of another hand. ``within_ns`` is at most ``SAME_EVENT_NS``.
        """
        own_bin = event.time_ns // SAME_EVENT_NS
        found = []
        for time_bin in (own_bin - 1, own_bin, own_bin + 1):
            for other, case in self._bins.get((event.kind, time_bin), ()):
                distance_ns = abs(other.time_ns - event.time_ns)
                hands_differ = other.hand and event.hand and other.hand != event.hand
                if distance_ns <= within_ns and not hands_differ:
                    found.append((distance_ns, case))
        found.sort(key=lambda entry: entry[0])
        return [case for _, case in found]


class _CaseGatherer:
    """The state of ``gather_cases``. Every verdict is previewed before any is filed.

    Attributes:
        cases: The cases so far, in the order in which they were opened.
    """

    def __init__(self) -> None:
        self.cases: list[EventCase] = []
        self._index = _CaseIndex()
        # A case is found under its own key, and under that of each verdict that has joined it.
        self._case_by_key: dict[str, EventCase] = {}
        # Where each added or settled event is after the last verdict on it. An event that was
        # added and then moved must join the case where it ends up. If None, it joins no case.
        self._final_events: dict[str, Event | None] = {}
        # Who has judged which case, and whether blind. A reviewer's blind and sighted verdicts
        # count as those of two people, because the blind one could not see the other.
        self._judged: set[tuple[str, bool, EventCase]] = set()

    def open_case(self, key: str, source: EventOrigin, event: Event) -> EventCase:
        """Return the case that has a key, after opening it if there is none."""
        if key not in self._case_by_key:
            case = EventCase(key, source, event)
            self._case_by_key[key] = case
            self.cases.append(case)
            if final_event := self._final_events.get(key, event):
                self._index.add(final_event, case)
        return self._case_by_key[key]

    def preview(self, verdict: EventVerdict, decision: Decision) -> None:
        """Note where an event ends up, so that the order of the reviewers makes no difference."""
        if case := self._case_by_key.get(verdict.key):
            self._judged.add((decision.by, decision.blind, case))
            if verdict.event and verdict.event is not verdict.original:
                self._index.add(verdict.event, case)
        elif verdict.source == "added" and (verdict.event or decision.blind):
            # A blind reviewer who deletes their own event does not reject the proposal beside it,
            # which they never saw. A sighted one does.
            self._final_events[verdict.key] = verdict.event
        elif verdict.source == "settled":
            # The event of a side that lost is None here, so that no other verdict joins it.
            self._final_events[verdict.key] = verdict.event

    def file(self, verdict: EventVerdict, decision: Decision) -> None:
        """Make a verdict the latest of its case, in place of its reviewer's earlier one."""
        case = self._case_by_key.get(verdict.key) or self._case_to_join(verdict, decision)
        if case is None:
            source: EventOrigin = "added" if verdict.source == "settled" else verdict.source
            case = self.open_case(verdict.key, source, verdict.original)
        self._case_by_key[verdict.key] = case
        self._judged.add((decision.by, decision.blind, case))

        final_event = self._final_events.get(verdict.key, verdict.event or verdict.original)
        if final_event and final_event != case.original:
            self._index.add(final_event, case)

        # Only the detectors name channels, so this is a person's event that joins a proposal.
        if verdict.event and not verdict.event.channels and case.original.channels:
            verdict = replace(verdict, event=_with_details_of(case.original, verdict.event))
        if decision.settles:
            case.verdicts.clear()
        case.verdicts.pop(decision.by, None)  # Otherwise it would keep its place in the order.
        case.verdicts[decision.by] = verdict

    def _case_to_join(self, verdict: EventVerdict, decision: Decision) -> EventCase | None:
        """Return the case for a verdict whose key no case has, or None if it needs its own."""
        if verdict.source == "marked":
            return None
        if verdict.source == "settled":
            # A settlement rejects the losing side's event. That must match by its exact time, or
            # it could reject the winning side's event close by.
            within_ns = SAME_EVENT_NS if verdict.event else 0
            return next(iter(self._index.near(verdict.original, within_ns)), None)
        final_event = self._final_events.get(verdict.key, verdict.original)
        if final_event is None:
            return None
        for case in self._index.near(final_event):
            already_judged = (decision.by, decision.blind, case) in self._judged
            if case.source != "marked" and not already_judged:
                return case
        return None
