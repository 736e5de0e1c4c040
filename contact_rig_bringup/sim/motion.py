"""Plans smooth moves of the hand, and turns them into targets for the servos.

A "command" says where the hand should be, by the seven values of ``AXES``:

- ``x``, ``y`` and ``z`` are the point between the pads, in metres in the world.
- ``pitch``, ``roll`` and ``yaw`` turn the hand from pointing straight down, in radians.
- ``opening`` is each pad's distance from the middle, in metres.

A move has one command for each step of the physics. Inverse kinematics turns each command into a
"target", which holds the six joint angles and the two finger positions.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim.scene import (
    LINK_LENGTH_M,
    SENSOR_TO_PADS_M,
    SHOULDER_HEIGHT_M,
    STEP_S,
    WRIST_TO_SENSOR_M,
)

# A script yields one move after another, each as (steps, 8) targets. It is resumed only when the
# physics has run the move before, so it can look at the world to plan the next.
Moves = Iterator[Floats]

AXES = ("x", "y", "z", "pitch", "roll", "yaw", "opening")
# The opening of an open gripper, which clears the widest item by a centimetre on each side.
OPEN_M = 0.037
# The command at the start of a run: open, and pointing down from above the items.
HOME = {"x": 0.39, "y": 0.0, "z": 0.13, "pitch": 0.0, "roll": 0.0, "yaw": 0.0, "opening": OPEN_M}

# How long a strike takes to reach its speed. By judgement.
_STRIKE_SPEED_UP_S = 0.08


class HandPlanner:
    """Plans moves, each from where the one before ended.

    Each method that plans a move returns its (steps, 8) targets. A goal is given by keywords from
    ``AXES``, and the axes that it leaves out stay as they are.

    Attributes:
        command: The (7,) command at the end of the latest move.
    """

    def __init__(self) -> None:
        self.command = np.array([HOME[axis] for axis in AXES])

    def commanded(self, axis: str) -> float:
        """Return the latest command's value for one of ``AXES``."""
        return float(self.command[AXES.index(axis)])

    def follow(self, commands: Floats) -> Floats:
        """Follow (N, 7) commands, one at each step."""
        self.command = commands[-1]
        return servo_targets(commands)

    def wait(self, duration_s: float) -> Floats:
        """Stand still."""
        return np.repeat(servo_targets(self.command[None]), _step_count(duration_s), axis=0)

    def move(self, duration_s: float, **goal: float) -> Floats:
        """Go to ``goal`` in a straight line, starting and stopping smoothly."""
        return self._go_to(goal, minimum_jerk(_even_progress(duration_s)))

    def ramp(self, duration_s: float, **goal: float) -> Floats:
        """Go to ``goal`` in a straight line, at a constant speed."""
        return self._go_to(goal, _even_progress(duration_s))

    def strike(self, z_m: float, speed_m_per_s: float, braking_m: float) -> Floats:
        """Go down to the height ``z_m``, and keep the given speed until ``braking_m`` above it."""
        braking_s = 2 * braking_m / speed_m_per_s
        at_full_speed_s = (self.commanded("z") - z_m) / speed_m_per_s
        duration_s = at_full_speed_s + (_STRIKE_SPEED_UP_S + braking_s) / 2
        times_s = _even_progress(duration_s) * duration_s
        speeding_up = times_s / _STRIKE_SPEED_UP_S
        slowing_down = (duration_s - times_s) / braking_s
        relative_speed = minimum_jerk(np.clip(np.minimum(speeding_up, slowing_down), 0, 1))
        travelled = np.cumsum(relative_speed)
        return self._go_to({"z": z_m}, travelled / travelled[-1])

    def _go_to(self, goal: dict[str, float], progress: Floats) -> Floats:
        """Go straight to ``goal``. ``progress`` is the share of the way done at each step."""
        end = np.array([goal.get(axis, self.commanded(axis)) for axis in AXES])
        return self.follow(self.command + progress[:, None] * (end - self.command))


def minimum_jerk(progress: Floats) -> Floats:
    """Map an even progress from 0 to 1 to the one that starts and stops with the least jerk."""
    return progress**3 * (10 - 15 * progress + 6 * progress**2)


def servo_targets(commands: Floats) -> Floats:
    """Return the (N, 8) joint angles and finger positions for (N, 7) commands."""
    opening_m = commands[:, 6]
    return np.column_stack([inverse_kinematics(commands[:, :6]), opening_m, opening_m])


def inverse_kinematics(poses: Floats) -> Floats:
    """Return the joint angles that put the hand in given poses, with the elbow up.

    The three wrist axes meet in a point. So the first three joints follow from where that point
    must be, and the last three make up the rotation that is still missing. The hand's rotation is
    Ry(pitch) Rx(roll) Rz(yaw), and the arm's is Rz(q1) Ry(q2 + q3 + q4) Rx(q5) Rz(q6).

    Args:
        poses: (N, 6) values of the first six of ``AXES``.

    Returns:
        (N, 6) angles in radians, in the order of the arm's joints.
    """
    hand_rotation = (
        _rotations_about("y", poses[:, 3])
        @ _rotations_about("x", poses[:, 4])
        @ _rotations_about("z", poses[:, 5])
    )
    pads_to_wrist_m = hand_rotation[:, :, 2] * (WRIST_TO_SENSOR_M + SENSOR_TO_PADS_M)
    wrist_x_m, wrist_y_m, wrist_z_m = (poses[:, :3] + pads_to_wrist_m).T

    base = np.arctan2(wrist_y_m, wrist_x_m)
    outward_m = np.hypot(wrist_x_m, wrist_y_m)
    upward_m = wrist_z_m - SHOULDER_HEIGHT_M
    # The two equal links and the line from shoulder to wrist make an isosceles triangle.
    elbow = 2 * np.arccos(np.hypot(outward_m, upward_m) / (2 * LINK_LENGTH_M))
    shoulder = -np.arctan2(upward_m, outward_m) - elbow / 2

    after_base = _rotations_about("z", -base) @ hand_rotation
    wrist_pitch = np.arctan2(after_base[:, 0, 2], after_base[:, 2, 2]) - shoulder - elbow
    wrist_roll = -np.arcsin(after_base[:, 1, 2])
    wrist_yaw = np.arctan2(after_base[:, 1, 0], after_base[:, 1, 1])
    return np.column_stack([base, shoulder, elbow, wrist_pitch, wrist_roll, wrist_yaw])


def _rotations_about(axis: str, angles_rad: Floats) -> Floats:
    """Return (N, 3, 3) rotations about x, y or z. SciPy's Euler angles take five times as long."""
    fixed = "xyz".index(axis)
    first = (fixed + 1) % 3
    second = (fixed + 2) % 3
    cosines = np.cos(angles_rad)
    sines = np.sin(angles_rad)
    matrices = np.zeros((len(angles_rad), 3, 3))
    matrices[:, fixed, fixed] = 1
    matrices[:, first, first] = cosines
    matrices[:, first, second] = -sines
    matrices[:, second, first] = sines
    matrices[:, second, second] = cosines
    return matrices


def _step_count(duration_s: float) -> int:
    return max(1, round(duration_s / STEP_S))


def _even_progress(duration_s: float) -> Floats:
    """Return the share of a duration that has passed after each of its steps. The last is 1."""
    steps = _step_count(duration_s)
    return np.arange(1.0, steps + 1) / steps
