"""Hand keypoints in CVAT's XML 1.1, for images or for video: skeletons, and shapes of points."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from contact_rig.errors import ConfigError
from contact_rig.messages.hands import KEYPOINT_COUNT
from contact_rig_data.hands.formats.keypoints import (
    Choices,
    Drawn,
    Keypoints,
    frame_numbers,
    gathered,
    keypoint_order,
    read_bytes,
    side_in,
)

_Point = tuple[float, float, float, float]
_ABSENT: _Point = (np.nan, np.nan, np.nan, np.nan)


class _Shape(NamedTuple):
    frame: int
    label: str
    side: str
    points: dict[str, _Point]


def read_cvat(path: Path, given: Choices) -> list[Keypoints]:
    """A point that is ``outside`` is unknown. Boxes, polygons and other labels are passed over."""
    try:
        root: Element = ElementTree.fromstring(read_bytes(path).lstrip(b" \t\r\n"), forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise ConfigError(f"{path} is not valid XML, or has a DTD: {error}.") from error
    if root.tag != "annotations":
        raise ConfigError(f"{path} is not a CVAT file: it starts with <{root.tag}>.")
    try:
        images = root.findall("image")
        frames = frame_numbers([i.attrib["name"] for i in images], given.first_frame, path)
        shapes = [s for i, frame in zip(images, frames, strict=True) for s in _on_image(i, frame)]
        shapes += [s for t in root.findall("track") for s in _on_track(t, given.first_frame or 0)]
        size = _size(root)
    except (KeyError, ValueError) as error:
        cause = f"an element lacks {error}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a valid CVAT file: {cause}.") from error
    drawn = list(_hands(shapes, _declared(root), given))
    if not drawn:
        found = dict.fromkeys(f"{shape.label} ({len(shape.points)})" for shape in shapes)
        raise ConfigError(
            f"{path} has no hand of 21 keypoints. Its labels, with their points, are: "
            f"{', '.join(list(found)[:20]) or 'none'}. Name other points with --points."
        )
    return gathered(drawn, [*frames, *(each.frame for each in drawn)], size, path)


def _hands(shapes: list[_Shape], names: dict[str, list[str]], given: Choices) -> Iterator[Drawn]:
    for shape in shapes:
        own = list(dict.fromkeys([*names.get(shape.label, ()), *shape.points]))
        wanted = given.label is None or shape.label.lower() == given.label.lower()
        if wanted and (order := keypoint_order(own, given.points)):
            values = np.full((KEYPOINT_COUNT, 4), np.nan)
            values[order] = [shape.points.get(name, _ABSENT) for name in own]
            yield Drawn(shape.frame, shape.side or given.hand, values)


def _declared(root: Element) -> dict[str, list[str]]:
    """Each skeleton's points, in the order of the task's labels."""
    names = defaultdict(list)
    for label in root.iterfind("meta/*/labels/label"):
        if parent := label.findtext("parent"):
            names[parent.strip()].append(label.findtext("name", "").strip())
    return names


def _on_image(image: Element, frame: int) -> Iterator[_Shape]:
    for shape in image:
        if shape.tag in ("skeleton", "points"):
            yield _shape(shape, shape.get("label", ""), frame)


def _on_track(track: Element, first: int) -> Iterator[_Shape]:
    """Early releases give each of a skeleton's points a track of its own, inside the skeleton's."""
    nested: dict[int, dict[str, _Point]] = defaultdict(dict)
    for part in track.findall("track"):
        for point in part.findall("points"):
            nested[int(point.attrib["frame"])][part.attrib["label"].strip()] = _points(point)[0]
    for element in track:
        if element.tag in ("skeleton", "points"):
            frame = int(element.attrib["frame"])
            shape = _shape(element, track.get("label", ""), frame - first)
            inside = nested and not _is_set(element, "outside")
            yield shape._replace(points=nested[frame]) if inside else shape


def _shape(element: Element, label: str, frame: int) -> _Shape:
    if parts := element.findall("points"):
        points = {part.attrib["label"].strip(): _points(part)[0] for part in parts}
    else:
        listed = _points(element) if element.get("points") else []
        points = {str(number): point for number, point in enumerate(listed, 1)}
    if _is_set(element, "outside"):
        points = dict.fromkeys(points, _ABSENT)
    side = side_in(label, *(each.text or "" for each in element.findall("attribute")))
    return _Shape(frame, label.strip(), side, points)


def _points(element: Element) -> list[_Point]:
    confidence = float(element.findtext("attribute[@name='confidence']", "").strip() or "nan")
    points = []
    for pair in element.attrib["points"].split(";"):
        if pair.count(",") != 1:
            raise ValueError(f"'{pair[:40]}' is not a point such as 12.5,40.0")
        u, v = map(float, pair.split(","))
        absent = _is_set(element, "outside") or not np.isfinite(u + v)
        points.append(
            _ABSENT if absent else (u, v, float(_is_set(element, "occluded")), confidence)
        )
    return points


def _is_set(element: Element, flag: str) -> bool:
    return element.get(flag, "").strip().lower() in ("1", "true")


def _size(root: Element) -> tuple[int, int] | None:
    texts = {(image.get("width"), image.get("height")) for image in root.findall("image")}
    texts |= {(e.findtext("width"), e.findtext("height")) for e in root.iter("original_size")}
    sizes = [(int(width), int(height)) for width, height in texts if width and height]
    return sizes[0] if len(sizes) == 1 else None
