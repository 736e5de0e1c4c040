"""What the detectors on the arm share.

An arm's own motion disturbs every signal that could show a contact on it. So each of these
detectors reads a companion channel that tells of the motion, and raises its threshold while the arm
moves. `JointActivity` measures that motion from the joints. `ArmDetector` pairs a channel with its
companion, so that a subclass only has to say what signal the two make.
"""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.signals.baseline import SensorTraits
from contact_rig_events.signals.intake import ColumnIntake, Decimator
from contact_rig_events.signals.pairing import CompanionPairing, PairedRows
from contact_rig_events.signals.tracker import ContactTracker
from contact_rig_events.tuning import arm as tuning


def joints_companion(setup: Setup) -> tuple[str, ...]:
    """Return the name of the channel that tells whether this hand's arm moves, or an empty tuple.

    That is the achieved joints, because commands may be published only now and then.
    """
    names = [setup.channel.of] if setup.channel.of else setup.beside("joints")
    return tuple(name for name in names[:1] if name not in setup.settings.ignore)


def delayed(cues: list[Cue], delay_ns: int) -> list[Cue]:
    """Return ``cues`` with a wait of ``delay_ns`` added to their time of detection."""
    return [replace(cue, detected_ns=cue.detected_ns + delay_ns) for cue in cues]


class JointActivity:
    """Measures how briskly an arm moves, from 0 when it is still to 1.

    The activity follows the speed of the fastest joint at once as it rises. After a move it fades,
    while the arm settles.

    Args:
        lead_ns: Each value is dated this long before the middle of the time that it covers.
    """

    def __init__(self, lead_ns: int = 0) -> None:
        self._backdating_ns = lead_ns + tuning.ACTIVITY_BIN_NS
        self._intake = ColumnIntake("position", only_present=True)
        self._decimator = Decimator(tuning.ACTIVITY_BIN_NS, overlap=2)
        self._activity = 0.0

    def push(self, samples: Samples) -> tuple[Times, Floats]:
        """Take the next samples of the joints, and return (N,) times and the (N, 1) activity."""
        times_ns, angles = self._intake.push(samples)
        if len(times_ns):
            times_ns, angles = self._decimator.push(times_ns, angles)
        if len(times_ns) < 3:
            return times_ns[:0], np.empty((0, 1))
        # Each speed is a central difference, so it spans two steps.
        spans_s = np.maximum(np.abs(times_ns[2:] - times_ns[:-2]), tuning.ACTIVITY_BIN_NS) / SECOND
        speeds = np.abs(angles[2:] - angles[:-2]).max(axis=1) / spans_s
        targets = np.minimum((speeds - tuning.PUSHED_RAD_S) / tuning.BRISK_RAD_S, 1.0)
        decays = np.exp(-spans_s / 2 / tuning.ACTIVITY_FADE_S)
        rows = []
        for target, decay in zip(targets.tolist(), decays.tolist(), strict=True):
            self._activity = max(target, self._activity * decay)
            rows.append([self._activity if self._activity > tuning.MIN_ACTIVITY else 0.0])
        return times_ns[2:] - self._backdating_ns, np.array(rows)


class ArmDetector(Detector):
    """A detector of contact anywhere on the arm, from one field of its joints and a companion.

    A subclass turns the companion's samples into rows in ``_companion_rows``. In ``_detect`` it
    makes a signal that is zero without contact from the paired rows, and gives that to ``_track``.

    Args:
        setup: The detector's setup.
        field: The field of its own channel that it reads, such as ``effort``.
        pairing: How that channel's rows are paired with the companion's.
        traits: How the signal behaves.
        delay_ns: How long a sample waits for the companion. The cues count it as time to detect.
    """

    role = "arm"

    def __init__(
        self,
        setup: Setup,
        field: str,
        pairing: CompanionPairing,
        traits: SensorTraits,
        delay_ns: int,
    ) -> None:
        super().__init__(setup)
        self._intake = ColumnIntake(field, only_present=True)
        self._pairing = pairing
        self._tracker = ContactTracker(setup, traits)
        self._delay_ns = delay_ns

    def push(self, samples: Samples) -> list[Cue]:
        """Take the channel's next samples, and return the cues of those that need not wait."""
        self._pairing.add_rows(*self._intake.push(samples))
        return self._detect_ready()

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take the companion's next samples, and return the cues of the rows that awaited them."""
        self._pairing.add_companion(*self._companion_rows(samples))
        return self._detect_ready()

    def waiting_since(self) -> int | None:
        """Return the earliest ``detected_ns`` that the rows which still wait could give."""
        waiting_ns = self._pairing.waiting_ns
        return None if waiting_ns is None else waiting_ns + self._delay_ns

    def finish(self) -> list[Cue]:
        """Return the cues of the rows that still wait, and those that the end decides."""
        return self._detect_ready(final=True) + self._tracker.finish()

    def _detect_ready(self, final: bool = False) -> list[Cue]:
        paired = self._pairing.take_ready(final)
        if not len(paired.times_ns):
            return []
        return delayed(self._detect(paired), self._delay_ns)

    def _track(self, times_ns: Times, signal: Floats, context: Floats) -> list[Cue]:
        """Return the cues in (N, D) rows of the signal, given their `make_context`."""
        if self._tracker.signal is None and self.setup.starts_in_contact:
            self._tracker.assume_zero(np.zeros(signal.shape[1]))
        return self._tracker.push(times_ns, signal, context)

    @abstractmethod
    def _companion_rows(self, samples: Samples) -> tuple[Times, Floats]:
        """Return the companion's samples as (N,) times and (N, K) rows."""

    @abstractmethod
    def _detect(self, paired: PairedRows) -> list[Cue]:
        """Return the cues in one or more paired rows."""
