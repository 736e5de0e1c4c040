"""One hand: routes each cue to what it bears on, and reports the contact state."""

import math
from collections import deque
from collections.abc import Callable

from contact_rig.rig.sections import EventSettings
from contact_rig.units import MILLISECOND
from contact_rig_events.cue import Cue
from contact_rig_events.detector import Role
from contact_rig_events.fusion.contacts import Contacts, near
from contact_rig_events.fusion.ledger import Draft, Ledger
from contact_rig_events.fusion.slips import Slips
from contact_rig_events.state import ContactState, FingerState, State

_STATE_NS = 100 * MILLISECOND
_SILENT_NS = 1500 * MILLISECOND
_CLICK_NS = 30 * MILLISECOND


class Hand:
    """Takes the cues of one hand's channels, in the order of their turns."""

    def __init__(
        self,
        name: str,
        roles: dict[str, Role],
        settings: EventSettings,
        ledger: Ledger,
        report: Callable[[ContactState], None],
    ) -> None:
        self._name, self._roles, self._ledger, self._report = name, roles, ledger, report
        self._contacts = Contacts(name, roles, settings, ledger)
        self._slips = Slips(name, ledger)
        self._set_down: Draft | None = None
        self._struck: set[str] = set()
        self._clicks: deque[tuple[str, Cue]] = deque(maxlen=8)
        self._readings: dict[str, Cue] = {}
        self._reported: tuple[State | None, int] = (None, 0)

    def take(self, name: str, cue: Cue) -> None:
        """Consider one cue of the channel ``name``."""
        if cue.kind == "reading":
            self._read(name, cue)
        elif self._roles[name] == "support" or cue.kind == "click":
            self._clicks.append((name, cue))
        else:
            self._route(name, cue)
        if cue.kind != "reading":
            self._add_support()
        self._report_state(cue.detected_ns)

    def _read(self, name: str, cue: Cue) -> None:
        """Readings are also a channel's sign of life."""
        self._readings[name] = cue
        for other, last in self._readings.items():
            if cue.time_ns - last.time_ns > _SILENT_NS:
                self._slips.end(other, last.time_ns)
                self._close(self._contacts.give_up(other))

    def _route(self, name: str, cue: Cue) -> None:
        contacts = self._contacts
        if cue.kind == "onset":
            self._struck -= self._struck if self._roles[name] == "finger" else {name}
            contacts.begin(name, cue)
        elif cue.kind == "release":
            self._end(name, cue)
        elif cue.kind == "absent":
            contacts.forget(name)
        elif cue.kind == "slip" and name in contacts.fingers:
            self._slip(name, cue)
        elif cue.kind == "stick":
            self._slips.end(name, cue.time_ns)
        elif cue.kind == "strike":
            self._strike(name, cue)
        elif cue.kind == "lift":
            self._lift(name, cue)

    def _end(self, name: str, cue: Cue) -> None:
        self._slips.end(name, cue.time_ns)
        self._close(self._contacts.end(name, cue))

    def _close(self, released: bool) -> None:
        if released and self._contacts.release:
            self._slips.close(self._contacts.release.time_ns)
            self._end_set_down(self._contacts.release.time_ns)

    def _slip(self, name: str, cue: Cue) -> None:
        """On a support, an easing grip is letting go, and the landing itself shifts the load."""
        if not (self._set_down and (cue.evidence.get("easing") or near(self._set_down, cue, 0))):
            self._slips.begin(name, cue)

    def _strike(self, name: str, cue: Cue) -> None:
        """A jolt of a held object is its contact with the surroundings, unless the grip made it."""
        contacts = self._contacts
        if not contacts.fingers:
            if cue.evidence.get("hard") and not contacts.arms and not near(contacts.release, cue):
                self._struck.add(name)
                contacts.begin(name, cue)
        elif contacts.onset and near(contacts.onset, cue):
            self._ledger.join(contacts.onset, name, cue, dates=near(contacts.onset, cue, _CLICK_NS))
        elif not (
            self._set_down
            or self._slips.is_recent(cue.time_ns)
            or contacts.is_letting_go(cue.time_ns)
        ):
            self._set_down = self._ledger.open(
                "onset", self._name, {name: cue}, contacts.fingers, environment=1.0
            )

    def _lift(self, name: str, cue: Cue) -> None:
        if name in self._struck:
            self._struck.remove(name)
            self._contacts.end(name, cue)
        elif self._set_down and name in self._set_down.cues:
            fingers = self._contacts.fingers
            self._ledger.open("release", self._name, {name: cue}, fingers, environment=1.0)
            self._end_set_down(cue.time_ns)

    def _end_set_down(self, time_ns: int) -> None:
        if self._set_down:
            self._set_down.end_ns = time_ns
            self._ledger.note(self._set_down)
            self._set_down = None

    def _add_support(self) -> None:
        contacts = self._contacts
        for name, cue in self._clicks:
            about = {"release": [contacts.release], "slip": [self._slips.latest]}
            for draft in about.get(cue.kind, [contacts.onset, self._set_down]):
                if draft and near(draft, cue, _CLICK_NS):
                    self._ledger.join(draft, name, cue, dates=False)

    def _report_state(self, now_ns: int) -> None:
        contacts = self._contacts
        state: State = "touching" if contacts.fingers or contacts.arms else "free"
        state = "slipping" if self._slips.active else "grasped" if contacts.grasping else state
        last, last_ns = self._reported
        if last_ns - 10 * _STATE_NS < now_ns < last_ns:
            now_ns = last_ns
        if state != last or now_ns // _STATE_NS != last_ns // _STATE_NS:
            self._reported = state, now_ns
            fingers = tuple(self._finger(n) for n, role in self._roles.items() if role == "finger")
            self._report(ContactState(now_ns, self._name, state, fingers))

    def _finger(self, name: str) -> FingerState:
        if name not in self._contacts.fingers:
            return FingerState(name, False, 0.0)
        read = self._readings[name].evidence if name in self._readings else {}
        load, x, y = (read.get(key, math.nan) for key in ("load", "centre_x", "centre_y"))
        return FingerState(name, True, load, (x, y))
