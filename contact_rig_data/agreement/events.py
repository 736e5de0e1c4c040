"""Agreement on events.

Two parties' events are matched one to one, within a kind and a tolerance in time. ``EventTally``
counts the matches, which gives F1 and the differences in time. ``event_disagreements`` lists the
events on which any number of parties differ.

An event that one party lacks counts against it only if it has looked there: within its scope, and
not where it has yet to judge a proposal.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contact_rig.events import EVENT_KINDS, Event
from contact_rig.taxonomy import NONE
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.disagreements import Disagreement, Side, disagreement_on_event
from contact_rig_data.labels.label_sets import LabelSet
from contact_rig_data.labels.verdicts import SAME_EVENT_NS
from contact_rig_events.scoring import pair_events

# Unmatched events of one kind that are this close are listed as one disagreement about the time,
# and not as two about whether there was an event. It changes no figure. Chosen by judgement.
_NEAR_MISS_NS = 500 * MILLISECOND

# A cluster is compared with only this many before it, which keeps the work linear where events
# crowd. Chosen by judgement.
_CLUSTERS_LOOKED_BACK = 20

# The percentiles of the differences' size that are reported, by their JSON keys.
_PERCENTILES = {"median_abs": 50, "p95_abs": 95, "max_abs": 100}

_Cluster = dict[str, Event]
"""The parties' versions of what is taken to be one event, by the party's name."""


@dataclass
class EventTally:
    """Two parties' events by kind, over any number of recordings.

    Attributes:
        first_counts: How many of the first party's events count, matched or not.
        second_counts: The same for the second party.
        differences_ms: For each match, the second party's time minus the first's.
    """

    first_counts: Counter[str] = field(default_factory=Counter)
    second_counts: Counter[str] = field(default_factory=Counter)
    differences_ms: dict[str, list[float]] = field(default_factory=dict)

    def add(self, first: LabelSet, second: LabelSet, tolerance_ns: int) -> None:
        """Count the two parties' events of one recording, where both have looked."""
        matches = pair_events(first.events, second.events, tolerance_ns)
        for first_index, second_index in matches:
            event = first.events[first_index]
            difference_ms = (second.events[second_index].time_ns - event.time_ns) / MILLISECOND
            self.differences_ms.setdefault(event.kind, []).append(difference_ms)
            self.first_counts[event.kind] += 1
            self.second_counts[event.kind] += 1
        first_matched = {index for index, _ in matches}
        second_matched = {index for _, index in matches}
        self.first_counts.update(_unmatched_kinds(first, first_matched, second, tolerance_ns))
        self.second_counts.update(_unmatched_kinds(second, second_matched, first, tolerance_ns))

    def has_events_of(self, kind: str) -> bool:
        """Return whether an event of this kind has been counted for either party."""
        return self.first_counts[kind] + self.second_counts[kind] > 0

    def summary(self, kinds: Sequence[str] = EVENT_KINDS) -> dict[str, Any]:
        """Return the figures for some kinds of event, as a JSON object.

        F1 is twice the number of matches over the number of both parties' events. It is None if
        there are no events.
        """
        differences_ms = [each for kind in kinds for each in self.differences_ms.get(kind, ())]
        first_count = sum(self.first_counts[kind] for kind in kinds)
        second_count = sum(self.second_counts[kind] for kind in kinds)
        total = first_count + second_count
        return {
            "events": [first_count, second_count],
            "matched": len(differences_ms),
            "event_f1": 2 * len(differences_ms) / total if total else None,
            "timing_ms": timing_summary(differences_ms),
        }


def timing_summary(differences_ms: Sequence[float]) -> dict[str, float | None]:
    """Return the mean and the standard deviation of differences, and percentiles of their size.

    A figure is None if there are too few differences for it.
    """
    summary: dict[str, float | None] = dict.fromkeys(["mean", "sd", *_PERCENTILES])
    if len(differences_ms) > 0:
        summary["mean"] = float(np.mean(differences_ms))
        sizes_ms = np.abs(differences_ms)
        for key, percent in _PERCENTILES.items():
            summary[key] = float(np.percentile(sizes_ms, percent))
    if len(differences_ms) > 1:
        summary["sd"] = float(np.std(differences_ms, ddof=1))
    return summary


def _unmatched_kinds(
    party: LabelSet, matched: set[int], other: LabelSet, tolerance_ns: int
) -> list[str]:
    """Return the kind of each of a party's unmatched events that the other party denies."""
    unmatched = [event for index, event in enumerate(party.events) if index not in matched]
    return [unmatched[index].kind for index in _denied_by(other, unmatched, tolerance_ns)]


def _denied_by(party: LabelSet, events: Sequence[Event], tolerance_ns: int) -> list[int]:
    """Return the indices of the ``events``, all of which a party lacks, that count against it.

    Those lie within its scope, and are not near a proposal that it has yet to judge.
    """
    near_pending = pair_events(events, party.pending, max(tolerance_ns, SAME_EVENT_NS))
    undecided = {index for index, _ in near_pending}
    return [
        index
        for index, event in enumerate(events)
        if party.covers(event.time_ns) and index not in undecided
    ]


def event_disagreements(sets: Sequence[LabelSet], tolerance_ns: int) -> list[Disagreement]:
    """Return the events of one recording on which the parties differ.

    Two events that differ only in time, or only in kind, are listed as one disagreement.

    Args:
        sets: Each party's labels.
        tolerance_ns: How far apart two events may be and still match.
    """
    clusters = [each for each in _match_all(sets, tolerance_ns) if len(each) < len(sets)]
    clusters = _join_clusters(clusters, max(_NEAR_MISS_NS, tolerance_ns), _same_kind)
    clusters = _join_clusters(clusters, tolerance_ns, _different_kinds)

    sides_by_cluster = [
        [Side(name, event.kind, event) for name, event in cluster.items()] for cluster in clusters
    ]
    for party in sets:
        lacking = [index for index, cluster in enumerate(clusters) if party.name not in cluster]
        lacked_events = [_first_event(clusters[index]) for index in lacking]
        for denied in _denied_by(party, lacked_events, tolerance_ns):
            sides_by_cluster[lacking[denied]].append(Side(party.name, NONE))

    disagreements = []
    for sides in sides_by_cluster:
        disagreement = disagreement_on_event(sorted(sides, key=lambda side: side.by))
        labels_differ = len({side.label for side in sides}) > 1
        if labels_differ or disagreement.end_ns - disagreement.start_ns > tolerance_ns:
            disagreements.append(disagreement)
    return disagreements


def _match_all(sets: Sequence[LabelSet], tolerance_ns: int) -> list[_Cluster]:
    """Match each party's events in turn against the first event of each cluster so far."""
    clusters: list[_Cluster] = []
    for party in sets:
        first_events = [_first_event(cluster) for cluster in clusters]
        cluster_of = dict(pair_events(party.events, first_events, tolerance_ns))
        for index, event in enumerate(party.events):
            if index in cluster_of:
                clusters[cluster_of[index]][party.name] = event
            else:
                clusters.append({party.name: event})
    return clusters


def _join_clusters(
    clusters: Sequence[_Cluster], within_ns: int, may_join: Callable[[Event, Event], bool]
) -> list[_Cluster]:
    """Join each cluster to the latest one before it that fits, and return them in order of time.

    Two fit if they have no party in common, and their first events are within ``within_ns``, are
    not of different hands, and satisfy ``may_join``.
    """
    joined: list[_Cluster] = []
    for cluster in sorted(clusters, key=lambda each: _first_event(each).time_ns):
        event = _first_event(cluster)
        for earlier in reversed(joined[-_CLUSTERS_LOOKED_BACK:]):
            other = _first_event(earlier)
            is_near = event.time_ns - other.time_ns <= within_ns
            hands_differ = event.hand and other.hand and event.hand != other.hand
            if not is_near or hands_differ:
                continue
            if may_join(event, other) and earlier.keys().isdisjoint(cluster):
                earlier.update(cluster)
                break
        else:
            joined.append(dict(cluster))
    return joined


def _first_event(cluster: _Cluster) -> Event:
    """Return the event that stands for a cluster: that of the party which came first."""
    return next(iter(cluster.values()))


def _same_kind(one: Event, other: Event) -> bool:
    return one.kind == other.kind


def _different_kinds(one: Event, other: Event) -> bool:
    return one.kind != other.kind
