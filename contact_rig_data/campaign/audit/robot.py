"""The items on the robot: its embodiment, and how fast it is commanded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Times
from contact_rig_data.campaign.audit.control_rates import control_rates
from contact_rig_data.campaign.audit.result import Measured, Result, some
from contact_rig_data.campaign.consent import person
from contact_rig_data.campaign.holdings import Holdings, Member
from contact_rig_data.campaign.settings import Embodiment
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class _Robot:
    """One session's robot.

    Attributes:
        joints: Those with a measured position.
        rates_hz: The rates of the commands that set the pace of control.
    """

    rig: Rig
    joints: list[str]
    rates_hz: dict[str, float]

    @classmethod
    def of(cls, member: Member) -> "_Robot":
        recording = Recording(member.path)
        rig = recording.rig
        joints: dict[tuple[str, str], None] = {}
        times: dict[str, list[Times]] = {name: [np.empty(0, np.int64)] for name in rig.commands}
        names = [*times, *rig.of_kind("joints")]
        for name, samples in recording.blocks(names) if names else ():
            if name in times:
                times[name].append(samples.time_ns)
            else:
                known = compress(
                    samples.names("position"), np.isfinite(samples.field("position")).sum(axis=0)
                )
                joints |= dict.fromkeys((name, joint) for joint in known)
        rates = control_rates(rig, {name: np.concatenate(parts) for name, parts in times.items()})
        return cls(rig, [joint for _, joint in joints], rates)

    @property
    def is_human(self) -> bool:
        hands = self.rig.where(lambda spec: spec.subject == "hand" and spec.senses == "motion")
        has_robot = bool(self.rig.of_kind("joints") or self.rig.commands)
        return (bool(hands) or self.rig.capture.method == "human") and not has_robot

    @property
    def models(self) -> list[str]:
        return [channel.model for channel in self.rig.of_kind("joints").values() if channel.model]

    def mismatches(self, target: Embodiment) -> Iterator[str]:
        if (target.joints or target.dof or target.model) and not self.joints:
            yield "it records no robot's joints"
            return
        if absent := [joint for joint in target.joints if joint not in self.joints]:
            yield f"it lacks the joints {some(absent)}"
        if target.dof not in (None, len(self.joints)):
            yield f"it has {len(self.joints)} joints"
        if target.model and self.models and person(target.model) not in map(person, self.models):
            yield f"its model is {some(self.models)}"
        if target.gripper not in (None, bool(self.rig.of_kind("gripper"))):
            yield f"it has {'no' if target.gripper else 'a'} gripper channel"


class RobotItems:
    """The sessions are read once, when an item first needs them."""

    def __init__(self, holdings: Holdings) -> None:
        self._members = [member for member in holdings.members if member.episodes]
        self._limits = holdings.campaign.settings.audit

    @cached_property
    def _robots(self) -> Measured[_Robot]:
        return Measured(self._members, _Robot.of)

    def embodiment(self) -> Result:
        """Every session must be of the target robot."""
        target = self._limits.embodiment
        if target == Embodiment():
            return Result("not_measurable", "No target robot is given under audit.embodiment.")
        found = self._robots.found
        wrong = [
            f"{m.path}: {'; '.join(t)}." for m, r in found if (t := list(r.mismatches(target)))
        ]
        doubts = [
            f"{member.path} does not give its joints channel's model."
            for member, robot in found
            if target.model and robot.joints and not robot.models
        ]
        evidence = f"{len(wrong)} of {len(found)} session(s) differ. {some(wrong, ' ')}".strip()
        return Result.of(not wrong, evidence).doubted(doubts + self._robots.troubles)

    def control_rate(self) -> Result:
        """The slowest command that sets the pace, as measured, to the nearest 0.1 Hz."""
        robots = [(member, robot) for member, robot in self._robots.found if not robot.is_human]
        doubts = [f"{m.path} has no command of its arm." for m, r in robots if not r.rates_hz]
        rates = [(round(hz, 1), name, m.path) for m, r in robots for name, hz in r.rates_hz.items()]
        if rates:
            hz, name, path = min(rates)
            evidence = f"The slowest is {name} in {path}, at {hz:g} Hz."
            result = Result.of(hz >= self._limits.min_control_hz, evidence, hz)
        else:
            result = Result("not_applicable", "" if robots else "No session records a robot.")
        return result.doubted(doubts + self._robots.troubles)
