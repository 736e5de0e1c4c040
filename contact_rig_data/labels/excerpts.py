"""Read a short stretch of some channels, chosen by the samples' times.

A bag is indexed by when its messages were received, and labels are on the rig's clock. This module
goes from the one to the other, so that little of the bag has to be read.
"""

from collections.abc import Sequence

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, SECOND, from_ms
from contact_rig_data.recording import Recording

# How long a message may take from being stamped to being received. This much more of the bag is
# read on each side, beyond the channel's latency. Chosen by judgement.
_MAX_DELIVERY_NS = SECOND // 2


def start_of(recording: Recording) -> int:
    """Return the first receive time on the rig's clock, or 0 for an empty bag.

    Times in files of labels count from it.
    """
    if not recording.reader.span:
        return 0
    return recording.receive_clock.now(recording.reader.span[0])


def read_between(
    recording: Recording, names: Sequence[str], first_ns: int, last_ns: int
) -> dict[str, Samples]:
    """Return the samples of the named channels from ``first_ns`` to ``last_ns``, both included.

    The times are on the rig's clock, with latency removed.
    """
    latencies_ms = [abs(recording.rig.channels[name].latency_ms or 0) for name in names]
    margin_ns = _MAX_DELIVERY_NS + from_ms(max(latencies_ms, default=0))
    receive_span = (
        _receive_time(recording, first_ns - margin_ns),
        _receive_time(recording, last_ns + margin_ns),
    )
    channels = recording.read_all(names, receive_span, nearby_clocks=True)
    return {
        name: samples[(samples.time_ns >= first_ns) & (samples.time_ns <= last_ns)]
        for name, samples in channels.items()
    }


def _receive_time(recording: Recording, time_ns: int) -> int:
    """Return the bag's receive time at which the rig's clock showed ``time_ns``.

    It is found by bisection, to a millisecond. A time outside the bag gives the nearer end.
    """
    rig_time = recording.receive_clock.now
    low_ns, high_ns = recording.reader.span or (0, 0)
    while high_ns - low_ns > MILLISECOND:
        middle_ns = (low_ns + high_ns) // 2
        if rig_time(middle_ns) < time_ns:
            low_ns = middle_ns
        else:
            high_ns = middle_ns
    return low_ns if rig_time(low_ns) >= time_ns else high_ns
