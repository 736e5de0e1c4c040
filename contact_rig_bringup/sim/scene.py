"""The rig's dimensions, and its MuJoCo model as MJCF text.

The model is a six-joint arm on a table, with a wrist sensor and a two-finger gripper. The "hand"
is everything that hangs on the sensor. In the sensor's frame, z points along the hand towards the
fingertips, and the fingers slide along y. Each episode has a model of its own, which adds that
episode's item and fixture.

The rig is no real robot. Its dimensions, masses and gains were chosen by judgement. Lengths in the
MJCF text are metres, masses are kilograms, and angles are degrees.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contact_rig_bringup.sim.objects import HandledItem

_Vector = tuple[float, float, float]

# One step of the physics. It is the period of the fastest channel, the wrist's.
STEP_S = 0.001
STEP_NS = round(STEP_S * 1e9)  # The same, for times on the rig's clock.

JOINTS = ("base", "shoulder", "elbow", "wrist_pitch", "wrist_roll", "wrist_yaw")
FINGERS = ("left", "right")

# The gains of each joint's position servo, in N m / rad and N m s / rad.
JOINT_STIFFNESS = np.array([2500.0, 3000.0, 1800.0, 500.0, 500.0, 150.0])
JOINT_DAMPING = np.array([90.0, 100.0, 50.0, 9.0, 9.0, 2.5])  # In the order of JOINTS, too.
# The gains of each finger's position servo. It grips by being sent to a place inside the item.
FINGER_STIFFNESS_N_PER_M = 3000.0
_FINGER_DAMPING_N_S_PER_M = 45.0  # Its damping.

SHOULDER_HEIGHT_M = 0.2  # Above the table.
LINK_LENGTH_M = 0.3  # Of the upper arm, and of the forearm.
WRIST_TO_SENSOR_M = 0.055  # From where the three wrist axes meet.
SENSOR_TO_PADS_M = 0.115  # To the centre of the pads, along the sensor's z.
PAD_HALF_SIDE_M = 0.012  # A pad is square.

# The centre of mass of the hand without its fingers, in the sensor's frame.
HAND_CENTRE_M = (0.006, 0.0, 0.04)
# The principal moments of inertia of that part, for each kilogram of it.
_HAND_INERTIA_M2 = np.array([0.0011, 0.0007, 0.001])
_FINGER_MASS_KG = 0.04  # Of each.
_FINGER_CENTRE_Z_M = 0.095  # A finger's centre of mass, along the sensor's z.

# The vertical field of view of each camera.
FIELDS_OF_VIEW_DEG = {"scene": 39.0, "hand": 58.0}
# MuJoCo's viewers hide the geoms of this group and above, and so do our cameras.
HIDDEN_GEOM_GROUP = 3

_LIGHT_GREY = ".88 .89 .91 1"
_DARK_GREY = ".22 .24 .28 1"
_BLUE_GREY = ".42 .47 .55 1"
_ORANGE = ".95 .50 .12 1"

# MuJoCo's sensors, which the trace records under these names. physics.py counts on their order:
# the item's position, velocity and spin come first, and the forces on the pads' faces come last.
_ITEM_IN_HAND = 'objtype="xbody" objname="item" reftype="site" refname="sensor"'
_NET_FORCE = 'data="force" reduce="netforce"'
_SENSORS_XML = f"""
  <framepos name="item_position" {_ITEM_IN_HAND}/>
  <framelinvel name="item_velocity" {_ITEM_IN_HAND}/>
  <frameangvel name="item_spin" {_ITEM_IN_HAND}/>
  <framequat name="item_rotation" {_ITEM_IN_HAND}/>
  <force name="force" site="sensor"/>
  <torque name="torque" site="sensor"/>
  <framepos name="tool_position" objtype="site" objname="sensor"/>
  <framequat name="tool_rotation" objtype="site" objname="sensor"/>
  <contact name="left_tip" body1="world" geom2="left" {_NET_FORCE}/>
  <contact name="right_tip" body1="world" geom2="right" {_NET_FORCE}/>
  <contact name="support" body1="world" geom2="item" {_NET_FORCE}/>
  <contact name="left_face" geom1="item" geom2="left" {_NET_FORCE}/>
  <contact name="right_face" geom1="item" geom2="right" {_NET_FORCE}/>"""


@dataclass(frozen=True)
class FixtureBlock:
    """A rigid box that is fixed to the table.

    Attributes:
        x_m: Where its centre is, in the world. Likewise ``y_m``.
        half_size_m: Half its extent along x, y and z.
    """

    x_m: float
    y_m: float
    half_size_m: _Vector


Fixture = tuple[FixtureBlock, ...]


def tool_centre(tool_mass_kg: float) -> _Vector:
    """Return the centre of mass of the hand and its fingers, in metres in the sensor's frame."""
    finger_share = 2 * _FINGER_MASS_KG / tool_mass_kg
    x_m, y_m, z_m = [(1 - finger_share) * coordinate for coordinate in HAND_CENTRE_M]
    return x_m, y_m, z_m + finger_share * _FINGER_CENTRE_Z_M


def scene_xml(tool_mass_kg: float, item: HandledItem | None, fixture: Fixture) -> str:
    """Return the MJCF text of the rig, with an item and a fixture on its table.

    Args:
        tool_mass_kg: The mass of the hand with its fingers.
        item: The object to handle, if the episode has one.
        fixture: The blocks that are fixed to the table. There may be none.
    """
    blocks = {f"block{number}": block for number, block in enumerate(fixture)}
    blocks_xml = "".join(_block_xml(name, block) for name, block in blocks.items())
    camera_xml = _camera_xml("scene", (0.80, -0.22, 0.25), target=(0.39, 0, 0.105), up=(0, 0, 1))
    # Older releases of MuJoCo need "multiccd" to give a cylinder several points of contact.
    # No geom collides by default. The pairs under <contact> say which do.
    return f"""
    <mujoco>
      <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic" impratio="5">
        <flag multiccd="enable"/>
      </option>
      <default><geom contype="0" conaffinity="0" rgba="{_LIGHT_GREY}"/></default>
      <worldbody>
        <geom name="table" type="plane" size="1 1 1"/>
        {blocks_xml}
        <geom type="box" pos="0 0 .03" size=".06 .06 .03" rgba="{_DARK_GREY}"/>
        {camera_xml}
        {_arm_xml(tool_mass_kg)}
        {_item_xml(item)}
      </worldbody>
      <contact>{_contact_pairs_xml(item, ["table", *blocks])}</contact>
      <equality><joint joint1="left" joint2="right" solref=".004 1"/></equality>
      <actuator>{_servos_xml()}</actuator>
      <sensor>{_SENSORS_XML}</sensor>
    </mujoco>"""


def _block_xml(name: str, block: FixtureBlock) -> str:
    return f"""
    <geom name="{name}" type="box" pos="{block.x_m} {block.y_m} {block.half_size_m[2]}"
          size="{_numbers_xml(block.half_size_m)}" rgba="{_BLUE_GREY}"/>"""


def _arm_xml(tool_mass_kg: float) -> str:
    """Return the arm with its hand. Gravity is compensated, so the servos do not sag."""
    link = f'type="capsule" fromto="0 0 0 {LINK_LENGTH_M} 0 0"'
    return f"""
    <body pos="0 0 {SHOULDER_HEIGHT_M}" gravcomp="1">
      <joint name="base" axis="0 0 1" armature=".1"/>
      <geom type="capsule" fromto="0 0 -.1 0 0 0" size=".045" mass="2"/>
      <body gravcomp="1">
        <joint name="shoulder" axis="0 1 0" armature=".1"/>
        <geom {link} size=".034" mass="1.5"/>
        <body pos="{LINK_LENGTH_M} 0 0" gravcomp="1">
          <joint name="elbow" axis="0 1 0" armature=".05"/>
          <geom {link} size=".026" mass=".8"/>
          <body pos="{LINK_LENGTH_M} 0 0" gravcomp="1">
            <joint name="wrist_pitch" axis="0 1 0" armature=".02"/>
            <joint name="wrist_roll" axis="1 0 0" armature=".02"/>
            <joint name="wrist_yaw" axis="0 0 1" armature=".01"/>
            <geom type="capsule" fromto="0 0 0 0 0 -.025" size=".03" mass=".4" rgba="{_ORANGE}"/>
            {_hand_xml(tool_mass_kg)}
          </body>
        </body>
      </body>
    </body>"""


def _hand_xml(tool_mass_kg: float) -> str:
    """Return the hand, whose origin is the wrist sensor, with its camera and its fingers."""
    mass_kg = tool_mass_kg - 2 * _FINGER_MASS_KG
    inertia = _numbers_xml(mass_kg * _HAND_INERTIA_M2)
    return f"""
    <body name="hand" pos="0 0 {-WRIST_TO_SENSOR_M}" quat="0 1 0 0" gravcomp="1">
      <inertial pos="{_numbers_xml(HAND_CENTRE_M)}" mass="{mass_kg}" diaginertia="{inertia}"/>
      <site name="sensor"/>
      <geom type="box" pos="0 0 .025" size=".022 .052 .025" rgba="{_DARK_GREY}"/>
      {_camera_xml("hand", (0.075, 0, 0.03), target=(0, 0, 0.14), up=(-1, 0, 0))}
      {_finger_xml("left", y_sign=-1)}
      {_finger_xml("right", y_sign=1)}
    </body>"""


def _finger_xml(name: str, y_sign: int) -> str:
    """Return a finger and its pad. The joint's position is the pad's distance from the middle."""
    return f"""
    <body gravcomp="1">
      <joint name="{name}" type="slide" axis="0 {y_sign} 0" armature=".2"/>
      <inertial pos="0 0 {_FINGER_CENTRE_Z_M}" mass="{_FINGER_MASS_KG}"
                diaginertia="2e-5 2e-5 4e-6"/>
      <geom type="box" pos="0 {y_sign * 0.009} .088" size=".011 .004 .038"/>
      <geom name="{name}" type="box" pos="0 {y_sign * 0.0025} {SENSOR_TO_PADS_M}"
            size="{PAD_HALF_SIDE_M} .0025 {PAD_HALF_SIDE_M}" rgba="{_ORANGE}"/>
    </body>"""


def _item_xml(item: HandledItem | None) -> str:
    """Return the item's body.

    Without an item it is a hidden stand-in, so that every model has the same state and sensors.
    """
    if item is None:
        return f"""
        <body name="item" pos="0 0 -50" gravcomp="1">
          <freejoint/>
          <geom name="item" size=".01" group="{HIDDEN_GEOM_GROUP}"/>
        </body>"""
    sizes_m = {
        "box": (item.radius_m, item.radius_m, item.half_height_m),
        "cylinder": (item.radius_m, item.half_height_m),
        "sphere": (item.radius_m,),
        "capsule": (item.radius_m, item.flat_half_width_m),
    }
    on_its_side = 'zaxis="1 0 0"' if item.shape == "capsule" else ""
    return f"""
    <body name="item" pos="{item.start_x_m} {item.start_y_m} {item.half_height_m}"
          euler="0 0 {np.degrees(item.start_yaw_rad)}">
      <freejoint/>
      <geom name="item" type="{item.shape}" size="{_numbers_xml(sizes_m[item.shape])}"
            mass="{item.mass_kg}" {on_its_side} rgba="{item.material.colour} 1"/>
    </body>"""


def _contact_pairs_xml(item: HandledItem | None, surfaces: list[str]) -> str:
    """Return the pairs of geoms that collide. ``surfaces`` names the table and the blocks."""
    pairs = []
    for pad in FINGERS:
        for surface in surfaces:
            pairs.append((pad, surface, 'friction=".5 .5" solref=".004 1"'))
    if item:
        softness = f'solref="{item.material.softness_s} 1"'
        # A contact of one dimension has no friction. For the pads, friction.py adds its own.
        for pad in FINGERS:
            pairs.append((pad, "item", f'condim="1" solimp=".9 .9 .001" {softness}'))
        # A contact of six dimensions also resists rolling and spinning.
        dimensions = 6 if item.is_round else 3
        friction = f'condim="{dimensions}" friction=".4 .4 .002 .001 .001"'
        for surface in surfaces:
            pairs.append(("item", surface, f"{friction} {softness}"))
    return "".join(
        f'<pair geom1="{first}" geom2="{second}" {attributes}/>'
        for first, second, attributes in pairs
    )


def _servos_xml() -> str:
    """Return a position servo for each joint, and then for each finger."""
    servos = list(zip(JOINTS, JOINT_STIFFNESS, JOINT_DAMPING, strict=True))
    for finger in FINGERS:
        servos.append((finger, FINGER_STIFFNESS_N_PER_M, _FINGER_DAMPING_N_S_PER_M))
    return "".join(
        f'<position joint="{joint}" kp="{stiffness}" kv="{damping}"/>'
        for joint, stiffness, damping in servos
    )


def _camera_xml(name: str, position: _Vector, target: _Vector, up: _Vector) -> str:
    """Return a camera at ``position`` that looks at ``target``, in the frame of its body."""
    ahead = np.subtract(target, position)
    image_right = np.cross(ahead, up)
    image_up = np.cross(image_right, ahead)
    return f"""
    <camera name="{name}" pos="{_numbers_xml(position)}" fovy="{FIELDS_OF_VIEW_DEG[name]}"
            xyaxes="{_numbers_xml(image_right)} {_numbers_xml(image_up)}"/>"""


def _numbers_xml(values: Iterable[float]) -> str:
    return " ".join(f"{value:.9g}" for value in values)
