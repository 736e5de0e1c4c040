"""Samples of any kind as a table of numbers, and the one line that stands for it in a plot."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.messages.sound import Sound
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Samples

_THUMBNAIL = (32, 24)
_SOUND_COLUMNS = ("audio.peak", "audio.mean", "audio.rms")
_IMAGE_COLUMNS = ("image.checksum",)


@dataclass(frozen=True, eq=False)
class Readings:
    """Equal rows of ``values`` mean equal samples. ``step`` is None where they give it."""

    values: Floats
    columns: tuple[str, ...]
    damaged: Mask
    level: Floats
    step: Floats | None = None


class Reader:
    """Reads one channel's blocks in order. ``unreadable`` tells why images cannot be opened."""

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self.measure = spec.level_label
        self._origin: dict[str, float] = {}
        self._first: NDArray[Any] | None = None
        self._previous: NDArray[Any] | None = None
        self.unreadable = ""

    def read(self, samples: Samples) -> Readings:
        """One row for each sample."""
        if self._spec.is_image:
            rows = np.array([self._picture(picture) for picture in samples.payloads])
            damaged = np.isnan(rows[:, 0]) & (not self.unreadable)
            return Readings(rows[:, :1], _IMAGE_COLUMNS, damaged, rows[:, 1], rows[:, 2])
        if self._spec.is_sound:
            rows = np.array([_sound(sound) for sound in samples.payloads])
            empty = np.array([not sound.values.size for sound in samples.payloads])
            return Readings(rows, _SOUND_COLUMNS, empty, rows[:, 0])
        values = np.where(np.isfinite(samples.values), samples.values, np.nan)
        damaged = (samples.stamp_ns == 0) & np.isnan(samples.values).all(axis=1)
        return Readings(values, samples.columns, damaged, self._distance(values, samples.columns))

    def _distance(self, values: Floats, columns: tuple[str, ...]) -> Floats:
        """How far each sample is from the channel's first."""
        groups = self._spec.level
        chosen = [i for i, name in enumerate(columns) if name.partition(".")[0] in groups]
        chosen = chosen or list(range(len(columns)))
        for i in chosen:
            if columns[i] not in self._origin and len(known := values[~np.isnan(values[:, i]), i]):
                self._origin[columns[i]] = known[0]
        change = values[:, chosen] - [self._origin.get(columns[i], np.nan) for i in chosen]
        return np.where(np.isnan(change).all(axis=1), np.nan, norm(change))

    def _picture(self, picture: Picture) -> tuple[float, float, float]:
        """Its checksum, its level, and its distance from the picture before."""
        try:
            pixels = picture.pixels()
            if not pixels.size:
                raise MalformedError("The image is empty.")
        except ChannelError as error:
            if not isinstance(error, MalformedError):
                self.unreadable = str(error)
            return np.nan, np.nan, np.nan
        small = _thumbnail(pixels)
        first = self._first = small if self._first is None else self._first
        step = _rms(small - (small if self._previous is None else self._previous))
        self._previous = small
        level = _rms(small - first) if self._spec.is_touch else step
        return zlib.crc32(np.ascontiguousarray(pixels).data), level, step


def norm(rows: Floats) -> Floats:
    """The length of each row, without its NaN."""
    return np.asarray(np.sqrt(np.nansum(np.square(rows), axis=1)))


def _rms(values: NDArray[Any]) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def _thumbnail(pixels: NDArray[Any]) -> NDArray[np.float32]:
    from PIL import Image  # Slow to import, and many rigs have no camera.

    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((), (3,)):
        plane = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
        pixels = np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0)
    small = np.asarray(Image.fromarray(pixels).resize(_THUMBNAIL, Image.Resampling.BOX), np.float32)
    return small.reshape(*small.shape[:2], -1)


def _sound(sound: Sound) -> tuple[float, float, float]:
    wave = sound.values
    if not wave.size:
        return np.nan, np.nan, np.nan
    return float(np.abs(wave).max()), float(wave.mean()), _rms(wave)
