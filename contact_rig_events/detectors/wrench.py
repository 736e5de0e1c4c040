"""Contact on the tool, from a wrench sensor."""

from contact_rig.samples import Samples
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.signals.baseline import Traits
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level


class WrenchDetector(Detector):
    """Watches the vector of forces, in N."""

    role = "arm"
    kinds = ("wrench",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = Intake("force")
        self._level = Level(setup, Traits(floor=setup.settings.min_force_n))

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        return self._level.push(times, rows) if len(times) else []
