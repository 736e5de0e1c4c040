"""Which contacts drove a sensor to its limit."""

from collections import deque
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue

_AT_LIMIT = 0.999


class Clipping:
    """Marks the release of such a contact, since its ``peak`` is then only a lower bound."""

    def __init__(self, limits: tuple[float, ...] | None) -> None:
        self._limits = _AT_LIMIT * np.abs(limits) if limits else None
        self._times: deque[int] = deque(maxlen=100_000)

    def note(self, times: Times, rows: Floats) -> None:
        """Take (N, D) raw rows. The limits are one for all columns, or one for each."""
        if self._limits is not None and len(self._limits) in (1, rows.shape[1]):
            self._times.extend(times[(np.abs(rows) >= self._limits).any(axis=1)].tolist())

    def mark(self, cue: Cue) -> Cue:
        """``cue``, with the evidence ``saturated`` if it ends a contact that clipped."""
        clipped = False
        while cue.kind == "release" and self._times and self._times[0] <= cue.time_ns:
            self._times.popleft()
            clipped = True
        return replace(cue, evidence={**cue.evidence, "saturated": 1.0}) if clipped else cue
