"""The times of one episode's frames."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_data.export.extent import Extent
from contact_rig_data.export.profile import Profile


@dataclass(frozen=True)
class Grid:
    """The episode has the samples from ``start_ns`` up to, but not including, ``stop_ns``.

    A frame carries those since the frame before it. The last frame carries the rest as well.
    """

    start_ns: int
    stop_ns: int
    first_ns: int
    fps: int
    length: int

    def times(self, begin: int, end: int) -> Times:
        """Of the frames from ``begin`` up to ``end``. Rounding does not add up."""
        return self.first_ns + np.arange(begin, end, dtype=np.int64) * SECOND // self.fps

    def edges(self, begin: int, end: int) -> Times:
        """Frame ``begin + k`` carries the samples after ``edges[k]``, up to ``edges[k + 1]``."""
        edges = self.times(begin - 1, end)
        edges[0] = edges[0] if begin else self.start_ns - 1
        edges[-1] = edges[-1] if end < self.length else self.stop_ns - 1
        return np.minimum(edges, self.stop_ns - 1)

    def before(self, time_ns: int) -> int:
        """How many frames are earlier than ``time_ns``."""
        return min(self.length, _frames(self.first_ns, time_ns, self.fps))

    def carrier(self, time_ns: int) -> int:
        """The frame that carries something which happened at ``time_ns``."""
        return min(self.length - 1, self.before(time_ns))


def _frames(first_ns: int, end_ns: int, fps: int) -> int:
    return max(0, -((first_ns - end_ns) * fps // SECOND))


def marked_grid(
    rig: Rig, extents: Mapping[str, Extent], bounds: tuple[int, int], end_ns: int, fps: int
) -> Grid:
    """Frames are in step with the reference camera, so that jitter neither skips nor repeats."""
    start_ns, anchor_ns = bounds[0], extents[rig.reference].first_ns if rig.reference else None
    first_ns = start_ns if anchor_ns is None else _in_step(start_ns, anchor_ns, fps)
    first_ns = first_ns if first_ns < end_ns else start_ns
    return Grid(*bounds, first_ns, fps, max(1, _frames(first_ns, end_ns, fps)))


def whole_grid(
    rig: Rig, extents: Mapping[str, Extent], profiles: Mapping[str, Profile], fps: int
) -> Grid:
    """For a bag without marks: from its first sample to its last. It needs at least one."""
    firsts = {name: e.first_ns for name, e in extents.items() if e.first_ns is not None}
    lasts = {name: e.last_ns + 1 for name, e in extents.items() if e.last_ns is not None}
    start_ns, stop_ns = min(firsts.values()), max(lasts.values())
    shown = (  # An image stands for half a period on either side.
        lasts[name] + profiles[name].period_ns // 2
        for name in lasts.keys() & rig.where(lambda spec: spec.is_image)
    )
    end_ns = max([stop_ns, *(min(t, stop_ns + SECOND // fps // 2) for t in shown)])
    prompt = max(t for t in firsts.values() if t - start_ns < SECOND // fps)
    first_ns = _in_step(start_ns, firsts.get(rig.reference or "", prompt), fps)
    return Grid(start_ns, stop_ns, first_ns, fps, max(1, _frames(first_ns, end_ns, fps)))


def _in_step(start_ns: int, anchor_ns: int, fps: int) -> int:
    return anchor_ns - (anchor_ns - start_ns) * fps // SECOND * SECOND // fps
