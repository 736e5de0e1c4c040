"""Judge each camera's intrinsics, its exposure, and how steady its light is while the rig rests.

Each frame is reduced to a small grid of grey levels, from 0 for black to 1 for full scale. Exposure
is the share of those that are nearly black or nearly white. For the lighting, the grid is divided
into patches. A frame's *gain* is the median over its patches of their brightness against their
usual one, which a passer-by in some of the patches does not change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig.wording import beside
from contact_rig_data.calibration import Snapshots
from contact_rig_data.preflight.report import PreflightFinding
from contact_rig_data.recording import Recording

# The pixels that are sampled along each side of a frame, so that large frames cost no more. It is
# a multiple of the patches. Chosen by judgement.
_GRID_PIXELS = 96
# The patches along each side: enough that a passer-by covers under half. Chosen by judgement.
_GRID_PATCHES = 6
# A pixel under this share of full scale counts as black. Chosen by judgement.
_BLACK_LEVEL = 0.04
# A pixel over this share of full scale counts as white. Chosen by judgement.
_WHITE_LEVEL = 0.98
# The percentiles between which the gains' range is taken, so that a stray frame does not count.
_GAIN_PERCENTILES = (1, 99)

_CALIBRATE = "Calibrate the camera at this resolution, and give its driver the result."


@dataclass(frozen=True, eq=False)
class _FrameLevels:
    """What is measured of one frame.

    Attributes:
        size: Its width and its height in pixels.
        patches: (patches,) the mean grey level of each patch.
        black_share: The share of its pixels that are black.
        white_share: The share of its pixels that are white.
    """

    size: tuple[int, int]
    patches: Floats
    black_share: float
    white_share: float


def camera_findings(
    recording: Recording, snapshots: Snapshots, rest_end_ns: int
) -> Iterator[PreflightFinding]:
    """Judge every channel of images that has samples.

    Args:
        recording: The preflight's recording.
        snapshots: Those of its start and its end, which hold the intrinsics.
        rest_end_ns: When the trial began. Only the frames before then are judged.
    """
    rig = recording.rig
    for name, frames in _frames_at_rest(recording, rest_end_ns).items():
        channel = rig.channels[name]
        # A gel's camera needs intrinsics only if the rig file says that it has some.
        if not channel.spec.is_touch or channel.camera_info:
            yield from _intrinsics_findings(name, snapshots, {frame.size for frame in frames})
        if frames and channel.spec.quantity == "colour":
            yield from _exposure_findings(rig, name, frames)
            yield from _lighting_findings(rig, name, frames)


def _frames_at_rest(recording: Recording, rest_end_ns: int) -> dict[str, list[_FrameLevels]]:
    """Measure each channel's frames before ``rest_end_ns``, or its first one if it has none."""
    frames_by_channel: dict[str, list[_FrameLevels]] = {}
    for name, samples in recording.blocks(recording.rig.where(lambda spec: spec.is_image)):
        frames = frames_by_channel.setdefault(name, [])
        for picture, time_ns in zip(samples.payloads, samples.time_ns, strict=True):
            if frames and time_ns >= rest_end_ns:
                continue
            try:
                pixels = picture.pixels()
            except ChannelError:
                continue  # The findings on the stream report it.
            if pixels.size:
                frames.append(_measure_frame(pixels))
    return frames_by_channel


def _measure_frame(pixels: NDArray[Any]) -> _FrameLevels:
    """Measure a (height, width) or (height, width, colours) image."""
    height, width = pixels.shape[:2]
    rows = np.linspace(0, height - 1, _GRID_PIXELS).astype(int)
    columns = np.linspace(0, width - 1, _GRID_PIXELS).astype(int)
    sampled = pixels[np.ix_(rows, columns)].reshape(_GRID_PIXELS, _GRID_PIXELS, -1)
    full_scale = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0
    grey = np.nan_to_num(sampled.mean(axis=2) / full_scale)
    patch_pixels = _GRID_PIXELS // _GRID_PATCHES
    by_patch = grey.reshape(_GRID_PATCHES, patch_pixels, _GRID_PATCHES, patch_pixels)
    return _FrameLevels(
        size=(width, height),
        patches=by_patch.mean(axis=(1, 3)).ravel(),
        black_share=np.mean(grey < _BLACK_LEVEL),
        white_share=np.mean(grey > _WHITE_LEVEL),
    )


def _intrinsics_findings(
    name: str, snapshots: Snapshots, image_sizes: set[tuple[int, int]]
) -> Iterator[PreflightFinding]:
    """Check that the intrinsics exist, fit the images, and stay the same."""
    intrinsics = snapshots.start.intrinsics.get(name)
    if intrinsics is None:
        message = f"It has no intrinsics: {snapshots.start.unmeasured[f'intrinsics.{name}']}."
        cure = f"{_CALIBRATE} If they are on another topic, name it with 'camera_info'."
        yield PreflightFinding("error", "intrinsics_missing", name, message, cure)
        return

    # The principal point, in the 3 x 3 camera matrix that is stored row by row.
    centre_x = intrinsics.k[2]
    centre_y = intrinsics.k[5]
    if other_sizes := image_sizes - {(intrinsics.width, intrinsics.height)}:
        width, height = min(other_sizes)
        message = (
            f"Its images are {width} x {height}, and its CameraInfo "
            f"{intrinsics.width} x {intrinsics.height}."
        )
        yield PreflightFinding("error", "intrinsics_size", name, message, _CALIBRATE)
    elif not (0 < centre_x < intrinsics.width and 0 < centre_y < intrinsics.height):
        message = f"Its principal point ({centre_x:g}, {centre_y:g}) is outside the image."
        yield PreflightFinding("error", "intrinsics_invalid", name, message, _CALIBRATE)
    if snapshots.end.intrinsics.get(name) != intrinsics:
        cure = "Fix its focus and zoom, and let only one node publish its CameraInfo."
        yield PreflightFinding("error", "intrinsics_changed", name, "Its CameraInfo changed.", cure)


def _exposure_findings(
    rig: Rig, name: str, frames: Sequence[_FrameLevels]
) -> Iterator[PreflightFinding]:
    """Check the shares of black and of white pixels in the median frame."""
    limit = rig.preflight.max_clipped_percent
    black_percent = 100 * np.median([frame.black_share for frame in frames])
    white_percent = 100 * np.median([frame.white_share for frame in frames])
    if black_percent > limit:
        shown = beside(black_percent, limit, decimals=0)
        message = f"{shown}% of its pixels are black; the limit is {limit:g}%."
        cure = "Uncover the lens, add light, or lengthen the exposure."
        yield PreflightFinding("error", "underexposed", name, message, cure)
    if white_percent > limit:
        shown = beside(white_percent, limit, decimals=0)
        message = f"{shown}% of its pixels are white; the limit is {limit:g}%."
        cure = "Shorten the exposure or lower the gain."
        yield PreflightFinding("error", "overexposed", name, message, cure)


def _lighting_findings(
    rig: Rig, name: str, frames: Sequence[_FrameLevels]
) -> Iterator[PreflightFinding]:
    """Check the range of the frames' gains."""
    # (frames, patches). The offset keeps the noise of a black patch from being a large ratio.
    levels = np.array([frame.patches for frame in frames]) + _BLACK_LEVEL
    usual_levels = np.median(levels, axis=0)
    gains = np.median(levels / usual_levels, axis=1)
    range_percent = 100 * np.ptp(np.percentile(gains, _GAIN_PERCENTILES))
    limit = rig.preflight.max_lighting_percent
    if range_percent > limit:
        shown = beside(range_percent, limit, decimals=0)
        message = f"Its brightness varies by {shown}% at rest; the limit is {limit:g}%."
        cure = "Turn off automatic exposure, shut out daylight, and use lamps that do not flicker."
        yield PreflightFinding("error", "lighting", name, message, cure)
