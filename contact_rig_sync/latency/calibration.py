"""Every channel's latency, from a recording of taps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from contact_rig.errors import ChannelError, choices
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.delay import Delay
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.survey import Survey, is_timed, survey
from contact_rig_sync.latency.traces import Trace


@dataclass(frozen=True)
class Latency:
    """Milliseconds by which a channel is stamped late, or None and the ``reason``.

    ``sigma`` is the standard deviation of the difference from the reference channel.
    """

    value: float | None
    sigma: float | None
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    """Every channel of the rig, in its order.

    Attributes:
        against: The reference, which keeps its declared latency.
        traces: A line to plot for each channel that saw anything, with no latency removed.
        estimates: The measurements between pairs, in seconds, that the latencies rest on.
        delay_ms: For each command, and each leader arm that is not declared as one, the time to
            the motion once the latencies are removed. Neither has a latency.
    """

    against: str
    latency_ms: dict[str, Latency]
    traces: dict[str, Trace]
    estimates: list[Estimate]
    delay_ms: dict[str, Delay] = field(default_factory=dict)


def check_reference(rig: Rig, against: str | None) -> None:
    """Raise ``ChannelError`` unless ``against`` is None or a sensor of the rig."""
    if against is not None and against not in rig.channels:
        raise ChannelError(f"There is no channel '{against}'. {choices(against, rig.channels)}")
    if not rig.channels:
        raise ChannelError("The recording has no channel of a known kind. Name some with --rig.")
    sensors = rig.where(is_timed)
    if not sensors:
        raise ChannelError("The rig has no sensor to time. Add its joints or a wrench to it.")
    if against is not None and against not in sensors:
        raise ChannelError(
            f"'{against}' is a {rig.channels[against].kind} channel, which has no latency to "
            f"measure against. Choose one of {', '.join(sensors)}."
        )


def calibrate_latency(
    rig: Rig, blocks: Iterable[tuple[str, Samples]], against: str | None = None
) -> Calibration:
    """Measure from ``Recording.blocks()``. Only the reference's declared latency matters.

    The reference is by default a wrench channel that saw the taps, or else the next best.
    """
    check_reference(rig, against)
    stamped = (
        (name, block.with_times(block.time_ns + rig.channels[name].latency_ns))
        for name, block in blocks
    )
    return conclude(rig, survey(rig, stamped, corrected=False), against)


def conclude(rig: Rig, found: Survey, against: str | None = None) -> Calibration:
    """The latencies that a survey of uncorrected stamps gives."""
    against = against or _reference(rig, found)
    latencies = {name: _latency(rig, found, against, name) for name in rig.channels}
    delays = {name: _delay(rig, name, delay, latencies) for name, delay in found.delays.items()}
    return Calibration(against, latencies, found.traces, found.estimates, delays)


def _delay(rig: Rig, name: str, stamped: Delay, latencies: dict[str, Latency]) -> Delay:
    """A delay between raw stamps, less the latency of the motion: as measured, or as declared."""
    if stamped.value is None or stamped.channel is None:
        return stamped
    motion_ms = latencies[stamped.channel].value
    if motion_ms is None:
        motion_ms = rig.channels[stamped.channel].latency_ms
    own_ms = rig.channels[name].latency_ms if name in rig.commands else 0.0
    return replace(stamped, value=stamped.value - motion_ms + own_ms)


def _reference(rig: Rig, found: Survey) -> str:
    group = found.network.largest_group()

    def preference(name: str) -> float:
        part = rig.channels[name].spec.latency
        return math.inf if part is None or part.reference is None else part.reference

    return min(group, key=preference)


def _latency(rig: Rig, found: Survey, against: str, name: str) -> Latency:
    if name in found.reasons:
        return Latency(None, None, found.reasons[name])
    if against in found.reasons:
        return Latency(None, None, f"the reference '{against}' is not measurable")
    lag, sigma = found.network.between(against, name)
    if math.isinf(sigma):
        return Latency(None, None, f"nothing that it saw links it to the reference '{against}'")
    return Latency(rig.channels[against].latency_ms + 1e3 * lag, 1e3 * sigma)
