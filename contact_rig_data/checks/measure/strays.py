"""Finds samples whose stamps give them no place in time. ``check`` and the export both ask here.

The first seconds of a bag show how long a sample usually takes from its stamp to its receipt. Then:

- A *stray* is a sample whose own delay is far from that. The export leaves it out.
- A sample is *astray* if it is a stray, or is stamped far behind an earlier one. A few of those
  cost an episode.

The numbers in this file were chosen by judgement.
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

# Fewer samples astray than this are accidents. This many mean a broken clock.
MIN_ASTRAY_SAMPLES = 5

# This much of the start of a bag shows the usual delay of its messages.
_OPENING_NS = 3 * SECOND
# A sample's delay may differ from the usual one by at least this, as it does when a link stalls.
_MIN_LEEWAY_NS = 5 * SECOND
# A channel with this many samples in the opening has a usual delay of its own.
_MIN_SAMPLES_FOR_DELAY = 12


@dataclass(frozen=True)
class BagOpening:
    """What the first seconds of a bag show.

    Attributes:
        leeway_ns: How far from ``delay_ns`` a sample's own delay may be.
        delay_ns: The usual time from a sample's stamp to its receipt.
        start_ns: The time of the earliest sample that was not retained from before the recording.
        reference_hz: The rate of the channel that times the frames, if there is one.
    """

    leeway_ns: int
    delay_ns: int = 0
    start_ns: int = 0
    reference_hz: float | None = None


def read_opening(recording: Recording) -> BagOpening:
    """Read the first seconds of a recording, and return what they show."""
    leeway_ns = _leeway_ns(recording)
    times, delays = _read_first_samples(recording)
    if not times:
        return BagOpening(leeway_ns)
    medians_ns = {name: int(np.sort(own)[len(own) // 2]) for name, own in delays.items()}
    delay_ns = min(medians_ns.values(), key=abs)

    starts_ns = []
    for name, time_ns in times.items():
        has_enough = len(time_ns) >= _MIN_SAMPLES_FOR_DELAY
        is_near_others = abs(medians_ns[name] - delay_ns) <= leeway_ns
        usual_ns = medians_ns[name] if has_enough and is_near_others else delay_ns
        is_prompt = np.abs(delays[name] - usual_ns) <= CLOCK_JUMP_NS
        if is_prompt.any():
            starts_ns.append(_start_of_run(time_ns, time_ns[is_prompt].min()))

    reference = recording.rig.reference
    period_ns = measure_rate(times[reference]).period_ns if reference in times else None
    reference_hz = SECOND / period_ns if period_ns else None
    return BagOpening(leeway_ns, delay_ns, min(starts_ns), reference_hz)


def find_strays(rig: Rig, opening: BagOpening, name: str, samples: Samples) -> Mask:
    """Return (N,) which samples in a block of the channel ``name`` are strays."""
    excess_ns = _delays_ns(rig, name, samples) - opening.delay_ns
    return np.asarray(np.abs(excess_ns) > opening.leeway_ns)


class AstrayFinder:
    """Takes all of a bag's blocks in order, and finds the samples that are astray in each.

    Attributes:
        opening: What the first seconds of the bag show.
        strays: How many strays each channel has had.
    """

    def __init__(self, rig: Rig, opening: BagOpening) -> None:
        self._rig = rig
        # The latest time of a sample that is no stray, for each channel that has had one.
        self._latest_ns: dict[str, int] = {}
        self.opening = opening
        self.strays: Counter[str] = Counter()

    def push(self, name: str, block: Samples) -> tuple[Mask, Times]:
        """Take a channel's next block.

        Returns:
            (N,) which samples are strays. And for each sample that is astray, about when it really
            happened, judged by its receive time.
        """
        is_stray = find_strays(self._rig, self.opening, name, block)
        self.strays[name] += int(is_stray.sum())
        is_astray = is_stray.copy()
        if name not in self._latest_ns:
            # Old samples that a publisher retained come before all others, and do no harm.
            is_astray &= np.logical_or.accumulate(~is_stray)
        time_ns = block.time_ns[~is_stray]
        if len(time_ns):
            latest_before_ns = self._latest_ns.get(name, time_ns[0])
            latest_ns = np.maximum(np.maximum.accumulate(time_ns), latest_before_ns)
            is_astray[~is_stray] = latest_ns - time_ns > CLOCK_JUMP_NS
            self._latest_ns[name] = int(latest_ns[-1])
        return is_stray, block.receive_ns[is_astray] - self.opening.delay_ns

    def has_only_strays(self, name: str) -> bool:
        """Return whether a channel has been on another clock throughout."""
        return self.strays[name] >= MIN_ASTRAY_SAMPLES and name not in self._latest_ns


class StrayTally:
    """Takes all of a bag's blocks in order, and keeps the times of the samples that are astray.

    Attributes:
        finder: The finder that it feeds, which also counts the strays.
    """

    def __init__(self, rig: Rig, opening: BagOpening) -> None:
        self._astray_ns: dict[str, list[Times]] = {name: [] for name in rig.channels}
        self.finder = AstrayFinder(rig, opening)

    def push(self, name: str, block: Samples) -> None:
        """Take a channel's next block."""
        _, astray_ns = self.finder.push(name, block)
        if len(astray_ns):
            self._astray_ns[name].append(astray_ns)

    def astray_ns(self, name: str) -> Times:
        """Return about when each of a channel's samples that are astray really happened."""
        return np.concatenate([np.empty(0, np.int64), *self._astray_ns[name]])


def _read_first_samples(recording: Recording) -> tuple[dict[str, Times], dict[str, Times]]:
    """Return the times and the delays of each channel's samples in the opening of a bag."""
    times: dict[str, list[Times]] = {}
    delays: dict[str, list[Times]] = {}
    end_ns = None
    for name, block in recording.blocks():
        if end_ns is None:
            end_ns = int(block.receive_ns[0]) + _OPENING_NS
        if block.receive_ns[0] > end_ns and name in times:
            break
        times.setdefault(name, []).append(block.time_ns)
        delays.setdefault(name, []).append(_delays_ns(recording.rig, name, block))
    return (
        {name: np.concatenate(parts) for name, parts in times.items()},
        {name: np.concatenate(parts) for name, parts in delays.items()},
    )


def _start_of_run(time_ns: Times, first_prompt_ns: int) -> int:
    """Return the earliest time from which samples lead to the first prompt one without a break.

    Those samples were only received late. Any before a break were retained from the past.
    """
    earlier_ns = np.sort(time_ns[time_ns <= first_prompt_ns])
    breaks = np.flatnonzero(np.diff(earlier_ns) > CLOCK_JUMP_NS)
    first = breaks[-1] + 1 if len(breaks) else 0
    return int(earlier_ns[first])


def _leeway_ns(recording: Recording) -> int:
    """Return how far a sample's delay may be from the usual one."""
    # A replay or the simulator falls behind on a busy machine, and records by how much.
    reports = recording.decoded(topics.PUBLISHED)
    behind_ns = max((report.max_late_ns for report in reports), default=0)
    return max(_MIN_LEEWAY_NS, from_s(recording.rig.sync.buffer_s)) + max(0, int(behind_ns))


def _delays_ns(rig: Rig, name: str, samples: Samples) -> Times:
    """Return (N,) the time from each sample's stamp, on the rig's clock, to its receipt."""
    return samples.receive_ns - samples.time_ns - rig.channels[name].latency_ns
