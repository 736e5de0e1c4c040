"""The times of one episode's frames, and which samples each frame carries.

Frames are 1/fps apart. They are in step with the reference camera's first image, so that jitter in
its stamps neither skips nor repeats an image. Frames are numbered from 0 within their episode, and
a range of them runs from ``begin`` up to, but not including, ``end``.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.scan import ChannelTally, EpisodeBounds


@dataclass(frozen=True)
class FrameGrid:
    """One episode's frames.

    A frame carries the samples since the frame before it. The last frame carries the rest as well.

    Attributes:
        start_ns: The episode has the samples from this time on.
        stop_ns: It has none from this time on.
        first_frame_ns: The time of frame 0.
        fps: Frames a second.
        length: The number of frames, at least 1.
    """

    start_ns: int
    stop_ns: int
    first_frame_ns: int
    fps: int
    length: int

    def times(self, begin: int, end: int) -> Times:
        """Return the times of a range of frames. Each is rounded by itself, so no error adds up."""
        return self.first_frame_ns + np.arange(begin, end, dtype=np.int64) * SECOND // self.fps

    def edges(self, begin: int, end: int) -> Times:
        """Return the N + 1 times that divide the samples among a range of N frames.

        Frame ``begin + k`` carries the samples after ``edges[k]``, up to and at ``edges[k + 1]``.
        """
        last_ns = self.stop_ns - 1
        edges = self.times(begin - 1, end)
        if begin == 0:
            edges[0] = self.start_ns - 1
        if end >= self.length:
            edges[-1] = last_ns
        return np.minimum(edges, last_ns)

    def frames_before(self, time_ns: int) -> int:
        """Return how many of the frames are earlier than ``time_ns``."""
        return min(self.length, _frames_until(self.first_frame_ns, time_ns, self.fps))

    def frame_carrying(self, time_ns: int) -> int:
        """Return the frame that carries a sample or an event at ``time_ns``."""
        return min(self.length - 1, self.frames_before(time_ns))


def marked_grid(
    rig: Rig, tallies: Mapping[str, ChannelTally], bounds: EpisodeBounds, end_ns: int, fps: int
) -> FrameGrid:
    """Lay out the frames of an episode that has marks.

    Args:
        rig: Names the reference camera.
        tallies: What each channel has in the episode.
        bounds: The samples that belong to it.
        end_ns: The time of its end mark. All frames are earlier, unless there would be none.
        fps: Frames a second.
    """
    first_frame_ns = bounds.start_ns
    first_image_ns = tallies[rig.reference].first_ns if rig.reference else None
    if first_image_ns is not None:
        in_step_ns = _first_in_step(bounds.start_ns, first_image_ns, fps)
        if in_step_ns < end_ns:
            first_frame_ns = in_step_ns
    length = max(1, _frames_until(first_frame_ns, end_ns, fps))
    return FrameGrid(bounds.start_ns, bounds.stop_ns, first_frame_ns, fps, length)


def whole_bag_grid(
    rig: Rig, tallies: Mapping[str, ChannelTally], profiles: Mapping[str, ChannelProfile], fps: int
) -> FrameGrid:
    """Lay out the frames of a bag without marks, from its first sample to its last.

    Args:
        rig: Names the reference camera.
        tallies: What each channel has in the bag. At least one has a sample.
        profiles: Give the cameras' periods.
        fps: Frames a second.
    """
    starts_ns = {name: each.first_ns for name, each in tallies.items() if each.first_ns is not None}
    stops_ns = {
        name: each.last_ns + 1 for name, each in tallies.items() if each.last_ns is not None
    }
    start_ns = min(starts_ns.values())
    stop_ns = max(stops_ns.values())
    period_ns = SECOND // fps

    # An image stands for half its period on either side. So that jitter cannot cost the last one
    # its frame, the frames may go on for that long, but for half of their own period at most.
    end_ns = stop_ns
    for name in stops_ns.keys() & rig.where(lambda spec: spec.is_image):
        shown_until_ns = stops_ns[name] + profiles[name].period_ns // 2
        end_ns = max(end_ns, min(shown_until_ns, stop_ns + period_ns // 2))

    if rig.reference and rig.reference in starts_ns:
        anchor_ns = starts_ns[rig.reference]
    else:  # Wait for the channels that start within a period, so that frame 0 has them all.
        anchor_ns = max(time_ns for time_ns in starts_ns.values() if time_ns - start_ns < period_ns)
    first_frame_ns = _first_in_step(start_ns, anchor_ns, fps)
    length = max(1, _frames_until(first_frame_ns, end_ns, fps))
    return FrameGrid(start_ns, stop_ns, first_frame_ns, fps, length)


def _first_in_step(start_ns: int, anchor_ns: int, fps: int) -> int:
    """Return the first time from ``start_ns`` on that is whole periods before ``anchor_ns``."""
    periods = (anchor_ns - start_ns) * fps // SECOND
    return anchor_ns - periods * SECOND // fps


def _frames_until(first_frame_ns: int, end_ns: int, fps: int) -> int:
    """Return how many frames, starting at ``first_frame_ns``, are earlier than ``end_ns``."""
    periods_rounded_up = -((first_frame_ns - end_ns) * fps // SECOND)
    return max(0, periods_rounded_up)
