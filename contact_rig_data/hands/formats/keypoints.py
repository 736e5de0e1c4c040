"""What every keypoint file is read into, and the steps that the readers share.

Files differ in how they name a hand's points, its side and its frame. The functions here turn those
names into our keypoint order, ``left`` or ``right``, and frame numbers from 0.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.messages.hands import KEYPOINT_COUNT, SIDES
from contact_rig.samples import Floats, Times
from contact_rig_data.hands.skeleton import BONES_PER_FINGER, FINGERS, KEYPOINT_NAMES

# The largest keypoint file, also when it is unpacked. It bounds the memory. Chosen by judgement.
MAX_FILE_BYTES = 256 << 20
# Frame numbers stay below this, so a stamp in an image's name is not taken for one. Chosen by
# judgement.
MAX_FRAMES = 1_000_000
# Coordinates that never exceed this are shares of the image's size and not pixels. It is above 1,
# because a point may lie beyond the image's edge. Chosen by judgement.
_MAX_NORMALISED_COORDINATE = 2
# The columns of `AnnotatedHand.values`: u, v, occluded and confidence.
ANNOTATION_COLUMNS = 4

# Words in other tools' names of keypoints, and ours for them. They are replaced in this order.
_SYNONYMS = {"forefinger": "index", "pinky": "little", "finger": "", "root": "wrist"}
# Our index of each name without its underscores, such as `indextip`. COCO-WholeBody instead numbers
# each finger's points from its base, as in `index4`.
_INDEX_OF_NAME = {name.replace("_", ""): index for index, name in enumerate(KEYPOINT_NAMES)} | {
    f"{finger}{joint}": BONES_PER_FINGER * finger_number + joint
    for finger_number, finger in enumerate(FINGERS)
    for joint in range(1, BONES_PER_FINGER + 1)
}
# A word in snake_case, camelCase, UPPER CASE or plain text.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# A number that is short enough for an int64.
_NUMBER = re.compile(r"\d{1,18}")


@dataclass(frozen=True)
class KeypointFileOptions:
    """What a user says about a file. The fields are options of ``contact-rig hands import``.

    Attributes:
        hand: The side to take, which is also that of unlabelled hands; empty for all.
        unit: ``m``, ``cm``, ``mm`` or ``px``.
        label: The only CVAT label or COCO category to take.
        points: The names of the keypoints that the file's points are, in order.
        first_frame: The file's number for our frame 0.
    """

    hand: str = ""
    unit: str | None = None
    label: str | None = None
    points: Sequence[str] | None = None
    first_frame: int | None = None

    def accepts_label(self, label: str) -> bool:
        """Return whether annotations with this label are to be read. Case does not matter."""
        return self.label is None or label.lower() == self.label.lower()


@dataclass(frozen=True, eq=False)
class Keypoints:
    """One hand in N frames, as read from a file.

    Attributes:
        side: ``left``, ``right``, or empty if that is not known.
        frames: (N,) rising frame numbers, counted from 0.
        points: (N, 21, 3) in metres or (N, 21, 2) in pixels; NaN where unknown.
        extras: (N, ...) arrays that are named as fields of a Hand message, such as ``confidence``.
        time_ns: (N,) the frames' times, if the file has them.
        size: The images' width and height in pixels, if the file has them.
    """

    side: str
    frames: Times
    points: Floats
    extras: dict[str, Floats] = field(default_factory=dict)
    time_ns: Times | None = None
    size: tuple[int, int] | None = None

    @property
    def is_in_pixels(self) -> bool:
        """Whether the points are pixels rather than metres."""
        return bool(self.points.shape[2] == 2)


class AnnotatedHand(NamedTuple):
    """One hand on one image.

    Attributes:
        frame: The image's frame number, counted from 0.
        side: ``left``, ``right``, or empty if that is not known.
        values: (21, 4) for each keypoint: u and v in pixels, 1 if it is occluded or else 0, and its
            confidence. What is unknown is NaN.
    """

    frame: int
    side: str
    values: Floats


def read_keypoint_bytes(path: Path) -> bytes:
    """Read a whole keypoint file, or raise ``ConfigError`` if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def check_pixels(points: Floats, path: Path) -> None:
    """Raise ``ConfigError`` for (..., 2) points from 0 to 1, as many trackers give for pixels."""
    known = points[np.isfinite(points)]
    if known.any() and np.abs(known).max() <= _MAX_NORMALISED_COORDINATE:
        raise ConfigError(f"{path} is not in pixels. Multiply it by the image's size.")


def side_named_in(*texts: str) -> str:
    """Return the side that texts such as ``Left hand`` name; empty if they name none or both."""
    words = {word.lower() for text in texts for word in _WORD.findall(text)}
    named = [side for side in SIDES if side in words or f"{side}hand" in words]
    return named[0] if len(named) == 1 else ""


def keypoint_order(names: Sequence[str], user_names: Sequence[str] | None) -> list[int] | None:
    """Match the points of an annotation to our keypoints.

    Args:
        names: The file's name for each point. They may be the 21 numbers from 0 or from 1, or two
            or more of our names, MediaPipe's or COCO-WholeBody's.
        user_names: What ``--points`` calls them instead; None if it was not given.

    Returns:
        Our index of each point, or None if the annotation is no hand.

    Raises:
        ConfigError: One of ``user_names`` is unknown or repeated.
    """
    if user_names is not None:
        order = user_keypoint_order(user_names)
        return order if len(order) == len(names) else None
    for first in (0, 1):
        numbers = [str(first + index) for index in range(KEYPOINT_COUNT)]
        if sorted(names) == sorted(numbers):
            return [int(name) - first for name in names]
    order = [index for index in map(_keypoint_index, names) if index is not None]
    all_known_and_distinct = len(set(order)) == len(names)
    return order if all_known_and_distinct and len(names) > 1 else None


def user_keypoint_order(user_names: Sequence[str]) -> list[int]:
    """Return our index of each name in ``--points``, or raise ``ConfigError`` for a bad one."""
    order = []
    for name in user_names:
        index = _keypoint_index(name)
        if index is None or user_names.count(name) > 1:
            raise ConfigError(
                f"--points: '{name}' is unknown or repeated. {choices(name, KEYPOINT_NAMES)}"
            )
        order.append(index)
    return order


def _keypoint_index(name: str) -> int | None:
    """Return our index of a name such as ``left_forefinger4``; None if it is unknown."""
    key = re.sub(r"^[lr]_", "", name.strip().lower())
    key = re.sub(r"left|right|hand|[\W_]", "", key)
    for theirs, ours in _SYNONYMS.items():
        key = key.replace(theirs, ours)
    return _INDEX_OF_NAME.get(key)


def frame_numbers(image_names: Sequence[str], first_frame: int | None, path: Path) -> list[int]:
    """Return each image's frame: by the last number in its name, or else by its place in the list.

    Args:
        image_names: The images' file names.
        first_frame: The number that stands for frame 0; None if the user did not say.
        path: The annotation file, for errors.

    Raises:
        ConfigError: Some numbers are missing or repeated, or it is unclear what 1 stands for.
    """
    numbers = []
    for name in image_names:
        if found := _NUMBER.findall(Path(name).stem):
            numbers.append(int(found[-1]))
    if not numbers:
        return list(range(len(image_names)))
    if len(set(numbers)) < len(image_names):
        raise ConfigError(
            f"{path}: the images' names do not each end in a frame number of its own."
        )
    if first_frame is None and min(numbers) == 1:
        raise ConfigError(
            f"{path}: the images are numbered from 1. Give --first-frame 1 if that is the first "
            "frame, or --first-frame 0 if it is the second."
        )
    return [number - (first_frame or 0) for number in numbers]


def gather_by_side(
    hands: Iterable[AnnotatedHand], frames: Iterable[int], size: tuple[int, int] | None, path: Path
) -> list[Keypoints]:
    """Gather the hands of single images into one ``Keypoints`` for each side.

    Args:
        hands: The annotated hands, in any order.
        frames: All the frames that the file covers. In one without a hand, that hand is unknown.
        size: The images' width and height, if known.
        path: The annotation file, for errors.

    Raises:
        ConfigError: A frame's number is out of range, or a frame has two hands of one side.
    """
    covered = sorted(set(frames))
    if covered and (covered[0] < 0 or covered[-1] >= MAX_FRAMES):
        raise ConfigError(
            f"{path}: its frames, {covered[0]} to {covered[-1]}, are not within 0 to {MAX_FRAMES}. "
            "Give the first one's number with --first-frame."
        )
    row_of_frame = {frame: row for row, frame in enumerate(covered)}
    tables: dict[str, Floats] = {}
    for frame, side, values in hands:
        if side not in tables:
            tables[side] = np.full((len(covered), KEYPOINT_COUNT, ANNOTATION_COLUMNS), np.nan)
        if np.isnan(values[:, 0]).all():
            continue
        row = row_of_frame[frame]
        if np.isfinite(tables[side][row, :, 0]).any():
            raise ConfigError(
                f"{path}: frame {frame} has two {side or 'unlabelled'} hands that overlap in time. "
                "Name each label's side, or choose one with --label."
            )
        tables[side][row] = values
    return [
        Keypoints(
            side=side,
            frames=np.array(covered),
            points=table[..., :2],
            extras={"occluded": np.nan_to_num(table[..., 2]), "confidence": table[..., 3]},
            size=size,
        )
        for side, table in tables.items()
    ]
