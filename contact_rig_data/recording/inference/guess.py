"""One guessed channel, with the evidence for it."""

from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig.rig import Channel
from contact_rig.samples import Floats


@dataclass(frozen=True, eq=False)
class Trace:
    """How some joints moved at the start of a bag. All traces of a bag share their rows' times.

    Attributes:
        joints: Their names, or "0", "1" and so on if the messages give none.
        values: (rows, joints) positions, or a nameless command's numbers. NaN where unknown.
        samples: For each joint, the values just as they were sent.
    """

    joints: tuple[str, ...]
    values: Floats
    samples: dict[str, Floats]

    def of_joints(self, joints: tuple[str, ...]) -> "Trace":
        """The trace of some of its joints, in the given order."""
        columns = [self.joints.index(joint) for joint in joints]
        samples = {joint: self.samples[joint] for joint in joints}
        return Trace(joints, self.values[:, columns], samples)


@dataclass(eq=False)
class Guess:
    """A channel that a topic may be. Each step of the inference adds to it.

    Attributes:
        count: The topic's number of messages.
        trace: None if it has no joints, or none was read.
        is_bare_numbers: Whether neither its type nor its name tells what it means. It becomes a
            channel only if the joints are seen to follow it.
        is_leader: Whether it was taken for a command because the robot follows it.
        drives: The measured joints that it commands, as the channel in ``of`` names them.
        remarks: For some keys of the channel, where the value comes from.
        hints: Sentences on what the user should check.
        set_aside: Why it should be no channel; empty if it should.
    """

    name: str
    channel: Channel
    msgtype: str
    count: int
    trace: Trace | None = None
    is_bare_numbers: bool = False
    is_leader: bool = False
    drives: tuple[str, ...] = ()
    remarks: dict[str, str] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    set_aside: str = ""

    @property
    def topic(self) -> str:
        """Its channel's topic."""
        return self.channel.topic

    @property
    def measures_joints(self) -> bool:
        """Whether it tells where an arm or a gripper is."""
        return self.channel.spec.per_joint and self.channel.spec.senses == "motion"

    @property
    def commands_joints(self) -> bool:
        """Whether it tells an arm's or a gripper's joints what to do."""
        return self.channel.spec.per_joint and self.channel.spec.is_command

    def set_key(self, key: str, value: Any, remark: str = "") -> None:
        """Give the channel one key. The remark goes beside it in a drafted rig file."""
        self.channel = replace(self.channel, **{key: value})
        self.remarks[key] = remark
