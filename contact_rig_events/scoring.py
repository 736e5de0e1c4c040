"""Pairs two lists of events one to one, and scores proposed events against true ones.

The pairing makes as many pairs as possible within a tolerance, and of all such pairings takes the
one whose times are closest. It also serves to compare two people's labels.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.events import EVENT_KINDS, Event, EventKind
from contact_rig.units import MILLISECOND, from_ms

# How far a proposal may be from a true event of its kind. By judgement, a release and a slip get
# more, because they are less sharp than an onset.
TOLERANCE_MS: Mapping[EventKind, float] = {
    "onset": 100,
    "release": 150,
    "slip": 150,
    "regrasp": 100,
}

# The most pairs within the tolerance that are examined. More come only from times in a wrong unit
# or from a huge tolerance, and would take minutes.
_MAX_CANDIDATE_PAIRS = 10_000_000


@dataclass(frozen=True)
class Score:
    """The result for one kind of event. Scores add up. A ratio with nothing to count is None.

    Attributes:
        true: The number of true events.
        proposed: The number of proposals.
        errors_ms: Per match, the proposed time minus the true time.
        delays_ms: Per match, the time of detection minus the true time.
    """

    true: int = 0
    proposed: int = 0
    errors_ms: tuple[float, ...] = ()
    delays_ms: tuple[float, ...] = ()

    @property
    def matched(self) -> int:
        """The number of proposals that have a true event of their own."""
        return len(self.errors_ms)

    @property
    def precision(self) -> float | None:
        """The share of the proposals that are matched."""
        return self.matched / self.proposed if self.proposed else None

    @property
    def recall(self) -> float | None:
        """The share of the true events that are matched."""
        return self.matched / self.true if self.true else None

    @property
    def f1(self) -> float | None:
        """The harmonic mean of precision and recall: 2 matched / (true + proposed)."""
        total = self.true + self.proposed
        return 2 * self.matched / total if total else None

    def error_ms(self, percentile: float = 50) -> float | None:
        """Return a percentile, from 0 to 100, of the absolute timing error."""
        return float(np.percentile(np.abs(self.errors_ms), percentile)) if self.matched else None

    def delay_ms(self, percentile: float = 50) -> float | None:
        """Return a percentile, from 0 to 100, of the detection delay."""
        return float(np.percentile(self.delays_ms, percentile)) if self.matched else None

    def summary(self) -> dict[str, float | None]:
        """Return the counts and figures by name, ready for JSON."""
        return {
            "true": self.true,
            "proposed": self.proposed,
            "matched": self.matched,
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "error_median_ms": self.error_ms(),
            "error_p95_ms": self.error_ms(95),
            "delay_median_ms": self.delay_ms(),
            "delay_p95_ms": self.delay_ms(95),
        }

    def __add__(self, other: "Score") -> "Score":
        return Score(
            true=self.true + other.true,
            proposed=self.proposed + other.proposed,
            errors_ms=self.errors_ms + other.errors_ms,
            delays_ms=self.delays_ms + other.delays_ms,
        )


def score(
    proposed: Iterable[Event],
    truth: Iterable[Event],
    tolerance_ms: float | Mapping[EventKind, float] = TOLERANCE_MS,
) -> dict[EventKind, Score]:
    """Score the proposals of one recording, and return a score for every kind of event.

    Args:
        proposed: The proposals.
        truth: The true events. One that names a hand pairs only with that hand's proposals.
        tolerance_ms: One tolerance for all kinds, or one for each kind whose default it changes.
    """
    if isinstance(tolerance_ms, Mapping):
        tolerances_ms = {**TOLERANCE_MS, **tolerance_ms}
    else:
        tolerances_ms = dict.fromkeys(EVENT_KINDS, tolerance_ms)
    # Without a name for its hand, a proposal would pair with a true event of any hand.
    proposed = [replace(event, hand=event.hand or "(unnamed)") for event in proposed]
    truth = list(truth)
    scores = {}
    for kind, within_ms in tolerances_ms.items():
        proposals = [event for event in proposed if event.kind == kind]
        true_events = [event for event in truth if event.kind == kind]
        scores[kind] = _score_one_kind(proposals, true_events, from_ms(within_ms))
    return scores


def pool(scores: Iterable[Mapping[EventKind, Score]]) -> dict[EventKind, Score]:
    """Add up the scores of several recordings, kind by kind."""
    parts = list(scores)
    return {kind: sum((part[kind] for part in parts), Score()) for kind in EVENT_KINDS}


def _score_one_kind(proposals: list[Event], true_events: list[Event], within_ns: int) -> Score:
    errors_ms = []
    delays_ms = []
    for proposal_index, true_index in pair_events(proposals, true_events, within_ns):
        proposal = proposals[proposal_index]
        true_ns = true_events[true_index].time_ns
        errors_ms.append((proposal.time_ns - true_ns) / float(MILLISECOND))
        delays_ms.append((proposal.detected_ns - true_ns) / float(MILLISECOND))
    return Score(len(true_events), len(proposals), tuple(errors_ms), tuple(delays_ms))


def pair_events(
    ours: Sequence[Event], theirs: Sequence[Event], within_ns: int
) -> list[tuple[int, int]]:
    """Pair events of the same kind that are at most ``within_ns`` apart.

    Two different hands never pair. Where both lists name hands, those events are paired first, and
    an event without a hand may then take any that is left.

    Returns:
        The sorted pairs, each as an index into ``ours`` and an index into ``theirs``.

    Raises:
        ConfigError: Too many pairs lie within the tolerance.
    """
    pairs: list[tuple[int, int]] = []
    for kind in EVENT_KINDS:
        our_unpaired = {index: event for index, event in enumerate(ours) if event.kind == kind}
        their_unpaired = {index: event for index, event in enumerate(theirs) if event.kind == kind}
        for our_hands, their_hands in _pairing_rounds(_hands(our_unpaired), _hands(their_unpaired)):
            our_indices, our_times_ns = _in_time_order(our_unpaired, our_hands)
            their_indices, their_times_ns = _in_time_order(their_unpaired, their_hands)
            for i, j in _pair_sorted_times(our_times_ns, their_times_ns, within_ns):
                pairs.append((our_indices[i], their_indices[j]))
                del our_unpaired[our_indices[i]]
                del their_unpaired[their_indices[j]]
    return sorted(pairs)


def _hands(events: dict[int, Event]) -> set[str]:
    return {event.hand.casefold() for event in events.values()}


def _in_time_order(events: dict[int, Event], hands: set[str]) -> tuple[list[int], list[int]]:
    """Return the indices and the times of the events of ``hands``, both in order of time."""
    indices = [index for index, event in events.items() if event.hand.casefold() in hands]
    indices.sort(key=lambda index: events[index].time_ns)
    return indices, [events[index].time_ns for index in indices]


def _pairing_rounds(ours: set[str], theirs: set[str]) -> Iterator[tuple[set[str], set[str]]]:
    """Yield, round by round, the hands of each side that may pair. ``""`` stands for no hand."""
    our_named = ours - {""}
    their_named = theirs - {""}
    if not our_named or not their_named or len(our_named | their_named) < 2:
        yield ours, theirs
        return
    for hand in sorted(our_named & their_named):
        yield {hand}, {hand}
    yield {""}, theirs
    yield ours, {""}


def _pair_sorted_times(
    ours_ns: list[int], theirs_ns: list[int], within_ns: int
) -> list[tuple[int, int]]:
    """Return the best pairing of two sorted lists of times, as pairs of indices.

    On a line, some best pairing has no two pairs that cross. So this aligns the two sequences by
    dynamic programming. It visits only the pairs within reach, whereas SciPy's
    ``linear_sum_assignment`` needs a table of all.
    """
    reaches = [
        (bisect_left(theirs_ns, time_ns - within_ns), bisect_right(theirs_ns, time_ns + within_ns))
        for time_ns in ours_ns
    ]
    if sum(stop - start for start, stop in reaches) > _MAX_CANDIDATE_PAIRS:
        raise ConfigError(
            f"More than {_MAX_CANDIDATE_PAIRS:,} pairs of events lie within "
            f"{within_ns / MILLISECOND:g} ms. Check the times' unit, or lower the tolerance."
        )
    # The reward for one more pair outweighs the sum of any distances.
    reward = (within_ns + 1) * (len(ours_ns) + 1)
    # best[j] is the best pairing of our times so far with theirs_ns[:j]: its merit, and its pairs
    # as a linked list of (i, j, earlier pairs).
    best: list[tuple[int, Any]] = [(0, None)]
    for i, (start, stop) in enumerate(reaches):
        best += [best[-1]] * (stop + 1 - len(best))
        without_i = best[start]
        for j in range(start, stop):
            merit, chain = without_i
            with_pair = (merit + reward - abs(ours_ns[i] - theirs_ns[j]), (i, j, chain))
            without_i = best[j + 1]
            best[j + 1] = max(without_i, best[j], with_pair, key=lambda option: option[0])
    pairs = []
    _, chain = best[-1]
    while chain:
        i, j, chain = chain
        pairs.append((i, j))
    return pairs
