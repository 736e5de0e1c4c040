"""What every keypoint file is read into, and how its names map to ours."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.messages.hands import KEYPOINT_COUNT, SIDES
from contact_rig.samples import Floats, Times
from contact_rig_data.hands.skeleton import FINGERS, NAMES

MAX_BYTES = 256 << 20
MAX_FRAMES = 1_000_000
# A share of the image is above 1 for a point beyond its edge.
_LARGEST_SHARE = 2
_OTHER_NAMES = {"forefinger": "index", "pinky": "little", "finger": "", "root": "wrist"}
# Our names, MediaPipe's, and COCO-WholeBody's, which count each finger's points from its base.
_INDICES = {name.replace("_", ""): i for i, name in enumerate(NAMES)} | {
    f"{finger}{n}": 4 * i + n for i, finger in enumerate(FINGERS) for n in range(1, 5)
}


@dataclass(frozen=True)
class Choices:
    """What a user says of a file. The fields are the options of ``contact-rig hands import``."""

    hand: str = ""
    unit: str | None = None
    label: str | None = None
    points: Sequence[str] | None = None
    first_frame: int | None = None


@dataclass(frozen=True, eq=False)
class Keypoints:
    """One hand in N frames.

    Attributes:
        frames: (N,) rising numbers, from 0.
        points: (N, 21, 3) in metres or (N, 21, 2) in pixels; NaN where unknown.
        extras: (N, ...) arrays named as the fields of a Hand message.
        time_ns: The frames' times, if the file has them.
        size: The images' width and height, if the file has them.
    """

    side: str
    frames: Times
    points: Floats
    extras: dict[str, Floats] = field(default_factory=dict)
    time_ns: Times | None = None
    size: tuple[int, int] | None = None


class Drawn(NamedTuple):
    """A hand on one image, as (21, 4): u, v, whether it is occluded, and the confidence."""

    frame: int
    side: str
    values: Floats


def read_bytes(path: Path) -> bytes:
    """A whole file, within the limit."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def check_pixels(points: Floats, path: Path) -> None:
    """Refuse (..., 2) points that are shares of the image's size, as many trackers give them."""
    known = points[np.isfinite(points)]
    if known.any() and np.abs(known).max() <= _LARGEST_SHARE:
        raise ConfigError(f"{path} is not in pixels. Multiply it by the image's size.")


def side_in(*texts: str) -> str:
    """The side that a label such as ``Left hand`` or ``rightHand`` names, or nothing."""
    words = {word.lower() for text in texts for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)}
    named = [side for side in SIDES if words & {side, f"{side}hand"}]
    return named[0] if len(named) == 1 else ""


def keypoint_order(names: Sequence[str], given: Sequence[str] | None) -> list[int] | None:
    """Our index of each of a shape's points; None if it is no hand. ``given`` overrides names."""
    if given is not None:
        for name in given:
            if _index(name) is None or given.count(name) > 1:
                raise ConfigError(
                    f"--points: '{name}' is unknown or repeated. {choices(name, NAMES)}"
                )
        return [_index(name) or 0 for name in given] if len(given) == len(names) else None
    for first in (0, 1):
        if sorted(names) == sorted(str(first + i) for i in range(KEYPOINT_COUNT)):
            return [int(name) - first for name in names]
    order = [i for name in names if (i := _index(name)) is not None]
    return order if len(set(order)) == len(names) > 1 else None


def frame_numbers(names: Sequence[str], first: int | None, path: Path) -> list[int]:
    """Each image's frame: the last number in its name, or else its place in the list."""
    found = [re.findall(r"\d{1,18}", Path(name).stem)[-1:] for name in names]
    numbers = [int(each[0]) for each in found if each]
    if not numbers:
        return list(range(len(names)))
    if len(set(numbers)) < len(names):
        raise ConfigError(
            f"{path}: the images' names do not each end in a frame number of its own."
        )
    if first is None and min(numbers) == 1:
        raise ConfigError(
            f"{path}: the images are numbered from 1. Give --first-frame 1 if that is the first "
            "frame, or --first-frame 0 if it is the second."
        )
    return [number - (first or 0) for number in numbers]


def gathered(
    drawn: Iterable[Drawn], frames: Iterable[int], size: tuple[int, int] | None, path: Path
) -> list[Keypoints]:
    """One for each side, over all the ``frames`` that the file covers."""
    covered = sorted(set(frames))
    if covered and not 0 <= covered[0] <= covered[-1] < MAX_FRAMES:
        raise ConfigError(
            f"{path}: its frames, {covered[0]} to {covered[-1]}, are not within 0 to {MAX_FRAMES}. "
            "Give the first one's number with --first-frame."
        )
    rows, tables = {frame: row for row, frame in enumerate(covered)}, dict[str, Floats]()
    for frame, side, values in drawn:
        if side not in tables:
            tables[side] = np.full((len(rows), KEYPOINT_COUNT, 4), np.nan)
        if np.isnan(values[:, 0]).all():
            continue
        if np.isfinite(tables[side][rows[frame], :, 0]).any():
            raise ConfigError(
                f"{path}: frame {frame} has two {side or 'unlabelled'} hands that overlap in time. "
                "Name each label's side, or choose one with --label."
            )
        tables[side][rows[frame]] = values
    return [_keypoints(side, table, np.array(covered), size) for side, table in tables.items()]


def _keypoints(side: str, table: Floats, frames: Times, size: tuple[int, int] | None) -> Keypoints:
    extras = {"occluded": np.nan_to_num(table[..., 2]), "confidence": table[..., 3]}
    return Keypoints(side, frames, table[..., :2], extras, size=size)


def _index(name: str) -> int | None:
    key = re.sub(r"left|right|hand|[\W_]", "", re.sub(r"^[lr]_", "", name.strip().lower()))
    for theirs, ours in _OTHER_NAMES.items():
        key = key.replace(theirs, ours)
    return _INDICES.get(key)
