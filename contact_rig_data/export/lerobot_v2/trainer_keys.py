"""What GR00T and openpi have to be told of a dataset: which of its keys are which of theirs."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from contact_rig_data.export.dataset.episodes import TRAIN, Dataset
from contact_rig_data.export.dataset.layout import ACTION, STATE, DatasetLayout, Feature, VectorItem

# The names of the images that pi0 and pi0.5 take.
_OPENPI_BASE = "base_0_rgb"
_OPENPI_WRISTS = ("left_wrist_0_rgb", "right_wrist_0_rgb")
# A camera whose name has one of these words is taken to ride on an arm.
_ON_ARM = re.compile("wrist|hand|gripper|tool|eef", re.IGNORECASE)


def gr00t_modality(layout: DatasetLayout) -> dict[str, Any]:
    """Return ``meta/modality.json``. The instruction is the task that ``task_index`` stands for."""
    return {
        "state": _slices(layout.state),
        "action": _slices(layout.action),
        "video": {f.channel: {"original_key": f.name} for f in layout.features if f.is_image},
        "annotation": {"human.task_description": {"original_key": "task_index"}},
    }


def _slices(items: Sequence[VectorItem]) -> dict[str, dict[str, int]]:
    """Return each group's range of columns. A repeated name is numbered, as GR00T needs."""
    slices: dict[str, dict[str, int]] = {}
    start = 0
    for group, members in groupby(items, key=lambda item: item.group):
        name = group
        number = 1
        while name in slices:
            number += 1
            name = f"{group}_{number}"
        end = start + len(list(members))
        slices[name] = {"start": start, "end": end}
        start = end
    return slices


def openpi_keys(dataset: Dataset) -> dict[str, Any]:
    """Return ``meta/openpi.json``. Its ``repack`` is for openpi's ``RepackTransform``."""
    layout = dataset.layout
    repack: dict[str, Any] = {"image": _openpi_images(layout), "prompt": "prompt"}
    if layout.state:
        repack["state"] = STATE
    if layout.action:
        repack["actions"] = ACTION
    return {
        "repack": repack,
        "action_sequence_keys": [ACTION] if layout.action else [],
        "state_dim": len(layout.state),
        "action_dim": len(layout.action),
        "train_episodes": sum(entry.split == TRAIN for entry in dataset.entries),
    }


def _openpi_images(layout: DatasetLayout) -> dict[str, str]:
    """Return the feature for each of openpi's three images, as far as the dataset has any.

    The first fixed camera is the base. The wrists' places go to cameras on an arm, a right one
    last, then to tactile images, and then to the other cameras and to depth.
    """
    fixed: list[Feature] = []
    on_arm: list[Feature] = []
    tactile: list[Feature] = []
    depths: list[Feature] = []
    for feature in layout.features:
        if feature.role == "depth":
            depths.append(feature)
        elif feature.is_image and layout.streams[feature.channel].spec.is_touch:
            tactile.append(feature)
        elif feature.is_image and _ON_ARM.search(feature.channel):
            on_arm.append(feature)
        elif feature.is_image:
            fixed.append(feature)
    on_arm.sort(key=lambda feature: "right" in feature.channel.lower())
    places = {_OPENPI_BASE: fixed[0]} if fixed else {}
    free = _OPENPI_WRISTS if fixed else (*_OPENPI_WRISTS, _OPENPI_BASE)
    places |= zip(free, [*on_arm, *tactile, *fixed[1:], *depths], strict=False)
    return {place: feature.name for place, feature in places.items()}
