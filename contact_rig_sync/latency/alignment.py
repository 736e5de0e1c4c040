"""Whether a session's channels still agree in time, judged by its own contacts and motion."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.survey import survey
from contact_rig_sync.latency.traces import Trace

Verdict = Literal["aligned", "misaligned", "unverified"]


@dataclass(frozen=True)
class ChannelAlignment:
    """One channel, after its declared latency.

    Attributes:
        offset_ms: How much later it is stamped than the consensus; None if not measurable.
        sigma_ms: The standard deviation of that; None if not measurable.
        reason: The verdict in words, as a clause that may follow the channel's name and a colon.
    """

    offset_ms: float | None
    sigma_ms: float | None
    verdict: Verdict
    reason: str


@dataclass(frozen=True, eq=False)
class Alignment:
    """Every channel of the rig, in its order.

    Attributes:
        traces: A line to plot for each channel that saw anything.
        estimates: The measurements between pairs, in seconds, that the offsets rest on.
    """

    tolerance_ms: float
    channels: dict[str, ChannelAlignment]
    traces: dict[str, Trace]
    estimates: list[Estimate]


def measure_alignment(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Alignment:
    """Measure each channel's remaining offset from ``Recording.blocks()``, in bounded memory."""
    found = survey(rig, blocks)
    net, channels = found.network, {}
    anchor = net.names[int(np.minimum(net.sigmas, 0.1).sum(axis=1).argmin())]
    linked = [n for n in net.names if np.isfinite(net.between(anchor, n)[1])]
    centre = float(np.median([net.between(anchor, n)[0] for n in linked]))
    for name in rig.channels:
        if name in found.reasons or name not in linked:
            reason = found.reasons.get(name, f"nothing links it to {anchor}")
            channels[name] = ChannelAlignment(None, None, "unverified", reason)
            continue
        offset, sigma = net.between(anchor, name)
        offset, sigma = 1e3 * (offset - centre), 1e3 * sigma
        verdict: Verdict = "unverified"
        if abs(offset) + 2 * sigma <= rig.tolerance_ms:
            verdict = "aligned"
        elif abs(offset) > max(rig.tolerance_ms + sigma, 4 * sigma):
            verdict = "misaligned"
        reason = f"it is {offset:+.1f} ± {sigma:.1f} ms from the other channels"
        channels[name] = ChannelAlignment(offset, sigma, verdict, reason)
    return Alignment(rig.tolerance_ms, channels, found.traces, found.estimates)
