"""Synthetic sensors for the event tests."""

from dataclasses import dataclass

import numpy as np
import pytest

from contact_rig.rig import parse_rig
from contact_rig.samples import Samples
from contact_rig_bringup.sim import SimSettings, write_session
from contact_rig_data.recording import Recording
from contact_rig_events import propose

T0 = 1_760_000_000_000_000_000
WRENCH = [f"{field}.{axis}" for field in ("force", "torque") for axis in "xyz"]
POSE = [*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw")]


@dataclass
class Frame:
    array: np.ndarray

    def pixels(self):
        return self.array


class Bench:
    """Builds channels from signals in seconds, and gives events back in seconds."""

    def __init__(self):
        self.random = np.random.default_rng(1)

    @staticmethod
    def clock(seconds, rate=1000):
        return np.arange(round(seconds * rate)) / rate

    @staticmethod
    def press(t, start, end, rise=0.02):
        return np.interp(t, [start, start + rise, end - rise, end], [0, 1, 1, 0])

    @staticmethod
    def samples(t, values, columns, **rest):
        return Samples.at(T0 + np.round(t * 1e9).astype(np.int64), values, columns, **rest)

    def wrench(self, t, force, noise=0.03, bias=(1.0, -2.0, 3.0, 0.1, 0.2, -0.1)):
        """``force`` is along z, or (N, 3), or a whole (N, 6) wrench."""
        force = np.outer(force, [0, 0, 1]) if force.ndim == 1 else force
        values = np.pad(force, ((0, 0), (0, 6 - force.shape[1]))) + bias
        spread = np.reshape(noise, (-1, 1)) * np.repeat([1, 0.03], 3)
        return self.samples(t, values + spread * self.random.normal(size=values.shape), WRENCH)

    def pose(self, t, rotations, positions=0.0):
        positions = np.broadcast_to(positions, (len(t), 3))
        return self.samples(t, np.hstack([positions, rotations.as_quat()]), POSE)

    def joints(self, t, values, field="position"):
        return self.samples(t, values, [f"{field}.j{i}" for i in range(values.shape[1])])

    def pad(self, t, normal, shear=None, centre=0.0, counts=False):
        """A 4 x 4 pad with a round patch at ``centre``, from -1 to 1 along the columns."""
        x, y = np.tile([-0.75, -0.25, 0.25, 0.75], 4), np.repeat([-0.75, -0.25, 0.25, 0.75], 4)
        patch = np.exp(-((x - np.reshape(centre, (-1, 1))) ** 2 + y**2) / 0.3)
        patch /= patch.sum(axis=1, keepdims=True)
        planes = {"normal": normal}
        if shear is not None:
            planes |= {"shear_x": shear, "shear_y": 0 * shear}
        values = np.hstack([force[:, None] * patch for force in planes.values()])
        values += self.random.normal(0, 0.004, values.shape) + self.random.normal(
            0, 0.1, values.shape[1]
        )
        values = np.round(30_000 + 400 * values) if counts else values
        columns = [f"{plane}.{i}" for plane in planes for i in range(16)]
        return self.samples(t, values, columns, grid=(4, 4))

    def gel(self, t, depth, centre=0.0, markers=True):
        y, x = np.mgrid[-1:1:48j, -1:1:64j]
        ink = 1 - 0.7 * markers * (np.cos(20 * x) * np.cos(20 * y) > 0.7)
        frames = []
        for deep, at in zip(depth, np.broadcast_to(centre, len(t)), strict=True):
            dent = deep * np.exp(-((x - at) ** 2 + y**2) / 0.08)
            image = (120 + dent[..., None] * [60, -40, 25]) * ink[..., None]
            frames.append(Frame((image + self.random.normal(0, 1.5, image.shape)).astype(np.uint8)))
        return self.samples(t, [], [], payloads=tuple(frames))

    @staticmethod
    def rig(events="", **kinds):
        """Each channel's text is its kind and any further keys."""
        lines = [f"  {name}: {{topic: /{name}, kind: {text}}}" for name, text in kinds.items()]
        return parse_rig("\n".join(["name: bench", f"events: {{{events}}}", "channels:", *lines]))

    def events(self, events="", **channels):
        """Each channel is its text for ``rig`` and its samples."""
        rig = self.rig(events, **{name: text for name, (text, _) in channels.items()})
        return propose(rig, [(name, samples) for name, (_, samples) in channels.items()])

    @staticmethod
    def seconds(time_ns):
        return (time_ns - T0) / 1e9

    def expect(self, events, *wanted, within=0.005):
        """``wanted`` is kind, time, kind, time..."""
        found = [part for event in events for part in (event.kind, self.seconds(event.time_ns))]
        assert found == pytest.approx(list(wanted), abs=within), found


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A session with every kind of event."""
    pytest.importorskip("mujoco")
    path = tmp_path_factory.mktemp("events") / "session"
    scenarios = ("recover", "insert")
    settings = SimSettings(
        seed=1,
        episodes=2,
        scenario=scenarios,
        material="steel",
        cameras=False,
        audio=True,
        external_torque=True,
    )
    write_session(path, settings)
    return Recording(path)


@pytest.fixture(scope="session")
def make_bench():
    return Bench
