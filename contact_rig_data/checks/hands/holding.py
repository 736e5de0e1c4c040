"""Checks that an object which is held has contacts that could hold it.

An object is *held* while it is labelled as grasped, or while it rises and sinks with a hand. In
each such frame we take its contacts, and ask whether they give force closure. If they do not, that
is a warning. It is an error if the object is also raised and the contacts cannot bear its weight.

Up is the z axis of the object's frame of reference, unless that is a camera's optical frame, where
it is unknown. The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig.spans import covered, merged, runs, spans_of
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import known_median, lasting, stretch_findings
from contact_rig_data.hands.contact import GAP_REACH_M, SurfaceGaps
from contact_rig_data.hands.force_closure import can_exert, contact_wrenches, is_force_closure
from contact_rig_data.hands.geometry import rotation_matrices, vector_lengths
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import JOINT_ERROR_M
from contact_rig_data.hands.streams import HandStream, MapStream, PoseStream

# Hands, each with its gaps from one object.
HandsWithGaps = Sequence[tuple[HandStream, SurfaceGaps]]

# An object is raised if it is this far above its lowest place in the episode.
_RAISED_M = 3 * JOINT_ERROR_M
# It is carried if it moves with a hand over this long. A falling object covers 0.2 m in that time.
_CARRY_NS = 200 * MILLISECOND
# It must rise or sink by this much in that time, or it may be sliding on a table.
_MIN_LIFT_M = JOINT_ERROR_M / 2
# The radius of a soft finger's pad, which lets a contact resist twist.
_PAD_RADIUS_M = 0.005
# A map's contacts are thinned to about this many, to keep the test of force closure quick.
_MAX_MAP_CONTACTS = 60
# A fault must last this long, because a map or a tracker may miss a finger for a frame or two.
_MIN_FAULT_NS = 100 * MILLISECOND


def holding_findings(
    scene: Scene, pose: PoseStream, hands: HandsWithGaps, context: CheckContext
) -> Iterator[Finding]:
    """Report frames in which an object is held by contacts that give no force closure.

    A hand's contacts are those of its contact map on this object. Without one, they are all the
    places that the hand may be touching.
    """
    shape = scene.shape(pose.object)
    friction = scene.rig.objects[pose.object].friction
    maps = [
        stream
        for stream in scene.maps.values()
        if stream.object == pose.object and (stream.sizes == len(shape.vertices)).all()
    ]
    # A map of no side covers both hands.
    unmapped_hands = [
        (hand, gaps)
        for hand, gaps in hands
        if not any(stream.side in ("", hand.side) for stream in maps)
    ]
    z_is_up = "optical" not in pose.frame_id
    up_in_object = rotation_matrices(pose.poses)[:, 2]
    is_raised = _is_raised(pose, context)
    is_carried = _is_carried(scene, pose, hands, is_raised)
    is_held = _is_labelled_grasped(pose, context) | (z_is_up & is_carried)

    lacks_closure = np.zeros(len(pose), bool)
    would_fall = np.zeros(len(pose), bool)
    for row in np.flatnonzero(is_held & np.isfinite(up_in_object).all(axis=1)).tolist():
        contacts = _contacts_at(int(pose.time_ns[row]), shape, maps, unmapped_hands)
        if contacts is None:
            continue
        points, normals = contacts
        wrenches = contact_wrenches(points - shape.centre, normals, friction, _PAD_RADIUS_M)
        lacks_closure[row] = not is_force_closure(wrenches)
        if lacks_closure[row] and z_is_up:
            lift = np.append(up_in_object[row], np.zeros(3))
            would_fall[row] = not can_exert(wrenches, lift)
    is_faulty = lasting(pose, lacks_closure, _MIN_FAULT_NS)
    is_serious = lasting(pose, would_fall & is_raised, _MIN_FAULT_NS)

    def describe(row: int) -> str:
        text = f"It is held, but its contacts give no force closure at friction {friction:g}"
        return f"{text}, and could not bear its weight" if is_serious[row] else text

    yield from stretch_findings(context, pose, "force_closure", is_faulty, describe, is_serious)


def _is_labelled_grasped(pose: PoseStream, context: CheckContext) -> Mask:
    """Return (N,) where the labels say that this object, or the only tracked one, is grasped."""
    is_only_object = len(context.rig.of_kind("object_pose")) == 1
    grasps = [
        (state.start_ns, state.end_ns)
        for episode in context.episodes
        if episode.object == pose.object or (is_only_object and not episode.object)
        for state in episode.contact_states
        if state.label == "grasped"
    ]
    return covered(pose.time_ns, merged(spans_of(grasps)))


def _is_raised(pose: PoseStream, context: CheckContext) -> Mask:
    """Return (N,) where the object is well above its lowest place in the episode."""
    is_raised = np.zeros(len(pose), bool)
    for episode in context.episodes:
        is_inside = (pose.time_ns >= episode.start_ns) & (pose.time_ns <= episode.end_ns)
        heights_m = pose.poses[is_inside, 2]
        is_raised[is_inside] = heights_m > np.fmin.reduce(heights_m, initial=np.inf) + _RAISED_M
    return is_raised


def _is_carried(scene: Scene, pose: PoseStream, hands: HandsWithGaps, is_raised: Mask) -> Mask:
    """Return (N,) where a hand carries the object.

    In each stretch in which the object is raised and near a hand, that is from the first to the
    last frame in which it rises or sinks with the hand.
    """
    before_ns = pose.time_ns - _CARRY_NS // 2
    after_ns = pose.time_ns + _CARRY_NS // 2
    object_shift_m = (pose.at(after_ns) - pose.at(before_ns))[:, :3]
    rises_or_sinks = np.abs(object_shift_m[:, 2]) > _MIN_LIFT_M
    is_near_a_hand = np.zeros(len(pose), bool)
    moves_with_a_hand = np.zeros(len(pose), bool)
    for hand, gaps in hands:
        hand_rows = hand.nearest(pose.time_ns)
        is_near = (hand_rows >= 0) & (gaps.least[hand_rows] < GAP_REACH_M)
        placed = scene.in_frame(hand, pose.frame_id)
        hand_shift_m = known_median(placed.at(after_ns) - placed.at(before_ns), axis=1)
        moves_along = (
            vector_lengths(hand_shift_m - object_shift_m) < vector_lengths(object_shift_m) / 2
        )
        is_near_a_hand |= is_near
        moves_with_a_hand |= is_near & rises_or_sinks & moves_along

    is_carried = np.zeros(len(pose), bool)
    for start, end in runs(is_near_a_hand & is_raised).tolist():
        moving_rows = start + np.flatnonzero(moves_with_a_hand[start:end])
        if len(moving_rows):
            is_carried[moving_rows[0] : moving_rows[-1] + 1] = True
    return is_carried


def _contacts_at(
    time_ns: int, shape: Shape, maps: Sequence[MapStream], hands: HandsWithGaps
) -> tuple[Floats, Floats] | None:
    """Return (C, 3) the contact points on an object at one time, and (C, 3) their normals.

    None if there is no map or hand, or if any of them is unknown at that time.
    """
    if not maps and not hands:
        return None
    now_ns = np.array([time_ns])
    points = []
    normals = []
    for stream in maps:
        row = stream.nearest(now_ns)[0]
        if row < 0:
            return None
        touched = stream.touched[row]
        vertices = touched[:: len(touched) // _MAX_MAP_CONTACTS + 1]
        vertices = vertices[vector_lengths(shape.normals[vertices]) > 0]
        points.append(shape.vertices[vertices])
        normals.append(shape.normals[vertices])
    for hand, gaps in hands:
        row = hand.nearest(now_ns)[0]
        if row < 0 or np.isnan(gaps.gap[row]).any():
            return None
        may_touch = gaps.gap[row] < JOINT_ERROR_M
        points.append(gaps.points[row, may_touch])
        normals.append(gaps.normals[row, may_touch])
    return np.vstack(points, dtype=np.float64), np.vstack(normals, dtype=np.float64)
