"""Keep one transport of each camera, and find its CameraInfo.

image_transport offers the same images on several topics, such as ``/image``, ``/image/compressed``
and ``/image/compressedDepth``. Recording more than one of them only fills the disk.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import LOST_COLOUR_WARNING
from contact_rig.rig import message_types
from contact_rig_data.bags import Reader
from contact_rig_data.draft.observation import ObservedChannel
from contact_rig_data.draft.rig_text import DraftChannel
from contact_rig_data.recording.inference import first_messages

_TRANSPORT_SUFFIX = re.compile(r"/compressed(Depth)?$")
# A topic's name that a rig file can hold.
_VALID_TOPIC = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


class _TransportRank(IntEnum):
    """How well a transport suits its camera, the best first."""

    SUITABLE_COMPRESSION = 0
    RAW = 1
    WRONG_COMPRESSION = 2  # ``compressed`` for depth, or ``compressedDepth`` for colour.
    DAMAGED = 3


def drop_extra_transports(observations: Iterable[ObservedChannel]) -> None:
    """Mark all but the best transport of each camera as unusable.

    The best is the smallest that loses nothing but fine detail.
    """
    cameras: dict[str, list[ObservedChannel]] = {}
    for observed in observations:
        if observed.picture and not observed.why_unusable:
            base_topic = _TRANSPORT_SUFFIX.sub("", observed.channel.topic)
            cameras.setdefault(base_topic, []).append(observed)

    for transports in cameras.values():
        is_depth = any(observed.channel.spec.quantity == "depth" for observed in transports)
        best, *others = sorted(transports, key=lambda observed: _rank(observed, is_depth))
        for observed in others:
            observed.why_unusable = f"it has the same images as {best.channel.topic}."


def complete_camera(channel: DraftChannel, observed: ObservedChannel, reader: Reader) -> None:
    """Add hints about an image channel's first picture, and set its ``camera_info``.

    That is the CameraInfo beside the images, or else the nearest in name with their ``frame_id``.
    """
    if cause := _why_unreadable(observed):
        channel.hints.append(f"Its first image cannot be used: {cause}")
    if _has_lost_colour(observed):
        channel.hints.append(f"Its {LOST_COLOUR_WARNING}")

    info_topics = [
        topic
        for topic, info in reader.topics.items()
        if info.schema.msgtype == message_types.CAMERA_INFO
    ]
    if observed.channel.info_topic in info_topics:
        channel.set_key("camera_info", observed.channel.info_topic)
        return

    frame_id = _frame_id(reader, channel.topic)
    with_same_frame = [
        topic
        for topic in info_topics
        if frame_id and _VALID_TOPIC.fullmatch(topic) and _frame_id(reader, topic) == frame_id
    ]
    if with_same_frame:
        nearest = get_close_matches(channel.topic, with_same_frame, n=1, cutoff=0)[0]
        channel.set_key("camera_info", nearest, "it has the same frame_id")
    elif not channel.spec.is_touch:
        channel.hints.append("No CameraInfo was found for it. If there is one, add camera_info.")


def _rank(observed: ObservedChannel, is_depth: bool) -> _TransportRank:
    topic = observed.channel.topic
    if _why_unreadable(observed) or _has_lost_colour(observed):
        return _TransportRank.DAMAGED
    if not _TRANSPORT_SUFFIX.search(topic):
        return _TransportRank.RAW
    if topic.endswith("Depth") == is_depth:
        return _TransportRank.SUITABLE_COMPRESSION
    return _TransportRank.WRONG_COMPRESSION


def _why_unreadable(observed: ObservedChannel) -> str:
    """Return why a channel's first picture gives no pixels, or an empty string."""
    try:
        has_pixels = observed.picture and observed.picture.pixels().size
    except ChannelError as error:
        return str(error)
    return "" if has_pixels else "it is empty."


def _has_lost_colour(observed: ObservedChannel) -> bool:
    return bool(observed.picture and observed.picture.lost_colour())


def _frame_id(reader: Reader, topic: str) -> str:
    """Return the ``frame_id`` of a topic's first message, or an empty string if it has none."""
    message = next(first_messages(reader, topic, count=1), None)
    header = getattr(message, "header", None)
    return str(getattr(header, "frame_id", ""))
