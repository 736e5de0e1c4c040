"""Samples whose stamps give them no place in time. ``check`` and the export both ask here.

A stray is stamped far from where its receipt puts it, and the export leaves it out. A sample is
astray if it is a stray, or far behind an earlier one. A few of those cost an episode.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from contact_rig import topics
from contact_rig.rig import Rig
from contact_rig.samples import Mask, Samples, Times
from contact_rig.units import SECOND, from_s
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS
from contact_rig_sync.validity.rates import measure_rate

LEAST_ASTRAY = 5
"""Fewer samples than this with wild stamps are accidents; this many mean a broken clock."""

# How much of a bag shows the usual delay of its messages.
_GLANCE_NS = 3 * SECOND
# A sample's delay may differ from that by this much at least, as a stalled link makes it do.
_LEEWAY_NS = 5 * SECOND
# A channel with this many samples in the glance has a usual delay of its own.
_STEADY = 12


@dataclass(frozen=True)
class Glance:
    """What the first seconds of a bag show.

    Attributes:
        leeway_ns: How far from ``delay_ns`` a sample's own delay may be.
        delay_ns: The usual time from a sample's stamp to its receipt.
        start_ns: The earliest sample that was not retained from before the recording.
        reference_hz: The rate of the channel that times the frames, if there is one.
    """

    leeway_ns: int
    delay_ns: int = 0
    start_ns: int = 0
    reference_hz: float | None = None


def glance(recording: Recording) -> Glance:
    """Read the first seconds."""
    rig, leeway_ns, until_ns = recording.rig, _leeway_ns(recording), None
    heads: dict[str, list[Times]] = {}
    for name, samples in recording.blocks():
        until_ns = until_ns or int(samples.receive_ns[0]) + _GLANCE_NS
        if samples.receive_ns[0] > until_ns and name in heads:
            break
        heads.setdefault(name, []).append(np.stack([samples.time_ns, _delays(rig, name, samples)]))
    joined = {name: np.hstack(parts) for name, parts in heads.items()}
    if not joined:
        return Glance(leeway_ns)
    usual = {name: int(np.sort(delays)[len(delays) // 2]) for name, (_, delays) in joined.items()}
    delay_ns, starts = min(usual.values(), key=abs), []
    for name, (times, delays) in joined.items():
        steady = len(times) >= _STEADY and abs(usual[name] - delay_ns) <= leeway_ns
        prompt = np.abs(delays - (usual[name] if steady else delay_ns)) <= CLOCK_JUMP_NS
        starts += [_run_start(times, times[prompt].min())] if prompt.any() else []
    period_ns = measure_rate(joined[rig.reference][0]).period_ns if rig.reference in joined else 0
    return Glance(leeway_ns, delay_ns, min(starts), SECOND / period_ns if period_ns else None)


def _run_start(times: Times, time_ns: int) -> int:
    """Samples that lead up to ``time_ns`` without a break were only received late."""
    earlier = np.sort(times[times <= time_ns])
    breaks = np.flatnonzero(np.diff(earlier) > CLOCK_JUMP_NS)
    return int(earlier[breaks[-1] + 1 if len(breaks) else 0])


def _leeway_ns(recording: Recording) -> int:
    """A replay or the simulator falls behind on a busy machine, and says by how much."""
    late_ns = max((each.max_late_ns for each in recording.decoded(topics.PUBLISHED)), default=0)
    return max(_LEEWAY_NS, from_s(recording.rig.sync.buffer_s)) + max(0, int(late_ns))


def _delays(rig: Rig, name: str, samples: Samples) -> Times:
    return samples.receive_ns - samples.time_ns - rig.channels[name].latency_ns


def find_strays(rig: Rig, start: Glance, name: str, samples: Samples) -> Mask:
    """Which samples of a block are stamped further than the leeway from their receipt."""
    offsets = _delays(rig, name, samples) - start.delay_ns
    return np.asarray(np.abs(offsets) > start.leeway_ns)


class AstrayFinder:
    """Takes all of a bag's blocks in order.

    Attributes:
        strays: How many each channel has had.
    """

    def __init__(self, rig: Rig, start: Glance) -> None:
        self._rig = rig
        self._start = start
        self._latest_ns: dict[str, int] = {}
        self.strays: Counter[str] = Counter()

    def push(self, name: str, block: Samples) -> tuple[Mask, Times]:
        """Which rows are strays, and about when each sample that is astray really happened."""
        strays = find_strays(self._rig, self._start, name, block)
        self.strays[name] += int(strays.sum())
        astray = strays.copy()
        if name not in self._latest_ns:  # What a publisher retained comes first, and does no harm.
            astray &= np.logical_or.accumulate(~strays)
        times = block.time_ns[~strays]
        if len(times):
            reach = np.maximum(np.maximum.accumulate(times), self._latest_ns.get(name, times[0]))
            astray[~strays] = reach - times > CLOCK_JUMP_NS
            self._latest_ns[name] = int(reach[-1])
        return strays, block.receive_ns[astray] - self._start.delay_ns

    def has_only_strays(self, name: str) -> bool:
        """Whether a channel is on another clock throughout."""
        return self.strays[name] >= LEAST_ASTRAY and name not in self._latest_ns
