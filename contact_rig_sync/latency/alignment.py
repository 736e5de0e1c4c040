"""Judges whether a session's channels still agree in time, by its own contacts and motion.

The declared latencies are already removed, so every offset should be about zero. No channel is
trusted as a reference. Each is compared with a consensus, the median of the precisely measured
channels, so that the one that moved is the one named. Its offset and its standard deviation are
then compared with the rig's tolerance.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Literal

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.wording import beside
from contact_rig_sync.latency.command_delay import Delay
from contact_rig_sync.latency.network import Estimate, OffsetNetwork, solve_network
from contact_rig_sync.latency.signals import Trace
from contact_rig_sync.latency.survey import LatencySurvey, survey_blocks

AlignmentVerdict = Literal["aligned", "misaligned", "unverified", "command", "untimed"]
"""The last two are not judged: commands, and channels that have no alignment to verify."""

# Judgement: a channel is aligned if its offset plus this many standard deviations is within the
# tolerance. That is the usual 95% interval.
_ALIGNED_SIGMAS = 2
# Judgement: a misaligned channel's offset exceeds the tolerance by this many standard deviations.
_BEYOND_TOLERANCE_SIGMAS = 0.5
# Judgement: an offset is certainly real at this many standard deviations from zero. Gaussian noise
# gets there once in about 2,000 channels.
CLEAR_SIGMAS = 3.5
# Judgement: two measurements that differ by this many standard deviations cannot both be right.
_CONTRADICTION_SIGMAS = 6.0
# Judgement: a channel votes in the consensus if its sigma is under this share of the tolerance.
# A rougher one could never be called aligned.
_VOTER_TOLERANCE_SHARE = 0.5
# Judgement: a rough channel sides with one of two voters if it lies within this many standard
# deviations of that one, and the odds against the other are over this number to 1.
_WITNESS_SIGMAS = 2.0
_WITNESS_ODDS = 20

# How each verdict on a measured offset is put in words, before "the tolerance".
_RELATION_TO_TOLERANCE = {
    "aligned": "within",
    "misaligned": "beyond",
    "unverified": "not certainly within",
}


@dataclass(frozen=True)
class ChannelAlignment:
    """One channel's timing, after its declared latency is removed.

    Attributes:
        offset_ms: How much later it is stamped than the consensus; None if not measurable.
        sigma_ms: The standard deviation of that; None if not measurable.
        verdict: One of those that docs/concepts/latency.md lists.
        reason: The verdict in words, as a clause that may follow the channel's name and a colon.
        delay: For a command, the time to the motion that it causes.
    """

    offset_ms: float | None
    sigma_ms: float | None
    verdict: AlignmentVerdict
    reason: str
    delay: Delay | None = None


@dataclass(frozen=True, eq=False)
class Alignment:
    """The result of ``measure_alignment``.

    Attributes:
        tolerance_ms: The rig's tolerance, which the offsets were judged by.
        channels: Every channel of the rig, in its order.
        traces: A line to plot for each channel that saw anything.
        estimates: The measurements between pairs, in seconds, that the offsets rest on.
    """

    tolerance_ms: float
    channels: dict[str, ChannelAlignment]
    traces: dict[str, Trace]
    estimates: list[Estimate]


def measure_alignment(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Alignment:
    """Measure each channel's remaining offset and judge it, in bounded memory.

    Args:
        rig: The rig that was recorded.
        blocks: Channel names with their samples, as ``Recording.blocks()`` gives them.
    """
    return alignment_from_survey(rig, survey_blocks(rig, blocks))


def alignment_from_survey(rig: Rig, survey: LatencySurvey) -> Alignment:
    """Turn a survey into verdicts. It must be of times with the declared latencies removed."""
    sensors = _judge_sensors(survey, rig.tolerance_ms)
    sensors |= _doubt_contradicted(survey, sensors, rig.tolerance_ms)
    sensors |= _excuse_unverified(survey, sensors)
    channels = {}
    for name in rig.channels:
        if name in sensors:
            channels[name] = sensors[name]
        elif name in survey.delays:
            delay = survey.delays[name]
            channels[name] = ChannelAlignment(None, None, "command", survey.reasons[name], delay)
        else:
            channels[name] = ChannelAlignment(None, None, "untimed", survey.reasons[name])
    return Alignment(rig.tolerance_ms, channels, survey.traces, survey.estimates)


@dataclass(frozen=True)
class _OffsetConsensus:
    """The time that most channels agree on: the median of some voters.

    An even number of voters has two middles, and each half is compared with the other half's. So
    two channels are compared with each other, and a rig that is split in half never looks aligned.

    Attributes:
        network: The offsets of all sensors.
        voters: The channels that decide, in order of offset.
    """

    network: OffsetNetwork
    voters: list[str]

    @classmethod
    def elect(cls, network: OffsetNetwork, max_sigma_s: float) -> "_OffsetConsensus":
        """Let the largest group vote that is linked within a sigma, or else linked at all."""
        group = network.largest_group(max_sigma_s)
        if len(group) < 2:
            group = network.largest_group()
        return cls(network, sorted(group, key=lambda name: network.between(group[0], name)[0]))

    def offset_of(self, name: str) -> tuple[float, float]:
        """Return how many seconds late a channel is, and the sigma, infinite if it is unlinked."""
        middles = [self.voters[(len(self.voters) - 1) // 2], self.voters[len(self.voters) // 2]]
        lags_s = [self.network.between(middle, name)[0] for middle in middles]
        sigmas_s = [self.network.between(voter, name)[1] for voter in self.voters if voter != name]
        return max(lags_s, key=abs), median_low(sigmas_s or [math.inf])

    def break_tie(self) -> tuple[str, str] | None:
        """Ask the less precise channels which of exactly two voters is right.

        Returns:
            The voter that they side with, and one channel that does so. None if there are not two
            voters, if no channel takes a side, or if both sides are taken.
        """
        if len(self.voters) != 2:
            return None
        witness_of = {}
        for name in self.network.names:
            if name in self.voters:
                continue
            distances = []
            for voter in self.voters:
                lag_s, sigma_s = self.network.between(voter, name)
                distances.append((abs(lag_s) / sigma_s, voter))
            near_sigmas, near_voter = min(distances)
            far_sigmas, _ = max(distances)
            log_odds = (far_sigmas**2 - near_sigmas**2) / 2
            if near_sigmas < _WITNESS_SIGMAS and log_odds > math.log(_WITNESS_ODDS):
                witness_of[near_voter] = name
        return witness_of.popitem() if len(witness_of) == 1 else None


def _judge_sensors(survey: LatencySurvey, tolerance_ms: float) -> dict[str, ChannelAlignment]:
    """Judge every sensor against the consensus, and settle or explain a split of the voters."""
    names = survey.network.names
    if not names:
        return {}
    max_sigma_s = tolerance_ms / 1e3 * _VOTER_TOLERANCE_SHARE
    consensus = _OffsetConsensus.elect(survey.network, max_sigma_s)
    sensors = {name: _judge_sensor(name, survey, consensus, tolerance_ms) for name in names}
    off = [name for name in consensus.voters if sensors[name].verdict == "misaligned"]

    sides = consensus.break_tie() if len(off) == 2 else None
    if sides:
        # The backed voter is judged by its witness, and all other channels by that voter.
        backed, witness = sides
        for name in names:
            reference = _OffsetConsensus(survey.network, [witness if name == backed else backed])
            sensors[name] = _judge_sensor(name, survey, reference, tolerance_ms)
        return sensors

    two_disagree = len(off) == len(consensus.voters) == 2
    most_disagree = 2 * len(off) > len(consensus.voters) + 1
    if two_disagree or most_disagree:
        for name in off:
            reason = _reason_without_majority(name, sensors[name], off, tolerance_ms)
            sensors[name] = replace(sensors[name], reason=reason)
    return sensors


def _judge_sensor(
    name: str, survey: LatencySurvey, consensus: _OffsetConsensus, tolerance_ms: float
) -> ChannelAlignment:
    """Compare one sensor's offset from a consensus with the tolerance."""
    offset_s, sigma_s = consensus.offset_of(name)
    if math.isinf(sigma_s):
        unlinked = f"nothing that it saw links it to {', '.join(consensus.voters)}"
        return ChannelAlignment(None, None, "unverified", survey.reasons.get(name, unlinked))
    offset_ms = 1e3 * offset_s
    sigma_ms = 1e3 * sigma_s
    verdict = _verdict_on_offset(offset_ms, sigma_ms, tolerance_ms)
    reason = (
        f"it is {_describe_offset(offset_ms, sigma_ms, tolerance_ms)} than the other channels, "
        f"{_RELATION_TO_TOLERANCE[verdict]} the tolerance of {tolerance_ms:g} ms"
    )
    return ChannelAlignment(offset_ms, sigma_ms, verdict, reason)


def _verdict_on_offset(offset_ms: float, sigma_ms: float, tolerance_ms: float) -> AlignmentVerdict:
    """Say whether an offset is certainly within the tolerance, certainly beyond, or neither."""
    size_ms = abs(offset_ms)
    if size_ms + _ALIGNED_SIGMAS * sigma_ms <= tolerance_ms:
        return "aligned"
    is_beyond = size_ms > tolerance_ms + _BEYOND_TOLERANCE_SIGMAS * sigma_ms
    is_real = size_ms > CLEAR_SIGMAS * sigma_ms
    return "misaligned" if is_beyond and is_real else "unverified"


def _doubt_contradicted(
    survey: LatencySurvey, sensors: dict[str, ChannelAlignment], tolerance_ms: float
) -> dict[str, ChannelAlignment]:
    """Return ``unverified`` for each misaligned sensor that other estimates show to be in step.

    A chance match may fall at any lag, so one that falls on the declared latency is hardly chance.
    The network is therefore solved again from only those estimates, and the two are compared.
    """
    in_step = [
        estimate
        for estimate in survey.estimates
        if abs(estimate.lag) <= tolerance_ms / 1e3 + CLEAR_SIGMAS * estimate.sigma
    ]
    rival = solve_network(survey.network.names, in_step)
    doubted = {}
    for name, sensor in sensors.items():
        if sensor.verdict != "misaligned":
            continue
        for other in survey.network.names:
            lag_s, sigma_s = survey.network.between(other, name)
            rival_lag_s, rival_sigma_s = rival.between(other, name)
            margin_s = _CONTRADICTION_SIGMAS * math.hypot(sigma_s, rival_sigma_s)
            if abs(lag_s - rival_lag_s) > margin_s:
                reason = f"one measurement has it in step with {other}, and another far from that"
                doubted[name] = ChannelAlignment(None, None, "unverified", reason)
    return doubted


def _excuse_unverified(
    survey: LatencySurvey, sensors: dict[str, ChannelAlignment]
) -> dict[str, ChannelAlignment]:
    """Return other verdicts for the unverified sensors that have no timing of their own to verify.

    Those are a gripper that never moves, the rig's only sensor, and a gripper that comes in its
    arm's messages, which takes the arm's verdict.
    """
    unverified = [name for name, sensor in sensors.items() if sensor.verdict == "unverified"]
    still = ChannelAlignment(None, None, "untimed", "it never moves, so its timing has no effect")
    excused = {name: still for name in survey.resting_grippers if name in unverified}

    separate = [n for n in sensors if n not in excused and n not in survey.arm_of_gripper]
    if len(separate) == 1 and separate[0] in unverified:
        reason = "there is no other sensor to be in step with"
        excused[separate[0]] = ChannelAlignment(None, None, "untimed", reason)

    for gripper, arm in survey.arm_of_gripper.items():
        if gripper in unverified and gripper not in excused:
            excused[gripper] = excused.get(arm, sensors[arm])
    return excused


def _reason_without_majority(
    name: str, sensor: ChannelAlignment, off: list[str], tolerance_ms: float
) -> str:
    """Word the offset of one of the voters ``off``, which disagree too much to blame any one."""
    amount = _describe_offset(sensor.offset_ms or 0.0, sensor.sigma_ms or 0.0, tolerance_ms)
    if len(off) == 2:
        other = next(voter for voter in off if voter != name)
        return f"it is {amount} than {other}; one of the two is off, and no third tells which"
    return f"it is {amount} than the middle of {', '.join(off)}, of which no majority agrees"


def _describe_offset(offset_ms: float, sigma_ms: float, tolerance_ms: float) -> str:
    """Word an offset as "7.5 ± 0.2 ms later", with enough decimals to tell it from the limit."""
    size = beside(abs(offset_ms), tolerance_ms)
    decimals = len(size.partition(".")[2])
    direction = "later" if offset_ms >= 0 else "earlier"
    return f"{size} ± {sigma_ms:.{decimals}f} ms {direction}"
