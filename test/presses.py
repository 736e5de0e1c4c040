"""A plausible session of three presses, which a test may spoil in one way."""

from dataclasses import dataclass, field

import numpy as np
from builders import MS, T0, WRENCH, joints, vector, wrench

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig_data.session import write_session

RIG = """name: bench
channels:
  wrist: {kind: wrench, topic: /wrist}
  arm: {kind: joints, topic: /arm}
  scene: {kind: camera, topic: /scene}
"""
SECONDS = 13
PERIODS_MS = {"wrist": 5, "arm": 20, "scene": 100}


def span(episode):
    """In seconds. The press of 10 N is its middle second."""
    return 1.5 + 4 * episode, 4.5 + 4 * episode


def pressed(seconds):
    return np.interp((np.asarray(seconds) - 1.5) % 4, [1, 1.05, 1.95, 2], [0, 10, 10, 0])


@dataclass
class Presses:
    """Change its arrays and fields, and then ``write`` it.

    Attributes:
        day: Sessions of different days have different times.
        static: For ``/tf_static``: each frame's position and quaternion in ``base``.
    """

    day: int = 0
    frame: str = "tool0"
    rig: str = RIG
    static: dict = field(default_factory=dict)

    def __post_init__(self):
        noise = np.random.default_rng(self.day)
        self.start_ns = T0 + self.day * 86_400_000 * MS
        self.seconds = {
            name: np.arange(0, SECONDS * 1000, ms) / 1e3 for name, ms in PERIODS_MS.items()
        }
        self.force = noise.normal(0, [0.05] * 3 + [0.002] * 3, (len(self.seconds["wrist"]), 6))
        self.force[:, 2] += pressed(self.seconds["wrist"]) - 3
        self.angles = noise.normal([0.5, -1.0], 1e-5, (len(self.seconds["arm"]), 2))
        self.pictures = list(
            noise.integers(100, 108, (len(self.seconds["scene"]), 16, 16), np.uint8)
        )

    def ns(self, seconds):
        return self.start_ns + round(seconds * 1000) * MS

    def rows(self, name, start_s, end_s):
        """The indices of a channel's samples in a stretch of time."""
        return np.flatnonzero((self.seconds[name] >= start_s) & (self.seconds[name] < end_s))

    def _messages(self):
        yield from self._static()
        for seconds, row in zip(self.seconds["wrist"], self.force, strict=True):
            yield "/wrist", seconds, wrench(self.ns(seconds), row, self.frame)
        for seconds, row in zip(self.seconds["arm"], self.angles, strict=True):
            yield "/arm", seconds, joints(self.ns(seconds), ["a", "b"], row)
        for seconds, pixels in zip(self.seconds["scene"], self.pictures, strict=True):
            size = {"height": len(pixels), "width": len(pixels), "step": len(pixels)}
            fields = {"encoding": "mono8", "is_bigendian": 0, "data": pixels.ravel(), **size}
            stamped = header(self.ns(seconds), "lens")
            yield "/scene", seconds, encode(message_types.IMAGE, header=stamped, **fields)
        for index in range(3):
            for action, seconds in zip(("start", "end"), span(index), strict=True):
                outcome = "success" if action == "end" else ""
                mark = encode_episode_mark(action, index, self.ns(seconds), "press", outcome)
                yield topics.EPISODES.name, seconds, mark

    def _static(self):
        links = []
        for child, (position, quaternion) in self.static.items():
            turn = build(
                "geometry_msgs/msg/Quaternion", **dict(zip("xyzw", quaternion, strict=True))
            )
            pose = build(
                "geometry_msgs/msg/Transform", translation=vector(*position), rotation=turn
            )
            fields = {"header": header(self.start_ns, "base"), "child_frame_id": child}
            links.append(build(message_types.TRANSFORM, transform=pose, **fields))
        yield "/tf_static", 0.0, encode(message_types.TF, transforms=links)

    def write(self, path):
        """As a session folder."""
        messages = [
            Message(topic, self.ns(seconds) + MS, data) for topic, seconds, data in self._messages()
        ]
        types = {"/wrist": WRENCH, "/arm": message_types.JOINT_STATE, "/scene": message_types.IMAGE}
        declared = [topics.Topic(*pair) for pair in types.items()]
        declared += [topics.EPISODES, topics.Topic("/tf_static", message_types.TF, True)]
        messages.sort(key=lambda message: message.time_ns)
        write_session(path, self.rig, declared, messages, "live")
        return path
