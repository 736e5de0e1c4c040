"""Onsets and releases on a moving tool, in the part of the wrench that the tool does not explain.

With poses, the `ToolModel`'s prediction is subtracted from the wrench, and the threshold rises by
how far that prediction may be off. With joints alone, nothing is subtracted, and the threshold
rises with their activity.

The model learns only at the tracker's ticks. So each block is cut at the ticks, and every part is
compensated with the model as it then stands, whatever the size of the block.
"""

import numpy as np

from contact_rig.samples import Floats, Mask, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.payload.model import WRENCH_SCALE, WRENCH_WIDTH, ToolModel
from contact_rig_events.payload.motion import GRAVITY, MOTION_WIDTH, UNCERTAINTY, VELOCITY
from contact_rig_events.signals.baseline import ALLOWANCE, SensorTraits, make_context
from contact_rig_events.signals.history import SignalHistory
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.tracker import ContactTracker
from contact_rig_events.tuning import payload as tuning

# The columns of `CompensatedWrench.history`.
LOAD = slice(0, 3)
MOTION = slice(3, 3 + MOTION_WIDTH)


class CompensatedWrench:
    """Finds contact in a wrench, given the tool's motion or only the arm's activity.

    Attributes:
        model: The model of the tool.
        history: Per sample, the ``LOAD``, which is the force on the tool from outside in newtons,
            and the ``MOTION`` row, which is zeros where it is unknown.
        contact_flags: Per sample, 1 if the tool was in contact as that sample's tick began.
    """

    def __init__(self, setup: Setup) -> None:
        kept_samples = setup.count(*tuning.HISTORY)
        self.model = ToolModel(setup.channel.payload)
        self.history = SignalHistory(kept_samples)
        self.contact_flags = SignalHistory(kept_samples)
        self._setup = setup
        self._tracker = ContactTracker(setup, SensorTraits(floor=setup.settings.min_force_n))
        # Per sample, the scaled wrench as it was measured, and then the motion row.
        self._measured = SignalHistory(kept_samples)
        self._free_ticks = 0
        self._resting_force_n: Floats | None = None

    def push_with_motion(
        self, times_ns: Times, wrench: Floats, motion: Floats, is_held: Mask
    ) -> list[Cue]:
        """Take the next wrenches of a tool whose poses are known, and return the cues they decide.

        Args:
            times_ns: (N,) the times of the samples.
            wrench: (N, 6) forces in N and torques in N m.
            motion: N motion rows, which are NaN before the first pose. They may be changed.
            is_held: (N,) true where the poses have paused, so that the motion row is an old one.
        """
        if is_held.any():
            is_lost = is_held & (lengths(motion[:, VELOCITY]) > tuning.MOVING_M_S)
            motion[is_lost, UNCERTAINTY] += tuning.UNKNOWN_ACCELERATION_M_S2
        scaled = wrench * WRENCH_SCALE
        zeros = np.zeros(len(times_ns))
        context = make_context(allowance=zeros, follow_gain=zeros, raw_length=lengths(scaled))
        return self._push(times_ns, scaled, context, motion)

    def push_with_activity(self, times_ns: Times, wrench: Floats, activity: Floats) -> list[Cue]:
        """Take the next wrenches of a tool with no poses, and return the cues that they decide.

        Args:
            times_ns: (N,) the times of the samples.
            wrench: (N, 6) forces in N and torques in N m.
            activity: (N,) how briskly the arm moves, from 0 to 1. It is 0 where that is unknown.
        """
        scaled = wrench * WRENCH_SCALE
        mass_kg = max(self.model.mass_kg, tuning.USUAL_MASS_KG)
        allowance_n = activity * tuning.UNKNOWN_ACCELERATION_M_S2 * mass_kg
        context = make_context(allowance_n, follow_gain=activity, raw_length=lengths(scaled))
        return self._push(times_ns, scaled, context, motion=None)

    def finish(self) -> list[Cue]:
        """Return the cues that the end of the data decides."""
        return self._tracker.finish()

    def _push(
        self, times_ns: Times, scaled: Floats, context: Floats, motion: Floats | None
    ) -> list[Cue]:
        """Give the tracker the block, tick by tick, and add it to the histories."""
        count = len(times_ns)
        tracker = self._tracker
        load_n = np.zeros((count, 3))
        contact_flags = np.zeros((count, 1))
        finite_motion = np.zeros((count, MOTION_WIDTH)) if motion is None else np.nan_to_num(motion)
        self._measured.add(times_ns, np.hstack([scaled, finite_motion]))
        cues = []
        start = 0
        while start < count:
            tick_end = start + tracker.samples_until_tick
            part = slice(start, tick_end)
            rows = scaled[part]
            if motion is not None:
                rows = self._subtract_tool(rows, motion[part], context[part])
            if self._resting_force_n is not None:
                load_n[part] = rows[:, :3] - self._resting_force_n
            elif self._setup.starts_in_contact:
                tracker.assume_zero(self._free_reading(finite_motion[part][-1]))
            if self._free_ticks == 0:
                contact_flags[part] = 1.0
            cues += tracker.push(times_ns[part], rows, context[part])
            if tick_end <= count and tracker.signal:
                baseline = tracker.signal.baseline.value
                self._resting_force_n = baseline[:3]
                self._free_ticks = 0 if tracker.in_contact else self._free_ticks + 1
                if motion is not None and self._free_ticks >= tuning.FREE_TICKS_TO_LEARN:
                    self._learn(self.history.end + tick_end, baseline)
            start = tick_end
        self.history.add(times_ns, np.hstack([load_n, finite_motion]))
        self.contact_flags.add(times_ns, contact_flags)
        return cues

    def _subtract_tool(self, scaled: Floats, motion: Floats, context: Floats) -> Floats:
        """Return the wrench less the prediction, and write its possible error into ``context``."""
        before_poses = int(np.isnan(motion[:, 0]).sum())
        if before_poses == len(motion):
            return scaled
        predicted, error_n = self.model.predict(motion[before_poses:])
        context[before_poses:, ALLOWANCE] = error_n
        return np.concatenate([scaled[:before_poses], scaled[before_poses:] - predicted])

    def _learn(self, end: int, baseline: Floats) -> None:
        """Teach the model the tick before the one that ends at ``end``, if it had poses."""
        tick = self._tracker.tick_samples
        rows = self._measured.rows(end - 2 * tick, end - tick)
        scaled = rows[:, :WRENCH_WIDTH]
        motion = rows[:, WRENCH_WIDTH:]
        if motion[0, GRAVITY].any():
            self.model.learn(motion, scaled - baseline)

    def _free_reading(self, motion: Floats) -> Floats:
        """Return the scaled wrench of the untouched tool at one motion row; 0 with no bias."""
        payload = self._setup.channel.payload
        if payload is None or payload.bias is None:
            return np.zeros(WRENCH_WIDTH)
        return np.asarray(np.array(payload.bias) * WRENCH_SCALE + self.model.weight(motion))
