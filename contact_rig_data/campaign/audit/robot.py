"""The audit's items on the robot: whether it is the target robot, and how fast it is commanded.

The rate of control is measured from the commands' sample times. A command that declares ``rate_hz``
is a stream, and always counts. One that declares none may pause, so its rate is measured between
its pauses. It does not count at all if it is a gripper's goal, or if a faster command drives the
same arm, as a target pose does beside a target wrench that is sent now and then.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.campaign.audit.result import AuditResult, SessionMeasurements, first_few
from contact_rig_data.campaign.campaign_file import Embodiment
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.holdings import Holdings, MemberSession
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.rates import measure_rate

# A pause is longer than this many median intervals, so that jitter is none. Chosen by judgement.
_PAUSE_INTERVALS = 3
# A pause is also longer than this, so that the time between bursts is none. Chosen by judgement.
_MIN_PAUSE_NS = 250 * MILLISECOND


@dataclass(frozen=True)
class _SessionRobot:
    """What one session's data shows of its robot.

    Attributes:
        joints: The joints that have a measured position, over all ``joints`` channels.
        control_rates_hz: The rate of each command that counts for the rate of control.
    """

    rig: Rig
    joints: list[str]
    control_rates_hz: dict[str, float]

    @property
    def is_human(self) -> bool:
        """Whether the session records a person's hands, and no robot."""
        hands = self.rig.where(lambda spec: spec.subject == "hand" and spec.senses == "motion")
        has_human = bool(hands) or self.rig.capture.method == "human"
        has_robot = bool(self.rig.of_kind("joints") or self.rig.commands)
        return has_human and not has_robot

    @property
    def models(self) -> list[str]:
        """The ``model`` of each ``joints`` channel that gives one."""
        return [channel.model for channel in self.rig.of_kind("joints").values() if channel.model]

    def mismatches(self, target: Embodiment) -> Iterator[str]:
        """Yield a clause for each way in which it is known to differ from the target."""
        if (target.joints or target.dof or target.model) and not self.joints:
            yield "it records no robot's joints"
            return
        if absent := [joint for joint in target.joints if joint not in self.joints]:
            yield f"it lacks the joints {first_few(absent)}"
        if target.dof is not None and target.dof != len(self.joints):
            yield f"it has {len(self.joints)} joints"
        models = [canonical_name(model) for model in self.models]
        if target.model and models and canonical_name(target.model) not in models:
            yield f"its model is {first_few(self.models)}"
        has_gripper = bool(self.rig.of_kind("gripper"))
        if target.gripper is not None and target.gripper != has_gripper:
            yield f"it has {'a' if has_gripper else 'no'} gripper channel"


class RobotItems:
    """Judges the two items on the robot. The sessions are read when an item first needs them."""

    def __init__(self, holdings: Holdings) -> None:
        self._members = holdings.members_with_episodes
        self._limits = holdings.campaign.settings.audit

    def judge_embodiment(self) -> AuditResult:
        """Pass if every session is of the target robot."""
        target = self._limits.embodiment
        if target == Embodiment():
            return AuditResult("not_measurable", "No target robot is given under audit.embodiment.")
        differing = []
        doubts = []
        for session, robot in self._robots.measured:
            if mismatches := list(robot.mismatches(target)):
                differing.append(f"{session.path}: {'; '.join(mismatches)}.")
            if target.model and robot.joints and not robot.models:
                doubts.append(f"{session.path} does not give its joints channel's model.")
        evidence = f"{len(differing)} of {len(self._robots.measured)} session(s) differ."
        if differing:
            evidence += f" {first_few(differing, ' ')}"
        return AuditResult.of(not differing, evidence).doubted(doubts + self._robots.errors)

    def judge_control_rate(self) -> AuditResult:
        """Pass if the slowest command is fast enough. The value is its rate, to 0.1 Hz."""
        robots = [pair for pair in self._robots.measured if not pair[1].is_human]
        rates = []
        doubts = []
        for session, robot in robots:
            if not robot.control_rates_hz:
                doubts.append(f"{session.path} has no command of its arm.")
            for name, rate_hz in robot.control_rates_hz.items():
                rates.append((round(rate_hz, 1), name, session.path))
        if rates:
            slowest_hz, name, path = min(rates)
            evidence = f"The slowest is {name} in {path}, at {slowest_hz:g} Hz."
            result = AuditResult.of(slowest_hz >= self._limits.min_control_hz, evidence, slowest_hz)
        else:
            # If there are robots, each has a doubt, which makes this not measurable.
            result = AuditResult("not_applicable", "" if robots else "No session records a robot.")
        return result.doubted(doubts + self._robots.errors)

    @cached_property
    def _robots(self) -> SessionMeasurements[_SessionRobot]:
        return SessionMeasurements(self._members, _read_robot)


def _read_robot(session: MemberSession) -> _SessionRobot:
    """Read a session's joints and commands."""
    recording = Recording(session.path)
    rig = recording.rig
    names = [*rig.commands, *rig.of_kind("joints")]
    if not names:
        return _SessionRobot(rig, [], {})

    time_blocks: dict[str, list[Times]] = {name: [np.empty(0, np.int64)] for name in rig.commands}
    # Pairs of a channel and a joint, because two arms may use the same names.
    measured_joints: set[tuple[str, str]] = set()
    for name, samples in recording.blocks(names):
        if name in time_blocks:
            time_blocks[name].append(samples.time_ns)
            continue
        position_counts = np.isfinite(samples.field("position")).sum(axis=0)
        for joint, count in zip(samples.names("position"), position_counts, strict=False):
            if count:
                measured_joints.add((name, joint))
    command_times = {name: np.concatenate(blocks) for name, blocks in time_blocks.items()}
    joints = [joint for _, joint in sorted(measured_joints)]
    return _SessionRobot(rig, joints, _control_rates_hz(rig, command_times))


def _control_rates_hz(rig: Rig, command_times: Mapping[str, Times]) -> dict[str, float]:
    """Return the rate of each command that counts; none if no command drives an arm."""
    rates_hz = {name: _rate_hz(rig, name, time_ns) for name, time_ns in command_times.items()}
    arm_commands = [name for name in rates_hz if not _drives_gripper(rig, name)]
    if not arm_commands:
        return {}

    def counts(name: str) -> bool:
        if not rig.channels[name].may_pause:
            return True
        faster = [other for other in arm_commands if rates_hz[other] > rates_hz[name]]
        is_outpaced = any(_drive_same_arm(rig, name, other) for other in faster)
        return name in arm_commands and not is_outpaced

    return {name: rate_hz for name, rate_hz in rates_hz.items() if counts(name)}


def _rate_hz(rig: Rig, name: str, time_ns: Times) -> float:
    """Return a command's rate. A stream's lost samples lower it, and another's pauses do not."""
    intervals_ns = np.diff(np.unique(time_ns)).astype(np.float64)
    if not rig.channels[name].may_pause or not len(intervals_ns):
        return measure_rate(time_ns).rate_hz or 0.0
    longest_ns = max(_PAUSE_INTERVALS * float(np.median(intervals_ns)), _MIN_PAUSE_NS)
    return SECOND / float(intervals_ns[intervals_ns <= longest_ns].mean())


def _drives_gripper(rig: Rig, name: str) -> bool:
    driven = rig.owner_of(name)
    return driven is not None and rig.channels[driven].spec.subject == "gripper"


def _drive_same_arm(rig: Rig, one: str, other: str) -> bool:
    """Two commands of one hand share an arm, unless they drive two channels of the same kind."""
    if rig.channels[one].hand != rig.channels[other].hand:
        return False
    driven = {name for name in (rig.owner_of(one), rig.owner_of(other)) if name}
    return len({rig.channels[name].kind for name in driven}) == len(driven)
