"""The scenarios in which the robot handles an object."""

import math
from collections.abc import Callable
from typing import NamedTuple

from contact_rig.marks import Mark
from contact_rig_bringup.sim.motion import Moves
from contact_rig_bringup.sim.objects import Item
from contact_rig_bringup.sim.scene import Block
from contact_rig_bringup.sim.skills import Skills

RIM_HEIGHT = 0.016
_CLEARANCE = 0.0012
_WALL = 0.008


class Goal(NamedTuple):
    """Where the object should end up, in metres."""

    x: float
    y: float

    def reached(self, robot: Skills) -> bool:
        """Whether the object stands there on the table, let go."""
        x, y = robot.world.item_pose[:2]
        near = math.hypot(x - self.x, y - self.y) < 0.015
        return near and abs(robot.height) < 0.002 and not any(robot.world.normals)


def hole(item: Item, goal: Goal) -> tuple[Block, ...]:
    """Four walls around a square hole that just takes the object."""
    inner = item.radius + _CLEARANCE
    middle, height = inner + _WALL, RIM_HEIGHT / 2
    ends = [Block(goal.x + s * middle, goal.y, (_WALL, middle + _WALL, height)) for s in (-1, 1)]
    sides = [Block(goal.x, goal.y + s * middle, (inner, _WALL, height)) for s in (-1, 1)]
    return (*ends, *sides)


def pick_place(robot: Skills, goal: Goal) -> Moves:
    """Grasp, lift, carry and set down."""
    yield from _pick(robot)
    yield robot.hand.wait(robot.about(0.3))
    yield from _place(robot, goal)


def slip(robot: Skills, goal: Goal) -> Moves:
    """Loosen the grip in the air until the object slides, and catch it."""
    yield from _pick(robot)
    yield from robot.loosen(robot.random.uniform(0.003, 0.007))
    robot.narrator.mark(Mark("event", "slip"))
    yield from robot.catch()
    yield robot.hand.wait(robot.about(0.3))
    yield from _place(robot, goal)


def drop(robot: Skills, goal: Goal) -> Moves:
    """Lose the object half way to the goal."""
    yield from _pick(robot)
    yield from robot.carry(goal.x, (goal.y + robot.hand["y"]) / 2, robot.hand["yaw"])
    yield from _lose(robot)
    yield robot.hand.wait(robot.about(0.4))
    yield from robot.leave()


def recover(robot: Skills, goal: Goal) -> Moves:
    """Lose the object, grasp it again and place it."""
    yield from _pick(robot)
    yield from _lose(robot)
    yield from robot.grasp(0.4)
    yield from _take_up(robot, 0.02, 0.3)
    robot.narrator.mark(Mark("recovery", "success" if robot.height > 0.01 else "failure"))
    yield from _place(robot, goal, 0.7)


def regrasp(robot: Skills, goal: Goal) -> Moves:
    """Lift, put back, let go, take a new grip and place."""
    yield from robot.grasp()
    yield from _take_up(robot, 0.02, 0.4)
    robot.narrator.begin(subtask="place")
    yield from robot.set_down(duration=0.4)
    yield from robot.let_go()
    yield from robot.grasp(0.25, turn=robot.random.uniform(-0.4, 0.4))
    yield from _take_up(robot, 0.02, 0.3)
    yield from _place(robot, goal, 0.7)


def insert(robot: Skills, goal: Goal) -> Moves:
    """Miss the hole and land on its rim, back off, line up and insert."""
    yield from robot.grasp()
    yield from _take_up(robot, RIM_HEIGHT + 0.025)
    miss = robot.random.choice([-1, 1]) * robot.random.uniform(0.004, 0.006)
    yield from robot.carry(goal.x, goal.y + miss, 0.0)
    robot.narrator.begin(subtask="align")
    yield from robot.set_down(RIM_HEIGHT, 0.45)
    yield from robot.lift(RIM_HEIGHT + 0.006, 0.25)
    x, y = robot.world.item_pose[:2]
    yield from robot.carry(robot.hand["x"] + goal.x - x, robot.hand["y"] + goal.y - y, 0.0, 0.3)
    robot.narrator.begin(subtask="insert")
    yield from robot.set_down(duration=0.45)
    yield from robot.let_go()
    yield from robot.leave()


def _pick(robot: Skills) -> Moves:
    yield from robot.grasp()
    yield from _take_up(robot, robot.random.uniform(0.06, 0.075))
    yield robot.hand.wait(robot.about(0.15))


def _take_up(robot: Skills, height: float, duration: float = 0.6) -> Moves:
    robot.narrator.begin(subtask="transport")
    yield from robot.lift(height, duration)


def _lose(robot: Skills) -> Moves:
    yield from robot.loosen(math.inf)
    robot.narrator.mark(Mark("failure", "drop", induced=True))
    yield robot.hand.wait(0.05)
    yield from robot.let_go()


def _place(robot: Skills, goal: Goal, pace: float = 1.0) -> Moves:
    yield from robot.carry(goal.x, goal.y, robot.random.uniform(-0.3, 0.3), 0.75 * pace)
    robot.narrator.begin(subtask="place")
    yield from robot.set_down(duration=0.6 * pace)
    yield from robot.let_go()
    yield from robot.leave()


HANDLING: dict[str, Callable[[Skills, Goal], Moves]] = {
    script.__name__: script for script in (pick_place, slip, drop, recover, regrasp, insert)
}
