"""From blocks of samples to the offsets between all channels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.estimate import REACH_S, Estimate
from contact_rig_sync.latency.excerpt import Excerpt, take_excerpt
from contact_rig_sync.latency.laws import ORDER
from contact_rig_sync.latency.network import Network, solve
from contact_rig_sync.latency.pairs import by_contact, by_law
from contact_rig_sync.latency.traces import Trace, trace_of
from contact_rig_sync.latency.views import View, view_of

_KNOWN_S = 0.0012
_WELL_LINKED_S = 0.002
_UNMATCHED = f"nothing that it saw matches another channel, repeatedly and within {REACH_S:g} s"
_COMMAND = "a command leads the motion by the servo's lag, which cannot be told from latency"


@dataclass(frozen=True, eq=False)
class Survey:
    """What a recording says about its channels' timing.

    Attributes:
        estimates: Those between sensors, which ``network`` solves.
        servos: For each command that moved, how long after it the motion is stamped.
        reasons: Why not, for each channel that no estimate ties to another.
    """

    network: Network
    estimates: list[Estimate]
    servos: dict[str, Estimate]
    reasons: dict[str, str]
    traces: dict[str, Trace]


def survey(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Survey:
    """Measure every pair of channels, at the times that the blocks give, and solve them."""
    return survey_excerpt(rig, take_excerpt(rig, blocks))


def survey_excerpt(rig: Rig, excerpt: Excerpt) -> Survey:
    """The same for samples that are already reduced."""
    seen = {
        name: view_of(name, channel.kind, excerpt.samples[name], excerpt.seconds[name])
        if name in excerpt.samples
        else "it has no messages"
        for name, channel in rig.channels.items()
    }
    views = {name: view for name, view in seen.items() if isinstance(view, View)}
    found = _estimates([view for view in views.values() if view.kind != "joint_command"])
    linked = {name for estimate in found for name in (estimate.first, estimate.second)}
    reasons = {name: _reason(view) for name, view in seen.items() if name not in linked}
    servos = {estimate.first: estimate for estimate in _servos(rig, views)}
    traces = {name: trace_of(view, excerpt) for name, view in views.items()}
    return Survey(solve(list(rig.channels), found), found, servos, reasons, traces)


def _estimates(views: list[View]) -> list[Estimate]:
    pairs = list(combinations(sorted(views, key=lambda view: ORDER.index(view.kind)), 2))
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


def _servos(rig: Rig, views: dict[str, View]) -> Iterator[Estimate]:
    arms = list(rig.of_kind("joints"))
    for name, channel in rig.of_kind("joint_command").items():
        driven = channel.of or (arms[0] if len(arms) == 1 else "")
        if name in views and driven in views:
            yield from by_law(views[name], views[driven])


def _reason(view: View | str) -> str:
    if isinstance(view, str):
        return view
    return _COMMAND if view.kind == "joint_command" else _UNMATCHED
