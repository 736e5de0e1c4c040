"""What one channel has in one episode, as the survey finds it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Samples, Times
from contact_rig_data.export.intake import checksum, timelines


class Sent(NamedTuple):
    """One column of a command, and when it was sent."""

    time_ns: int
    value: float


@dataclass
class Extent:
    """The export is later compared with this, which owes nothing to the framing.

    Attributes:
        sums: The ``checksum`` of its samples.
        widest: The most samples in any two frame periods.
        seed: For each column, the last value before the episode, or else the first one in it.
        in_force: For each column of a command, the last one that was sent before the episode.
        astray: Samples that were left out for their stamps, or that lie far behind earlier ones.
    """

    sums: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(3, np.uint64))
    first_ns: int | None = None
    last_ns: int | None = None
    widest: int = 0
    seed: dict[str, float] = field(default_factory=dict)
    in_force: dict[str, Sent] = field(default_factory=dict)
    astray: int = 0

    @property
    def count(self) -> int:
        return int(self.sums[0])

    def add(self, rows: Samples, crowds: Times) -> None:
        """Add rows of the episode, each with the number of samples in the periods before it."""
        first_ns, last_ns = int(rows.time_ns.min()), int(rows.time_ns.max())
        self.first_ns = min(first_ns, first_ns if self.first_ns is None else self.first_ns)
        self.last_ns = max(last_ns, last_ns if self.last_ns is None else self.last_ns)
        self.sums += checksum(rows.stamp_ns, rows.values)
        self.widest = max(self.widest, int(crowds.max()))


def last_sent(rows: Samples) -> dict[str, Sent]:
    """The last value of each column that has any, with its time."""
    found = {}
    for known, columns in timelines(rows.values):
        if known.any():
            row = np.flatnonzero(known)[-1]
            time_ns = int(rows.time_ns[row])
            for column in columns.tolist():
                found[rows.columns[column]] = Sent(time_ns, float(rows.values[row, column]))
    return found


def known_values(rows: Samples, position: int) -> dict[str, float]:
    """The first (0) or the last (-1) value of each column that has any."""
    found: dict[str, float] = {}
    for known, columns in timelines(rows.values):
        if known.any():
            values = rows.values[np.flatnonzero(known)[position], columns].tolist()
            found |= zip((rows.columns[i] for i in columns.tolist()), values, strict=True)
    return found
