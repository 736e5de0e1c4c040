"""Image channels: one transport of each camera, and its CameraInfo."""

import re
from difflib import get_close_matches

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import LOST_COLOUR_WARNING
from contact_rig.rig import message_types
from contact_rig_data.bags import Reader
from contact_rig_data.draft.observation import Observation
from contact_rig_data.draft.text import Entry

_TRANSPORT = re.compile(r"/compressed(Depth)?$")


def drop_copies(seen: dict[str, Observation]) -> None:
    """Of the transports of one image topic, keep the smallest that loses nothing but detail."""
    cameras: dict[str, list[Observation]] = {}
    for one in seen.values():
        if one.picture and not one.problem:
            cameras.setdefault(_TRANSPORT.sub("", one.channel.topic), []).append(one)
    for copies in cameras.values():
        depth = any(one.channel.spec.quantity == "depth" for one in copies)
        best, *others = sorted(copies, key=lambda one: _rank(one, depth))
        for one in others:
            one.problem = f"it has the same images as {best.channel.topic}."


def _rank(one: Observation, depth: bool) -> int:
    if _unreadable(one) or (one.picture and one.picture.lost_colour()):
        return 3
    if not _TRANSPORT.search(one.channel.topic):
        return 1
    return 0 if one.channel.topic.endswith("Depth") == depth else 2


def _unreadable(one: Observation) -> str:
    try:
        return "" if one.picture and one.picture.pixels().size else "it is empty."
    except ChannelError as error:
        return str(error)


def add_camera(entry: Entry, one: Observation, reader: Reader) -> None:
    """Name its CameraInfo: the one beside it, or else the nearest that has the same frame."""
    if cause := _unreadable(one):
        entry.hints.append(f"Its first image cannot be used: {cause}")
    if one.picture and one.picture.lost_colour():
        entry.hints.append(f"Its {LOST_COLOUR_WARNING}")
    infos = [
        t for t, info in reader.topics.items() if info.schema.msgtype == message_types.CAMERA_INFO
    ]
    if one.channel.info_topic in infos:
        entry.keys["camera_info"] = one.channel.info_topic, ""
        return
    frame = _frame(reader, entry.topic)
    alike = [t for t in infos if frame and re.fullmatch(r"(/[A-Za-z_]\w*)+", t, re.ASCII)]
    if alike := [topic for topic in alike if _frame(reader, topic) == frame]:
        nearest = get_close_matches(entry.topic, alike, n=1, cutoff=0)[0]
        entry.keys["camera_info"] = nearest, "it has the same frame_id"
    elif not entry.spec.is_touch:
        entry.hints.append("No CameraInfo was found for it. If there is one, add camera_info.")


def _frame(reader: Reader, topic: str) -> str:
    first = next(reader.messages([topic]), None)
    try:
        return str(reader.topics[topic].schema.decode(first.data).header.frame_id) if first else ""
    except (ChannelError, AttributeError):
        return ""
