"""Simulated drivers: each samples the trace on its own clock and serialises what it reads."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.message import Message
from contact_rig.rig import Channel
from contact_rig.rig.kinds import KINDS
from contact_rig.samples import Floats
from contact_rig_bringup.sim import cdr
from contact_rig_bringup.sim.camera import Camera
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.faults import ChannelFaults
from contact_rig_bringup.sim.film import Film
from contact_rig_bringup.sim.gel import Gel
from contact_rig_bringup.sim.scene import FIELDS_OF_VIEW, STEP_S
from contact_rig_bringup.sim.seeds import stream
from contact_rig_bringup.sim.sensors import make_sensor
from contact_rig_bringup.sim.settings import SimSettings
from contact_rig_bringup.sim.timing import Timing
from contact_rig_bringup.sim.trace import Trace


class NumberDriver:
    """A channel whose messages hold numbers."""

    def __init__(self, name: str, settings: SimSettings, faults: ChannelFaults) -> None:
        self._topic, self._sensor = CHANNELS[name].topic, make_sensor(name, settings)
        self._random = stream(settings.seed, f"noise {name}")
        self._noise = faults.noise * self._sensor.noise
        self._bias = self._random.normal(0, faults.bias * self._sensor.bias)
        self._timing = _timing(name, settings, faults, self._sensor.span_s)
        self._on_change = CHANNELS[name].on_change
        self._previous = np.full(len(self._noise), np.nan)

    def read(self, trace: Trace) -> Iterator[Message]:
        """The messages for the trace's fresh steps."""
        times, stamps_ns, send_ns = self._timing.until(trace.last * STEP_S)
        values = self._sensor.measure(trace, times)
        if self._on_change:
            changed = self._changed(values)
            values = values[changed]
            stamps_ns = stamps_ns[changed]
            send_ns = send_ns[changed]
        values = values + self._bias + self._noise * self._random.standard_normal(values.shape)
        data = self._sensor.template.fill(stamps_ns, self._sensor.finish(values))
        return map(Message, repeat(self._topic), send_ns.tolist(), data)

    def _changed(self, values: Floats) -> NDArray[np.bool_]:
        """Which rows differ from the one before. The first of a run always does."""
        rows = np.vstack([self._previous, values])
        self._previous = rows[-1]
        return np.asarray((rows[1:] != rows[:-1]).any(axis=1))


class ImageDriver:
    """A channel of JPEG images, each with its ``CameraInfo``."""

    def __init__(self, name: str, settings: SimSettings, faults: ChannelFaults) -> None:
        spec = CHANNELS[name]
        self._topics = spec.topic, str(Channel(spec.kind, spec.topic).info_topic)
        self._view = Camera(name, FIELDS_OF_VIEW[name]) if name in FIELDS_OF_VIEW else Gel()
        self._frame = f"{name}_optical"
        self._info = cdr.camera_info(self._frame, self._view.size, self._view.matrix)
        self._timing = _timing(name, settings, faults)
        self._film = Film(self._view.size, faults, stream(settings.seed, f"noise {name}"))

    def read(self, trace: Trace) -> Iterator[Message]:
        """The messages for the trace's fresh steps."""
        ticks = self._timing.until(trace.last * STEP_S)
        for time, stamp_ns, send_ns in zip(*(column.tolist() for column in ticks), strict=True):
            picture = self._film.develop(self._view.picture(trace, time))
            yield Message(self._topics[1], send_ns, cdr.restamp(self._info, stamp_ns))
            yield Message(self._topics[0], send_ns, cdr.jpeg(self._frame, stamp_ns, picture))


def make_driver(
    name: str, settings: SimSettings, faults: ChannelFaults
) -> NumberDriver | ImageDriver:
    """The driver of one channel."""
    driver = ImageDriver if KINDS[CHANNELS[name].kind].is_image else NumberDriver
    return driver(name, settings, faults)


def _timing(name: str, settings: SimSettings, faults: ChannelFaults, span_s: float = 0) -> Timing:
    random = stream(settings.seed, f"timing {name}")
    return Timing(CHANNELS[name].rate_hz, faults, settings.start_ns, random, span_s)
