"""The MuJoCo model of the rig, with one episode's object and fixture."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contact_rig_bringup.sim import arm
from contact_rig_bringup.sim.objects import ROUND, Item

Vector = tuple[float, float, float]

STEP_S = 0.001
FIELDS_OF_VIEW = {"scene": 39.0, "hand": 58.0}  # vertical, in degrees
FINGER_MASS = 0.04
HAND_CENTRE = (0.006, 0.0, 0.04)
_FINGER_CENTRE_Z = 0.095
_LIGHT, _DARK, _ACCENT = ".88 .89 .91 1", ".22 .24 .28 1", ".95 .50 .12 1"


@dataclass(frozen=True)
class Block:
    """A rigid box that stands on the table."""

    x: float
    y: float
    half: tuple[float, float, float]


def tool_centre(tool_mass_kg: float) -> tuple[float, float, float]:
    """The tool's centre of mass in the sensor's frame."""
    share = 2 * FINGER_MASS / tool_mass_kg
    x, y, z = ((1 - share) * value for value in HAND_CENTRE)
    return x, y, z + share * _FINGER_CENTRE_Z


def scene_xml(tool_mass_kg: float, item: Item | None, fixture: tuple[Block, ...]) -> str:
    """MJCF text. Pads touch the object without friction, which ``friction.py`` adds."""
    blocks = "".join(
        f'<geom name="block{i}" type="box" pos="{b.x} {b.y} {b.half[2]}" size="{_text(b.half)}" '
        'rgba=".42 .47 .55 1"/>'
        for i, b in enumerate(fixture)
    )
    surfaces = ["table", *(f"block{i}" for i in range(len(fixture)))]
    return f"""<mujoco>
      <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic" impratio="5">
        <flag multiccd="enable"/>
      </option>
      <default><geom contype="0" conaffinity="0" rgba="{_LIGHT}"/></default>
      <worldbody>
        <geom name="table" type="plane" size="1 1 1"/>{blocks}
        <geom type="box" pos="0 0 .03" size=".06 .06 .03" rgba="{_DARK}"/>
        {_camera("scene", (0.80, -0.22, 0.25), (0.39, 0, 0.105), (0, 0, 1))}
        {_arm(_hand(tool_mass_kg))}{_item(item)}
      </worldbody>
      <contact>{_pairs(item, surfaces)}</contact>
      <equality><joint joint1="left" joint2="right" solref=".004 1"/></equality>
      <actuator>{_servos()}</actuator>
      <sensor>{_SENSORS}</sensor>
    </mujoco>"""


def _arm(hand: str) -> str:
    link = f'type="capsule" fromto="0 0 0 {arm.LINK} 0 0"'
    return f"""
    <body pos="0 0 {arm.SHOULDER_HEIGHT}" gravcomp="1">
     <joint name="base" axis="0 0 1" armature=".1"/>
     <geom type="capsule" fromto="0 0 -.1 0 0 0" size=".045" mass="2"/>
     <body gravcomp="1"><joint name="shoulder" axis="0 1 0" armature=".1"/>
      <geom {link} size=".034" mass="1.5"/>
      <body pos="{arm.LINK} 0 0" gravcomp="1"><joint name="elbow" axis="0 1 0" armature=".05"/>
       <geom {link} size=".026" mass=".8"/>
       <body pos="{arm.LINK} 0 0" gravcomp="1">
        <joint name="wrist_pitch" axis="0 1 0" armature=".02"/>
        <joint name="wrist_roll" axis="1 0 0" armature=".02"/>
        <joint name="wrist_yaw" axis="0 0 1" armature=".01"/>
        <geom type="capsule" fromto="0 0 0 0 0 -.025" size=".03" mass=".4" rgba="{_ACCENT}"/>
        {hand}</body></body></body></body>"""


def _hand(tool_mass_kg: float) -> str:
    mass = tool_mass_kg - 2 * FINGER_MASS
    inertia = _text(mass * np.array([0.0011, 0.0007, 0.001]))
    return f"""
    <body name="hand" pos="0 0 {-arm.WRIST_TO_SENSOR}" quat="0 1 0 0" gravcomp="1">
      <inertial pos="{_text(HAND_CENTRE)}" mass="{mass}" diaginertia="{inertia}"/>
      <site name="sensor"/>
      <geom type="box" pos="0 0 .025" size=".022 .052 .025" rgba="{_DARK}"/>
      {_camera("hand", (0.075, 0, 0.03), (0, 0, 0.14), (-1, 0, 0))}
      {_finger("left", -1)}{_finger("right", 1)}
    </body>"""


def _finger(name: str, side: int) -> str:
    pad, reach = arm.PAD_HALF, arm.SENSOR_TO_PADS
    return f"""
    <body gravcomp="1"><joint name="{name}" type="slide" axis="0 {side} 0" armature=".2"/>
      <inertial pos="0 0 {_FINGER_CENTRE_Z}" mass="{FINGER_MASS}" diaginertia="2e-5 2e-5 4e-6"/>
      <geom type="box" pos="0 {side * 0.009} .088" size=".011 .004 .038"/>
      <geom name="{name}" type="box" pos="0 {side * 0.0025} {reach}" size="{pad} .0025 {pad}"
            rgba="{_ACCENT}"/>
    </body>"""


def _item(item: Item | None) -> str:
    if item is None:  # Out of sight, so that every model has the same state and sensors.
        return """<body name="item" pos="0 0 -50" gravcomp="1"><freejoint/>
                  <geom name="item" size=".01" group="3"/></body>"""
    (x, y, yaw), radius, height = item.place, item.radius, item.half_height
    size = {"box": (radius, radius, height), "cylinder": (radius, height), "sphere": (radius,)}
    size["capsule"] = radius, item.flat[0]
    lying = 'zaxis="1 0 0" ' if item.shape == "capsule" else ""
    return f"""<body name="item" pos="{x} {y} {height}" euler="0 0 {np.degrees(yaw)}"><freejoint/>
      <geom name="item" type="{item.shape}" size="{_text(size[item.shape])}" mass="{item.mass_kg}"
            {lying}rgba="{item.material.colour} 1"/></body>"""


def _pairs(item: Item | None, surfaces: list[str]) -> str:
    pads = ("left", "right")
    pairs = [(pad, s, 'friction=".5 .5" solref=".004 1"') for pad in pads for s in surfaces]
    if item:
        soft = f'solref="{item.material.softness_s} 1"'
        rolling = f'condim="{6 if item.shape in ROUND else 3}" friction=".4 .4 .002 .001 .001"'
        pairs += [(pad, "item", f'condim="1" solimp=".9 .9 .001" {soft}') for pad in pads]
        pairs += [("item", surface, f"{rolling} {soft}") for surface in surfaces]
    return "".join(f'<pair geom1="{a}" geom2="{b}" {rest}/>' for a, b, rest in pairs)


def _servos() -> str:
    names = [*arm.JOINTS, "left", "right"]
    gains = [*zip(arm.STIFFNESS, arm.DAMPING, strict=True)]
    gains += [(arm.FINGER_STIFFNESS, arm.FINGER_DAMPING)] * 2
    return "".join(
        f'<position joint="{name}" kp="{kp}" kv="{kv}"/>'
        for name, (kp, kv) in zip(names, gains, strict=True)
    )


def _camera(name: str, at: Vector, target: Vector, up: Vector) -> str:
    right = np.cross(np.subtract(target, at), up)
    axes = _text(np.concatenate([right, np.cross(right, np.subtract(target, at))]))
    return (
        f'<camera name="{name}" pos="{_text(at)}" xyaxes="{axes}" fovy="{FIELDS_OF_VIEW[name]}"/>'
    )


def _text(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)


_IN_HAND = 'objtype="xbody" objname="item" reftype="site" refname="sensor"'
_NET = 'data="force" reduce="netforce"'
_SENSORS = f"""
  <framepos name="item_position" {_IN_HAND}/><framelinvel name="item_velocity" {_IN_HAND}/>
  <frameangvel name="item_spin" {_IN_HAND}/><framequat name="item_rotation" {_IN_HAND}/>
  <force name="force" site="sensor"/><torque name="torque" site="sensor"/>
  <framepos name="tool_position" objtype="site" objname="sensor"/>
  <framequat name="tool_rotation" objtype="site" objname="sensor"/>
  <contact name="left_tip" body1="world" geom2="left" {_NET}/>
  <contact name="right_tip" body1="world" geom2="right" {_NET}/>
  <contact name="support" body1="world" geom2="item" {_NET}/>
  <contact name="left_face" geom1="item" geom2="left" {_NET}/>
  <contact name="right_face" geom1="item" geom2="right" {_NET}/>"""
