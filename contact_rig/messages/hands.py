"""Read and write the messages about a person's hand: ``Hand``, ``Hand2D`` and ``ContactMap``.

The ``..._columns`` functions say where the columns lie in a message, as those of ``columns.py``
do. Both hands, or several objects, may share a topic, so they return None for a message that names
another hand or object than the channel's. Any array in a message may be empty, as the keypoints
are while a tracker has lost the hand.

The ``encode_...`` functions make such messages from arrays.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.columns import name_bare_numbers
from contact_rig.messages.field_path import BareNumbers, select_part
from contact_rig.messages.layout import ColumnLocations, MessageLayout, NumberLocation
from contact_rig.messages.schema import MalformedError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import Channel, message_types

# A hand's keypoints are the wrist, and four along each of the five fingers.
KEYPOINT_COUNT = 21
SIDES = ("left", "right")

# The optional arrays that have a value for each keypoint, with their lengths.
_PER_KEYPOINT_SIZES = {"confidence": KEYPOINT_COUNT, "occluded": KEYPOINT_COUNT}
# The optional parameters of the MANO hand model, with the lengths that the model gives them.
_MANO_SIZES = {"mano_pose": 48, "mano_shape": 10, "mano_translation": 3}
# The length that each optional array of a Hand must have, unless it is empty.
ARRAY_SIZES = _PER_KEYPOINT_SIZES | _MANO_SIZES


def hand_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations | None:
    """Locate ``x.N``, ``y.N`` and ``z.N`` of each keypoint in a Hand, a PoseArray or 63 numbers.

    A Hand may also give the arrays of ``ARRAY_SIZES``, and a glove's ``angle.NAME``.
    """
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return _bare_keypoint_columns(part, "xyz")
    if _is_for_another_channel(part, channel):
        return None
    if "poses" in part:
        return _pose_array_columns(part["poses"])
    keypoints = part["keypoints"]
    if len(keypoints) not in (0, KEYPOINT_COUNT):
        raise MalformedError(f"A hand has {KEYPOINT_COUNT} keypoints, not {len(keypoints)}.")
    glove_columns = _glove_columns(part["joint_names"], part["joint_angles"])
    return _point_columns(keypoints) | _array_columns(part, ARRAY_SIZES) | glove_columns


def hand_2d_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations | None:
    """Locate ``u.N`` and ``v.N`` of each keypoint, in pixels, in a Hand2D or 42 numbers.

    A Hand2D may also give ``confidence.N`` and ``occluded.N``.
    """
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return _bare_keypoint_columns(part, "uv")
    if _is_for_another_channel(part, channel):
        return None
    sizes = {"u": KEYPOINT_COUNT, "v": KEYPOINT_COUNT} | _PER_KEYPOINT_SIZES
    return _array_columns(part, sizes)


def contact_map_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations | None:
    """Locate ``contact.N`` for each vertex of a mesh, in a ContactMap or in any numbers."""
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        vertices = part.numbers
    elif _is_for_another_channel(part, channel):
        return None
    else:
        vertices = part["contact"]
    return {f"contact.{index}": location for index, location in enumerate(vertices)}


def _is_for_another_channel(message: dict[str, Any], channel: Channel) -> bool:
    """Tell whether a message and the channel each name a hand or an object, and differ."""
    side = (message.get("side") or message.get("hand", "")).lower()
    own_side = channel.hand.lower()
    if side in SIDES and own_side in SIDES and side != own_side:
        return True
    object_id = message.get("object_id")
    return bool(object_id and channel.object and object_id != channel.object)


def _bare_keypoint_columns(bare: BareNumbers, axes: str) -> ColumnLocations:
    """Locate keypoints that are listed one after another. No numbers at all mean a lost hand."""
    if not bare.numbers:
        return {}
    by_keypoint = [f"{axis}.{index}" for index in range(KEYPOINT_COUNT) for axis in axes]
    expected = f"a hand has {len(by_keypoint)}: {', '.join(axes)} of each keypoint in turn"
    columns = name_bare_numbers(bare, by_keypoint, expected)
    by_axis = [f"{axis}.{index}" for axis in axes for index in range(KEYPOINT_COUNT)]
    return {name: columns[name] for name in by_axis}


def _pose_array_columns(poses: list[dict[str, Any]]) -> ColumnLocations:
    if len(poses) not in (0, KEYPOINT_COUNT):
        raise ChannelError(
            f"a hand has {KEYPOINT_COUNT} keypoints, but this PoseArray has {len(poses)}."
        )
    return _point_columns([pose["position"] for pose in poses])


def _point_columns(points: list[dict[str, NumberLocation]]) -> ColumnLocations:
    """Locate every point's x, then every point's y, and then every point's z."""
    return {f"{axis}.{index}": point[axis] for axis in "xyz" for index, point in enumerate(points)}


def _glove_columns(names: list[str], angles: NumberLocation) -> ColumnLocations:
    if len(names) != len(angles):
        raise MalformedError(f"{len(names)} joint names come with {len(angles)} angles.")
    return {f"angle.{name}": angle for name, angle in zip(names, angles, strict=True)}


def _array_columns(message: dict[str, Any], sizes: dict[str, int]) -> ColumnLocations:
    """Locate ``FIELD.N`` for each array in ``sizes``, which must have that size or be empty."""
    columns: ColumnLocations = {}
    for field, size in sizes.items():
        array = message[field]
        if len(array) not in (0, size):
            raise MalformedError(f"A hand has {size} values of {field}, not {len(array)}.")
        for index, location in enumerate(array):
            columns[f"{field}.{index}"] = location
    return columns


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
    """Serialise a ``Hand``. Whatever is not given is left empty.

    Args:
        time_ns: Its stamp.
        keypoints: (21, 3) positions in metres.
        side: ``left`` or ``right``.
        frame_id: The frame that the keypoints are in.
        confidence: (21,) the tracker's confidence in each keypoint.
        occluded: (21,) whether each keypoint is hidden.
        mano: The arrays ``mano_pose``, ``mano_shape`` and ``mano_translation``, by those names.
        angles: A glove's angle for each joint's name, in radians.
    """
    mano = mano or {}
    angles = angles or {}
    points = np.asarray(keypoints, np.float64).reshape(-1, 3).tolist()
    mano_arrays = {field: _as_float32(mano.get(field, ())) for field in _MANO_SIZES}
    return encode(
        message_types.HAND,
        header=header(time_ns, frame_id),
        side=side,
        keypoints=[build("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in points],
        confidence=_as_float32(confidence),
        occluded=np.array(occluded, bool),
        **mano_arrays,
        joint_names=list(angles),
        joint_angles=np.array(list(angles.values()), np.float64),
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
    """Serialise a ``Hand2D``.

    ``pixels`` is the (21, 2) u and v of each keypoint. The rest is as for ``encode_hand``.
    """
    u, v = np.reshape(pixels, (-1, 2)).T
    return encode(
        message_types.HAND_2D,
        header=header(time_ns, frame_id),
        side=side,
        u=_as_float32(u),
        v=_as_float32(v),
        confidence=_as_float32(confidence),
        occluded=np.array(occluded, bool),
    )


def encode_contact_map(time_ns: int, contact: ArrayLike, object_id: str, hand: str = "") -> bytes:
    """Serialise a ``ContactMap``.

    Args:
        time_ns: Its stamp.
        contact: (V,) a value for each vertex of the object's mesh.
        object_id: The object's name.
        hand: The hand that touches it, if that is known.
    """
    return encode(
        message_types.CONTACT_MAP,
        header=header(time_ns),
        object_id=object_id,
        hand=hand,
        contact=_as_float32(contact),
    )


def _as_float32(values: ArrayLike) -> NDArray[np.float32]:
    return np.ascontiguousarray(values, np.float32)
