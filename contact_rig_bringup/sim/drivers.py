"""The simulated drivers, which give each channel its faults and turn its samples into messages.

A driver samples the trace of the physics on a clock of its own. It adds noise and bias to the
values, and latency, jitter, drift and offset to the stamps. Each message also gets the time at
which it is sent, on the rig's clock.
"""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.message import Message
from contact_rig.rig import Channel
from contact_rig.rig.kinds import KINDS
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND, STAMP_LIMIT_NS, from_ms
from contact_rig_bringup.sim import cdr
from contact_rig_bringup.sim.cameras import GelCamera, NoisyJpegEncoder, PinholeCamera
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.physics import StateTrace
from contact_rig_bringup.sim.scene import FIELDS_OF_VIEW_DEG
from contact_rig_bringup.sim.sensors import make_sensor
from contact_rig_bringup.sim.settings import (
    ChannelFaults,
    SimSettings,
    random_stream,
)

# A message is sent at least this long after it is stamped,
_LEAST_TRANSPORT_S = 50e-6
# plus an exponential delay with this mean. Both were chosen by judgement.
_MEAN_QUEUEING_S = 150e-6


class _SampleTimes(NamedTuple):
    """The three times of each of N samples.

    Attributes:
        taken_s: (N,) when it was truly taken, from the start of the run.
        stamps_ns: (N,) the stamp in its header, on the channel's clock.
        sent_ns: (N,) when it is sent, on the rig's clock.
    """

    taken_s: Floats
    stamps_ns: Times
    sent_ns: Times


class _SamplingClock:
    """Decides when one channel takes its samples, how it stamps them, and when it sends them.

    Args:
        name: The channel.
        settings: Those of the run.
        faults: The channel's faults.
        span_s: How long one sample takes to gather. It is sent only after that.

    Raises:
        ConfigError: If the channel's clock would start at a time that no stamp can hold.
    """

    def __init__(
        self, name: str, settings: SimSettings, faults: ChannelFaults, span_s: float = 0.0
    ) -> None:
        self._faults = faults
        self._span_s = span_s
        self._random = random_stream(settings.seed, f"timing {name}")
        self._start_ns = settings.start_ns
        self._stamp_at_start_ns = settings.start_ns + from_ms(faults.offset_ms)
        if not 0 <= self._stamp_at_start_ns < STAMP_LIMIT_NS:
            raise ConfigError(
                f"Simulation: start_ns {settings.start_ns} with a clock offset of "
                f"{faults.offset_ms:g} ms gives stamps that a ROS header cannot hold."
            )
        # A device samples by its own clock, so a clock that runs fast also samples more often.
        self._clock_speed = 1 + faults.drift_ppm * 1e-6
        self._period_s = 1 / (CHANNELS[name].rate_hz * self._clock_speed)
        self._first_sample_s = self._random.uniform(0, self._period_s)
        self._samples_taken = 0
        self._last_sent_s = 0.0

    def advance_to(self, now_s: float) -> _SampleTimes:
        """Return the times of the samples that have been completed since the last call."""
        complete = math.ceil((now_s - self._span_s - self._first_sample_s) / self._period_s)
        numbers = np.arange(self._samples_taken, complete)
        self._samples_taken += len(numbers)
        taken_s = self._first_sample_s + numbers * self._period_s

        jitter_ms = self._random.normal(0, self._faults.jitter_ms, len(numbers))
        stamped_s = taken_s + (self._faults.latency_ms + jitter_ms) / 1000
        stamps_ns = self._stamp_at_start_ns + _to_nanoseconds(stamped_s * self._clock_speed)
        stamps_ns = np.maximum(stamps_ns, 1)  # A stamp of 0 would mean that there is none.

        transport_s = _LEAST_TRANSPORT_S + self._random.exponential(_MEAN_QUEUEING_S, len(numbers))
        ready_s = np.maximum(stamped_s, taken_s) + self._span_s + transport_s
        # No message overtakes an earlier one of its channel.
        sent_s = np.maximum.accumulate(np.maximum(ready_s, self._last_sent_s))
        if len(sent_s):
            self._last_sent_s = sent_s[-1]
        return _SampleTimes(taken_s, stamps_ns, self._start_ns + _to_nanoseconds(sent_s))


class SimNumberDriver:
    """The driver of a channel whose messages hold numbers."""

    def __init__(self, name: str, settings: SimSettings, faults: ChannelFaults) -> None:
        self._channel = CHANNELS[name]
        self._sensor = make_sensor(name, settings)
        self._clock = _SamplingClock(name, settings, faults, self._sensor.span_s)
        self._random = random_stream(settings.seed, f"noise {name}")
        self._noise_sigmas = faults.noise * self._sensor.noise_factors
        self._bias = self._random.normal(0, faults.bias * self._sensor.bias_factors)
        # NaN differs from everything, so the first sample of a run counts as a change.
        self._last_values = np.full(len(self._noise_sigmas), np.nan)

    def read(self, trace: StateTrace) -> Iterator[Message]:
        """Take in the next trace, and return the messages of the samples that it completes."""
        taken_s, stamps_ns, sent_ns = self._clock.advance_to(trace.end_s)
        values = self._sensor.measure(trace, taken_s)
        if self._channel.on_change:
            has_changed = self._find_changes(values)
            values = values[has_changed]
            stamps_ns = stamps_ns[has_changed]
            sent_ns = sent_ns[has_changed]
        noise = self._noise_sigmas * self._random.standard_normal(values.shape)
        values = self._sensor.constrain(values + self._bias + noise)
        serialised = self._sensor.template.fill(stamps_ns, values)
        return map(Message, repeat(self._channel.topic), sent_ns.tolist(), serialised)

    def _find_changes(self, values: Floats) -> Mask:
        """Return which of the next (N, width) rows differ from the row before."""
        rows = np.vstack([self._last_values, values])
        self._last_values = rows[-1]
        return np.asarray((rows[1:] != rows[:-1]).any(axis=1))


class SimImageDriver:
    """The driver of a channel of JPEG images. It sends a ``CameraInfo`` before each."""

    def __init__(self, name: str, settings: SimSettings, faults: ChannelFaults) -> None:
        channel = CHANNELS[name]
        self._image_topic = channel.topic
        self._info_topic = str(Channel(channel.kind, channel.topic).info_topic)
        self._frame_id = f"{name}_optical"
        self._camera = PinholeCamera(name) if name in FIELDS_OF_VIEW_DEG else GelCamera()
        self._info = cdr.camera_info(self._frame_id, self._camera.size, self._camera.matrix)
        self._clock = _SamplingClock(name, settings, faults)
        random = random_stream(settings.seed, f"noise {name}")
        self._encoder = NoisyJpegEncoder(self._camera.size, faults, random)

    def read(self, trace: StateTrace) -> Iterator[Message]:
        """Take in the next trace, and yield the messages of the pictures taken during it."""
        times = self._clock.advance_to(trace.end_s)
        for taken_s, stamp_ns, sent_ns in zip(
            times.taken_s.tolist(), times.stamps_ns.tolist(), times.sent_ns.tolist(), strict=True
        ):
            jpeg = self._encoder.encode(self._camera.picture(trace, taken_s))
            image = cdr.compressed_image(self._frame_id, stamp_ns, jpeg)
            yield Message(self._info_topic, sent_ns, cdr.restamp(self._info, stamp_ns))
            yield Message(self._image_topic, sent_ns, image)


def make_driver(
    name: str, settings: SimSettings, faults: ChannelFaults
) -> SimNumberDriver | SimImageDriver:
    """Return a new driver for the channel called ``name``, with the given faults."""
    if KINDS[CHANNELS[name].kind].is_image:
        return SimImageDriver(name, settings, faults)
    return SimNumberDriver(name, settings, faults)


def _to_nanoseconds(seconds: Floats) -> Times:
    return np.asarray(np.rint(seconds * SECOND), np.int64)
