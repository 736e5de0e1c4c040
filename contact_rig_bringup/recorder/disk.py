"""Stop recording before the disk fills."""

import shutil
from collections import deque
from pathlib import Path

from contact_rig.errors import BagError

_WINDOW_S = 10.0
# What may still be queued in a recorder when it is told to stop.
_IN_FLIGHT_S = 2.0
MEGABYTE = 1e6


def free_bytes(path: Path) -> int:
    """The free space on the disk that holds ``path``, which need not exist yet."""
    existing = next(folder for folder in (path, *path.resolve().parents) if folder.exists())
    return shutil.disk_usage(existing).free


def check_space(out: Path, reserve_mb: float) -> None:
    """Raise ``BagError`` if recording could not even begin."""
    if (free_mb := free_bytes(out) / MEGABYTE) <= reserve_mb:
        raise BagError(
            f"The disk of {out} has {free_mb:.0f} MB free, and {reserve_mb:g} MB are to stay free "
            "(record.reserve_mb in the rig file)."
        )


class DiskGauge:
    """Estimates the time left from how fast free space falls, whoever is using it."""

    def __init__(self, reserve_mb: float) -> None:
        self._reserve = reserve_mb * MEGABYTE
        self._readings: deque[tuple[float, int]] = deque()

    def add(self, time_s: float, free: int) -> None:
        """Add a reading of the free bytes."""
        self._readings.append((time_s, free))
        while time_s - self._readings[0][0] > _WINDOW_S:
            self._readings.popleft()

    @property
    def bytes_per_s(self) -> float:
        """The recent rate of filling."""
        (start_s, before), (end_s, after) = self._readings[0], self._readings[-1]
        return max(0, before - after) / max(end_s - start_s, 0.5)

    @property
    def seconds_left(self) -> float | None:
        """Until the reserve is reached; None while nothing is being written."""
        spare, rate = self._readings[-1][1] - self._reserve, self.bytes_per_s
        return 0.0 if spare <= 0 else spare / rate if rate else None

    @property
    def must_stop(self) -> bool:
        """Whether stopping now is the last chance to close the bag above the reserve."""
        return self.seconds_left is not None and self.seconds_left <= _IN_FLIGHT_S
