"""Onsets, releases and regrasps of one hand."""

from dataclasses import replace

from contact_rig.rig.sections import EventSettings
from contact_rig.units import MILLISECOND, from_s
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Role
from contact_rig_events.fusion.ledger import Draft, Ledger

SAME_NS = 150 * MILLISECOND


def near(draft: Draft | None, cue: Cue, within_ns: int = SAME_NS) -> bool:
    """Whether ``cue`` is close enough in time to be about ``draft``."""
    return draft is not None and abs(cue.time_ns - draft.time_ns) <= within_ns + cue.spread_ns


class Contacts:
    """A contact begins with the first channel to feel it, and ends with the last finger.

    While fingers touch, the arm's load is the held object's weight and no contact of its own.

    Attributes:
        fingers: The fingers that touch.
        arms: The arm channels that feel a contact which the fingers do not explain.
        onset, release: The latest of each.
    """

    def __init__(self, hand: str, roles: dict[str, Role], settings: EventSettings, ledger: Ledger):
        self._hand, self._roles, self._ledger = hand, roles, ledger
        self._regrasp_ns = from_s(settings.regrasp_s)
        self._grip = min(2, list(roles.values()).count("finger"))
        loaded = [name for name in roles if settings.initial_state == "contact"]
        self.fingers = {name for name in loaded if roles[name] == "finger"}
        self.arms = {name for name in loaded if roles[name] == "arm" and not self.fingers}
        self.onset: Draft | None = None
        self.release: Draft | None = None
        self._let_go: dict[str, Cue] = {}
        self._was_grasp = self.grasping
        self._grasp_ended_ns: int | None = None

    @property
    def grasping(self) -> bool:
        """Whether two fingers touch, or the only one that has a sensor."""
        return len(self.fingers) >= self._grip > 0

    def is_letting_go(self, time_ns: int) -> bool:
        """Whether a finger has let go at about that time."""
        return any(abs(cue.time_ns - time_ns) <= SAME_NS for cue in self._let_go.values())

    def begin(self, name: str, cue: Cue) -> None:
        """A channel has begun to feel contact."""
        finger = self._roles[name] == "finger"
        if self._is_past(cue):
            if self.onset and near(self.onset, cue):
                self._ledger.join(self.onset, name, cue, dates=False, finger=finger)
            return
        if not (self.fingers or self.arms) or (
            finger and not self.fingers and not near(self.onset, cue)
        ):
            self.onset = self._ledger.open("onset", self._hand, {name: cue}, [name] * finger)
            self._let_go = {}
        elif self.onset and (finger or near(self.onset, cue)):
            self._ledger.join(self.onset, name, cue, near(self.onset, cue), finger)
        if finger:
            self._add_finger(name, cue)
        elif not self.fingers:
            self.arms.add(name)

    def end(self, name: str, cue: Cue) -> bool:
        """A channel feels contact no more. Return whether that ends the hand's contact."""
        group = self.fingers if name in self.fingers else self.arms
        if name not in group:
            if self.release and near(self.release, cue):
                self._ledger.join(self.release, name, cue, False, self._roles[name] == "finger")
            return False
        group.remove(name)
        self._let_go[name] = cue
        return not group and self._released()

    def give_up(self, name: str) -> bool:
        """A channel has fallen silent. Return whether the others' word then ends the contact."""
        group = self.fingers if name in self.fingers else self.arms
        if name not in group or not (len(group) > 1 or self._let_go):
            return False
        group.remove(name)
        return not group and self._released()

    def _released(self) -> bool:
        fingers = [other for other in self._let_go if self._roles[other] == "finger"]
        last_ns = max(other.time_ns for other in self._let_go.values())
        cues = {n: c for n, c in self._let_go.items() if last_ns - c.time_ns <= SAME_NS}
        self.release = self._ledger.open("release", self._hand, cues, fingers)
        pushed = self._grip == 1 and self.onset and self.onset.timing - self.onset.fingers
        if self._was_grasp and not pushed:  # With one pad, what the arm feels too is a tap.
            self._grasp_ended_ns = self.release.time_ns
        self._was_grasp, self._let_go = False, {}
        self._close_onset(self.release.time_ns, cues)
        return True

    def forget(self, name: str) -> None:
        """A channel turns out not to be in the contact that the recording was said to begin in."""
        self.fingers.discard(name)
        self.arms.discard(name)

    def _is_past(self, cue: Cue) -> bool:
        """Whether a slow channel tells of a contact that has already been released."""
        if self.fingers or self.arms or self.release is None:
            return False
        return cue.time_ns < self.release.time_ns < cue.detected_ns + 4 * SAME_NS

    def _add_finger(self, name: str, cue: Cue) -> None:
        if not self.fingers and self.arms and near(self.onset, cue):
            self.arms.clear()
        self.fingers.add(name)
        self._let_go.pop(name, None)
        if (
            self.grasping
            and not self._was_grasp
            and self.onset
            and self._grasp_ended_ns is not None
        ):
            pause_ns = self.onset.time_ns - self._grasp_ended_ns
            if 0 <= pause_ns <= self._regrasp_ns:
                cues = {n: c for n, c in self.onset.cues.items() if n in self.onset.timing}
                cues = {n: replace(c, detected_ns=cue.detected_ns) for n, c in cues.items()}
                self._ledger.open("regrasp", self._hand, cues, self.fingers, pause_s=pause_ns / 1e9)
        self._was_grasp |= self.grasping

    def _close_onset(self, end_ns: int, released: dict[str, Cue]) -> None:
        """An onset learns its end, and how strong the contact became."""
        if self.onset and self.onset.end_ns is None:
            self.onset.end_ns = end_ns
            for name, cue in self.onset.cues.items():
                if name in released and released[name].strength > cue.strength:
                    self.onset.cues[name] = replace(cue, strength=released[name].strength)
            self._ledger.note(self.onset)
