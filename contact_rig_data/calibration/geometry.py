"""Intrinsics, extrinsics and frame IDs, wherever in the bag they were published."""

import re
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel
from contact_rig.rig.message_types import CAMERA_INFO, TF
from contact_rig_data.bags import Reader
from contact_rig_data.calibration.excerpt import first_message, last_message
from contact_rig_data.calibration.quiet import NothingToMeasureError, UnmeasuredError
from contact_rig_data.calibration.snapshot import Intrinsics, Moment, Transform

_STATIC = "/tf_static"
_PATH_STEP = re.compile(r"(\w+)(?:\[(\d+)\])?")


def intrinsics(reader: Reader, topic: str, moment: Moment) -> Intrinsics:
    """The first or the last ``CameraInfo`` on a topic."""
    _expect(reader, topic, CAMERA_INFO)
    info = _outermost(reader, topic, moment)
    # ROS 1 spells the matrices in capitals.
    d, k, r, p = (getattr(info, key if hasattr(info, key) else key.upper()) for key in "dkrp")
    if not np.isfinite(np.concatenate([d, k, r, p])).all():
        raise UnmeasuredError(f"{topic} holds numbers that are not finite")
    if k[0] <= 0 or k[4] <= 0:
        raise UnmeasuredError(f"{topic} has no focal length, as from an uncalibrated camera")
    size = int(info.width), int(info.height)
    matrices = d.tolist(), k.tolist(), r.tolist(), p.tolist()
    return Intrinsics(info.header.frame_id, *size, info.distortion_model, *matrices)


def extrinsics(reader: Reader, moment: Moment) -> dict[str, Transform]:
    """The first or the last static transform of each frame."""
    _expect(reader, _STATIC, TF)
    messages = [_decode(reader, _STATIC, message.data) for message in reader.messages([_STATIC])]
    found: dict[str, Transform] = {}
    for message in messages if moment == "end" else reversed(messages):
        found |= {each.child_frame_id: _transform(each) for each in message.transforms}
    return dict(sorted(found.items()))


def frame_id(reader: Reader, channel: Channel, moment: Moment) -> str:
    """The frame of a channel's values, as its first or last message names it.

    For a pose from ``/tf`` that is its ``parent``. With a ``field``, the innermost header on the
    way to that field counts.
    """
    if channel.parent:
        return channel.parent.lstrip("/")
    headers = _headers(_outermost(reader, channel.topic, moment), channel.field or "")
    if not headers:
        raise NothingToMeasureError("its messages have no header")
    for header in reversed(headers):
        if header.frame_id:
            return str(header.frame_id)
    raise UnmeasuredError("its messages name no frame")


def _headers(message: Any, path: str) -> list[Any]:
    """The headers of a message and of its parts along a path such as ``arms[0].wrench``."""
    parts = [message]
    for step in path.split("."):
        match = _PATH_STEP.match(step)
        part = getattr(parts[-1], match[1], None) if match else None
        if match and isinstance(part, list):
            index = int(match[2] or 0)
            part = part[index] if index < len(part) else None
        if part is None:
            break
        parts.append(part)
    return [part.header for part in parts if hasattr(getattr(part, "header", None), "frame_id")]


def _transform(stamped: Any) -> Transform:
    translation = [float(getattr(stamped.transform.translation, axis)) for axis in "xyz"]
    rotation = [float(getattr(stamped.transform.rotation, axis)) for axis in "xyzw"]
    if not np.isfinite(translation + rotation).all():
        raise UnmeasuredError(f"the transform of '{stamped.child_frame_id}' is not finite")
    return Transform(stamped.header.frame_id, translation, rotation)


def _expect(reader: Reader, topic: str, msgtype: str) -> None:
    info = reader.topics.get(topic)
    if info is None or not info.count:
        raise UnmeasuredError(f"there is no message on {topic}")
    if info.schema.msgtype != msgtype:
        raise UnmeasuredError(f"{topic} carries {info.schema.msgtype}, not {msgtype}")


def _outermost(reader: Reader, topic: str, moment: Moment) -> Any:
    message = (first_message if moment == "start" else last_message)(reader, [topic])
    if message is None:
        raise UnmeasuredError(f"there is no message on {topic}")
    return _decode(reader, topic, message.data)


def _decode(reader: Reader, topic: str, data: bytes) -> Any:
    try:
        return reader.topics[topic].schema.decode(data)
    except ChannelError as error:
        raise UnmeasuredError(f"a message on {topic} is damaged") from error
