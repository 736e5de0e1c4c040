"""The arms and grippers that a bag measures, which are what a joint command can drive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import Guess, Trace


@dataclass(frozen=True, eq=False)
class Part:
    """An arm or a gripper. ``owner`` is the channel that measures it, perhaps among others."""

    owner: Guess
    trace: Trace
    is_gripper: bool

    @property
    def joints(self) -> tuple[str, ...]:
        """Its joints' names."""
        return self.trace.joints

    @property
    def side(self) -> str:
        """Left or right, if its names say. A gripper's joints have sides of their own."""
        return names.side_of(self.owner.topic, "" if self.is_gripper else self.joints[0])

    def nearness(self, topic: str) -> tuple[bool, int]:
        """Sorts parts by how well a command's topic suits them."""
        _, shared = names.nearness(topic, self.owner.topic)
        return self.side == names.side_of(topic), shared

    @property
    def quality(self) -> tuple[bool, int]:
        """Sorts the channels that measure the same joints. A controller's state can fall silent."""
        return self.owner.msgtype != message_types.CONTROLLER_STATE, self.owner.count


def measured_parts(guesses: Sequence[Guess]) -> list[Part]:
    """Each channel's arms and gripper. A left and a right arm on one topic count apart too."""
    parts = []
    for guess in guesses:
        if not guess.measures_joints or guess.trace is None:
            continue
        joints = guess.trace.joints
        is_gripper = guess.channel.spec.subject == "gripper"
        fingers = tuple(joint for joint in joints if is_gripper or names.names_a_gripper(joint))
        arm = tuple(joint for joint in joints if joint not in fingers)
        sides = [tuple(j for j in arm if names.side_of(j) == side) for side in ("left", "right")]
        for group in filter(None, dict.fromkeys([*sides, arm, fingers])):
            parts.append(Part(guess, guess.trace.of_joints(group), is_gripper=group == fingers))
    return parts


def arms_with_grippers(parts: Sequence[Part]) -> list[Part]:
    """Each arm followed by one finger of a gripper on its side, as a single array commands them."""
    joined = []
    for arm in (part for part in parts if not part.is_gripper):
        for gripper in (part for part in parts if part.is_gripper):
            finger = gripper.trace.of_joints(gripper.joints[:1])
            if names.are_opposite(arm.side, gripper.side) or finger.joints[0] in arm.joints:
                continue
            values = np.hstack([arm.trace.values, finger.values])
            trace = Trace(arm.joints + finger.joints, values, arm.trace.samples | finger.samples)
            joined.append(Part(arm.owner, trace, is_gripper=False))
    return joined
