"""A small, clean session that each test spoils in one way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.events import Event
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.rig.message_types import IMAGE, JOINT_STATE, TACTILE_ARRAY
from contact_rig.topics import Topic
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.checks import check, run
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

START = 1_760_000_000 * 10**9
WRENCH = "geometry_msgs/msg/WrenchStamped"
EMPTY = np.empty(0)


def ns(seconds):
    return START + round(seconds * 1e9)


def wrench(row):
    force, torque = (
        build("geometry_msgs/msg/Vector3", x=x, y=y, z=z) for x, y, z in row.reshape(2, 3)
    )
    return {"wrench": build("geometry_msgs/msg/Wrench", force=force, torque=torque)}


def taxels(row):
    none = EMPTY.astype(np.float32)
    size = {"rows": 2, "columns": 2, "unit": "N"}
    return size | {"normal": row.astype(np.float32), "shear_x": none, "shear_y": none}


def joints(row):
    """A joint whose value is infinite is left out of the message."""
    sent = ~np.isinf(row)
    names = np.array(["shoulder", "elbow", "finger"])[sent].tolist()
    effort = np.full(len(names), np.nan)
    return {"name": names, "position": row[sent], "velocity": EMPTY, "effort": effort}


def image(row):
    size = {"height": 24, "width": 32, "step": 32, "is_bigendian": 0, "encoding": "mono8"}
    return size | {"data": row.clip(0, 255).astype(np.uint8)}


@lru_cache(maxsize=2**14)
def encoded(msgtype, fields, stamp_ns, frame_id, row_bytes):
    """Most messages are the same in every test, so each is encoded once."""
    return encode(msgtype, header=header(stamp_ns, frame_id), **fields(np.frombuffer(row_bytes)))


@dataclass
class Feed:
    """One channel, whose arrays a test may spoil. Each has a row for every sample.

    Attributes:
        t: The true times, in seconds.
        values: What ``fields`` turns into a message's fields.
        stamps: The stamps, in nanoseconds.
        delay: The seconds until the message arrives.
        sent: Whether the message is in the bag at all.
        frame_ids: The frame of its header.
        cut: Whether the message is damaged, by being cut short.
    """

    msgtype: str
    fields: object
    t: np.ndarray
    values: np.ndarray

    def __post_init__(self):
        self.stamps = np.array([ns(t) for t in self.t])
        self.delay = np.random.default_rng(len(self.t)).exponential(2e-4, len(self.t)) + 1e-3
        self.sent = np.ones(len(self.t), bool)
        self.frame_ids = np.full(len(self.t), "", object)
        self.cut = np.zeros(len(self.t), bool)

    def between(self, start, end):
        return (self.t >= start) & (self.t < end)

    def freeze(self, start, end):
        rows = np.flatnonzero(self.between(start, end))
        self.values[rows] = self.values[rows[0] - 1]

    def messages(self, topic):
        for i in np.flatnonzero(self.sent):
            row_bytes = self.values[i].astype(np.float64).tobytes()
            data = encoded(self.msgtype, self.fields, self.stamps[i], self.frame_ids[i], row_bytes)
            yield Message(topic, ns(self.t[i] + self.delay[i]), data[:30] if self.cut[i] else data)


class Signal(NamedTuple):
    """How the bench simulates one kind of channel.

    Attributes:
        fields: Turns one row of values into the message's fields, without the header.
        clean: Gives the (N, K) values from the (N, 1) load in newtons and the (N, 1) sweep, which
            is a slow sine wave between -1 and 1.
        noise: The standard deviation of the noise that is added to them.
    """

    msgtype: str
    fields: Callable
    clean: Callable
    noise: float = 0


SIGNALS = {
    "wrench": Signal(WRENCH, wrench, lambda load, _: 0.5 + load * [0.1, 0, 1, 0, 0, 0], 0.02),
    "tactile": Signal(
        TACTILE_ARRAY, taxels, lambda load, _: 0.1 + load * [0.1, 0.2, 0.3, 0.4], 0.005
    ),
    "joints": Signal(JOINT_STATE, joints, lambda _, sweep: sweep * [1, 0.5, 0.1]),
    "joint_command": Signal(JOINT_STATE, joints, lambda _, sweep: sweep * [1, 0.5, 0.1]),
    "gripper": Signal(JOINT_STATE, joints, lambda _, sweep: 0 * sweep + [1, 2, 3]),
    # Stripes whose contrast follows the load.
    "camera": Signal(IMAGE, image, lambda load, _: 100 + 5 * load * np.cos(np.arange(768) / 9), 2),
}


class Bench:
    """Two episodes, 0.5 to 4.5 s and 5.5 to 9.5 s, with contact from 2 to 3 s and 7 to 8 s."""

    ns = staticmethod(ns)

    def __init__(self, folder):
        self._folders = (folder / f"session_{i}" for i in count())
        self._random = np.random.default_rng(0)
        self.rig = {"name": "bench", "channels": {}}
        self.feeds, self.extra = {}, []
        self.marks = [("start", 0, 0.5), ("end", 0, 4.5), ("start", 1, 5.5), ("end", 1, 9.5)]
        self.events = [("onset", 2), ("release", 3), ("onset", 7), ("release", 8)]
        self.task = "press"
        for name, kind, rate in [
            ("wrist", "wrench", 200),
            ("pad", "tactile", 100),
            ("arm", "joints", 100),
            ("command", "joint_command", 20),
            ("scene", "camera", 30),
        ]:
            self.add(name, kind, rate)

    def add(self, name, kind, rate):
        t = np.arange(0, 10, 1 / rate)
        in_contact = np.abs(t % 5 - 2.5) < 0.5
        load = np.where(in_contact, 8 + 4 * np.sin(np.pi * (t % 5 - 2)), 0)
        signal = SIGNALS[kind]
        clean = signal.clean(load[:, None], np.sin(t)[:, None])
        values = clean + signal.noise * self._random.standard_normal(clean.shape)
        self.feeds[name] = Feed(signal.msgtype, signal.fields, t, values)
        self.rig["channels"][name] = {"kind": kind, "topic": f"/{name}", "rate_hz": rate}
        return self.feeds[name]

    def __getitem__(self, name):
        return self.feeds[name]

    def write(self):
        messages = [m for name, feed in self.feeds.items() for m in feed.messages(f"/{name}")]
        for action, index, t in self.marks:
            data = encode_episode_mark(action, index, ns(t), self.task)
            messages.append(Message(topics.EPISODES.name, ns(t), data))
        for i, (kind, t) in enumerate(self.events):
            messages.append(Message(topics.EVENTS.name, ns(t), Event(kind, ns(t), id=i).encode()))
        declared = [Topic(f"/{name}", feed.msgtype) for name, feed in self.feeds.items()]
        declared += [topics.EPISODES, topics.EVENTS, topics.CLOCK_MAPS, topics.MARKS]
        ordered = sorted(messages + self.extra, key=lambda message: message.time_ns)
        folder = next(self._folders)
        write_session(folder, yaml_text(self.rig), declared, ordered, "test")
        return folder

    def check(self):
        self.result = check(Recording(self.write()))
        return self.result

    def found(self):
        """The severity, code, channel and episode of every finding."""
        return {(f.severity, f.code, f.channel, f.episode) for f in self.check().findings}

    def said(self):
        return " ".join(finding.message for finding in self.result.findings)


@pytest.fixture
def without_alignment(monkeypatch):
    """Alignment has its own tests, and takes most of a check's time."""

    def drain(rig, blocks):
        for _ in blocks:
            pass
        return SimpleNamespace(channels={}, estimates=[])

    monkeypatch.setattr(run, "measure_alignment", drain)


@pytest.fixture
def bench(tmp_path, without_alignment):
    return Bench(tmp_path)
