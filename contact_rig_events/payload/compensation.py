"""Contact on a moving tool: the level of the wrench that the tool does not explain."""

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.payload.model import SCALE, ToolModel
from contact_rig_events.payload.motion import DOUBT, GRAVITY, VELOCITY, WIDTH
from contact_rig_events.signals.history import History
from contact_rig_events.signals.level import Level
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.traits import Traits

LOAD, MOTION = slice(0, 3), slice(3, 3 + WIDTH)
_BRISK = 5.0  # m/s^2: the most that an arm's unknown motion is taken to add
_MOVING = 0.005  # m/s
_USUAL_KG = 1.0


class Compensation:
    """Takes wrenches with the tool's motion, or only with the arm's activity, or with neither.

    Attributes:
        past: Per sample, ``LOAD``, the force on the tool from outside, and its ``MOTION``.
        loaded: Per sample, 1 where the level was in contact as that sample's tick began.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup, self._payload = setup, setup.channel.payload
        self.model = ToolModel(self._payload)
        self._level = Level(setup, Traits(floor=setup.settings.min_force_n))
        self.past, self.loaded, self._raw = (History(setup.count(2.0, 40)) for _ in range(3))
        self._free_ticks = 0
        self._resting: Floats | None = None

    def with_motion(self, times: Times, wrench: Floats, motion: Floats, held: Floats) -> list[Cue]:
        """``motion`` is (N, ``WIDTH``), NaN before the first pose; ``held`` is 1 if it is old."""
        if held.any():
            lost = (held > 0) & (lengths(motion[:, VELOCITY]) > _MOVING)
            motion[lost, DOUBT] += _BRISK
        return self._run(times, wrench, motion, np.zeros(len(times)))

    def with_activity(self, times: Times, wrench: Floats, activity: Floats) -> list[Cue]:
        """``activity`` is (N,), from 0 to 1."""
        return self._run(times, wrench, None, activity)

    def finish(self) -> list[Cue]:
        """What the end of the data decides."""
        return self._level.finish()

    def _run(self, times: Times, wrench: Floats, motion: Floats | None, haste: Floats) -> list[Cue]:
        wrench = wrench * SCALE
        load, loaded = np.zeros((len(times), 3)), np.zeros((len(times), 1))
        slack = haste * _BRISK * max(self.model.mass, _USUAL_KG) if motion is None else haste
        aside = np.column_stack([slack, haste, lengths(wrench)])
        filled = np.zeros((len(times), WIDTH)) if motion is None else np.nan_to_num(motion)
        self._raw.add(times, np.hstack([wrench, filled]))
        cues, start = [], 0
        while start < len(times):
            part = slice(start, start + self._level.until_tick)
            rows = wrench[part]
            if motion is not None:
                rows = self._compensate(rows, motion[part], aside[part])
            if self._resting is None and self._setup.starts_in_contact:
                self._level.assume_origin(self._origin(filled[part][-1]))
            if self._resting is not None:
                load[part] = rows[:, :3] - self._resting
            loaded[part] = self._free_ticks == 0
            complete = len(rows) == self._level.until_tick
            cues += self._level.push(times[part], rows, aside[part])
            start += len(rows)
            if complete and (track := self._level.track):
                self._resting = track.baseline.value[:3]
                self._on_tick(self.past.end + start, track.baseline.value, motion is not None)
        self.past.add(times, np.hstack([load, filled]))
        self.loaded.add(times, loaded)
        return cues

    def _compensate(self, wrench: Floats, motion: Floats, aside: Floats) -> Floats:
        unknown = int(np.isnan(motion[:, 0]).sum())
        if unknown == len(motion):
            return wrench
        explained, aside[unknown:, 0] = self.model.predict(motion[unknown:])
        return np.concatenate([wrench[:unknown], wrench[unknown:] - explained])

    def _on_tick(self, end: int, baseline: Floats, posed: bool) -> None:
        """Learn from the tick before the last, if the ticks on both sides of it were free."""
        self._free_ticks = 0 if self._level.loaded else self._free_ticks + 1
        rows = self._raw.rows(end - 2 * self._level.tick, end - self._level.tick)
        if posed and self._free_ticks >= 3 and rows[0, 6:][GRAVITY].any():
            self.model.learn(rows[:, 6:], rows[:, :6] - baseline)

    def _origin(self, motion: Floats) -> Floats:
        """What the sensor would read if nothing touched the tool."""
        if self._payload is None or self._payload.bias is None:
            return np.zeros(6)
        return np.asarray(np.array(self._payload.bias) * SCALE + self.model.weight(motion))
