"""Reads a recording of any length into a bounded excerpt.

The recording is divided into stretches of 20 s. All stretches of a short recording are kept. Of a
long one, every second, fourth or eighth stretch is kept, and so on. Pictures and sound are reduced
to a few numbers per sample as they are read, so no payload stays in memory.

The kept stretches are then laid on one time axis in seconds. Consecutive stretches form a run, and
a pause on the axis stands for whatever was left out between two runs.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import KindSpec, Rig
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import SECOND
from contact_rig_sync.latency.camera_motion import PointTracker, reduce_pictures
from contact_rig_sync.validity.unusable import MISLEADING, SampleJudge

# Judgement: the length of a stretch, and the most stretches that are kept. Together they bound
# the time and the memory of a measurement to those of two minutes of recording.
_STRETCH_NS = 20 * SECOND
_MAX_STRETCHES = 6
# Judgement: a stamp that is further than this many seconds from those of the other channels is on
# another clock, and is not used. Runs lie twice this far apart on the axis, so they never mix.
_MARGIN_S = 12.0
# Judgement: the rate at which loudness is kept. Bins of 0.25 ms time a click well within 1 ms.
_LOUDNESS_HZ = 4000

_BlocksByStretch = dict[int, dict[str, list[Samples]]]
"""For each stretch's number, each channel's blocks within that stretch."""


@dataclass(frozen=True)
class Excerpt:
    """The samples that were kept of a recording, on the excerpt's own time axis.

    Attributes:
        samples: Each channel that has any. Pictures and sound are reduced to numbers.
        seconds: For each channel, the (N,) times of its samples on the axis. A time is NaN if the
            stamp is far from those of the other channels.
        run_starts_s: (R,) where each run of consecutive stretches begins on the axis.
        run_starts_ns: (R,) the same instants on the rig's clock.
    """

    samples: dict[str, Samples]
    seconds: dict[str, Floats]
    run_starts_s: Floats
    run_starts_ns: Times

    def to_rig_time(self, times_s: Floats) -> Times:
        """Convert (N,) times on the axis to nanoseconds on the rig's clock."""
        run = np.maximum(np.searchsorted(self.run_starts_s, times_s + _MARGIN_S) - 1, 0)
        elapsed_ns = ((times_s - self.run_starts_s[run]) * SECOND).astype(np.int64)
        return self.run_starts_ns[run] + elapsed_ns

    def samples_on_axis(self, name: str) -> Samples:
        """Return a channel's samples that have a time on the axis, with that as ``time_ns``."""
        has_time = np.isfinite(self.seconds[name])
        time_ns = np.rint(self.seconds[name][has_time] * SECOND).astype(np.int64)
        return self.samples[name][has_time].with_times(time_ns)


def take_excerpt(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Excerpt:
    """Read all blocks, and keep evenly spread stretches of them.

    Misleading samples, such as a lost marker's, are left out, and measured angles are unwrapped.

    Args:
        rig: It must have every channel that the blocks name.
        blocks: Channel names with their samples, as ``Recording.blocks()`` gives them.
    """
    trackers = {name: PointTracker() for name in rig.of_kind("camera")}
    judges = {name: SampleJudge(channel) for name, channel in rig.channels.items()}
    kept: _BlocksByStretch = defaultdict(lambda: defaultdict(list))
    origin_ns = None
    stride = 1  # Only the stretches whose number is a multiple of this are kept.
    for name, block in blocks:
        block = _without_misleading(block, judges[name])
        if not len(block):
            continue
        if origin_ns is None:
            origin_ns = int(block.receive_ns[0])
        stretches = np.maximum(block.receive_ns - origin_ns, 0) // _STRETCH_NS
        for stretch in np.unique(stretches).tolist():
            if stretch % stride == 0:
                part = block[stretches == stretch]
                reduced = _reduce_payloads(part, rig.channels[name].spec, trackers.get(name))
                kept[stretch][name].append(reduced)
            while len(kept) > _MAX_STRETCHES:
                stride *= 2
                for dropped in [number for number in kept if number % stride]:
                    del kept[dropped]
    numbers = sorted(kept)
    samples = _join_stretches(rig, kept)
    return _lay_on_axis(rig, samples, numbers, origin_ns or 0)


def _without_misleading(block: Samples, judge: SampleJudge) -> Samples:
    is_misleading = (judge.judge(block) & np.uint8(MISLEADING)) != 0
    return block[~is_misleading] if is_misleading.any() else block


def _reduce_payloads(block: Samples, spec: KindSpec, tracker: PointTracker | None) -> Samples:
    """Replace pictures or sound by numbers. Any other block is returned as it is."""
    if spec.is_image:
        return reduce_pictures(block, tracker)
    if spec.is_sound:
        return _loudness(block)
    return block


def _loudness(block: Samples) -> Samples:
    """Return the RMS of the sound's first difference in short bins. The difference drops hum."""
    parts = []
    for row, sound in enumerate(block.payloads):
        if len(sound.values) < 2:
            continue
        power = np.square(np.diff(sound.values, axis=0)).mean(axis=1)
        bin_length = max(1, round(sound.sample_rate / _LOUDNESS_HZ))
        bin_starts = np.arange(0, len(power), bin_length)
        bin_lengths = np.diff(bin_starts, append=len(power))
        level = np.sqrt(np.add.reduceat(power, bin_starts) / bin_lengths)
        bin_ends_ns = ((bin_starts + bin_lengths) * SECOND / sound.sample_rate).astype(np.int64)
        time_ns = block.time_ns[row] + bin_ends_ns
        receive_ns = np.full(len(bin_starts), block.receive_ns[row])
        parts.append(Samples(time_ns, time_ns, receive_ns, level[:, None], ("loudness.0",)))
    return concatenate(parts)


def _join_stretches(rig: Rig, kept: _BlocksByStretch) -> dict[str, Samples]:
    """Join each channel's blocks into one, and unwrap measured angles. This empties ``kept``."""
    blocks: dict[str, list[Samples]] = defaultdict(list)
    for stretch in sorted(kept):
        for name, parts in kept.pop(stretch).items():
            blocks[name] += parts
    samples = {}
    for name, parts in blocks.items():
        joined = concatenate(parts)
        if not len(joined):
            continue
        if name not in rig.commands:
            values = unwrapped(joined.values, joined.columns, rig.channels[name].spec)
            joined = replace(joined, values=values)
        samples[name] = joined
    return samples


def _lay_on_axis(
    rig: Rig, samples: dict[str, Samples], stretches: list[int], origin_ns: int
) -> Excerpt:
    """Give each sample its time on the excerpt's axis.

    Args:
        stretches: The numbers of the kept stretches, rising.
        origin_ns: The receive time at which stretch 0 begins.
    """
    stretches = stretches or [0]
    run_firsts = [i for i, number in enumerate(stretches) if number - 1 not in stretches]
    pauses_s = 2 * _MARGIN_S * np.arange(len(run_firsts))
    run_starts_s = np.array(run_firsts) * _STRETCH_NS / SECOND + pauses_s
    run_receive_ns = origin_ns + np.array(stretches, np.int64)[run_firsts] * _STRETCH_NS

    # Stretches are cut by receive time. Adding the usual age puts a sample's own time beside that.
    age_ns = _usual_age_ns([own for name, own in samples.items() if name not in rig.commands])
    seconds = {}
    for name, own in samples.items():
        run = np.maximum(np.searchsorted(run_receive_ns, own.receive_ns, "right") - 1, 0)
        is_near = np.abs(own.receive_ns - own.time_ns - age_ns) < _MARGIN_S * SECOND
        is_near &= own.receive_ns > origin_ns - _MARGIN_S * SECOND
        elapsed_s = (own.time_ns + age_ns - run_receive_ns[run]) / SECOND
        seconds[name] = np.where(is_near, run_starts_s[run] + elapsed_s, np.nan)
    return Excerpt(samples, seconds, run_starts_s, run_receive_ns - age_ns)


def _usual_age_ns(sensors: list[Samples]) -> int:
    """Return how long after their time the samples of the median sensor were received."""
    if not sensors:
        return 0
    ages_ns = [np.median(samples.receive_ns - samples.time_ns) for samples in sensors]
    return int(sorted(ages_ns, key=abs)[(len(ages_ns) - 1) // 2])
