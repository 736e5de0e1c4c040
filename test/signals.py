"""Streams for the export's tests, each a function of time: its type, its times and its messages."""

import numpy as np
from builders import T0, WRENCH, image, joints, wrench

from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types


def ticks(rate_hz, seconds, start=0.0):
    return T0 + round(start * 1e9) + np.arange(round(rate_hz * seconds)) * 10**9 // rate_hz


def elapsed(time_ns):
    return (np.asarray(time_ns) - T0) / 1e9


def force(times, stamp=lambda t: t):
    """Each axis is a multiple of 1 plus the seconds elapsed."""
    return WRENCH, times, lambda t: wrench(stamp(t), (1 + elapsed(t)) * np.arange(1, 7))


def angle(name, time_ns):
    return ord(name[-1]) / 10 + elapsed(time_ns)


def arm(times, names=lambda t: ("j1", "j2", "j3"), **arrays):
    def message(t):
        return joints(t, names(t), [angle(name, t) for name in names(t)], **arrays)

    return message_types.JOINT_STATE, times, message


def shade(time_ns):
    """A grey level that differs plainly from one image to the next."""
    return 20 + (np.asarray(time_ns) - T0) // 10**6 * 3 % 211


def camera(times, size=(16, 16)):
    return (
        message_types.IMAGE,
        times,
        lambda t: image(t, "mono8", *size, [shade(t)] * (size[0] * size[1])),
    )


def compressed(time_ns, form, data):
    data = np.frombuffer(data, np.uint8)
    return encode(message_types.COMPRESSED_IMAGE, header=header(time_ns), format=form, data=data)


def pad(times, planes):
    """``planes(t)`` is (3, taxels): normal, shear x and shear y."""

    def message(t):
        normal, shear_x, shear_y = np.asarray(planes(t), np.float32)
        fields = {"normal": normal, "shear_x": shear_x, "shear_y": shear_y, "unit": "N"}
        return encode(
            message_types.TACTILE_ARRAY, header=header(t), rows=1, columns=len(normal), **fields
        )

    return message_types.TACTILE_ARRAY, times, message


def poses(times, pose, frame="base"):
    """``pose(t)`` is a position and a quaternion x, y, z, w."""

    def message(t):
        position, orientation = pose(t)
        body = build(
            message_types.PLAIN_POSE,
            position=build("geometry_msgs/msg/Point", **dict(zip("xyz", position, strict=True))),
            orientation=build(
                "geometry_msgs/msg/Quaternion", **dict(zip("xyzw", orientation, strict=True))
            ),
        )
        return encode(message_types.POSE, header=header(t, frame), pose=body)

    return message_types.POSE, times, message
