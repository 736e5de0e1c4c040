"""Hands and contact maps: their columns, and their messages from arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contact_rig.errors import ChannelError
from contact_rig.messages.columns import named_numbers
from contact_rig.messages.field_path import BareNumbers, select
from contact_rig.messages.layout import Columns, Layout, Numbers
from contact_rig.messages.schema import MalformedError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import Channel, message_types

KEYPOINTS = 21
SIDES = ("left", "right")
_PER_POINT = dict.fromkeys(("confidence", "occluded"), KEYPOINTS)
_MANO = {"mano_pose": 48, "mano_shape": 10, "mano_translation": 3}
ARRAY_SIZES = _PER_POINT | _MANO


def hand_columns(layout: Layout, channel: Channel) -> Columns | None:
    """``x.N``, ``y.N`` and ``z.N``, and of a Hand message whatever else it has."""
    tree = select(layout.tree, channel.field)
    if isinstance(tree, BareNumbers):
        return _from_numbers(tree, "xyz")
    if _is_of_another(tree, channel):
        return None
    if "poses" in tree:
        if len(tree["poses"]) not in (0, KEYPOINTS):
            count = len(tree["poses"])
            raise ChannelError(f"a hand has 21 keypoints, but this PoseArray has {count}.")
        return _points([pose["position"] for pose in tree["poses"]])
    if len(tree["keypoints"]) not in (0, KEYPOINTS):
        raise MalformedError(f"A hand has 21 keypoints, not {len(tree['keypoints'])}.")
    names, angles = tree["joint_names"], tree["joint_angles"]
    if len(names) != len(angles):
        raise MalformedError(f"{len(names)} joint names come with {len(angles)} angles.")
    glove = {f"angle.{name}": angle for name, angle in zip(names, angles, strict=True)}
    return _points(tree["keypoints"]) | _arrays(tree, ARRAY_SIZES) | glove


def hand_2d_columns(layout: Layout, channel: Channel) -> Columns | None:
    """``u.N`` and ``v.N`` in pixels, with any confidences and flags."""
    tree = select(layout.tree, channel.field)
    if isinstance(tree, BareNumbers):
        return _from_numbers(tree, "uv")
    if _is_of_another(tree, channel):
        return None
    return _arrays(tree, {"u": KEYPOINTS, "v": KEYPOINTS} | _PER_POINT)


def contact_map_columns(layout: Layout, channel: Channel) -> Columns | None:
    """``contact.N`` for each vertex."""
    tree = select(layout.tree, channel.field)
    if isinstance(tree, dict) and _is_of_another(tree, channel):
        return None
    numbers = tree.numbers if isinstance(tree, BareNumbers) else tree["contact"]
    return {f"contact.{i}": number for i, number in enumerate(numbers)}


def _from_numbers(bare: BareNumbers, axes: str) -> Columns:
    """Keypoints that are listed one after another. No numbers at all mean a lost hand."""
    if not bare.numbers:
        return {}
    names = [f"{axis}.{i}" for i in range(KEYPOINTS) for axis in axes]
    expected = f"a hand has {len(names)}: {', '.join(axes)} of each keypoint in turn"
    columns = named_numbers(bare, names, expected)
    return {f"{axis}.{i}": columns[f"{axis}.{i}"] for axis in axes for i in range(KEYPOINTS)}


def _is_of_another(tree: dict[str, Any], channel: Channel) -> bool:
    """Whether a message names another hand or object than its channel, as on a shared topic."""
    side = (tree.get("side") or tree.get("hand", "")).lower()
    own = channel.hand.lower()
    named = tree.get("object_id")
    other_hand = side != own and side in SIDES and own in SIDES
    return bool(other_hand or (named and channel.object and named != channel.object))


def _points(points: list[dict[str, Numbers]]) -> Columns:
    return {f"{axis}.{i}": point[axis] for axis in "xyz" for i, point in enumerate(points)}


def _arrays(tree: dict[str, Any], sizes: dict[str, int]) -> Columns:
    for field, size in sizes.items():
        if len(tree[field]) not in (0, size):
            raise MalformedError(f"A hand has {size} values of {field}, not {len(tree[field])}.")
    return {f"{field}.{i}": number for field in sizes for i, number in enumerate(tree[field])}


def encode_hand(
    time_ns: int,
    keypoints: ArrayLike = (),
    side: str = "",
    frame_id: str = "",
    *,
    confidence: ArrayLike = (),
    occluded: ArrayLike = (),
    mano: Mapping[str, ArrayLike] | None = None,
    angles: Mapping[str, float] | None = None,
) -> bytes:
    """A Hand of (21, 3) keypoints in metres. ``mano`` has the message's field names as keys."""
    rows = np.asarray(keypoints, np.float64).reshape(-1, 3).tolist()
    return encode(
        message_types.HAND,
        header=header(time_ns, frame_id),
        side=side,
        keypoints=[build("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in rows],
        confidence=_singles(confidence),
        occluded=np.array(occluded, bool),
        **{field: _singles((mano or {}).get(field, ())) for field in _MANO},
        joint_names=list(angles or {}),
        joint_angles=np.array(list((angles or {}).values()), np.float64),
    )


def encode_hand_2d(
    time_ns: int,
    pixels: ArrayLike = (),
    side: str = "",
    frame_id: str = "",
    *,
    confidence: ArrayLike = (),
    occluded: ArrayLike = (),
) -> bytes:
    """A Hand2D of (21, 2) positions in pixels."""
    u, v = map(_singles, np.reshape(pixels, (-1, 2)).T)
    extras = {"confidence": _singles(confidence), "occluded": np.array(occluded, bool)}
    return encode(
        message_types.HAND_2D, header=header(time_ns, frame_id), side=side, u=u, v=v, **extras
    )


def encode_contact_map(time_ns: int, contact: ArrayLike, object_id: str, hand: str = "") -> bytes:
    """A ContactMap of one value for each vertex."""
    fields = {"object_id": object_id, "hand": hand, "contact": _singles(contact)}
    return encode(message_types.CONTACT_MAP, header=header(time_ns), **fields)


def _singles(values: ArrayLike) -> Any:
    return np.ascontiguousarray(values, np.float32)
