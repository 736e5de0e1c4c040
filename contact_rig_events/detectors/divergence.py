"""Contact on an arm with no force sensor, from joints that do not go where they are told."""

import math

import numpy as np

from contact_rig.angles import turns_between
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND
from contact_rig_events.detector import FOREVER_NS, Cue, Setup
from contact_rig_events.detectors.arm import ArmDetector
from contact_rig_events.signals.held import HeldCommand
from contact_rig_events.signals.history import History
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.paired import Paired
from contact_rig_events.signals.traits import Traits
from contact_rig_events.signals.travel import Travel

_FLOOR = 5e-5  # rad
_MOVING = 0.01  # rad: how much further a brisk arm may stray
_BRISK = 0.2  # rad/s
_LAG_S = 0.2
_FADE_S = 0.1
_FORESIGHT_NS = 40 * MILLISECOND
# Live, a command that may pause is taken to be unchanged once none has come for this long.
_SILENCE_NS = 150 * MILLISECOND


class DivergenceDetector(ArmDetector):
    """Watches how far each joint is outside the range of its commands over 0.2 s.

    A servo that merely lags stays inside that range. While the commands move, the threshold rises
    and the baseline follows quickly, for the arm's inertia and its changing sag. After a single
    goal, the range reaches back to the goal before until the arm has stopped.
    """

    kinds = ("joints",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """The first command that may give this arm's positions. One whose ``of`` says so leads."""
        channels = setup.rig.channels
        commands = [
            name
            for name in setup.beside("joint_command")
            if channels[name].interface in (None, "position") and not channels[name].timeout_ms
        ]
        named = [name for name in commands if channels[name].of == setup.name]
        unnamed = [name for name in commands if channels[name].of is None]
        # A topic that is called after velocities or efforts is the last resort.
        ranked = sorted(named + unnamed, key=lambda n: channels[n].joint_interface != "position")
        return tuple(ranked[:1])

    def __init__(self, setup: Setup) -> None:
        commands = self.companions(setup)
        delay_ns = _FORESIGHT_NS + sum(map(setup.later_ns, commands))
        may_pause = any(setup.rig.channels[name].may_pause for name in commands)
        paired: Paired | HeldCommand = Paired(0, setup.patience_ns)
        if may_pause:
            is_live = setup.patience_ns < FOREVER_NS
            paired = HeldCommand(delay_ns + _SILENCE_NS if is_live else FOREVER_NS)
        traits = Traits(floor=_FLOOR, residual=0.3, drift=1.0)
        super().__init__(setup, "position", paired, traits, delay_ns)
        self._commanded = Intake("position", present=True)
        self._gives_positions: bool | None = None
        self._pace = 0.0
        self._keep = math.exp(-1 / setup.count(_FADE_S))
        self._lag = setup.count(_LAG_S, 2)
        self._past = History(self._lag)
        self._travel = Travel(self._lag) if may_pause else None

    def push(self, samples: Samples) -> list[Cue]:
        return [] if self._gives_positions is False else super().push(samples)

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take commands. If the first valid one has no position, there is nothing to compare."""
        valid = np.isfinite(samples.values).any(axis=1)
        if self._gives_positions is None and valid.any():
            first = samples.field("position")[valid.argmax()]
            self._gives_positions = bool(np.isfinite(first).any())
        return super().accompany(name, samples) if self._gives_positions else []

    def waiting_since(self) -> int | None:
        return None if self._gives_positions is False else super().waiting_since()

    def _guide(self, samples: Samples) -> tuple[Times, Floats]:
        times, rows = self._commanded(samples)
        return times - _FORESIGHT_NS, rows

    def _judge(self, times: Times, rows: Floats, guide: Floats) -> list[Cue]:
        theirs, ours = self._commanded.names, self._intake.names
        shared = [name for name in ours if name in theirs]
        if not shared:
            return []
        commands = guide[:, [theirs.index(name) for name in shared]]
        known = ~np.isnan(commands[:, 0])
        achieved = rows[:, [ours.index(name) for name in shared]]
        achieved = achieved - turns_between(commands, achieved, shared)
        return self._compare(times[known], achieved[known], commands[known]) if known.any() else []

    def _compare(self, times: Times, achieved: Floats, commands: Floats) -> list[Cue]:
        from scipy.ndimage import maximum_filter1d, minimum_filter1d  # Slow to import.

        if not self._past.end:
            if self.setup.starts_in_contact:
                self._level.assume_origin(np.zeros(commands.shape[1]))
            self._past.add(np.full(self._lag, times[0]), np.tile(commands[0], (self._lag, 1)))
        self._past.add(times, commands)
        recent = self._past.rows(self._past.end - len(times) - self._lag, self._past.end)
        low, high = (
            extreme(recent, self._lag + 1, axis=0, origin=self._lag // 2)[self._lag :]
            for extreme in (minimum_filter1d, maximum_filter1d)
        )
        if self._travel:
            low, high = self._travel.widen(achieved, low, high)
        haste = self._fade((high - low).max(axis=1) / (_LAG_S * _BRISK))
        aside = np.column_stack([_MOVING * haste**0.5, haste**0.25, np.full(len(times), np.inf)])
        return self._level.push(times, achieved - np.clip(achieved, low, high), aside)

    def _fade(self, paces: Floats) -> Floats:
        """(N,) from 0 to 1: each pace, or the fading memory of a greater one."""
        levels = []
        for pace in np.minimum(paces, 1.0).tolist():
            self._pace = max(pace, self._pace * self._keep)
            levels.append(self._pace if self._pace > 1e-4 else 0.0)
        return np.array(levels)
