"""Contact anywhere on the arm, from its estimate of external joint torque."""

import numpy as np

from contact_rig.samples import Floats, Samples, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.detectors.arm import ArmDetector
from contact_rig_events.signals.activity import REACH_NS, Activity, motion_channel
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.paired import UNGUIDED, Paired
from contact_rig_events.signals.traits import Traits

_MOVING_FLOORS = 5.0


class TorqueDetector(ArmDetector):
    """Watches the vector of external torques, in N m.

    The estimate carries friction and model errors that grow with motion. While the joints move,
    the threshold rises by up to five floors and the baseline follows quickly. Waiting to see
    whether they move takes 20 ms, which the cues count in their time of detection.
    """

    kinds = ("external_torque",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        return motion_channel(setup)

    def __init__(self, setup: Setup) -> None:
        guides, floor = self.companions(setup), setup.settings.min_torque_nm
        self._activity, self._slack = Activity(0), _MOVING_FLOORS * floor
        super().__init__(
            setup,
            "effort",
            Paired(1, setup.patience_ns if guides else UNGUIDED),
            Traits(floor=floor, residual=0.3, stiction=3 * floor, drift=1.0),
            sum(REACH_NS + setup.later_ns(name) for name in guides),
        )

    def _guide(self, samples: Samples) -> tuple[Times, Floats]:
        return self._activity(samples)

    def _judge(self, times: Times, rows: Floats, guide: Floats) -> list[Cue]:
        if self.setup.starts_in_contact and self._level.track is None:
            self._level.assume_origin(np.zeros(rows.shape[1]))
        activity = np.nan_to_num(guide[:, 0])
        aside = np.column_stack([self._slack * activity, activity, lengths(rows)])
        return self._level.push(times, rows, aside)
