"""Checks that the contact between hands and objects is believable.

A hand cannot be inside an object. A contact map does not flicker, and fits its object's mesh. And
where geometry or a map shows contact, the hand's force and touch channels should feel it.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.rig import KindSpec, Rig
from contact_rig.samples import Floats, Mask
from contact_rig.spans import covered
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import lasting, row_max, stretch_findings
from contact_rig_data.hands.contact import near_surface
from contact_rig_data.hands.maps import flickering_maps, zone_contacts
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, KEYPOINT_NAMES
from contact_rig_data.hands.streams import HandStream, MapStream, SceneStream
from contact_rig_data.labels.contact import contacts_of

# Skin meets a surface a moment before it presses on it, and detectors take a moment too. So what is
# seen and what is felt must disagree for this long to get a warning,
_CONTRADICTION_WARNING_NS = 300 * MILLISECOND
# and for this long to get an error. Both were chosen by judgement.
_CONTRADICTION_ERROR_NS = 500 * MILLISECOND


def penetration_findings(
    hand: HandStream,
    points_on_object: Floats,
    shape: Shape,
    object_name: str,
    is_rigid: bool,
    context: CheckContext,
) -> Iterator[Finding]:
    """Report frames in which a keypoint is deeper inside an object than the joint error.

    Args:
        hand: The hand, with N frames.
        points_on_object: (N, 21, 3) its keypoints in the object's frame, in metres.
        shape: The object's surface.
        object_name: The object's name, for the message.
        is_rigid: If the object is not rigid, the finding is only a warning.
        context: The episodes, among which the findings are placed.
    """
    depths_m = -near_surface(points_on_object, shape, 0.0).distance
    is_inside = row_max(depths_m) > JOINT_ERROR_M
    # Being behind the nearest face is only a quick test, so confirm it with the whole surface.
    for row in np.flatnonzero(is_inside):
        deep_points = points_on_object[row, depths_m[row] > JOINT_ERROR_M]
        is_inside[row] = any(shape.encloses(point) for point in deep_points)

    def describe(row: int) -> str:
        deepest = int(np.nanargmax(depths_m[row]))
        depth_mm = 1e3 * depths_m[row, deepest]
        return f"The {KEYPOINT_NAMES[deepest]} is {depth_mm:.0f} mm inside '{object_name}'"

    seen_depths_m = np.where(np.isnan(hand.seen[..., 0]), np.nan, depths_m)
    is_serious = is_rigid & (row_max(seen_depths_m) > JOINT_ERROR_M)
    return stretch_findings(context, hand, "penetration", is_inside, describe, is_serious)


def flicker_findings(stream: MapStream, context: CheckContext) -> Iterator[Finding]:
    """Report a contact map that changes and changes back at once.

    One frame of contact, with none in the two frames on either side, may be a real tap. It is only
    a warning.
    """
    padded = np.pad(stream.counts, 2)
    counts_before = padded[1:-3]
    counts_around = padded[:-4] + counts_before + padded[3:-1] + padded[4:]
    may_be_tap = (stream.counts > 0) & (counts_around == 0)

    def describe(row: int) -> str:
        return (
            f"Its contact flickers, from {counts_before[row]} vertices to {stream.counts[row]} "
            "and back"
        )

    is_faulty = flickering_maps(stream)
    return stretch_findings(context, stream, "contact_flicker", is_faulty, describe, ~may_be_tap)


def mesh_findings(stream: MapStream, scene: Scene) -> Iterator[Finding]:
    """Report contact maps that were made for another mesh than their object's."""
    shape = scene.shape(stream.object)
    try:
        zone_contacts(stream, shape)
    except ChannelError as error:
        first_misfit = (stream.sizes != len(shape.vertices)).argmax()
        start_ns = int(stream.time_ns[first_misfit])
        yield Finding("error", "contact_map_size", stream.name, str(error), start_ns=start_ns)


def contradiction_findings(
    stream: SceneStream, side: str, is_touching: Mask, is_clear: Mask, context: CheckContext
) -> Iterator[Finding]:
    """Compare the contact that a hand or a contact map shows with what the hand's sensors feel.

    Args:
        stream: The hand or the map, with N frames.
        side: ``left``, ``right``, or empty if that is unknown.
        is_touching: (N,) the frames in which it shows contact.
        is_clear: (N,) the frames in which it is certainly not in contact.
        context: The rig and the events.
    """
    rig = context.rig
    sensors, are_its_own = _sensors_on_hand(rig, side, rig.channels[stream.name].hand)
    if not sensors:
        return
    events = [event for event in context.contacts.events if event.hand in sensors.values()]
    is_felt = covered(stream.time_ns, contacts_of(rig, events).spans)
    names = ", ".join(sensors)
    code = "contact_contradicted"

    is_unfelt = is_touching & ~is_felt
    is_faulty = lasting(stream, is_unfelt, _CONTRADICTION_WARNING_NS)
    is_serious = are_its_own & lasting(stream, is_unfelt, _CONTRADICTION_ERROR_NS)
    text = f"It shows contact, but none is felt by {names}"
    yield from stretch_findings(context, stream, code, is_faulty, text, is_serious)

    if are_its_own:
        # The hand may be touching something that is not tracked, so this is never an error.
        is_unseen = lasting(stream, is_clear & is_felt, _CONTRADICTION_WARNING_NS)
        text = f"It shows no contact with a tracked object, but some is felt by {names}"
        yield from stretch_findings(context, stream, code, is_unseen, text, is_serious=False)


def _sensors_on_hand(rig: Rig, side: str, hand_key: str) -> tuple[dict[str, str], bool]:
    """Find the force and touch channels that may be on a hand.

    Args:
        rig: The rig.
        side: The hand's side, if it is known.
        hand_key: The ``hand`` key of the hand's own channel.

    Returns:
        The ``hand`` key of each such channel, by name, and whether they are certainly on this hand.
        Channels without that key count only if none has it. They are certain only on a rig with
        one hand and no robot.
    """
    hand_keys = {
        name: channel.hand
        for name, channel in rig.where(lambda spec: spec.is_touch).items()
        if name not in rig.events.ignore
    }
    own_keys = (side, hand_key.lower())
    own = {name: key for name, key in hand_keys.items() if key and key.lower() in own_keys}
    if own:
        return own, True
    unassigned: dict[str, str] = {name: key for name, key in hand_keys.items() if not key}
    has_one_hand = len({channel.hand for channel in rig.of_kind("hand").values()}) <= 1
    return unassigned, has_one_hand and not rig.where(_implies_a_robot)


def _implies_a_robot(spec: KindSpec) -> bool:
    """Return whether a channel of this kind means that the rig has a robot."""
    moves_sensors = spec.latency is not None and spec.latency.moves_sensors
    return spec.per_joint or spec.is_command or moves_sensors
