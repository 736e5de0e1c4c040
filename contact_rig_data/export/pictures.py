"""Turns image messages into the pixels that a dataset holds, and that a policy is given.

A live policy must see what it was trained on, so it can call ``resize`` and ``depth_view`` too.
"""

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
from contact_rig_data.export.dataset.episodes import FrameChunk
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature, valid_name
from contact_rig_data.export.errors import ExportError

# The distance that is white in a view of depth. With the next, it spans what cameras on a wrist and
# beside a table measure. Both are fixed, so that a grey means the same in every dataset.
NEAREST_MM = 70
# The distance that is nearly black.
FARTHEST_MM = 7000
_LARGEST_MM = np.iinfo(np.uint16).max

FastDecoder = Callable[[Picture], Any]
"""Gives a picture in a format's own form, or None to have it decoded as usual."""


def pixels_of(picture: Picture, is_depth: bool) -> NDArray[Any]:
    """Decode an image message.

    Returns:
        (H, W, 3) uint8 in RGB. Depth is (H, W, 1), as uint16 or float32.

    Raises:
        MalformedError: The message is damaged.
        ChannelError: Its pixels do not suit the channel's kind.
    """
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
    if pixels.dtype.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    if pixels.ndim == 2:
        return np.repeat(pixels[..., None], 3, axis=2)
    return pixels


def resize(pixels: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Stretch a whole image to another size, as ``--image-size`` does.

    Colour is filtered, so that fine patterns do not alias. Depth takes the nearest pixel, because
    an average across an edge is a distance at which there is nothing.

    Args:
        pixels: Colour as (H, W, 3) uint8, or depth as (H, W, 1).
        width: The width of the result, in pixels.
        height: Its height.

    Returns:
        (height, width, 3) or (height, width, 1), of the same dtype.
    """
    if pixels.shape[:2] == (height, width):
        return pixels
    if pixels.shape[2] == 1:
        rows = _nearest_indices(pixels.shape[0], height)
        columns = _nearest_indices(pixels.shape[1], width)
        return pixels[np.ix_(rows, columns)]
    return np.array(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def _nearest_indices(old_size: int, new_size: int) -> NDArray[np.int64]:
    """Return, for each new pixel along an axis, the old pixel under its centre."""
    return (2 * np.arange(new_size, dtype=np.int64) + 1) * old_size // (2 * new_size)


def depth_view(depth: NDArray[Any]) -> NDArray[np.uint8]:
    """Turn depth into the grey RGB picture that a LeRobot dataset shows to a policy.

    Args:
        depth: (H, W, 1), as uint16 millimetres or float32 metres.

    Returns:
        (H, W, 3). It is 255 at ``NEAREST_MM`` and falls to 1 at ``FARTHEST_MM``, each level being
        1.8% farther than the one above. It is 0 where nothing was measured.
    """
    millimetres = depth[..., 0]
    if depth.dtype.kind == "f":
        metres = np.nan_to_num(depth[..., 0], nan=0, posinf=0, neginf=0)
        millimetres = np.rint(1000 * np.clip(metres, 0, _LARGEST_MM / 1000)).astype(np.uint16)
    return np.take(_grey_by_millimetre(), millimetres, axis=0)


@cache
def _grey_by_millimetre() -> NDArray[np.uint8]:
    """Return the (65536, 3) table of the grey for each distance."""
    millimetres = np.clip(np.arange(_LARGEST_MM + 1), NEAREST_MM, FARTHEST_MM)
    share = np.log(millimetres / NEAREST_MM) / np.log(FARTHEST_MM / NEAREST_MM)
    grey = np.rint(255 - 254 * share).astype(np.uint8)
    grey[0] = 0
    return np.repeat(grey[:, None], 3, axis=1)


def feature_pixels(picture: Picture | None, feature: Feature) -> NDArray[Any] | None:
    """Decode one frame's image, and resize it if the feature asks for that.

    Returns:
        The pixels in the feature's shape, or None if there is no image or it is damaged.

    Raises:
        ExportError: The image has another size or dtype than the feature.
    """
    if picture is None:
        return None
    try:
        pixels = pixels_of(picture, is_depth=feature.role == "depth")
    except MalformedError:
        return None
    if feature.resized:
        pixels = resize(pixels, width=feature.shape[1], height=feature.shape[0])
    if pixels.shape != feature.shape or pixels.dtype.name != feature.dtype:
        cure = " Choose one with --image-size." if pixels.shape != feature.shape else ""
        raise ExportError(
            f"The images of '{feature.channel}' change from {feature.shape} {feature.dtype} to "
            f"{pixels.shape} {pixels.dtype}, and a dataset has one size.{cure}"
        )
    return pixels


def decode_chunks(
    layout: DatasetLayout,
    chunks: Iterable[FrameChunk],
    shortcut: Callable[[Feature], FastDecoder] | None = None,
) -> Iterator[FrameChunk]:
    """Yield the same chunks, with pixels in the place of each ``Picture``.

    A damaged picture is masked as a gap is, and the last good one stands in for it.

    Args:
        layout: The dataset's features.
        chunks: One episode's frames, with a list of ``Picture`` or None for each image feature.
        shortcut: A format's ``Shortcut``, which makes a ``FastDecoder`` for a colour feature. Such
            a feature is then no array but an iterator. It decodes each picture as it is taken, so
            that the pixels are used while still in the processor's cache. The feature's mask is
            final only once the iterator is used up.
    """
    decoders = []
    for feature in layout.image_features:
        fast = shortcut(feature) if shortcut and feature.role == "picture" else None
        decoders.append(_ImageFeatureDecoder(feature, fast))
    for chunk in chunks:
        for decoder in decoders:
            decoder.decode_in_place(chunk)
        yield chunk


class _ImageFeatureDecoder:
    """Decodes one feature through an episode, and remembers its last good image."""

    def __init__(self, feature: Feature, fast: FastDecoder | None) -> None:
        self._feature = feature
        self._fast = fast
        self._last_good: Any = np.zeros(feature.shape, feature.dtype)

    def decode_in_place(self, chunk: FrameChunk) -> None:
        """Replace the feature's pictures in the episode's next chunk."""
        name = self._feature.name
        frames = self._frames(chunk.values[name], chunk.values[valid_name(self._feature.channel)])
        chunk.values[name] = np.stack(list(frames)) if self._fast is None else frames

    def _frames(self, pictures: Sequence[Picture | None], valid: Mask) -> Iterator[Any]:
        """Yield the pixels of each frame, and clear ``valid`` where they are a stand-in."""
        pixels = None
        for row, picture in enumerate(pictures):
            is_repeat = row > 0 and picture is pictures[row - 1]
            if not is_repeat:
                pixels = self._decode(picture)
            if pixels is None:
                valid[row] = False
            else:
                self._last_good = pixels
            yield self._last_good

    def _decode(self, picture: Picture | None) -> Any:
        if picture and self._fast:
            pixels = self._fast(picture)
            if pixels is not None:
                return pixels
        return feature_pixels(picture, self._feature)
