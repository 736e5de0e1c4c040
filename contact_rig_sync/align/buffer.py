"""The samples of one channel that frames may still need."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from contact_rig.samples import Floats, Samples, widen
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS


class SampleBuffer:
    """N samples in order of arrival. An index (``row`` in names) counts from the oldest kept.

    The samples are divided into *runs*, each of which lies on one continuous clock. A new run
    starts wherever the times jump. Within a run, a few samples may be out of order.

    Times are kept in lists, because a frame needs only a few bisections, for which numpy's call
    overhead would cost more than the work.

    Attributes:
        time_ns: Each sample's time.
        max_time_ns: The greatest time so far in each sample's run. Unlike ``time_ns`` it is sorted
            within a run, so it can be bisected.
        run: The number of each sample's run.
        stamp_ns: Each sample's raw stamp.
        receive_ns: Each sample's receive time, raised where needed so that it never falls.
        reasons: Each sample's ``UnusableReason`` flags; 0 if it is usable.
        payloads: Each sample's payload; empty if the channel has none.
        values: (N, K) the samples' values.
        columns: The names of the K columns.
    """

    def __init__(self) -> None:
        self.time_ns: list[int] = []
        self.max_time_ns: list[int] = []
        self.run: list[int] = []
        self.stamp_ns: list[int] = []
        self.receive_ns: list[int] = []
        self.reasons: list[int] = []
        self.payloads: list[Any] = []
        self.values: Floats = np.empty((0, 0))
        self.columns: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time_ns)

    def append(self, samples: Samples, reasons: list[int]) -> None:
        """Add a block that is not empty, with the ``UnusableReason`` flags of each sample."""
        times_ns = samples.time_ns.tolist()
        received_ns = self._never_falling(samples.receive_ns.tolist())
        chain_ns = self.max_time_ns[-1:] + times_ns
        if chain_ns[-1] - chain_ns[0] <= CLOCK_JUMP_NS and chain_ns == sorted(chain_ns):
            # The usual case, at less cost: all are in order and continue the last run.
            run = self.run[-1] if self.run else 0
            self.max_time_ns += times_ns
            self.run += [run] * len(times_ns)
        else:
            self._assign_runs(times_ns, received_ns)
        self.time_ns += times_ns
        self.receive_ns += received_ns
        self.stamp_ns += samples.stamp_ns.tolist()
        self.reasons += reasons
        self.payloads += samples.payloads
        self.columns = samples.columns
        self.values = np.concatenate([widen(self.values, len(self.columns)), samples.values])

    def drop(self, count: int) -> None:
        """Forget the oldest ``count`` samples."""
        del self.time_ns[:count]
        del self.max_time_ns[:count]
        del self.run[:count]
        del self.stamp_ns[:count]
        del self.receive_ns[:count]
        del self.reasons[:count]
        del self.payloads[:count]
        self.values = self.values[count:]

    def count_received_by(self, receive_ns: int) -> int:
        """Return how many of the samples had arrived at ``receive_ns``."""
        return bisect_right(self.receive_ns, receive_ns)

    def nearest_run(self, time_ns: int, count: int) -> tuple[int, int]:
        """Return the first index of the run closest to ``time_ns``, and the index after its last.

        Only the first ``count`` samples are looked at.
        """
        if not count or self.run[0] == self.run[count - 1]:
            return 0, count
        numbers = range(self.run[0], self.run[count - 1] + 2)
        edges = [bisect_left(self.run, number, 0, count) for number in numbers]
        return min(pairwise(edges), key=lambda rows: self._distance_ns(time_ns, *rows))

    def last_row_in_order(self, row: int) -> int:
        """Return the last index, up to ``row`` itself, whose sample did not come out of order."""
        while row > 0 and self.time_ns[row] < self.max_time_ns[row]:
            row -= 1
        return row

    def _distance_ns(self, time_ns: int, start: int, end: int) -> int:
        """Return how far a time lies outside the run from index ``start`` to before ``end``."""
        return max(0, self.time_ns[start] - time_ns, time_ns - self.max_time_ns[end - 1])

    def _never_falling(self, received_ns: list[int]) -> list[int]:
        """Return new receive times, each raised to the greatest before it."""
        last_ns = self.receive_ns[-1:]
        chain_ns = last_ns + received_ns
        if chain_ns == sorted(chain_ns):
            return received_ns
        return list(accumulate(chain_ns, max))[len(last_ns) :]

    def _assign_runs(self, times_ns: list[int], received_ns: list[int]) -> None:
        """Extend ``max_time_ns`` and ``run`` for new samples that may jump or be out of order."""
        if self.time_ns:
            max_time_ns = self.max_time_ns[-1]
            run = self.run[-1]
            last_receive_ns = self.receive_ns[-1]
        else:
            max_time_ns = times_ns[0]
            run = 0
            last_receive_ns = received_ns[0]
        for time_ns, receive_ns in zip(times_ns, received_ns, strict=True):
            # Times may move on by as long as the channel was silent, without being a jump.
            silence_ns = receive_ns - last_receive_ns
            if -CLOCK_JUMP_NS <= time_ns - max_time_ns <= CLOCK_JUMP_NS + silence_ns:
                max_time_ns = max(max_time_ns, time_ns)
            else:
                max_time_ns = time_ns
                run += 1
            self.max_time_ns.append(max_time_ns)
            self.run.append(run)
            last_receive_ns = receive_ns
