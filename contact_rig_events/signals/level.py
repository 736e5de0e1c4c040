"""Onset and release, from how far a vector signal is from its baseline."""

from collections.abc import Callable

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Setup
from contact_rig_events.signals.baseline import TICK_S, Baseline, Traits
from contact_rig_events.signals.history import History
from contact_rig_events.signals.loaded import Loaded
from contact_rig_events.signals.resting import Resting
from contact_rig_events.signals.track import Track

Reader = Callable[[Floats | None], dict[str, float]]


class Level:
    """Alternates between ``Resting`` and ``Loaded``.

    Whatever adapts does so at ticks, every 0.1 s counted in samples, and is constant between
    them. That lets whole blocks be tested at once, with a result that no block size changes.

    Attributes:
        track: The signal and its baseline; None until the first tick.
    """

    def __init__(self, setup: Setup, traits: Traits, read: Reader | None = None) -> None:
        self._setup, self._traits, self._read = setup, traits, read
        self.tick = setup.count(TICK_S, 2)
        self._history, self._aside = (History(setup.count(1.5, 40)) for _ in range(2))
        self._done, self._next_tick = 0, setup.count(TICK_S, 8)
        self._origin: Floats | None = None
        self._phase: Resting | Loaded | None = None
        self.track: Track | None = None

    @property
    def loaded(self) -> bool:
        """Whether it is in contact."""
        return isinstance(self._phase, Loaded)

    @property
    def until_tick(self) -> int:
        """The number of samples that complete the present tick."""
        return self._next_tick - self._done

    def assume_origin(self, origin: Floats) -> None:
        """Take (D,) ``origin`` for the baseline, as the signal may begin in contact."""
        self._origin = origin

    def push(self, times: Times, rows: Floats, aside: Floats | None = None) -> list[Cue]:
        """Take (N, D) rows. ``aside`` is (N, 3), in the columns that ``Track`` describes."""
        self._history.add(times, rows)
        if aside is not None:
            self._aside.add(times, aside)
        cues: list[Cue] = []
        while self._done < self._history.end:
            stop = min(self._history.end, self._next_tick)
            if self._phase is None:
                self._done = stop
            else:
                self._done, cue = self._phase.scan(self._done, stop)
                cues += self._turn(self._phase.track, cue) if cue else []
            if self._done == self._next_tick:
                self._next_tick += self.tick
                cues += self._on_tick()
        return cues

    def finish(self) -> list[Cue]:
        """A release that the data ends too soon after for the usual wait."""
        cue = self._phase.finish(self._done) if isinstance(self._phase, Loaded) else None
        return [cue] if cue else []

    def _turn(self, track: Track, cue: Cue) -> list[Cue]:
        self._phase = (Loaded if cue.kind == "onset" else Resting)(track, self._done)
        return [cue]

    def _on_tick(self) -> list[Cue]:
        now = self._history.time(self._done - 1)
        if self._phase is None:
            return self._begin(now)
        self._phase.tick(self._done)
        evidence = {}
        if self._read:
            latest = self._phase.track.departures(self._done - 1, self._done)[0]
            evidence = self._read(latest if self.loaded else None)
        return [Cue("reading", now, now, evidence=evidence)]

    def _begin(self, now: int) -> list[Cue]:
        rows = self._history.rows(0, self._done)
        baseline = Baseline(rows, self._traits, self._setup.settings.sensitivity)
        track = self.track = Track(self._setup, self._traits, self._history, self._aside, baseline)
        self._phase = Resting(track, self._done)
        if self._origin is None:
            return []
        if np.linalg.norm(baseline.value - self._origin) < 3 * baseline.threshold:
            return [Cue("absent", now, now)]
        baseline.value = baseline.former = self._origin
        self._phase = Loaded(track, self._done, guessed=True)
        self._phase.tick(self._done)
        return []
