"""Runs the episodes of a simulation through the physics, in one unbroken motion of the arm.

For each episode, the runner lays the table, marks the start, plays the scenario's script and marks
the outcome.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.marks import Mark
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_bringup.sim import scenarios
from contact_rig_bringup.sim.motion import HandPlanner, Moves, servo_targets
from contact_rig_bringup.sim.objects import MATERIALS, ROUND_SHAPES, SHAPES, draw_item
from contact_rig_bringup.sim.physics import PhysicsWorld, StateTrace
from contact_rig_bringup.sim.scene import STEP_NS
from contact_rig_bringup.sim.scripted_operator import OperatorMarks, Teleoperator
from contact_rig_bringup.sim.settings import SimSettings, random_stream

# The robot rests for this long before each episode's start and after its end. By judgement.
_REST_OUTSIDE_EPISODE_S = 0.3
# It rests for this long after the start, which shows the sensors' resting levels. By judgement.
_REST_AFTER_START_S = 0.6
# It rests for this long after the script, before the end is marked. By judgement.
_REST_BEFORE_END_S = 0.15


class EpisodeRunner:
    """One run of the physics, through all the episodes that ``settings`` asks for."""

    def __init__(self, settings: SimSettings) -> None:
        self._settings = settings
        self._hand = HandPlanner()
        home_target = servo_targets(self._hand.command[None])[0]
        self._world = PhysicsWorld(settings.tool_mass_kg, home_target)
        self._marks = OperatorMarks(self._now_ns)

    def run(self) -> Iterator[StateTrace | Mark]:
        """Yield the traces of the physics and the operator's marks, lazily and in order of time."""
        for targets in self._all_episodes():
            yield from self._marks.take_new()
            servo_inputs = self._world.servo_inputs(targets)
            for target, servo_input in zip(targets, servo_inputs, strict=True):
                if trace := self._world.step(target, servo_input):
                    yield trace

    def _now_ns(self) -> int:
        return self._settings.start_ns + self._world.steps * STEP_NS

    def _all_episodes(self) -> Moves:
        cycle = self._settings.scenarios
        for index in range(self._settings.episodes):
            random = random_stream(self._settings.seed, f"episode {index}")
            scenario = cycle[index % len(cycle)]
            if scenario == "taps":
                yield from self._taps_episode(random)
            elif scenario == "free_motion":
                yield from self._free_motion_episode(random)
            else:
                yield from self._handling_episode(index, scenario, random)
            yield self._hand.wait(_REST_OUTSIDE_EPISODE_S)

    def _taps_episode(self, random: np.random.Generator) -> Moves:
        self._world.set_table(None, (scenarios.ANVIL,))
        yield from self._start_episode("taps", object_label="", subtask="tap")
        yield from scenarios.taps(self._hand, random, self._settings.taps)
        yield from self._end_episode(succeeded=True)

    def _free_motion_episode(self, random: np.random.Generator) -> Moves:
        self._world.set_table(None, ())
        yield from self._start_episode("free_motion", object_label="", subtask="move")
        yield from scenarios.free_motion(self._hand, random, self._settings.free_motion_s)
        yield from self._end_episode(succeeded=True)

    def _handling_episode(self, index: int, scenario: str, random: np.random.Generator) -> Moves:
        material = self._choose_material(index)
        shape = self._choose_shape(scenario, random)
        item = draw_item(random, shape, material)
        goal = scenarios.draw_goal(random)
        if scenario == "insert":
            task = "insert"
            self._world.set_table(item, scenarios.hole_fixture(item, goal))
        else:
            task = "pick_place"
            self._world.set_table(item, ())
        operator = Teleoperator(self._world, self._hand, self._marks, item, random)

        object_label = f"{material}_{shape}"
        yield from self._start_episode(task, object_label, subtask="reach", phase="approach")
        yield from scenarios.HANDLING_SCRIPTS[scenario](operator, goal)
        yield from self._end_episode(succeeded=goal.is_reached(operator))

    def _choose_material(self, episode_index: int) -> str:
        """Return an episode's material. Each round of episodes has every material once."""
        if self._settings.material:
            return self._settings.material
        order = random_stream(self._settings.seed, "materials").permutation(list(MATERIALS))
        rounds, turn = divmod(episode_index, len(order))
        # Each round starts one further on. Otherwise a scenario would always get the same
        # material, since by default there are as many scenarios as materials.
        return str(order[(turn + rounds) % len(order)])

    def _choose_shape(self, scenario: str, random: np.random.Generator) -> str:
        """Return an episode's shape. A round item is no peg, so ``insert`` takes a cylinder."""
        shape = self._settings.shape or str(random.choice(SHAPES))
        if scenario == "insert" and shape in ROUND_SHAPES:
            return "cylinder"
        return shape

    def _start_episode(self, task: str, object_label: str, **first_labels: str) -> Moves:
        """Mark the start, with the subtask and phase that begin there, between two rests."""
        yield self._hand.wait(_REST_OUTSIDE_EPISODE_S)
        instruction = default_taxonomy().instruction(task, object_label)
        self._marks.add(Mark("start", task, object=object_label, text=instruction))
        self._marks.begin(**first_labels)
        yield self._hand.wait(_REST_AFTER_START_S)

    def _end_episode(self, succeeded: bool) -> Moves:
        """Rest, and then mark the end with its outcome."""
        yield self._hand.wait(_REST_BEFORE_END_S)
        self._marks.add(Mark("end", "success" if succeeded else "failure"))
