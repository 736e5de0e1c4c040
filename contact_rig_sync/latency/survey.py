"""From blocks of samples to the offsets between all channels."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.excerpt import take_excerpt
from contact_rig_sync.latency.network import Network, solve
from contact_rig_sync.latency.pairs import estimates
from contact_rig_sync.latency.traces import Trace, trace_of
from contact_rig_sync.latency.views import View, view_of


@dataclass(frozen=True, eq=False)
class Survey:
    """What a recording says about its channels' timing.

    Attributes:
        reasons: Why not, for each channel that no estimate ties to another.
    """

    network: Network
    estimates: list[Estimate]
    reasons: dict[str, str]
    traces: dict[str, Trace]


def survey(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Survey:
    """Measure every pair of channels, at the times that the blocks give, and solve them."""
    excerpt = take_excerpt(rig, blocks)
    seen = {
        name: view_of(name, channel.kind, excerpt.samples[name], excerpt.seconds[name])
        if name in excerpt.samples
        else "it has no messages"
        for name, channel in rig.channels.items()
    }
    views = [view for view in seen.values() if isinstance(view, View)]
    sensors = [view for view in views if view.kind != "joint_command"]
    sensors.sort(key=lambda view: view.kind != "joints")
    found = [e for pair in combinations(sensors, 2) for e in estimates(*pair)]
    linked = {name for e in found for name in (e.first, e.second)}
    reasons = {
        name: view if isinstance(view, str) else "nothing that it saw matches another channel"
        for name, view in seen.items()
        if name not in linked
    }
    traces = {view.name: trace_of(view, excerpt) for view in views}
    return Survey(solve(list(rig.channels), found), found, reasons, traces)
