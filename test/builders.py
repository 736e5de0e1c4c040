"""Small messages and bags for tests."""

import numpy as np

from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig_data.bags import Writer

T0 = 1_760_000_000_000_000_000
MS = 1_000_000
WRENCH = "geometry_msgs/msg/WrenchStamped"


def vector(x=0.0, y=0.0, z=0.0):
    return build("geometry_msgs/msg/Vector3", x=x, y=y, z=z)


def wrench(stamp_ns, values=(0, 0, 0, 0, 0, 0), frame="sensor"):
    body = build("geometry_msgs/msg/Wrench", force=vector(*values[:3]), torque=vector(*values[3:]))
    return encode(WRENCH, header=header(stamp_ns, frame), wrench=body)


def joints(stamp_ns, names, position=(), velocity=(), effort=()):
    arrays = {"position": position, "velocity": velocity, "effort": effort}
    arrays = {key: np.array(values, float) for key, values in arrays.items()}
    return encode(message_types.JOINT_STATE, header=header(stamp_ns), name=list(names), **arrays)


def image(stamp_ns, encoding, height, width, data, step=None, big_endian=0):
    data = np.frombuffer(bytes(data), np.uint8)
    size = {"height": height, "width": width, "step": step or len(data) // height}
    fields = {"encoding": encoding, "is_bigendian": big_endian, "data": data}
    return encode(message_types.IMAGE, header=header(stamp_ns), **size, **fields)


def write_bag(path, streams):
    """``streams`` maps a topic to its type and its (receive time, data) pairs."""
    with Writer(path) as writer:
        for topic, (msgtype, _) in streams.items():
            writer.add_topic(topic, Schema.standard(msgtype))
        rows = [Message(topic, *row) for topic, (_, rows) in streams.items() for row in rows]
        for count, message in enumerate(sorted(rows, key=lambda m: m.time_ns), 1):
            writer.write(message)
            if count % 100 == 0:
                writer.flush()
    return path


def press_bag(path, seconds=2.0, device_offset_ns=0):
    """A 500 Hz wrench with noise, pressed with 10 N from 0.9 s to 1.4 s."""
    times = T0 + 2 * MS * np.arange(round(seconds * 500))
    values = np.random.default_rng(0).normal(0, [0.05] * 3 + [0.002] * 3, (len(times), 6))
    values[:, 2] += 10 * np.interp((times - T0) / 1e9, [0.9, 0.92, 1.38, 1.4], [0, 1, 1, 0])
    rows = [(int(t), wrench(t + device_offset_ns, v)) for t, v in zip(times, values, strict=True)]
    return write_bag(path, {"/wrench": (WRENCH, rows)})
