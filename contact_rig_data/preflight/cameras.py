"""Intrinsics, exposure, and the stability of the light while the rig rests."""

from collections.abc import Iterator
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

_CELLS = 6
_SIDE = 96
_DARK, _BRIGHT = 0.04, 0.98
_CALIBRATE = "Calibrate the camera at this resolution, and give its driver the result."


@dataclass(frozen=True, eq=False)
class _Frame:
    """``cells`` are the mean levels of its parts, and ``dark`` and ``bright`` shares of pixels."""

    size: tuple[int, int]
    cells: Floats
    dark: float
    bright: float


def camera_findings(
    recording: Recording, ends: Snapshots, until_ns: int
) -> Iterator[PreflightFinding]:
    """Judge the frames before ``until_ns``, when the trial began."""
    rig = recording.rig
    for name, frames in _frames(recording, until_ns).items():
        channel = rig.channels[name]
        if not channel.spec.is_touch or channel.camera_info:
            yield from _intrinsics(name, ends, {frame.size for frame in frames})
        if frames and channel.spec.quantity == "colour":
            yield from _exposure(rig, name, frames)
            yield from _lighting(rig, name, frames)


def _frames(recording: Recording, until_ns: int) -> dict[str, list[_Frame]]:
    frames: dict[str, list[_Frame]] = {}
    for name, samples in recording.blocks(recording.rig.where(lambda spec: spec.is_image)):
        found = frames.setdefault(name, [])
        for picture, time_ns in zip(samples.payloads, samples.time_ns, strict=True):
            try:
                if (time_ns < until_ns or not found) and (pixels := picture.pixels()).size:
                    found.append(_measure(pixels))
            except ChannelError:
                continue  # The stream's findings report it.
    return frames


def _measure(pixels: NDArray[Any]) -> _Frame:
    height, width = pixels.shape[:2]
    rows, columns = (np.linspace(0, size - 1, _SIDE).astype(int) for size in (height, width))
    full = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0
    grey = np.nan_to_num(
        pixels[np.ix_(rows, columns)].reshape(_SIDE, _SIDE, -1).mean(axis=2) / full
    )
    cells = grey.reshape(_CELLS, _SIDE // _CELLS, _CELLS, -1).mean(axis=(1, 3)).ravel()
    return _Frame((width, height), cells, np.mean(grey < _DARK), np.mean(grey > _BRIGHT))


def _intrinsics(
    name: str, ends: Snapshots, sizes: set[tuple[int, int]]
) -> Iterator[PreflightFinding]:
    info = ends.start.intrinsics.get(name)
    if info is None:
        text = f"It has no intrinsics: {ends.start.unmeasured[f'intrinsics.{name}']}."
        cure = f"{_CALIBRATE} If they are on another topic, name it with 'camera_info'."
        yield PreflightFinding("error", "intrinsics_missing", name, text, cure)
        return
    if other := sizes - {(info.width, info.height)}:
        width, height = min(other)
        text = (
            f"Its images are {width} x {height}, and its CameraInfo {info.width} x {info.height}."
        )
        yield PreflightFinding("error", "intrinsics_size", name, text, _CALIBRATE)
    elif not (0 < info.k[2] < info.width and 0 < info.k[5] < info.height):
        text = f"Its principal point ({info.k[2]:g}, {info.k[5]:g}) is outside the image."
        yield PreflightFinding("error", "intrinsics_invalid", name, text, _CALIBRATE)
    if ends.end.intrinsics.get(name) != info:
        cure = "Fix its focus and zoom, and let only one node publish its CameraInfo."
        yield PreflightFinding("error", "intrinsics_changed", name, "Its CameraInfo changed.", cure)


def _exposure(rig: Rig, name: str, frames: list[_Frame]) -> Iterator[PreflightFinding]:
    dark, bright = 100 * np.median([(frame.dark, frame.bright) for frame in frames], axis=0)
    limit = rig.preflight.max_clipped_percent
    if dark > limit:
        text = f"{beside(dark, limit, 0)}% of its pixels are black; the limit is {limit:g}%."
        cure = "Uncover the lens, add light, or lengthen the exposure."
        yield PreflightFinding("error", "underexposed", name, text, cure)
    if bright > limit:
        text = f"{beside(bright, limit, 0)}% of its pixels are white; the limit is {limit:g}%."
        yield PreflightFinding(
            "error", "overexposed", name, text, "Shorten the exposure or lower the gain."
        )


def _lighting(rig: Rig, name: str, frames: list[_Frame]) -> Iterator[PreflightFinding]:
    """A frame's gain is the median over its cells, which a passer-by does not change."""
    cells = np.array([frame.cells for frame in frames]) + _DARK
    gains = np.median(cells / np.median(cells, axis=0), axis=1)
    percent, limit = 100 * np.ptp(np.percentile(gains, [1, 99])), rig.preflight.max_lighting_percent
    if percent > limit:
        amount = beside(percent, limit, 0)
        text = f"Its brightness varies by {amount}% at rest; the limit is {limit:g}%."
        cure = "Turn off automatic exposure, shut out daylight, and use lamps that do not flicker."
        yield PreflightFinding("error", "lighting", name, text, cure)
