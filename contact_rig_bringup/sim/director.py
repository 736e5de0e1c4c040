"""Runs the episodes one after another, in one unbroken motion."""

from collections.abc import Iterator

from contact_rig.marks import Mark
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_bringup.sim import calibration
from contact_rig_bringup.sim.handling import HANDLING, Goal, hole
from contact_rig_bringup.sim.motion import Hand, Moves, servo_targets
from contact_rig_bringup.sim.narrator import Narrator
from contact_rig_bringup.sim.objects import MATERIALS, ROUND, SHAPES, draw_item
from contact_rig_bringup.sim.seeds import Random, stream
from contact_rig_bringup.sim.settings import SimSettings
from contact_rig_bringup.sim.skills import Skills
from contact_rig_bringup.sim.trace import Trace
from contact_rig_bringup.sim.truth import STEP_NS
from contact_rig_bringup.sim.world import World

_BETWEEN_S = 0.3
_QUIET_S = 0.6


class Director:
    """One run of the physics."""

    def __init__(self, settings: SimSettings) -> None:
        self._settings, self._hand = settings, Hand()
        self._world = World(settings.tool_mass_kg, servo_targets(self._hand.command[None])[0])
        self._narrator = Narrator(lambda: settings.start_ns + self._world.steps * STEP_NS)

    def run(self) -> Iterator[Trace | Mark]:
        """Traces and marks, in order of time."""
        for part in self._script():
            yield from self._narrator.take()
            for target, control in zip(part, self._world.controls(part), strict=True):
                if trace := self._world.step(target, control):
                    yield trace

    def _script(self) -> Moves:
        scenarios = self._settings.scenarios
        for index in range(self._settings.episodes):
            random = stream(self._settings.seed, f"episode {index}")
            scenario = scenarios[index % len(scenarios)]
            if scenario in HANDLING:
                yield from self._handle(index, scenario, random)
            else:
                yield from self._calibrate(scenario, random)
            yield self._hand.wait(_BETWEEN_S)

    def _handle(self, index: int, scenario: str, random: Random) -> Moves:
        shape, material = self._choose(index, scenario, random)
        item = draw_item(random, shape, material)
        goal = Goal(random.uniform(0.37, 0.43), random.uniform(0.05, 0.08))
        self._world.stage(item, hole(item, goal) if scenario == "insert" else ())
        robot = Skills(self._world, self._hand, item, random, self._narrator)
        task = "insert" if scenario == "insert" else "pick_place"
        yield from self._start(task, f"{material}_{shape}", subtask="reach", phase="approach")
        yield from HANDLING[scenario](robot, goal)
        yield from self._end(goal.reached(robot))

    def _calibrate(self, scenario: str, random: Random) -> Moves:
        self._world.stage(None, (calibration.ANVIL,) if scenario == "taps" else ())
        yield from self._start(scenario, "", subtask="tap" if scenario == "taps" else "move")
        if scenario == "taps":
            yield from calibration.taps(self._hand, random, self._settings.taps)
        else:
            yield from calibration.free_motion(self._hand, random, self._settings.free_motion_s)
        yield from self._end(True)

    def _choose(self, index: int, scenario: str, random: Random) -> tuple[str, str]:
        """A shape and a material. Materials do not repeat until all have had a turn."""
        order = stream(self._settings.seed, "materials").permutation(list(MATERIALS))
        rounds, turn = divmod(index, len(order))
        material = self._settings.material or str(order[(turn + rounds) % len(order)])
        shape = self._settings.shape or str(random.choice(SHAPES))
        return "cylinder" if scenario == "insert" and shape in ROUND else shape, material

    def _start(self, task: str, thing: str, **first: str) -> Moves:
        yield self._hand.wait(_BETWEEN_S)
        text = default_taxonomy().instruction(task, thing)
        self._narrator.mark(Mark("start", task, object=thing, text=text))
        self._narrator.begin(**first)
        yield self._hand.wait(_QUIET_S)

    def _end(self, success: bool) -> Moves:
        yield self._hand.wait(0.15)
        self._narrator.mark(Mark("end", "success" if success else "failure"))
