"""Serialising quickly: one encoded message is the template for all others of its shape."""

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
    WRENCH,
)
from contact_rig.rig.message_types import TACTILE_ARRAY as TAXELS
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND

_STAMP = slice(4, 12)


class Template:
    """Messages that differ only in their stamp and in ``width`` floats.

    ``data`` is one message in which those floats are ``placeholders(width)``.
    """

    def __init__(self, data: bytes, width: int, dtype: str = "<f8") -> None:
        self._data, self._dtype = np.frombuffer(data, np.uint8), np.dtype(dtype)
        starts = [data.index(value.tobytes()) for value in placeholders(width).astype(dtype)]
        self._slots = np.add.outer(np.array(starts, int), np.arange(self._dtype.itemsize)).ravel()

    def fill(self, stamps_ns: Times, values: Floats) -> list[bytes]:
        """One message for each of (N,) stamps and (N, width) values."""
        table = np.repeat(self._data[None], len(values), axis=0)
        stamps = np.column_stack(np.divmod(stamps_ns, SECOND))
        table[:, _STAMP] = stamps.astype("<i4").view(np.uint8)
        table[:, self._slots] = np.ascontiguousarray(values, self._dtype).view(np.uint8)
        data, size = table.tobytes(), len(self._data)
        return [data[start : start + size] for start in range(0, len(data), size)]


def placeholders(width: int) -> Floats:
    """Numbers whose bytes occur nowhere else in a message."""
    return -np.pi * np.arange(1001.0, 1001 + width)


def wrench(frame: str) -> Template:
    """Force, then torque."""
    values = placeholders(6)
    force, torque = _geometry("Vector3", values[:3]), _geometry("Vector3", values[3:])
    body = build("geometry_msgs/msg/Wrench", force=force, torque=torque)
    return Template(encode(WRENCH, header=header(0, frame), wrench=body), 6)


def pose(frame: str) -> Template:
    """Position, then a quaternion in the order x, y, z, w."""
    values = placeholders(7)
    position, rotation = _geometry("Point", values[:3]), _geometry("Quaternion", values[3:])
    body = build("geometry_msgs/msg/Pose", position=position, orientation=rotation)
    return Template(encode(POSE, header=header(0, frame), pose=body), 7)


def joint_state(names: Sequence[str], *fields: str) -> Template:
    """Each of ``fields`` for all joints in turn. The other fields are empty."""
    width = len(names) * len(fields)
    arrays = dict.fromkeys(("position", "velocity", "effort"), np.empty(0))
    arrays.update(zip(fields, np.split(placeholders(width), len(fields)), strict=True))
    return Template(encode(JOINT_STATE, header=header(0), name=list(names), **arrays), width)


def taxels(frame: str, side: int) -> Template:
    """Normal force, shear x and shear y of a square array, in newtons."""
    normal, x, y = np.split(placeholders(3 * side**2).astype(np.float32), 3)
    fields = {"rows": side, "columns": side, "normal": normal, "shear_x": x, "shear_y": y}
    return Template(encode(TAXELS, header=header(0, frame), unit="N", **fields), 3 * side**2, "<f4")


def audio(frame: str, sample_rate: int, frames: int) -> Template:
    """A block of mono sound."""
    fields = {"sample_rate": sample_rate, "samples": placeholders(frames).astype(np.float32)}
    return Template(
        encode(AUDIO_BLOCK, header=header(0, frame), channels=1, **fields), frames, "<f4"
    )


def camera_info(frame: str, size: tuple[int, int], matrix: Floats) -> bytes:
    """A ``CameraInfo`` without distortion, to be stamped with ``restamp``."""
    region = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return encode(
        CAMERA_INFO,
        header=header(0, frame),
        width=size[0],
        height=size[1],
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=build("sensor_msgs/msg/RegionOfInterest", **region),
    )


def jpeg(frame: str, stamp_ns: int, picture: bytes) -> bytes:
    """A ``CompressedImage``."""
    data = np.frombuffer(picture, np.uint8)
    return encode(COMPRESSED_IMAGE, header=header(stamp_ns, frame), format="jpeg", data=data)


def restamp(data: bytes, stamp_ns: int) -> bytes:
    """A message that starts with a header, with another stamp."""
    return (
        data[: _STAMP.start] + struct.pack("<iI", *divmod(stamp_ns, SECOND)) + data[_STAMP.stop :]
    )


def _geometry(name: str, values: Floats) -> Any:
    return build(f"geometry_msgs/msg/{name}", **dict(zip("xyzw", values, strict=False)))
