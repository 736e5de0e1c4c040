"""Touch and slip on a taxel array, in any unit."""

from functools import partial

from contact_rig.samples import Floats, Samples
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.departure import Departure
from contact_rig_events.detectors.friction import Friction
from contact_rig_events.detectors.migration import Migration
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.grain import flicker, grain
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level, WatcherMaker
from contact_rig_events.signals.traits import Traits


class TaxelDetector(Detector):
    """Touch is a departure from the baseline. Slip is found by three watchers."""

    kinds = ("tactile",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = Intake("normal", "shear_x", "shear_y")
        self._parts: tuple[Pad, Level] | None = None
        self._sliding, self._blank = 0, False

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        if not len(times):
            return []
        pad, level = self._parts = self._parts or self._make(samples.grid, rows[0])
        cues: list[Cue] = []
        if self._blank and rows.any():
            first, self._blank = int(rows.any(axis=1).argmax()), False
            cues += level.push(times[:first], pad.extend(rows[:first]))
            level.assume_grain(flicker(rows[first]))
            times, rows = times[first:], rows[first:]
        cues += level.push(times, pad.extend(rows))
        cues.sort(key=lambda cue: (cue.detected_ns, cue.kind != "slip"))
        return [cue for cue in cues if self._is_news(cue)]

    def finish(self) -> list[Cue]:
        return list(filter(self._is_news, self._parts[1].finish())) if self._parts else []

    def _make(self, grid: tuple[int, int] | None, first: Floats) -> tuple[Pad, Level]:
        taxels = sum(name.startswith("normal.") for name in self._intake.names)
        pad = Pad(grid or (1, taxels), len(first) // taxels)
        traits = Traits(
            dwell_s=0.008, residual=0.1, settle_s=0.25, creep=0.002, drift=1.0,
            taxels=taxels, is_unloading=pad.is_unloading,
        )  # fmt: skip
        watch: list[WatcherMaker] = [partial(Friction, pad)] * pad.has_shear
        watch += [partial(Migration, pad), partial(Departure, pad)] * (taxels > 1)
        level, self._blank = Level(self.setup, traits, pad.read, watch), not first.any()
        level.assume_grain(grain(first))
        return pad, level

    def _is_news(self, cue: Cue) -> bool:
        """The pad slides while any watcher says so."""
        if cue.kind == "release":
            self._sliding = 0
        self._sliding += (cue.kind == "slip") - (cue.kind == "stick")
        return self._sliding == {"slip": 1, "stick": 0}.get(cue.kind, self._sliding)
