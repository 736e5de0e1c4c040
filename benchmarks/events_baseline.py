"""The best fixed threshold: chosen with hindsight, on the very data that it is scored on."""

import numpy as np

from contact_rig.events import Event
from contact_rig_events import pool, score

OFF_SHARES = (0.5, 1.0)


def departure(samples, field):
    """Times, and the length of one field's change since the first samples."""
    values = samples.field(field)
    return samples.time_ns, np.linalg.norm(values - values[:20].mean(axis=0), axis=1)


def crossings(times, signal, on, off, kinds=("onset", "release")):
    """Events where ``signal`` rises above ``on``, and then falls below ``off``."""
    sides = np.where(signal > on, 1, np.where(signal < off, -1, 0))
    rows = np.flatnonzero(sides)
    turns = rows[np.diff(sides[rows], prepend=-1) != 0]
    found = [(kinds[int(sides[row] < 0)], int(times[row])) for row in turns]
    return [Event(kind, time, detected_ns=time) for kind, time in found if kind]


def best_threshold(trials, kinds=("onset", "release"), steps=25):
    """The scores of the best threshold and hysteresis. Each trial is (times, signal, truth)."""
    top = max(np.percentile(signal, 99.9) for _, signal, _ in trials)
    best = None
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
    return best[1]
