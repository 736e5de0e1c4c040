"""The slips of one hand: one event, however many fingers feel it and however it stutters."""

from contact_rig_events.detector import Cue
from contact_rig_events.fusion.ledger import EventDraft, EventLedger
from contact_rig_events.tuning import fusion as tuning


class HandSlips:
    """A slip lasts while any finger slides. One that resumes after a short pause is the same slip.

    Attributes:
        latest: The slip that is going on, or else the last one.
    """

    def __init__(self, hand: str, ledger: EventLedger) -> None:
        self._hand = hand
        self._ledger = ledger
        self._sliding_fingers: set[str] = set()
        self.latest: EventDraft | None = None

    @property
    def is_sliding(self) -> bool:
        """Whether any finger slides."""
        return bool(self._sliding_fingers)

    def is_recent(self, time_ns: int) -> bool:
        """Return whether a slip is going on, or ended within a short pause of ``time_ns``."""
        if self.is_sliding:
            return True
        if self.latest is None or self.latest.end_ns is None:
            return False
        return abs(time_ns - self.latest.end_ns) <= tuning.SLIP_PAUSE_NS

    def begin(self, name: str, cue: Cue) -> None:
        """Take the cue with which the finger ``name`` begins to slide."""
        if self.latest and self._continues(self.latest, cue):
            may_date = abs(cue.time_ns - self.latest.time_ns) <= tuning.SLIP_PAUSE_NS
            self._ledger.join(self.latest, name, cue, may_date=may_date, is_finger=True)
        else:
            self.latest = self._ledger.open("slip", self._hand, {name: cue}, [name])
        self._sliding_fingers.add(name)

    def end(self, name: str, time_ns: int) -> None:
        """Note that the finger ``name`` has stopped sliding, or has lost the object."""
        if self._sliding_fingers == {name}:
            self.end_all(time_ns)
        else:
            self._sliding_fingers.discard(name)

    def end_all(self, time_ns: int) -> None:
        """End the slip that is going on, if there is one."""
        if self.latest and self._sliding_fingers:
            self._sliding_fingers.clear()
            self._ledger.set_end(self.latest, time_ns)

    def _continues(self, slip: EventDraft, cue: Cue) -> bool:
        """Return whether ``cue``, which a slow sensor may give late, belongs to the latest slip."""
        if self.is_recent(cue.time_ns) or self.is_recent(cue.detected_ns):
            return True
        return slip.end_ns is not None and cue.time_ns <= slip.end_ns <= cue.detected_ns
