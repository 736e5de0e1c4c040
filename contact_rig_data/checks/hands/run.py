"""Runs every check of hands, objects and contact maps.

The order matters, so that one fault does not feign others. A hand that is not in metres is checked
no further. The frames in which a channel holds the wrong hand are left out of the later checks.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands import anatomy, contact, holding, motion, sides, views
from contact_rig_data.checks.hands.stretches import or_unverified
from contact_rig_data.hands.contact import surface_gaps
from contact_rig_data.hands.geometry import GeometryError
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import JOINT_ERROR_M
from contact_rig_data.hands.streams import HandStream, PoseStream
from contact_rig_data.recording import Recording

# A hand that is further than this from every object is certainly not touching one. It allows the
# joint error twice over. Chosen by judgement.
_CLEAR_GAP_M = 2 * JOINT_ERROR_M


def hand_findings(recording: Recording, context: CheckContext) -> Iterator[Finding]:
    """Read a recording's hands, objects and contact maps, and yield every finding on them."""
    scene = Scene(recording)
    hands, size_findings = _hands_in_metres(scene, context)
    yield from size_findings
    hands, side_findings = _without_swapped_frames(scene, hands, context)
    yield from side_findings
    for hand in hands:
        yield from anatomy.bone_findings(hand, context)
        yield from anatomy.angle_findings(hand, context)
        yield from motion.hand_speed_findings(hand, context)
    yield from views.view_findings(scene, hands, context)
    yield from _object_findings(scene, hands, context)
    yield from _contact_map_findings(scene, context)


def _hands_in_metres(scene: Scene, context: CheckContext) -> tuple[list[HandStream], list[Finding]]:
    """Return the hands that have keypoints of a believable size, and the findings on the way."""
    hands = []
    findings: list[Finding] = []
    for hand in scene.hands.values():
        findings += anatomy.glove_findings(hand, context)
        if wrong_size := anatomy.size_finding(hand):
            findings.append(wrong_size)
        elif np.isfinite(hand.points).any():
            sided_hand, name_findings = sides.with_side_from_name(hand)
            hands.append(sided_hand)
            findings += name_findings
        elif not hand.angles and np.isfinite(hand.confidence).any():
            text = "None of its messages holds a keypoint."
            findings.append(Finding("error", "nan", hand.name, text))
    return hands, findings


def _without_swapped_frames(
    scene: Scene, hands: Sequence[HandStream], context: CheckContext
) -> tuple[list[HandStream], list[Finding]]:
    """Return the hands with NaN where they hold the wrong hand, and the findings on their sides."""
    cleaned_hands = []
    findings: list[Finding] = []
    for hand in hands:
        others = _other_hands(scene, hand, hands)
        is_swapped = sides.find_swapped_frames(hand, others)
        findings += sides.swap_findings(hand, is_swapped, context)
        for other in others:
            if hand.side and other.side and hand.name < other.name:  # Each pair only once.
                findings += sides.coincidence_findings(hand, other, context)
        points = np.where(is_swapped[:, None, None], np.nan, hand.points)
        cleaned_hands.append(replace(hand, points=points))
    return cleaned_hands, findings


def _other_hands(scene: Scene, hand: HandStream, hands: Sequence[HandStream]) -> list[HandStream]:
    """Return the hands that may be of the other side, if they can be put in this hand's frame."""
    others = []
    for other in hands:
        is_same_side = bool(hand.side) and hand.side == other.side
        if other is not hand and not is_same_side:
            with suppress(GeometryError):
                others.append(scene.in_frame(other, hand.frame_id))
    return others


def _object_findings(
    scene: Scene, hands: Sequence[HandStream], context: CheckContext
) -> Iterator[Finding]:
    """Check each tracked object, and then whether each hand feels the contact that it makes."""
    # By the hand's name, (N,) its least gap from each object that could be measured.
    gaps_m: dict[str, list[Floats]] = {hand.name: [] for hand in hands}
    for name, pose in scene.poses.items():
        yield from motion.object_speed_findings(pose, context)
        has_map = any(stream.object == pose.object for stream in scene.maps.values())
        if hands or has_map:
            findings = _grasp_findings(scene, pose, hands, gaps_m, context)
            subject = "Penetration, contact and force closure"
            yield from or_unverified(findings, "geometry_unverified", name, subject)
    for hand in hands:
        if gaps_m[hand.name]:
            # One known contact is enough to be touching. To be clear, every gap must be known.
            is_touching = np.fmin.reduce(gaps_m[hand.name]) <= 0
            is_clear = np.min(gaps_m[hand.name], axis=0) > _CLEAR_GAP_M
            yield from contact.contradiction_findings(
                hand, hand.side, is_touching, is_clear, context
            )


def _grasp_findings(
    scene: Scene,
    pose: PoseStream,
    hands: Sequence[HandStream],
    gaps_m: dict[str, list[Floats]],
    context: CheckContext,
) -> Iterator[Finding]:
    """Check the hands against one object's surface, and add each hand's gap to ``gaps_m``."""
    shape = scene.shape(pose.object)
    is_rigid = _is_rigid(scene, pose.object)
    hands_with_gaps = []
    for hand in hands:
        points = scene.on_object(hand, pose)
        yield from contact.penetration_findings(hand, points, shape, pose.object, is_rigid, context)
        hand_gaps = surface_gaps(points, shape)
        hands_with_gaps.append((hand, hand_gaps))
        gaps_m[hand.name].append(hand_gaps.least)
    for finding in holding.holding_findings(scene, pose, hands_with_gaps, context):
        yield finding if is_rigid else replace(finding, severity="warning")


def _is_rigid(scene: Scene, object_name: str) -> bool:
    """Return whether an object is rigid, as it is unless the session's taxonomy says otherwise."""
    session = scene.recording.session
    if not session or not session.taxonomy or object_name not in session.taxonomy.objects:
        return True
    return session.taxonomy.objects[object_name].rigidity == "rigid"


def _contact_map_findings(scene: Scene, context: CheckContext) -> Iterator[Finding]:
    for name, stream in scene.maps.items():
        yield from contact.flicker_findings(stream, context)
        findings = contact.mesh_findings(stream, scene)
        yield from or_unverified(
            findings, "geometry_unverified", name, "That its maps fit the mesh"
        )
        # An empty map shows a free hand only if that hand has no map on another object.
        is_only_map = [other.side for other in scene.maps.values()].count(stream.side) == 1
        is_touching = stream.counts > 0
        is_clear = ~is_touching & is_only_map
        yield from contact.contradiction_findings(
            stream, stream.side, is_touching, is_clear, context
        )
