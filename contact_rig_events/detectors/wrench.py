"""Contact on the tool, from a wrench sensor."""

from collections import deque
from dataclasses import replace

import numpy as np

from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import from_s
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.strikes import Strikes
from contact_rig_events.payload.compensation import Compensation
from contact_rig_events.payload.motion import WIDTH, Motion
from contact_rig_events.payload.pose import pose_channel
from contact_rig_events.signals.activity import Activity, motion_channel
from contact_rig_events.signals.clipping import Clipping
from contact_rig_events.signals.paired import UNGUIDED, Paired
from contact_rig_events.signals.wrench_intake import WrenchIntake

_POSE_WAIT_S = 0.07
_FORESIGHT_S = 0.045  # Inertia is felt before the joints have gathered speed.
_UNPOSED_WAIT_S = 0.12


class WrenchDetector(Detector):
    """Two paths: the level of the compensated wrench, and strikes in the raw force.

    An acceleration is known only once the poses after it have come. With poses or joints, the level
    therefore runs 70 ms behind, and its cues count that in their time of detection. Without a
    pose, a set-down looks like letting go, so it waits until the fingers can have told of that.
    """

    role = "arm"
    kinds = ("wrench",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        pose = pose_channel(setup)
        return (pose,) if pose else motion_channel(setup)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        pose, guides = pose_channel(setup), self.companions(setup)
        self._motion = Motion(setup.channel.payload or Payload(0.0)) if pose else None
        self._activity = Activity(-from_s(_FORESIGHT_S)) if guides and not pose else None
        self._paired = Paired(WIDTH if pose else 1, setup.patience_ns if guides else UNGUIDED)
        self._delay = setup.count(_POSE_WAIT_S) if guides else 0
        self._delay_ns = from_s(_POSE_WAIT_S) if guides else 0
        self._intake, self._compensation = WrenchIntake(), Compensation(setup)
        self._strikes = Strikes(setup, self._compensation, self._delay)
        self._clipping = Clipping(setup.channel.saturation)
        self._guides: list[Samples] = []
        self._forces: deque[tuple[Times, Floats]] = deque()
        self._count = 0
        self._pending: list[Cue] = []

    def push(self, samples: Samples) -> list[Cue]:
        times, rows = self._intake(samples)
        if len(times):
            self._paired.lead(times, rows)
            self._clipping.note(times, rows)
            self._forces.append((times, rows[:, :3]))
            self._count += len(times)
        return self._advance()

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        self._guides.append(samples)
        if len(self._guides) > 100:
            self._digest()
        return self._advance() if self._forces else []

    def waiting_since(self) -> int | None:
        waiting = [int(self._forces[0][0][0])] if self._forces else []
        waiting += [cue.detected_ns for cue in self._pending[:1]]
        if self._intake.waiting_ns is not None:
            waiting.append(self._intake.waiting_ns)
        if self._paired.waiting_ns is not None:
            waiting.append(self._paired.waiting_ns + self._delay_ns)
        return min(waiting, default=None)

    def finish(self) -> list[Cue]:
        cues = self._advance(final=True)
        return cues + list(map(self._clipping.mark, self._pending + self._compensation.finish()))

    def _advance(self, final: bool = False) -> list[Cue]:
        """Compensate only when the strikes need it, which makes the blocks longer and cheaper."""
        if final or self._count > self._compensation.past.end + self._delay:
            self._digest()
            self._compensate(*self._paired.take(final))
        while self._forces and (
            room := self._compensation.past.end + self._delay - self._strikes.done
        ):
            times, forces = self._forces.popleft()
            if room < len(times):
                self._forces.appendleft((times[room:], forces[room:]))
            for cue in self._strikes.scan(times[:room], forces[:room]):
                sure = self._motion or cue.evidence.get("hard")
                self._hold([cue], 0 if sure else from_s(_UNPOSED_WAIT_S))
        return self._due()

    def _hold(self, cues: list[Cue], wait_ns: int) -> None:
        if cues:
            self._pending += [replace(cue, detected_ns=cue.detected_ns + wait_ns) for cue in cues]
            self._pending.sort(key=lambda cue: (cue.detected_ns, cue.kind == "reading", cue.kind))

    def _digest(self) -> None:
        guide = self._motion or self._activity
        if guide and self._guides:
            self._paired.guide(*guide(concatenate(self._guides)))
            self._guides.clear()

    def _compensate(self, times: Times, rows: Floats, guide: Floats, held: Floats) -> None:
        if not len(times):
            return
        if self._motion:
            cues = self._compensation.with_motion(times, rows, guide, held)
        else:
            cues = self._compensation.with_activity(times, rows, np.nan_to_num(guide[:, 0]))
        self._hold(cues, self._delay_ns)

    def _due(self) -> list[Cue]:
        """The cues that none still to come can precede, or that are from before a clock jump."""
        if not self._pending or not self._strikes.done:
            return []
        now_ns, due = self._strikes.time(self._strikes.done - 1), []
        if self._paired.waiting_ns is not None:
            now_ns = min(now_ns, self._paired.waiting_ns + self._delay_ns)
        while self._pending and not 0 <= self._pending[0].detected_ns - now_ns < from_s(0.5):
            due.append(self._clipping.mark(self._pending.pop(0)))
        return due
