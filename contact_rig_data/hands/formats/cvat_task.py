"""Write a camera's images and the hands on them as a task to correct in CVAT.

The folder holds three things:

- ``images/``: a PNG for each frame. Its name holds the frame's number, by which the corrections
  find their way back.
- ``labels.json``: a skeleton for each hand, for CVAT's raw label editor.
- ``annotations.xml``: the hands that we have, as *CVAT for images* 1.1.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.errors import ChannelError, choices
from contact_rig.files.atomic import draft_folder
from contact_rig.messages.picture import Picture
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import BONES, BONES_PER_FINGER, FINGERS, KEYPOINT_NAMES
from contact_rig_data.hands.streams import SAME_IMAGE_NS, HandStream
from contact_rig_data.recording import Recording

# The labels of a task in which no hand is drawn yet.
_DEFAULT_LABELS = ("left_hand", "right_hand")
# Each keypoint has this attribute, so that a tracker's confidence survives the round trip.
_CONFIDENCE_ATTRIBUTE = {
    "name": "confidence",
    "mutable": True,
    "input_type": "text",
    "default_value": "",
    "values": [""],
}


def write_cvat(
    recording: Recording, camera: str, out: Path, span: tuple[int, int] | None = None, step: int = 1
) -> int:
    """Write the folder of a CVAT task, whole or not at all.

    For each side, the camera's ``hand_2d`` channel is drawn, or else the ``hand``, projected.

    Args:
        recording: The session or bag.
        camera: The camera channel.
        out: The new folder.
        span: The first and last time to take, in nanoseconds on the rig's clock; None for all.
        step: Only frames whose number is a multiple of this are taken.

    Returns:
        The number of images.

    Raises:
        ChannelError: There is no such camera, or it has no image in the span.
        GeometryError: A hand in metres cannot be projected into the camera.
    """
    cameras = recording.rig.of_kind("camera")
    if camera not in cameras:
        raise ChannelError(f"There is no camera '{camera}'. {choices(camera, cameras)}")
    hands = _hands_in_pixels(Scene(recording), camera)
    labels = [_skeleton_label(name) for name in hands or _DEFAULT_LABELS]
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    _add_metadata(root, labels)

    image_count = 0
    with draft_folder(out, "the folder") as draft:
        (draft / "images").mkdir(parents=True)
        for frame, time_ns, picture in _chosen_pictures(recording, camera, span, step):
            name = f"frame_{frame:06d}.png"
            image = Image.fromarray(_eight_bit_pixels(picture))
            image.save(draft / "images" / name, compress_level=1)
            size = {"width": str(image.width), "height": str(image.height)}
            element = SubElement(root, "image", size, id=str(image_count), name=name)
            for label, hand in hands.items():
                _add_skeleton(element, label, hand, time_ns)
            image_count += 1
        if not image_count:
            raise ChannelError(f"The camera '{camera}' has no image at that time.")
        indent(root)
        ElementTree(root).write(draft / "annotations.xml", "utf-8", xml_declaration=True)
        (draft / "labels.json").write_text(json.dumps(labels, indent=1), "utf-8")
    return image_count


def _hands_in_pixels(scene: Scene, camera: str) -> dict[str, HandStream]:
    """Return each side's pixels in a camera, by a label such as ``left_hand``."""
    by_side = {
        view.side: view
        for name, view in scene.hands_2d.items()
        if scene.rig.channels[name].of == camera
    }
    for hand in scene.hands.values():
        if hand.side not in by_side:
            by_side[hand.side] = _project(scene, hand, camera)
    return {f"{side}_hand" if side else "hand": by_side[side] for side in sorted(by_side)}


def _project(scene: Scene, hand: HandStream, camera: str) -> HandStream:
    """Return a hand in a camera's pixels, with NaN for the keypoints outside the image."""
    model = scene.camera(camera)
    pixels = model.project(scene.in_frame(hand, model.info.frame_id).points)
    in_image = ((pixels >= 0) & (pixels <= [model.info.width, model.info.height])).all(axis=-1)
    pixels[~in_image] = np.nan
    return replace(hand, points=pixels)


def _chosen_pictures(
    recording: Recording, camera: str, span: tuple[int, int] | None, step: int
) -> Iterator[tuple[int, int, Picture]]:
    """Yield the frame number, the time and the picture of each image that is to be written."""
    frame = 0
    for _, block in recording.blocks([camera]):
        for time_ns, picture in zip(block.time_ns.tolist(), block.payloads, strict=True):
            is_in_span = span is None or span[0] <= time_ns <= span[1]
            if is_in_span and frame % step == 0:
                yield frame, time_ns, picture
            frame += 1


def _eight_bit_pixels(picture: Picture) -> NDArray[np.uint8]:
    """Return a picture as bytes. A deeper one is scaled so that its brightest pixel is 255."""
    pixels = picture.pixels()
    if pixels.dtype == np.uint8:
        return np.asarray(pixels)
    levels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0).clip(0)
    brightest = levels.max() or 1
    return np.asarray(255 * levels / brightest).astype(np.uint8)


def _add_skeleton(image: Element, label: str, hand: HandStream, time_ns: int) -> None:
    """Add a hand to an ``<image>``, unless it is unknown at the image's time."""
    image_ns = np.array([time_ns])
    row = int(hand.nearest(image_ns)[0])
    if row < 0:
        return
    pixels = hand.at(image_ns)[0]
    if hand.nearest(image_ns, SAME_IMAGE_NS)[0] >= 0:
        # What cannot be interpolated is taken from the sample that belongs to this image.
        pixels = np.where(np.isnan(pixels), hand.points[row], pixels)
    if np.isnan(pixels).all():
        return

    skeleton = SubElement(image, "skeleton", label=label, source="auto", z_order="0")
    for keypoint, name in enumerate(KEYPOINT_NAMES):
        is_unknown = bool(np.isnan(pixels[keypoint]).any())
        # An unknown point needs a position too, so it is put in the middle of the hand.
        u, v = np.nanmean(pixels, axis=0) if is_unknown else pixels[keypoint]
        flags = {
            "outside": "1" if is_unknown else "0",
            "occluded": "1" if hand.occluded[row, keypoint] else "0",
        }
        point = SubElement(skeleton, "points", flags, label=name, points=f"{u:.2f},{v:.2f}")
        confidence = hand.confidence[row, keypoint]
        if np.isfinite(confidence):
            SubElement(point, "attribute", name="confidence").text = f"{confidence:.3f}"


def _skeleton_label(name: str) -> dict[str, Any]:
    """Return a hand's skeleton as CVAT's raw label editor takes it."""
    sublabels = [
        {"name": keypoint, "type": "points", "attributes": [_CONFIDENCE_ATTRIBUTE]}
        for keypoint in KEYPOINT_NAMES
    ]
    return {
        "name": name,
        "type": "skeleton",
        "attributes": [],
        "sublabels": sublabels,
        "svg": _skeleton_svg(),
    }


def _skeleton_svg() -> str:
    """Return the drawing from which CVAT learns a skeleton's bones. Its nodes count from 1."""
    positions = _open_hand_positions()
    lines = []
    for base, end in BONES:
        x1, y1 = positions[base]
        x2, y2 = positions[end]
        lines.append(
            f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="black" data-type="edge" '
            f'data-node-from="{base + 1}" data-node-to="{end + 1}"></line>'
        )
    for node, (name, (x, y)) in enumerate(zip(KEYPOINT_NAMES, positions, strict=True), 1):
        lines.append(
            f'<circle r="1.5" cx="{x}" cy="{y}" data-type="element node" data-element-id="{node}" '
            f'data-node-id="{node}" data-label-name="{name}"></circle>'
        )
    return "\n".join(lines)


def _open_hand_positions() -> list[tuple[int, int]]:
    """Return an open hand in a square of 100, which CVAT shows when a new skeleton is drawn."""
    positions = [(50, 95)]  # The wrist is at the bottom, and the fingers fan out upwards.
    for finger in range(len(FINGERS)):
        from_middle = finger - FINGERS.index("middle")
        for joint in range(BONES_PER_FINGER):
            x = 50 + from_middle * (9 + 3 * joint)
            y = 62 + 4 * abs(from_middle) - 13 * joint
            positions.append((x, y))
    return positions


def _add_metadata(root: Element, labels: list[dict[str, Any]]) -> None:
    """Add the ``<meta>`` element, which lists each skeleton and then its points."""
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "mode").text = "annotation"
    label_list = SubElement(task, "labels")
    for label in labels:
        _add_label(label_list, name=label["name"], type=label["type"], svg=label["svg"])
        for point in label["sublabels"]:
            _add_label(label_list, name=point["name"], type=point["type"], parent=label["name"])


def _add_label(label_list: Element, **texts: str) -> None:
    element = SubElement(label_list, "label")
    for tag, text in texts.items():
        SubElement(element, tag).text = text
