"""Derive channels from a recording's geometry, and write them into a new session.

``derive_contacts`` makes contact maps from hands, object poses and meshes. ``derive_hands`` makes
hands in metres from their pixels in several cameras.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.messages.hands import encode_contact_map, encode_hand
from contact_rig.rig import Channel
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject
from contact_rig.samples import Floats
from contact_rig_data.hands.cameras import triangulate
from contact_rig_data.hands.contact import CONTACT_MARGIN_M, GAP_REACH_M, touched_vertices
from contact_rig_data.hands.geometry import GeometryError
from contact_rig_data.hands.meshes import MAX_VERTICES, Shape, obj_text
from contact_rig_data.hands.new_session import UNSET_TOPIC, NewChannel, write_new_session
from contact_rig_data.hands.scene import Scene, rays_of, root_frame
from contact_rig_data.hands.skeleton import check_hand_size
from contact_rig_data.hands.streams import HandStream, PoseStream
from contact_rig_data.recording import Recording

# A fingertip is about this wide, and could touch a coarser mesh between its vertices.
_MAX_VERTEX_SPACING_M = 0.016
# A coarser mesh is cut to edges of at most this length, which is half a fingertip.
_REFINED_EDGE_M = 0.008
# Cutting is expected to give this many vertices for each square of that edge length. The estimate
# refuses a large mesh before the work is done. Chosen by judgement.
_VERTICES_PER_SQUARE = 6
# A hand with no keypoint this near to the object's bounding box is not measured, to save time.
# Chosen by judgement.
_OUT_OF_REACH_M = 2 * GAP_REACH_M


def derive_contacts(
    recording: Recording,
    out: Path,
    margin_m: float = CONTACT_MARGIN_M,
    hands: Sequence[str] = (),
    objects: Mapping[str, RigObject] | None = None,
) -> list[str]:
    """Write a copy of a recording with a map ``HAND_on_POSE`` for each hand and object pose.

    Args:
        recording: The source, which is not changed.
        out: The new session folder.
        margin_m: How far outside the skin a vertex still counts as touched.
        hands: The hand channels to use; all of them if it is empty.
        objects: Objects to add to the rig, or to take the place of its own.

    Returns:
        Sentences that tell the user what was done.

    Raises:
        ChannelError: A channel is missing, or a hand is not in metres.
        ConfigError: A mesh is not valid, or is too coarse and cannot be cut finer.
        GeometryError: An object has no mesh, or a hand's place relative to it is unknown.
    """
    scene = Scene(recording)
    scene.rig = replace(scene.rig, objects={**scene.rig.objects, **(objects or {})})
    for name in hands:
        if name not in scene.hands:
            raise ChannelError(f"There is no hand channel '{name}'. {choices(name, scene.hands)}")
    if not (scene.hands and scene.poses):
        raise ChannelError(f"{recording.path} needs a hand and an object_pose channel for this.")
    chosen_hands = [scene.hands[name] for name in dict.fromkeys(hands or scene.hands)]

    notes = []
    new_objects = dict(scene.rig.objects)
    new_channels = []
    # Refined meshes lie in the scratch folder until the new session has copied them.
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        for pose in scene.poses.values():
            shape = scene.shape(pose.object)
            if shape.spacing_m > _MAX_VERTEX_SPACING_M:
                new_objects[pose.object] = _refine_mesh(scene, pose.object, Path(scratch))
                shape = Shape.load(pose.object, new_objects[pose.object])
                notes.append(
                    f"The mesh of '{pose.object}' is cut to {len(shape.vertices)} vertices."
                )
            for hand in chosen_hands:
                new_channels.append(_contact_map_channel(scene, hand, pose, shape, margin_m))
        write_new_session(out, recording, new_channels, new_objects)
    return notes + [f"Derived the contact map '{new.name}'." for new in new_channels]


def _refine_mesh(scene: Scene, object_id: str, folder: Path) -> RigObject:
    """Write a finer mesh of an object into ``folder``, and return the object with that mesh."""
    item = scene.rig.objects[object_id]
    shape = scene.shape(object_id)
    problem = f"The mesh of '{object_id}' has {1e3 * shape.spacing_m:.0f} mm between vertices"
    cure = f"Give one with edges of at most {1e3 * _MAX_VERTEX_SPACING_M:.0f} mm."
    has_numbered_zones = any(zone.vertices for zone in item.zones.values())
    if has_numbered_zones or any(stream.object == object_id for stream in scene.maps.values()):
        raise ConfigError(f"{problem}, and zones or maps depend on their numbers. {cure}")
    if _VERTICES_PER_SQUARE * shape.area_m2 / _REFINED_EDGE_M**2 > MAX_VERTICES:
        raise ConfigError(f"{problem}, and is too large to be cut finer here. {cure}")

    vertices_m, faces = shape.refined(_REFINED_EDGE_M)
    path = folder / f"{object_id}.obj"
    # The file keeps the object's unit, because its zones are given in that unit.
    path.write_text(obj_text(vertices_m / METRES_PER_UNIT[item.unit], faces))
    return replace(item, mesh=str(path))


def _contact_map_channel(
    scene: Scene, hand: HandStream, pose: PoseStream, shape: Shape, margin_m: float
) -> NewChannel:
    """Return one hand's maps on one object. Each is computed only when it is written."""
    check_hand_size(hand.points, f"Channel '{hand.name}'")
    points = scene.on_object(hand, pose)
    if not np.isfinite(points).all(axis=(1, 2)).any():
        raise GeometryError(f"All of '{hand.name}' and '{pose.name}' are never known at one time.")

    def messages() -> Iterator[bytes]:
        for time_ns, frame_points in zip(hand.time_ns.tolist(), points, strict=True):
            contact = _contact_map(frame_points, shape, margin_m)
            yield encode_contact_map(time_ns, contact, pose.object, hand.side)

    hand_label = hand.side or scene.rig.channels[hand.name].hand
    channel = Channel("contact_map", UNSET_TOPIC, hand=hand_label, object=pose.object)
    return NewChannel(f"{hand.name}_on_{pose.name}", channel, hand.receive_ns, messages())


def _contact_map(points: Floats, shape: Shape, margin_m: float) -> Floats:
    """Return (V,) 1 for each vertex that (21, 3) keypoints touch, and 0 for the others.

    If any keypoint is unknown, the map is empty, which says that it is unknown too.
    """
    if not np.isfinite(points).all():
        return np.zeros(0)
    contact = np.zeros(len(shape.vertices))
    if shape.is_near(points, _OUT_OF_REACH_M).any():
        contact[touched_vertices(points, shape, margin_m)] = 1
    return contact


def derive_hands(recording: Recording, out: Path) -> list[str]:
    """Write a copy of a recording with ``SIDE_triangulated`` for each hand in several cameras.

    Args:
        recording: The source, which is not changed.
        out: The new session folder.

    Returns:
        Sentences that tell the user what was done.

    Raises:
        ChannelError: No hand has pixels in two cameras, or the result has no hand's size.
        GeometryError: A camera is not calibrated or placed, or the rays never cross.
    """
    scene = Scene(recording)
    views_by_side: dict[str, list[HandStream]] = {}
    for view in scene.hands_2d.values():
        views_by_side.setdefault(view.side, []).append(view)

    new_channels = []
    for views in views_by_side.values():
        cameras = {scene.rig.channels[view.name].of for view in views}
        if len(cameras) > 1:
            new_channels.append(_triangulated_channel(scene, views))
    if not new_channels:
        raise ChannelError(f"{recording.path} has no hand_2d channels of one hand in two cameras.")
    write_new_session(out, recording, new_channels)
    return [f"Triangulated the hand '{new.name}'." for new in new_channels]


def _triangulated_channel(scene: Scene, views: Sequence[HandStream]) -> NewChannel:
    """Return one hand in metres, at the times of its first view.

    Where fewer than two cameras see a keypoint, occluded pixels are used too, and the result is
    flagged as occluded.
    """
    first = views[0]
    frame_id = root_frame(scene, first)
    seen_rays = [rays_of(scene, view, frame_id, first.time_ns, seen=True) for view in views]
    all_rays = [rays_of(scene, view, frame_id, first.time_ns, seen=False) for view in views]
    seen_points = triangulate(seen_rays)
    occluded = np.isnan(seen_points[..., 0])
    points = np.where(occluded[..., None], triangulate(all_rays), seen_points)
    if np.isnan(points).all():
        names = " and ".join(view.name for view in views)
        raise GeometryError(f"{names} never show a keypoint at one time from different places.")
    check_hand_size(points, "The triangulated hand")

    messages = (
        encode_hand(time_ns, points[row], first.side, frame_id, occluded=occluded[row])
        for row, time_ns in enumerate(first.time_ns.tolist())
    )
    channel = Channel("hand", UNSET_TOPIC, hand=first.side)
    return NewChannel(f"{first.side or 'hand'}_triangulated", channel, first.receive_ns, messages)
