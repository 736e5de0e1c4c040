"""Read hand keypoints in pixels from COCO's JSON.

A hand is an annotation whose ``keypoints`` are a hand's, or either of COCO-WholeBody's
``lefthand_kpts`` and ``righthand_kpts``. Each point is three numbers: u, v and a flag. The flag is
0 if the point is unlabelled, 1 if it is occluded and 2 if it is visible. Trackers put a fractional
score there instead.

Hand sets such as FreiHAND and Panoptic know no occlusion, and give every labelled point a 1. So 1
means occluded only in a file where some point of a hand has a 2.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.files.json_lines import convert_record
from contact_rig.messages.hands import KEYPOINT_COUNT
from contact_rig.samples import Floats
from contact_rig_data.hands.formats.keypoints import (
    AnnotatedHand,
    KeypointFileOptions,
    Keypoints,
    check_pixels,
    frame_numbers,
    gather_by_side,
    keypoint_order,
    read_keypoint_bytes,
    side_named_in,
)
from contact_rig_data.hands.skeleton import KEYPOINT_NAMES

# COCO's flag for a point that is labelled but hidden.
_OCCLUDED = 1
# COCO's flag for a point that is labelled and in sight.
_VISIBLE = 2
# Each point has u, v and its flag.
_NUMBERS_PER_POINT = 3

# The records are loosely typed, because tools write IDs, sizes and coordinates as numbers or as
# text. An annotation that is no hand must not get its file refused, either.
_NumberOrText = int | float | str


class _CocoImage(msgspec.Struct):
    id: _NumberOrText
    file_name: str
    width: _NumberOrText | None = None
    height: _NumberOrText | None = None


class _CocoCategory(msgspec.Struct):
    """A kind of thing. Its ``keypoints`` are the names of its points."""

    id: _NumberOrText | None
    name: str
    keypoints: list[Any] = []


class _CocoAnnotation(msgspec.Struct):
    """One thing on one image. Its lists hold u, v and the flag of one point after another."""

    image_id: _NumberOrText | None = None
    category_id: _NumberOrText | None = None
    keypoints: list[Any] | None = None
    hand_type: Any = None
    attributes: Any = {}
    lefthand_kpts: list[Any] | None = None
    lefthand_valid: Any = True
    righthand_kpts: list[Any] | None = None
    righthand_valid: Any = True


class _CocoFile(msgspec.Struct):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory] = []


_NO_CATEGORY = _CocoCategory(id=None, name="")


def read_coco(path: Path, options: KeypointFileOptions) -> list[Keypoints]:
    """Read a COCO file, and return the keypoints of each side that it has.

    Raises:
        ConfigError: The file is not valid, has no hand, or is not in pixels.
    """
    try:
        content = json.loads(read_keypoint_bytes(path))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from error
    try:
        file = convert_record(content, _CocoFile)
        images = sorted(file.images, key=lambda image: image.id)
        frames = frame_numbers([image.file_name for image in images], options.first_frame, path)
        frame_of_image = {image.id: frame for image, frame in zip(images, frames, strict=True)}
        annotated = _annotated_hands(file, frame_of_image, options)
        size = _common_size(images)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"there is no key or ID {error}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a COCO keypoint file: {cause}.") from error

    if not annotated:
        labels = [f"{category.name} ({len(category.keypoints)})" for category in file.categories]
        raise ConfigError(
            f"{path} has no hand of 21 keypoints. Its categories, with their points, are: "
            f"{', '.join(labels) or 'none'}. Name other points with --points."
        )
    hands = gather_by_side(annotated, frames, size, path)
    check_pixels(np.concatenate([hand.points for hand in hands]), path)
    return hands


def _common_size(images: list[_CocoImage]) -> tuple[int, int] | None:
    """Return the width and height of the images that state them; None unless they all agree."""
    sizes = {
        (int(image.width), int(image.height))
        for image in images
        if image.width is not None and image.height is not None
    }
    return sizes.pop() if len(sizes) == 1 else None


def _annotated_hands(
    file: _CocoFile, frame_of_image: dict[Any, int], options: KeypointFileOptions
) -> list[AnnotatedHand]:
    """Return the hands that the options ask for, in the order of the file."""
    # What a flag of 1 means is a property of the whole file, whichever label is read.
    every_hand = _hand_tables(file, replace(options, label=None))
    knows_occlusion = any((table[:, 2] == _VISIBLE).any() for _, _, table in every_hand)
    return [
        AnnotatedHand(
            frame=frame_of_image[annotation.image_id],
            side=side or options.hand,
            values=_interpret_flags(table, knows_occlusion),
        )
        for annotation, side, table in _hand_tables(file, options)
    ]


def _hand_tables(
    file: _CocoFile, options: KeypointFileOptions
) -> Iterator[tuple[_CocoAnnotation, str, Floats]]:
    """Yield the annotation, the side and the (21, 3) table of each hand in a wanted category."""
    categories = {category.id: category for category in file.categories}
    for annotation in file.annotations:
        category = categories.get(annotation.category_id, _NO_CATEGORY)
        if not options.accepts_label(category.name):
            continue

        whole_body_hands = (
            ("left", annotation.lefthand_kpts, annotation.lefthand_valid),
            ("right", annotation.righthand_kpts, annotation.righthand_valid),
        )
        for side, numbers, is_valid in whole_body_hands:
            if numbers and is_valid:
                # These are in our order, unless --points names all 21 in another.
                order = keypoint_order(KEYPOINT_NAMES, options.points)
                yield annotation, side, _point_table(numbers, order or list(range(KEYPOINT_COUNT)))

        if annotation.keypoints:
            names = category.keypoints or range(len(annotation.keypoints) // _NUMBERS_PER_POINT)
            if order := keypoint_order([str(name) for name in names], options.points):
                side = _annotation_side(annotation, category)
                yield annotation, side, _point_table(annotation.keypoints, order)


def _annotation_side(annotation: _CocoAnnotation, category: _CocoCategory) -> str:
    """Return the side that the category's name, ``hand_type`` or an attribute names, if any."""
    if not isinstance(annotation.attributes, dict):
        raise ValueError("the 'attributes' of a hand are not an object")
    values = [annotation.hand_type, *annotation.attributes.values()]
    return side_named_in(category.name, *map(str, values))


def _point_table(numbers: list[Any], order: list[int]) -> Floats:
    """Return (21, 3) u, v and flag in our order. Keypoints that are not listed are unlabelled."""
    if len(numbers) != _NUMBERS_PER_POINT * len(order):
        raise ValueError(f"an annotation has {len(numbers)} numbers for {len(order)} keypoints")
    table = np.zeros((KEYPOINT_COUNT, _NUMBERS_PER_POINT))
    table[order] = np.array(numbers, np.float64).reshape(-1, _NUMBERS_PER_POINT)
    return table


def _interpret_flags(table: Floats, knows_occlusion: bool) -> Floats:
    """Turn (21, 3) u, v and flag into the (21, 4) values of an ``AnnotatedHand``."""
    u, v, flags = table.T
    occluded = np.zeros(KEYPOINT_COUNT, bool)
    confidence = np.full(KEYPOINT_COUNT, np.nan)
    flags_are_scores = (flags != np.rint(flags)).any()
    if flags_are_scores:
        confidence = np.clip(flags, 0, 1)
    elif knows_occlusion:
        occluded = flags == _OCCLUDED
    known = (flags > 0) & np.isfinite(u + v)
    return np.where(known[:, None], np.column_stack([u, v, occluded, confidence]), np.nan)
