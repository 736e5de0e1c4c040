"""Hand keypoints in COCO's JSON: a category of 21 points, or COCO-WholeBody's two hands."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.hands import KEYPOINT_COUNT, SIDES
from contact_rig.samples import Floats
from contact_rig_data.hands.formats.keypoints import (
    Choices,
    Drawn,
    Keypoints,
    check_pixels,
    frame_numbers,
    gathered,
    keypoint_order,
    read_bytes,
    side_in,
)
from contact_rig_data.hands.skeleton import NAMES

_OCCLUDED = 1
_VISIBLE = 2


def read_coco(path: Path, given: Choices) -> list[Keypoints]:
    """A point's third number is 0 if unlabelled, 1 if occluded and 2 if visible, or a score.

    Hand sets such as FreiHAND and Panoptic know no occlusion, and give every labelled point a 1.
    So 1 means occluded only in a file where some point of a hand has a 2.
    """
    try:
        content = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from error
    try:
        images = sorted(content["images"], key=lambda image: image["id"])
        numbers = frame_numbers([image["file_name"] for image in images], given.first_frame, path)
        frames = {image["id"]: number for image, number in zip(images, numbers, strict=True)}
        categories = {category["id"]: category for category in content.get("categories", ())}
        knows_occlusion = any(
            (table[:, 2] == _VISIBLE).any()
            for annotation in content["annotations"]
            for _, table in _hands(annotation, categories, replace(given, label=None))
        )
        drawn = [
            Drawn(
                frames[annotation["image_id"]], side or given.hand, _values(table, knows_occlusion)
            )
            for annotation in content["annotations"]
            for side, table in _hands(annotation, categories, given)
        ]
        sizes = {(int(i["width"]), int(i["height"])) for i in images if "width" in i}
        labels = [f"{c['name']} ({len(c.get('keypoints', ()))})" for c in categories.values()]
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"there is no key or ID {error}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a COCO keypoint file: {cause}.") from error
    if not drawn:
        raise ConfigError(
            f"{path} has no hand of 21 keypoints. Its categories, with their points, are: "
            f"{', '.join(labels) or 'none'}. Name other points with --points."
        )
    hands = gathered(drawn, numbers, sizes.pop() if len(sizes) == 1 else None, path)
    check_pixels(np.concatenate([hand.points for hand in hands]), path)
    return hands


def _hands(
    annotation: dict[str, Any], categories: dict[Any, Any], given: Choices
) -> Iterator[tuple[str, Floats]]:
    """The side and the (21, 3) points of each hand in an annotation."""
    category = categories.get(annotation.get("category_id"), {})
    if given.label is not None and category.get("name", "").lower() != given.label.lower():
        return
    for side in SIDES:
        if annotation.get(f"{side}hand_kpts") and annotation.get(f"{side}hand_valid", True):
            own = keypoint_order(NAMES, given.points) or list(range(KEYPOINT_COUNT))
            yield side, _table(annotation[f"{side}hand_kpts"], own)
    if numbers := annotation.get("keypoints"):
        names = category.get("keypoints") or range(len(numbers) // 3)
        if order := keypoint_order([str(name) for name in names], given.points):
            said = [annotation.get("hand_type"), *annotation.get("attributes", {}).values()]
            yield side_in(category.get("name", ""), *map(str, said)), _table(numbers, order)


def _table(numbers: list[float], order: list[int]) -> Floats:
    """u, v and the flag of each keypoint, in our order. Those that are absent are unlabelled."""
    if len(numbers) != 3 * len(order):
        raise ValueError(f"an annotation has {len(numbers)} numbers for {len(order)} keypoints")
    table = np.zeros((KEYPOINT_COUNT, 3))
    table[order] = np.array(numbers, np.float64).reshape(-1, 3)
    return table


def _values(table: Floats, knows_occlusion: bool) -> Floats:
    """The values of a ``Drawn``."""
    u, v, flag = table.T
    scored = bool((flag != np.rint(flag)).any())
    confidence = np.clip(flag, 0, 1) if scored else np.full(KEYPOINT_COUNT, np.nan)
    occluded = (flag == _OCCLUDED) & (knows_occlusion and not scored)
    known = (flag > 0) & np.isfinite(u + v)
    return np.where(known[:, None], np.column_stack([u, v, occluded, confidence]), np.nan)
