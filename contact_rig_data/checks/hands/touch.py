"""Findings on contact: a hand inside an object, flicker, and what force and touch contradict."""

from collections.abc import Iterator

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask
from contact_rig.spans import overlap
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.hands.stretches import lasting, stretches, worst
from contact_rig_data.hands.contact import near_surface
from contact_rig_data.hands.maps import flicker, zone_contacts
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.shape import Shape
from contact_rig_data.hands.skeleton import JOINT_ERROR_M, NAMES
from contact_rig_data.hands.streams import HandStream, MapStream, Stream
from contact_rig_data.labels.contact import contacts_of

# Skin meets a surface a moment before it presses on it, and detectors take a moment too.
_DOUBT_NS, _FAULT_NS = 300 * MILLISECOND, 500 * MILLISECOND


def penetration_findings(
    hand: HandStream, local: Floats, shape: Shape, name: str, rigid: bool, context: Context
) -> Iterator[Finding]:
    """``local`` is the hand in the frame of the object ``name``."""
    depth = -near_surface(local, shape, 0.0).distance
    inside = worst(depth) > JOINT_ERROR_M
    for row in np.flatnonzero(inside):
        inside[row] = any(map(shape.encloses, local[row, depth[row] > JOINT_ERROR_M]))

    def describe(row: int) -> str:
        i = int(np.nanargmax(depth[row]))
        return f"The {NAMES[i]} is {1e3 * depth[row, i]:.0f} mm inside '{name}'"

    serious = rigid & (worst(np.where(np.isnan(hand.seen[..., 0]), np.nan, depth)) > JOINT_ERROR_M)
    return stretches(context, hand, "penetration", inside, describe, serious)


def flicker_findings(stream: MapStream, context: Context) -> Iterator[Finding]:
    """One blink of contact out of nothing may be a tap, and is a warning."""
    blinks, counts = flicker(stream), np.pad(stream.counts, 2)
    tap = (counts[2:-2] > 0) & (counts[:-4] + counts[1:-3] + counts[3:-1] + counts[4:] == 0)

    def describe(row: int) -> str:
        before, now = counts[row + 1], counts[row + 2]
        return f"Its contact flickers, from {before} vertices to {now} and back"

    return stretches(context, stream, "contact_flicker", blinks, describe, ~tap)


def mesh_findings(stream: MapStream, scene: Scene) -> Iterator[Finding]:
    """A map means nothing on another mesh."""
    shape = scene.shape(stream.object)
    try:
        zone_contacts(stream, shape)
    except ChannelError as error:
        first_ns = int(stream.time_ns[(stream.sizes != len(shape.vertices)).argmax()])
        yield Finding("error", "contact_map_size", stream.name, str(error), start_ns=first_ns)


def contradiction_findings(
    stream: Stream, side: str, touching: Mask, clear: Mask, context: Context
) -> Iterator[Finding]:
    """Compare where a hand is ``touching`` or well ``clear`` with what its sensors feel.

    On a rig with a robot, a sensor without a ``hand`` key is the robot's.
    """
    rig, label = context.rig, context.rig.channels[stream.name].hand
    touch = rig.where(lambda spec: spec.is_touch)
    sensors = {n: c.hand for n, c in touch.items() if n not in rig.events.ignore}
    own = {n: hand for n, hand in sensors.items() if hand and hand.lower() in (side, label.lower())}
    alone = len({channel.hand for channel in rig.of_kind("hand").values()}) <= 1
    unclaimed = {} if own else {name: hand for name, hand in sensors.items() if not hand}
    if not (own or unclaimed):
        return
    sure = bool(own) or (alone and not rig.where(_shows_a_robot))
    events = [e for e in context.contacts.events if e.hand in (own or unclaimed).values()]
    instants = np.column_stack([stream.time_ns, stream.time_ns + 1])
    felt = overlap(instants, contacts_of(rig, events).spans) > 0
    names, code = ", ".join(own or unclaimed), "contact_contradicted"
    unfelt, text = touching & ~felt, f"It shows contact, but none is felt by {names}"
    serious = sure & lasting(stream, unfelt, _FAULT_NS)
    yield from stretches(
        context, stream, code, lasting(stream, unfelt, _DOUBT_NS), lambda _: text, serious
    )
    unseen = lasting(stream, clear & felt & sure, _DOUBT_NS)
    other = f"It shows no contact with a tracked object, but some is felt by {names}"
    yield from stretches(context, stream, code, unseen, lambda _: other, False)


def _shows_a_robot(spec: KindSpec) -> bool:
    """Whether a channel of this kind means that the rig has a robot."""
    moves_sensors = spec.latency is not None and spec.latency.moves_sensors
    return spec.per_joint or spec.is_command or moves_sensors
