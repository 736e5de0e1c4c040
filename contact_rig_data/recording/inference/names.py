"""What the names of topics and joints suggest.

Each kind has its own ``hint`` in the table of kinds. This file adds the words for leaders and
followers, for left and right, and for the topics of some well-known packages. Where a name has
several telling words, the last one decides, because a name goes from the general to the particular.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from contact_rig.rig import KINDS, KindSpec

Interface = Literal["position", "velocity", "effort"]
"""What the numbers of a joint command set."""

# A device that the operator moves, and the robot that follows it.
_LEADER = "leader|gello|master|teleop"
_FOLLOWER = "follower|puppet|slave"
_MEASURED = f"current|measured|actual|feedback|estimated|sensor|{_FOLLOWER}"
# Numbers that are sent to a controller or come from an input device, and are no motion.
_SETTING = r"stiffness|damping|impedance|gain|limit|scal(e|ing)|button|gpio|enable|(\b|_)mode"
# franka_ros2 reports its motion generator's output under these names.
_MOTION_GENERATOR = r"robot_state_broadcaster/(last_)?desired_"
_SERVO_INPUT = r"/delta_(twist|joint)_cmds$"
_INTERFACE_WORDS: dict[Interface, str] = {
    "velocity": r"velocit|(\b|_)vel(\b|_)|speed",
    "effort": r"effort|torque|force",
    "position": r"position|(\b|_)pos(\b|_)|width",
}
# From the base to the tool, as most six-joint arms name their joints.
_CHAIN_WORDS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist")


class TopicNearness(NamedTuple):
    """How likely two topics are to belong to one robot. The greater of two is the likelier.

    Attributes:
        is_same_side: Whether both say left, both say right, or neither says a side.
        shared_depth: How many leading parts of their names are equal.
    """

    is_same_side: bool
    shared_depth: int


def _last_match(pattern: str, name: str) -> int:
    """Return where the last match of ``pattern`` starts. -1 if there is none, or no pattern."""
    if not pattern:
        return -1
    return max((match.start() for match in re.finditer(pattern, name, re.IGNORECASE)), default=-1)


def _contains(pattern: str, name: str) -> bool:
    return _last_match(pattern, name) >= 0


def suggests_kind(name: str, spec: KindSpec) -> bool:
    """Return whether a name holds one of a kind's hints."""
    return _contains(spec.hint, name)


def suggests_command(topic: str, command: KindSpec, sensors: Iterable[KindSpec]) -> bool:
    """Return whether a topic's name says that it is a command, and not a sensor.

    ``/follower/goal`` is a command, and ``/teleop/follower/joints`` is not. The hint of a kind that
    the command can drive does not count against it, so ``/goal/gripper`` is a command.

    Args:
        topic: The topic's name.
        command: The kind of command that reads the topic's type.
        sensors: The other kinds that read that type.
    """
    driven = [KINDS[kind] for kind in command.of]
    undriven = [spec for spec in sensors if spec not in driven]
    sensor_word_at = max((_last_match(spec.hint, topic) for spec in undriven), default=-1)

    commands_motion = bool(command.latency and command.latency.motion)
    if commands_motion and suggests_leader(topic) and _last_match(_LEADER, topic) > sensor_word_at:
        return True  # What a leader measures is the robot's command.
    return _last_match(command.hint, topic) > max(sensor_word_at, _last_match(_MEASURED, topic))


def suggests_leader(topic: str) -> bool:
    """Return whether a topic is named after a device that the operator moves."""
    return _last_match(_LEADER, topic) > _last_match(_FOLLOWER, topic)


def suggests_gripper(name: str) -> bool:
    """Return whether a topic or a joint is named after a gripper."""
    return suggests_kind(name, KINDS["gripper"])


def suggests_setting(topic: str) -> bool:
    """Return whether a topic's name says that its numbers are settings or buttons."""
    last_part = topic.rpartition("/")[2]
    return _contains(_SETTING, last_part) or "gpio" in topic


def is_motion_generator(topic: str) -> bool:
    """Return whether a topic reports a Franka's motion generator, which torque control bypasses."""
    return _contains(_MOTION_GENERATOR, topic)


def is_servo_input(topic: str) -> bool:
    """Return whether a topic has the usual name of one of MoveIt Servo's velocity inputs."""
    return _contains(_SERVO_INPUT, topic)


def suggested_interface(topic: str) -> Interface | None:
    """Return what the numbers on a topic command, or None if its name does not say."""
    latest = max(_INTERFACE_WORDS, key=lambda each: _last_match(_INTERFACE_WORDS[each], topic))
    return latest if _contains(_INTERFACE_WORDS[latest], topic) else None


def side_of(*names: str) -> str:
    """Return the first ``left`` or ``right`` in the names, or an empty string if there is none."""
    found = re.search("left|right", " ".join(names), re.IGNORECASE)
    return found.group().lower() if found else ""


def are_opposite(name: str, other: str) -> bool:
    """Return whether one name says left and the other says right."""
    return {side_of(name), side_of(other)} == {"left", "right"}


def nearness(topic: str, other: str) -> TopicNearness:
    """Return how likely two topics are to belong to one robot, as a key for sorting."""
    shared_depth = 0
    for part, other_part in zip(topic.split("/"), other.split("/"), strict=False):
        if part != other_part:
            break
        shared_depth += 1
    return TopicNearness(side_of(topic) == side_of(other), shared_depth)


def robot_namespace(topic: str) -> str:
    """Return a topic's namespace, without the part that a controller or a broadcaster adds."""
    parts = topic.split("/")[:-1]
    if parts and ("controller" in parts[-1] or "broadcaster" in parts[-1]):
        parts.pop()
    return "/".join(parts)


def arm_joints(joints: Iterable[str]) -> tuple[str, ...]:
    """Return the joints that are not named after a gripper."""
    return tuple(joint for joint in joints if not suggests_gripper(joint))


def main_joints(joints: tuple[str, ...]) -> tuple[str, ...]:
    """Return an arm's joints without its gripper's, or all joints if they are a gripper's alone."""
    return arm_joints(joints) or joints


def in_chain_order(joints: Sequence[str]) -> tuple[str, ...]:
    """Sort joints from the base to the tool if their names tell how. Otherwise keep their order.

    A controller usually lists them so, while ``/joint_states`` may have any order.
    """
    have_chain_words = all(_chain_places(joint) for joint in joints)
    differ_only_in_digits = len({re.sub(r"\d", "", joint) for joint in joints}) == 1
    if not have_chain_words and not differ_only_in_digits:
        return tuple(joints)

    def place(joint: str) -> tuple[list[int], list[int], str]:
        numbers = [int(digits) for digits in re.findall(r"[0-9]{1,9}", joint)]
        return _chain_places(joint), numbers, joint

    return tuple(sorted(joints, key=place))


def _chain_places(joint: str) -> list[int]:
    """Return the index of each of ``_CHAIN_WORDS`` that a joint's name holds."""
    return [index for index, word in enumerate(_CHAIN_WORDS) if word in joint]
