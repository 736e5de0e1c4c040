"""Take a snapshot of one end of a recording.

Baselines and arrival times come from the samples near that end. Intrinsics, extrinsics and frame
IDs come from the first or the last message that has them, wherever in the bag it is, because some
are published only once. What cannot be measured is noted in the snapshot, with the reason.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel
from contact_rig.rig.message_types import CAMERA_INFO, TF
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND
from contact_rig_data.bags import Reader
from contact_rig_data.calibration.baselines import find_baselines, resting_channels, search_windows
from contact_rig_data.calibration.excerpt import (
    ContactFinder,
    first_message,
    last_message,
    read_excerpt,
    sensor_span,
)
from contact_rig_data.calibration.snapshot import (
    ChannelLatency,
    Intrinsics,
    Moment,
    NothingToMeasureError,
    Snapshot,
    Transform,
    UnmeasuredError,
)
from contact_rig_data.recording import Recording

_STATIC_TF_TOPIC = "/tf_static"
# One step of a channel's `field`, such as `wrench` or `arms[0]`: a name, and perhaps an index.
_FIELD_STEP = re.compile(r"(?P<name>\w+)(?:\[(?P<index>\d+)\])?")


def take_snapshot(recording: Recording, moment: Moment) -> Snapshot:
    """Measure the calibration at the start or at the end of a recording.

    The search for a rest goes inwards from that end, but never past the middle, so the two
    snapshots never share a rest.
    """
    rig = recording.rig
    first_ns, last_ns = sensor_span(recording) or (0, 0)
    middle_ns = (first_ns + last_ns) // 2
    latest = moment == "end"
    half = (middle_ns, last_ns) if latest else (first_ns, middle_ns)
    contacts = ContactFinder(recording)
    baselines, reasons = find_baselines(recording, contacts, resting_channels(rig), half, latest)
    outermost = read_excerpt(recording, rig.channels, next(search_windows(half, latest)))

    snapshot = Snapshot(moment)
    for name, channel in rig.channels.items():
        section = "joint_errors" if channel.spec.is_command else "baselines"
        if name in baselines:
            getattr(snapshot, section)[name] = baselines[name]
        elif name in reasons:
            snapshot.unmeasured[f"{section}.{name}"] = f"near the {moment}, {reasons[name]}"

        arrival_ms = None
        with _noting_failure(snapshot, f"latencies.{name}.arrival_ms"):
            arrival_ms = _least_arrival_ms(channel, outermost.get(name, EMPTY))
        snapshot.latencies[name] = ChannelLatency(
            channel.latency_ms, channel.latency_sigma_ms, channel.latency_measured, arrival_ms
        )
    _add_geometry(snapshot, recording)
    return snapshot


@contextmanager
def _noting_failure(snapshot: Snapshot, key: str) -> Iterator[None]:
    """Catch an ``UnmeasuredError`` of the block, and note its reason under ``key``."""
    try:
        yield
    except NothingToMeasureError:
        pass
    except UnmeasuredError as reason:
        snapshot.unmeasured[key] = str(reason)


def _least_arrival_ms(channel: Channel, samples: Samples) -> float:
    """Return the least age that a stamp had when its message arrived."""
    if channel.clock == "device":
        raise UnmeasuredError("its stamps are on a clock of its own")
    is_stamped = samples.stamp_ns != 0
    if not is_stamped.any():
        if channel.spec.is_command:
            raise NothingToMeasureError("a command need not be stamped")
        raise UnmeasuredError("it has no stamped sample")
    ages_ns = samples.receive_ns - samples.stamp_ns
    return int(ages_ns[is_stamped].min()) / MILLISECOND


def _add_geometry(snapshot: Snapshot, recording: Recording) -> None:
    """Fill in the snapshot's extrinsics, frame IDs and intrinsics."""
    reader = recording.reader
    moment = snapshot.moment
    with _noting_failure(snapshot, "extrinsics"):
        snapshot.extrinsics.update(read_extrinsics(reader, moment))
    for name, channel in recording.rig.channels.items():
        with _noting_failure(snapshot, f"frame_ids.{name}"):
            snapshot.frame_ids[name] = _read_frame_id(reader, channel, moment)
        if channel.info_topic:
            with _noting_failure(snapshot, f"intrinsics.{name}"):
                snapshot.intrinsics[name] = read_intrinsics(reader, channel.info_topic, moment)


def read_intrinsics(reader: Reader, topic: str, moment: Moment) -> Intrinsics:
    """Return the calibration in the first or the last ``CameraInfo`` on a topic.

    Raises:
        UnmeasuredError: There is no such message, or it holds no usable calibration.
    """
    _require_topic(reader, topic, CAMERA_INFO)
    info = _outermost_message(reader, topic, moment)
    # ROS 1 spells these fields in capitals.
    arrays = {key: getattr(info, key if hasattr(info, key) else key.upper()) for key in "dkrp"}
    if not np.isfinite(np.concatenate(list(arrays.values()))).all():
        raise UnmeasuredError(f"{topic} holds numbers that are not finite")
    focal_x = arrays["k"][0]
    focal_y = arrays["k"][4]
    if focal_x <= 0 or focal_y <= 0:
        raise UnmeasuredError(f"{topic} has no focal length, as from an uncalibrated camera")
    return Intrinsics(
        frame_id=info.header.frame_id,
        width=int(info.width),
        height=int(info.height),
        distortion_model=info.distortion_model,
        **{key: array.tolist() for key, array in arrays.items()},
    )


def read_extrinsics(reader: Reader, moment: Moment) -> dict[str, Transform]:
    """Return the first or the last transform of each child frame on ``/tf_static``.

    Raises:
        UnmeasuredError: There is no such message, or one is damaged.
    """
    _require_topic(reader, _STATIC_TF_TOPIC, TF)
    messages = [
        _decode(reader, _STATIC_TF_TOPIC, message.data)
        for message in reader.messages([_STATIC_TF_TOPIC])
    ]
    if moment == "start":
        messages.reverse()  # The message that is visited last wins.
    transforms: dict[str, Transform] = {}
    for message in messages:
        for stamped in message.transforms:
            transforms[stamped.child_frame_id] = _transform_of(stamped)
    return dict(sorted(transforms.items()))


def _transform_of(stamped: Any) -> Transform:
    """Convert a ``TransformStamped`` message."""
    translation = [float(getattr(stamped.transform.translation, axis)) for axis in "xyz"]
    rotation = [float(getattr(stamped.transform.rotation, axis)) for axis in "xyzw"]
    if not np.isfinite(translation + rotation).all():
        raise UnmeasuredError(f"the transform of '{stamped.child_frame_id}' is not finite")
    return Transform(stamped.header.frame_id, translation, rotation)


def _read_frame_id(reader: Reader, channel: Channel, moment: Moment) -> str:
    """Return the frame of a channel's values, as its first or last message names it.

    For a pose from ``/tf`` that is its ``parent``. With a ``field``, the innermost header on the
    way to that field counts.
    """
    if channel.parent:
        return channel.parent.lstrip("/")
    message = _outermost_message(reader, channel.topic, moment)
    headers = _headers_along(message, channel.field or "")
    if not headers:
        raise NothingToMeasureError("its messages have no header")
    for header in reversed(headers):
        if header.frame_id:
            return str(header.frame_id)
    raise UnmeasuredError("its messages name no frame")


def _headers_along(message: Any, path: str) -> list[Any]:
    """Return the headers of a message and of its parts along a path such as ``arms[0].wrench``."""
    parts = [message]
    for text in path.split("."):
        step = _FIELD_STEP.match(text)
        if step is None:
            break
        part = getattr(parts[-1], step["name"], None)
        if isinstance(part, list):
            index = int(step["index"] or 0)
            part = part[index] if index < len(part) else None
        if part is None:
            break
        parts.append(part)
    headers = [getattr(part, "header", None) for part in parts]
    return [header for header in headers if hasattr(header, "frame_id")]


def _require_topic(reader: Reader, topic: str, msgtype: str) -> None:
    """Raise ``UnmeasuredError`` unless the bag has messages of that type on the topic."""
    info = reader.topics.get(topic)
    if info is None or not info.count:
        raise UnmeasuredError(f"there is no message on {topic}")
    if info.schema.msgtype != msgtype:
        raise UnmeasuredError(f"{topic} carries {info.schema.msgtype}, not {msgtype}")


def _outermost_message(reader: Reader, topic: str, moment: Moment) -> Any:
    """Return the first or the last message on a topic, decoded."""
    find_message = first_message if moment == "start" else last_message
    message = find_message(reader, [topic])
    if message is None:
        raise UnmeasuredError(f"there is no message on {topic}")
    return _decode(reader, topic, message.data)


def _decode(reader: Reader, topic: str, data: bytes) -> Any:
    try:
        return reader.topics[topic].schema.decode(data)
    except ChannelError as error:
        raise UnmeasuredError(f"a message on {topic} is damaged") from error
