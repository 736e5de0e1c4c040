"""Steps the MuJoCo model, and keeps a trace of the true state for the sensors to sample.

``PhysicsWorld`` records one row of numbers at each step. After every block of steps it hands out
the latest rows as a ``StateTrace``, so that the sensors can work on arrays.

The servos are the arm's six joints and then the two fingers. A "target" is a position for each of
them: six angles in radians, and each pad's distance from the middle in metres.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.errors import SetupError
from contact_rig.samples import Floats
from contact_rig_bringup.sim.friction import GripFriction
from contact_rig_bringup.sim.objects import HandledItem
from contact_rig_bringup.sim.scene import (
    FINGERS,
    JOINT_DAMPING,
    JOINT_STIFFNESS,
    JOINTS,
    STEP_S,
    Fixture,
    scene_xml,
)

# The number of position servos.
_SERVOS = len(JOINTS) + len(FINGERS)
# The steps from one trace to the next. A longer block costs less, but makes the physics run
# further ahead of the messages. By judgement.
_BLOCK_STEPS = 40
# A damped servo trails a moving target by damping / stiffness. The arm's are led by that many
# steps to make up for it. The fingers are not.
_LEAD_STEPS = np.append(JOINT_DAMPING / JOINT_STIFFNESS, [0, 0]) / STEP_S

# The signals that come from the friction model, with their widths, and their values at rest.
_FRICTION_WIDTHS = {"left_load": 3, "right_load": 3, "sliding": 2}
_NO_FRICTION = np.zeros(sum(_FRICTION_WIDTHS.values()))


def load_mujoco() -> Any:
    """Import and return the ``mujoco`` module.

    Raises:
        SetupError: If it is not installed.
    """
    try:
        import mujoco  # Imported late, because the 'sim' extra is optional.
    except ImportError as error:
        raise SetupError(
            f"The simulated rig needs MuJoCo ({error}). Install the 'sim' extra: "
            "pip install 'contact_rig[sim]'."
        ) from error
    return mujoco


@dataclass(frozen=True)
class StateTrace:
    """The true state over the latest steps. Times are seconds from the start of the run.

    A trace repeats the block of steps before its new ones, so that a sample which falls between
    two blocks can be interpolated. Its signals are in SI units, with quaternions as w, x, y, z:

    ============================  =====  =========================================================
    Signal                        Width  Meaning
    ============================  =====  =========================================================
    target, qvel, effort          8      Each servo's target, velocity and force or torque.
    qpos                          15     The servos' positions, then the item's pose in the world.
    gravity_torque                6      The torque with which each joint carries the arm's weight.
    joint_axes                    36     Each joint's axis of motion, as a spatial vector.
    hand_loads                    18     The external wrench on the hand and on each finger.
    force, torque                 3      What the wrist sensor exerts on the hand, in its frame.
    tool_position, tool_rotation  3, 4   The sensor's pose in the world.
    item_position, item_rotation  3, 4   The item's pose in the sensor's frame.
    item_velocity, item_spin      3      Its motion in that frame.
    left_face, right_face         3      The force between a pad and the item, in the world.
    left_tip, right_tip           3      The force between a pad and the table or the fixture.
    support                       3      The force between the item and the table or the fixture.
    left_load, right_load         3      The friction on a pad, as ``PadSkin.load_n``.
    sliding                       2      How fast the item slides over the left and the right pad.
    ============================  =====  =========================================================

    Attributes:
        first_step: The number of the step in row 0.
        new_steps: How many rows, at the end, were in no earlier trace.
        signals: A (steps, width) array for each signal.
        item: The item on the table at the last row, if any.
        model: The ``MjModel`` of the last row.
    """

    first_step: int
    new_steps: int
    signals: dict[str, Floats]
    item: HandledItem | None
    model: Any

    @property
    def last_step(self) -> int:
        """The number of the step in the last row."""
        return self.first_step + len(self.signals["qpos"]) - 1

    @property
    def end_s(self) -> float:
        """The time of the last row."""
        return self.last_step * STEP_S

    def new_rows(self, name: str) -> Floats:
        """Return the (``new_steps``, width) rows of a signal that were in no earlier trace."""
        return self.signals[name][-self.new_steps :]

    def at(self, times_s: Floats, *names: str) -> Floats:
        """Return the named signals side by side at (N,) times, as an (N, total width) array."""
        if len(names) == 1:  # The usual case, which needs no copy.
            return self.interpolate(times_s, self.signals[names[0]])
        return self.interpolate(times_s, np.hstack([self.signals[name] for name in names]))

    def interpolate(self, times_s: Floats, table: Floats) -> Floats:
        """Interpolate a (steps, width) table linearly to (N,) times, and return (N, width)."""
        position = times_s / STEP_S - self.first_step
        row_before = np.minimum(position.astype(np.intp), len(table) - 2)
        share = (position - row_before)[:, None]
        before = table[row_before]
        return np.asarray(before + share * (table[row_before + 1] - before))


class PhysicsWorld:
    """The arm and what lies on its table, as they move.

    Args:
        tool_mass_kg: The mass of the hand with its fingers.
        target: The (8,) servo positions at which the robot starts, at rest.

    Attributes:
        steps: How many steps have been taken.
        normals_n: How hard the left pad and the right pad press on the item.
    """

    # Views into MuJoCo's arrays, which are slow to look up at every step.
    _servo_inputs: Floats
    _qpos: Floats
    _item_motion: Floats
    _face_forces: Floats
    _sensor_to_world: Floats
    _wrench_on_hand: Floats
    _wrench_on_item: Floats
    _recorded_views: tuple[Floats, ...]

    def __init__(self, tool_mass_kg: float, target: Floats) -> None:
        self._mujoco = load_mujoco()
        self._tool_mass_kg = tool_mass_kg
        self._last_target = target
        self._new_rows: list[Floats] = []
        self._previous_block: Floats | None = None
        self.steps = 0
        self.normals_n = (0.0, 0.0)
        self._load_model(None, ())
        self._data.qpos[:_SERVOS] = target

    @property
    def item_pose(self) -> Floats:
        """The item's position (m) and quaternion (w, x, y, z) in the world, as a (7,) array."""
        return np.array(self._qpos[_SERVOS:])

    @property
    def item_position_in_hand_m(self) -> Floats:
        """The item's position in the sensor's frame, as a (3,) array."""
        return np.array(self._data.sensor("item_position").data)

    def set_table(self, item: HandledItem | None, fixture: Fixture) -> None:
        """Replace what lies on the table. The arm carries on undisturbed."""
        old_data = self._data
        self._load_model(item, fixture)
        self._data.qpos[:_SERVOS] = old_data.qpos[:_SERVOS]
        self._data.qvel[:_SERVOS] = old_data.qvel[:_SERVOS]

    def servo_inputs(self, targets: Floats) -> Floats:
        """Return the (N, 8) inputs that make the servos follow the next (N, 8) targets closely."""
        change_per_step = np.diff(targets, axis=0, prepend=self._last_target[None])
        self._last_target = targets[-1]
        return np.asarray(targets + _LEAD_STEPS * change_per_step)

    def step(self, target: Floats, servo_input: Floats) -> StateTrace | None:
        """Advance by ``STEP_S``.

        Args:
            target: (8,) where the servos should be. It is only recorded.
            servo_input: (8,) the matching row of ``servo_inputs``.

        Returns:
            The trace, if this step completes a block.
        """
        self._servo_inputs[:] = servo_input
        # The first half of a step works out positions and velocities, which the friction needs.
        # The second half works out the forces, and integrates.
        self._mujoco.mj_step1(self._model, self._data)
        friction = self._apply_friction()
        qpos = self._qpos.copy()
        self._mujoco.mj_step2(self._model, self._data)

        face_forces = self._face_forces.tolist()
        self.normals_n = (math.hypot(*face_forces[:3]), math.hypot(*face_forces[3:]))
        row = np.concatenate((*self._recorded_views, qpos, target, friction), axis=None)
        self._new_rows.append(row)
        self.steps += 1
        if len(self._new_rows) < _BLOCK_STEPS:
            return None
        return self._take_trace()

    def _load_model(self, item: HandledItem | None, fixture: Fixture) -> None:
        """Compile a new model, and take the views into its state that each step uses."""
        model = self._mujoco.MjModel.from_xml_string(scene_xml(self._tool_mass_kg, item, fixture))
        data = self._mujoco.MjData(model)
        self._model = model
        self._data = data
        self._item = item
        self._friction = GripFriction(item) if item else None
        self._was_touching = False
        self.normals_n = (0.0, 0.0)

        hand_body = model.body("hand").id
        self._servo_inputs = data.ctrl
        self._qpos = data.qpos
        self._item_motion = data.sensordata[:9]
        self._face_forces = data.sensordata[-6:]
        self._sensor_to_world = data.site_xmat[0].reshape(3, 3).T  # For vectors that are rows.
        self._wrench_on_hand = data.xfrc_applied[hand_body].reshape(2, 3)
        self._wrench_on_item = data.xfrc_applied[model.body("item").id].reshape(2, 3)

        state_views = {
            "qvel": data.qvel[:_SERVOS],
            "effort": data.actuator_force,
            "gravity_torque": data.qfrc_gravcomp[: len(JOINTS)],
            "joint_axes": data.cdof[: len(JOINTS)],
            "hand_loads": data.cfrc_ext[hand_body : hand_body + 1 + len(FINGERS)],
        }
        self._recorded_views = (data.sensordata, *state_views.values())
        self._columns = _signal_columns(model, state_views)

    def _apply_friction(self) -> Floats:
        """Put the pads' friction on the hand and the item, and return its signals for this step."""
        is_touching = any(self.normals_n)
        # One more step after the last touch relaxes the skins and takes their forces away.
        if self._friction is None or not (is_touching or self._was_touching):
            return _NO_FRICTION
        self._was_touching = is_touching
        in_sensor_frame = self._friction.step(self._item_motion.tolist(), self.normals_n)
        in_world = np.dot(in_sensor_frame, self._sensor_to_world)
        self._wrench_on_hand[:] = in_world[:2]
        self._wrench_on_item[:] = in_world[2:]
        left, right = self._friction.skins
        return np.array((*left.load_n, *right.load_n, left.sliding_m_per_s, right.sliding_m_per_s))

    def _take_trace(self) -> StateTrace:
        """Return the trace of the block that has just ended, and begin the next block."""
        block = np.array(self._new_rows)
        self._new_rows = []
        table = block
        if self._previous_block is not None:
            table = np.concatenate([self._previous_block, block])
        self._previous_block = block

        signals = {name: table[:, columns] for name, columns in self._columns.items()}
        # A row holds the velocity after its step, which is half a step ahead of its position.
        # The mean of the velocities before and after the step is not.
        velocity_after = signals["qvel"]
        velocity_before = np.concatenate([velocity_after[:1], velocity_after[:-1]])
        signals["qvel"] = (velocity_after + velocity_before) / 2
        return StateTrace(self.steps - len(table), len(block), signals, self._item, self._model)


def _signal_columns(model: Any, state_views: dict[str, Floats]) -> dict[str, slice]:
    """Return where each signal is in the row that ``PhysicsWorld.step`` records."""
    widths = {}
    for index in range(model.nsensor):
        sensor = model.sensor(index)
        widths[sensor.name] = int(sensor.dim[0])
    for name, view in state_views.items():
        widths[name] = view.size
    widths |= {"qpos": model.nq, "target": _SERVOS, **_FRICTION_WIDTHS}

    columns = {}
    start = 0
    for name, width in widths.items():
        columns[name] = slice(start, start + width)
        start += width
    return columns
