"""Slips of one hand: one event, however many fingers feel it and however it stutters."""

from contact_rig.units import MILLISECOND
from contact_rig_events.cue import Cue
from contact_rig_events.fusion.ledger import Draft, Ledger

_PAUSE_NS = 250 * MILLISECOND


class Slips:
    """A slip lasts while any finger slides. One that resumes after a short pause is the same.

    Attributes:
        latest: The slip that is going on, or else the last one.
    """

    def __init__(self, hand: str, ledger: Ledger) -> None:
        self._hand, self._ledger = hand, ledger
        self._sliding: set[str] = set()

        self.latest: Draft | None = None

    @property
    def active(self) -> bool:
        """Whether a finger slides."""
        return bool(self._sliding)

    def is_recent(self, time_ns: int) -> bool:
        """Whether a slip goes on at ``time_ns``, or has only just ended."""
        end_ns = self.latest.end_ns if self.latest else None
        return self.active or (end_ns is not None and abs(time_ns - end_ns) <= _PAUSE_NS)

    def begin(self, name: str, cue: Cue) -> None:
        """A finger has begun to slide."""
        draft = self.latest
        if draft and (self._overlaps(cue) or self.is_recent(cue.detected_ns)):
            dates = abs(cue.time_ns - draft.time_ns) <= _PAUSE_NS
            self._ledger.join(draft, name, cue, dates, finger=True)
        else:
            self.latest = self._ledger.open("slip", self._hand, {name: cue}, [name])
        self._sliding.add(name)

    def end(self, name: str, time_ns: int) -> None:
        """A finger has stopped sliding, or has lost the object."""
        if name in self._sliding:
            self._sliding.remove(name)
            if not self._sliding:
                self._set_end(time_ns)

    def close(self, time_ns: int) -> None:
        """The object has gone."""
        if self._sliding:
            self._sliding.clear()
            self._set_end(time_ns)

    def _overlaps(self, cue: Cue) -> bool:
        """Whether ``cue``, which may come late, began before the last slip was over."""
        end_ns = self.latest.end_ns if self.latest else None
        return self.is_recent(cue.time_ns) or (
            end_ns is not None and cue.time_ns <= end_ns <= cue.detected_ns
        )

    def _set_end(self, time_ns: int) -> None:
        if self.latest:
            self.latest.end_ns = time_ns
            self._ledger.note(self.latest)
