"""True contact events, from the forces and the sliding in the physics."""

from dataclasses import dataclass, field

import numpy as np

from contact_rig.events import Event, EventKind
from contact_rig_bringup.sim.channels import PADS
from contact_rig_bringup.sim.scene import STEP_S
from contact_rig_bringup.sim.trace import Trace

STEP_NS = round(STEP_S * 1e9)
TOUCH_N = 0.01
SLIDING_M_PER_S = 0.001
SLIP_M = 0.001
# In steps.
_SHORTEST = 5
_CONTACT_GAP = 40
_SLIP_GAP = 120
_REGRASP = 2000


@dataclass
class _Span:
    """Steps in which something went on, with short gaps bridged."""

    first: int
    last: int
    fingers: set[str] = field(default_factory=set)
    distance: float = 0.0
    reported: bool = False

    @property
    def real(self) -> bool:
        return self.last - self.first + 1 >= _SHORTEST


class Truth:
    """Turns consecutive traces into events, each given once, when nothing can change it."""

    def __init__(self, start_ns: int) -> None:
        self._start_ns, self._count = start_ns, 0
        self._events: list[Event] = []
        self._grasp: _Span | None = None
        self._strike: _Span | None = None
        self._slip: _Span | None = None
        self._released: int | None = None
        self._supported = self._held = 0

    def update(self, trace: Trace) -> list[Event]:
        """The events that the trace's fresh steps complete."""
        names = ("left_face", "right_face", "left_tip", "right_tip", "support")
        forces = np.stack([trace.signals[name][-trace.fresh :] for name in names], axis=1)
        touches = (np.square(forces).sum(axis=2) > TOUCH_N**2).tolist()
        speeds = trace.signals["sliding"][-trace.fresh :].mean(axis=1).tolist()
        for step, (touch, speed) in enumerate(
            zip(touches, speeds, strict=True), trace.last - trace.fresh + 1
        ):
            left, right, left_tip, right_tip, supported = touch
            self._follow_slip(step, speed if left and right else 0.0)
            self._follow_strike(step, supported, left or right)
            self._follow_grasp(step, left or left_tip, right or right_tip)
        events, self._events = self._events, []
        return events

    def _follow_grasp(self, step: int, left: bool, right: bool) -> None:
        if left or right:
            self._grasp = self._grasp or _Span(step, step)
            self._grasp.last = step
            self._grasp.fingers.update(PADS[not left : 1 + right])
        if not (span := self._grasp):
            return
        if span.real and not span.reported and step - span.first >= _CONTACT_GAP:
            span.reported = True
            self._add("onset", span.first, span, "grasp")
            if self._released is not None and span.first - self._released <= _REGRASP:
                self._add("regrasp", span.first, span)
        if step - span.last >= _CONTACT_GAP:
            self._grasp = None
            if span.reported:
                self._released = span.last + 1
                self._add("release", self._released, span, "grasp")

    def _follow_strike(self, step: int, supported: bool, held: bool) -> None:
        """Contact between the held object and its surroundings."""
        if supported and held and step - self._supported > _CONTACT_GAP:
            self._strike = _Span(step, step, set(PADS))
        self._supported = step if supported else self._supported
        self._held = step if held else self._held
        if not (span := self._strike):
            return
        span.last = self._supported
        if span.real and not span.reported:
            span.reported = True
            self._add("onset", span.first, span, "environment")
        if step - self._held >= _CONTACT_GAP:
            self._strike = None
        elif step - span.last >= _CONTACT_GAP:
            self._strike = None
            if span.reported:
                self._add("release", span.last + 1, span, "environment")

    def _follow_slip(self, step: int, speed: float) -> None:
        if speed > SLIDING_M_PER_S:
            self._slip = self._slip or _Span(step, step, set(PADS))
            self._slip.last = step
            self._slip.distance += speed * STEP_S
        elif (span := self._slip) and step - span.last >= _SLIP_GAP:
            self._slip = None
            if span.distance >= SLIP_M:
                self._add("slip", span.first, span)

    def _add(self, kind: EventKind, step: int, span: _Span, contact: str = "") -> None:
        self._count += 1
        time_ns, slid = self._before(step), kind == "slip"
        evidence = {contact: 1.0} if contact else {"distance_m": span.distance} if slid else {}
        self._events.append(
            Event(
                kind,
                time_ns,
                end_ns=self._before(span.last + 1) if slid else None,
                detected_ns=time_ns,
                fingers=tuple(sorted(span.fingers)),
                evidence=evidence,
                id=self._count,
            )
        )

    def _before(self, step: int) -> int:
        """The time of a change that first shows at ``step``: half a step earlier."""
        return self._start_ns + step * STEP_NS - STEP_NS // 2
