"""Whether a session's channels still agree in time, judged by its own contacts and motion."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.wording import beside
from contact_rig_sync.latency.consensus import Consensus
from contact_rig_sync.latency.delay import Delay
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.network import solve
from contact_rig_sync.latency.survey import Survey, survey
from contact_rig_sync.latency.traces import Trace

Verdict = Literal["aligned", "misaligned", "unverified", "command", "untimed"]
"""The last two are not judged: commands, and channels that have no alignment to verify."""

CLEAR_SIGMAS = 3.5  # Standard deviations from zero at which an offset is certainly real.
_CONTRADICTION = 6.0  # Standard deviations by which two measurements cannot both be right.


@dataclass(frozen=True)
class ChannelAlignment:
    """One channel, after its declared latency.

    Attributes:
        offset_ms: How much later it is stamped than the consensus; None if not measurable.
        sigma_ms: The standard deviation of that; None if not measurable.
        reason: The verdict in words, as a clause that may follow the channel's name and a colon.
        delay: For a command, the time to the motion that it causes.
    """

    offset_ms: float | None
    sigma_ms: float | None
    verdict: Verdict
    reason: str
    delay: Delay | None = None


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
    return judge(rig, survey(rig, blocks))


def judge(rig: Rig, found: Survey) -> Alignment:
    """The verdicts that a survey supports."""
    channels = _sensors(found, rig.tolerance_ms) if found.network.names else {}
    channels |= _contradicted(found, channels, rig.tolerance_ms)
    channels |= _with_nothing_to_verify(found, channels)
    for name in rig.channels:
        if name not in channels:
            delay = found.delays.get(name)
            verdict: Verdict = "command" if delay else "untimed"
            channels[name] = ChannelAlignment(None, None, verdict, found.reasons[name], delay)
    ordered = {name: channels[name] for name in rig.channels}
    return Alignment(rig.tolerance_ms, ordered, found.traces, found.estimates)


def _sensors(found: Survey, tolerance: float) -> dict[str, ChannelAlignment]:
    consensus = Consensus.of(found.network, tolerance / 1e3 / 2)
    channels = {name: _sensor(found, consensus, name, tolerance) for name in found.network.names}
    off = [name for name in consensus.voters if channels[name].verdict == "misaligned"]
    if len(off) == 2 and (backed := consensus.witness()):
        channels |= _against_backed(found, consensus, *backed, tolerance)
    elif 2 * len(off) > len(consensus.voters) + 1 or len(off) == 2 == len(consensus.voters):
        channels |= {name: _undecided(channels[name], name, off, tolerance) for name in off}
    return channels


def _contradicted(
    found: Survey, channels: dict[str, ChannelAlignment], tolerance: float
) -> dict[str, ChannelAlignment]:
    """``unverified`` for the misaligned channels that other measurements show to be in step.

    A chance match may fall at any lag, so one that falls on the declared latency is hardly chance.
    """
    in_step = [e for e in found.estimates if abs(e.lag) <= tolerance / 1e3 + CLEAR_SIGMAS * e.sigma]
    rival = solve(found.network.names, in_step)
    doubted = {}
    for name, channel in channels.items():
        for other in found.network.names if channel.verdict == "misaligned" else ():
            lag, sigma = found.network.between(other, name)
            rival_lag, rival_sigma = rival.between(other, name)
            if abs(lag - rival_lag) > _CONTRADICTION * math.hypot(sigma, rival_sigma):
                reason = f"one measurement has it in step with {other}, and another far from that"
                doubted[name] = ChannelAlignment(None, None, "unverified", reason)
    return doubted


def _with_nothing_to_verify(
    found: Survey, channels: dict[str, ChannelAlignment]
) -> dict[str, ChannelAlignment]:
    """Other verdicts for those unverified sensors that have no timing of their own to be wrong."""
    unverified = [name for name, each in channels.items() if each.verdict == "unverified"]
    still = ChannelAlignment(None, None, "untimed", "it never moves, so its timing has no effect")
    alone = ChannelAlignment(None, None, "untimed", "there is no other sensor to be in step with")
    others = {name: still for name in found.resting if name in unverified}
    separate = [name for name in channels if name not in others and name not in found.twins]
    if len(separate) == 1 and separate[0] in unverified:
        others[separate[0]] = alone
    for gripper, arm in found.twins.items():
        if gripper in unverified and gripper not in others:
            others[gripper] = others.get(arm, channels[arm])
    return others


def _verdict(offset: float, sigma: float, tolerance: float) -> Verdict:
    if abs(offset) + 2 * sigma <= tolerance:
        return "aligned"
    beyond = abs(offset) > max(tolerance + sigma / 2, CLEAR_SIGMAS * sigma)
    return "misaligned" if beyond else "unverified"


def _sensor(found: Survey, consensus: Consensus, name: str, tolerance: float) -> ChannelAlignment:
    offset, sigma = (1e3 * seconds for seconds in consensus.offset(name))
    if math.isinf(sigma):
        apart = f"nothing that it saw links it to {', '.join(consensus.voters)}"
        return ChannelAlignment(None, None, "unverified", found.reasons.get(name, apart))
    verdict = _verdict(offset, sigma, tolerance)
    relation = {"aligned": "within", "misaligned": "beyond", "unverified": "not certainly within"}
    reason = (
        f"it is {_amount(offset, sigma, tolerance)} than the other channels, "
        f"{relation[verdict]} the tolerance of {tolerance:g} ms"
    )
    return ChannelAlignment(offset, sigma, verdict, reason)


def _against_backed(
    found: Survey, consensus: Consensus, backed: str, witness: str, tolerance: float
) -> dict[str, ChannelAlignment]:
    """Judge the others by the ``backed`` one of two voters, and that one by its ``witness``."""
    return {
        name: _sensor(
            found,
            replace(consensus, voters=[witness if name == backed else backed]),
            name,
            tolerance,
        )
        for name in found.network.names
    }


def _undecided(
    channel: ChannelAlignment, name: str, off: list[str], tolerance: float
) -> ChannelAlignment:
    amount = _amount(channel.offset_ms or 0.0, channel.sigma_ms or 0.0, tolerance)
    if len(off) == 2:
        other = off[off[0] == name]
        reason = f"it is {amount} than {other}; one of the two is off, and no third tells which"
    else:
        reason = f"it is {amount} than the middle of {', '.join(off)}, of which no majority agrees"
    return replace(channel, reason=reason)


def _amount(offset: float, sigma: float, tolerance: float) -> str:
    size = beside(abs(offset), tolerance)
    decimals = len(size.partition(".")[2])
    return f"{size} ± {sigma:.{decimals}f} ms {'later' if offset >= 0 else 'earlier'}"
