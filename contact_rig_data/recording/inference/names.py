"""What the names of topics and joints say, beyond each kind's own ``hint``."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from contact_rig.rig import KINDS, KindSpec

Interface = Literal["position", "velocity", "effort"]

# A device that the operator moves, and the robot that follows it.
_LEADER = "leader|gello|master|teleop"
_FOLLOWER = "follower|puppet|slave"
_MEASURED = f"current|measured|actual|feedback|estimated|sensor|{_FOLLOWER}"
# Numbers that are sent to a controller or come from an input device, and are no motion.
_NO_MOTION = r"stiffness|damping|impedance|gain|limit|scal(e|ing)|button|gpio|enable|(\b|_)mode"
# franka_ros2 reports its motion generator's output under these names.
_MOTION_GENERATOR = r"robot_state_broadcaster/(last_)?desired_"
_SERVO_INPUT = r"/delta_(twist|joint)_cmds$"
_INTERFACES: dict[Interface, str] = {
    "velocity": r"velocit|(\b|_)vel(\b|_)|speed",
    "effort": r"effort|torque|force",
    "position": r"position|(\b|_)pos(\b|_)|width",
}
# From the base to the tool, as most six-joint arms name their joints.
_CHAIN = ("shoulder_pan", "shoulder_lift", "elbow", "wrist")


def _last(pattern: str, text: str) -> int:
    """Where the last match of ``pattern`` starts; -1 if there is none, or no pattern."""
    matches = re.finditer(pattern, text, re.IGNORECASE) if pattern else ()
    return max((match.start() for match in matches), default=-1)


def hints_at(spec: KindSpec, text: str) -> bool:
    """Whether a name holds one of a kind's hints."""
    return _last(spec.hint, text) >= 0


def names_a_command(topic: str, command: KindSpec, others: Iterable[KindSpec]) -> bool:
    """Whether a topic's name says that it is of the kind ``command``, and none of the ``others``.

    The last telling word decides: ``/follower/goal`` is a command, and ``/teleop/follower/joints``
    is not. A kind that the command can drive is no objection, so ``/goal/gripper`` is a command.
    """
    driven = [KINDS[kind] for kind in command.of]
    other_words = [_last(spec.hint, topic) for spec in others if spec not in driven]
    objection = max(other_words, default=-1)
    commands_motion = bool(command.latency and command.latency.motion)
    if commands_motion and _last(_LEADER, topic) > max(objection, _last(_FOLLOWER, topic)):
        return True  # What a leader measures is the robot's command.
    return _last(command.hint, topic) > max(objection, _last(_MEASURED, topic))


def names_a_leader(topic: str) -> bool:
    """Whether a topic is named after a device that the operator moves."""
    return _last(_LEADER, topic) > _last(_FOLLOWER, topic)


def names_a_gripper(name: str) -> bool:
    """Whether a topic or a joint is named after a gripper."""
    return hints_at(KINDS["gripper"], name)


def names_no_motion(topic: str) -> bool:
    """Whether the last part of a topic's name says that its numbers are settings or buttons."""
    return _last(_NO_MOTION, topic.rpartition("/")[2]) >= 0 or "gpio" in topic


def is_motion_generator(topic: str) -> bool:
    """Whether a topic reports a Franka's motion generator, which torque control does not run."""
    return _last(_MOTION_GENERATOR, topic) >= 0


def is_servo_input(topic: str) -> bool:
    """Whether it is one of MoveIt Servo's velocity inputs, by their usual names."""
    return _last(_SERVO_INPUT, topic) >= 0


def named_interface(topic: str) -> Interface | None:
    """What the numbers on a topic command, if its name says."""
    interface = max(_INTERFACES, key=lambda each: _last(_INTERFACES[each], topic))
    return interface if _last(_INTERFACES[interface], topic) >= 0 else None


def side_of(*names: str) -> str:
    """The first of "left" and "right" that the names hold, in their order; empty if neither."""
    found = re.search("left|right", " ".join(names), re.IGNORECASE)
    return found.group().lower() if found else ""


def are_opposite(one: str, other: str) -> bool:
    """Whether one name says left and the other right."""
    return {side_of(one), side_of(other)} == {"left", "right"}


def nearness(topic: str, other: str) -> tuple[bool, int]:
    """Sorts topics by how likely they are of one robot: the same side, then the same namespace."""
    shared = 0
    for part, other_part in zip(topic.split("/"), other.split("/"), strict=False):
        if part != other_part:
            break
        shared += 1
    return side_of(topic) == side_of(other), shared


def in_chain_order(joints: Sequence[str]) -> tuple[str, ...]:
    """Joints from the base to the tool, as far as their names tell; otherwise as they are.

    A controller usually lists them so, while ``/joint_states`` may have any order.
    """
    places = []
    for joint in joints:
        links = [index for index, word in enumerate(_CHAIN) if word in joint]
        numbers = [int(digits) for digits in re.findall(r"[0-9]{1,9}", joint)]
        places.append((links, numbers))
    if all(links for links, _ in places) or len({re.sub(r"\d", "", j) for j in joints}) == 1:
        return tuple(joint for _, joint in sorted(zip(places, joints, strict=True)))
    return tuple(joints)
