"""Touch and slip on a taxel array, in any unit."""

from functools import partial

from contact_rig.samples import Floats, Samples
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.detectors.friction import Friction
from contact_rig_events.detectors.migration import Migration
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.baseline import Traits
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level, WatcherMaker


class TaxelDetector(Detector):
    """Touch is a departure from the baseline. Slip is found by ``Friction`` and ``Migration``."""

    kinds = ("tactile",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = Intake("normal", "shear_x", "shear_y")
        self._parts: tuple[Pad, Level] | None = None
        self._sliding = 0

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        if not len(times):
            return []
        pad, level = self._parts = self._parts or self._make(samples.grid, rows[0])
        cues = level.push(times, pad.extend(rows))
        cues.sort(key=lambda cue: (cue.detected_ns, cue.kind != "slip"))
        return [cue for cue in cues if self._is_news(cue)]

    def finish(self) -> list[Cue]:
        return self._parts[1].finish() if self._parts else []

    def _make(self, grid: tuple[int, int] | None, first: Floats) -> tuple[Pad, Level]:
        taxels = sum(name.startswith("normal.") for name in self._intake.names)
        pad = Pad(grid or (1, taxels), len(first) // taxels)
        counts = bool((first == first.round()).all() and first.any())
        traits = Traits(
            dwell_s=0.008, residual=0.1, settle_s=0.25, creep=0.002,  drift=1.0,
            taxels=taxels, grain=0.3 * len(first) ** 0.5 * counts, is_unloading=pad.is_unloading,
        )  # fmt: skip
        watch: list[WatcherMaker] = [partial(Friction, pad)] * pad.has_shear
        watch += [partial(Migration, pad)] * (taxels > 1)
        return pad, Level(self.setup, traits, pad.read, watch)

    def _is_news(self, cue: Cue) -> bool:
        """The pad slides while either watcher says so."""
        if cue.kind == "release":
            self._sliding = 0
        self._sliding += (cue.kind == "slip") - (cue.kind == "stick")
        return self._sliding == {"slip": 1, "stick": 0}.get(cue.kind, self._sliding)
