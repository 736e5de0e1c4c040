"""Whether a dataset's images are the bag's, in the right frames, allowing for a lossy codec."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.messages.picture import Picture
from contact_rig.samples import Mask
from contact_rig_data.export.format import VerificationError
from contact_rig_data.export.layout import Feature
from contact_rig_data.export.pictures import decoded

# Pictures are compared by the averages of squares of this many pixels a side, which codecs keep.
_BLOCK_PIXELS = 8
# A mean difference of this many levels of 255 is more than a codec causes.
_WRONG_LEVELS = 16.0
# One of this many levels is more than rounding causes, so it can tell two frames apart.
_TELLING_LEVELS = 1.0
# Pictures recorded with up to this many pixels are so quick to decode that all are compared.
_SMALL_PIXELS = 160 * 120
# Of the others, the first two in this many frames are compared, and the last of the episode.
_STRIDE_FRAMES = 30

Thumbnail = NDArray[np.float32]


class _Compared(NamedTuple):
    """One frame, as the dataset has it and as the bag has it."""

    found: Thumbnail
    wanted: Thumbnail


class Likeness:
    """Compares the images of one channel with the bag's, through one episode.

    Attributes:
        repeated: How many frames have the image of the frame before.
        distinct: How many images are in some frame.
    """

    def __init__(self, feature: Feature, length: int) -> None:
        small = feature.shape[0] * feature.shape[1] <= _SMALL_PIXELS and not feature.resized
        self._feature = feature
        self._length = length
        self._stride = 1 if small else _STRIDE_FRAMES
        self._frame = -1
        self._picture: Picture | None = None
        self._previous: _Compared | None = None
        self.repeated = 0
        self.distinct = 0

    def compare(
        self, found: Any, found_valid: Mask, pictures: Sequence[Picture | None], valid: Mask
    ) -> Mask:
        """Check the next frames, and return ``valid`` without those whose image is damaged.

        ``found`` and ``found_valid`` are the dataset's; ``pictures`` and ``valid`` are the bag's.
        """
        valid = valid.copy()
        for row, picture in enumerate(pictures):
            self._count(picture)
            previous = self._previous
            self._previous = None
            probed = self._frame % self._stride < 2 or self._frame == self._length - 1
            if valid[row] and (probed or not found_valid[row]):
                pixels = decoded(picture, self._feature)
                valid[row] = pixels is not None
                if pixels is not None:
                    self._judge(found[row], pixels, previous)
        return valid

    def _count(self, picture: Picture | None) -> None:
        self._frame += 1
        if picture is not None and picture is self._picture:
            self.repeated += 1
        elif picture is not None:
            self.distinct += 1
        self._picture = picture

    def _judge(self, found: Any, wanted: Any, previous: _Compared | None) -> None:
        where = f"{self._feature.name} in frame {self._frame}"
        if found.shape != wanted.shape:
            raise VerificationError(f"{where} has the shape {found.shape}")
        if self._feature.role == "depth":
            if not np.array_equal(found, wanted, equal_nan=True):
                raise VerificationError(f"{where} is not the bag's depth image")
            return
        current = _Compared(_thumbnail(found), _thumbnail(wanted))
        self._previous = current
        if previous and (_is_shifted(current, previous) or _is_shifted(previous, current)):
            raise VerificationError(f"{where} is out of step with the other features")
        if _distance(*current) > _WRONG_LEVELS:
            raise VerificationError(f"{where} is not the bag's image")


def look_alike(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    """Whether two RGB pictures have one size, and differ by no more than a codec causes."""
    if one.shape != other.shape:
        return False
    return _distance(_thumbnail(one), _thumbnail(other)) <= _WRONG_LEVELS


def _thumbnail(pixels: NDArray[np.uint8]) -> Thumbnail:
    return np.asarray(Image.fromarray(pixels).reduce(_BLOCK_PIXELS), np.float32)


def _distance(one: Thumbnail, other: Thumbnail) -> float:
    return float(np.abs(one - other).mean())


def _is_shifted(frame: _Compared, neighbour: _Compared) -> bool:
    """Whether a frame is plainly more like its neighbour's image than like its own."""
    from_neighbour = _distance(frame.found, neighbour.wanted)
    return _distance(*frame) > 2 * from_neighbour + _TELLING_LEVELS
