"""Checks that different views of one hand agree.

Four sorts of pair are compared, all in metres and only at keypoints that both views saw:

    two trackers             The distance between their keypoints.
    a tracker and a camera   How far the ray through each pixel passes from the keypoint.
    two cameras              How far their two rays pass from each other.
    a tracker and depth      How far behind the keypoints the camera sees the nearest surface.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.samples import Floats
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import (
    known_median,
    or_unverified,
    row_max,
    stretch_findings,
)
from contact_rig_data.hands.cameras import CameraModel, triangulate
from contact_rig_data.hands.geometry import vector_lengths
from contact_rig_data.hands.scene import Scene, rays_of, root_frame
from contact_rig_data.hands.skeleton import JOINT_ERROR_M
from contact_rig_data.hands.streams import HandStream

# Each of two views may be off by the joint error, so most keypoints must agree to within this.
_MAX_MEDIAN_DISTANCE_M = 2 * JOINT_ERROR_M
# A single keypoint may be off by more. This is also how far a depth camera may see past a hand.
_MAX_DISTANCE_M = 5 * JOINT_ERROR_M
# A depth image tells nothing if it has a depth for fewer keypoints than this.
_MIN_DEPTH_KEYPOINTS = 5
# The search around a keypoint in a depth image stops here, however near the camera it is.
_MAX_SEARCH_PIXELS = 50


def view_findings(
    scene: Scene, hands: Sequence[HandStream], context: CheckContext
) -> Iterator[Finding]:
    """Compare every pair of views of the same side. ``hands`` are the scene's hands in metres."""
    for first, second in combinations(hands, 2):
        if first.side and first.side == second.side:
            findings = _compare_trackers(scene, first, second, context)
            yield from _or_unverified(findings, second.name, first.name)

    pixel_views = list(scene.hands_2d.values())
    for hand in hands:
        for view in pixel_views:
            may_be_the_only_hand = len(hands) == 1 and not (view.side and hand.side)
            if view.side == hand.side or may_be_the_only_hand:
                findings = _compare_with_pixels(scene, hand, view, context)
                yield from _or_unverified(findings, view.name, hand.name)
        for depth_name in scene.rig.of_kind("depth"):
            findings = _compare_with_depth(scene, hand, depth_name, context)
            yield from _or_unverified(findings, hand.name, depth_name)

    for first, second in combinations(pixel_views, 2):
        has_two_cameras = scene.rig.channels[first.name].of != scene.rig.channels[second.name].of
        if first.side == second.side and has_two_cameras:
            findings = _compare_cameras(scene, first, second, context)
            yield from _or_unverified(findings, second.name, first.name)


def _or_unverified(findings: Iterator[Finding], channel: str, other: str) -> Iterator[Finding]:
    return or_unverified(findings, "views_unverified", channel, f"Its agreement with '{other}'")


def _compare_trackers(
    scene: Scene, first: HandStream, second: HandStream, context: CheckContext
) -> Iterator[Finding]:
    if first.is_wrist_relative or second.is_wrist_relative:
        # Only the shapes can be compared, so turn one to the other's axes and match the wrists.
        rotation = scene.frames.between(first.frame_id, second.frame_id)[:3, :3]
        offsets_m = first.at(second.time_ns, seen=True) @ rotation.T - second.seen
        offsets_m -= offsets_m[:, :1]
    else:
        placed = scene.in_frame(first, second.frame_id)
        offsets_m = placed.at(second.time_ns, seen=True) - second.seen
    yield from _disagreement_findings(second, first.name, vector_lengths(offsets_m), context)


def _compare_with_pixels(
    scene: Scene, hand: HandStream, view: HandStream, context: CheckContext
) -> Iterator[Finding]:
    points = scene.in_frame(hand, hand.frame_id).at(view.time_ns, seen=True)
    rays = rays_of(scene, view, hand.frame_id, view.time_ns, seen=True)
    yield from _disagreement_findings(view, hand.name, rays.miss(points), context)


def _compare_cameras(
    scene: Scene, first: HandStream, second: HandStream, context: CheckContext
) -> Iterator[Finding]:
    frame_id = root_frame(scene, first)
    first_rays = rays_of(scene, first, frame_id, second.time_ns, seen=True)
    second_rays = rays_of(scene, second, frame_id, second.time_ns, seen=True)
    points = triangulate([first_rays, second_rays])
    distances_m = first_rays.miss(points) + second_rays.miss(points)
    yield from _disagreement_findings(second, first.name, distances_m, context)


def _disagreement_findings(
    view: HandStream, other_name: str, distances_m: Floats, context: CheckContext
) -> Iterator[Finding]:
    """Report the frames in which (N, 21) distances from another view are too large."""
    median_m = known_median(distances_m, axis=1)
    largest_m = row_max(distances_m)

    def describe(row: int) -> str:
        return (
            f"Its keypoints are {1e3 * median_m[row]:.0f} mm from those of '{other_name}', and up "
            f"to {1e3 * largest_m[row]:.0f} mm"
        )

    disagrees = (median_m > _MAX_MEDIAN_DISTANCE_M) | (largest_m > _MAX_DISTANCE_M)
    return stretch_findings(context, view, "views_disagree", disagrees, describe)


def _compare_with_depth(
    scene: Scene, hand: HandStream, name: str, context: CheckContext
) -> Iterator[Finding]:
    """Report frames in which a depth camera sees through the hand.

    Seeing something in front of the hand is no fault, since that may simply hide it.
    """
    camera = scene.camera(name)
    in_camera = scene.in_frame(hand, camera.info.frame_id)
    beyond_m = np.full(len(hand), np.nan)
    for _, block in scene.recording.blocks([name]):
        points = in_camera.at(block.time_ns, seen=True)
        for index, row in enumerate(hand.nearest(block.time_ns)):
            if row >= 0:
                beyond_m[row] = _seen_beyond_m(block.payloads[index], points[index], camera)
    # The camera may be slower than the tracker, so each measurement holds until the next.
    measured_rows = np.flatnonzero(np.isfinite(beyond_m))
    if len(measured_rows):
        latest = measured_rows.searchsorted(np.arange(len(hand)), side="right") - 1
        beyond_m = beyond_m[measured_rows[np.maximum(latest, 0)]]

    def describe(row: int) -> str:
        beyond_mm = 1e3 * beyond_m[row]
        return f"'{name}' sees {beyond_mm:.0f} mm past the place where the hand should be"

    sees_through = beyond_m > _MAX_DISTANCE_M
    yield from stretch_findings(context, hand, "views_disagree", sees_through, describe)


def _seen_beyond_m(picture: Picture, points: Floats, camera: CameraModel) -> float:
    """Return how far behind a hand a depth image puts the nearest surface. NaN if unknown.

    That is the median over (21, 3) keypoints in the camera's frame. Each keypoint may be off by the
    joint error, so the nearest surface within that distance of it in the image counts.
    """
    try:
        image = picture.pixels()
    except ChannelError:  # An unreadable image has a finding of its own.
        return np.nan
    if image.shape != (camera.info.height, camera.info.width):
        raise ChannelError("The depth images are not of the size that their CameraInfo gives.")
    height, width = image.shape
    metres_per_unit = 1.0 if image.dtype.kind == "f" else 0.001  # Integer depth is in millimetres.
    focal_length = camera.info.k[0]
    beyond_m = []
    for (u, v), depth_m in zip(camera.project(points).tolist(), points[:, 2].tolist(), strict=True):
        if not (0 <= u < width and 0 <= v < height):
            continue
        reach = int(min(focal_length * JOINT_ERROR_M / depth_m, _MAX_SEARCH_PIXELS)) + 1
        rows = slice(max(0, int(v) - reach), int(v) + reach + 1)
        columns = slice(max(0, int(u) - reach), int(u) + reach + 1)
        patch = image[rows, columns]
        known_depths = patch[patch > 0]
        if known_depths.size:
            beyond_m.append(metres_per_unit * float(known_depths.min()) - depth_m)
    return float(np.median(beyond_m)) if len(beyond_m) >= _MIN_DEPTH_KEYPOINTS else np.nan
