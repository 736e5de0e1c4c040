"""The synthetic bags that benchmarks/reading.py reads."""

import io
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from PIL import Image
from reading_peers import JOINTS, WRENCH
from rosbags.rosbag2 import Writer as SqliteWriter

from contact_rig import topics
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import standard_types
from contact_rig.rig import message_types
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup.sim import cdr
from contact_rig_sync.clocks import ClockFitter

# Any time will do, as long as it is the same in each run.
START_NS = 1_760_000_000 * SECOND
CAMERAS = "/left/compressed", "/right/compressed"
TYPES = {
    WRENCH: "geometry_msgs/msg/WrenchStamped",
    JOINTS: message_types.JOINT_STATE,
    **dict.fromkeys(CAMERAS, message_types.COMPRESSED_IMAGE),
    topics.CLOCK_MAPS.name: topics.CLOCK_MAPS.msgtype,
}
_CHUNK_BYTES = 768 << 10  # rosbag2's default.


def _pictures(size: tuple[int, int]) -> list[bytes]:
    """Return more different JPEGs than a chunk holds, so that zstd finds no repeats."""
    random = np.random.default_rng(0)
    pictures = []
    for _ in range(100):
        coarse = Image.fromarray(random.integers(0, 255, (12, 16, 3), np.uint8))
        file = io.BytesIO()
        coarse.resize(size, Image.Resampling.BICUBIC).save(file, "JPEG", quality=80)
        pictures.append(file.getvalue())
    return pictures


def messages(seconds: int, size: tuple[int, int] | None, maps: bool = False) -> Iterator[Message]:
    """Yield the messages of a 1 kHz wrench, in the order of time.

    Args:
        seconds: How long the recording is.
        size: If given, add seven joints at 500 Hz and two 30 fps cameras of this width and height.
        maps: Whether to add the clock mappings that the sync node would publish for the wrench.
    """
    random = np.random.default_rng(1)
    fitter = ClockFitter("wrist")
    jpegs = _pictures(size) if size else []
    pictures = [cdr.compressed_image("camera", 0, jpeg) for jpeg in jpegs]
    wrench = cdr.wrench_template("wrist")
    joint_names = [f"joint_{i}" for i in range(7)]
    joints = cdr.joint_state_template(joint_names, "position", "velocity", "effort")
    for second in range(seconds):
        times = START_NS + second * SECOND + MILLISECOND * np.arange(1000)
        streams = {WRENCH: (times, wrench.fill(times, random.normal(size=(1000, 6))))}
        if size:
            streams[JOINTS] = times[::2], joints.fill(times[::2], random.normal(size=(500, 21)))
        for side, topic in enumerate(CAMERAS if size else ()):
            shots = times[0] + np.arange(30) * SECOND // 30
            frames = [pictures[(30 * second + 50 * side + i) % 100] for i in range(30)]
            streams[topic] = shots, list(map(cdr.restamp, frames, shots.tolist()))
        if maps:
            pieces = [piece.encode() for piece in fitter.push(times, times)]
            streams[topics.CLOCK_MAPS.name] = times[: len(pieces)], pieces
        rows = [
            Message(topic, *row)
            for topic, (stamps, bodies) in streams.items()
            for row in zip(stamps.tolist(), bodies, strict=True)
        ]
        yield from sorted(rows, key=attrgetter("time_ns"))


def write_mcap(path: Path, rows: Iterable[Message], flush_ns: int | None = None) -> Path:
    """Write an MCAP file with zstd, or with ``flush_ns`` uncompressed as our recorder does."""
    compression = CompressionType.NONE if flush_ns else CompressionType.ZSTD
    with path.open("wb") as file:
        writer = McapWriter(file, _CHUNK_BYTES, compression)
        channels = {}
        due_ns = START_NS
        writer.start("ros2")
        for topic, time_ns, data in rows:
            if topic not in channels:
                text = Schema.standard(TYPES[topic]).text.encode()
                schema = writer.register_schema(TYPES[topic], "ros2msg", text)
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            if flush_ns and time_ns >= due_ns:
                writer.flush()  # type: ignore[no-untyped-call]
                due_ns += flush_ns
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()  # type: ignore[no-untyped-call]
    return path


def write_sqlite(path: Path, rows: Iterable[Message]) -> Path:
    """Write a rosbag2 folder that holds the wrench alone."""
    with SqliteWriter(path, version=9) as writer:
        link = writer.add_connection(WRENCH, TYPES[WRENCH], typestore=standard_types())
        for _, time_ns, data in rows:
            writer.write(link, time_ns, data)
    return path
