"""Smooth commanded motion of the hand."""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim.arm import inverse_kinematics
from contact_rig_bringup.sim.scene import STEP_S

Moves = Iterator[Floats]
"""Consecutive (steps, 8) servo targets. Each is planned when the one before has been run."""

AXES = ("x", "y", "z", "pitch", "roll", "yaw", "opening")
OPEN = 0.037
HOME = {"x": 0.39, "y": 0.0, "z": 0.13, "pitch": 0.0, "roll": 0.0, "yaw": 0.0, "opening": OPEN}


def servo_targets(commands: Floats) -> Floats:
    """(N, 8) joint and finger positions for (N, 7) commands."""
    return np.column_stack([inverse_kinematics(commands[:, :6]), commands[:, 6], commands[:, 6]])


def smooth(progress: Floats) -> Floats:
    """The minimum-jerk step from 0 to 1."""
    return progress**3 * (10 - 15 * progress + 6 * progress**2)


class Hand:
    """The latest command: ``AXES`` of the point between the pads, and each pad's distance from it.

    Lengths are metres, angles radians and durations seconds.
    """

    def __init__(self) -> None:
        self.command = np.array([HOME[axis] for axis in AXES])

    def __getitem__(self, axis: str) -> float:
        return float(self.command[AXES.index(axis)])

    def follow(self, commands: Floats) -> Floats:
        """Servo targets for (N, 7) commands, one per step."""
        self.command = commands[-1]
        return servo_targets(commands)

    def wait(self, duration: float) -> Floats:
        """Stand still."""
        return np.repeat(servo_targets(self.command[None]), _steps(duration), axis=0)

    def move(self, duration: float, **goal: float) -> Floats:
        """Go to ``goal`` with minimum jerk."""
        return self._along(smooth(_progress(duration)), goal)

    def ramp(self, duration: float, **goal: float) -> Floats:
        """Go to ``goal`` at constant speed."""
        return self._along(_progress(duration), goal)

    def strike(self, z: float, speed: float, braking: float) -> Floats:
        """Descend to ``z`` at ``speed``, which is kept until ``braking`` metres before it."""
        rise, fall = 0.08, 2 * braking / speed
        duration = (self["z"] - z) / speed + (rise + fall) / 2
        times = _progress(duration) * duration
        share = np.clip(np.minimum(times / rise, (duration - times) / fall), 0, 1)
        travelled = np.cumsum(smooth(share))
        return self._along(travelled / travelled[-1], {"z": z})

    def _along(self, progress: Floats, goal: dict[str, float]) -> Floats:
        end = np.array([goal.get(axis, self[axis]) for axis in AXES])
        return self.follow(self.command + progress[:, None] * (end - self.command))


def _steps(duration: float) -> int:
    return max(1, round(duration / STEP_S))


def _progress(duration: float) -> Floats:
    return np.arange(1.0, _steps(duration) + 1) / _steps(duration)
