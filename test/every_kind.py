"""A rig with one channel of each kind in the table, and messages for it.

A new kind joins by itself. It needs a line in ``_MESSAGES`` only if its first message type has
fields of variable length.
"""

import numpy as np
from builders import MS, T0, image, joints
from hands_builders import hand_points

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.hands import encode_contact_map, encode_hand, encode_hand_2d
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header, standard_types
from contact_rig.rig import KINDS, message_types
from contact_rig_data.session import write_session

SECONDS = 3
PERIOD_NS = 20 * MS
EPISODE = (T0 + 500 * MS, T0 + 2500 * MS)
_NOISE = np.random.default_rng(0)


def wave(time_ns, count, offset=0.0):
    """``count`` numbers that move smoothly, with a little noise."""
    seconds = (time_ns - T0) / 1e9
    noise = _NOISE.normal(0, 1e-4, count)
    return offset + 0.5 + 0.1 * np.sin(2 * seconds + np.arange(count)) + noise


def _fields(msgtype, time_ns):
    """Every field of a type of fixed size, filled in."""
    layout = standard_types().fielddefs[msgtype][1]
    numbers = wave(time_ns, len(layout))
    if msgtype == "geometry_msgs/msg/Quaternion":
        numbers /= np.linalg.norm(numbers)
    fields = {}
    for (name, (form, detail)), number in zip(layout, numbers.tolist(), strict=True):
        if detail == "std_msgs/msg/Header":
            fields[name] = header(time_ns, "world")
        elif form.name == "NAME":
            fields[name] = build(detail, **_fields(detail, time_ns))
        else:
            fields[name] = np.zeros(detail[1]) if form.name == "ARRAY" else number
    return fields


def _picture(time_ns, encoding, dtype, planes):
    pixels = np.random.default_rng(time_ns).integers(100, 104, (48, 64, planes)).astype(dtype)
    return image(time_ns, encoding, 48, 64, pixels.tobytes())


def _taxels(time_ns):
    planes = dict.fromkeys(("normal", "shear_x", "shear_y"), np.float32(wave(time_ns, 4)))
    shape = {"rows": 2, "columns": 2, "unit": "N"}
    return encode(message_types.TACTILE_ARRAY, header=header(time_ns), **shape, **planes)


def _sound(time_ns):
    samples = np.random.default_rng(time_ns).normal(0, 0.01, 160).astype(np.float32)
    form = {"sample_rate": 8000, "channels": 1}
    return encode(message_types.AUDIO_BLOCK, header=header(time_ns), samples=samples, **form)


_MESSAGES = {
    "joints": lambda t: joints(t, ["a", "b"], wave(t, 2)),
    "joint_torques": lambda t: joints(t, ["a", "b"], effort=wave(t, 2)),
    "taxels": _taxels,
    "colour": lambda t: _picture(t, "rgb8", np.uint8, 3),
    "depth": lambda t: _picture(t, "16UC1", np.uint16, 1),
    "sound": _sound,
    "keypoints": lambda t: encode_hand(t, hand_points() + wave(t, 3), "right", "world"),
    "pixel_keypoints": lambda t: encode_hand_2d(t, 100 * hand_points()[:, :2] + 30 * wave(t, 2)),
    "contact": lambda t: encode_contact_map(t, np.eye(4)[0], "object_pose"),
}


def message(kind, time_ns):
    """A serialised message of the kind's first type."""
    spec = KINDS[kind]
    if spec.subject == "gripper":
        return joints(time_ns, ["finger"], wave(time_ns, 1))
    if spec.quantity in _MESSAGES:
        return _MESSAGES[spec.quantity](time_ns)
    return encode(spec.types[0], **_fields(spec.types[0], time_ns))


def write_rig(path):
    """Each channel and its topic are named after its kind."""
    lines = "".join(f"  {kind}: {{kind: {kind}, topic: /{kind}}}\n" for kind in KINDS)
    path.write_text(f"name: every_kind\nchannels:\n{lines}")
    return path


def write(folder):
    """A session of one episode, and its rig file."""
    rig = write_rig(folder / "rig.yaml")
    times = range(T0, T0 + SECONDS * 10**9, PERIOD_NS)
    messages = [Message(f"/{kind}", t, message(kind, t)) for kind in KINDS for t in times]
    for action, t in zip(("start", "end"), EPISODE, strict=True):
        messages.append(
            Message(topics.EPISODES.name, t, encode_episode_mark(action, 0, t, "wave", ""))
        )
    messages.sort(key=lambda each: each.time_ns)
    declared = [topics.Topic(f"/{kind}", spec.types[0]) for kind, spec in KINDS.items()]
    session = folder / "session"
    write_session(session, rig.read_text(), [*declared, topics.EPISODES], messages, "simulated")
    return session, rig
