"""The limits past which a bag is refused, so that a small file cannot take all memory or time.

The manual's page on reading bags lists them. Unless a comment gives another reason, each was chosen
by judgement, to lie far above what a real recording needs.
"""

from contact_rig.errors import BagError
from contact_rig.units import FOREVER_NS

# The size of one chunk or one message once it is decompressed. Each is held in memory whole.
MAX_RECORD_BYTES = 256 << 20
# The size of the messages that wait in memory for earlier ones, because chunks overlap in time.
MAX_WAITING_BYTES = 1 << 30
# How many times its own size a ``.zstd`` file may unpack to, once that is over MAX_RECORD_BYTES.
MAX_EXPANSION = 1000
# How many records a chunk may hold for each byte that it takes in the file. A real message has a
# time of its own, which takes about a byte even when it is compressed.
MAX_RECORDS_PER_BYTE = 8
# How many different texts may define the type of one topic. Each is parsed, to compare them.
MAX_DEFINITIONS = 16
# The size of ``metadata.yaml``. A larger one is ignored.
MAX_METADATA_BYTES = 4 << 20
# The latest receive time, in the year 2116. The difference of any two times then fits in int64.
MAX_TIME_NS = FOREVER_NS
# The span that holds every possible receive time.
ALL_TIME = (0, MAX_TIME_NS)


def check_size(size_bytes: int, what: str) -> None:
    """Raise ``BagError`` if a chunk or a message is too large. ``what`` names it in the error."""
    if size_bytes > MAX_RECORD_BYTES:
        raise BagError(f"{what} holds more than the limit of {MAX_RECORD_BYTES >> 20} MiB.")


def check_times(first_ns: int, last_ns: int) -> None:
    """Raise ``BagError`` unless the first and the last receive time lie within ``ALL_TIME``."""
    if first_ns < 0 or last_ns > MAX_TIME_NS:
        time_ns = first_ns if first_ns < 0 else last_ns
        raise BagError(f"a receive time of {time_ns} ns is not between the years 1970 and 2116.")
