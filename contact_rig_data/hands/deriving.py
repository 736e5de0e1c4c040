"""New sessions with what geometry gives: contact maps, and hands from several cameras."""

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
from contact_rig_data.hands.contact import MARGIN_M, REACH_M, touched_vertices
from contact_rig_data.hands.extension import UNSET_TOPIC, Addition, write_extended
from contact_rig_data.hands.frames import GeometryError
from contact_rig_data.hands.mesh_file import MAX_VERTICES, obj_text
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.shape import Shape
from contact_rig_data.hands.skeleton import check_size
from contact_rig_data.hands.streams import HandStream, PoseStream
from contact_rig_data.hands.triangulation import rays_of, root_frame, triangulate
from contact_rig_data.recording import Recording

# A fingertip is about this wide, and could touch a coarser mesh between its vertices.
_COARSEST_M = 0.016
_REFINED_M = 0.008


def derive_contacts(
    recording: Recording,
    out: Path,
    margin_m: float = MARGIN_M,
    hands: Sequence[str] = (),
    objects: Mapping[str, RigObject] | None = None,
) -> list[str]:
    """Write ``out``, with a map ``HAND_on_OBJECT`` for each pair. Returns notes on what it did."""
    scene, notes = Scene(recording), []
    scene.rig = replace(scene.rig, objects={**scene.rig.objects, **(objects or {})})
    for name in set(hands) - scene.hands.keys():
        raise ChannelError(f"There is no hand channel '{name}'. {choices(name, scene.hands)}")
    if not (scene.hands and scene.poses):
        raise ChannelError(f"{recording.path} needs a hand and an object_pose channel for this.")
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        items, additions = dict(scene.rig.objects), []
        for pose in scene.poses.values():
            shape = scene.shape(pose.object)
            if shape.spacing_m > _COARSEST_M:
                items[pose.object] = _refined(scene, pose.object, Path(scratch))
                shape = Shape.load(pose.object, items[pose.object])
                notes.append(
                    f"The mesh of '{pose.object}' is cut to {len(shape.vertices)} vertices."
                )
            for name in dict.fromkeys(hands or scene.hands):
                additions.append(_map_channel(scene, scene.hands[name], pose, shape, margin_m))
        write_extended(out, recording, additions, items)
    return notes + [f"Derived the contact map '{each.name}'." for each in additions]


def _refined(scene: Scene, name: str, folder: Path) -> RigObject:
    item, shape = scene.rig.objects[name], scene.shape(name)
    numbered = any(zone.vertices for zone in item.zones.values())
    problem = f"The mesh of '{name}' has {1e3 * shape.spacing_m:.0f} mm between vertices"
    cure = f"Give one with edges of at most {1e3 * _COARSEST_M:.0f} mm."
    if numbered or any(stream.object == name for stream in scene.maps.values()):
        raise ConfigError(f"{problem}, and zones or maps depend on their numbers. {cure}")
    if 6 * shape.area_m2 / _REFINED_M**2 > MAX_VERTICES:
        raise ConfigError(f"{problem}, and is too large to be cut finer here. {cure}")
    vertices, faces = shape.refined(_REFINED_M)
    (file := folder / f"{name}.obj").write_text(
        obj_text(vertices / METRES_PER_UNIT[item.unit], faces)
    )
    return replace(item, mesh=str(file))


def _map_channel(
    scene: Scene, hand: HandStream, pose: PoseStream, shape: Shape, margin_m: float
) -> Addition:
    check_size(hand.points, f"Channel '{hand.name}'")
    local = scene.on_object(hand, pose)
    if not np.isfinite(local).all(axis=(1, 2)).any():
        raise GeometryError(f"All of '{hand.name}' and '{pose.name}' are never known at one time.")
    label = hand.side or scene.rig.channels[hand.name].hand
    channel = Channel("contact_map", UNSET_TOPIC, hand=label, object=pose.object)
    each = zip(hand.time_ns.tolist(), _maps(local, shape, margin_m), strict=True)
    messages = (encode_contact_map(t, contact, pose.object, hand.side) for t, contact in each)
    return Addition(f"{hand.name}_on_{pose.name}", channel, hand.receive_ns, messages)


def _maps(local: Floats, shape: Shape, margin_m: float) -> Iterator[Floats]:
    """A map is empty, which says unknown, if a keypoint or the object's pose is."""
    for points in local:
        contact = np.zeros(len(shape.vertices) * bool(np.isfinite(points).all()))
        if len(contact) and shape.is_near(points, 2 * REACH_M).any():
            contact[touched_vertices(points, shape, margin_m)] = 1
        yield contact


def derive_hands(recording: Recording, out: Path) -> list[str]:
    """Write ``out``, with ``SIDE_triangulated`` for each hand that several cameras see."""
    scene, additions = Scene(recording), []
    for side in dict.fromkeys(view.side for view in scene.hands_2d.values()):
        views = [view for view in scene.hands_2d.values() if view.side == side]
        if len({scene.rig.channels[view.name].of for view in views}) > 1:
            additions.append(_triangulated(scene, views))
    if not additions:
        raise ChannelError(f"{recording.path} has no hand_2d channels of one hand in two cameras.")
    write_extended(out, recording, additions)
    return [f"Triangulated the hand '{each.name}'." for each in additions]


def _triangulated(scene: Scene, views: Sequence[HandStream]) -> Addition:
    """Occluded pixels are used only where fewer than two cameras see a point."""
    first, frame_id = views[0], root_frame(scene, views[0])
    seen, guessed = (
        triangulate([rays_of(scene, view, frame_id, first.time_ns, only) for view in views])
        for only in (True, False)
    )
    hidden = np.isnan(seen[..., 0])
    points = np.where(hidden[..., None], guessed, seen)
    if np.isnan(points).all():
        names = " and ".join(view.name for view in views)
        raise GeometryError(f"{names} never show a keypoint at one time from different places.")
    check_size(points, "The triangulated hand")
    each = zip(first.time_ns.tolist(), points, hidden, strict=True)
    messages = (encode_hand(t, p, first.side, frame_id, occluded=flags) for t, p, flags in each)
    channel = Channel("hand", UNSET_TOPIC, hand=first.side)
    return Addition(f"{first.side or 'hand'}_triangulated", channel, first.receive_ns, messages)
