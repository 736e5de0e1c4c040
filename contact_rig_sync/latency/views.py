"""What a channel saw: motion, load or sound, with the constant and the noisy parts left out."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds

from contact_rig.rig import KINDS, Kind, KindSpec
from contact_rig.rig.kind_spec import LatencyPart
from contact_rig.samples import Floats, Samples
from contact_rig_sync.latency.series import Series

_ABSURD = 1e30  # No sensor reads this. Damaged bytes do, and overflow when squared.
_MIN_SAMPLES = 20
_BOUT_S = 0.05
_COMPONENTS = 8
_PICTURE_COMPONENTS = 16
_VISIBLE = 8.0  # How many times its noise a component must stray from its median.
_RESOLUTION = 1e-5  # The least noise that is believed, as a share of the widest range.


@dataclass(frozen=True, eq=False)
class View:
    """One channel. A joint state may hold both motion and load, which is its effort.

    Attributes:
        part: What the table of kinds says of its part in measuring latency.
        steps: For a camera, how far each tracked point moved since the frame before, in pixels.
    """

    name: str
    kind: Kind
    part: LatencyPart
    motion: Series | None = None
    load: Series | None = None
    sound: Series | None = None
    steps: Series | None = None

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
    def series(self) -> list[Series]:
        """What it has."""
        return [part for part in (self.motion, self.load, self.sound) if part]


def view_of(name: str, kind: Kind, samples: Samples, seconds: Floats) -> View | str:
    """The channel's view, or the reason why it has none."""
    if not np.isfinite(seconds).any():
        return "its stamps are many seconds from the other channels'; it may need 'clock: device'"
    spec = KINDS[kind]
    part = spec.latency
    if part is None:
        return "it is derived from other channels, and senses nothing itself"
    times, values = usable(seconds, samples.values)
    if len(times) < _MIN_SAMPLES:
        return "it has too few valid samples"
    if not np.ptp(values, axis=0).any():
        return "its values are constant"
    if spec.is_sound:
        return View(name, kind, part, sound=Series(times, values))
    motion = components(seconds, _columns(samples, part.motion), spec.is_image)
    load = components(seconds, _columns(samples, part.load), spec.is_image)
    if not (motion or load):
        return "it shows nothing but noise"
    if motion and not spec.is_image and not _moved_enough(motion):
        if not load:
            return "it moved too seldom"
        motion = None
    return View(name, kind, part, motion, load, steps=_steps(seconds, samples))


def _moved_enough(motion: Series) -> bool:
    """Whether it moved three times or for two seconds. One move could match anything."""
    path = motion.curve(_BOUT_S / 2).at(np.arange(motion.times[0], motion.times[-1], _BOUT_S))
    speed = np.nan_to_num(np.linalg.norm(np.diff(path, axis=0), axis=1))
    moving = speed > max(0.01 * speed.max(initial=0), _VISIBLE / 2)
    return bool(moving.sum() * _BOUT_S > 2 or np.count_nonzero(moving[1:] > moving[:-1]) >= 3)


def _steps(seconds: Floats, samples: Samples) -> Series | None:
    steps = samples.field("step")
    if not steps.size:
        return None
    rows = np.isfinite(seconds) & np.isfinite(samples.values[:, 0])
    return Series(seconds[rows], steps[rows])


def _columns(samples: Samples, groups: tuple[str, ...]) -> Floats:
    """(N, K) the columns of some groups. A quaternion keeps its sign from row to row."""
    parts = [samples.values[:, :0]]
    for group in groups:
        values = samples.field(group)
        if group == "orientation":
            flips = np.cumsum(np.sum(values * np.roll(values, 1, axis=0), axis=1) < 0)
            values = values * (-1.0) ** flips[:, None]
        parts.append(values)
    return np.hstack(parts)


def usable(seconds: Floats, values: Floats) -> tuple[Floats, Floats]:
    """In order of time, the rows of the fullest column, and the columns that those rows fill."""
    valid = (np.abs(values) < _ABSURD) & np.isfinite(seconds)[:, None]
    if not valid.any():
        return seconds[:0], values[:0]
    columns = valid[valid[:, valid.sum(axis=0).argmax()]].mean(axis=0) > 0.9
    rows = np.flatnonzero(valid[:, columns].all(axis=1))
    rows = rows[np.unique(seconds[rows], return_index=True)[1]]
    return seconds[rows], values[rows][:, columns]


def components(seconds: Floats, columns: Floats, is_image: bool = False) -> Series | None:
    """The principal components that stand out of the noise, in its units; None if none does."""
    times, values = usable(seconds, columns)
    if len(times) < _MIN_SAMPLES or not np.ptp(values, axis=0).any():
        return None
    values = values - np.median(values, axis=0)
    if is_image:
        values = _principal(values, _PICTURE_COMPONENTS)
        values /= np.median(_noise(values, quiet=0.2)[:4])
    else:
        values = _principal(values / _noise(values, quiet=0.5), _COMPONENTS)
    visible = np.quantile(np.abs(values - np.median(values, axis=0)), 0.998, axis=0) > _VISIBLE
    return Series(times, values[:, visible]) if visible.any() else None


def _noise(values: Floats, quiet: float) -> Floats:
    """(K,) noise, from second differences in the quieter runs of ten samples."""
    bends = np.diff(values, 2, axis=0)
    runs = np.square(bends[: len(bends) // 10 * 10]).reshape(-1, 10, values.shape[1]).mean(axis=1)
    steps = np.abs(np.diff(values, axis=0))
    ranges = np.ptp(values, axis=0)
    quantum = np.minimum(np.where(steps > 0, steps, np.inf).min(axis=0), ranges)
    floor = np.maximum(quantum / np.sqrt(12), _RESOLUTION * ranges.max())
    return np.asarray(np.maximum(np.sqrt(np.quantile(runs, quiet, axis=0) / 6), floor))


def _principal(values: Floats, count: int) -> Floats:
    """(N, at most ``count``) coordinates along the directions of greatest variance."""
    centred = values - values.mean(axis=0)
    if min(values.shape) > 8 * count:
        axes = svds(centred, count, v0=np.cos(np.arange(min(values.shape))), tol=1e-3)[2].T
    else:
        axes = np.linalg.eigh(centred.T @ centred)[1]
    return np.asarray(values @ axes[:, ::-1][:, :count])
