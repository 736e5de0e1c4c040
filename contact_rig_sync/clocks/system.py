"""The system clock, which can be stepped, beside the monotonic one, which cannot."""

import time


def wall_offset_ns() -> int:
    """The system clock minus the monotonic one, from the least disturbed of three readings."""
    trials = [(time.monotonic_ns(), time.time_ns(), time.monotonic_ns()) for _ in range(3)]
    before, wall, after = min(trials, key=lambda trial: trial[2] - trial[0])
    return wall - (before + after) // 2
