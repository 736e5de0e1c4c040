"""A track is what the check keeps of one channel: a few bytes for each sample.

It holds no images, and not even the samples' values, so that hours of data fit in memory.
``measure/scanner.py`` makes it.

Checks use three ways to point at samples, and a track converts between them:

- a *mask* has one boolean for each sample (*to mask* a sample is to keep it out of exports);
- *runs* are an (R, 2) array, with the first row of each run and the row after its last;
- *spans* are an (S, 2) array of start and end times in nanoseconds.

The numbers in this file were chosen by judgement.
"""

from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contact_rig.episodes import Episode
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Times
from contact_rig.spans import Spans, lengths, merged, spans_of
from contact_rig.units import FOREVER_NS, MILLISECOND
from contact_rig.wording import counted
from contact_rig_sync.validity.unusable import ReasonFlags, UnusableReason

Float32s = NDArray[np.float32]

# The columns of ``ChannelTrack.envelope``: a sample's row, its stamp, and ``receive - stamp``.
ROW, STAMP_NS, LAG_NS = range(3)

# A signal is noisy if it changes direction at more than this share of its samples. White noise does
# so at two samples in three, and smooth motion almost never.
NOISY_REVERSAL_SHARE = 0.25

# Losing this many samples in a row, as loggers do now and then, is no error by itself.
_BEARABLE_SAMPLES = 3.5
# For images the limit is under one frame, so that a single lost frame counts.
_BEARABLE_FRAMES = 0.5
# The period is measured across this many samples, so that bursts of stamps average out.
_PERIOD_STRIDE = 64
# Two samples have an outage between them if they are further apart than this,
_OUTAGE_NS = 100 * MILLISECOND
# and also than this many periods.
_OUTAGE_PERIODS = 10


class SampleFlag(IntFlag):
    """What the scan noticed about one sample."""

    REPEATED = 1
    """It equals the sample before."""
    ZERO = 2
    """All of its values are exactly zero."""
    UNSTAMPED = 4
    """Its stamp is zero or absent, so its receive time stands in."""
    DAMAGED = 8
    """Its message or its image cannot be decoded."""
    CLIPPED = 16
    """It is sound at full scale, which is still usable."""
    REVERSED = 32
    """Some column changed direction, as noise makes it do all the time."""
    AT_ORIGIN = 64
    """Its joints, or its pose's position, are all exactly zero."""
    RETURNED = 128
    """It is much nearer to the sample before the last than to the last, which was an outlier."""


@dataclass(frozen=True)
class ImageForm:
    """What frames must have in common to make one video.

    Attributes:
        height: In pixels.
        width: In pixels.
        content: ``colour``, ``grey``, ``integer depth`` or ``float depth``.
    """

    height: int
    width: int
    content: str


@dataclass(frozen=True)
class Plateau:
    """Where a column stayed at its largest magnitude, as it does when a sensor clips.

    Attributes:
        column: The column's name.
        value: That magnitude, in the column's unit.
        rows: The runs in which it stayed there.
    """

    column: str
    value: float
    rows: Spans


@dataclass(frozen=True, eq=False)
class ColumnActivity:
    """When one column was held, and how noisy it was at other times.

    A *hold* is a run of samples in which the column keeps one value while other columns change.

    Attributes:
        name: The column's name.
        holds: (H, 2) runs. Each begins with the first row that has the held value.
        hold_repeats: (H,) how many times each hold repeats its value while another column changes.
        hold_values: The value of each hold.
        changes: How often the value changed. It is at least 1, so that one can divide by it.
        repeat_share: The share of its samples outside holds that repeat the one before.
        reversal_share: The share of its changes that go against the change before.
        rough_share: The same share for its second differences, where noise shows even in motion.
        roughness: The mean size of its second differences, in the column's unit.
        smallest_step: The smallest change that it made, in the column's unit.
    """

    name: str
    holds: Spans
    hold_repeats: Times
    hold_values: list[float]
    changes: int
    repeat_share: float
    reversal_share: float
    rough_share: float
    roughness: float
    smallest_step: float


@dataclass(frozen=True, eq=False)
class ChannelTrack:
    """One channel's N samples, in the order in which they arrived. N is at least 1.

    Attributes:
        name: The channel's name.
        channel: Its entry in the rig file. ``channel.spec`` tells what its kind is like.
        columns: The names of its K columns.
        time_ns: (N,) the samples' times. They need not rise.
        flags: (N,) each sample's ``SampleFlag`` bits. Read them with ``has``.
        reasons: (N,) each sample's ``UnusableReason`` bits, as live frames judge it too. Read them
            with ``is_unusable``.
        level: (N,) one number that shows what the channel felt or saw, which the report plots.
            It is not the value itself: for numbers, it is their distance from the first sample's.
            ``channel.spec.level_label`` names it.
        step: (N,) the distance from the sample before, in the channel's unit. For joints it is the
            largest turn of any joint.
        absent: (P, K) the P patterns of absent columns that occur. A value is absent if it is NaN
            or infinite.
        pattern: (N,) each sample's row in ``absent``.
        plateaus: The columns of force or touch that seem to clip.
        activities: How each axis, joint or taxel behaves by itself.
        implausible_peaks: The largest magnitude of each column that has an implausible value.
        largest_position: The largest magnitude of a usable joint angle or position, or else 0. It
            tells which unit the channel uses.
        envelope: (E, 3) the sample that arrived soonest after its stamp, in each quarter second of
            each block. Its columns are ``ROW``, ``STAMP_NS`` and ``LAG_NS``.
        received_ns: The first and the last receive time.
        forms: The forms that its images have.
        form_index: For images, (N,) each frame's index in ``forms``, or -1 if it cannot be read.
        unsupported: Why some of its images cannot be opened, or an empty string.
        lost_colour: Whether its publisher compressed colour images to grey.
    """

    name: str
    channel: Channel
    columns: tuple[str, ...]
    time_ns: Times
    flags: NDArray[np.uint8]
    reasons: ReasonFlags
    level: Float32s
    step: Float32s
    absent: Mask
    pattern: NDArray[np.uint32]
    plateaus: list[Plateau]
    activities: list[ColumnActivity]
    implausible_peaks: dict[str, float]
    largest_position: float
    envelope: Times
    received_ns: tuple[int, int]
    forms: tuple[ImageForm, ...]
    form_index: NDArray[np.int32]
    unsupported: str
    lost_colour: bool

    def __len__(self) -> int:
        return len(self.time_ns)

    @property
    def noun(self) -> str:
        """What a message calls one of its samples: ``frame`` or ``sample``."""
        return "frame" if self.channel.spec.is_image else "sample"

    @cached_property
    def period_ns(self) -> float:
        """The usual time between samples, even if they come in bursts. 1 ms if that is unknown."""
        stride = max(1, min(_PERIOD_STRIDE, len(self) // 4))
        periods_ns = (self.time_ns[stride:] - self.time_ns[:-stride]) / stride
        periods_ns = periods_ns[periods_ns > 0]
        return float(np.median(periods_ns)) if len(periods_ns) else float(MILLISECOND)

    def bearable_ns(self, tolerance_ns: int) -> float:
        """Return the longest loss that is no error during contact, given the rig's tolerance."""
        samples = _BEARABLE_FRAMES if self.channel.spec.is_image else _BEARABLE_SAMPLES
        return max(tolerance_ns, samples * self.period_ns)

    def has(self, flag: SampleFlag) -> Mask:
        """Return a mask of the samples that have a flag, or any of several joined by ``|``."""
        return np.asarray(self.flags & np.uint8(flag) != 0)

    def is_unusable(self, reason: UnusableReason) -> Mask:
        """Return a mask of the samples that live frames reject for this reason, or any of these."""
        return np.asarray(self.reasons & np.uint8(reason) != 0)

    def is_in(self, episode: Episode) -> Mask:
        """Return a mask of the samples in an episode, both of its ends included."""
        return (self.time_ns >= episode.start_ns) & (self.time_ns <= episode.end_ns)

    def level_over_time(self, mask: Mask | None = None) -> tuple[Times, Floats]:
        """Return the times and the finite levels of all samples, or of a mask, in order of time."""
        rows = np.arange(len(self)) if mask is None else np.flatnonzero(mask)
        rows = rows[np.isfinite(self.level[rows])]
        rows = rows[np.argsort(self.time_ns[rows], kind="stable")]
        return self.time_ns[rows], self.level[rows].astype(np.float64)

    def mask_of_runs(self, runs: Spans) -> Mask:
        """Return a mask that is true in the runs. They may overlap."""
        change = np.zeros(len(self) + 1, np.int32)
        np.add.at(change, runs[:, 0], 1)
        np.add.at(change, runs[:, 1], -1)
        return np.asarray(np.cumsum(change[:-1]) > 0)

    def spans_of_runs(self, runs: Spans) -> Spans:
        """Return one span for each run: from its first sample until a period after its last."""
        ends_ns = np.column_stack([self.time_ns[runs[:, 0]], self.time_ns[runs[:, 1] - 1]])
        spans = np.sort(ends_ns, axis=1)
        # A jump of the clock inside a run must not make it much longer than its samples take.
        longest_ns = np.minimum(2 * lengths(runs) * self.period_ns, float(FOREVER_NS))
        length_ns = np.minimum(lengths(spans), np.rint(longest_ns).astype(np.int64))
        spans[:, 1] = spans[:, 0] + length_ns + round(self.period_ns)
        return spans

    def spans_where(self, mask: Mask) -> Spans:
        """Return merged spans that hold the times of all the samples in a mask, and of no other."""
        if not mask.any():
            return spans_of([])
        order = np.argsort(self.time_ns, kind="stable")
        times_ns = self.time_ns[order]
        rows = np.flatnonzero(mask[order])
        period_ns = round(self.period_ns)
        to_next_ns = np.append(times_ns[1:], times_ns[-1] + period_ns)[rows] - times_ns[rows]
        # A sample's span reaches the next one if that is in the mask too, and no outage parts them.
        reaches_next = np.append(np.diff(rows) == 1, False)
        reaches_next &= to_next_ns <= max(_OUTAGE_NS, _OUTAGE_PERIODS * self.period_ns)
        length_ns = np.where(reaches_next, to_next_ns, np.minimum(to_next_ns, period_ns))
        return merged(np.column_stack([times_ns[rows], times_ns[rows] + np.maximum(length_ns, 1)]))

    def whole_spans(self) -> Spans:
        """Return merged spans that hold the times of all its samples."""
        return self.spans_where(np.ones(len(self), bool))

    def describe_amount(self, spans: Spans) -> str:
        """Return about how many samples fit in the spans, in words such as ``3 frames``."""
        counts = np.maximum(1, np.rint(lengths(spans) / self.period_ns))
        return counted(int(counts.sum()), self.noun)
