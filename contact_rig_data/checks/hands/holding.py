"""Findings on an object that is held by contacts that could not hold it."""

from collections.abc import Iterator, Sequence

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig.spans import merged, overlap, runs, spans_of
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import lasting, middle, stretches
from contact_rig_data.hands.closure import can_exert, contact_wrenches, is_force_closure
from contact_rig_data.hands.contact import REACH_M, Gaps
from contact_rig_data.hands.frames import rotations
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.shape import Shape
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, length
from contact_rig_data.hands.streams import HandStream, MapStream, PoseStream

Touching = Sequence[tuple[HandStream, Gaps]]
_RAISED_M = 3 * JOINT_ERROR_M
# It is carried if, over this time, it moves with a hand. A fall covers 0.2 m in as long.
_CARRY_NS = 200 * MILLISECOND
_PAD_M = 0.005
_MOST_CONTACTS = 60
# A contact map or a tracker may miss a finger for a frame or two.
_LEAST_NS = 100 * MILLISECOND


def holding_findings(
    scene: Scene, pose: PoseStream, hands: Touching, context: Context
) -> Iterator[Finding]:
    """The contacts are those of the object's maps, or else all that the hands may be making."""
    shape, friction = scene.shape(pose.object), scene.rig.objects[pose.object].friction
    maps = [
        stream
        for stream in scene.maps.values()
        if stream.object == pose.object and (stream.sizes == len(shape.vertices)).all()
    ]
    mapped = {stream.side for stream in maps}
    unmapped = [pair for pair in hands if not mapped & {"", pair[0].side}]
    upright = "optical" not in pose.frame_id
    ups = rotations(pose.poses)[:, 2]
    held = _labelled(pose, context) | (upright & _carried(scene, pose, hands, context))
    open_grasp, falls = np.zeros((2, len(pose)), bool)
    for row in np.flatnonzero(held & np.isfinite(ups).all(axis=1)).tolist():
        contacts = _contacts(int(pose.time_ns[row]), shape, maps, unmapped)
        if contacts is not None:
            wrenches = contact_wrenches(contacts[0] - shape.centre, contacts[1], friction, _PAD_M)
            open_grasp[row] = not is_force_closure(wrenches)
            weight = np.append(ups[row], np.zeros(3))
            falls[row] = open_grasp[row] and upright and not can_exert(wrenches, weight)
    serious = lasting(pose, falls & _raised(pose, context), _LEAST_NS)

    def describe(row: int) -> str:
        more = ", and could not bear its weight" if serious[row] else ""
        return f"It is held, but its contacts give no force closure at friction {friction:g}{more}"

    faulty = lasting(pose, open_grasp, _LEAST_NS)
    yield from stretches(context, pose, "force_closure", faulty, describe, serious)


def _labelled(pose: PoseStream, context: Context) -> Mask:
    """Where the operator says that it, or the only tracked object, is grasped."""
    only = len(context.rig.of_kind("object_pose")) == 1
    episodes = [e for e in context.episodes if e.object == pose.object or (only and not e.object)]
    spans = [s for e in episodes for s in e.contact_states if s.label == "grasped"]
    cover = merged(spans_of((span.start_ns, span.end_ns) for span in spans))
    return overlap(np.column_stack([pose.time_ns, pose.time_ns + 1]), cover) > 0


def _raised(pose: PoseStream, context: Context) -> Mask:
    """Above its lowest place in the episode, with z up."""
    height, raised = pose.poses[:, 2], np.zeros(len(pose), bool)
    for episode in context.episodes:
        rows = (pose.time_ns >= episode.start_ns) & (pose.time_ns <= episode.end_ns)
        raised[rows] = height[rows] > np.fmin.reduce(height[rows], initial=np.inf) + _RAISED_M
    return raised


def _carried(scene: Scene, pose: PoseStream, hands: Touching, context: Context) -> Mask:
    """From when it rises or sinks with a hand until it last does, while it is raised."""
    ends = pose.time_ns - _CARRY_NS // 2, pose.time_ns + _CARRY_NS // 2
    shift = (pose.at(ends[1]) - pose.at(ends[0]))[:, :3]
    near, moving = np.zeros((2, len(pose)), bool)
    for hand, gaps in hands:
        rows, placed = hand.nearest(pose.time_ns), scene.in_frame(hand, pose.frame_id)
        close = (rows >= 0) & (gaps.least[rows] < REACH_M)
        along = length(middle(placed.at(ends[1]) - placed.at(ends[0]), 1) - shift)
        near |= close
        moving |= close & (np.abs(shift[:, 2]) > JOINT_ERROR_M / 2) & (along < length(shift) / 2)
    carried = np.zeros(len(pose), bool)
    for start, stop in runs(near & _raised(pose, context)).tolist():
        if len(rows := start + np.flatnonzero(moving[start:stop])):
            carried[rows[0] : rows[-1] + 1] = True
    return carried


def _contacts(
    time_ns: int, shape: Shape, maps: Sequence[MapStream], hands: Touching
) -> tuple[Floats, Floats] | None:
    """Points and normals; None if a map or a hand is unknown at that time."""
    now, points, normals = np.array([time_ns]), [np.empty((0, 3))], [np.empty((0, 3))]
    for stream in maps:
        if (row := stream.nearest(now)[0]) < 0:
            return None
        vertices = stream.touched[row][:: len(stream.touched[row]) // _MOST_CONTACTS + 1]
        vertices = vertices[length(shape.normals[vertices]) > 0]
        points.append(shape.vertices[vertices])
        normals.append(shape.normals[vertices])
    for hand, gaps in hands:
        if (row := hand.nearest(now)[0]) < 0 or np.isnan(gaps.gap[row]).any():
            return None
        points.append(gaps.points[row, gaps.gap[row] < JOINT_ERROR_M])
        normals.append(gaps.normals[row, gaps.gap[row] < JOINT_ERROR_M])
    return (np.vstack(points), np.vstack(normals)) if maps or hands else None
