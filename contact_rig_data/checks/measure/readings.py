"""Turns samples of any kind into rows of numbers, so that one scanner serves all kinds.

Equal rows mean equal samples. Numbers stay as they are. An image becomes the checksum of its
pixels, and a block of sound its peak, mean and RMS.

Each sample also gets a *level*, the one number that the report plots:

    numbers         The distance from the channel's first sample.
    sound           The peak.
    tactile image   The RMS difference from the first frame.
    other images    The RMS difference from the frame before.
"""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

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

# Frames are compared at this width and height in pixels, which is cheap. Chosen by judgement.
_THUMBNAIL_SIZE = (32, 24)

_SOUND_COLUMNS = ("audio.peak", "audio.mean", "audio.rms")
_IMAGE_COLUMNS = ("image.checksum",)


@dataclass(frozen=True, eq=False)
class BlockReadings:
    """A block of N samples as numbers.

    Attributes:
        values: (N, K) with NaN for whatever is not finite.
        columns: The names of the K columns.
        is_damaged: (N,) which samples cannot be decoded.
        level: (N,) each sample's level.
        step: For images, (N,) the RMS difference from the frame before.
        form_index: For images, (N,) each frame's index in ``ReadingTaker.forms``, or -1 if it is
            damaged or unsupported.
    """

    values: Floats
    columns: tuple[str, ...]
    is_damaged: Mask
    level: Floats
    step: Floats | None = None
    form_index: NDArray[np.int32] | None = None


class _FrameReading(NamedTuple):
    """One image's part of ``BlockReadings``. The defaults are for one that cannot be read."""

    checksum: float = np.nan
    level: float = np.nan
    step: float = np.nan
    form_index: int = -1
    is_damaged: bool = False


class ReadingTaker:
    """Takes one channel's blocks in order, and gives the readings of each.

    Attributes:
        forms: The index of each form that its images have had so far.
        unsupported: Why its first unsupported image cannot be opened, or an empty string.
    """

    def __init__(self, spec: KindSpec) -> None:
        self._spec = spec
        self._unwrapper = AngleUnwrapper(spec)
        self._first_values: dict[str, float] = {}
        self._first_thumbnail: NDArray[np.float32] | None = None
        self._last_thumbnail: NDArray[np.float32] | None = None
        self.forms: dict[ImageForm, int] = {}
        self.unsupported = ""

    def read(self, samples: Samples) -> BlockReadings:
        """Return the readings of the next block, which is not empty."""
        if self._spec.is_image:
            return self._read_images(samples)
        if self._spec.is_sound:
            return _read_sounds(samples)
        values = np.where(np.isfinite(samples.values), samples.values, np.nan)
        # The decoder gives a damaged message no stamp and no value.
        is_damaged = (samples.stamp_ns == 0) & np.isnan(samples.values).all(axis=1)
        unwrapped = self._unwrapper.push(values, samples.columns)
        level = self._distance_from_first(unwrapped, samples.columns)
        return BlockReadings(values, samples.columns, is_damaged, level)

    def _distance_from_first(self, values: Floats, columns: tuple[str, ...]) -> Floats:
        """Return (N,) each sample's distance from the first, in the columns of the kind's level."""
        groups = self._spec.level
        chosen = [i for i, name in enumerate(columns) if name.partition(".")[0] in groups]
        if not chosen:
            chosen = list(range(len(columns)))
        for i in chosen:
            if columns[i] not in self._first_values:
                known = values[~np.isnan(values[:, i]), i]
                if len(known):
                    self._first_values[columns[i]] = known[0]
        change = values[:, chosen] - [self._first_values.get(columns[i], np.nan) for i in chosen]
        return np.where(np.isnan(change).all(axis=1), np.nan, row_norms(change))

    def _read_images(self, samples: Samples) -> BlockReadings:
        frames = [self._read_frame(picture) for picture in samples.payloads]
        return BlockReadings(
            values=np.array([[frame.checksum] for frame in frames], np.float64),
            columns=_IMAGE_COLUMNS,
            is_damaged=np.array([frame.is_damaged for frame in frames]),
            level=np.array([frame.level for frame in frames]),
            step=np.array([frame.step for frame in frames]),
            form_index=np.array([frame.form_index for frame in frames], np.int32),
        )

    def _read_frame(self, picture: Picture) -> _FrameReading:
        try:
            pixels = picture.pixels()
            form = _form_of(pixels, is_depth=self._spec.quantity == "depth")
        except MalformedError:
            return _FrameReading(is_damaged=True)
        except ChannelError as error:
            self.unsupported = self.unsupported or str(error)
            return _FrameReading()
        thumbnail = _thumbnail(pixels)
        if self._first_thumbnail is None:
            self._first_thumbnail = thumbnail
        before = thumbnail if self._last_thumbnail is None else self._last_thumbnail
        self._last_thumbnail = thumbnail
        step = _rms(thumbnail - before)
        return _FrameReading(
            checksum=zlib.crc32(np.ascontiguousarray(pixels).data),
            level=_rms(thumbnail - self._first_thumbnail) if self._spec.is_touch else step,
            step=step,
            form_index=self.forms.setdefault(form, len(self.forms)),
        )


def row_norms(rows: Floats) -> Floats:
    """Return (N,) the Euclidean length of each of (N, K) rows, leaving out NaN."""
    return np.asarray(np.sqrt(np.nansum(np.square(rows), axis=1)))


def _form_of(pixels: NDArray[Any], is_depth: bool) -> ImageForm:
    """Return an image's form. Encodings that give the same picture in a dataset share one.

    Raises:
        MalformedError: The image is empty.
        ChannelError: Its pixels do not suit the channel's kind.
    """
    if not pixels.size:
        raise MalformedError("The image is empty.")
    height, width = pixels.shape[:2]
    if is_depth:
        if pixels.ndim != 2 or pixels.dtype.kind == "i":
            raise ChannelError("a depth image has one plane of unsigned integers or floats.")
        content = "float depth" if pixels.dtype.kind == "f" else "integer depth"
    else:
        if pixels.dtype.kind != "u" or not _has_one_or_three_planes(pixels):
            raise ChannelError(
                "they are neither grey nor colour, so their kind is depth or tactile."
            )
        content = "grey" if pixels.ndim == 2 else "colour"
    return ImageForm(height, width, content)


def _has_one_or_three_planes(pixels: NDArray[Any]) -> bool:
    return pixels.shape[2:] in ((), (3,))


def _thumbnail(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Return a small copy of an image, as (height, width, 1 or 3)."""
    from PIL import Image  # Slow to import, and many rigs have no camera.

    if pixels.dtype != np.uint8 or not _has_one_or_three_planes(pixels):
        plane = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
        pixels = np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0)
    resized = Image.fromarray(pixels).resize(_THUMBNAIL_SIZE, Image.Resampling.BOX)
    small = np.asarray(resized, np.float32)
    return small.reshape(*small.shape[:2], -1)


def _read_sounds(samples: Samples) -> BlockReadings:
    values = np.array([_peak_mean_and_rms(sound) for sound in samples.payloads])
    is_empty = np.array([not sound.values.size for sound in samples.payloads])
    return BlockReadings(values, _SOUND_COLUMNS, is_damaged=is_empty, level=values[:, 0])


def _peak_mean_and_rms(sound: Sound) -> tuple[float, float, float]:
    wave = sound.values
    if not wave.size:
        return np.nan, np.nan, np.nan
    return float(np.abs(wave).max()), float(wave.mean()), _rms(wave)


def _rms(values: NDArray[Any]) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))
