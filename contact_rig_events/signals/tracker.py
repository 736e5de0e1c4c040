"""Onsets and releases, from how far a vector signal is from its baseline.

`ContactTracker` takes the first baseline from the first rows. It then alternates between a
`FreePhase`, which ends in an onset, and a `ContactPhase`, which ends in a release. During a contact
it also runs the detector's `SlipWatcher` objects.

Whatever adapts does so at *ticks*, every 0.1 s counted in samples, and is constant between them.
That lets whole blocks be tested at once, with a result that no block size changes.
"""

from collections.abc import Callable, Sequence

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.signals.baseline import AdaptiveBaseline, SensorTraits, TrackedSignal
from contact_rig_events.signals.history import SignalHistory
from contact_rig_events.signals.numerics import length
from contact_rig_events.signals.onset import FreePhase
from contact_rig_events.signals.release import ContactPhase, ContactWithoutBaseline
from contact_rig_events.tuning import signals as tuning


class SlipWatcher:
    """Looks for slip during one contact. A subclass overrides ``scan``, ``on_release`` or both.

    Attributes:
        signal: The signal and its baseline.
        first_row: The first row after the contact was detected.
        has_baseline: False if the signal's baseline is a reading under load, because the recording
            started in contact.
    """

    def __init__(self, signal: TrackedSignal, first_row: int, has_baseline: bool) -> None:
        self.signal = signal
        self.first_row = first_row
        self.has_baseline = has_baseline

    def scan(self, start: int, stop: int) -> list[Cue]:
        """Return the cues that the rows from ``start`` up to ``stop`` decide."""
        return []

    def on_release(self, end: int, release: Cue) -> list[Cue]:
        """Return the cues that the release decides, which was detected before the row ``end``.

        By now the signal's baseline is the level after the release.
        """
        return []


# Makes a watcher from the arguments of `SlipWatcher`.
WatcherFactory = Callable[[TrackedSignal, int, bool], SlipWatcher]


class ContactTracker:
    """Turns the rows of one signal into onsets, releases, tares, and a reading at each tick.

    Args:
        setup: The detector's setup.
        traits: How the sensor behaves.
        measure: Gives the evidence of a reading in contact, from a (D,) row less the baseline.
        watcher_factories: Each makes a watcher at every onset, which lasts until the release.

    Attributes:
        signal: The signal and its baseline; None until the first tick.
        tick_samples: The number of samples in a tick.
    """

    def __init__(
        self,
        setup: Setup,
        traits: SensorTraits,
        measure: Callable[[Floats], dict[str, float]] | None = None,
        watcher_factories: Sequence[WatcherFactory] = (),
    ) -> None:
        self._setup = setup
        self._traits = traits
        self._measure = measure
        self._watcher_factories = watcher_factories
        self._history = SignalHistory(setup.count(*tuning.HISTORY))
        self._context = SignalHistory(setup.count(*tuning.HISTORY))
        self._next_row = 0
        self._tick_end_row = setup.count(tuning.TICK.seconds, traits.warm_up_samples)
        self._assumed_zero: Floats | None = None
        self._min_noise = 0.0
        self._phase: FreePhase | ContactPhase | None = None
        self._watchers: list[SlipWatcher] = []
        self.signal: TrackedSignal | None = None
        self.tick_samples = setup.count(*tuning.TICK)

    @property
    def in_contact(self) -> bool:
        """Whether the signal is in contact, as of its last row."""
        return isinstance(self._phase, ContactPhase)

    @property
    def samples_until_tick(self) -> int:
        """The number of further samples that complete the present tick."""
        return self._tick_end_row - self._next_row

    def assume_zero(self, row: Floats) -> None:
        """Take the (D,) ``row`` for the reading at rest of a recording that starts in contact."""
        self._assumed_zero = row

    def assume_noise(self, min_noise: float) -> None:
        """From now on, take the noise to be at least ``min_noise``, in the signal's unit."""
        self._min_noise = min_noise
        if self.signal:
            self.signal.baseline.assume_noise(min_noise)

    def push(self, times_ns: Times, rows: Floats, context: Floats | None = None) -> list[Cue]:
        """Take the next rows, and return the cues that they decide.

        Args:
            times_ns: (N,) the times of the rows.
            rows: (N, D) finite values.
            context: (N, 3) from `make_context`. Give it with every block, or with none.
        """
        self._history.add(times_ns, rows)
        if context is not None:
            self._context.add(times_ns, context)
        cues: list[Cue] = []
        while self._next_row < self._history.end:
            stop = min(self._history.end, self._tick_end_row)
            if self._phase is None:
                self._next_row = stop
            else:
                cues += self._scan(self._phase, stop)
            if self._next_row == self._tick_end_row:
                self._tick_end_row += self.tick_samples
                cues += self._on_tick(self._history.time_ns(self._next_row - 1))
        return cues

    def finish(self) -> list[Cue]:
        """Return a release that came too shortly before the end of the data for the usual wait."""
        if not isinstance(self._phase, ContactPhase):
            return []
        release = self._phase.finish(self._next_row)
        return self._end_phase(release) if release else []

    def _scan(self, phase: FreePhase | ContactPhase, stop: int) -> list[Cue]:
        """Let the phase and the watchers look at rows, up to ``stop`` or to the phase's end."""
        start = self._next_row
        baseline = phase.signal.baseline
        value_before = baseline.value
        self._next_row, last_cue = phase.scan(start, stop)

        # A release has moved the baseline, but the watchers must see the rows as they were met.
        value_after = baseline.value
        baseline.value = value_before
        cues = [cue for watcher in self._watchers for cue in watcher.scan(start, self._next_row)]
        baseline.value = value_after

        if last_cue:
            cues += self._end_phase(last_cue)
            next_phase = ContactPhase if last_cue.kind == "onset" else FreePhase
            self._enter(next_phase(phase.signal, self._next_row))
        return cues

    def _end_phase(self, last_cue: Cue) -> list[Cue]:
        """Return the cue that ends a phase, after whatever the watchers make of it."""
        cues = []
        for watcher in self._watchers:
            cues += watcher.on_release(self._next_row, last_cue)
        return [*cues, last_cue]

    def _enter(self, phase: FreePhase | ContactPhase) -> None:
        self._phase = phase
        self._watchers = []
        if self.in_contact:
            has_baseline = not isinstance(phase, ContactWithoutBaseline)
            for make_watcher in self._watcher_factories:
                self._watchers.append(make_watcher(phase.signal, self._next_row, has_baseline))

    def _on_tick(self, now_ns: int) -> list[Cue]:
        phase = self._phase
        if phase is None:
            return self._start(now_ns)
        end = self._next_row
        phase.on_tick(end)
        evidence = {}
        if self._measure and self.in_contact and not isinstance(phase, ContactWithoutBaseline):
            evidence = self._measure(phase.signal.departures(end - 1, end)[0])
        return [Cue("reading", now_ns, now_ns, evidence=evidence)]

    def _start(self, now_ns: int) -> list[Cue]:
        """Take the first baseline from the rows so far, and enter the first phase."""
        setup = self._setup
        end = self._next_row
        first_rows = self._history.rows(0, end)
        baseline = AdaptiveBaseline(first_rows, self._traits, setup.settings.sensitivity)
        baseline.assume_noise(self._min_noise)
        signal = TrackedSignal(setup, self._traits, self._history, self._context, baseline)
        self.signal = signal

        if setup.starts_in_contact and self._traits.is_unloading:
            self._enter(ContactWithoutBaseline(signal, end))
            return []
        zero = self._assumed_zero
        min_load = tuning.INITIAL_LOAD_THRESHOLDS * baseline.threshold
        if zero is not None and length(baseline.value - zero) > min_load:
            baseline.reset(zero)
            contact = ContactPhase(signal, end, baseline_is_assumed=True)
            self._enter(contact)
            contact.on_tick(end)
            return []
        self._enter(FreePhase(signal, end))
        return [Cue("absent", now_ns, now_ns)] if setup.starts_in_contact else []
