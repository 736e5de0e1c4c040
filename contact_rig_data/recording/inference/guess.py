"""A guessed channel, and the first guess for each topic of a bag.

The table of kinds says which kinds read a topic's type. If several do, the topic's name chooses
among them, and failing that the first in the table is taken. Some types are so general that they
become a channel only if the name suggests one.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig import topics
from contact_rig.errors import ConfigError
from contact_rig.messages.hands import KEYPOINT_COUNT, SIDES
from contact_rig.rig import KINDS, Channel, Kind, KindSpec, message_types
from contact_rig.rig.kinds import kinds_where
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference import names, probes
from contact_rig_data.recording.inference.motion import JointTrace, has_moved

# Types that hold numbers, and nothing that says what they mean.
PLAIN_NUMBER_TYPES = (
    message_types.FLOAT32,
    message_types.FLOAT32_ARRAY,
    message_types.FLOAT64,
    message_types.FLOAT64_ARRAY,
)
# Types of joint command whose messages do not say which joints they are for.
NAMELESS_TYPES = (*PLAIN_NUMBER_TYPES, message_types.JOINT_TRAJECTORY_POINT)
# Types too general to mean anything without a hint in the topic's name. A twist may be measured.
_TYPES_THAT_NEED_A_HINT = (
    *PLAIN_NUMBER_TYPES,
    message_types.PLAIN_TWIST,
    message_types.POSE_ARRAY,
    message_types.TWIST,
)
# The formats of messages that can be decoded.
READABLE_SERIALISATIONS = ("cdr", "ros1")


@dataclass(eq=False)
class ChannelGuess:
    """A channel that a topic may be, with the evidence. Each step of the inference adds to it.

    Attributes:
        name: The channel's name, which is made from the topic's.
        channel: The channel as far as it is known.
        msgtype: The topic's type.
        message_count: The topic's number of messages.
        trace: How its joints moved. None if it has no joints, or none was read.
        is_bare_numbers: Whether neither its type nor its name tells what it means. It becomes a
            channel only if the joints are seen to follow it.
        is_leader: Whether it was taken for a command because the robot follows it.
        driven_joints: The joints that it commands, as the channel in ``of`` names them.
        remarks: For each key that ``set_key`` has set, where the value comes from.
        hints: Sentences on what the user should check.
        why_set_aside: Why it should be no channel. Empty if it should be one.
    """

    name: str
    channel: Channel
    msgtype: str
    message_count: int
    trace: JointTrace | None = None
    is_bare_numbers: bool = False
    is_leader: bool = False
    driven_joints: tuple[str, ...] = ()
    remarks: dict[str, str] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    why_set_aside: str = ""

    @property
    def topic(self) -> str:
        """Its channel's topic."""
        return self.channel.topic

    @property
    def spec(self) -> KindSpec:
        """Its present kind's entry in the table of kinds."""
        return self.channel.spec

    @property
    def measures_joints(self) -> bool:
        """Whether it tells where an arm or a gripper is."""
        return self.spec.per_joint and self.spec.senses == "motion"

    @property
    def commands_joints(self) -> bool:
        """Whether it tells an arm's or a gripper's joints what to do."""
        return self.spec.per_joint and self.spec.is_command

    @property
    def traced_joints(self) -> tuple[str, ...]:
        """The joints of its trace. Empty if it has no trace."""
        return self.trace.joints if self.trace else ()

    @property
    def has_moved(self) -> bool:
        """Whether it has a trace that shows motion."""
        return self.trace is not None and has_moved(self.trace.values)

    def set_key(self, key: str, value: Any, remark: str = "") -> None:
        """Set one key of the channel. The remark goes beside it in a drafted rig file."""
        self.channel = replace(self.channel, **{key: value})
        self.remarks[key] = remark


def kinds_for_type(msgtype: str) -> tuple[Kind, ...]:
    """Return the kinds that read a type as it is, except those that assume no meaning."""
    return kinds_where(lambda spec: msgtype in spec.types and spec.subject != "unknown")


def first_guesses(reader: Reader) -> list[ChannelGuess]:
    """Return a guess for each topic that some kind reads, in the order of the topics' names.

    A controller's state gives two, and so does a topic that carries both of a person's hands.
    """
    guesses: dict[str, ChannelGuess] = {}
    for topic, info in sorted(reader.topics.items()):
        if topic.startswith(topics.PREFIX) or info.serialization not in READABLE_SERIALISATIONS:
            continue
        msgtype = info.schema.msgtype
        kinds = _guess_kinds(reader, topic)
        is_bare_numbers = not kinds and msgtype in PLAIN_NUMBER_TYPES
        if is_bare_numbers:
            # They are tried as a command, and dropped later unless the joints follow them.
            kinds = [kind for kind in kinds_for_type(msgtype) if KINDS[kind].is_command][:1]

        for kind in kinds:
            sides = SIDES if probes.has_both_hands(reader, topic) else ("",)
            for side in sides:
                try:
                    channel = Channel(kind, topic, hand=side)
                except ConfigError:  # The topic's name is not one that ROS 2 allows.
                    continue
                name = _unused_name(channel, guesses)
                guesses[name] = ChannelGuess(
                    name, channel, msgtype, info.count, is_bare_numbers=is_bare_numbers
                )
    return list(guesses.values())


def _unused_name(channel: Channel, guesses: dict[str, ChannelGuess]) -> str:
    """Name a channel after its topic and its hand, as ``/left/wrench`` gives ``left_wrench``."""
    name = re.sub(r"\W+", "_", f"{channel.topic}/{channel.hand}".strip("/"))
    while name in guesses:
        name += "_command" if channel.spec.is_command else "_"
    return name


def _guess_kinds(reader: Reader, topic: str) -> list[Kind]:
    """Return the kind of each channel that a topic gives. Most topics give one or none."""
    msgtype = reader.topics[topic].schema.msgtype
    possible = list(kinds_for_type(msgtype))
    suggested = _kinds_suggested_by_name(topic, possible)

    if msgtype == message_types.TF:  # Only the user knows which frames matter.
        return []
    if msgtype.startswith("audio_common_msgs"):  # They do not say whether they hold PCM.
        return []
    if msgtype == message_types.CONTROLLER_STATE:  # It has the command and the measurement.
        return possible
    if msgtype in (message_types.IMAGE, message_types.COMPRESSED_IMAGE):
        return [probes.raw_image_kind(reader, topic) or next(iter(suggested), "camera")]
    if msgtype == message_types.POSE_ARRAY:
        pose_count = probes.pose_count(reader, topic)
        if pose_count:
            return possible if pose_count == KEYPOINT_COUNT else []
    if msgtype in PLAIN_NUMBER_TYPES and names.suggests_setting(topic):
        return []
    if msgtype in _TYPES_THAT_NEED_A_HINT:
        return suggested[:1]
    return (suggested or possible)[:1]


def _kinds_suggested_by_name(topic: str, possible: list[Kind]) -> list[Kind]:
    """Return those of the possible kinds that a topic's name suggests, commands first."""
    sensors = {kind: KINDS[kind] for kind in possible if not KINDS[kind].is_command}
    commands = [
        kind
        for kind in possible
        if kind not in sensors and names.suggests_command(topic, KINDS[kind], sensors.values())
    ]
    return commands + [kind for kind, spec in sensors.items() if names.suggests_kind(topic, spec)]
