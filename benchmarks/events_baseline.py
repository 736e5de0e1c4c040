"""The best fixed threshold: chosen with hindsight, on the very data that it is scored on."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from contact_rig.events import Event, EventKind
from contact_rig.samples import Floats, Samples, Times
from contact_rig_events import Score, pool, score

OFF_SHARES = (0.5, 1.0)

Kinds = tuple[EventKind, EventKind | None]
Scores = dict[EventKind, Score]
Trial = tuple[Times, Floats, list[Event]]


def departure(samples: Samples, field: str) -> tuple[Times, Floats]:
    """Times, and the length of one field's change since the first samples."""
    values = samples.field(field)
    return samples.time_ns, np.linalg.norm(values - values[:20].mean(axis=0), axis=1)


def crossings(
    times: Times, signal: Floats, on: float, off: float, kinds: Kinds = ("onset", "release")
) -> list[Event]:
    """Events where ``signal`` rises above ``on``, and then falls below ``off``."""
    sides = np.where(signal > on, 1, np.where(signal < off, -1, 0))
    rows = np.flatnonzero(sides)
    turns = rows[np.diff(sides[rows], prepend=-1) != 0]
    found = [(kinds[int(sides[row] < 0)], int(times[row])) for row in turns]
    return [Event(kind, time, detected_ns=time) for kind, time in found if kind]


def best_threshold(
    trials: Sequence[Trial], kinds: Kinds = ("onset", "release"), steps: int = 25
) -> Scores:
    """The scores of the best threshold and hysteresis. Each trial is (times, signal, truth)."""
    top = max(np.percentile(signal, 99.9) for _, signal, _ in trials)
    best: tuple[float, Scores] | None = None
    for on in np.geomspace(top / 300, top, steps):
        for share in OFF_SHARES:
            found = [crossings(times, signal, on, share * on, kinds) for times, signal, _ in trials]
            if sum(map(len, found)) > 20 * sum(len(truth) + 1 for *_, truth in trials):
                continue
            scores = pool(score(f, truth) for f, (*_, truth) in zip(found, trials, strict=True))
            scores = {kind: scores[kind] for kind in kinds if kind}
            merit = sum(result.f1 or 0 for result in scores.values())
            if best is None or merit > best[0]:
                best = merit, scores
    return cast(tuple[float, Scores], best)[1]
