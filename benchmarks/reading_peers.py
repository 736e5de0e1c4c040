"""Ways from the benchmark's bag to numpy. Each gives (N, 6) wrenches and (N, 21) joint values.

As a script, it decodes one bag's wrenches with rosbags. That whole process is timed, so each
function imports its own library.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = tuple[NDArray[Any], NDArray[Any]]
WRENCH = "/wrench"
JOINTS = "/joints"
_FIELDS = ("position", "velocity", "effort")


def with_rosbags(bag: Path) -> Arrays:
    """Read the bag with rosbags, one message at a time."""
    from rosbags.highlevel import AnyReader

    stamps = []
    wrenches = []
    joints = []
    with AnyReader([bag]) as reader:
        links = [link for link in reader.connections if link.topic in (WRENCH, JOINTS)]
        for link, _, data in reader.messages(links):
            message: Any = reader.deserialize(data, link.msgtype)
            stamps.append(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
            if link.topic == JOINTS:
                joints.append((message.position, message.velocity, message.effort))
            else:
                force = message.wrench.force
                torque = message.wrench.torque
                wrenches.append((force.x, force.y, force.z, torque.x, torque.y, torque.z))
    assert len(np.array(stamps)) == len(wrenches) + len(joints)
    return np.array(wrenches), np.array(joints).reshape(-1, 21)


def with_rerun(bag: Path, decoders: list[str] | None = None) -> Arrays:
    """Read the bag with rerun. Joints come as scalars, or with ``ros2_reflection`` as structs."""
    import pyarrow as pa
    from rerun.chunk import McapReader

    parts: dict[str, list[Any]] = {}
    reader = McapReader(bag, decoders=decoders, include_topic_regex=[f"^({WRENCH}|{JOINTS})$"])
    for chunk in reader.stream():
        batch = chunk.to_record_batch()
        for name in batch.schema.names:
            if name.endswith((":message", ":scalars")):
                parts.setdefault(chunk.entity_path, []).append(batch[name].flatten())
    whole = {path: pa.concat_arrays(arrays) for path, arrays in parts.items()}
    wrench = whole[WRENCH].field("wrench")
    axes = [wrench.field(part).field(axis) for part in ("force", "torque") for axis in "xyz"]
    fields = [
        whole[JOINTS].field(name).flatten() if decoders else whole[f"{JOINTS}/{name}"]
        for name in _FIELDS
    ]
    joints = np.hstack([field.to_numpy().reshape(-1, 7) for field in fields])
    return np.column_stack([axis.to_numpy() for axis in axes]), joints


def chunks_of(bag: Path) -> list[tuple[int, int]]:
    """Return the offset and the length of each chunk's compressed bytes."""
    from mcap.reader import make_reader

    with bag.open("rb") as file:
        summary = make_reader(file).get_summary()
    assert summary
    ends = [
        (c.chunk_start_offset + c.chunk_length, c.compressed_size) for c in summary.chunk_indexes
    ]
    return [(end - length, length) for end, length in ends]


def decompress_and_copy(bag: Path, chunks: list[tuple[int, int]]) -> None:
    """Do only what any reader must do. It checks no checksum, and keeps nothing."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    with bag.open("rb") as file:
        for offset, length in chunks:
            file.seek(offset)
            np.frombuffer(decompressor.decompress(file.read(length)), np.uint8).copy()


if __name__ == "__main__":
    print(len(with_rosbags(Path(sys.argv[1]))[0]))
