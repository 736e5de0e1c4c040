"""The samples of one channel that frames may still need."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from contact_rig.samples import Floats, Samples, widen
from contact_rig_sync.validity.gaps import JUMP_NS


class Buffer:
    """Samples in order of arrival, in runs that each lie on one continuous clock.

    Times are kept in lists: a frame needs a few bisections, where numpy's call overhead would
    cost more than the work.

    Attributes:
        reach: The greatest time so far in each sample's run, which is sorted even where times
            are slightly out of order.
        run: The number of each sample's run.
        reasons: Each sample's ``Reason`` flags; 0 if it is usable.
    """

    def __init__(self) -> None:
        self.time: list[int] = []
        self.reach: list[int] = []
        self.run: list[int] = []
        self.stamp: list[int] = []
        self.receive: list[int] = []
        self.reasons: list[int] = []
        self.payloads: list[Any] = []
        self.values: Floats = np.empty((0, 0))
        self.columns: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def append(self, samples: Samples, reasons: list[int]) -> None:
        """Add a block that is not empty."""
        times, received = samples.time_ns.tolist(), samples.receive_ns.tolist()
        received = _rising(received, self.receive[-1:])
        chain = self.reach[-1:] + times
        if chain[-1] - chain[0] <= JUMP_NS and chain == sorted(chain):
            self.reach += times
            self.run += (self.run[-1:] or [0]) * len(times)
        else:
            self._append_unevenly(times, received)
        self.time += times
        self.receive += received
        self.stamp += samples.stamp_ns.tolist()
        self.reasons += reasons
        self.payloads += samples.payloads
        self.columns = samples.columns
        self.values = np.concatenate([widen(self.values, len(self.columns)), samples.values])

    def _append_unevenly(self, times: list[int], received: list[int]) -> None:
        reach, run = (self.reach[-1], self.run[-1]) if self.time else (times[0], 0)
        arrivals = pairwise((self.receive[-1:] or received[:1]) + received)
        for time_ns, (before_ns, receive_ns) in zip(times, arrivals, strict=True):
            if -JUMP_NS <= time_ns - reach <= JUMP_NS + receive_ns - before_ns:
                reach = max(reach, time_ns)
            else:
                reach, run = time_ns, run + 1
            self.reach.append(reach)
            self.run.append(run)

    def received_by(self, receive_ns: int) -> int:
        """How many samples had arrived at ``receive_ns``."""
        return bisect_right(self.receive, receive_ns)

    def run_near(self, time_ns: int, count: int) -> tuple[int, int]:
        """The index range of the run closest to ``time_ns``, among the first ``count`` samples."""
        if not count or self.run[0] == self.run[count - 1]:
            return 0, count
        runs = range(self.run[0], self.run[count - 1] + 2)
        spans = pairwise(bisect_left(self.run, run, 0, count) for run in runs)
        return min(
            spans, key=lambda s: max(0, self.time[s[0]] - time_ns, time_ns - self.reach[s[1] - 1])
        )

    def drop(self, count: int) -> None:
        """Forget the oldest samples."""
        for items in (self.time, self.reach, self.run, self.stamp, self.receive, self.payloads):
            del items[:count]
        del self.reasons[:count]
        self.values = self.values[count:]


def _rising(times: list[int], before: list[int]) -> list[int]:
    chain = before + times
    return times if chain == sorted(chain) else list(accumulate(chain, max))[len(before) :]
