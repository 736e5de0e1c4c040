"""The one verdict on whether a sample is usable, from that sample and those before it.

Each sample is first tested by itself, for values that are absent, saturated or absurd. Those that
pass are then compared with the usable samples before them, for placeholders and jumps.

Live frames, ``inspect`` and ``check`` all ask here. ``check`` adds what shows only in hindsight,
such as a frozen sensor, and what needs an image's pixels.
"""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from contact_rig.blending import quaternion_columns
from contact_rig.rig import Channel
from contact_rig.rig.channel import SATURATED_SHARE
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig_sync.validity.jumps import JumpFinder, can_jump, configuration_columns
from contact_rig_sync.validity.placeholders import DropToZeroFinder, LeapToOriginFinder

# In newtons or newton metres: ten tonnes, which is far beyond any arm's payload.
_MAX_LOAD = 1e5
# The quantities in those units, as the table of kinds names them.
_LOAD_QUANTITIES = ("wrench", "joint_torques")
# Taxels, grippers and joints may report raw counts, of up to 32 bits.
_MAX_COUNTS = 1e10
# Datasets hold float32, in which anything larger is infinite.
_MAX_FLOAT32 = float(np.finfo(np.float32).max)
# How far a quaternion's length may be from 1. Rounding to one decimal stays within it.
_QUATERNION_LENGTH_TOLERANCE = 0.1


class UnusableReason(IntFlag):
    """Why a sample is unusable. A sample may have several reasons."""

    DAMAGED = 1  # Its message could not be decoded.
    NAN = 2  # A value that it needs is NaN or infinite.
    SATURATED = 4  # A value is at the channel's declared limit.
    IMPLAUSIBLE = 8  # A value is beyond anything physical.
    LOST = 16  # A pose or a hand holds what trackers send when they see nothing.
    ZEROS = 32  # A noisy sensor has dropped to exact zeros.
    JUMP = 64  # No motion could have led there.


# (N,) the ``UnusableReason`` flags of each sample; 0 where it is usable.
ReasonFlags = NDArray[np.uint8]

# Samples with these reasons hold numbers that look like a measurement, but are none.
MISLEADING = (
    UnusableReason.IMPLAUSIBLE | UnusableReason.LOST | UnusableReason.ZEROS | UnusableReason.JUMP
)


def plausible_bound(channel: Channel) -> float:
    """Return the largest magnitude that a channel can really have, in its own unit.

    A larger declared ``saturation`` raises it.
    """
    if channel.spec.subject == "unknown":
        return _MAX_FLOAT32
    usual = _MAX_LOAD if channel.spec.quantity in _LOAD_QUANTITIES else _MAX_COUNTS
    declared = [abs(limit) for limit in channel.saturation or ()]
    return min(_MAX_FLOAT32, max([usual, *declared]))


def saturation_limits(channel: Channel, width: int) -> Floats:
    """Return (width,) the magnitude from which each column is saturated; infinite if it never is.

    One declared limit holds for all columns. Several that are too few for them hold for none.
    """
    declared = np.abs(np.array(channel.saturation or (), np.float64))
    if len(declared) != 1 and len(declared) < width:
        return np.full(width, np.inf)
    limits = np.resize(declared, width)  # Joints that appear late have the later limits.
    return np.where(limits > 0, SATURATED_SHARE * limits, np.inf)


class SampleJudge:
    """Judges one channel's samples, block by block. Block size never changes a verdict.

    These do not make a sample unusable: a column that has never had a value, an optional column
    such as an effort, a joint that a message leaves to another publisher, and sound that clips.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._spec = channel.spec
        self._plausible_bound = plausible_bound(channel)
        self._drops = DropToZeroFinder()
        self._leaps = LeapToOriginFinder()
        self._jumps = JumpFinder(self._spec)
        self._columns: tuple[str, ...] = ()
        # One entry for each of those columns.
        self._is_needed: Mask = np.zeros(0, bool)
        self._had_value: Mask = np.zeros(0, bool)
        self._saturation_limits: Floats = np.zeros(0)
        # The indices of the columns that have tests of their own; empty where a test is not made.
        self._quaternion_columns: list[int] = []
        self._configuration_columns: list[int] = []
        self._keypoint_columns: list[int] = []

    def judge(self, samples: Samples) -> ReasonFlags:
        """Return (N,) the ``UnusableReason`` flags of the next samples. 0 means usable.

        Blocks must come in order of arrival, and sound must not be expanded into PCM frames.
        """
        reasons = np.zeros(len(samples), np.uint8)
        if not len(samples) or self._spec.is_image:
            return reasons
        if self._spec.is_sound:
            is_empty = np.array([not sound.values.size for sound in samples.payloads])
            _add_reason(reasons, is_empty, UnusableReason.DAMAGED)
            return reasons

        if samples.columns != self._columns:
            self._learn_columns(samples.columns)
        self._judge_each_alone(samples, reasons)
        usable_rows = np.flatnonzero(reasons == 0)
        if len(usable_rows) and self._spec.always_noisy:
            is_dropped = self._drops.find(samples.values[usable_rows][:, self._is_needed])
            reasons[usable_rows[is_dropped]] = UnusableReason.ZEROS
        if len(usable_rows) and self._configuration_columns:
            self._judge_motion(samples, usable_rows, reasons)
        return reasons

    def _learn_columns(self, columns: tuple[str, ...]) -> None:
        """Work out which tests apply to which columns, at the start and when a joint appears."""
        spec = self._spec
        had_value = dict(zip(self._columns, self._had_value.tolist(), strict=True))
        needed = set(spec.needed_columns(columns))
        self._columns = columns
        self._had_value = np.array([had_value.get(name, False) for name in columns], bool)
        self._is_needed = np.array([name in needed for name in columns], bool)
        self._saturation_limits = saturation_limits(self._channel, len(columns))
        if spec.quantity == "pose":
            self._quaternion_columns = quaternion_columns(columns)
        if can_jump(spec):
            self._configuration_columns = configuration_columns(columns, spec)
        if spec.subject == "hand" and spec.senses == "motion":
            groups = [name.partition(".")[0] for name in columns]
            self._keypoint_columns = [i for i, group in enumerate(groups) if group in spec.groups]

    def _judge_each_alone(self, samples: Samples, reasons: ReasonFlags) -> None:
        """Add to ``reasons`` what each sample shows by itself."""
        values = samples.values
        known = np.isfinite(values)
        if values.shape[1] and known.all():
            self._had_value[:] = True
            magnitudes = np.abs(values)
        else:
            self._judge_absent_values(samples, known, reasons)
            magnitudes = np.where(known, np.abs(values), 0.0)

        if self._channel.saturation:
            is_saturated = (magnitudes >= self._saturation_limits).any(axis=1)
            _add_reason(reasons, is_saturated, UnusableReason.SATURATED)
        if magnitudes.max(initial=0) > self._plausible_bound:
            is_implausible = (magnitudes > self._plausible_bound).any(axis=1)
            _add_reason(reasons, is_implausible, UnusableReason.IMPLAUSIBLE)
        if self._quaternion_columns:
            # Clipping keeps absurd values from overflowing, and leaves them too long.
            lengths = np.hypot.reduce(values[:, self._quaternion_columns].clip(-2, 2), axis=1)
            is_no_rotation = np.abs(lengths - 1) > _QUATERNION_LENGTH_TOLERANCE
            _add_reason(reasons, is_no_rotation & (reasons == 0), UnusableReason.LOST)
        if self._keypoint_columns:
            is_all_zeros = (values[:, self._keypoint_columns] == 0).all(axis=1)
            _add_reason(reasons, is_all_zeros, UnusableReason.LOST)

    def _judge_absent_values(self, samples: Samples, known: Mask, reasons: ReasonFlags) -> None:
        """Mark the damaged samples and those that lack a value, given (N, K) which are finite."""
        if self._spec.per_joint:  # Each joint has its own timeline, in which NaN is no sample.
            lacking = np.isinf(samples.values)
        else:
            had_value = np.logical_or.accumulate(known, axis=0) | self._had_value
            self._had_value = had_value[-1].copy()
            lacking = had_value & ~known
        is_empty = ~known.any(axis=1)
        is_lacking = is_empty | (lacking & self._is_needed).any(axis=1)
        # A decoder gives a message that it cannot read no stamp and a row of NaN.
        is_damaged = (samples.stamp_ns == 0) & np.isnan(samples.values).all(axis=1)
        _add_reason(reasons, is_damaged, UnusableReason.DAMAGED)
        _add_reason(reasons, is_lacking & ~is_damaged, UnusableReason.NAN)

    def _judge_motion(self, samples: Samples, rows: Times, reasons: ReasonFlags) -> None:
        """Mark the lost markers and the jumps among the otherwise usable samples at ``rows``."""
        configurations = samples.values[rows][:, self._configuration_columns]
        if not self._spec.per_joint:
            is_complete = np.isfinite(configurations).all(axis=1)
            is_lost = np.zeros(len(rows), bool)
            is_lost[is_complete] = self._leaps.find(configurations[is_complete, :3])
            reasons[rows[is_lost]] = UnusableReason.LOST
            is_tracked = is_complete & ~is_lost
            rows = rows[is_tracked]
            configurations = configurations[is_tracked]
        is_jump = self._jumps.find(samples.time_ns[rows], configurations)
        reasons[rows[is_jump]] = UnusableReason.JUMP


def _add_reason(reasons: ReasonFlags, rows: Mask | np.bool_, reason: UnusableReason) -> None:
    reasons[rows] |= np.uint8(reason)
