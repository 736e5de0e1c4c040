"""The channels that a bag's topics suggest by their types and names."""

import re
from contextlib import suppress

from contact_rig import topics
from contact_rig.errors import ChannelError, ConfigError
from contact_rig.messages.hands import KEYPOINT_COUNT, SIDES
from contact_rig.rig import KINDS, Channel, Kind, message_types
from contact_rig.rig.kinds import kinds_where
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import Guess
from contact_rig_data.recording.inference.probes import first_messages

# A numeric image with more cells than this is a picture, and no array of taxels.
_MAX_TAXEL_CELLS = 1024
PLAIN_NUMBERS = (
    message_types.FLOAT32,
    message_types.FLOAT32_ARRAY,
    message_types.FLOAT64,
    message_types.FLOAT64_ARRAY,
)
"""Types that hold numbers, and nothing that says what they mean."""

# Types too general to mean anything without a hint in the topic's name. A twist may be measured.
_NEED_HINT = (
    *PLAIN_NUMBERS,
    message_types.PLAIN_TWIST,
    message_types.POSE_ARRAY,
    message_types.TWIST,
)


def candidates(reader: Reader) -> list[Guess]:
    """A first guess for each topic that one of the kinds accepts, in the order of the topics."""
    guesses: dict[str, Guess] = {}
    for topic, info in sorted(reader.topics.items()):
        if topic.startswith(topics.PREFIX) or info.serialization not in ("cdr", "ros1"):
            continue
        msgtype = info.schema.msgtype
        kinds = _kinds(reader, topic)
        is_bare = not kinds and msgtype in PLAIN_NUMBERS
        if is_bare:
            kinds = [kind for kind in accepting_kinds(msgtype) if KINDS[kind].is_command][:1]
        for kind in kinds:
            for side in _shared_sides(reader, topic):
                name = re.sub(r"\W+", "_", f"{topic}/{side}".strip("/"))
                while name in guesses:
                    name += "_command" if KINDS[kind].is_command else "_"
                with suppress(ConfigError):  # Not a name that ROS 2 allows.
                    channel = Channel(kind, topic, hand=side)
                    guesses[name] = Guess(
                        name, channel, msgtype, info.count, is_bare_numbers=is_bare
                    )
    return list(guesses.values())


def accepting_kinds(msgtype: str) -> tuple[Kind, ...]:
    """The kinds that read a type as it is, and that say what it means."""
    return kinds_where(lambda spec: msgtype in spec.types and spec.subject != "unknown")


def _kinds(reader: Reader, topic: str) -> list[Kind]:
    """The kind of each channel that a topic gives. Most give one or none."""
    msgtype = reader.topics[topic].schema.msgtype
    accepting = list(accepting_kinds(msgtype))
    hinted = _hinted(topic, accepting)
    if msgtype == message_types.TF:  # Only the user knows which frames matter.
        return []
    if msgtype.startswith("audio_common_msgs"):  # They do not say whether they hold PCM.
        return []
    if msgtype == message_types.CONTROLLER_STATE:  # It has the command and the measurement.
        return accepting
    if msgtype in (message_types.IMAGE, message_types.COMPRESSED_IMAGE):
        return [_image_kind(reader, topic) or next(iter(hinted), "camera")]
    if msgtype == message_types.POSE_ARRAY and (size := _pose_count(reader, topic)):
        return accepting if size == KEYPOINT_COUNT else []
    if msgtype in PLAIN_NUMBERS and names.names_no_motion(topic):
        return []
    if msgtype in _NEED_HINT:
        return hinted[:1]
    return (hinted or accepting)[:1]


def _hinted(topic: str, accepting: list[Kind]) -> list[Kind]:
    """Those kinds that the topic's name suggests, commands first."""
    sensors = {kind: KINDS[kind] for kind in accepting if not KINDS[kind].is_command}
    commands = [
        kind
        for kind in accepting
        if kind not in sensors and names.names_a_command(topic, KINDS[kind], sensors.values())
    ]
    return commands + [kind for kind, spec in sensors.items() if names.hints_at(spec, topic)]


def _pose_count(reader: Reader, topic: str) -> int:
    return next((len(m.poses) for m in first_messages(reader, topic) if m.poses), 0)


def _shared_sides(reader: Reader, topic: str) -> tuple[str, ...]:
    """A topic that carries both hands is two channels."""
    if reader.topics[topic].schema.msgtype not in (message_types.HAND, message_types.HAND_2D):
        return ("",)
    named = {message.side.lower() for message in first_messages(reader, topic)}
    return SIDES if named.issuperset(SIDES) else ("",)


def _image_kind(reader: Reader, topic: str) -> Kind | None:
    """What the first raw image's size and encoding give away."""
    schema = reader.topics[topic].schema
    first = next(reader.messages([topic]), None) if schema.msgtype == message_types.IMAGE else None
    if first is None:
        return None
    try:
        image = schema.decode(first.data)
    except ChannelError:
        return None
    numeric = re.fullmatch(r"\d+[USF]C[13]|mono16", image.encoding)
    if numeric and 0 < image.height * image.width <= _MAX_TAXEL_CELLS:
        return "tactile"
    return "depth" if image.encoding in ("16UC1", "32FC1") else None
