"""Image messages to the pixels that a dataset holds, and that a policy is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.samples import Mask
from contact_rig_data.export.format import Chunk, ExportError
from contact_rig_data.export.layout import Feature, Layout, valid_name

# The distances that are white and nearly black in a view of depth. They span what cameras on a
# wrist and beside a table measure. They are fixed, so that a grey means the same in every dataset.
NEAREST_MM = 70
FARTHEST_MM = 7000
_LARGEST_MM = np.iinfo(np.uint16).max


def pixels_of(picture: Picture, is_depth: bool) -> NDArray[Any]:
    """(height, width, 3) uint8 in RGB, or (height, width, 1) depth as uint16 or float32."""
    pixels = picture.pixels()
    if not pixels.size:
        raise MalformedError("An image has no pixels.")
    if is_depth:
        if pixels.ndim != 2 or pixels.dtype.kind == "i":
            raise ChannelError("a depth image has one plane of unsigned integers or floats.")
        dtype = np.float32 if pixels.dtype.kind == "f" else np.uint16
        return pixels.astype(dtype, copy=False)[..., None]
    if pixels.dtype.kind != "u" or pixels.shape[2:] not in ((), (3,)):
        raise ChannelError(
            "its images are neither grey nor colour. Give it the kind depth or tactile."
        )
    pixels = (pixels >> 8).astype(np.uint8) if pixels.dtype.itemsize == 2 else pixels
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)


def resize(pixels: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Stretch a whole image to another size, as ``--image-size`` does.

    Args:
        pixels: Colour as (H, W, 3) uint8, or depth as (H, W, 1).
        width: Of the result, in pixels.
        height: Likewise.

    Returns:
        Colour is filtered, so that fine patterns do not alias. Depth takes the nearest pixel,
        because an average across an edge is a distance at which there is nothing.
    """
    if pixels.shape[:2] == (height, width):
        return pixels
    if pixels.shape[2] == 1:
        rows = _nearest_indices(pixels.shape[0], height)
        columns = _nearest_indices(pixels.shape[1], width)
        return pixels[np.ix_(rows, columns)]
    return np.array(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def _nearest_indices(old_size: int, new_size: int) -> NDArray[np.int64]:
    """For each new pixel along an axis, the old pixel under its centre."""
    return (2 * np.arange(new_size, dtype=np.int64) + 1) * old_size // (2 * new_size)


def depth_view(depth: NDArray[Any]) -> NDArray[np.uint8]:
    """Depth as the grey RGB picture that a LeRobot dataset shows to a policy.

    Args:
        depth: (H, W, 1), as uint16 millimetres or float32 metres.

    Returns:
        (H, W, 3). It is 255 at ``NEAREST_MM`` and falls to 1 at ``FARTHEST_MM``, each level being
        1.8% farther than the one above. It is 0 where nothing was measured.
    """
    millimetres = depth[..., 0]
    if depth.dtype.kind == "f":
        metres = np.nan_to_num(millimetres, nan=0, posinf=0, neginf=0)
        millimetres = np.rint(1000 * np.clip(metres, 0, _LARGEST_MM / 1000)).astype(np.uint16)
    return np.take(_grey_by_millimetre(), millimetres, axis=0)


@cache
def _grey_by_millimetre() -> NDArray[np.uint8]:
    millimetres = np.clip(np.arange(_LARGEST_MM + 1), NEAREST_MM, FARTHEST_MM)
    share = np.log(millimetres / NEAREST_MM) / np.log(FARTHEST_MM / NEAREST_MM)
    grey = np.rint(255 - 254 * share).astype(np.uint8)
    grey[0] = 0
    return np.repeat(grey[:, None], 3, axis=1)


def decoded(picture: Picture | None, feature: Feature) -> NDArray[Any] | None:
    """One frame's pixels in the feature's shape; None if it has no image, or a damaged one."""
    if picture is None:
        return None
    try:
        pixels = pixels_of(picture, feature.role == "depth")
    except MalformedError:
        return None
    if feature.resized:
        pixels = resize(pixels, width=feature.shape[1], height=feature.shape[0])
    if (pixels.shape, pixels.dtype.name) != (feature.shape, feature.dtype):
        cure = " Choose one with --image-size." if pixels.shape != feature.shape else ""
        raise ExportError(
            f"The images of '{feature.channel}' change from {feature.shape} {feature.dtype} to "
            f"{pixels.shape} {pixels.dtype}, and a dataset has one size.{cure}"
        )
    return pixels


def develop(
    layout: Layout, chunks: Iterable[Chunk], shortcut: Callable[[Feature], Any] | None = None
) -> Iterator[Chunk]:
    """Put pixels in the place of each ``Picture``. A damaged one is masked, as a gap is.

    ``shortcut(feature)(picture)`` may give a colour picture in a form of its own, or None to have
    it decoded as usual. Such a feature is an iterator, which decodes each picture as it is taken,
    so that it is used while still in the processor's cache. Its mask is final once it is used up.
    """
    features = [feature for feature in layout.features if feature.is_image]
    quick = {f.name: shortcut(f) for f in features if shortcut and f.role == "picture"}
    decoders = {feature: _ChannelDecoder(feature, quick.get(feature.name)) for feature in features}
    for chunk in chunks:
        for feature, decoder in decoders.items():
            name = feature.name
            frames = decoder.frames(chunk.values[name], chunk.values[valid_name(feature.channel)])
            chunk.values[name] = frames if name in quick else np.stack(list(frames))
        yield chunk


class _ChannelDecoder:
    """Where a frame has no picture, or a damaged one, the last good one stands in."""

    def __init__(self, feature: Feature, quick: Callable[[Picture], Any] | None) -> None:
        self._feature = feature
        self._quick = quick
        self._shown: Any = np.zeros(feature.shape, feature.dtype)

    def frames(self, pictures: Sequence[Picture | None], valid: Mask) -> Iterator[Any]:
        """The pixels of each frame. ``valid`` is cleared where they are a stand-in."""
        pixels = None
        for row, picture in enumerate(pictures):
            if row == 0 or picture is not pictures[row - 1]:
                pixels = self._decode(picture)
            if pixels is None:
                valid[row] = False
            else:
                self._shown = pixels
            yield self._shown

    def _decode(self, picture: Picture | None) -> Any:
        pixels = self._quick(picture) if picture and self._quick else None
        return decoded(picture, self._feature) if pixels is None else pixels
