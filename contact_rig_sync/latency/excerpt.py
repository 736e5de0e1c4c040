"""A bounded part of a recording: all of a short one, evenly spread stretches of a long one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from contact_rig.angles import unwrapped
from contact_rig.rig import KindSpec, Rig
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import SECOND
from contact_rig_sync.latency.features import looks, loudness
from contact_rig_sync.latency.tracker import Tracker
from contact_rig_sync.validity.unusable import MISLEADING, SampleJudge

STRETCH_NS = 20 * SECOND
MAX_STRETCHES = 6
_MARGIN_S = 12.0


@dataclass(frozen=True)
class Excerpt:
    """The kept samples, on a time axis in seconds from which the skipped stretches are cut.

    Attributes:
        seconds: (N,) for each channel; NaN for a stamp that is far from the other channels'.
        starts_s: Where each unbroken run of stretches begins on that axis.
        starts_ns: The same instants on the rig's clock.
    """

    samples: dict[str, Samples]
    seconds: dict[str, Floats]
    starts_s: Floats
    starts_ns: Times

    def time_ns(self, seconds: Floats) -> Times:
        """Times of the excerpt on the rig's clock."""
        run = np.maximum(np.searchsorted(self.starts_s, seconds + _MARGIN_S) - 1, 0)
        return self.starts_ns[run] + ((seconds - self.starts_s[run]) * SECOND).astype(np.int64)


def take_excerpt(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> Excerpt:
    """Read all blocks. Whenever too many stretches are held, every other one is dropped.

    Misleading samples, such as a lost marker's, are left out, and measured angles are unwrapped.
    """
    kept: dict[int, dict[str, list[Samples]]] = defaultdict(lambda: defaultdict(list))
    trackers = {name: Tracker() for name in rig.of_kind("camera")}
    judges = {name: SampleJudge(channel) for name, channel in rig.channels.items()}
    origin_ns, stride = None, 1
    for name, block in blocks:
        if (misleading := judges[name].judge(block) & np.uint8(MISLEADING) != 0).any():
            block = block[~misleading]
        if not len(block):
            continue
        origin_ns = int(block.receive_ns[0]) if origin_ns is None else origin_ns
        stretches = np.maximum(block.receive_ns - origin_ns, 0) // STRETCH_NS
        for stretch in np.unique(stretches).tolist():
            if stretch % stride == 0:
                part = block[stretches == stretch]
                kept[stretch][name].append(
                    _reduce(rig.channels[name].spec, part, trackers.get(name))
                )
            while len(kept) > MAX_STRETCHES:
                stride *= 2
                for dropped in [index for index in kept if index % stride]:
                    del kept[dropped]
    return _join(rig, kept, origin_ns or 0)


def _reduce(spec: KindSpec, block: Samples, tracker: Tracker | None) -> Samples:
    if spec.is_image:
        return looks(block, tracker)
    return loudness(block) if spec.is_sound else block


def _join(rig: Rig, kept: dict[int, dict[str, list[Samples]]], origin_ns: int) -> Excerpt:
    order = sorted(kept)
    parts: dict[str, list[Samples]] = defaultdict(list)
    for stretch in order:
        for name, blocks in kept.pop(stretch).items():
            parts[name] += blocks
    samples = {name: whole for name in parts if len(whole := concatenate(parts[name]))}
    for name in samples.keys() - rig.commands.keys():
        whole = samples[name]
        values = unwrapped(whole.values, whole.columns, rig.channels[name].spec)
        samples[name] = replace(whole, values=values)
    sensors = [whole for name, whole in samples.items() if name not in rig.commands]
    ages = [np.median(whole.receive_ns - whole.time_ns) for whole in sensors] or [0]
    age_ns = int(sorted(ages, key=abs)[(len(ages) - 1) // 2])
    firsts = [i for i, stretch in enumerate(order) if stretch - 1 not in order] or [0]
    starts_s = np.array(firsts) * STRETCH_NS / SECOND + 2 * _MARGIN_S * np.arange(len(firsts))
    starts_ns = origin_ns + np.array(order or [0], np.int64)[firsts] * STRETCH_NS
    seconds = {}
    for name, whole in samples.items():
        run = np.maximum(np.searchsorted(starts_ns, whole.receive_ns, "right") - 1, 0)
        near = np.abs(whole.receive_ns - whole.time_ns - age_ns) < _MARGIN_S * SECOND
        near &= whole.receive_ns > origin_ns - _MARGIN_S * SECOND
        elapsed = (whole.time_ns + age_ns - starts_ns[run]) / SECOND
        seconds[name] = np.where(near, starts_s[run] + elapsed, np.nan)
    return Excerpt(samples, seconds, starts_s, starts_ns - age_ns)
