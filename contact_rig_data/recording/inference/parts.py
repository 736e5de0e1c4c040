"""The arms and grippers that a bag measures, and which of them a joint command fits best.

A command drives a part of the robot, and one topic may measure several: ``/joint_states`` often
has an arm and its gripper, or two arms. So each measured channel is first split into its parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import ChannelGuess
from contact_rig_data.recording.inference.motion import (
    JointTrace,
    MotionMatch,
    has_moved,
    match_motions,
    velocities,
)


@dataclass(frozen=True, eq=False)
class RobotPart:
    """An arm or a gripper.

    Attributes:
        owner: The channel that measures it, perhaps among other parts.
        trace: How its own joints moved.
        is_gripper: Whether it is a gripper alone.
    """

    owner: ChannelGuess
    trace: JointTrace
    is_gripper: bool

    @property
    def joints(self) -> tuple[str, ...]:
        """Its joints' names."""
        return self.trace.joints

    @property
    def side(self) -> str:
        """``left`` or ``right`` if its names say so, and otherwise empty."""
        if self.is_gripper:  # In a finger's name, left and right tell the finger.
            return names.side_of(self.owner.topic)
        return names.side_of(self.owner.topic, self.joints[0])

    @property
    def reliability(self) -> tuple[bool, int]:
        """A key that is greatest for the best of the channels that measure the same joints.

        A controller's state comes last, because it can fall silent. Then more messages are better.
        """
        return self.owner.msgtype != message_types.CONTROLLER_STATE, self.owner.message_count

    def nearness(self, topic: str) -> names.TopicNearness:
        """Return how likely a command's topic is to be for this part, as a key for sorting."""
        is_same_side = self.side == names.side_of(topic)
        shared_depth = names.nearness(topic, self.owner.topic).shared_depth
        return names.TopicNearness(is_same_side, shared_depth)


@dataclass(frozen=True)
class PartFit:
    """How a command's numbers fit one part, if they are read as ``interface``."""

    part: RobotPart
    interface: names.Interface
    match: MotionMatch

    @property
    def joints(self) -> tuple[str, ...]:
        """The part's joints, in the order of the command's numbers."""
        return tuple(self.part.joints[column] for column in self.match.order)


def measured_parts(guesses: Sequence[ChannelGuess]) -> list[RobotPart]:
    """Return the arms and grippers of all guesses that measure joints and have a trace.

    A left and a right arm on one topic give three parts: each arm, and both together.
    """
    parts = []
    for guess in guesses:
        if not guess.measures_joints or guess.trace is None:
            continue
        joints = guess.trace.joints
        arm = () if guess.spec.subject == "gripper" else names.arm_joints(joints)
        fingers = tuple(joint for joint in joints if joint not in arm)
        left_arm = tuple(joint for joint in arm if names.side_of(joint) == "left")
        right_arm = tuple(joint for joint in arm if names.side_of(joint) == "right")
        for group in dict.fromkeys([left_arm, right_arm, arm, fingers]):
            if group:
                trace = guess.trace.of_joints(group)
                parts.append(RobotPart(guess, trace, is_gripper=group == fingers))
    return parts


def arms_with_grippers(parts: Sequence[RobotPart]) -> list[RobotPart]:
    """Return each arm followed by one finger of each gripper, as a single array may command them.

    An arm is not combined with a gripper of the other side.
    """
    arms = [part for part in parts if not part.is_gripper]
    grippers = [part for part in parts if part.is_gripper]
    combined = []
    for arm in arms:
        for gripper in grippers:
            finger = gripper.trace.of_joints(gripper.joints[:1])
            if names.are_opposite(arm.side, gripper.side) or finger.joints[0] in arm.joints:
                continue
            trace = JointTrace(
                arm.joints + finger.joints,
                np.hstack([arm.trace.values, finger.values]),
                arm.trace.sent_values | finger.sent_values,
            )
            combined.append(RobotPart(arm.owner, trace, is_gripper=False))
    return combined


def best_fit(
    topic: str, trace: JointTrace, parts: Sequence[RobotPart], interfaces: Sequence[names.Interface]
) -> PartFit | None:
    """Find the part whose motion fits a command best. The fit may still be poor.

    Args:
        topic: The command's topic.
        trace: The command's numbers, in any order of joints.
        parts: The parts to try. Only those with as many joints, and not of the other side, count.
        interfaces: What the numbers may be. Efforts cannot be compared with a motion.

    Returns:
        The best fit, or None if no part could be compared.
    """
    fits = []
    for part in parts:
        if len(part.joints) != len(trace.joints) or names.are_opposite(topic, part.side):
            continue
        for interface in interfaces:
            if interface == "position":
                measured = part.trace.values
            elif interface == "velocity" and has_moved(part.trace.values):
                measured = velocities(part.trace.values)
            else:
                continue
            match = match_motions(trace.values, measured, find_order=True)
            fits.append(PartFit(part, interface, match))

    def rank(fit: PartFit) -> tuple[object, ...]:
        return fit.match.follows, fit.match.is_near, fit.part.nearness(topic), fit.part.reliability

    return max(fits, key=rank, default=None)
