"""The scripted operator, who drives the robot and marks the episodes as a person would.

``OperatorMarks`` makes the marks, with the labels of the default taxonomy. ``Teleoperator`` has the
skills that scenarios are built from, such as grasping and lifting. It sees the true state of the
world, as a person sees the table.

Durations and distances were chosen by judgement, so that each scenario does what it says with any
material and shape. Most are varied at random, so that no two episodes are alike.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from contact_rig.marks import NO_EPISODE, Mark
from contact_rig.quaternions import from_wxyz
from contact_rig.taxonomy import NONE
from contact_rig_bringup.sim.motion import HOME, OPEN_M, HandPlanner, Moves
from contact_rig_bringup.sim.objects import HandledItem
from contact_rig_bringup.sim.physics import PhysicsWorld
from contact_rig_bringup.sim.scene import (
    FINGER_STIFFNESS_N_PER_M,
    PAD_HALF_SIDE_M,
    SENSOR_TO_PADS_M,
)

_OPERATOR_NAME = "simulator"
_GRAVITY_M_PER_S2 = 9.81  # MuJoCo's default.
# Each duration is multiplied by a factor in this range.
_DURATION_FACTOR_RANGE = (0.9, 1.15)

# A firm grip's friction holds twice the item's weight plus this, so that an item which is pressed
# on to the table does not slip. It is then multiplied by a factor in the range below.
_SPARE_FRICTION_N = 9
_FIRM_GRIP_FACTOR_RANGE = (1.0, 1.4)  # Drawn once for each item.
# The least stiffness that a grip is taken to have, however soft the item seems.
_SOFTEST_GRIP_N_PER_M = FINGER_STIFFNESS_N_PER_M / 3

# A grasp misses its aim by up to this much along x, y and z.
_AIM_ERROR_M = (0.002, 0.0004, 0.001)
# The pads aim this far below the top of a box or a cylinder, which leaves it room to slide.
_GRASP_BELOW_TOP_M = 0.024
# They aim this far below the centre of a round item.
_GRASP_BELOW_CENTRE_M = 0.005
# A hand that is further than this to the side of the item goes above it first,
_DIRECT_REACH_M = 0.01
# to at least this height above the point of the grasp,
_HOVER_ABOVE_GRASP_M = 0.05
# and at least this height above the item's top.
_HOVER_ABOVE_TOP_M = 0.02
# To set an item down, the hand is sent this much too low, so that the contact is clear.
_PRESS_RANGE_M = (0.0005, 0.0008)

# While it loosens the grip, the operator looks at the item this often,
_LOOSEN_TICK_S = 0.01
# and gives up after this many looks.
_LOOSEN_MAX_TICKS = 250
# The grip's force decays at a rate in this range,
_LOOSEN_RATE_RANGE_PER_S = (6, 9)
# towards this share of the force that would just hold the item.
_LOOSE_GRIP_SHARE_RANGE = (0.55, 0.68)


class OperatorMarks:
    """Makes the marks that the session node would make of the same requests.

    Args:
        now_ns: Returns the rig's time at the present step of the physics.
    """

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._new_marks: list[Mark] = []
        self._ongoing_labels: dict[str, str] = {}
        self._episode = NO_EPISODE  # It is -1, so the first start makes it 0.
        self._last_id = 0
        self._last_failure_id = 0

    def add(self, request: Mark) -> None:
        """Mark something that happens now. Its ID, episode, author and time are filled in."""
        self._last_id += 1
        if request.kind == "start":
            self._episode += 1
            self._ongoing_labels = {}
        elif request.kind == "failure":
            self._last_failure_id = self._last_id
        elif request.kind == "recovery":
            request = replace(request, target=self._last_failure_id)
        mark = replace(
            request,
            id=self._last_id,
            episode=self._episode,
            by=_OPERATOR_NAME,
            time_ns=self._now_ns(),
        )
        self._new_marks.append(mark)

    def begin(self, **labels: str) -> None:
        """Mark the start of a ``subtask``, ``phase``, ``primitive`` or ``grasp``.

        A label that is going on already is not marked again.
        """
        for kind, label in labels.items():
            if self._ongoing_labels.get(kind) != label:
                self._ongoing_labels[kind] = label
                self.add(Mark(kind, label))

    def take_new(self) -> list[Mark]:
        """Return the marks that were made since the last call."""
        marks = self._new_marks
        self._new_marks = []
        return marks


class Teleoperator:
    """Handles the item of one episode. Each skill yields its moves and marks its own phases.

    A height is that of the item's underside above the table. A duration is nominal, and is varied
    a little.

    Attributes:
        world: The physics, to look at.
        hand: Plans the moves.
        marks: Takes the marks.
        random: The episode's random numbers.
    """

    def __init__(
        self,
        world: PhysicsWorld,
        hand: HandPlanner,
        marks: OperatorMarks,
        item: HandledItem,
        random: np.random.Generator,
    ) -> None:
        self.world = world
        self.hand = hand
        self.marks = marks
        self.random = random
        self._item = item

        weight_n = item.mass_kg * _GRAVITY_M_PER_S2
        both_pads_friction = 2 * item.material.friction
        self._least_grip_n = weight_n / both_pads_friction
        safe_grip_n = (2 * weight_n + _SPARE_FRICTION_N) / both_pads_friction
        self._firm_grip_n = safe_grip_n * random.uniform(*_FIRM_GRIP_FACTOR_RANGE)
        # That of a finger's servo and the item in series. Each grasp measures it anew.
        self._grip_stiffness_n_per_m = FINGER_STIFFNESS_N_PER_M

    @property
    def item_height_m(self) -> float:
        """How far the item is above the table."""
        return float(self.world.item_pose[2]) - self._item.half_height_m

    def pause(self, duration_s: float) -> Moves:
        """Stand still."""
        yield self.hand.wait(self._varied(duration_s))

    def grasp(self, reach_s: float = 0.9, turn_rad: float = 0.0) -> Moves:
        """Reach for the item, a little off centre, and close the fingers firmly on it.

        Args:
            reach_s: How long the reach takes.
            turn_rad: How far to turn the hand from the item's first yaw. It applies only to an
                item with no flat side, since the pads must face such a side.
        """
        self.marks.begin(subtask="reach", phase="approach")
        yield from self._reach(reach_s, turn_rad)

        self.marks.begin(subtask="grasp", phase="contact")
        yield self.hand.move(self._varied(0.4), opening=self._firm_opening_m())
        # A soft item gives way, so the fingers must travel further for the same force.
        if grip_n := self._grip_n():
            squeeze_m = self._item.radius_m - self._firm_opening_m()
            self._grip_stiffness_n_per_m = max(grip_n / squeeze_m, _SOFTEST_GRIP_N_PER_M)
        yield self.hand.move(self._varied(0.15), opening=self._firm_opening_m())
        self.marks.begin(grasp="pinch")

    def lift(self, height_m: float, duration_s: float) -> Moves:
        """Raise the held item to a height."""
        self.marks.begin(phase="manipulate", primitive="lift")
        yield self.hand.move(self._varied(duration_s), z=self._hand_z_for(height_m))
        self.marks.begin(primitive=NONE)

    def carry(self, x_m: float, y_m: float, yaw_rad: float, duration_s: float = 0.7) -> Moves:
        """Move the hand level, to above a place on the table, and turn it to a yaw."""
        yield self.hand.move(self._varied(duration_s), x=x_m, y=y_m, yaw=yaw_rad)

    def set_down(self, duration_s: float, height_m: float = 0.0) -> Moves:
        """Lower the held item on to a surface at ``height_m``, and press it there lightly."""
        press_m = self.random.uniform(*_PRESS_RANGE_M)
        yield self.hand.move(self._varied(duration_s), z=self._hand_z_for(height_m) - press_m)
        yield from self.pause(0.2)

    def let_go(self) -> Moves:
        """Open the fingers."""
        self.marks.begin(phase="release", grasp=NONE)
        yield self.hand.move(self._varied(0.25), opening=OPEN_M)

    def retreat(self) -> Moves:
        """Rise clear of the item, with the fingers open."""
        self.marks.begin(subtask="retreat")
        yield self.hand.move(self._varied(0.5), z=HOME["z"], opening=OPEN_M)

    def loosen(self, slide_m: float) -> Moves:
        """Ease the grip until the item has slid down by ``slide_m``, or has left the pads."""
        start_sag_m = self._sag_m()
        rate_per_s = self.random.uniform(*_LOOSEN_RATE_RANGE_PER_S)
        loose_grip_n = self._least_grip_n * self.random.uniform(*_LOOSE_GRIP_SHARE_RANGE)
        for _ in range(_LOOSEN_MAX_TICKS):
            sag_m = self._sag_m()
            has_left_pads = sag_m > self._item.half_height_m + PAD_HALF_SIDE_M
            if has_left_pads or sag_m - start_sag_m > slide_m:
                return
            excess_n = max(self._grip_n() - loose_grip_n, 0)
            ease_m = excess_n * rate_per_s * _LOOSEN_TICK_S / self._grip_stiffness_n_per_m
            yield self.hand.ramp(_LOOSEN_TICK_S, opening=self.hand.commanded("opening") + ease_m)

    def catch(self) -> Moves:
        """Tighten the grip quickly."""
        yield self.hand.move(0.08, opening=self._firm_opening_m())

    def _reach(self, reach_s: float, turn_rad: float) -> Moves:
        """Bring the open fingers to either side of the item."""
        item = self._item
        aim_error_m = self.random.uniform(-1, 1, 3) * _AIM_ERROR_M
        x_m, y_m, z_m = self.world.item_pose[:3] + aim_error_m
        if item.is_round:
            z_m -= _GRASP_BELOW_CENTRE_M
        else:
            z_m += item.half_height_m - _GRASP_BELOW_TOP_M
        yaw_rad = item.start_yaw_rad + turn_rad
        if item.flat_half_width_m:
            yaw_rad = self._yaw_facing_flat_sides()

        sideways_m = math.hypot(x_m - self.hand.commanded("x"), y_m - self.hand.commanded("y"))
        if sideways_m > _DIRECT_REACH_M:
            hover_m = max(z_m + _HOVER_ABOVE_GRASP_M, 2 * item.half_height_m + _HOVER_ABOVE_TOP_M)
            # The way there and the way down each take about half of the time.
            yield self.hand.move(self._varied(0.55 * reach_s), x=x_m, y=y_m, z=hover_m, yaw=yaw_rad)
            reach_s *= 0.5
        duration_s = self._varied(reach_s)
        yield self.hand.move(duration_s, x=x_m, y=y_m, z=z_m, yaw=yaw_rad, opening=OPEN_M)

    def _varied(self, duration_s: float) -> float:
        """Return a duration that is a little longer or shorter, at random."""
        return duration_s * self.random.uniform(*_DURATION_FACTOR_RANGE)

    def _grip_n(self) -> float:
        """Return the mean force with which a pad presses on the item now."""
        return sum(self.world.normals_n) / 2

    def _firm_opening_m(self) -> float:
        """Return the opening to command for a firm grip. It lies inside the item."""
        return self._item.radius_m - self._firm_grip_n / self._grip_stiffness_n_per_m

    def _hand_z_for(self, height_m: float) -> float:
        """Return the z to command so that the held item comes to a height."""
        return self.hand.commanded("z") + height_m - self.item_height_m

    def _sag_m(self) -> float:
        """Return how far the item's centre hangs below the centre of the pads."""
        return float(self.world.item_position_in_hand_m[2]) - SENSOR_TO_PADS_M

    def _yaw_facing_flat_sides(self) -> float:
        """Return the item's yaw, wrapped to within 45 degrees of 0, as a square's sides repeat."""
        x_axis = from_wxyz(self.world.item_pose[None, 3:])[0, :, 0]
        yaw_rad = np.arctan2(x_axis[1], x_axis[0])
        return float((yaw_rad + np.pi / 4) % (np.pi / 2) - np.pi / 4)
