"""Serialises the simulated rig's messages quickly.

The general encoder is too slow for thousands of messages a second. But all messages of a channel
have the same length and layout, and differ only in their stamp and their numbers. So one message
is encoded with placeholder numbers, which are then found among its bytes. Every other message is a
copy of it, with those bytes and the stamp overwritten.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from contact_rig.messages.types import build, encode, header
from contact_rig.rig.message_types import (
    AUDIO_BLOCK,
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    JOINT_STATE,
    POSE,
    TACTILE_ARRAY,
    WRENCH,
)
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND

# Where the stamp is in a message that starts with a header: after CDR's four bytes of preamble.
_STAMP_BYTES = slice(4, 12)
_FLOAT64 = np.dtype("<f8")
_FLOAT32 = np.dtype("<f4")


class MessageTemplate:
    """Makes messages that differ only in their stamp and their numbers.

    Args:
        example: One serialised message that starts with a header.
        placeholders: The (width,) numbers of ``example`` that are to be replaced, in the type that
            the message stores them in. The bytes of each must occur only once.
    """

    def __init__(self, example: bytes, placeholders: Floats) -> None:
        self._example = np.frombuffer(example, np.uint8)
        self._dtype = placeholders.dtype
        first_bytes = np.array([example.index(number.tobytes()) for number in placeholders], int)
        self._number_bytes = np.add.outer(first_bytes, np.arange(self._dtype.itemsize)).ravel()

    def fill(self, stamps_ns: Times, values: Floats) -> list[bytes]:
        """Return a serialised message for each of (N,) stamps and (N, width) values."""
        messages = np.repeat(self._example[None], len(values), axis=0)
        seconds_and_nanoseconds = np.column_stack(np.divmod(stamps_ns, SECOND))
        messages[:, _STAMP_BYTES] = seconds_and_nanoseconds.astype("<i4").view(np.uint8)
        messages[:, self._number_bytes] = np.ascontiguousarray(values, self._dtype).view(np.uint8)
        joined = messages.tobytes()
        size = len(self._example)
        return [joined[start : start + size] for start in range(0, len(joined), size)]


def wrench_template(frame_id: str) -> MessageTemplate:
    """Return the template of a ``WrenchStamped``. Its values are the force and then the torque."""
    numbers = _placeholders(6, _FLOAT64)
    wrench = build(
        "geometry_msgs/msg/Wrench",
        force=_geometry_message("Vector3", numbers[:3]),
        torque=_geometry_message("Vector3", numbers[3:]),
    )
    return MessageTemplate(encode(WRENCH, header=header(0, frame_id), wrench=wrench), numbers)


def pose_template(frame_id: str) -> MessageTemplate:
    """Return the template of a ``PoseStamped``. Its values are x, y, z and then qx, qy, qz, qw."""
    numbers = _placeholders(7, _FLOAT64)
    pose = build(
        "geometry_msgs/msg/Pose",
        position=_geometry_message("Point", numbers[:3]),
        orientation=_geometry_message("Quaternion", numbers[3:]),
    )
    return MessageTemplate(encode(POSE, header=header(0, frame_id), pose=pose), numbers)


def joint_state_template(joint_names: Sequence[str], *fields: str) -> MessageTemplate:
    """Return the template of a ``JointState``.

    Its values are the first of ``fields`` for all joints, then the second, and so on. Whichever of
    ``position``, ``velocity`` and ``effort`` is not among ``fields`` stays empty.
    """
    numbers = _placeholders(len(joint_names) * len(fields), _FLOAT64)
    arrays = dict.fromkeys(("position", "velocity", "effort"), np.empty(0))
    arrays.update(zip(fields, np.split(numbers, len(fields)), strict=True))
    example = encode(JOINT_STATE, header=header(0), name=list(joint_names), **arrays)
    return MessageTemplate(example, numbers)


def taxel_template(frame_id: str, taxels_per_side: int) -> MessageTemplate:
    """Return the template of a square ``TactileArray`` in newtons.

    Its values are the normal force of every taxel, then the shear along x, then that along y.
    """
    numbers = _placeholders(3 * taxels_per_side**2, _FLOAT32)
    normal, shear_x, shear_y = np.split(numbers, 3)
    example = encode(
        TACTILE_ARRAY,
        header=header(0, frame_id),
        rows=taxels_per_side,
        columns=taxels_per_side,
        unit="N",
        normal=normal,
        shear_x=shear_x,
        shear_y=shear_y,
    )
    return MessageTemplate(example, numbers)


def audio_template(frame_id: str, sample_rate_hz: int, frames: int) -> MessageTemplate:
    """Return the template of a mono ``AudioBlock``. Its values are the ``frames`` samples."""
    numbers = _placeholders(frames, _FLOAT32)
    example = encode(
        AUDIO_BLOCK,
        header=header(0, frame_id),
        sample_rate=sample_rate_hz,
        channels=1,
        samples=numbers,
    )
    return MessageTemplate(example, numbers)


def camera_info(frame_id: str, size: tuple[int, int], matrix: Floats) -> bytes:
    """Return a serialised ``CameraInfo`` without distortion. Give it a stamp with ``restamp``.

    Args:
        frame_id: The camera's optical frame.
        size: The image's width and height in pixels.
        matrix: The (3, 3) intrinsic matrix.
    """
    width, height = size
    whole_image = build(
        "sensor_msgs/msg/RegionOfInterest",
        x_offset=0,
        y_offset=0,
        height=0,
        width=0,
        do_rectify=False,
    )
    return encode(
        CAMERA_INFO,
        header=header(0, frame_id),
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=whole_image,
    )


def compressed_image(frame_id: str, stamp_ns: int, jpeg: bytes) -> bytes:
    """Return a serialised ``CompressedImage``. JPEGs vary in length, so it has no template."""
    data = np.frombuffer(jpeg, np.uint8)
    return encode(COMPRESSED_IMAGE, header=header(stamp_ns, frame_id), format="jpeg", data=data)


def restamp(message: bytes, stamp_ns: int) -> bytes:
    """Return a copy of a serialised message that starts with a header, with another stamp."""
    stamp = struct.pack("<iI", *divmod(stamp_ns, SECOND))
    return message[: _STAMP_BYTES.start] + stamp + message[_STAMP_BYTES.stop :]


def _placeholders(count: int, dtype: np.dtype[Any]) -> Floats:
    """Return ``count`` numbers whose bytes occur nowhere else in a message."""
    return np.asarray(-np.pi * np.arange(1001.0, 1001 + count), dtype)


def _geometry_message(name: str, values: Floats) -> Any:
    """Return a message of geometry_msgs whose fields x, y, z and perhaps w hold ``values``."""
    return build(f"geometry_msgs/msg/{name}", **dict(zip("xyzw", values, strict=False)))
