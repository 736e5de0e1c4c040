"""Contact anywhere on the arm, from its estimate of external joint torque.

The signal is the vector of external torques, in N m. The estimate carries friction and model errors
that grow with motion. So the arm's joints are read as a companion channel, and while they move, the
threshold rises and the baseline follows quickly.

`ArmDetector`, in `arm.py`, holds the methods with which a detector waits for its companion.
"""

import numpy as np

from contact_rig.samples import Floats, Samples, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.detectors.arm import ArmDetector, JointActivity, joints_companion
from contact_rig_events.signals.baseline import SensorTraits, make_context
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.pairing import NO_PATIENCE_NS, InterpolatedPairing, PairedRows
from contact_rig_events.tuning import arm as tuning


class TorqueDetector(ArmDetector):
    """Finds onsets, releases and tares in external torques, after waiting 20 ms for the joints."""

    kinds = ("external_torque",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """Return the arm's joints, if the rig has them."""
        return joints_companion(setup)

    def __init__(self, setup: Setup) -> None:
        floor_nm = setup.settings.min_torque_nm
        traits = SensorTraits(
            floor=floor_nm,
            remainder_share=tuning.TORQUE_REMAINDER_SHARE,
            friction_remainder=tuning.TORQUE_FRICTION_FLOORS * floor_nm,
            drift_thresholds_per_s=tuning.TORQUE_DRIFT_THRESHOLDS_PER_S,
        )
        patience_ns = NO_PATIENCE_NS
        delay_ns = 0
        if joints := self.companions(setup):
            patience_ns = setup.patience_ns
            delay_ns = tuning.ACTIVITY_SPAN_NS + setup.later_ns(joints[0])
        pairing = InterpolatedPairing(width=1, patience_ns=patience_ns)
        super().__init__(setup, "effort", pairing, traits, delay_ns)
        self._activity = JointActivity()
        self._moving_allowance_nm = tuning.TORQUE_MOVING_FLOORS * floor_nm

    def _companion_rows(self, samples: Samples) -> tuple[Times, Floats]:
        return self._activity.push(samples)

    def _detect(self, paired: PairedRows) -> list[Cue]:
        # An arm whose joints are not known is taken to be still.
        activity = np.nan_to_num(paired.companion[:, 0])
        context = make_context(
            allowance=self._moving_allowance_nm * activity,
            follow_gain=activity,
            raw_length=lengths(paired.rows),
        )
        return self._track(paired.times_ns, paired.rows, context)
