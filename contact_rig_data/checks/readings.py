"""Samples of any kind as a table of numbers, and the one line that stands for it in a plot."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.angles import AngleUnwrapper
from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.messages.sound import Sound
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Samples
from contact_rig_data.checks.track import ImageForm

_THUMBNAIL = (32, 24)
_SOUND_COLUMNS = ("audio.peak", "audio.mean", "audio.rms")
_IMAGE_COLUMNS = ("image.checksum",)
# In place of an image's form.
_UNSUPPORTED = -1
_DAMAGED = -2


@dataclass(frozen=True, eq=False)
class Readings:
    """Equal rows of ``values`` mean equal samples. ``step`` is None where they give it.

    ``form`` is for images: each one's index in ``Reader.forms``, or -1 if it cannot be read.
    """

    values: Floats
    columns: tuple[str, ...]
    damaged: Mask
    level: Floats
    step: Floats | None = None
    form: NDArray[np.int32] | None = None


class Reader:
    """Reads one channel's blocks in order. ``unreadable`` tells why images cannot be opened."""

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self.measure = spec.level_label
        self._origin: dict[str, float] = {}
        self._first: NDArray[Any] | None = None
        self._previous: NDArray[Any] | None = None
        self._unwrapper = AngleUnwrapper(spec)
        self.unreadable = ""
        self.forms: dict[ImageForm, int] = {}

    def read(self, samples: Samples) -> Readings:
        """One row for each sample."""
        if self._spec.is_image:
            rows = np.array([self._picture(picture) for picture in samples.payloads])
            form = rows[:, 3].astype(np.int32)
            return Readings(
                values=rows[:, :1],
                columns=_IMAGE_COLUMNS,
                damaged=form == _DAMAGED,
                level=rows[:, 1],
                step=rows[:, 2],
                form=np.maximum(form, _UNSUPPORTED),
            )
        if self._spec.is_sound:
            rows = np.array([_sound(sound) for sound in samples.payloads])
            empty = np.array([not sound.values.size for sound in samples.payloads])
            return Readings(rows, _SOUND_COLUMNS, empty, rows[:, 0])
        values = np.where(np.isfinite(samples.values), samples.values, np.nan)
        damaged = (samples.stamp_ns == 0) & np.isnan(samples.values).all(axis=1)
        level = self._distance(self._unwrapper.push(values, samples.columns), samples.columns)
        return Readings(values, samples.columns, damaged, level)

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

    def _picture(self, picture: Picture) -> tuple[float, float, float, int]:
        """Its checksum, its level, its distance from the picture before, and its form."""
        try:
            pixels = picture.pixels()
            form = _form_of(pixels, is_depth=self._spec.quantity == "depth")
        except MalformedError:
            return np.nan, np.nan, np.nan, _DAMAGED
        except ChannelError as error:
            self.unreadable = self.unreadable or str(error)
            return np.nan, np.nan, np.nan, _UNSUPPORTED
        small = _thumbnail(pixels)
        first = self._first = small if self._first is None else self._first
        step = _rms(small - (small if self._previous is None else self._previous))
        self._previous = small
        level = _rms(small - first) if self._spec.is_touch else step
        index = self.forms.setdefault(form, len(self.forms))
        return zlib.crc32(np.ascontiguousarray(pixels).data), level, step, index


def _form_of(pixels: NDArray[Any], is_depth: bool) -> ImageForm:
    """Encodings that give the same picture in a dataset have the same form."""
    if not pixels.size:
        raise MalformedError("The image is empty.")
    height, width = pixels.shape[:2]
    if is_depth:
        if pixels.ndim != 2 or pixels.dtype.kind == "i":
            raise ChannelError("a depth image has one plane of unsigned integers or floats.")
        return ImageForm(
            height, width, "float depth" if pixels.dtype.kind == "f" else "integer depth"
        )
    if pixels.dtype.kind != "u" or pixels.shape[2:] not in ((), (3,)):
        raise ChannelError("they are neither grey nor colour, so their kind is depth or tactile.")
    return ImageForm(height, width, "grey" if pixels.ndim == 2 else "colour")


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
