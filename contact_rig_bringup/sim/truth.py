"""Finds the true contact events in the forces and the sliding of the physics.

Three things are followed, step by step:

- A grasp contact lasts from when the first finger touches anything until the last one leaves. Its
  onset is also a regrasp if it comes soon after a release.
- An environment contact begins when the held item strikes the table or the fixture. It has a
  release only if the item is lifted off while it is still held.
- A slip is the item sliding far enough while both pads touch it.

Contacts bounce, so short gaps are bridged and very short contacts are ignored. The thresholds are
definitions, chosen by judgement, and docs/reference/simulator.md states them.
"""

from dataclasses import dataclass, field

import numpy as np

from contact_rig.events import Event, EventKind
from contact_rig_bringup.sim.channels import LEFT_PAD, RIGHT_PAD
from contact_rig_bringup.sim.physics import StateTrace
from contact_rig_bringup.sim.scene import STEP_NS, STEP_S

# Two things touch when the force between them is above this.
_TOUCH_N = 0.01
# A contact that is over sooner than this (5 ms) is no event.
_SHORTEST_CONTACT_STEPS = 5
# A contact has ended once it has been broken for this long (40 ms). A shorter gap is a bounce.
_CONTACT_GAP_STEPS = 40
# A grasp that begins within this time (2 s) of a release is a regrasp.
_REGRASP_STEPS = 2000
# The item is sliding when it moves over the pads faster than this.
_SLIDING_M_PER_S = 0.001
# Sliding has ended once it has paused for this long (120 ms), so stick and slip make one event.
_SLIP_GAP_STEPS = 120
# Sliding is a slip if it covers at least this distance.
_SHORTEST_SLIP_M = 0.001

_CONTACT_SIGNALS = ("left_face", "right_face", "left_tip", "right_tip", "support")


@dataclass
class _OngoingContact:
    """A contact or a slide that has not ended yet.

    Attributes:
        first_step: The step at which it was first seen.
        last_step: The latest step at which it was seen.
        fingers: The channels of the pads that have taken part.
        distance_m: How far the item has slid.
        onset_reported: Whether its onset has been given as an event.
    """

    first_step: int
    last_step: int
    fingers: set[str] = field(default_factory=set)
    distance_m: float = 0.0
    onset_reported: bool = False

    @property
    def is_long_enough(self) -> bool:
        """Whether it has lasted long enough to be an event."""
        return self.last_step - self.first_step + 1 >= _SHORTEST_CONTACT_STEPS


class TrueEventFinder:
    """Turns consecutive traces into events. Each is given once, when nothing can change it.

    Args:
        start_ns: The rig's time at step 0.
    """

    def __init__(self, start_ns: int) -> None:
        self._start_ns = start_ns
        self._last_event_id = 0
        self._new_events: list[Event] = []
        self._grasp: _OngoingContact | None = None
        self._environment: _OngoingContact | None = None
        self._slide: _OngoingContact | None = None
        self._last_release_step: int | None = None
        self._last_supported_step = 0
        self._last_held_step = 0

    def update(self, trace: StateTrace) -> list[Event]:
        """Take in the next trace, and return the events that its new steps complete."""
        forces_n = np.stack([trace.new_rows(name) for name in _CONTACT_SIGNALS], axis=1)
        touches = (np.square(forces_n).sum(axis=2) > _TOUCH_N**2).tolist()
        speeds = trace.new_rows("sliding").mean(axis=1).tolist()
        steps = range(trace.last_step - trace.new_steps + 1, trace.last_step + 1)
        for step, touching, speed in zip(steps, touches, speeds, strict=True):
            left_face, right_face, left_tip, right_tip, is_supported = touching
            self._follow_slide(step, speed if left_face and right_face else 0.0)
            self._follow_environment(step, is_supported, is_held=left_face or right_face)
            self._follow_grasp(step, left_face or left_tip, right_face or right_tip)
        events = self._new_events
        self._new_events = []
        return events

    def _follow_grasp(self, step: int, left_touches: bool, right_touches: bool) -> None:
        """Follow the contact between the fingers and anything else through one step."""
        if left_touches or right_touches:
            self._grasp = self._grasp or _OngoingContact(step, step)
            self._grasp.last_step = step
            if left_touches:
                self._grasp.fingers.add(LEFT_PAD)
            if right_touches:
                self._grasp.fingers.add(RIGHT_PAD)
        grasp = self._grasp
        if grasp is None:
            return

        # The onset is held back a little, so that it can name a finger that lands just after.
        has_settled = step - grasp.first_step >= _CONTACT_GAP_STEPS
        if has_settled and not grasp.onset_reported and grasp.is_long_enough:
            grasp.onset_reported = True
            self._report("onset", grasp.first_step, grasp, {"grasp": 1.0})
            release_step = self._last_release_step
            if release_step is not None and grasp.first_step - release_step <= _REGRASP_STEPS:
                self._report("regrasp", grasp.first_step, grasp, {})

        if step - grasp.last_step >= _CONTACT_GAP_STEPS:
            self._grasp = None
            if grasp.onset_reported:
                self._last_release_step = grasp.last_step + 1
                self._report("release", self._last_release_step, grasp, {"grasp": 1.0})

    def _follow_environment(self, step: int, is_supported: bool, is_held: bool) -> None:
        """Follow the contact between the held item and the table or fixture through one step."""
        was_airborne = step - self._last_supported_step > _CONTACT_GAP_STEPS
        if is_supported and is_held and was_airborne:
            self._environment = _OngoingContact(step, step, {LEFT_PAD, RIGHT_PAD})
        if is_supported:
            self._last_supported_step = step
        if is_held:
            self._last_held_step = step
        contact = self._environment
        if contact is None:
            return

        contact.last_step = self._last_supported_step
        if not contact.onset_reported and contact.is_long_enough:
            contact.onset_reported = True
            self._report("onset", contact.first_step, contact, {"environment": 1.0})

        if step - self._last_held_step >= _CONTACT_GAP_STEPS:
            self._environment = None  # The item was let go, which is the grasp's release.
        elif step - contact.last_step >= _CONTACT_GAP_STEPS:
            self._environment = None
            if contact.onset_reported:
                self._report("release", contact.last_step + 1, contact, {"environment": 1.0})

    def _follow_slide(self, step: int, speed_m_per_s: float) -> None:
        """Follow the item's sliding between the pads through one step."""
        if speed_m_per_s > _SLIDING_M_PER_S:
            self._slide = self._slide or _OngoingContact(step, step, {LEFT_PAD, RIGHT_PAD})
            self._slide.last_step = step
            self._slide.distance_m += speed_m_per_s * STEP_S
            return
        slide = self._slide
        if slide is None or step - slide.last_step < _SLIP_GAP_STEPS:
            return
        self._slide = None
        if slide.distance_m >= _SHORTEST_SLIP_M:
            evidence = {"distance_m": slide.distance_m}
            end_ns = self._change_time_ns(slide.last_step + 1)
            self._report("slip", slide.first_step, slide, evidence, end_ns)

    def _report(
        self,
        kind: EventKind,
        step: int,
        contact: _OngoingContact,
        evidence: dict[str, float],
        end_ns: int | None = None,
    ) -> None:
        """Add an event that first shows at ``step`` to those that ``update`` will return."""
        self._last_event_id += 1
        time_ns = self._change_time_ns(step)
        event = Event(
            kind,
            time_ns,
            end_ns=end_ns,
            detected_ns=time_ns,
            fingers=tuple(sorted(contact.fingers)),
            evidence=evidence,
            id=self._last_event_id,
        )
        self._new_events.append(event)

    def _change_time_ns(self, step: int) -> int:
        """Return the time of a change that first shows at ``step``: half a step before it."""
        return self._start_ns + step * STEP_NS - STEP_NS // 2
