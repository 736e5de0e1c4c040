"""Contact on the tool, from a wrench sensor.

Every sample takes two paths:

- `CompensatedWrench` removes the tool's own weight and inertia, and finds onsets and releases in
  the rest. An acceleration is known only once the poses after it have come. So with poses or joints
  this path runs 70 ms behind, and its cues count that in their time of detection.
- `StrikeFinder` finds impacts in the raw force, within milliseconds. It uses what the first path
  knew 70 ms earlier, and so never runs further ahead of it than that.

The cues of both paths are held back until they can be returned in the order of their detection.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from contact_rig.rig.channel import SATURATED_SHARE, Payload
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import from_s
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.arm import JointActivity, delayed, joints_companion
from contact_rig_events.detectors.strikes import StrikeFinder
from contact_rig_events.payload.compensation import CompensatedWrench
from contact_rig_events.payload.motion import MOTION_WIDTH, SensorMotion, pose_channel
from contact_rig_events.signals.intake import WrenchIntake
from contact_rig_events.signals.pairing import NO_PATIENCE_NS, InterpolatedPairing
from contact_rig_events.tuning import wrench as tuning


class WrenchDetector(Detector):
    """Finds onsets, releases, tares, strikes and lifts in a wrench."""

    role = "arm"
    kinds = ("wrench",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """Return the pose channel that carries the sensor, or else the arm's joints, or nothing."""
        pose = pose_channel(setup)
        return (pose,) if pose else joints_companion(setup)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._has_pose = pose_channel(setup) is not None
        self._motion: SensorMotion | JointActivity | None = None
        if self._has_pose:
            self._motion = SensorMotion(setup.channel.payload or Payload(0.0))
        elif self.companions(setup):
            self._motion = JointActivity(tuning.ACTIVITY_LEAD_NS)

        patience_ns = NO_PATIENCE_NS
        self._delay_samples = 0
        self._delay_ns = 0
        if self._motion:
            patience_ns = setup.patience_ns
            self._delay_samples = setup.count(tuning.COMPANION_WAIT_S)
            self._delay_ns = from_s(tuning.COMPANION_WAIT_S)

        self._intake = WrenchIntake()
        self._pairing = InterpolatedPairing(MOTION_WIDTH if self._has_pose else 1, patience_ns)
        self._compensated = CompensatedWrench(setup)
        self._strikes = StrikeFinder(setup, self._compensated, self._delay_samples)
        self._saturation = _SaturationLog(setup.channel.saturation)
        self._sample_count = 0
        self._unread_companions: list[Samples] = []
        self._unscanned_forces: deque[tuple[Times, Floats]] = deque()
        self._held_cues: list[Cue] = []

    def push(self, samples: Samples) -> list[Cue]:
        """Take the next wrenches, and return the cues that are now final."""
        times_ns, rows = self._intake.push(samples)
        if len(times_ns):
            self._pairing.add_rows(times_ns, rows)
            self._saturation.note(times_ns, rows)
            self._unscanned_forces.append((times_ns, rows[:, :3]))
            self._sample_count += len(times_ns)
        return self._advance()

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take the next poses or joints, and return the cues that are now final."""
        self._unread_companions.append(samples)
        if len(self._unread_companions) > tuning.MAX_COMPANION_BLOCKS:
            self._read_companions()
        return self._advance() if self._unscanned_forces else []

    def waiting_since(self) -> int | None:
        """Return the earliest ``detected_ns`` that anything held back, at any stage, could give."""
        waiting_ns = []
        if self._unscanned_forces:
            times_ns, _ = self._unscanned_forces[0]
            waiting_ns.append(int(times_ns[0]))
        if self._held_cues:
            waiting_ns.append(self._held_cues[0].detected_ns)
        intake_ns = self._intake.waiting_ns
        if intake_ns is not None:
            waiting_ns.append(intake_ns)
        unpaired_ns = self._pairing.waiting_ns
        if unpaired_ns is not None:
            waiting_ns.append(unpaired_ns + self._delay_ns)
        return min(waiting_ns, default=None)

    def finish(self) -> list[Cue]:
        """Return all cues that are held back, and those that the end of the data decides."""
        cues = self._advance(final=True)
        remaining = self._held_cues + self._compensated.finish()
        return cues + [self._saturation.mark(cue) for cue in remaining]

    def _advance(self, final: bool = False) -> list[Cue]:
        """Take both paths as far as they can go, and return the cues that are final."""
        # Compensating only once the strikes need it makes the blocks longer, and so cheaper.
        if final or self._sample_count > self._scannable_end():
            self._read_companions()
            self._compensate(final)
        self._scan_for_strikes()
        return self._take_final_cues()

    def _scannable_end(self) -> int:
        """Return the number of samples for which the first path has what the strikes need."""
        return self._compensated.history.end + self._delay_samples

    def _read_companions(self) -> None:
        if self._motion and self._unread_companions:
            self._pairing.add_companion(*self._motion.push(concatenate(self._unread_companions)))
            self._unread_companions.clear()

    def _compensate(self, final: bool) -> None:
        times_ns, wrench, companion, is_held = self._pairing.take_ready(final)
        if not len(times_ns):
            return
        if self._has_pose:
            cues = self._compensated.push_with_motion(times_ns, wrench, companion, is_held)
        else:
            activity = np.nan_to_num(companion[:, 0])
            cues = self._compensated.push_with_activity(times_ns, wrench, activity)
        self._hold(cues, self._delay_ns)

    def _scan_for_strikes(self) -> None:
        while self._unscanned_forces:
            room = self._scannable_end() - self._strikes.scanned_samples
            if not room:
                return
            times_ns, forces_n = self._unscanned_forces.popleft()
            if room < len(times_ns):
                self._unscanned_forces.appendleft((times_ns[room:], forces_n[room:]))
            for cue in self._strikes.push(times_ns[:room], forces_n[:room]):
                # Without a pose, a set-down looks like letting go, so the fingers speak first.
                is_certain = self._has_pose or cue.evidence.get("hard")
                self._hold([cue], 0 if is_certain else tuning.UNPOSED_STRIKE_WAIT_NS)

    def _hold(self, cues: list[Cue], delay_ns: int) -> None:
        """Hold back ``cues``, which count as detected ``delay_ns`` later than they say."""
        if cues:
            self._held_cues += delayed(cues, delay_ns)
            # Ties are broken by kind, so that the order does not depend on which path ran first.
            self._held_cues.sort(key=lambda cue: (cue.detected_ns, cue.kind == "reading", cue.kind))

    def _take_final_cues(self) -> list[Cue]:
        """Return the held cues that are final, because no later cue can be detected before them.

        A cue that lies far ahead of the samples is from before a clock jump, and is final too.
        """
        if not self._held_cues or not self._strikes.scanned_samples:
            return []
        decided_ns = self._strikes.last_scanned_ns
        unpaired_ns = self._pairing.waiting_ns
        if unpaired_ns is not None:
            decided_ns = min(decided_ns, unpaired_ns + self._delay_ns)
        final_cues = []
        while self._held_cues:
            ahead_ns = self._held_cues[0].detected_ns - decided_ns
            if 0 <= ahead_ns < tuning.MAX_CUE_WAIT_NS:
                break
            final_cues.append(self._saturation.mark(self._held_cues.pop(0)))
        return final_cues


class _SaturationLog:
    """Marks the release of a contact that clipped, because its ``peak`` is only a lower bound.

    Args:
        limits: The sensor's range: one number for all axes, or one for each. None if unknown.
    """

    def __init__(self, limits: tuple[float, ...] | None) -> None:
        self._limits = SATURATED_SHARE * np.abs(limits) if limits else None
        self._saturated_ns: deque[int] = deque(maxlen=tuning.MAX_SATURATED_SAMPLES)

    def note(self, times_ns: Times, rows: Floats) -> None:
        """Note the times of those among (N, 6) raw rows that reach a limit."""
        if self._limits is not None and len(self._limits) in (1, rows.shape[1]):
            is_saturated = (np.abs(rows) >= self._limits).any(axis=1)
            self._saturated_ns.extend(times_ns[is_saturated].tolist())

    def mark(self, cue: Cue) -> Cue:
        """Return ``cue``, with the evidence ``saturated`` if it ends a contact that clipped."""
        if cue.kind != "release":
            return cue
        clipped = False
        while self._saturated_ns and self._saturated_ns[0] <= cue.time_ns:
            self._saturated_ns.popleft()
            clipped = True
        return replace(cue, evidence={**cue.evidence, "saturated": 1.0}) if clipped else cue
