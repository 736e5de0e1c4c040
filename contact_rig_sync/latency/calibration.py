"""Every channel's latency, from a recording of taps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from contact_rig.errors import ChannelError, choices
from contact_rig.rig import Kind, Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.survey import Survey, survey
from contact_rig_sync.latency.traces import Trace

_REFERENCES: tuple[Kind, ...] = ("wrench", "joints", "external_torque", "tactile")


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
    """

    against: str
    latency_ms: dict[str, Latency]
    traces: dict[str, Trace]
    estimates: list[Estimate]


def check_reference(rig: Rig, against: str | None) -> None:
    """Raise ``ChannelError`` unless ``against`` is None or a channel of the rig."""
    if against is not None and against not in rig.channels:
        raise ChannelError(f"There is no channel '{against}'. {choices(against, rig.channels)}")
    if not rig.channels:
        raise ChannelError("The recording has no channel of a known kind. Name some with --rig.")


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
    return conclude(rig, survey(rig, stamped), against)


def conclude(rig: Rig, found: Survey, against: str | None = None) -> Calibration:
    """The latencies that a survey of uncorrected stamps gives."""
    against = against or _reference(rig, found)
    latencies = {name: _latency(rig, found, against, name) for name in rig.channels}
    return Calibration(against, latencies, found.traces, found.estimates)


def _reference(rig: Rig, found: Survey) -> str:
    group = found.network.largest_group()
    preferred = [name for kind in _REFERENCES for name in rig.of_kind(kind) if name in group]
    return (preferred or group)[0]


def _latency(rig: Rig, found: Survey, against: str, name: str) -> Latency:
    lag, sigma = found.network.between(against, name)
    if name in found.reasons:
        return Latency(None, None, found.reasons[name])
    if against in found.reasons:
        return Latency(None, None, f"the reference '{against}' is not measurable")
    if math.isinf(sigma):
        return Latency(None, None, f"nothing that it saw links it to the reference '{against}'")
    return Latency(rig.channels[against].latency_ms + 1e3 * lag, 1e3 * sigma)
