"""A camera's images with the hands drawn on them, as a task to correct in CVAT."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from PIL import Image

from contact_rig.errors import ChannelError, choices
from contact_rig.files.atomic import draft_folder
from contact_rig.messages.picture import Picture
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import BONES, NAMES
from contact_rig_data.hands.streams import SAME_IMAGE_NS, HandStream
from contact_rig_data.recording import Recording

_CONFIDENCE = {
    "name": "confidence",
    "mutable": True,
    "input_type": "text",
    "default_value": "",
    "values": [""],
}
# An open hand in a square of 100, which CVAT shows when a new skeleton is drawn.
_TEMPLATE = [(50, 95), *((50 + (f - 2) * (9 + 3 * j), 62 + 4 * abs(f - 2) - 13 * j)
    for f in range(5) for j in range(4))]  # fmt: skip


def write_cvat(
    recording: Recording, camera: str, out: Path, span: tuple[int, int] | None = None, step: int = 1
) -> int:
    """Write ``images/``, ``annotations.xml`` and ``labels.json``. Returns the number of images.

    A side's ``hand_2d`` channel of this camera is drawn, or else its ``hand``, projected.
    """
    if camera not in (cameras := recording.rig.of_kind("camera")):
        raise ChannelError(f"There is no camera '{camera}'. {choices(camera, cameras)}")
    hands, root = _in_pixels(Scene(recording), camera), Element("annotations")
    labels = [_label(name) for name in hands or ("left_hand", "right_hand")]
    SubElement(root, "version").text = "1.1"
    _describe(SubElement(SubElement(root, "meta"), "task"), labels)
    with draft_folder(out, "the folder") as draft:
        (draft / "images").mkdir(parents=True)
        for frame, time_ns, picture in _pictures(recording, camera, span, step):
            image, name = Image.fromarray(_bytes_of(picture)), f"frame_{frame:06d}.png"
            image.save(draft / "images" / name, compress_level=1)
            size = {"width": str(image.width), "height": str(image.height)}
            element = SubElement(root, "image", size, id=str(len(root) - 2), name=name)
            for label, hand in hands.items():
                _draw(element, label, hand, time_ns)
        if len(root) == 2:
            raise ChannelError(f"The camera '{camera}' has no image at that time.")
        indent(root)
        ElementTree(root).write(draft / "annotations.xml", "utf-8", xml_declaration=True)
        (draft / "labels.json").write_text(json.dumps(labels, indent=1), "utf-8")
    return len(root) - 2


def _in_pixels(scene: Scene, camera: str) -> dict[str, HandStream]:
    views = [v for name, v in scene.hands_2d.items() if scene.rig.channels[name].of == camera]
    by_side = {view.side: view for view in views}
    for hand in scene.hands.values():
        if hand.side not in by_side:
            model = scene.camera(camera)
            points = model.project(scene.in_frame(hand, model.info.frame_id).points)
            in_view = (points >= 0) & (points <= [model.info.width, model.info.height])
            points[~in_view.all(axis=-1)] = np.nan
            by_side[hand.side] = replace(hand, points=points)
    return {f"{side}_hand".lstrip("_"): hand for side, hand in sorted(by_side.items())}


def _pictures(
    recording: Recording, camera: str, span: tuple[int, int] | None, step: int
) -> Iterator[tuple[int, int, Picture]]:
    blocks = (block for _, block in recording.blocks([camera]))
    each = (pair for block in blocks for pair in zip(block.time_ns, block.payloads, strict=True))
    for frame, (time_ns, picture) in enumerate(each):
        if frame % step == 0 and (span is None or span[0] <= time_ns <= span[1]):
            yield frame, int(time_ns), picture


def _bytes_of(picture: Picture) -> Any:
    pixels = picture.pixels()
    if pixels.dtype == np.uint8:
        return pixels
    known = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0).clip(0)
    return (255 * known / (known.max() or 1)).astype(np.uint8)


def _draw(image: Element, label: str, hand: HandStream, time_ns: int) -> None:
    now = np.array([time_ns])
    row, between = int(hand.nearest(now)[0]), hand.at(now)[0]
    own = np.isnan(between) & (hand.nearest(now, SAME_IMAGE_NS) >= 0)
    points = np.where(own, hand.points[row], between)
    if row < 0 or np.isnan(points).all():
        return
    skeleton = SubElement(image, "skeleton", label=label, source="auto", z_order="0")
    for i, name in enumerate(NAMES):
        outside = bool(np.isnan(points[i]).any())
        u, v = np.nanmean(points, axis=0) if outside else points[i]
        flags = {"outside": str(int(outside)), "occluded": str(int(hand.occluded[row, i]))}
        point = SubElement(skeleton, "points", flags, label=name, points=f"{u:.2f},{v:.2f}")
        if np.isfinite(hand.confidence[row, i]):
            SubElement(
                point, "attribute", name="confidence"
            ).text = f"{hand.confidence[row, i]:.3f}"


def _label(name: str) -> dict[str, Any]:
    """A skeleton as CVAT's raw label editor takes it."""
    edges = [
        '<line x1="{}" y1="{}" x2="{}" y2="{}" '.format(*_TEMPLATE[a], *_TEMPLATE[b])
        + f'stroke="black" data-type="edge" data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        for a, b in BONES
    ]
    nodes = [
        f'<circle r="1.5" cx="{x}" cy="{y}" data-type="element node" data-element-id="{i + 1}" '
        f'data-node-id="{i + 1}" data-label-name="{NAMES[i]}"></circle>'
        for i, (x, y) in enumerate(_TEMPLATE)
    ]
    parts = [{"name": part, "type": "points", "attributes": [_CONFIDENCE]} for part in NAMES]
    svg = "\n".join(edges + nodes)
    return {"name": name, "type": "skeleton", "attributes": [], "sublabels": parts, "svg": svg}


def _describe(task: Element, labels: list[dict[str, Any]]) -> None:
    SubElement(task, "mode").text = "annotation"
    listed = SubElement(task, "labels")
    for label in labels:
        for entry in (label, *(part | {"parent": label["name"]} for part in label["sublabels"])):
            element = SubElement(listed, "label")
            for key in ("name", "type", "svg", "parent"):
                if key in entry:
                    SubElement(element, key).text = entry[key]
