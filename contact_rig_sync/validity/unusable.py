"""The one verdict on whether a sample is usable, from that sample and those before it.

Live frames, ``inspect`` and ``check`` all ask here. ``check`` adds what shows only in hindsight,
such as a frozen sensor, and what needs an image's pixels.
"""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from contact_rig.blending import quaternion_columns
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Samples
from contact_rig_sync.validity.defaults import DropToZero, LeapToOrigin
from contact_rig_sync.validity.jumps import JumpFinder, can_jump, place_columns

Reasons = NDArray[np.uint8]

# A limit is reached a hair early, since values pass through float32 and calibration matrices.
_NEARLY = 0.999
# In newtons or newton metres: ten tonnes, which is far beyond any arm's payload.
_MOST_LOAD = 1e5
_IN_NEWTONS = ("wrench", "joint_torques")  # Quantities, as the table of kinds names them.
# Taxels, grippers and joints may report raw counts, of up to 32 bits.
_MOST_COUNTS = 1e10
# Datasets hold float32, in which anything larger is infinite.
_MOST_FLOAT32 = float(np.finfo(np.float32).max)
# How far a quaternion's length may be from 1. Rounding to one decimal stays within it.
_LENGTH_TOLERANCE = 0.1


class Reason(IntFlag):
    """Why a sample is unusable."""

    DAMAGED = 1  # Its message could not be decoded.
    NAN = 2  # A value that it needs is NaN or infinite.
    SATURATED = 4  # A value is at the channel's declared limit.
    IMPLAUSIBLE = 8  # A value is beyond anything physical.
    LOST = 16  # A pose or a hand holds what trackers send when they see nothing.
    ZEROS = 32  # A noisy sensor has dropped to exact zeros.
    JUMP = 64  # No motion could have led there.


# Such samples hold numbers that look like a measurement, and have nothing to do with one.
MISLEADING = Reason.IMPLAUSIBLE | Reason.LOST | Reason.ZEROS | Reason.JUMP


def plausible_bound(channel: Channel) -> float:
    """The largest magnitude that a channel can really have. A larger ``saturation`` raises it."""
    if channel.spec.subject == "unknown":
        return _MOST_FLOAT32
    usual = _MOST_LOAD if channel.spec.quantity in _IN_NEWTONS else _MOST_COUNTS
    return min(_MOST_FLOAT32, max([usual, *map(abs, channel.saturation or ())]))


def saturation_limits(channel: Channel, width: int) -> Floats:
    """The magnitude from which each of ``width`` columns is saturated; infinite if it has none."""
    declared = np.abs(np.array(channel.saturation or (), np.float64))
    if len(declared) != 1 and len(declared) < width:
        return np.full(width, np.inf)
    limits = np.resize(declared, width)  # Joints that appear late have the later limits.
    return np.where(limits > 0, _NEARLY * limits, np.inf)


class SampleJudge:
    """Takes one channel's blocks in order of arrival. Block size never changes a verdict.

    These are no reason: a column that has never had a value, an optional one such as an effort,
    a joint that a message leaves to another publisher, and sound that clips.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._spec = channel.spec
        self._bound = plausible_bound(channel)
        self._columns: tuple[str, ...] = ()
        self._needed: Mask = np.zeros(0, bool)
        self._had_value: Mask = np.zeros(0, bool)
        self._limits: Floats = np.zeros(0)
        self._quaternion: list[int] = []
        self._places: list[int] = []
        self._keypoints: list[int] = []
        self._zeros = DropToZero()
        self._origin = LeapToOrigin()
        self._jumps = JumpFinder(self._spec)

    def judge(self, samples: Samples) -> Reasons:
        """(N,) the ``Reason`` flags of each of the next samples. 0 means usable."""
        reasons = np.zeros(len(samples), np.uint8)
        if not len(samples) or self._spec.is_image:
            return reasons
        if self._spec.is_sound:
            _mark(reasons, np.array([not s.values.size for s in samples.payloads]), Reason.DAMAGED)
            return reasons
        if samples.columns != self._columns:
            self._learn_columns(samples.columns)
        self._judge_each(samples, reasons)
        self._judge_in_sequence(samples, reasons)
        return reasons

    def _learn_columns(self, columns: tuple[str, ...]) -> None:
        spec = self._spec
        had_value = dict(zip(self._columns, self._had_value.tolist(), strict=True))
        needed = set(spec.needed_columns(columns))
        self._columns = columns
        self._had_value = np.array([had_value.get(name, False) for name in columns], bool)
        self._needed = np.array([name in needed for name in columns], bool)
        self._limits = saturation_limits(self._channel, len(columns))
        self._quaternion = quaternion_columns(columns) if spec.quantity == "pose" else []
        self._places = place_columns(columns, spec) if can_jump(spec) else []
        if spec.subject == "hand" and spec.senses == "motion":
            groups = [name.partition(".")[0] for name in columns]
            self._keypoints = [i for i, group in enumerate(groups) if group in spec.groups]

    def _judge_each(self, samples: Samples, reasons: Reasons) -> None:
        """What a sample shows by itself."""
        values = samples.values
        known = np.isfinite(values)
        if values.shape[1] and known.all():
            self._had_value[:] = True
            sizes = np.abs(values)
        else:
            self._judge_absences(samples, known, reasons)
            sizes = np.where(known, np.abs(values), 0.0)
        if self._channel.saturation:
            _mark(reasons, (sizes >= self._limits).any(axis=1), Reason.SATURATED)
        if sizes.max(initial=0) > self._bound:
            _mark(reasons, (sizes > self._bound).any(axis=1), Reason.IMPLAUSIBLE)
        if self._quaternion:
            length = np.hypot.reduce(values[:, self._quaternion].clip(-2, 2), axis=1)
            _mark(reasons, (np.abs(length - 1) > _LENGTH_TOLERANCE) & (reasons == 0), Reason.LOST)
        if self._keypoints:
            _mark(reasons, (values[:, self._keypoints] == 0).all(axis=1), Reason.LOST)

    def _judge_absences(self, samples: Samples, known: Mask, reasons: Reasons) -> None:
        is_empty = ~known.any(axis=1)
        is_damaged = (samples.stamp_ns == 0) & np.isnan(samples.values).all(axis=1)
        if self._spec.per_joint:  # Each joint has its own timeline, in which NaN is no sample.
            lacking = np.isinf(samples.values)
        else:
            had_value = np.logical_or.accumulate(known, axis=0) | self._had_value
            self._had_value = had_value[-1].copy()
            lacking = had_value & ~known
        is_lacking = is_empty | (lacking & self._needed).any(axis=1)
        _mark(reasons, is_damaged, Reason.DAMAGED)
        _mark(reasons, is_lacking & ~is_damaged, Reason.NAN)

    def _judge_in_sequence(self, samples: Samples, reasons: Reasons) -> None:
        """What shows beside the usable samples before it."""
        rows = np.flatnonzero(reasons == 0)
        if len(rows) and self._spec.always_noisy:
            measured = samples.values[rows][:, self._needed]
            reasons[rows[self._zeros.find(measured)]] = Reason.ZEROS
        if not len(rows) or not self._places:
            return
        places = samples.values[rows][:, self._places]
        if not self._spec.per_joint:
            is_whole = np.isfinite(places).all(axis=1)
            is_lost = np.zeros(len(rows), bool)
            is_lost[is_whole] = self._origin.find(places[is_whole, :3])
            reasons[rows[is_lost]] = Reason.LOST
            rows = rows[is_whole & ~is_lost]
            places = places[is_whole & ~is_lost]
        reasons[rows[self._jumps.find(samples.time_ns[rows], places)]] = Reason.JUMP


def _mark(reasons: Reasons, rows: Mask | np.bool_, reason: Reason) -> None:
    reasons[rows] |= np.uint8(reason)
