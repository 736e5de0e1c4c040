"""Sessions of a 100 Hz wrench and its pose, whose true bias is known."""

from itertools import count

import numpy as np
import pytest
from builders import T0, WRENCH, vector, wrench
from scipy.spatial.transform import Rotation

from contact_rig import topics
from contact_rig.events import Event
from contact_rig.marks import Mark
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.topics import Topic
from contact_rig_data.session import write_session

POSE = "geometry_msgs/msg/PoseStamped"
CENTRE = [0.01, 0.0, 0.05]


def pose(time_ns, turn):
    parts = dict(zip("xyzw", turn.as_quat(), strict=True))
    place = build(
        "geometry_msgs/msg/Pose",
        position=vector(0.3),
        orientation=build("geometry_msgs/msg/Quaternion", **parts),
    )
    return encode(POSE, header=header(time_ns, "world"), pose=place)


@pytest.fixture
def session(tmp_path):
    """``force(t)`` adds to x. A 2 kg tool turns by ``turn`` radians in the middle second."""
    folders = (tmp_path / f"session_{i}" for i in count())

    def write(
        force=lambda t: 0 * t, seconds=8, turn=0.0, payload=True, noise=0.02, day=0, events=(),
        tares=(), serial="A",
    ):  # fmt: skip
        t = np.arange(0, seconds, 0.01)
        start_ns = T0 + day * 86_400 * 10**9
        turns = Rotation.from_rotvec(np.outer(np.clip(t - seconds / 2 + 0.5, 0, 1), [turn, 0, 0]))
        weight = turns.inv().apply([0, 0, -2 * 9.81])
        values = np.hstack([weight, np.cross(CENTRE, weight)])
        values += np.random.default_rng(day).normal(0, [noise] * 3 + [noise / 30] * 3, values.shape)
        values[:, 0] += force(t)
        messages = []
        for i, time_ns in enumerate((start_ns + np.rint(t * 1e9).astype(np.int64)).tolist()):
            messages.append(Message("/w", time_ns + 3_000_000, wrench(time_ns, values[i])))
            if i % 4 == 0:
                messages.append(Message("/p", time_ns, pose(time_ns, turns[i])))
        for i, (kind, at) in enumerate(events):
            event = Event(kind, start_ns + round(at * 1e9), id=i)
            messages.append(Message(topics.EVENTS.name, event.time_ns, event.encode()))
        for i, at in enumerate(tares, 1):
            mark = Mark("tare", time_ns=start_ns + round(at * 1e9), id=i, channel="wrist")
            messages.append(Message(topics.MARKS.name, mark.time_ns, mark.encode()))
        tool = f", payload: {{mass_kg: 2, centre_m: {CENTRE}}}" * payload
        rig = (
            "name: bench\nchannels:\n  tool: {kind: pose, topic: /p}\n"
            f"  wrist: {{kind: wrench, topic: /w, latency_ms: 1, serial: {serial}{tool}}}\n"
        )
        declared = [Topic("/w", WRENCH), Topic("/p", POSE), topics.EVENTS, topics.MARKS]
        folder = next(folders)
        write_session(folder, rig, declared, sorted(messages, key=lambda m: m.time_ns), "test")
        return folder

    return write
