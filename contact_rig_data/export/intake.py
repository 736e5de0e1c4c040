"""Which samples of a bag count, and in what order: the same when surveying and when framing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from contact_rig import topics
from contact_rig.messages.sound import expand
from contact_rig.rig import Rig
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig.units import SECOND, from_s
from contact_rig_data.recording import Recording
from contact_rig_sync.align.buffer import JUMP_NS
from contact_rig_sync.rates import measure_rate

_GLANCE_NS, _LEEWAY_NS = 3 * SECOND, 5 * SECOND
_STEADY = 12
_LARGEST = float(np.finfo(np.float32).max)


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
        prompt = np.abs(delays - (usual[name] if steady else delay_ns)) <= JUMP_NS
        starts += [_run_start(times, times[prompt].min())] if prompt.any() else []
    period_ns = measure_rate(joined[rig.reference][0]).period_ns if rig.reference in joined else 0
    return Glance(leeway_ns, delay_ns, min(starts), SECOND / period_ns if period_ns else None)


def _run_start(times: Times, time_ns: int) -> int:
    """Samples that lead up to ``time_ns`` without a break were only received late."""
    earlier = np.sort(times[times <= time_ns])
    breaks = np.flatnonzero(np.diff(earlier) > JUMP_NS)
    return int(earlier[breaks[-1] + 1 if len(breaks) else 0])


def _leeway_ns(recording: Recording) -> int:
    """A replay or the simulator falls behind on a busy machine, and says by how much."""
    late_ns = max((each.max_late_ns for each in recording.decoded(topics.PUBLISHED)), default=0)
    return max(_LEEWAY_NS, from_s(recording.rig.sync.buffer_s)) + max(0, int(late_ns))


def _delays(rig: Rig, name: str, samples: Samples) -> Times:
    return samples.receive_ns - samples.time_ns - rig.channels[name].latency_ns


class Intake:
    """A stray is stamped further than the leeway from where its receipt puts it."""

    def __init__(self, rig: Rig, start: Glance) -> None:
        self._rig, self._start = rig, start
        self._reach: dict[str, int] = {}

    def strays(self, name: str, samples: Samples) -> Mask:
        """Which rows of a block to leave out."""
        offsets = _delays(self._rig, name, samples) - self._start.delay_ns
        return np.asarray(np.abs(offsets) > self._start.leeway_ns)

    def rows(self, name: str, samples: Samples) -> Samples:
        """A block without strays, as one row per sample, with NaN for what float32 cannot hold.

        ``time_ns`` of the result orders the rows, and ``stamp_ns`` is each sample's own time. They
        differ only for audio, whose blocks may overlap in time and must not be shuffled together.
        """
        is_audio = self._rig.channels[name].spec.is_sound
        samples = expand(samples) if is_audio else samples
        order, values = samples.time_ns, samples.values
        if is_audio and len(samples):
            order = np.maximum(np.maximum.accumulate(order), self._reach.get(name, order[0]))
            self._reach[name] = int(order[-1])
        if (wild := np.abs(values) > _LARGEST).any():
            values = np.where(wild, np.nan, values)
        return replace(samples, time_ns=order, stamp_ns=samples.time_ns, values=values)


def in_order(samples: Samples, columns: Sequence[str]) -> Floats:
    """(N, len(columns)) values by name, NaN for the columns that ``samples`` lacks."""
    if samples.columns == tuple(columns):
        return samples.values
    index = {name: i for i, name in enumerate(samples.columns)}
    padded = np.column_stack([samples.values, np.full(len(samples), np.nan)])
    return padded[:, [index.get(name, -1) for name in columns]]


def timelines(values: Floats) -> list[tuple[Mask, NDArray[np.intp]]]:
    """The rows and the columns of each group of columns that are known in the same rows."""
    known = ~np.isnan(values)
    if known.all():
        return [(np.ones(len(values), bool), np.arange(values.shape[1]))]
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(known, axis=0).T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    return [(known[:, columns[0]], np.array(columns)) for columns in groups.values()]


def checksum(time_ns: Times, values: Floats) -> NDArray[np.uint64]:
    """A count and two sums that do not depend on the order of rows or columns, or on blocks."""
    bits = np.nan_to_num(values.astype(np.float32)).view(np.uint32).sum(axis=1, dtype=np.uint64)
    times = time_ns.astype(np.uint64)
    return np.array([len(times), times.sum(), (bits * (times | np.uint64(1))).sum()], np.uint64)
