"""Units of time and of size.

Every time and duration in the code is an int64 count of nanoseconds. People write seconds and
milliseconds, which are converted here.
"""

from datetime import datetime, timezone

# Nanoseconds in a millisecond.
MILLISECOND = 1_000_000
# Nanoseconds in a second.
SECOND = 1_000_000_000

# Bytes in a megabyte.
MEGABYTE = 1_000_000

# A time later than any stamp (it falls in 2116), or a wait without end. Its negative is earlier
# than any stamp. It is half of the range of int64, so a real time can be added to it or taken from
# it without overflow. Twice this value does not fit.
FOREVER_NS = 2**62

# The first time that a ROS stamp cannot hold, since its seconds are an int32. It falls in 2038.
STAMP_LIMIT_NS = 2**31 * SECOND


def from_ms(milliseconds: float) -> int:
    """Convert milliseconds to the nearest whole number of nanoseconds."""
    return round(milliseconds * MILLISECOND)


def from_s(seconds: float) -> int:
    """Convert seconds to the nearest whole number of nanoseconds."""
    return round(seconds * SECOND)


def utc_now() -> str:
    """Return the current time as stored files hold it, such as ``2025-01-31T09:30:00+00:00``."""
    return datetime.now(timezone.utc).isoformat(timespec="seconds")
