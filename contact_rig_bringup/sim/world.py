"""The physics: steps MuJoCo and keeps a trace of the true state."""

import math
from typing import Any

import numpy as np

from contact_rig.errors import SetupError
from contact_rig.samples import Floats
from contact_rig_bringup.sim import arm
from contact_rig_bringup.sim.friction import Grip
from contact_rig_bringup.sim.objects import Item
from contact_rig_bringup.sim.scene import STEP_S, Block, scene_xml
from contact_rig_bringup.sim.trace import Trace

BLOCK_STEPS = 40
_SERVOS = 8
_LEAD_STEPS = np.append(arm.DAMPING / arm.STIFFNESS, [0, 0]) / STEP_S


def load_mujoco() -> Any:
    """The ``mujoco`` module."""
    try:
        import mujoco
    except ImportError as error:
        raise SetupError(
            f"The simulated rig needs MuJoCo ({error}). Install the 'sim' extra: "
            "pip install 'contact_rig[sim]'."
        ) from error
    return mujoco


class World:
    """The arm and what lies before it. A target is six joint angles and two finger positions.

    Attributes:
        normals: The force with which each pad presses on the object, in newtons.
    """

    # Views of MuJoCo's arrays, which are slow to look up at every step.
    _control: Floats
    _qpos: Floats
    _faces: Floats
    _logged: tuple[Floats, ...]

    def __init__(self, tool_mass_kg: float, target: Floats) -> None:
        self._mujoco, self._tool_mass_kg = load_mujoco(), tool_mass_kg
        self._target = target
        self._rows: list[Floats] = []
        self._past: Floats | None = None
        self.steps = 0
        self._load(None, ())
        self.data.qpos[:_SERVOS] = target

    def stage(self, item: Item | None, fixture: tuple[Block, ...] = ()) -> None:
        """Replace what lies on the table. The arm carries on undisturbed."""
        before = self.data
        self._load(item, fixture)
        self.data.qpos[:_SERVOS] = before.qpos[:_SERVOS]
        self.data.qvel[:_SERVOS] = before.qvel[:_SERVOS]

    def controls(self, targets: Floats) -> Floats:
        """(N, 8) servo inputs for consecutive targets, with velocity feed-forward."""
        change = np.diff(targets, axis=0, prepend=self._target[None])
        self._target = targets[-1]
        return np.asarray(targets + _LEAD_STEPS * change)

    def step(self, target: Floats, control: Floats) -> Trace | None:
        """Advance by ``STEP_S``. Every ``BLOCK_STEPS`` steps, return the trace."""
        self._control[:] = control
        self._mujoco.mj_step1(self.model, self.data)
        skins = self._rub()
        qpos = self._qpos.copy()
        self._mujoco.mj_step2(self.model, self.data)
        faces = self._faces.tolist()
        self.normals = (math.hypot(*faces[:3]), math.hypot(*faces[3:]))
        self._rows.append(np.concatenate((*self._logged, qpos, target, skins), axis=None))
        self.steps += 1
        return self._trace() if len(self._rows) == BLOCK_STEPS else None

    def sensor(self, name: str) -> Floats:
        """The latest value of one of the model's sensors."""
        return np.array(self.data.sensor(name).data)

    @property
    def item_pose(self) -> Floats:
        """The object's position and quaternion in the world."""
        return np.array(self._qpos[_SERVOS:])

    def _load(self, item: Item | None, fixture: tuple[Block, ...]) -> None:
        self.model = self._mujoco.MjModel.from_xml_string(
            scene_xml(self._tool_mass_kg, item, fixture)
        )
        self.data = data = self._mujoco.MjData(self.model)
        self.item, self.normals = item, (0.0, 0.0)
        self._grip, self._rubbing = Grip(item) if item else None, False
        self._control, self._qpos = data.ctrl, data.qpos
        self._motion, self._faces = data.sensordata[:9], data.sensordata[-6:]
        self._to_world = data.site_xmat[0].reshape(3, 3).T
        hand = self.model.body("hand").id
        self._on_hand, self._on_item = (data.xfrc_applied[i].reshape(2, 3) for i in (hand, -1))
        logged = {
            "qvel": data.qvel[:_SERVOS],
            "effort": data.actuator_force,
            "holding": data.qfrc_gravcomp[:6],
            "joint_axes": data.cdof[:6],
            "hand_loads": data.cfrc_ext[hand : hand + 3],
        }
        self._logged = (data.sensordata, *logged.values())
        sensors = map(self.model.sensor, range(self.model.nsensor))
        widths = {sensor.name: int(sensor.dim[0]) for sensor in sensors}
        widths |= {name: values.size for name, values in logged.items()}
        widths |= {"qpos": self.model.nq, "target": _SERVOS, "left_load": 3, "right_load": 3}
        widths |= {"sliding": 2}
        ends = np.cumsum(list(widths.values())).tolist()
        self._layout = {n: slice(e - widths[n], e) for n, e in zip(widths, ends, strict=True)}

    def _rub(self) -> Floats:
        """Apply the pads' friction. Return both loads and both sliding speeds."""
        touching = any(self.normals)
        if self._grip is None or not (touching or self._rubbing):
            return _UNTOUCHED
        self._rubbing = touching
        wrenches = np.dot(self._grip.wrenches(self._motion.tolist(), self.normals), self._to_world)
        self._on_hand[:], self._on_item[:] = wrenches[:2], wrenches[2:]
        left, right = self._grip.skins
        return np.array((*left.load, *right.load, left.speed, right.speed))

    def _trace(self) -> Trace:
        fresh, self._rows = np.array(self._rows), []
        table = fresh if self._past is None else np.concatenate([self._past, fresh])
        self._past = fresh
        signals = {name: table[:, columns] for name, columns in self._layout.items()}
        after = signals["qvel"]  # Half a step ahead of the positions, until it is centred here.
        signals["qvel"] = (after + np.concatenate([after[:1], after[:-1]])) / 2
        return Trace(self.steps - len(table), len(fresh), signals, self.item, self.model)


_UNTOUCHED = np.zeros(8)
