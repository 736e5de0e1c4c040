"""The fusion of one hand's cues, and the contact state that follows from them.

`HandFusion` passes onsets and releases to `HandContacts`, and slips to `HandSlips`. It handles two
things itself. A strike on a held object is a *set-down*: an onset with the evidence
``environment``, which a lift ends. And a click, or any cue of a supporting channel, joins the event
that is near it.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import encode, header
from contact_rig.rig.sections import EventSettings
from contact_rig_events.detector import Cue, Role
from contact_rig_events.fusion.contacts import HandContacts
from contact_rig_events.fusion.ledger import EventDraft, EventLedger
from contact_rig_events.fusion.slips import HandSlips
from contact_rig_events.tuning import fusion as tuning

StateName = Literal["free", "touching", "grasped", "slipping"]


@dataclass(frozen=True)
class FingerState:
    """What one tactile channel feels.

    Attributes:
        name: The channel.
        touching: Whether it is in contact.
        load: Normal load above the baseline, in the sensor's unit; NaN while that is unknown.
        centre: Centre of pressure, from -1 to 1 across columns and rows; NaN without contact.
    """

    name: str
    touching: bool = False
    load: float = math.nan
    centre: tuple[float, float] = (math.nan, math.nan)


@dataclass(frozen=True)
class ContactState:
    """What a hand is doing.

    Attributes:
        time_ns: When this was known.
        hand: The hand's name.
        state: ``free``, ``touching``, ``grasped`` or ``slipping``.
        fingers: The state of each of its tactile channels.
    """

    time_ns: int
    hand: str
    state: StateName
    fingers: tuple[FingerState, ...] = ()

    def encode(self) -> bytes:
        """Return the state as a serialised ``ContactState`` message."""
        return encode(
            topics.CONTACT_STATE.msgtype,
            header=header(self.time_ns),
            time_ns=self.time_ns,
            hand=self.hand,
            state=self.state,
            fingers=[finger.name for finger in self.fingers],
            touching=np.array([finger.touching for finger in self.fingers], np.bool_),
            load=np.array([finger.load for finger in self.fingers], np.float64),
            centre_x=np.array([finger.centre[0] for finger in self.fingers], np.float64),
            centre_y=np.array([finger.centre[1] for finger in self.fingers], np.float64),
        )


class HandFusion:
    """Turns the cues of one hand's channels into events and contact states.

    Args:
        hand: The hand's name.
        roles: The role of each of its channels.
        settings: The rig file's ``events`` section.
        ledger: Where events are proposed.
        report_state: Called with the hand's state, periodically and at each change.
    """

    def __init__(
        self,
        hand: str,
        roles: dict[str, Role],
        settings: EventSettings,
        ledger: EventLedger,
        report_state: Callable[[ContactState], None],
    ) -> None:
        self._hand = hand
        self._roles = roles
        self._ledger = ledger
        self._report_state = report_state
        self._contacts = HandContacts(hand, roles, settings, ledger)
        self._slips = HandSlips(hand, ledger)
        self._set_down: EventDraft | None = None
        # The arm channels whose contact rests on a strike alone, so that a lift ends it.
        self._struck_channels: set[str] = set()
        self._support_cues: deque[tuple[str, Cue]] = deque(maxlen=tuning.KEPT_SUPPORT_CUES)
        self._readings: dict[str, Cue] = {}
        self._reported_state: StateName | None = None
        self._reported_ns = 0

    def push(self, name: str, cue: Cue) -> None:
        """Take the next cue of the hand, which is from the channel ``name``."""
        if cue.kind == "reading":
            self._on_reading(name, cue)
        else:
            self._route(name, cue)
            self._join_support_cues()
        self._report_if_due(cue.detected_ns)

    def _on_reading(self, name: str, cue: Cue) -> None:
        """Keep a reading, and give up the channels whose own readings have stopped."""
        self._readings[name] = cue
        for other, last_reading in self._readings.items():
            if cue.time_ns - last_reading.time_ns > tuning.SILENT_CHANNEL_NS:
                self._slips.end(other, last_reading.time_ns)
                if release := self._contacts.drop_silent(other):
                    self._on_object_released(release.time_ns)

    def _route(self, name: str, cue: Cue) -> None:
        if self._roles[name] == "support" or cue.kind == "click":
            self._support_cues.append((name, cue))
        elif cue.kind == "onset":
            self._on_onset(name, cue)
        elif cue.kind == "release":
            self._on_release(name, cue)
        elif cue.kind == "absent":
            self._contacts.drop_absent(name)
        elif cue.kind == "slip":
            self._on_slip(name, cue)
        elif cue.kind == "stick":
            self._slips.end(name, cue.time_ns)
        elif cue.kind == "strike":
            self._on_strike(name, cue)
        elif cue.kind == "lift":
            self._on_lift(name, cue)

    def _on_onset(self, name: str, cue: Cue) -> None:
        # An onset confirms a strike's contact, which from now on only a release ends.
        if self._roles[name] == "finger":
            self._struck_channels.clear()
        else:
            self._struck_channels.discard(name)
        self._contacts.begin(name, cue)

    def _on_release(self, name: str, cue: Cue) -> None:
        self._slips.end(name, cue.time_ns)
        if release := self._contacts.end(name, cue):
            self._on_object_released(release.time_ns)

    def _on_object_released(self, time_ns: int) -> None:
        self._slips.end_all(time_ns)
        self._end_set_down(time_ns)

    def _on_slip(self, name: str, cue: Cue) -> None:
        if name not in self._contacts.fingers:
            return
        # After a set-down, an easing grip is letting go. The landing itself shifts the load too.
        if self._set_down and (cue.evidence.get("easing") or self._set_down.is_near(cue, 0)):
            return
        self._slips.begin(name, cue)

    def _on_strike(self, name: str, cue: Cue) -> None:
        """Take a strike as an empty hand's contact, as part of a grasp, or as a set-down."""
        contacts = self._contacts
        if not contacts.fingers:
            near_release = contacts.release is not None and contacts.release.is_near(cue)
            if cue.evidence.get("hard") and not contacts.arms and not near_release:
                self._struck_channels.add(name)
                contacts.begin(name, cue)
            return
        if contacts.onset and contacts.onset.is_near(cue):
            may_date = contacts.onset.is_near(cue, tuning.SHARP_CUE_NS)
            self._ledger.join(contacts.onset, name, cue, may_date=may_date)
            return
        made_by_grip = self._slips.is_recent(cue.time_ns) or contacts.is_letting_go(cue.time_ns)
        if self._set_down is None and not made_by_grip:
            self._set_down = self._ledger.open(
                "onset", self._hand, {name: cue}, contacts.fingers, environment=1.0
            )

    def _on_lift(self, name: str, cue: Cue) -> None:
        if name in self._struck_channels:
            self._struck_channels.remove(name)
            self._contacts.end(name, cue)
        elif self._set_down and name in self._set_down.cues:
            fingers = self._contacts.fingers
            self._ledger.open("release", self._hand, {name: cue}, fingers, environment=1.0)
            self._end_set_down(cue.time_ns)

    def _end_set_down(self, time_ns: int) -> None:
        if self._set_down:
            self._ledger.set_end(self._set_down, time_ns)
            self._set_down = None

    def _join_support_cues(self) -> None:
        """Add each recent supporting cue to the events that it is near."""
        for name, cue in self._support_cues:
            if cue.kind == "release":
                drafts = [self._contacts.release]
            elif cue.kind == "slip":
                drafts = [self._slips.latest]
            else:
                drafts = [self._contacts.onset, self._set_down]
            for draft in drafts:
                if draft and draft.is_near(cue, tuning.SHARP_CUE_NS):
                    self._ledger.join(draft, name, cue, may_date=False)

    def _report_if_due(self, now_ns: int) -> None:
        """Report the state if it has changed, or if a new period has begun."""
        state = self._state_name()
        if self._reported_ns - tuning.STATE_MAX_STEP_BACK_NS < now_ns < self._reported_ns:
            now_ns = self._reported_ns
        period_ns = tuning.STATE_PERIOD_NS
        if state == self._reported_state and now_ns // period_ns == self._reported_ns // period_ns:
            return
        self._reported_state = state
        self._reported_ns = now_ns
        fingers = [name for name, role in self._roles.items() if role == "finger"]
        finger_states = tuple(self._finger_state(name) for name in fingers)
        self._report_state(ContactState(now_ns, self._hand, state, finger_states))

    def _state_name(self) -> StateName:
        if self._slips.is_sliding:
            return "slipping"
        if self._contacts.is_grasping:
            return "grasped"
        return "touching" if self._contacts.is_touching else "free"

    def _finger_state(self, name: str) -> FingerState:
        if name not in self._contacts.fingers:
            return FingerState(name, touching=False, load=0.0)
        reading = self._readings[name].evidence if name in self._readings else {}
        centre = (reading.get("centre_x", math.nan), reading.get("centre_y", math.nan))
        return FingerState(name, touching=True, load=reading.get("load", math.nan), centre=centre)
