"""Checks that all of a channel's messages are of one format, which can be read.

A camera that restarts may come back with another image size or encoding. A message that names
another ``frame_id`` has its values in other axes, or comes from another publisher. In both cases
the format of most samples in the episodes counts as the usual one, and the others are masked.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.message import PackedMessages, gather_bytes
from contact_rig.messages.picture import LOST_COLOUR_WARNING
from contact_rig.messages.schema import Schema
from contact_rig.samples import Mask, Times
from contact_rig.wording import listed
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import MAX_NAMES_IN_MESSAGE, Finding
from contact_rig_data.checks.track import ChannelTrack, ImageForm, SampleFlag
from contact_rig_data.recording import Recording

# In a message that begins with a header, the length of the ``frame_id`` is at this byte. That holds
# for CDR and for ROS 1, so the name can be read without decoding the message.
_LENGTH_OFFSET = 12
# The text of the name follows its length.
_TEXT_OFFSET = 16
# A longer name is taken for damage. Chosen by judgement.
_MAX_NAME_BYTES = 255
# A topic with more names than this has a driver that numbers its messages in the ``frame_id``.
# Chosen by judgement.
_MAX_FRAME_IDS = 8


def check_images(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report images that have lost their colour, cannot be opened, or change size or encoding."""
    if not track.channel.spec.is_image:
        return
    context = evidence.context
    if track.lost_colour:
        yield Finding(
            "warning", "colour_lost", track.name, f"Its {_first_sentence(LOST_COLOUR_WARNING)}."
        )
    if track.unsupported:
        yield from _unsupported_image_findings(track, context)
    if not track.forms:
        return
    usual = _usual_form(track, context)
    for index, form in enumerate(track.forms):
        if form == usual:
            continue
        if (form.width, form.height) != (usual.width, usual.height):
            code = "image_size"
            change = f"{form.width} x {form.height}, not its usual {usual.width} x {usual.height}"
        else:
            code = "image_encoding"
            change = f"{form.content}, not its usual {usual.content}"
        spans = track.spans_where(track.form_index == index)
        text = f"It is {change}, in {{amount}}"
        yield from context.weigh_loss(track, code, spans, text, mask=True)


def check_frame_ids(evidence: Evidence) -> Iterator[Finding]:
    """Fail each episode in which a channel names another ``frame_id`` than its usual one.

    A quick pass over the raw bytes finds the topics that name several. Only those are decoded.
    """
    reader = evidence.recording.reader
    tracks = [
        track
        for track in evidence.tracks.values()
        if _begins_with_header(reader.topics[track.channel.topic].schema)
    ]
    if not tracks:
        return
    frame_ids: dict[str, set[str]] = {track.channel.topic: set() for track in tracks}
    for stretch in reader.stretches(frame_ids):
        for topic, (_, messages) in stretch.items():
            if len(frame_ids[topic]) <= _MAX_FRAME_IDS:
                frame_ids[topic].update(_indices_by_frame_id(messages))
    for track in tracks:
        if 1 < len(frame_ids[track.channel.topic]) <= _MAX_FRAME_IDS:
            masks = _masks_by_frame_id(evidence.recording, track)
            if len(masks) > 1:
                yield from _frame_id_findings(track, masks, evidence.context)


def _first_sentence(text: str) -> str:
    return text.partition(". ")[0]


def _usual_form(track: ChannelTrack, context: CheckContext) -> ImageForm:
    """Return the form of most readable frames in the kept episodes, or else in the whole bag."""
    is_readable = track.form_index >= 0
    is_in_episode = is_readable & context.is_in_kept_episode(track.time_ns)
    is_counted = is_in_episode if is_in_episode.any() else is_readable
    return track.forms[int(np.bincount(track.form_index[is_counted]).argmax())]


def _unsupported_image_findings(track: ChannelTrack, context: CheckContext) -> Iterator[Finding]:
    """Report and mask the images that are intact, but in a form that cannot be opened."""
    spans = track.spans_where((track.form_index < 0) & ~track.has(SampleFlag.DAMAGED))
    reason = _first_sentence(track.unsupported).rstrip(".")
    if track.forms:
        text = f"It changes to an unsupported form ({reason}) in {{amount}}"
        yield from context.weigh_loss(track, "undecoded", spans, text, mask=True)
    else:
        context.mask(track.name, spans)
        yield Finding("error", "undecoded", track.name, f"Its frames are unsupported: {reason}.")


def _frame_id_findings(
    track: ChannelTrack, masks: dict[str, Mask], context: CheckContext
) -> list[Finding]:
    """Choose the usual one of several frame ids, and report the samples that name the others."""
    is_in_episode = context.is_in_kept_episode(track.time_ns)

    def sample_counts(frame_id: str) -> tuple[int, int]:
        return int((masks[frame_id] & is_in_episode).sum()), int(masks[frame_id].sum())

    usual = max(masks, key=sample_counts)
    context.usual_frames[track.name] = usual
    others = [frame_id for frame_id in masks if frame_id != usual]
    spans = track.spans_where(np.any([masks[frame_id] for frame_id in others], axis=0))
    names = listed((f"'{frame_id}'" for frame_id in others), MAX_NAMES_IN_MESSAGE)
    text = f"Its frame_id is {names}, not its usual '{usual}', in {{amount}}"
    return context.fail_episodes(track, "frame_changed", spans, text, mask=True)


def _masks_by_frame_id(recording: Recording, track: ChannelTrack) -> dict[str, Mask]:
    """Return, for each ``frame_id`` that a channel's samples name, a mask of those samples.

    A topic may also carry messages for other channels, so a message's index is not a sample's row.
    We decode the messages of each frame apart, and know a sample by its receive time and its stamp.
    """
    topic = track.channel.topic
    schema = recording.reader.topics[topic].schema
    decoders: dict[str, Decoder] = {}
    sample_keys: dict[str, set[tuple[int, int]]] = {}
    columns: dict[str, set[str]] = {}
    for stretch in recording.reader.stretches([topic]):
        receive_ns, messages = stretch[topic]
        for frame_id, indices in _indices_by_frame_id(messages).items():
            if frame_id not in decoders:
                decoders[frame_id] = Decoder(track.name, track.channel, schema)
            try:
                samples = decoders[frame_id].decode(messages[indices], receive_ns[indices])
            except ChannelError:
                continue
            keys = _keys(recording.receive_clock.to_rig(samples.receive_ns), samples.stamp_ns)
            sample_keys.setdefault(frame_id, set()).update(keys)
            has_value = np.isfinite(samples.values).any(axis=0)
            names = [samples.columns[index] for index in np.flatnonzero(has_value)]
            columns.setdefault(frame_id, set()).update(names)

    share_no_column = sum(map(len, columns.values())) == len(set().union(*columns.values()))
    if track.channel.spec.per_joint and share_no_column:
        return {}  # Each publisher sends joints of its own, and may name any frame.
    row_keys: list[tuple[int, int]] = []
    for _, block in recording.blocks([track.name]):
        row_keys += _keys(block.receive_ns, block.stamp_ns)
    masks = {
        frame_id: np.array([key in own_keys for key in row_keys], bool)
        for frame_id, own_keys in sample_keys.items()
    }
    return {frame_id: mask for frame_id, mask in masks.items() if mask.any()}


def _keys(receive_ns: Times, stamp_ns: Times) -> Iterator[tuple[int, int]]:
    return zip(receive_ns.tolist(), stamp_ns.tolist(), strict=True)


def _begins_with_header(schema: Schema) -> bool:
    _, fields = schema.types.fielddefs[schema.msgtype]
    if not fields:
        return False
    _, (_, first_type) = fields[0]
    return first_type == "std_msgs/msg/Header"


def _indices_by_frame_id(messages: PackedMessages) -> dict[str, Times]:
    """Return the indices of the messages that name each frame. Those with no name are left out."""
    # Usually all messages name the first one's frame, which one comparison of bytes can show.
    first_field = _frame_id_field(messages, 0)
    if first_field and messages.lengths.min() >= _LENGTH_OFFSET + len(first_field):
        fields = gather_bytes(messages.buffer, messages.starts + _LENGTH_OFFSET, len(first_field))
        if fields.tobytes() == first_field * len(messages):
            name = _frame_name(first_field)
            return {name: np.arange(len(messages))} if name else {}
    indices: dict[str, list[int]] = {}
    for index in range(len(messages)):
        indices.setdefault(_frame_name(_frame_id_field(messages, index)), []).append(index)
    return {name: np.array(own) for name, own in indices.items() if name}


def _frame_id_field(messages: PackedMessages, index: int) -> bytes:
    """Return the bytes of a message's ``frame_id``, its length first. Empty if it is cut short."""
    start = int(messages.starts[index])
    size = min(messages.lengths[index], _TEXT_OFFSET + _MAX_NAME_BYTES)
    head = messages.buffer[start : start + size]
    length_bytes = head[_LENGTH_OFFSET:_TEXT_OFFSET].tobytes()
    # Read in the wrong byte order, a short length is huge.
    length = min(int.from_bytes(length_bytes, "little"), int.from_bytes(length_bytes, "big"))
    end = _TEXT_OFFSET + length
    return head[_LENGTH_OFFSET:end].tobytes() if end <= len(head) else b""


def _frame_name(field: bytes) -> str:
    """Return the name in a ``frame_id`` field. It is empty for a number, or if it is no text."""
    text = field[_TEXT_OFFSET - _LENGTH_OFFSET :].rstrip(b"\0").decode("ascii", "replace")
    name = text.lstrip("/")  # ROS 1's leading slash means nothing.
    return name if name.isascii() and name.isprintable() and not name.isdigit() else ""
