"""Free space on the disk, so that recording can stop before the disk fills.

The rig file's ``record.reserve_mb`` is the space that must stay free. Recording does not begin
without it, and stops early enough to close the bag above it.
"""

import shutil
from collections import deque
from pathlib import Path

from contact_rig.errors import BagError
from contact_rig.units import MEGABYTE

# The three times below were chosen by judgement.

# The rate of filling is averaged over this long, because data reaches the disk in bursts.
_RATE_WINDOW_S = 10.0
# The least time that a fall in free space is spread over. Without it, one write between the first
# two readings would look like a huge rate.
_MIN_RATE_SPAN_S = 0.5
# How much data, in seconds of recording, may still be queued when a recorder is told to stop.
_IN_FLIGHT_S = 2.0


def free_bytes(path: Path) -> int:
    """Return the free space on the disk that holds ``path``, which need not exist yet."""
    existing = next(folder for folder in (path, *path.resolve().parents) if folder.exists())
    return shutil.disk_usage(existing).free


def check_space(out: Path, reserve_mb: float) -> None:
    """Raise ``BagError`` if the disk of the folder ``out`` has no more than the reserve free."""
    free_mb = free_bytes(out) / MEGABYTE
    if free_mb <= reserve_mb:
        raise BagError(
            f"The disk of {out} has {free_mb:.0f} MB free, and {reserve_mb:g} MB are to stay free "
            "(record.reserve_mb in the rig file)."
        )


class DiskGauge:
    """Estimates the time left from how fast free space falls, whichever program is using it.

    Its properties need at least one reading.

    Args:
        reserve_mb: The space that must stay free.
    """

    def __init__(self, reserve_mb: float) -> None:
        self._reserve_bytes = reserve_mb * MEGABYTE
        self._readings: deque[tuple[float, int]] = deque()  # Seconds and free bytes, oldest first.

    def add(self, time_s: float, free: int) -> None:
        """Add a reading of ``free`` bytes, taken at ``time_s`` on a monotonic clock."""
        self._readings.append((time_s, free))
        while time_s - self._readings[0][0] > _RATE_WINDOW_S:
            self._readings.popleft()

    @property
    def bytes_per_s(self) -> float:
        """The recent rate of filling. It is 0 if space has been freed."""
        start_s, free_at_start = self._readings[0]
        end_s, free_at_end = self._readings[-1]
        return max(0, free_at_start - free_at_end) / max(end_s - start_s, _MIN_RATE_SPAN_S)

    @property
    def seconds_left(self) -> float | None:
        """The time until only the reserve is free, or None while the disk is not filling."""
        _, free = self._readings[-1]
        spare_bytes = free - self._reserve_bytes
        if spare_bytes <= 0:
            return 0.0
        bytes_per_s = self.bytes_per_s
        return spare_bytes / bytes_per_s if bytes_per_s else None

    @property
    def must_stop(self) -> bool:
        """Whether stopping now is the last chance to close the bag above the reserve."""
        seconds_left = self.seconds_left
        return seconds_left is not None and seconds_left <= _IN_FLIGHT_S
