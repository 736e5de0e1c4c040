"""Touch and slip on a taxel array, in any unit."""

import math

import numpy as np

from contact_rig.samples import Samples
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.signals.baseline import Traits
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level


class TaxelDetector(Detector):
    """Watches every taxel, and the summed normal load."""

    kinds = ("tactile",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = Intake("normal", "shear_x", "shear_y")
        self._level: Level | None = None

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        if not len(times):
            return []
        taxels = sum(name.startswith("normal") for name in self._intake.names)
        if self._level is None:
            traits = Traits(
                dwell_s=0.008,
                residual=0.1,
                settle_s=0.25,
                creep=0.002,
                toe=0.02,
                drift=1,
                taxels=taxels,
            )
            self._level = Level(self.setup, traits)
        total = rows[:, :taxels].sum(axis=1) * math.sqrt(rows.shape[1] / taxels)
        return self._level.push(times, np.column_stack([rows, total]))
