"""Runs the episodes one after another, in one unbroken motion."""

from collections.abc import Generator, Iterator
from typing import Literal, NamedTuple

from contact_rig.samples import Floats
from contact_rig_bringup.sim import calibration
from contact_rig_bringup.sim.handling import HANDLING, Goal, hole
from contact_rig_bringup.sim.motion import Hand, servo_targets
from contact_rig_bringup.sim.objects import MATERIALS, SHAPES, draw_item
from contact_rig_bringup.sim.seeds import Random, stream
from contact_rig_bringup.sim.settings import SimSettings
from contact_rig_bringup.sim.skills import Skills
from contact_rig_bringup.sim.trace import Trace
from contact_rig_bringup.sim.world import World

_BETWEEN_S = 0.3
_QUIET_S = 0.6
_TASKS = {
    "insert": "insert the {} into the hole",
    "taps": "tap the block with the fingertips",
    "free_motion": "move without touching anything",
}


class Mark(NamedTuple):
    """The start or the end of an episode, at a step of the physics."""

    action: Literal["start", "end"]
    episode: int
    step: int
    task: str
    outcome: str = ""


_Script = Generator[Floats | Mark, None, None]


class Director:
    """One run of the physics."""

    def __init__(self, settings: SimSettings) -> None:
        self._settings, self._hand = settings, Hand()
        self._world = World(settings.tool_mass_kg, servo_targets(self._hand.command[None])[0])

    def run(self) -> Iterator[Trace | Mark]:
        """Traces and marks, in order of time."""
        for part in self._script():
            if isinstance(part, Mark):
                yield part
                continue
            for target, control in zip(part, self._world.controls(part), strict=True):
                if trace := self._world.step(target, control):
                    yield trace

    def _script(self) -> _Script:
        scenarios = self._settings.scenarios
        for index in range(self._settings.episodes):
            random = stream(self._settings.seed, f"episode {index}")
            scenario = scenarios[index % len(scenarios)]
            episode = self._handle if scenario in HANDLING else self._calibrate
            yield from episode(index, scenario, random)
            yield self._hand.wait(_BETWEEN_S)

    def _handle(self, index: int, scenario: str, random: Random) -> _Script:
        shape, material = self._choose(index, scenario, random)
        item = draw_item(random, shape, material)
        goal = Goal(random.uniform(0.37, 0.43), random.uniform(0.05, 0.08))
        self._world.stage(item, hole(item, goal) if scenario == "insert" else ())
        robot = Skills(self._world, self._hand, item, random)
        task = _TASKS.get(scenario, "pick up the {} and place it").format(f"{material} {shape}")
        yield from self._start(index, task)
        yield from HANDLING[scenario](robot, goal)
        yield from self._end(index, task, goal.reached(robot))

    def _calibrate(self, index: int, scenario: str, random: Random) -> _Script:
        self._world.stage(None, (calibration.ANVIL,) if scenario == "taps" else ())
        yield from self._start(index, _TASKS[scenario])
        if scenario == "taps":
            yield from calibration.taps(self._hand, random, self._settings.taps)
        else:
            yield from calibration.free_motion(self._hand, random, self._settings.free_motion_s)
        yield from self._end(index, _TASKS[scenario], True)

    def _choose(self, index: int, scenario: str, random: Random) -> tuple[str, str]:
        """A shape and a material. Materials do not repeat until all have had a turn."""
        order = stream(self._settings.seed, "materials").permutation(list(MATERIALS))
        rounds, turn = divmod(index, len(order))
        material = self._settings.material or str(order[(turn + rounds) % len(order)])
        shape = self._settings.shape or str(random.choice(SHAPES))
        return "cylinder" if (scenario, shape) == ("insert", "sphere") else shape, material

    def _start(self, index: int, task: str) -> _Script:
        yield self._hand.wait(_BETWEEN_S)
        yield Mark("start", index, self._world.steps, task)
        yield self._hand.wait(_QUIET_S)

    def _end(self, index: int, task: str, success: bool) -> _Script:
        yield self._hand.wait(0.15)
        yield Mark("end", index, self._world.steps, task, "success" if success else "failure")
