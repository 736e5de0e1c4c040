"""Extracts from each channel what it sensed: a motion, a load or a sound.

The table of kinds says which of a channel's columns tell motion and which tell load. Each of the
two is reduced to the principal components that stand out of the noise, and is scaled so that its
noise is 1. So no later step needs to know a sensor's units or its number of columns, and "noise
units" in this package mean multiples of that noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import svds

from contact_rig.rig import KINDS, Kind, KindSpec
from contact_rig.rig.kind_spec import LatencyPart
from contact_rig.samples import Floats, Samples, Times
from contact_rig_sync.latency.excerpt import Excerpt
from contact_rig_sync.latency.series import Series

# Which samples are used.

# Physics: no sensor reads this much in any unit. Damaged bytes do, and overflow when squared.
_ABSURD_VALUE = 1e30
# Judgement: a column is used if it has a value in over this share of the fullest column's rows.
# A sparser one would cost the other columns too many rows.
_MIN_FILLED_SHARE = 0.9
# Judgement: the fewest samples that are used. Fewer show neither the noise nor a change.
_MIN_SAMPLES = 20

# How the noise is measured.

# Judgement: the noise is measured in runs of this many samples, short enough to fall between moves.
_NOISE_RUN_SAMPLES = 10
# Judgement: the quantile of those runs that is taken as the noise, for numbers and for pictures.
# The louder runs hold signal too.
_NUMBER_NOISE_QUANTILE = 0.5
_PICTURE_NOISE_QUANTILE = 0.2
# Judgement: a picture's components share one scale, the median noise of this many leading ones.
_PICTURE_NOISE_COMPONENTS = 4
# Mathematics: the second difference of white noise has this many times its variance (1 + 4 + 1).
_SECOND_DIFFERENCE_GAIN = 6
# Mathematics: rounding adds a variance of the step squared, over this number.
_ROUNDING_VARIANCE_DIVISOR = 12
# Judgement: the least noise that is believed, as a share of the widest column's range. Without it,
# a column that has no noise would outweigh all others.
_MIN_NOISE_SHARE = 1e-5

# Which components are kept.

# Judgement: the most components of numbers and of pictures. The time of every fit grows with them.
_MAX_NUMBER_COMPONENTS = 8
_MAX_PICTURE_COMPONENTS = 16
# Judgement: a component is kept if this quantile of its distance from its median exceeds this many
# noise units. So brief taps count, and a lone spike does not.
_VISIBLE_QUANTILE = 0.998
_VISIBLE_NOISE_UNITS = 8.0
# Judgement: the iterative solver is used where both sides of the table exceed this many times the
# components wanted. For a smaller table, finding all components is quick enough.
_ITERATIVE_SOLVER_RATIO = 8
# Judgement: that solver's relative tolerance. Only roughly the right directions are needed.
_ITERATIVE_SOLVER_TOLERANCE = 1e-3

# Whether a channel moved enough. A single short move could match anything.

# Judgement: speed is taken over steps of this many seconds.
_SPEED_STEP_S = 0.05
# Judgement: a step is movement if it exceeds both this share of the largest step and this many
# noise units.
_MOVING_SHARE = 0.01
_MOVING_NOISE_UNITS = 4.0
# Judgement: a channel must move for longer than this many seconds, or start this many times.
_MIN_MOVING_S = 2
_MIN_MOVES = 3

# How far the things in a camera's view have travelled.

# Judgement: this quantile of the tracked points' steps stands for the fastest thing in view. The
# largest step could be that of a point that slipped.
_FASTEST_POINTS_QUANTILE = 0.9
# Judgement: the noise of a tracked step, in pixels, which turns steps into noise units.
_STEP_NOISE_PX = 0.02


@dataclass(frozen=True, eq=False)
class ChannelSignals:
    """What one channel sensed. It has at least one of motion, load and sound.

    Attributes:
        name: The channel's name.
        kind: The channel's kind.
        part: What the table of kinds says of that kind's part in measuring latency.
        motion: Where something was, in noise units.
        load: How hard something was pressed, in noise units. A joint state may have both a motion
            and a load, which is its effort.
        sound: A microphone's loudness, in one column.
        point_steps: For a camera, (N, 2 P) how many pixels each of P tracked points moved since
            the frame before. It is NaN where a point is missing.
    """

    name: str
    kind: Kind
    part: LatencyPart
    motion: Series | None = None
    load: Series | None = None
    sound: Series | None = None
    point_steps: Series | None = None

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]

    @property
    def is_load_sensor(self) -> bool:
        """Whether its numbers tell nothing but a load, as those of a wrench or an IMU do."""
        return bool(self.part.load) and not self.part.motion and not self.spec.is_image

    @property
    def contact_load(self) -> Series | None:
        """Its load, if a contact causes that. An IMU's load is only its own acceleration."""
        return self.load if self.spec.is_touch or self.part.motion else None

    @property
    def all_series(self) -> list[Series]:
        """Those of its motion, load and sound that it has, in that order."""
        return [series for series in (self.motion, self.load, self.sound) if series]

    @cached_property
    def paths(self) -> list[Series]:
        """The series that stop changing when the thing that it watches stops.

        For an arm that is its motion. For a camera it is how far the picture has changed in all,
        and how far the tracked points have travelled, which the lighting does not affect.
        """
        if self.motion is None:
            return []
        paths = [_picture_travel(self.motion) if self.spec.is_image else self.motion]
        if self.point_steps:
            paths.append(_point_travel(self.point_steps))
        return paths


@dataclass(frozen=True, eq=False)
class Trace:
    """A channel's main component as one line for a plot, at the times that the blocks gave it.

    Attributes:
        quantity: "motion", "load" or "sound".
        time_ns: (N,) rising. Stretches of a long recording are left out.
        values: (N,) 0 at the start of the recording, and 1 where they are furthest from that.
    """

    quantity: str
    time_ns: Times
    values: Floats


def extract_signals(name: str, kind: Kind, excerpt: Excerpt) -> ChannelSignals | str:
    """Extract what one channel of an excerpt sensed.

    Returns:
        The channel's signals. If it has none that could be timed, the reason instead, as a clause
        that may follow the channel's name and a colon.
    """
    if name not in excerpt.samples:
        return "it has no messages"
    samples = excerpt.samples[name]
    times_s = excerpt.seconds[name]
    if not np.isfinite(times_s).any():
        return "its stamps are many seconds from the other channels'; it may need 'clock: device'"
    spec = KINDS[kind]
    part = spec.latency
    if part is None:
        return "it is derived from other channels, and senses nothing itself"
    usable_times_s, usable_values = usable_samples(times_s, samples.values)
    if len(usable_times_s) < _MIN_SAMPLES:
        return "it has too few valid samples"
    if not np.ptp(usable_values, axis=0).any():
        return "its values are constant"
    if spec.is_sound:
        return ChannelSignals(name, kind, part, sound=Series(usable_times_s, usable_values))

    motion = principal_components(times_s, _columns_of(samples, part.motion), spec.is_image)
    load = principal_components(times_s, _columns_of(samples, part.load), spec.is_image)
    if not (motion or load):
        return "it shows nothing but noise"
    if motion and not spec.is_image and not _moved_enough(motion):
        if not load:
            return "it moved too seldom"
        motion = None
    point_steps = _point_steps(times_s, samples)
    return ChannelSignals(name, kind, part, motion, load, point_steps=point_steps)


def trace_of(signals: ChannelSignals, excerpt: Excerpt) -> Trace:
    """Return the line that shows a channel in a plot: its motion, or else its load or sound."""
    if signals.motion:
        quantity = "motion"
    elif signals.load:
        quantity = "load"
    else:
        quantity = "sound"
    series = signals.all_series[0]
    values = series.values[:, 0] - series.rest[0]
    peak = values[np.abs(values).argmax()] or 1.0
    return Trace(quantity, excerpt.to_rig_time(series.times_s), values / peak)


def usable_samples(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Drop the columns that are often missing, and then the rows that still lack a value.

    Args:
        times_s: (N,) in any order. A row whose time is NaN, or repeats another's, is dropped.
        values: (N, K). NaN and absurdly large numbers count as missing.

    Returns:
        (M,) rising times, and (M, J) values of which none is missing.
    """
    is_valid = (np.abs(values) < _ABSURD_VALUE) & np.isfinite(times_s)[:, None]
    if not is_valid.any():
        return times_s[:0], values[:0]
    fullest_column = is_valid.sum(axis=0).argmax()
    filled_shares = is_valid[is_valid[:, fullest_column]].mean(axis=0)
    columns = filled_shares > _MIN_FILLED_SHARE
    rows = np.flatnonzero(is_valid[:, columns].all(axis=1))
    _, in_order = np.unique(times_s[rows], return_index=True)
    rows = rows[in_order]
    return times_s[rows], values[rows][:, columns]


def principal_components(times_s: Floats, values: Floats, is_image: bool = False) -> Series | None:
    """Reduce columns to the principal components that stand out of the noise.

    Args:
        times_s: (N,) as for ``usable_samples``.
        values: (N, K) in any units.
        is_image: Whether the columns are a thumbnail's cells. Those share one unit, so they are
            not scaled one by one.

    Returns:
        The components in noise units, the largest first. None if none stands out.
    """
    times_s, values = usable_samples(times_s, values)
    if len(times_s) < _MIN_SAMPLES or not np.ptp(values, axis=0).any():
        return None
    values = values - np.median(values, axis=0)
    if is_image:
        components = _project_on_main_axes(values, _MAX_PICTURE_COMPONENTS)
        noise = _noise(components, _PICTURE_NOISE_QUANTILE)
        components /= np.median(noise[:_PICTURE_NOISE_COMPONENTS])
    else:
        noise = _noise(values, _NUMBER_NOISE_QUANTILE)
        components = _project_on_main_axes(values / noise, _MAX_NUMBER_COMPONENTS)
    distances = np.abs(components - np.median(components, axis=0))
    is_visible = np.quantile(distances, _VISIBLE_QUANTILE, axis=0) > _VISIBLE_NOISE_UNITS
    return Series(times_s, components[:, is_visible]) if is_visible.any() else None


def _columns_of(samples: Samples, groups: tuple[str, ...]) -> Floats:
    """Return the (N, K) columns of some groups. A quaternion keeps its sign from row to row."""
    parts = [samples.values[:, :0]]
    for group in groups:
        values = samples.field(group)
        if group == "orientation":
            has_flipped = np.sum(values * np.roll(values, 1, axis=0), axis=1) < 0
            values = values * (-1.0) ** np.cumsum(has_flipped)[:, None]
        parts.append(values)
    return np.hstack(parts)


def _noise(values: Floats, quantile: float) -> Floats:
    """Return the (K,) standard deviations of the noise in (N, K) values.

    Second differences remove a smooth signal and keep the noise. A column that stands still
    between the steps of its converter has none of those, and gets the noise of rounding instead.
    """
    bends = np.diff(values, 2, axis=0)
    whole_runs = bends[: len(bends) // _NOISE_RUN_SAMPLES * _NOISE_RUN_SAMPLES]
    run_powers = np.square(whole_runs).reshape(-1, _NOISE_RUN_SAMPLES, values.shape[1]).mean(axis=1)
    measured = np.sqrt(np.quantile(run_powers, quantile, axis=0) / _SECOND_DIFFERENCE_GAIN)

    changes = np.abs(np.diff(values, axis=0))
    ranges = np.ptp(values, axis=0)
    smallest_change = np.minimum(np.where(changes > 0, changes, np.inf).min(axis=0), ranges)
    rounding = smallest_change / np.sqrt(_ROUNDING_VARIANCE_DIVISOR)
    floor = np.maximum(rounding, _MIN_NOISE_SHARE * ranges.max())
    return np.asarray(np.maximum(measured, floor))


def _project_on_main_axes(values: Floats, count: int) -> Floats:
    """Return (N, at most ``count``) coordinates along the directions of greatest variance."""
    centred = values - values.mean(axis=0)
    if min(values.shape) > _ITERATIVE_SOLVER_RATIO * count:
        # The solver's own starting vector is random. A fixed one makes the result repeatable.
        start = np.cos(np.arange(min(values.shape)))
        axes = svds(centred, count, v0=start, tol=_ITERATIVE_SOLVER_TOLERANCE)[2].T
    else:
        axes = np.linalg.eigh(centred.T @ centred)[1]
    largest_first = axes[:, ::-1]
    return np.asarray(values @ largest_first[:, :count])


def _moved_enough(motion: Series) -> bool:
    """Return whether a motion lasts long enough, or starts often enough, to be timed."""
    times_s = np.arange(motion.times_s[0], motion.times_s[-1], _SPEED_STEP_S)
    path = motion.smoothed(_SPEED_STEP_S / 2).at(times_s)
    speed = np.nan_to_num(np.linalg.norm(np.diff(path, axis=0), axis=1))
    is_moving = speed > max(_MOVING_SHARE * speed.max(initial=0), _MOVING_NOISE_UNITS)
    moving_s = np.count_nonzero(is_moving) * _SPEED_STEP_S
    starts = np.count_nonzero(is_moving[1:] & ~is_moving[:-1])
    return bool(moving_s > _MIN_MOVING_S or starts >= _MIN_MOVES)


def _point_steps(times_s: Floats, samples: Samples) -> Series | None:
    """Return the tracked points' steps in the frames that were decoded, if points were tracked."""
    steps = samples.field("step")
    if not steps.size:
        return None
    rows = np.isfinite(times_s) & np.isfinite(samples.values[:, 0])
    return Series(times_s[rows], steps[rows])


def _picture_travel(picture: Series) -> Series:
    """Sum a picture's changes from frame to frame. The sum grows as the things in view move."""
    changes = np.diff(picture.values, axis=0, prepend=picture.values[:1])
    return Series(picture.times_s, np.cumsum(np.linalg.norm(changes, axis=1))[:, None])


def _point_travel(point_steps: Series) -> Series:
    """Sum the steps of the fastest tracked points from frame to frame, in noise units."""
    times_s, rows = np.unique(point_steps.times_s, return_index=True)
    lengths_px = np.hypot(point_steps.values[rows, 0::2], point_steps.values[rows, 1::2])
    lengths_px[np.isnan(lengths_px).all(axis=1)] = 0
    fastest_px = np.nanquantile(lengths_px, _FASTEST_POINTS_QUANTILE, axis=1)
    return Series(times_s, np.cumsum(fastest_px)[:, None] / _STEP_NOISE_PX)
