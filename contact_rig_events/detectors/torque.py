"""Contact anywhere on the arm, from its estimate of external joint torque."""

from contact_rig.samples import Samples
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.signals.baseline import Traits
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level


class TorqueDetector(Detector):
    """Watches the vector of external torques, in N m."""

    role = "arm"
    kinds = ("external_torque",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._intake = Intake("effort", present=True)
        self._level = Level(setup, Traits(floor=setup.settings.min_torque_nm, residual=0.3))

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        return self._level.push(times, rows) if len(times) else []
