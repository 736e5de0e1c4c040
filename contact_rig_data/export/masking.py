"""The samples that ``check`` found bad, which an export holds only as masked ones."""

from dataclasses import dataclass, replace

import numpy as np

from contact_rig.samples import Mask, Samples, Times
from contact_rig.spans import Spans, merged


@dataclass(frozen=True)
class BadStretches:
    """One channel's stretches of sample times, each from its start up to its end.

    They are in order, and apart. Being plain numbers, they are part of the name of an episode's
    finished part, so that a resumed export never takes one that was masked otherwise.
    """

    spans: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, spans: Spans) -> "BadStretches":
        """From (N, 2) starts and ends in any order."""
        return cls(tuple((start, end) for start, end in merged(spans).tolist()))

    def __bool__(self) -> bool:
        return bool(self.spans)

    def near(self, start_ns: int, end_ns: int) -> "BadStretches":
        """Those that reach into a stretch of time."""
        return BadStretches(tuple(s for s in self.spans if s[1] > start_ns and s[0] < end_ns))

    def cover(self, times: Times) -> Mask:
        """Which of the times lie in one."""
        edges = np.array(self.spans, np.int64).ravel()
        return np.asarray(edges.searchsorted(times, "right") % 2 == 1)

    def masked(self, rows: Samples) -> Samples:
        """The same rows, with NaN for the numbers and None for the picture of each bad one."""
        if not self.spans:
            return rows
        bad = self.cover(rows.time_ns)
        if not bad.any():
            return rows
        payloads = tuple(None if bad[i] else payload for i, payload in enumerate(rows.payloads))
        return replace(rows, values=np.where(bad[:, None], np.nan, rows.values), payloads=payloads)
