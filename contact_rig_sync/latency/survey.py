"""From blocks of samples to the offsets between all channels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.pairing import is_gripper
from contact_rig.samples import Samples
from contact_rig_sync.latency.delay import Delay, measure_delay
from contact_rig_sync.latency.estimate import REACH_S, Estimate
from contact_rig_sync.latency.excerpt import Excerpt, take_excerpt
from contact_rig_sync.latency.leaders import find_leaders, leader_advice
from contact_rig_sync.latency.network import Network, solve
from contact_rig_sync.latency.pairs import by_contact, by_law
from contact_rig_sync.latency.traces import Trace, trace_of
from contact_rig_sync.latency.views import View, view_of

_KNOWN_S = 0.0012
_WELL_LINKED_S = 0.002
# A gripper that stays within this, in its own unit, has shown only noise.
_GRIPPER_PLAY = 0.001
_UNMATCHED = f"nothing that it saw matches another channel, repeatedly and within {REACH_S:g} s"
_COMMAND = "a command leads the motion by the servo's lag, which is no latency"
_UNKNOWN = "its meaning is unknown, so no law ties it to another channel"


@dataclass(frozen=True, eq=False)
class Survey:
    """What a recording says about its channels' timing.

    Attributes:
        network: The offsets between the sensors. Commands and leaders are not in it.
        estimates: Those between sensors, which ``network`` solves.
        reasons: Why not, for each channel that no estimate ties to another.
        delays: For each command, and for each leader arm that is not declared as one.
        twins: For each gripper whose positions come in an arm's messages, that arm.
        resting: The grippers that stood still throughout, so that their timing has no effect.
    """

    network: Network
    estimates: list[Estimate]
    reasons: dict[str, str]
    traces: dict[str, Trace]
    delays: dict[str, Delay] = field(default_factory=dict)
    twins: dict[str, str] = field(default_factory=dict)
    resting: tuple[str, ...] = ()


def is_timed(spec: KindSpec) -> bool:
    """Whether a kind has a latency to measure. Commands and signals of unknown meaning do not."""
    return not spec.is_command and spec.subject != "unknown"


def survey(rig: Rig, blocks: Iterable[tuple[str, Samples]], corrected: bool = True) -> Survey:
    """Measure every pair of channels, at the times that the blocks give, and solve them.

    ``corrected`` says whether those times have the declared latencies removed.
    """
    wanted = rig.where(lambda spec: spec.is_command or is_timed(spec))
    excerpt = take_excerpt(rig, (block for block in blocks if block[0] in wanted))
    return survey_excerpt(rig, excerpt, corrected)


def survey_excerpt(rig: Rig, excerpt: Excerpt, corrected: bool = True) -> Survey:
    """The same for samples that are already reduced."""
    leaders = find_leaders(rig, excerpt, corrected)
    views: dict[str, View] = {}
    reasons: dict[str, str] = {}
    for name, channel in rig.channels.items():
        if name in leaders:
            reasons[name] = leader_advice(name, leaders[name])
        elif not is_timed(channel.spec):
            reasons[name] = _COMMAND if channel.spec.is_command else _UNKNOWN
        elif name not in excerpt.samples:
            reasons[name] = "it has no messages"
        else:
            view = view_of(name, channel.kind, excerpt.samples[name], excerpt.seconds[name])
            if isinstance(view, View):
                views[name] = view
            else:
                reasons[name] = view
    found = _estimates(list(views.values()))
    linked = {name for estimate in found for name in (estimate.first, estimate.second)}
    reasons |= {name: _UNMATCHED for name in views if name not in linked}
    sensors = [name for name in rig.where(is_timed) if name not in leaders]
    traces = {name: trace_of(view, excerpt) for name, view in views.items()}
    delays = {name: measure_delay(rig, name, excerpt) for name in rig.commands}
    measured = {name: excerpt.samples[name] for name in sensors if name in excerpt.samples}
    twins = _twins(rig, measured)
    resting = tuple(name for name in measured if _is_resting_gripper(rig, name, measured[name]))
    return Survey(solve(sensors, found), found, reasons, traces, delays | leaders, twins, resting)


def _twins(rig: Rig, measured: dict[str, Samples]) -> dict[str, str]:
    joints = [name for name in measured if rig.channels[name].spec.per_joint]
    arms = [name for name in joints if rig.channels[name].spec.senses == "motion"]
    grippers = [name for name in arms if is_gripper(rig, name)]
    return {
        gripper: arm
        for gripper in grippers
        for arm in arms
        if arm not in grippers
        and rig.channels[arm].topic == rig.channels[gripper].topic
        and np.array_equal(measured[arm].time_ns, measured[gripper].time_ns)
    }


def _is_resting_gripper(rig: Rig, name: str, samples: Samples) -> bool:
    if not is_gripper(rig, name):
        return False
    positions = samples.field("position")
    travel = np.fmax.reduce(positions) - np.fmin.reduce(positions)
    return bool(travel.size and (travel <= _GRIPPER_PLAY).all())


def _estimates(views: list[View]) -> list[Estimate]:
    pairs = list(combinations(sorted(views, key=lambda view: view.part.rank), 2))
    names = [view.name for view in views]
    found: list[Estimate] = []
    network = solve(names, found)
    for first, second in pairs:
        lag, sigma = network.between(first.name, second.name)
        if new := list(by_law(first, second, lag if sigma < _KNOWN_S else None)):
            found += new
            network = solve(names, found)
    for first, second in pairs:
        lag, sigma = network.between(first.name, second.name)
        if sigma > _WELL_LINKED_S:
            extra = by_contact(first, second)
            found += [e for e in extra if abs(e.lag - lag) <= 3 * math.hypot(sigma, e.sigma)]
    return found
