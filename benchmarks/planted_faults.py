"""The faults that ``faults.py`` plants in a session's messages."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from contact_rig.messages.message import Message
from contact_rig.messages.types import nanoseconds, stamp, standard_types
from contact_rig.units import MILLISECOND
from contact_rig_data.recording import Recording

Change = Callable[[Any, Any], Any]
"""Takes a message and the last one before the fault, and gives the message to record or None."""


@dataclass(frozen=True)
class Fault:
    """``change`` is applied to the messages of ``channel`` for ``least_s`` to ``most_s``.

    With no length, it lasts the whole session. ``every`` spoils only one message in so many.
    """

    channel: str
    change: Change
    least_s: float = 0.0
    most_s: float = 0.0
    every: int = 1


def _frozen(message: Any, last_good: Any) -> Any:
    return replace(last_good, header=message.header)


def _force(**values: float) -> Change:
    """Return a change that sets some axes of the force."""

    def change(message: Any, _: Any) -> Any:
        message.wrench.force = replace(message.wrench.force, **values)
        return message

    return change


def _zero_wrench(message: Any, _: Any) -> Any:
    message.wrench.force = replace(message.wrench.force, x=0.0, y=0.0, z=0.0)
    message.wrench.torque = message.wrench.force
    return message


def _stuck_axis(message: Any, last_good: Any) -> Any:
    message.wrench.force.x = last_good.wrench.force.x
    return message


def _zero_joints(message: Any, _: Any) -> Any:
    return replace(message, position=np.zeros(len(message.name)))


def _zero_pose(message: Any, _: Any) -> Any:
    message.pose.position = replace(message.pose.position, x=0.0, y=0.0, z=0.0)
    message.pose.orientation = replace(message.pose.orientation, x=0.0, y=0.0, z=0.0, w=0.0)
    return message


def _other_frame(message: Any, _: Any) -> Any:
    return replace(message, header=replace(message.header, frame_id="another_frame"))


def _cut_jpeg(message: Any, _: Any) -> Any:
    middle = len(message.data) // 2
    return replace(message, data=np.delete(message.data, slice(middle, middle + 600)))


def _half_size(message: Any, _: Any) -> Any:
    file = io.BytesIO()
    Image.open(io.BytesIO(message.data.tobytes())).reduce(2).save(file, "JPEG")
    return replace(message, data=np.frombuffer(file.getvalue(), np.uint8))


def _restamped(milliseconds: int) -> Change:
    """Return a change that moves the stamp later by some milliseconds."""

    def change(message: Any, _: Any) -> Any:
        time_ns = nanoseconds(message.header.stamp) + milliseconds * MILLISECOND
        return replace(message, header=replace(message.header, stamp=stamp(time_ns)))

    return change


# Each fault by its name in the table. The numbers are its least and its greatest length in seconds.
FAULTS = {
    "frozen wrench": Fault("wrist", _frozen, 0.2, 3),
    "frozen pad": Fault("left_tip", _frozen, 0.2, 3),
    "frozen joints": Fault("arm", _frozen, 0.2, 3),
    "frozen camera": Fault("scene", _frozen, 0.3, 3),
    "wrench of exact zeros": Fault("wrist", _zero_wrench, 0.05, 2),
    "axis at zero": Fault("wrist", _force(z=0.0), 0.5, 3),
    "axis stuck": Fault("wrist", _stuck_axis, 0.5, 3),
    "NaN": Fault("wrist", _force(y=np.nan), 0.01, 1),
    "absurd value": Fault("wrist", _force(x=1e30), 0.002, 0.05),
    "lost messages": Fault("wrist", lambda *_: None, 0.1, 2),
    "lost images": Fault("scene", lambda *_: None, 0.2, 2),
    "second publisher": Fault("arm", _zero_joints, 1, 3, every=10),
    "pose of zeros": Fault("tool", _zero_pose, 0.1, 1),
    "another frame_id": Fault("wrist", _other_frame, 0.5, 2),
    "JPEG that lacks data": Fault("scene", _cut_jpeg, 0.04, 0.3),
    "half-size images": Fault("scene", _half_size, 0.2, 2),
    "stamps step back": Fault("wrist", _restamped(-800), 1, 2),
    "camera 200 ms off": Fault("scene", _restamped(-200)),
    "pad 30 ms off": Fault("left_tip", _restamped(-30)),
}


def planted(
    recording: Recording, fault: Fault, span: tuple[int, int], spoilt_ns: list[int]
) -> Iterator[Message]:
    """Yield the recording's messages, with the fault in a span of receive times.

    The time on the rig's clock of each sample that is spoilt or lost is added to ``spoilt_ns``.
    """
    channel = recording.rig.channels[fault.channel]
    schema = recording.reader.topics[channel.topic].schema
    last_good = None
    count = 0
    for message in recording.reader.messages():
        if message.topic != channel.topic or message.time_ns >= span[1]:
            yield message
            continue
        count += 1
        if message.time_ns < span[0] or last_good is None or count % fault.every:
            last_good = message.data
            yield message
            continue
        original = schema.decode(message.data)
        changed = fault.change(schema.decode(message.data), schema.decode(last_good))
        spoilt_ns.append(nanoseconds((changed or original).header.stamp) - channel.latency_ns)
        if changed is not None:
            data = standard_types().serialize_cdr(changed, schema.msgtype)
            yield message._replace(data=bytes(data))
