"""When a clock counts as having stepped, and how to see the computer's own clock do so."""

import time

from contact_rig.units import MILLISECOND, SECOND

# The numbers in this file were chosen by judgement.

# A clock that moves by more than this at once has stepped. Anything less may be jitter.
CLOCK_STEP_NS = 20 * MILLISECOND
# A stalled link may delay a sample by this much. A longer delay means that its clock has stepped.
MAX_DELAY_NS = 5 * SECOND
# The process may be interrupted while it reads the clocks, so it takes the best of this many tries.
_READINGS = 3


def wall_offset_ns() -> int:
    """Return the system clock minus the monotonic clock.

    The monotonic clock cannot be stepped, so a sudden change of the result is a step of the system
    clock. Adding the result to a monotonic time gives a stamp.
    """
    readings = [
        (time.monotonic_ns(), time.time_ns(), time.monotonic_ns()) for _ in range(_READINGS)
    ]
    before_ns, wall_ns, after_ns = min(readings, key=lambda reading: reading[2] - reading[0])
    return wall_ns - (before_ns + after_ns) // 2
