"""The best fixed threshold: chosen with hindsight, on the very data that it is scored on."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from contact_rig.events import Event, EventKind
from contact_rig.samples import Floats, Samples, Times
from contact_rig_events import Score, pool, score

# The lower threshold as a share of the upper one: with hysteresis, and without.
OFF_SHARES = (0.5, 1.0)

# The kind of event at a rise, and the kind at a fall, if a fall is an event.
Kinds = tuple[EventKind, EventKind | None]
Scores = dict[EventKind, Score]
# One recording: its sample times, the signal to threshold, and its true events.
Trial = tuple[Times, Floats, list[Event]]


def departure(samples: Samples, field: str) -> tuple[Times, Floats]:
    """Return the times, and how far one field's vector is from its value at the start."""
    values = samples.field(field)
    return samples.time_ns, np.linalg.norm(values - values[:20].mean(axis=0), axis=1)


def crossings(
    times: Times, signal: Floats, on: float, off: float, kinds: Kinds = ("onset", "release")
) -> list[Event]:
    """Return an event where ``signal`` rises above ``on``, and one where it falls below ``off``."""
    sides = np.zeros(len(signal), int)
    sides[signal < off] = -1
    sides[signal > on] = 1
    decided = np.flatnonzero(sides)
    turns = decided[np.diff(sides[decided], prepend=-1) != 0]
    rise_kind, fall_kind = kinds
    events = []
    for row in turns:
        kind = rise_kind if sides[row] > 0 else fall_kind
        if kind:
            time_ns = int(times[row])
            events.append(Event(kind, time_ns, detected_ns=time_ns))
    return events


def best_threshold(
    trials: Sequence[Trial], kinds: Kinds = ("onset", "release"), steps: int = 25
) -> Scores:
    """Try ``steps`` thresholds, and return the scores of the one with the highest sum of F1."""
    top = max(np.percentile(signal, 99.9) for _, signal, _ in trials)
    best: tuple[float, Scores] | None = None
    for on in np.geomspace(top / 300, top, steps):
        for share in OFF_SHARES:
            found = [crossings(times, signal, on, share * on, kinds) for times, signal, _ in trials]
            if sum(map(len, found)) > 20 * sum(len(truth) + 1 for *_, truth in trials):
                continue  # The threshold is in the noise, and scoring so many events is slow.
            scores = pool(score(f, truth) for f, (*_, truth) in zip(found, trials, strict=True))
            scores = {kind: scores[kind] for kind in kinds if kind}
            merit = sum(result.f1 or 0 for result in scores.values())
            if best is None or merit > best[0]:
                best = merit, scores
    return cast(tuple[float, Scores], best)[1]
