"""When a channel samples, what stamp it writes and when it sends."""

import math
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND, from_ms
from contact_rig_bringup.sim.faults import ChannelFaults
from contact_rig_bringup.sim.seeds import Random

FASTEST_TRANSPORT_S = 50e-6
_MEAN_QUEUEING_S = 150e-6


class Ticks(NamedTuple):
    """(N,) samples: true seconds from the start of the run, header stamps and send times."""

    times: Floats
    stamps_ns: Times
    send_ns: Times


class Timing:
    """One channel's clock. A sample that covers ``span_s`` is sent when that span has passed."""

    def __init__(
        self, rate_hz: float, faults: ChannelFaults, start_ns: int, random: Random, span_s: float
    ) -> None:
        self._faults, self._start_ns, self._random, self._span_s = faults, start_ns, random, span_s
        self._pace = 1 + faults.drift_ppm * 1e-6
        self._period = 1 / (rate_hz * self._pace)
        self._phase = random.uniform(0, self._period)
        self._taken, self._sent = 0, 0.0
        self._zero_ns = start_ns + from_ms(faults.offset_ms)
        if not 0 <= self._zero_ns < 2**31 * SECOND:
            raise ConfigError(
                f"Simulation: start_ns {start_ns} with a clock offset of {faults.offset_ms:g} ms "
                "gives stamps that a ROS header cannot hold."
            )

    def until(self, now: float) -> Ticks:
        """The samples that are complete at ``now`` seconds and were not given before."""
        due = max(self._taken, math.ceil((now - self._span_s - self._phase) / self._period))
        times = self._phase + np.arange(self._taken, due) * self._period
        self._taken = due
        jitter = self._random.normal(0, self._faults.jitter_ms, len(times))
        stamped = times + (self._faults.latency_ms + jitter) / 1000
        transport = FASTEST_TRANSPORT_S + self._random.exponential(_MEAN_QUEUEING_S, len(times))
        ready = np.maximum(stamped, times) + self._span_s + transport
        sent = np.maximum.accumulate(np.maximum(ready, self._sent))
        self._sent = sent[-1] if len(sent) else self._sent
        stamps = np.maximum(self._zero_ns + _nanoseconds(stamped * self._pace), 1)
        return Ticks(times, stamps, self._start_ns + _nanoseconds(sent))


def _nanoseconds(seconds: Floats) -> Times:
    return np.asarray(np.rint(seconds * SECOND), np.int64)
