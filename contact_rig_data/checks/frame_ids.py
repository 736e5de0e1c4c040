"""Findings on a channel whose messages do not all name the same ``frame_id``.

Its values are then in different axes, or come from different publishers.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.message import PackedMessages, gather_bytes
from contact_rig.messages.schema import Schema
from contact_rig.samples import Mask, Times
from contact_rig.wording import listed
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import Track
from contact_rig_data.recording import Recording

# The length of a leading header's frame_id is at this byte, in CDR and in ROS 1. Its text follows.
_LENGTH_AT = 12
_TEXT_AT = 16
_LONGEST_NAME = 255
# With more names than this, a driver counts its messages in the frame_id.
_MOST_NAMES = 8
_MOST_NAMED = 3


def frame_changes(
    recording: Recording, tracks: Mapping[str, Track], context: Context
) -> Iterator[Finding]:
    """The samples in another frame than most of those in the episodes are masked."""
    schemas = {n: recording.reader.topics[t.channel.topic].schema for n, t in tracks.items()}
    wanted = {name: track for name, track in tracks.items() if _has_header(schemas[name])}
    names: dict[str, set[str]] = {track.channel.topic: set() for track in wanted.values()}
    for stretch in recording.reader.stretches(names) if names else ():
        for topic, (_, messages) in stretch.items():
            if len(names[topic]) <= _MOST_NAMES:
                names[topic].update(_by_frame(messages))
    for name, track in wanted.items():
        if 1 < len(names[track.channel.topic]) <= _MOST_NAMES:
            yield from _findings(track, _rows_by_frame(recording, track, schemas[name]), context)


def _has_header(schema: Schema) -> bool:
    fields = schema.types.fielddefs[schema.msgtype][1]
    return bool(fields) and fields[0][1][1] == "std_msgs/msg/Header"


def _by_frame(messages: PackedMessages) -> dict[str, list[int] | slice]:
    """The indices of the messages that name each frame. Those that name none are left out."""
    first = _frame_field(messages, 0)
    if first and messages.lengths.min() >= _LENGTH_AT + len(first):
        fields = gather_bytes(messages.buffer, messages.starts + _LENGTH_AT, len(first))
        if fields.tobytes() == first * len(messages):
            return {name: slice(None)} if (name := _name(first)) else {}
    found: dict[str, list[int]] = {}
    for index in range(len(messages)):
        found.setdefault(_name(_frame_field(messages, index)), []).append(index)
    return {name: indices for name, indices in found.items() if name}


def _frame_field(messages: PackedMessages, index: int) -> bytes:
    """The bytes of a frame_id with its length before it; none if the message is too short."""
    start = int(messages.starts[index])
    head = messages.buffer[start : start + min(messages.lengths[index], _TEXT_AT + _LONGEST_NAME)]
    word = head[_LENGTH_AT:_TEXT_AT].tobytes()
    length = min(int.from_bytes(word, "little"), int.from_bytes(word, "big"))
    return head[_LENGTH_AT : _TEXT_AT + length].tobytes() if _TEXT_AT + length <= len(head) else b""


def _name(field: bytes) -> str:
    """Empty for a number, and for what is no text. ROS 1's leading slash means nothing."""
    text = field[_TEXT_AT - _LENGTH_AT :].rstrip(b"\0").decode("ascii", "replace").lstrip("/")
    return text if text.isascii() and text.isprintable() and not text.isdigit() else ""


def _rows_by_frame(recording: Recording, track: Track, schema: Schema) -> dict[str, Mask]:
    """Each frame's rows of a channel. Messages for another channel on its topic do not count."""
    decoders: dict[str, Decoder] = {}
    arrivals: dict[str, set[tuple[int, int]]] = {}
    columns: dict[str, set[str]] = {}
    for stretch in recording.reader.stretches([track.channel.topic]):
        receive_ns, messages = stretch[track.channel.topic]
        for frame, rows in _by_frame(messages).items():
            chosen = np.arange(len(messages))[rows]
            decoder = decoders.setdefault(frame, Decoder(track.name, track.channel, schema))
            try:
                own = decoder.decode(messages[chosen], receive_ns[chosen])
            except ChannelError:
                continue
            received = recording.receive_clock.to_rig(own.receive_ns)
            arrivals.setdefault(frame, set()).update(_pairs(received, own.stamp_ns))
            known = np.isfinite(own.values).any(axis=0)
            columns.setdefault(frame, set()).update(np.array(own.columns, str)[known].tolist())
    shares_no_column = sum(map(len, columns.values())) == len(set().union(*columns.values()))
    if track.channel.spec.per_joint and shares_no_column:
        return {}  # Each publisher sends joints of its own.
    pairs = [
        pair
        for _, block in recording.blocks([track.name])
        for pair in _pairs(block.receive_ns, block.stamp_ns)
    ]
    return {
        frame: np.array([pair in own for pair in pairs], bool) for frame, own in arrivals.items()
    }


def _pairs(receive_ns: Times, stamp_ns: Times) -> Iterator[tuple[int, int]]:
    return zip(receive_ns.tolist(), stamp_ns.tolist(), strict=True)


def _findings(track: Track, rows: dict[str, Mask], context: Context) -> Iterator[Finding]:
    rows = {frame: own for frame, own in rows.items() if own.any()}
    if len(rows) < 2:
        return
    kept = context.is_kept(track.time_ns)
    usual = max(rows, key=lambda frame: (np.count_nonzero(rows[frame] & kept), rows[frame].sum()))
    del rows[usual]
    context.usual_frames[track.name] = usual
    others = listed((f"'{frame}'" for frame in rows), _MOST_NAMED)
    text = f"Its frame_id is {others}, not its usual '{usual}', in {{amount}}"
    spans = track.where(np.any(list(rows.values()), axis=0))
    yield from context.weigh(
        Fault("frame_changed", track.name, spans, text, 0, 0, track.amount, masks=True)
    )
