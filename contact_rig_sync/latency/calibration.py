"""Gives every channel's latency, from a recording of taps.

Signals tell only the differences between latencies. So one channel is the reference: it keeps the
latency that the rig file declares, and the others are measured against it. All other declared
latencies are ignored, so a wrong one cannot spoil the result.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from contact_rig.errors import ChannelError, choices
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.command_delay import Delay
from contact_rig_sync.latency.network import Estimate
from contact_rig_sync.latency.signals import Trace
from contact_rig_sync.latency.survey import LatencySurvey, is_timed, survey_blocks


@dataclass(frozen=True)
class Latency:
    """One channel's measured latency.

    Attributes:
        value: How many milliseconds late it is stamped, or None if that is not measurable.
        sigma: The standard deviation of its difference from the reference, in milliseconds.
        reason: Why there is no ``value``.
    """

    value: float | None
    sigma: float | None
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    """The result of ``calibrate_latency``.

    Attributes:
        against: The reference, which keeps its declared latency.
        latency_ms: Every channel of the rig, in its order.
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


def calibrate_latency(
    rig: Rig, blocks: Iterable[tuple[str, Samples]], against: str | None = None
) -> Calibration:
    """Measure every channel's total latency. Only the reference's declared latency matters.

    Args:
        rig: The rig that was recorded.
        blocks: Channel names with their samples, as ``Recording.blocks()`` gives them.
        against: The reference's name. By default it is a wrench channel that saw the taps, or else
            the next best.

    Raises:
        ChannelError: The rig has no sensor, or ``against`` is not one of its sensors.
    """
    check_reference(rig, against)
    with_latency = (
        (name, block.with_times(block.time_ns + rig.channels[name].latency_ns))
        for name, block in blocks
    )
    survey = survey_blocks(rig, with_latency, latencies_removed=False)
    return calibration_from_survey(rig, survey, against)


def check_reference(rig: Rig, against: str | None) -> None:
    """Raise ``ChannelError`` unless the rig has a sensor, and ``against`` is None or names one."""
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


def calibration_from_survey(
    rig: Rig, survey: LatencySurvey, against: str | None = None
) -> Calibration:
    """Turn a survey into latencies. It must be of times from which no latency was removed."""
    against = against or _default_reference(rig, survey)
    latencies = {name: _latency_of(name, rig, survey, against) for name in rig.channels}
    delays = {
        name: _without_latencies(name, delay, rig, latencies)
        for name, delay in survey.delays.items()
    }
    return Calibration(against, latencies, survey.traces, survey.estimates, delays)


def _default_reference(rig: Rig, survey: LatencySurvey) -> str:
    """Choose, from the largest group of linked channels, the one whose kind suits best."""

    def rank(name: str) -> float:
        part = rig.channels[name].spec.latency
        return math.inf if part is None or part.reference is None else part.reference

    return min(survey.network.largest_group(), key=rank)


def _latency_of(name: str, rig: Rig, survey: LatencySurvey, against: str) -> Latency:
    """Add a channel's lag after the reference to the reference's declared latency."""
    if name in survey.reasons:
        return Latency(None, None, survey.reasons[name])
    if against in survey.reasons:
        return Latency(None, None, f"the reference '{against}' is not measurable")
    lag_s, sigma_s = survey.network.between(against, name)
    if math.isinf(sigma_s):
        return Latency(None, None, f"nothing that it saw links it to the reference '{against}'")
    return Latency(rig.channels[against].latency_ms + 1e3 * lag_s, 1e3 * sigma_s)


def _without_latencies(name: str, delay: Delay, rig: Rig, latencies: dict[str, Latency]) -> Delay:
    """Correct a delay that was measured between raw stamps.

    The motion's latency is the measured one, or else the declared one. A command's own is the
    declared one, and a leader arm that is not declared as a command has none.
    """
    if delay.value is None or delay.channel is None:
        return delay
    motion_ms = latencies[delay.channel].value
    if motion_ms is None:
        motion_ms = rig.channels[delay.channel].latency_ms
    own_ms = rig.channels[name].latency_ms if name in rig.commands else 0.0
    return replace(delay, value=delay.value - motion_ms + own_ms)
