"""Agreement on events: matched one to one, for each two parties and for all of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from contact_rig.events import EVENT_KINDS, Event
from contact_rig.taxonomy import NONE
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.disagreements import Disagreement, Side, about_event
from contact_rig_data.labels.sets import LabelSet
from contact_rig_data.labels.verdicts import SAME_EVENT_NS
from contact_rig_events.scoring import pair_events

_NEAR_MISS_NS = 500 * MILLISECOND
_Cluster = dict[str, Event]


@dataclass
class EventTally:
    """Two parties' events by kind, over any number of recordings.

    Attributes:
        differences_ms: Per match, the second party's time minus the first's.
    """

    ours: Counter[str] = field(default_factory=Counter)
    theirs: Counter[str] = field(default_factory=Counter)
    differences_ms: dict[str, list[float]] = field(default_factory=dict)

    def add(self, one: LabelSet, other: LabelSet, tolerance_ns: int) -> None:
        """Count what both have looked at."""
        pairs = pair_events(one.events, other.events, tolerance_ns)
        for a, b in ((one.events[i], other.events[j]) for i, j in pairs):
            self.differences_ms.setdefault(a.kind, []).append((b.time_ns - a.time_ns) / MILLISECOND)
            self.ours[a.kind] += 1
            self.theirs[a.kind] += 1
        for side, (counts, own, rival) in enumerate(
            ((self.ours, one, other), (self.theirs, other, one))
        ):
            matched = {indices[side] for indices in pairs}
            alone = [event for index, event in enumerate(own.events) if index not in matched]
            counts.update(alone[index].kind for index in _considered(alone, rival, tolerance_ns))

    def summary(self, kinds: Sequence[str] = EVENT_KINDS) -> dict[str, Any]:
        """F1 = 2 matched / (ours + theirs), with the counts and the timing."""
        differences = [ms for kind in kinds for ms in self.differences_ms.get(kind, ())]
        counts = [sum(side[kind] for kind in kinds) for side in (self.ours, self.theirs)]
        f1 = 2 * len(differences) / sum(counts) if sum(counts) else None
        timing = spread(differences)
        return {"events": counts, "matched": len(differences), "event_f1": f1, "timing_ms": timing}


def spread(differences_ms: Sequence[float]) -> dict[str, float | None]:
    """The mean and the standard deviation of the differences, and percentiles of their size."""
    count, sizes = len(differences_ms), np.abs(differences_ms)
    levels = {"median_abs": 50, "p95_abs": 95, "max_abs": 100}
    return {
        "mean": float(np.mean(differences_ms)) if count else None,
        "sd": float(np.std(differences_ms, ddof=1)) if count > 1 else None,
    } | {name: float(np.percentile(sizes, q)) if count else None for name, q in levels.items()}


def _considered(events: Sequence[Event], party: LabelSet, tolerance_ns: int) -> list[int]:
    """The indices of those events on which the party's silence means no."""
    waiting = {i for i, _ in pair_events(events, party.pending, max(tolerance_ns, SAME_EVENT_NS))}
    return [i for i, e in enumerate(events) if party.covers(e.time_ns) and i not in waiting]


def event_disagreements(sets: Sequence[LabelSet], tolerance_ns: int) -> list[Disagreement]:
    """Events that a party lacks. Those that differ only in time or in kind are listed as one."""
    clusters: list[_Cluster] = []
    for party in sets:
        twins = dict(pair_events(party.events, list(map(_first, clusters)), tolerance_ns))
        for index, event in enumerate(party.events):
            if index in twins:
                clusters[twins[index]][party.name] = event
            else:
                clusters.append({party.name: event})
    partial = [cluster for cluster in clusters if len(cluster) < len(sets)]
    partial = _joined(partial, max(_NEAR_MISS_NS, tolerance_ns), lambda a, b: a.kind == b.kind)
    partial = _joined(partial, tolerance_ns, lambda a, b: a.kind != b.kind)
    sides = [[Side(by, event.kind, event) for by, event in c.items()] for c in partial]
    for party in sets:
        silent = [index for index, cluster in enumerate(partial) if party.name not in cluster]
        for index in _considered([_first(partial[i]) for i in silent], party, tolerance_ns):
            sides[silent[index]].append(Side(party.name, NONE))
    found = [about_event(sorted(said, key=lambda side: side.by)) for said in sides]
    return [
        d
        for d in found
        if len({s.label for s in d.sides}) > 1 or d.end_ns - d.start_ns > tolerance_ns
    ]


def _first(cluster: _Cluster) -> Event:
    return next(iter(cluster.values()))


def _joined(
    clusters: Sequence[_Cluster], within_ns: int, fits: Callable[[Event, Event], bool]
) -> list[_Cluster]:
    joined: list[_Cluster] = []
    for cluster in sorted(clusters, key=lambda cluster: _first(cluster).time_ns):
        event = _first(cluster)
        for earlier in reversed(joined[-20:]):
            other = _first(earlier)
            near = (
                event.time_ns - other.time_ns <= within_ns
                and len({event.hand, other.hand} - {""}) < 2
            )
            if near and fits(event, other) and earlier.keys().isdisjoint(cluster):
                earlier.update(cluster)
                break
        else:
            joined.append(dict(cluster))
    return joined
