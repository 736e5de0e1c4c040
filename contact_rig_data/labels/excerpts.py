"""A stretch of some channels, chosen by the samples' times and not by when they arrived."""

from collections.abc import Sequence

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, SECOND, from_ms
from contact_rig_data.recording import Recording

_DELIVERY_NS = SECOND // 2


def start_of(recording: Recording) -> int:
    """The first receive time, on the rig's clock. Times in files of labels count from it."""
    return recording.receive_clock.now(recording.reader.span[0]) if recording.reader.span else 0


def read_between(
    recording: Recording, names: Sequence[str], first_ns: int, last_ns: int
) -> dict[str, Samples]:
    """The samples between two times on the rig's clock. Little else of the bag is read."""
    latencies = (recording.rig.channels[name].latency_ms or 0 for name in names)
    reach_ns = _DELIVERY_NS + from_ms(max(map(abs, latencies), default=0))
    span = _received(recording, first_ns - reach_ns), _received(recording, last_ns + reach_ns)
    read = recording.read_all(names, span, nearby_clocks=True)
    return {name: s[(s.time_ns >= first_ns) & (s.time_ns <= last_ns)] for name, s in read.items()}


def _received(recording: Recording, time_ns: int) -> int:
    """The bag's receive time at which the rig's clock showed ``time_ns``."""
    low, high = recording.reader.span or (0, 0)
    while high - low > MILLISECOND:
        middle = (low + high) // 2
        early = recording.receive_clock.now(middle) < time_ns
        low, high = (middle, high) if early else (low, middle)
    return low if recording.receive_clock.now(low) >= time_ns else high
