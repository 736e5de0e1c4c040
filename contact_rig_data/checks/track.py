"""What the check keeps of a channel: a few bytes for each sample, and never its images."""

from dataclasses import dataclass, field
from enum import IntFlag
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contact_rig.rig import Channel
from contact_rig.samples import Mask, Times
from contact_rig.spans import Spans, lengths, merged, runs
from contact_rig.units import MILLISECOND
from contact_rig.wording import counted
from contact_rig_data.checks.stuck import ColumnLife
from contact_rig_sync.validity.unusable import ReasonFlags, UnusableReason

Singles = NDArray[np.float32]
# Losing this many samples in a row, as loggers do now and then, is no error by itself.
_BEARABLE_SAMPLES = 3.5
# Samples that are further apart than both of these have an outage between them.
_OUTAGE_NS = 100 * MILLISECOND
_OUTAGE_PERIODS = 10


class Flag(IntFlag):
    """What is known of one sample."""

    REPEATED = 1
    ZERO = 2
    UNSTAMPED = 4
    DAMAGED = 8
    CLIPPED = 16  # Sound at full scale, which is still usable.
    REVERSED = 32  # Some column turned round, as noise makes it do all the time.
    AT_ORIGIN = 64  # Its joints, or its pose's position, are all exactly zero.
    RETURNED = 128  # It is much nearer to the sample before the last than to the last.


@dataclass(frozen=True)
class ImageForm:
    """What frames must share to make one video. ``content`` is such as ``colour`` or ``grey``."""

    height: int
    width: int
    content: str

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width."""
        return self.height, self.width


@dataclass(frozen=True)
class Plateau:
    """Runs of rows in which a column stayed at its largest magnitude."""

    column: str
    value: float
    rows: Spans


@dataclass(frozen=True, eq=False)
class Track:
    """One channel's N samples, in the order they arrived.

    Attributes:
        reasons: (N,) the ``Reason`` flags of the verdict that live frames get too.
        level: (N,) one number that shows what the channel felt or saw; ``measure`` says which.
        step: (N,) the distance from the sample before. Of joints it is the longest of their turns.
        pattern: (N,) the row of ``absent`` that each sample has.
        absent: (patterns, columns), true where a value is NaN or infinite.
        wild_peaks: The largest magnitude of each column that has an implausible value.
        envelope: (K, 3) row, stamp and ``receive - stamp`` of each quarter second's fastest sample.
        received_ns: The first and the last receive time.
        unreadable: Why its images could not be opened, if so.
        lost_colour: Whether its publisher compressed colour images to grey.
        form: (N,) for images, the index in ``forms`` of each frame's, or -1 if it cannot be read.
        lives: How each axis, joint or taxel behaves by itself.
        largest_place: The largest magnitude of a usable joint angle or position.
    """

    name: str
    channel: Channel
    columns: tuple[str, ...]
    time_ns: Times
    flags: NDArray[np.uint8]
    reasons: ReasonFlags
    level: Singles
    measure: str
    step: Singles
    pattern: NDArray[np.uint32]
    absent: Mask
    plateaus: list[Plateau]
    wild_peaks: dict[str, float]
    envelope: Times
    received_ns: tuple[int, int]
    unreadable: str
    lost_colour: bool = False
    form: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    forms: tuple[ImageForm, ...] = ()
    lives: tuple[ColumnLife, ...] = ()
    largest_place: float = 0.0

    def __len__(self) -> int:
        return len(self.time_ns)

    @property
    def noun(self) -> str:
        """What one of its messages is called."""
        return "frame" if self.channel.spec.is_image else "sample"

    @cached_property
    def period_ns(self) -> float:
        """The usual time between samples, whether or not they come in bursts."""
        stride = max(1, min(64, len(self) // 4))
        steps = (self.time_ns[stride:] - self.time_ns[:-stride]) / stride
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else float(MILLISECOND)

    def bearable_ns(self, tolerance_ns: int) -> float:
        """The longest loss that is no error in contact. For images that is less than one frame."""
        samples = 0.5 if self.channel.spec.is_image else _BEARABLE_SAMPLES
        return max(tolerance_ns, samples * self.period_ns)

    def has(self, flag: Flag) -> Mask:
        """Which samples have a flag."""
        return np.asarray(self.flags & np.uint8(flag) != 0)

    def is_unusable(self, reason: UnusableReason) -> Mask:
        """Which samples the causal verdict rejects for a reason."""
        return np.asarray(self.reasons & np.uint8(reason) != 0)

    def rows_mask(self, rows: Spans) -> Mask:
        """(N,) true in the runs of rows."""
        change = np.zeros(len(self) + 1, np.int32)
        np.add.at(change, rows[:, 0], 1)
        np.add.at(change, rows[:, 1], -1)
        return np.asarray(np.cumsum(change[:-1]) > 0)

    def during(self, rows: Spans) -> Spans:
        """The time that runs of rows take up."""
        ends = np.column_stack([self.time_ns[rows[:, 0]], self.time_ns[rows[:, 1] - 1]])
        spans = np.sort(ends, axis=1)
        # A jump of the clock inside a run does not make it longer.
        most = np.rint(np.minimum(2 * lengths(rows) * self.period_ns, 2.0**62)).astype(np.int64)
        spans[:, 1] = spans[:, 0] + np.minimum(lengths(spans), most) + round(self.period_ns)
        return spans

    def where(self, mask: Mask) -> Spans:
        """The time that the true samples take up: all of their times, and no other sample's."""
        if not mask.any():
            return runs(mask)
        order = np.argsort(self.time_ns, kind="stable")
        times = self.time_ns[order]
        rows = np.flatnonzero(mask[order])
        room_ns = np.append(times[1:], times[-1] + round(self.period_ns))[rows] - times[rows]
        goes_on = np.append(np.diff(rows) == 1, False)
        goes_on &= room_ns <= max(_OUTAGE_NS, _OUTAGE_PERIODS * self.period_ns)
        length_ns = np.where(goes_on, room_ns, np.minimum(room_ns, round(self.period_ns)))
        return merged(np.column_stack([times[rows], times[rows] + np.maximum(length_ns, 1)]))

    def amount(self, spans: Spans) -> str:
        """About how many samples fit in the spans, in words."""
        each = np.maximum(1, np.rint(lengths(spans) / self.period_ns))
        return counted(int(each.sum()), self.noun)
