"""Runs every measurement on a recording, from blocks of samples to offsets and delays.

The result, a ``LatencySurvey``, holds measurements only. The ``calibration`` module turns it into
latencies, and the ``alignment`` module into verdicts.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.pairing import is_gripper
from contact_rig.samples import Samples
from contact_rig_sync.latency.command_delay import Delay, measure_delay
from contact_rig_sync.latency.excerpt import Excerpt, take_excerpt
from contact_rig_sync.latency.lag_search import MAX_LAG_S
from contact_rig_sync.latency.leader_arms import find_leaders, leader_advice
from contact_rig_sync.latency.network import Estimate, OffsetNetwork, solve_network
from contact_rig_sync.latency.pair_estimates import estimate_all_pairs
from contact_rig_sync.latency.signals import ChannelSignals, Trace, extract_signals, trace_of

# Judgement: a gripper that stays within this range, in its own unit, has shown only noise. Were
# that unit metres, it would be 1 mm.
_RESTING_GRIPPER_RANGE = 0.001

# Why a channel has no offset.
_UNMATCHED = f"nothing that it saw matches another channel, repeatedly and within {MAX_LAG_S:g} s"
_IS_COMMAND = "a command leads the motion by the servo's lag, which is no latency"
_UNKNOWN_MEANING = "its meaning is unknown, so no law ties it to another channel"


@dataclass(frozen=True, eq=False)
class LatencySurvey:
    """What a recording says about its channels' timing.

    Attributes:
        network: The offsets between the sensors. Commands and leader arms are not in it.
        estimates: The lags between pairs of sensors, which ``network`` solves.
        reasons: For each channel that no estimate ties to another, why not.
        traces: A line to plot for each sensor that saw anything.
        delays: For each command, and for each leader arm that is not declared as one.
        arm_of_gripper: For each gripper whose positions come in an arm's messages, that arm.
        resting_grippers: Those that stood still throughout, so that their timing has no effect.
    """

    network: OffsetNetwork
    estimates: list[Estimate]
    reasons: dict[str, str]
    traces: dict[str, Trace]
    delays: dict[str, Delay] = field(default_factory=dict)
    arm_of_gripper: dict[str, str] = field(default_factory=dict)
    resting_grippers: tuple[str, ...] = ()


def is_timed(spec: KindSpec) -> bool:
    """Return whether a kind has a latency to measure, which commands and signals do not."""
    return not spec.is_command and spec.subject != "unknown"


def survey_blocks(
    rig: Rig, blocks: Iterable[tuple[str, Samples]], latencies_removed: bool = True
) -> LatencySurvey:
    """Measure the offsets between all sensors and the delays of all commands.

    Args:
        rig: The rig that was recorded.
        blocks: Channel names with their samples, as ``Recording.blocks()`` gives them. Everything
            is measured at the times that these give.
        latencies_removed: Whether those times have the declared latencies removed.
    """
    wanted = rig.where(lambda spec: spec.is_command or is_timed(spec))
    excerpt = take_excerpt(rig, ((name, block) for name, block in blocks if name in wanted))
    return survey_excerpt(rig, excerpt, latencies_removed)


def survey_excerpt(rig: Rig, excerpt: Excerpt, latencies_removed: bool = True) -> LatencySurvey:
    """Do what ``survey_blocks`` does, on a recording that is already read into an excerpt."""
    leaders = find_leaders(rig, excerpt, latencies_removed)
    signals, reasons = _signals_and_reasons(rig, excerpt, leaders)
    estimates = estimate_all_pairs(list(signals.values()))
    linked = {name for estimate in estimates for name in (estimate.first, estimate.second)}
    reasons |= {name: _UNMATCHED for name in signals if name not in linked}

    sensors = [name for name in rig.where(is_timed) if name not in leaders]
    recorded = {name: excerpt.samples[name] for name in sensors if name in excerpt.samples}
    resting = [name for name, own in recorded.items() if is_gripper(rig, name) and _rests(own)]
    return LatencySurvey(
        network=solve_network(sensors, estimates),
        estimates=estimates,
        reasons=reasons,
        traces={name: trace_of(own, excerpt) for name, own in signals.items()},
        delays={name: measure_delay(rig, name, excerpt) for name in rig.commands} | leaders,
        arm_of_gripper=_arms_of_grippers(rig, recorded),
        resting_grippers=tuple(resting),
    )


def _signals_and_reasons(
    rig: Rig, excerpt: Excerpt, leaders: dict[str, Delay]
) -> tuple[dict[str, ChannelSignals], dict[str, str]]:
    """Return the signals of each channel that can be timed, and the reason for each other one."""
    signals: dict[str, ChannelSignals] = {}
    reasons: dict[str, str] = {}
    for name, channel in rig.channels.items():
        if name in leaders:
            reasons[name] = leader_advice(name, leaders[name])
        elif channel.spec.is_command:
            reasons[name] = _IS_COMMAND
        elif not is_timed(channel.spec):
            reasons[name] = _UNKNOWN_MEANING
        else:
            extracted = extract_signals(name, channel.kind, excerpt)
            if isinstance(extracted, ChannelSignals):
                signals[name] = extracted
            else:
                reasons[name] = extracted
    return signals, reasons


def _arms_of_grippers(rig: Rig, recorded: dict[str, Samples]) -> dict[str, str]:
    """Map each gripper to the arm that has the same topic and the very same times, if one does."""
    joint_channels = rig.where(lambda spec: spec.per_joint and spec.senses == "motion")
    names = [name for name in recorded if name in joint_channels]
    grippers = [name for name in names if is_gripper(rig, name)]
    arms = [name for name in names if name not in grippers]
    return {
        gripper: arm
        for gripper in grippers
        for arm in arms
        if rig.channels[arm].topic == rig.channels[gripper].topic
        and np.array_equal(recorded[arm].time_ns, recorded[gripper].time_ns)
    }


def _rests(gripper: Samples) -> bool:
    """Return whether a gripper has positions, and all of them stay within noise."""
    positions = gripper.field("position")
    ranges = np.fmax.reduce(positions) - np.fmin.reduce(positions)
    return bool(ranges.size and (ranges <= _RESTING_GRIPPER_RANGE).all())
