"""Read hand keypoints in pixels from CVAT's XML 1.1.

*CVAT for images* lists shapes under each ``<image>``, and *CVAT for video* lists a shape for each
frame under a ``<track>``. A hand is one of two shapes:

- a ``<skeleton>``, which has a labelled ``<points>`` child for each keypoint;
- a lone ``<points>``, which lists all its keypoints as ``u,v;u,v;...``.

We first read all such shapes, and then keep those whose points match a hand's. Boxes, polygons and
other labels are passed over. A point that is flagged ``outside`` is unknown.
"""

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
    ANNOTATION_COLUMNS,
    AnnotatedHand,
    KeypointFileOptions,
    Keypoints,
    frame_numbers,
    gather_by_side,
    keypoint_order,
    read_keypoint_bytes,
    side_named_in,
)

# A row of `AnnotatedHand.values`: u, v, occluded and confidence.
_Point = tuple[float, float, float, float]
_UNKNOWN_POINT: _Point = (np.nan, np.nan, np.nan, np.nan)
_SHAPE_TAGS = ("skeleton", "points")

# An error lists at most this many of a file's labels, to stay readable.
_MAX_LISTED_LABELS = 20
# An error quotes at most this many characters of a bad point.
_MAX_QUOTED_CHARACTERS = 40


class _CvatShape(NamedTuple):
    """A skeleton or a list of points in one frame, with its points by name. It may be no hand."""

    frame: int
    label: str
    side: str
    points: dict[str, _Point]


def read_cvat(path: Path, options: KeypointFileOptions) -> list[Keypoints]:
    """Read a CVAT file, and return the keypoints of each side that it has.

    Raises:
        ConfigError: The file is not valid, or has no hand.
    """
    root = _parse_xml(path)
    shapes: list[_CvatShape] = []
    try:
        images = root.findall("image")
        image_names = [image.attrib["name"] for image in images]
        image_frames = frame_numbers(image_names, options.first_frame, path)
        for image, frame in zip(images, image_frames, strict=True):
            shapes += _shapes_on_image(image, frame)
        for track in root.findall("track"):
            shapes += _shapes_on_track(track, options.first_frame or 0)
        size = _common_size(root)
    except (KeyError, ValueError) as error:
        cause = f"an element lacks {error}" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a valid CVAT file: {cause}.") from error

    hands = list(_hands_among(shapes, _declared_points(root), options))
    if not hands:
        labels = list(dict.fromkeys(f"{shape.label} ({len(shape.points)})" for shape in shapes))
        raise ConfigError(
            f"{path} has no hand of 21 keypoints. Its labels, with their points, are: "
            f"{', '.join(labels[:_MAX_LISTED_LABELS]) or 'none'}. Name other points with --points."
        )
    covered_frames = image_frames + [hand.frame for hand in hands]
    return gather_by_side(hands, covered_frames, size, path)


def _parse_xml(path: Path) -> Element:
    """Return the file's root element. A DTD is refused, since its entities can expand hugely."""
    try:
        data = read_keypoint_bytes(path).lstrip(b" \t\r\n")
        root: Element = ElementTree.fromstring(data, forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise ConfigError(f"{path} is not valid XML, or has a DTD: {error}.") from error
    if root.tag != "annotations":
        raise ConfigError(f"{path} is not a CVAT file: it starts with <{root.tag}>.")
    return root


def _shapes_on_image(image: Element, frame: int) -> Iterator[_CvatShape]:
    for element in image:
        if element.tag in _SHAPE_TAGS:
            yield _read_shape(element, element.get("label", ""), frame)


def _shapes_on_track(track: Element, first_frame: int) -> Iterator[_CvatShape]:
    """Yield a track's shape in each of its frames. ``first_frame`` is the number of our frame 0."""
    # Early releases of CVAT give each of a skeleton's points a track inside the skeleton's track.
    nested_points: dict[int, dict[str, _Point]] = defaultdict(dict)
    for point_track in track.findall("track"):
        for element in point_track.findall("points"):
            point = _read_points(element)[0]
            frame = int(element.attrib["frame"])
            nested_points[frame][point_track.attrib["label"].strip()] = point

    for element in track:
        if element.tag in _SHAPE_TAGS:
            frame = int(element.attrib["frame"])
            shape = _read_shape(element, track.get("label", ""), frame - first_frame)
            if nested_points and not _is_flagged(element, "outside"):
                shape = shape._replace(points=nested_points[frame])
            yield shape


def _read_shape(element: Element, label: str, frame: int) -> _CvatShape:
    """Read a ``<skeleton>``, or a lone ``<points>``, whose points are named by number from 1."""
    if children := element.findall("points"):
        points = {child.attrib["label"].strip(): _read_points(child)[0] for child in children}
    elif element.get("points"):
        points = {str(number): point for number, point in enumerate(_read_points(element), 1)}
    else:
        points = {}
    if _is_flagged(element, "outside"):
        points = dict.fromkeys(points, _UNKNOWN_POINT)
    attributes = [attribute.text or "" for attribute in element.findall("attribute")]
    return _CvatShape(frame, label.strip(), side_named_in(label, *attributes), points)


def _read_points(element: Element) -> list[_Point]:
    """Read the one or more points of a ``<points>``. They share its flags and its confidence."""
    confidence_text = element.findtext("attribute[@name='confidence']", "").strip()
    confidence = float(confidence_text) if confidence_text else np.nan
    is_outside = _is_flagged(element, "outside")
    occluded = float(_is_flagged(element, "occluded"))
    points = []
    for pair in element.attrib["points"].split(";"):
        if pair.count(",") != 1:
            raise ValueError(f"'{pair[:_MAX_QUOTED_CHARACTERS]}' is not a point such as 12.5,40.0")
        u, v = map(float, pair.split(","))
        if is_outside or not np.isfinite(u + v):
            points.append(_UNKNOWN_POINT)
        else:
            points.append((u, v, occluded, confidence))
    return points


def _is_flagged(element: Element, flag: str) -> bool:
    return element.get(flag, "").strip().lower() in ("1", "true")


def _common_size(root: Element) -> tuple[int, int] | None:
    """Return the width and height that the images or the video state; None unless all agree."""
    texts = {(image.get("width"), image.get("height")) for image in root.findall("image")}
    for video_size in root.iter("original_size"):
        texts.add((video_size.findtext("width"), video_size.findtext("height")))
    sizes = [(int(width), int(height)) for width, height in texts if width and height]
    return sizes[0] if len(sizes) == 1 else None


def _declared_points(root: Element) -> dict[str, list[str]]:
    """Return the names of each skeleton's points, in the order of the task's labels."""
    names = defaultdict(list)
    for label in root.iterfind("meta/*/labels/label"):
        if skeleton := label.findtext("parent"):
            names[skeleton.strip()].append(label.findtext("name", "").strip())
    return names


def _hands_among(
    shapes: list[_CvatShape], declared_points: dict[str, list[str]], options: KeypointFileOptions
) -> Iterator[AnnotatedHand]:
    """Yield the shapes that have a wanted label and the points of a hand."""
    for shape in shapes:
        if not options.accepts_label(shape.label):
            continue
        # A shape may leave out some of the points that its skeleton declares.
        names = list(dict.fromkeys([*declared_points.get(shape.label, ()), *shape.points]))
        if order := keypoint_order(names, options.points):
            values = np.full((KEYPOINT_COUNT, ANNOTATION_COLUMNS), np.nan)
            values[order] = [shape.points.get(name, _UNKNOWN_POINT) for name in names]
            yield AnnotatedHand(shape.frame, shape.side or options.hand, values)
