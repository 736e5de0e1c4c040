"""Onset and release, from how far a vector signal is from its baseline."""

from collections.abc import Callable, Sequence

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.signals.baseline import TICK_S, Baseline
from contact_rig_events.signals.blind import Blind
from contact_rig_events.signals.history import History
from contact_rig_events.signals.loaded import Loaded
from contact_rig_events.signals.numerics import length
from contact_rig_events.signals.resting import Resting
from contact_rig_events.signals.track import Track
from contact_rig_events.signals.traits import Traits
from contact_rig_events.signals.watcher import Watcher

Reader = Callable[[Floats], dict[str, float]]
WatcherMaker = Callable[[Track, int, bool], Watcher]


class Level:
    """Alternates between ``Resting`` and ``Loaded``.

    Whatever adapts does so at ticks, every 0.1 s counted in samples, and is constant between
    them. That lets whole blocks be tested at once, with a result that no block size changes.
    Each tick gives a ``reading``, which in contact holds what ``read`` makes of the departure.

    Attributes:
        track: The signal and its baseline; None until the first tick.
    """

    def __init__(
        self,
        setup: Setup,
        traits: Traits,
        read: Reader | None = None,
        watch: Sequence[WatcherMaker] = (),
    ) -> None:
        self._setup, self._traits, self._read, self._watch = setup, traits, read, watch
        self.tick = setup.count(TICK_S, 2)
        self._history, self._aside = (History(setup.count(1.5, 40)) for _ in range(2))
        self._done, self._next_tick = 0, setup.count(TICK_S, traits.warm_up)
        self._origin: Floats | None = None
        self._grain = 0.0
        self._phase: Resting | Loaded | None = None
        self._watchers: list[Watcher] = []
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
        """Take (D,) ``origin`` for the baseline of a recording that starts in contact."""
        self._origin = origin

    def assume_grain(self, grain: float) -> None:
        """From now on, take the noise to be at least ``grain``."""
        self._grain = grain
        if self.track:
            self.track.baseline.assume_grain(grain)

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
                cues += self._scan(self._phase, stop)
            if self._done == self._next_tick:
                self._next_tick += self.tick
                cues += self._on_tick(self._history.time(self._done - 1))
        return cues

    def finish(self) -> list[Cue]:
        """A release that the data ends too soon after for the usual wait."""
        cue = self._phase.finish(self._done) if isinstance(self._phase, Loaded) else None
        return self._close(cue) if cue else []

    def _scan(self, phase: Resting | Loaded, stop: int) -> list[Cue]:
        start, baseline = self._done, phase.track.baseline
        before = baseline.value
        self._done, cue = phase.scan(start, stop)
        after, baseline.value = baseline.value, before  # Watchers see the rows as they were met.
        cues = [found for watcher in self._watchers for found in watcher.scan(start, self._done)]
        baseline.value = after
        if cue:
            cues += self._close(cue)
            self._enter((Loaded if cue.kind == "onset" else Resting)(phase.track, self._done))
        return cues

    def _close(self, cue: Cue) -> list[Cue]:
        """``cue``, after whatever the watchers make of it."""
        return [*(c for watcher in self._watchers for c in watcher.close(self._done, cue)), cue]

    def _enter(self, phase: Resting | Loaded) -> None:
        self._phase, blind = phase, isinstance(phase, Blind)
        makers = self._watch if self.loaded else ()
        self._watchers = [make(phase.track, self._done, blind) for make in makers]

    def _on_tick(self, now: int) -> list[Cue]:
        if self._phase is None:
            return self._begin(now)
        self._phase.tick(self._done)
        evidence = {}
        if self._read and type(self._phase) is Loaded:
            evidence = self._read(self._phase.track.departures(self._done - 1, self._done)[0])
        return [Cue("reading", now, now, evidence=evidence)]

    def _begin(self, now: int) -> list[Cue]:
        rows, origin = self._history.rows(0, self._done), self._origin
        baseline = Baseline(rows, self._traits, self._setup.settings.sensitivity)
        baseline.assume_grain(self._grain)
        track = self.track = Track(self._setup, self._traits, self._history, self._aside, baseline)
        if self._setup.starts_in_contact and self._traits.is_unloading:
            self._enter(Blind(track, self._done))
        elif origin is not None and length(baseline.value - origin) > 3 * baseline.threshold:
            baseline.value = baseline.former = origin
            self._enter(loaded := Loaded(track, self._done, guessed=True))
            loaded.tick(self._done)
        else:
            self._enter(Resting(track, self._done))
            return [Cue("absent", now, now)] if self._setup.starts_in_contact else []
        return []
