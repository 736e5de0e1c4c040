"""Each channel's measured figures, at the cost of reading two seconds of the bag."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from contact_rig import topics
from contact_rig.rig import KINDS, KindSpec
from contact_rig.rig.message_types import JOINT_TRAJECTORY, TF, WRENCH_BLOCK
from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.rates import measure_rate

if TYPE_CHECKING:
    from contact_rig_data.calibration import Snapshots

_EXCERPT_NS = 2 * SECOND
# The types in which a message is not one sample of a channel.
_UNCOUNTED_TYPES = (WRENCH_BLOCK, JOINT_TRAJECTORY, TF)


@dataclass(frozen=True)
class Sensor:
    """One channel of one recording. What was not measured is None.

    Attributes:
        rate_hz: From the samples' times.
        mean_hz: All its samples over the time that the sensors ran, so with every gap.
        latency_measured: The date of the calibration; without one the latency is only declared.
        clock_ppm: How fast its device clock drifts against the rig's.
        drift: How far each zero moved from start to end, by quantity and unit.
        may_pause: Whether it is a command with no fixed rate, so that it has neither rate.
    """

    name: str
    kind: str
    model: str
    rate_hz: float | None
    mean_hz: float | None
    latency_ms: float
    latency_sigma_ms: float | None
    latency_measured: str | None
    clock_ppm: float | None
    drift: dict[str, float]
    may_pause: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"'{self.kind}' is no kind of channel")

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]


def measure_sensors(recording: Recording, start_ns: int, ends: "Snapshots | None") -> list[Sensor]:
    """Rates are measured from ``start_ns``, on the rig's clock."""
    from contact_rig_data.calibration.excerpt import sensor_span  # Slow to import.

    first_ns, last_ns = sensor_span(recording) or (0, 0)
    drifts, rates = _drifts(recording, ends), _excerpt_rates(recording, start_ns, first_ns, last_ns)
    clocks: dict[str, float] = {
        piece.channel: 1e6 * piece.drift for piece in recording.decoded(topics.CLOCK_MAPS)
    }
    sensors = []
    for name, channel in recording.rig.channels.items():
        rate_hz = None
        mean_hz = None
        if not channel.may_pause:
            rate_hz = rates.get(name)
            intervals = max(0, _count(recording, name) - 1)
            mean_hz = intervals * SECOND / (last_ns - first_ns) if last_ns > first_ns else None
        latency = channel.latency_ms, channel.latency_sigma_ms, channel.latency_measured
        measured = rate_hz, mean_hz, *latency, clocks.get(name), drifts.get(name, {})
        sensors.append(Sensor(name, channel.kind, channel.model, *measured, channel.may_pause))
    return sensors


def _count(recording: Recording, name: str) -> int:
    """A channel's samples. The bag's index knows them, where each message is one."""
    info = recording.reader.topics.get(recording.rig.channels[name].topic)
    if info and info.schema.msgtype in _UNCOUNTED_TYPES:
        return sum(len(samples) for _, samples in recording.blocks([name]))
    return info.count if info else 0


def _excerpt_rates(
    recording: Recording, start_ns: int, first_ns: int, last_ns: int
) -> dict[str, float | None]:
    begin_ns = start_ns - (recording.receive_clock.now(first_ns) - first_ns)
    begin_ns = max(first_ns, min(begin_ns, last_ns - _EXCERPT_NS))
    times: dict[str, list[Times]] = {}
    for name, samples in recording.blocks(span=(begin_ns, begin_ns + _EXCERPT_NS)):
        times.setdefault(name, []).append(samples.time_ns)
    return {name: measure_rate(np.concatenate(parts)).rate_hz for name, parts in times.items()}


def _drifts(recording: Recording, ends: "Snapshots | None") -> dict[str, dict[str, float]]:
    if not ends:
        return {}
    from contact_rig_data.calibration.quantities import quantities
    from contact_rig_data.calibration.tares import tare_times

    start, end = (s.baselines | s.joint_errors for s in ends)
    tared = {name for name in start if tare_times(recording, name)}
    return {
        name: {
            f"{q.name} ({q.unit})": q.size(end[name].pick(q.columns)[0] - first.pick(q.columns)[0])
            for q in quantities(recording.rig, name, first)
            if q.fits(end[name])
        }
        for name, first in start.items()
        if name in end and first.comparable(end[name]) and name not in tared
    }
