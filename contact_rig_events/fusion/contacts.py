"""The onsets, releases and regrasps of one hand.

A contact begins with the first channel that feels it, and ends when the last finger lets go. While
fingers touch, load on the arm is the held object's weight and no contact of its own. With no finger
touching, the contact is the arm's, and ends when the last arm channel is free.
"""

from dataclasses import replace

from contact_rig.rig.sections import EventSettings
from contact_rig.units import SECOND, from_s
from contact_rig_events.detector import Cue, Role
from contact_rig_events.fusion.ledger import EventDraft, EventLedger
from contact_rig_events.tuning import fusion as tuning


class HandContacts:
    """Keeps track of which channels of one hand are in contact, and proposes the events.

    Args:
        hand: The hand's name.
        roles: The role of each of its channels.
        settings: The rig file's ``events`` section.
        ledger: Where events are proposed.

    Attributes:
        fingers: The finger channels that touch.
        arms: The arm channels that feel a contact which the fingers do not explain.
        onset: The latest onset.
        release: The latest release.
    """

    def __init__(
        self, hand: str, roles: dict[str, Role], settings: EventSettings, ledger: EventLedger
    ) -> None:
        self._hand = hand
        self._roles = roles
        self._ledger = ledger
        self._regrasp_ns = from_s(settings.regrasp_s)
        all_fingers = {name for name, role in roles.items() if role == "finger"}
        self._fingers_for_grasp = min(tuning.GRASP_FINGERS, len(all_fingers))
        self.fingers: set[str] = set()
        self.arms: set[str] = set()
        if settings.initial_state == "contact":
            self.fingers = all_fingers
            if not all_fingers:
                self.arms = {name for name, role in roles.items() if role == "arm"}
        self.onset: EventDraft | None = None
        self.release: EventDraft | None = None
        # The cues of the channels that have already left the present contact.
        self._release_cues: dict[str, Cue] = {}
        self._contact_was_grasp = self.is_grasping
        self._last_grasp_end_ns: int | None = None

    @property
    def is_touching(self) -> bool:
        """Whether any channel is in contact."""
        return bool(self.fingers or self.arms)

    @property
    def is_grasping(self) -> bool:
        """Whether two fingers touch, or the only one that has a sensor."""
        return len(self.fingers) >= self._fingers_for_grasp > 0

    def is_letting_go(self, time_ns: int) -> bool:
        """Return whether a channel has left the present contact at about ``time_ns``."""
        return any(
            abs(cue.time_ns - time_ns) <= tuning.SAME_EVENT_NS
            for cue in self._release_cues.values()
        )

    def begin(self, name: str, cue: Cue) -> None:
        """Take the cue with which the channel ``name`` begins to feel contact."""
        is_finger = self._roles[name] == "finger"
        near_onset = self.onset is not None and self.onset.is_near(cue)
        if self._is_already_released(cue):
            if self.onset and near_onset:
                self._ledger.join(self.onset, name, cue, may_date=False, is_finger=is_finger)
            return
        is_first_finger = is_finger and not self.fingers
        if not self.is_touching or (is_first_finger and not near_onset):
            fingers = [name] if is_finger else []
            self.onset = self._ledger.open("onset", self._hand, {name: cue}, fingers)
            self._release_cues = {}
        elif self.onset and (is_finger or near_onset):
            self._ledger.join(self.onset, name, cue, may_date=near_onset, is_finger=is_finger)
        if is_finger:
            self._add_finger(name, cue)
        elif not self.fingers:
            self.arms.add(name)

    def end(self, name: str, cue: Cue) -> EventDraft | None:
        """Take the cue with which the channel ``name`` feels contact no more.

        Returns:
            The release, if this ends the hand's contact.
        """
        touching = self.fingers if name in self.fingers else self.arms
        if name not in touching:
            if self.release and self.release.is_near(cue):
                is_finger = self._roles[name] == "finger"
                self._ledger.join(self.release, name, cue, may_date=False, is_finger=is_finger)
            return None
        touching.remove(name)
        self._release_cues[name] = cue
        return None if touching else self._propose_release()

    def drop_silent(self, name: str) -> EventDraft | None:
        """Take a channel that has fallen silent out of the contact, if another can end it.

        Returns:
            The release, if all other channels have already let go.
        """
        touching = self.fingers if name in self.fingers else self.arms
        has_other_witness = len(touching) > 1 or bool(self._release_cues)
        if name not in touching or not has_other_witness:
            return None
        touching.remove(name)
        return None if touching else self._propose_release()

    def drop_absent(self, name: str) -> None:
        """Take out a channel that is free, though the recording was said to start in contact."""
        self.fingers.discard(name)
        self.arms.discard(name)

    def _is_already_released(self, cue: Cue) -> bool:
        """Return whether ``cue`` is a slow channel's onset of a contact that is already over."""
        if self.is_touching or self.release is None:
            return False
        return cue.time_ns < self.release.time_ns < cue.detected_ns + tuning.PAST_RELEASE_NS

    def _add_finger(self, name: str, cue: Cue) -> None:
        if not self.fingers and self.arms and self.onset and self.onset.is_near(cue):
            # What the arm felt a moment earlier was this finger's touch.
            self.arms.clear()
        self.fingers.add(name)
        self._release_cues.pop(name, None)
        if self.is_grasping and not self._contact_was_grasp:
            self._contact_was_grasp = True
            self._propose_regrasp(cue.detected_ns)

    def _propose_regrasp(self, detected_ns: int) -> None:
        """Propose a regrasp, if the grasp that has just closed began soon after the last one."""
        if self.onset is None or self._last_grasp_end_ns is None:
            return
        pause_ns = self.onset.time_ns - self._last_grasp_end_ns
        if 0 <= pause_ns <= self._regrasp_ns:
            cues = {
                name: replace(cue, detected_ns=detected_ns)
                for name, cue in self.onset.cues.items()
                if name in self.onset.dating_channels
            }
            self._ledger.open("regrasp", self._hand, cues, self.fingers, pause_s=pause_ns / SECOND)

    def _propose_release(self) -> EventDraft:
        """End the contact. The channels that let go last, at about one time, date the release."""
        fingers = [name for name in self._release_cues if self._roles[name] == "finger"]
        last_ns = max(cue.time_ns for cue in self._release_cues.values())
        last_cues = {
            name: cue
            for name, cue in self._release_cues.items()
            if last_ns - cue.time_ns <= tuning.SAME_EVENT_NS
        }
        self.release = self._ledger.open("release", self._hand, last_cues, fingers)
        if self._contact_was_grasp and not self._was_tap():
            self._last_grasp_end_ns = self.release.time_ns
        self._contact_was_grasp = False
        self._release_cues = {}
        self._close_onset(self.release.time_ns, last_cues)
        return self.release

    def _was_tap(self) -> bool:
        """Return whether the arm felt the onset of a hand's only pad, as it would not a grasp."""
        if self._fingers_for_grasp != 1 or self.onset is None:
            return False
        return bool(self.onset.dating_channels - self.onset.fingers)

    def _close_onset(self, end_ns: int, release_cues: dict[str, Cue]) -> None:
        """Give the onset its end, and the strength that the contact reached on each channel."""
        if self.onset is None or self.onset.end_ns is not None:
            return
        for name, cue in self.onset.cues.items():
            if name in release_cues and release_cues[name].strength > cue.strength:
                self.onset.cues[name] = replace(cue, strength=release_cues[name].strength)
        self._ledger.set_end(self.onset, end_ns)
