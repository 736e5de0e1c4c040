"""What the detectors of contact anywhere on the arm share."""

from abc import abstractmethod
from dataclasses import replace

from contact_rig.samples import Floats, Samples, Times
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.signals.held import HeldCommand
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.level import Level
from contact_rig_events.signals.paired import Paired
from contact_rig_events.signals.traits import Traits


class ArmDetector(Detector):
    """The level of one ``field``, beside a second channel for which it waits ``delay_ns``."""

    role = "arm"

    def __init__(
        self, setup: Setup, field: str, paired: Paired | HeldCommand, traits: Traits, delay_ns: int
    ) -> None:
        super().__init__(setup)
        self._intake = Intake(field, present=True)
        self._paired, self._level, self._delay_ns = paired, Level(setup, traits), delay_ns

    def push(self, samples: Samples) -> list[Cue]:
        self._paired.lead(*self._intake(samples))
        return self._advance()

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        self._paired.guide(*self._guide(samples))
        return self._advance()

    def waiting_since(self) -> int | None:
        waiting_ns = self._paired.waiting_ns
        return None if waiting_ns is None else waiting_ns + self._delay_ns

    def finish(self) -> list[Cue]:
        return self._advance(final=True) + self._level.finish()

    def _advance(self, final: bool = False) -> list[Cue]:
        times, rows, guide, _ = self._paired.take(final)
        cues = self._judge(times, rows, guide) if len(times) else []
        return [replace(cue, detected_ns=cue.detected_ns + self._delay_ns) for cue in cues]

    @abstractmethod
    def _guide(self, samples: Samples) -> tuple[Times, Floats]:
        """The second channel's samples as (N,) times and (N, K) rows."""

    @abstractmethod
    def _judge(self, times: Times, rows: Floats, guide: Floats) -> list[Cue]:
        """The cues in some rows, given the second channel's rows at the same times."""
