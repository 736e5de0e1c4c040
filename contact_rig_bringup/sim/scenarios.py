"""The script of each scenario: what the robot does in one episode.

A script is a generator of moves. Those in ``HANDLING_SCRIPTS`` take an item to a goal, or fail to.
``taps`` and ``free_motion`` have no item, and serve to calibrate latency and the tool's mass.

The durations and heights in the scripts are choreography, chosen by judgement. To add a scenario
with an item, write its script, and list it in ``HANDLING_SCRIPTS`` and in settings.py.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from contact_rig.marks import Mark
from contact_rig_bringup.sim.motion import AXES, HOME, OPEN_M, HandPlanner, Moves, minimum_jerk
from contact_rig_bringup.sim.objects import HandledItem
from contact_rig_bringup.sim.scene import PAD_HALF_SIDE_M, STEP_S, Fixture, FixtureBlock
from contact_rig_bringup.sim.scripted_operator import Teleoperator

# Where a goal can be: on the arm's left, opposite where items start.
_GOAL_X_RANGE_M = (0.37, 0.43)
_GOAL_Y_RANGE_M = (0.05, 0.08)  # The world's y points to the arm's left.
# An item is at its goal if it is this near to it,
_GOAL_RADIUS_M = 0.015
# and this near to the table.
_ON_TABLE_M = 0.002
# A recovery has succeeded if the item is this far above the table after the new lift.
_RECOVERED_HEIGHT_M = 0.01
# How far an item slides before the operator reacts. It slides on a little while the grip closes.
_SLIP_RANGE_M = (0.003, 0.007)

# The hole of ``insert`` is made of four walls, which are this high,
_RIM_HEIGHT_M = 0.016
# twice this thick,
_WALL_HALF_THICKNESS_M = 0.008
# and this far from the item on each side.
_HOLE_CLEARANCE_M = 0.0012
# The first try misses the hole by this much. That is more than the clearance, so it hits the rim.
_MISS_RANGE_M = (0.004, 0.006)

# The block that ``taps`` strikes.
ANVIL = FixtureBlock(0.41, 0.0, (0.035, 0.035, 0.015))
# The fingers tap with this opening, so that their tips land side by side.
_TAP_OPENING_M = 0.001
# The speed at which the fingertips land.
_TAP_SPEED_RANGE_M_PER_S = (0.08, 0.12)
# A tap aims this far into the anvil, and brakes over less than that, so it lands at full speed.
_TAP_DEPTH_M = 0.0015
_TAP_BRAKING_M = 0.001  # The last part of the way.

# Free motion stays within ``FREE_MOTION_REACH`` of this command, along each of ``AXES``.
FREE_MOTION_CENTRE = np.array([0.35, 0.0, 0.17, 0.0, 0.0, 0.0, OPEN_M])
# In metres and radians. Every corner of this range is within the arm's reach.
FREE_MOTION_REACH = np.array([0.07, 0.13, 0.06, 0.7, 0.7, 1.0, 0.0])
# Each axis follows a slow, a middling and a fast sine wave: their least and greatest frequencies.
_WAVE_RANGES_HZ = ([0.06, 0.2, 0.5], [0.2, 0.4, 0.8])
# Their shares of the reach, which add up to 1.
_WAVE_SHARES = [0.6, 0.3, 0.1]
# Free motion fades in and out over this time, so that it starts and ends at rest.
_FADE_S = 1.5
# It is planned this many steps at a time, so that its length does not matter to memory.
_FREE_MOTION_CHUNK_STEPS = 250


class ItemGoal(NamedTuple):
    """The place on the table where an episode's item should end up, in the world."""

    x_m: float
    y_m: float

    def is_reached(self, operator: Teleoperator) -> bool:
        """Return whether the item stands here on the table, and has been let go."""
        x_m, y_m = operator.world.item_pose[:2]
        is_near = math.hypot(x_m - self.x_m, y_m - self.y_m) < _GOAL_RADIUS_M
        is_on_table = abs(operator.item_height_m) < _ON_TABLE_M
        is_held = any(operator.world.normals_n)
        return is_near and is_on_table and not is_held


def draw_goal(random: np.random.Generator) -> ItemGoal:
    """Return a goal at a random place."""
    x_m = random.uniform(*_GOAL_X_RANGE_M)
    y_m = random.uniform(*_GOAL_Y_RANGE_M)
    return ItemGoal(x_m, y_m)


def hole_fixture(item: HandledItem, goal: ItemGoal) -> Fixture:
    """Return four walls around a square hole at ``goal``, which just takes the item."""
    hole_half_width_m = item.radius_m + _HOLE_CLEARANCE_M
    to_wall_m = hole_half_width_m + _WALL_HALF_THICKNESS_M
    # Two walls cover the corners, and the other two fit between them.
    long_wall = (_WALL_HALF_THICKNESS_M, to_wall_m + _WALL_HALF_THICKNESS_M, _RIM_HEIGHT_M / 2)
    short_wall = (hole_half_width_m, _WALL_HALF_THICKNESS_M, _RIM_HEIGHT_M / 2)
    return (
        FixtureBlock(goal.x_m - to_wall_m, goal.y_m, long_wall),
        FixtureBlock(goal.x_m + to_wall_m, goal.y_m, long_wall),
        FixtureBlock(goal.x_m, goal.y_m - to_wall_m, short_wall),
        FixtureBlock(goal.x_m, goal.y_m + to_wall_m, short_wall),
    )


def _pick_place(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Grasp the item, lift it, carry it and set it down."""
    yield from _pick(operator)
    yield from operator.pause(duration_s=0.3)
    yield from _place(operator, goal)


def _slip(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Loosen the grip in the air until the item slides, catch it, and place it."""
    yield from _pick(operator)
    yield from operator.loosen(slide_m=operator.random.uniform(*_SLIP_RANGE_M))
    operator.marks.add(Mark("event", "slip"))
    yield from operator.catch()
    yield from operator.pause(duration_s=0.3)
    yield from _place(operator, goal)


def _drop(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Lose the item half way to the goal, and leave it."""
    yield from _pick(operator)
    half_way_y_m = (goal.y_m + operator.hand.commanded("y")) / 2
    yield from operator.carry(goal.x_m, half_way_y_m, operator.hand.commanded("yaw"))
    yield from _lose(operator)
    yield from operator.pause(duration_s=0.4)
    yield from operator.retreat()


def _recover(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Lose the item, grasp it again and place it."""
    yield from _pick(operator)
    yield from _lose(operator)
    yield from operator.grasp(reach_s=0.4)
    yield from _begin_transport(operator, height_m=0.02, duration_s=0.3)
    outcome = "success" if operator.item_height_m > _RECOVERED_HEIGHT_M else "failure"
    operator.marks.add(Mark("recovery", outcome))
    yield from _place(operator, goal, duration_factor=0.7)


def _regrasp(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Lift the item, put it back, let go, take a new grip and place it."""
    yield from operator.grasp()
    yield from _begin_transport(operator, height_m=0.02, duration_s=0.4)
    operator.marks.begin(subtask="place")
    yield from operator.set_down(duration_s=0.4)
    yield from operator.let_go()
    yield from operator.grasp(reach_s=0.25, turn_rad=operator.random.uniform(-0.4, 0.4))
    yield from _begin_transport(operator, height_m=0.02, duration_s=0.3)
    yield from _place(operator, goal, duration_factor=0.7)


def _insert(operator: Teleoperator, goal: ItemGoal) -> Moves:
    """Miss the hole and land on its rim, back off, line up and insert the item."""
    yield from operator.grasp()
    yield from _begin_transport(operator, height_m=_RIM_HEIGHT_M + 0.025, duration_s=0.6)
    miss_m = operator.random.choice([-1, 1]) * operator.random.uniform(*_MISS_RANGE_M)
    yield from operator.carry(goal.x_m, goal.y_m + miss_m, yaw_rad=0.0)

    operator.marks.begin(subtask="align")
    yield from operator.set_down(duration_s=0.45, height_m=_RIM_HEIGHT_M)
    yield from operator.lift(height_m=_RIM_HEIGHT_M + 0.006, duration_s=0.25)
    # The item is held off centre, so it is the item and not the hand that is lined up.
    item_x_m, item_y_m = operator.world.item_pose[:2]
    hand_x_m = operator.hand.commanded("x") + goal.x_m - item_x_m
    hand_y_m = operator.hand.commanded("y") + goal.y_m - item_y_m
    yield from operator.carry(hand_x_m, hand_y_m, yaw_rad=0.0, duration_s=0.3)

    operator.marks.begin(subtask="insert")
    yield from operator.set_down(duration_s=0.45)
    yield from operator.let_go()
    yield from operator.retreat()


HANDLING_SCRIPTS: dict[str, Callable[[Teleoperator, ItemGoal], Moves]] = {
    "pick_place": _pick_place,
    "slip": _slip,
    "drop": _drop,
    "recover": _recover,
    "regrasp": _regrasp,
    "insert": _insert,
}


def _pick(operator: Teleoperator) -> Moves:
    """Grasp the item, and lift it high enough that it can slide right out of the pads."""
    yield from operator.grasp()
    height_m = operator.random.uniform(0.06, 0.075)
    yield from _begin_transport(operator, height_m, duration_s=0.6)
    yield from operator.pause(duration_s=0.15)


def _begin_transport(operator: Teleoperator, height_m: float, duration_s: float) -> Moves:
    """Lift the grasped item off the table."""
    operator.marks.begin(subtask="transport")
    yield from operator.lift(height_m, duration_s)


def _lose(operator: Teleoperator) -> Moves:
    """Let the item slide out of the pads, and mark that as a failure that was made on purpose."""
    yield from operator.loosen(slide_m=math.inf)
    operator.marks.add(Mark("failure", "drop", induced=True))
    yield operator.hand.wait(duration_s=0.05)
    yield from operator.let_go()


def _place(operator: Teleoperator, goal: ItemGoal, duration_factor: float = 1.0) -> Moves:
    """Carry the item to the goal, set it down and leave. A factor below 1 is quicker."""
    yaw_rad = operator.random.uniform(-0.3, 0.3)
    yield from operator.carry(goal.x_m, goal.y_m, yaw_rad, duration_s=0.75 * duration_factor)
    operator.marks.begin(subtask="place")
    yield from operator.set_down(duration_s=0.6 * duration_factor)
    yield from operator.let_go()
    yield from operator.retreat()


def taps(hand: HandPlanner, random: np.random.Generator, count: int) -> Moves:
    """Strike the anvil ``count`` times with both fingertips, and go home.

    The intervals are irregular, so that the taps in two channels match at only one lag.
    """
    touching_z_m = 2 * ANVIL.half_size_m[2] + PAD_HALF_SIDE_M
    above_anvil = {"x": ANVIL.x_m, "y": ANVIL.y_m, "z": touching_z_m + 0.03, "yaw": 0.0}
    yield hand.move(duration_s=0.9, opening=_TAP_OPENING_M, **above_anvil)
    for _ in range(count):
        yield hand.wait(duration_s=random.uniform(0.05, 0.45))
        speed_m_per_s = random.uniform(*_TAP_SPEED_RANGE_M_PER_S)
        yield hand.strike(touching_z_m - _TAP_DEPTH_M, speed_m_per_s, _TAP_BRAKING_M)
        yield hand.wait(duration_s=random.uniform(0.12, 0.25))
        rise_s = random.uniform(0.3, 0.4)
        rise_m = random.uniform(0.025, 0.04)
        yield hand.move(rise_s, z=touching_z_m + rise_m)
    yield hand.move(duration_s=0.6, **HOME)


def free_motion(hand: HandPlanner, random: np.random.Generator, duration_s: float) -> Moves:
    """Wander and turn through the air for ``duration_s``, and end where the hand began."""
    start = hand.command
    step_count = round(duration_s / STEP_S)
    frequencies_hz = random.uniform(*_WAVE_RANGES_HZ, size=(len(AXES), len(_WAVE_SHARES)))
    phases_rad = random.uniform(0, 2 * np.pi, frequencies_hz.shape)
    for first_step in range(0, step_count, _FREE_MOTION_CHUNK_STEPS):
        steps = np.arange(first_step, min(first_step + _FREE_MOTION_CHUNK_STEPS, step_count))
        times_s = (steps + 1.0) * STEP_S
        waves = np.sin(2 * np.pi * frequencies_hz * times_s[:, None, None] + phases_rad)
        wandering = FREE_MOTION_CENTRE + FREE_MOTION_REACH * (waves @ _WAVE_SHARES)
        fade_in = minimum_jerk(np.clip(times_s / _FADE_S, 0, 1))
        fade_out = minimum_jerk(np.clip((duration_s - times_s) / _FADE_S, 0, 1))
        yield hand.follow(start + (fade_in * fade_out)[:, None] * (wandering - start))
