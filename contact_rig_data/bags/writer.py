"""Write a rosbag2 folder in MCAP, as rosbag2's own recorder does.

The mcap package writes the records. This file adds what makes them a rosbag2 bag: the topics' QoS
and type hashes, the names of the splits, and ``metadata.yaml``. The writer in rosbags is not used,
because it cannot flush, so a recorder that is killed would lose its open chunk.
"""

import os
from collections import Counter
from pathlib import Path
from types import TracebackType
from typing import Any

from contact_rig import __version__
from contact_rig.errors import BagError, ChannelError
from contact_rig.files.atomic import replace_text
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.bags.files import METADATA_FILE

# A new split is begun after this many flushes. Each flush ends a chunk, whose index stays in memory
# until its file is closed. The recorder flushes five times a second, so this is five minutes.
FLUSHES_PER_FILE = 1500

# The version of the layout of ``metadata.yaml`` that is written.
_METADATA_VERSION = 9
# The start time that the metadata gives while there is no message. Any real time is earlier.
_NO_START_NS = 2**63 - 1
# How ROS 2 writes a QoS duration without a limit: the largest int64, in nanoseconds.
_INFINITE_DURATION = {"sec": 9223372036, "nsec": 854775807}


class Writer:
    """Writes a new bag folder. It is a context manager, which closes the bag.

    Declare each topic with ``add_topic`` before its first message. A bag that is never closed can
    still be read, up to its last ``flush``.

    Args:
        path: The folder, which must not exist.

    Attributes:
        path: The folder.
        counts: How many messages have been written on each topic.

    Raises:
        BagError: The folder exists, or cannot be created.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.counts: Counter[str] = Counter()
        # What each new split is told about each topic: its schema and its channel's metadata.
        self._declarations: dict[str, tuple[Schema, dict[str, str]]] = {}
        # What ``metadata.yaml`` says about each topic, about each closed split, and about them all.
        self._topic_entries: dict[str, dict[str, Any]] = {}
        self._file_entries: list[dict[str, Any]] = []
        self._start_ns = _NO_START_NS
        self._end_ns = 0
        try:
            self.path.mkdir(parents=True)
            self._split = self._begin_split()
        except OSError as error:
            raise BagError(f"Cannot create the bag {self.path}: {error.strerror}.") from error

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def add_topic(
        self, topic: str, schema: Schema, latched: bool = False, reliable: bool = True
    ) -> None:
        """Declare a topic.

        Args:
            topic: Its name.
            schema: The type of its messages, with the definition.
            latched: Whether a player should offer it as transient-local, rather than volatile.
            reliable: Whether a player should offer it as reliable, rather than best effort.
        """
        profiles = [_qos_profile(latched, reliable)]
        type_hash = _type_hash(schema)
        metadata = {"offered_qos_profiles": yaml_text(profiles), "topic_type_hash": type_hash}
        self._declarations[topic] = (schema, metadata)
        self._split.add_topic(topic, schema, metadata)
        self._topic_entries[topic] = {
            "name": topic,
            "type": schema.msgtype,
            "serialization_format": "cdr",
            "offered_qos_profiles": profiles,
            "type_description_hash": type_hash,
        }

    def write(self, message: Message, sent_ns: int = 0) -> None:
        """Append a message.

        Args:
            message: A declared topic, the receive time, and the data serialised as CDR.
            sent_ns: When it was published. With 0, the receive time is stored in its place.
        """
        if self._split.flush_count >= FLUSHES_PER_FILE:
            self._close_split()
            self._split = self._begin_split()
        self._split.write(message, sent_ns)
        self.counts[message.topic] += 1

    def flush(self) -> None:
        """Hand everything written so far to the system, so that it survives this process."""
        self._split.flush()

    def close(self) -> None:
        """Write the last split's summary and ``metadata.yaml``. A second call does nothing."""
        if self._split.is_closed:
            return
        self._close_split()
        text = yaml_text({"rosbag2_bagfile_information": self._metadata()})
        replace_text(self.path / METADATA_FILE, text)

    def _begin_split(self) -> "_SplitWriter":
        """Create the next file, and declare in it every topic so far."""
        split = _SplitWriter(self.path / f"{self.path.name}_{len(self._file_entries)}.mcap")
        for topic, (schema, metadata) in self._declarations.items():
            split.add_topic(topic, schema, metadata)
        return split

    def _close_split(self) -> None:
        split = self._split
        extent = _extent_entries(split.start_ns, split.end_ns, split.count)
        self._file_entries.append({"path": split.name, **extent})
        self._start_ns = min(self._start_ns, split.start_ns)
        self._end_ns = max(self._end_ns, split.end_ns)
        split.close(yaml_text(self._metadata()))

    def _metadata(self) -> dict[str, Any]:
        """Return the content of ``metadata.yaml``, for the splits that are closed."""
        return {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **_extent_entries(self._start_ns, self._end_ns, self.counts.total()),
            "topics_with_message_count": [
                {"topic_metadata": entry, "message_count": self.counts[topic]}
                for topic, entry in self._topic_entries.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [entry["path"] for entry in self._file_entries],
            "files": self._file_entries,
            "custom_data": None,
            "ros_distro": os.environ.get("ROS_DISTRO", ""),
        }


class _SplitWriter:
    """Writes one new MCAP file of a bag, without compression. It raises ``OSError`` if it exists.

    Attributes:
        name: The file's name.
        start_ns: The earliest receive time so far.
        end_ns: The latest.
        count: How many messages it holds.
        flush_count: How often it has been flushed.
    """

    def __init__(self, path: Path) -> None:
        from mcap import writer  # It is slow to import, and most commands only read.

        self.name = path.name
        self.start_ns = _NO_START_NS
        self.end_ns = 0
        self.count = 0
        self.flush_count = 0
        self._schema_ids: dict[Schema, int] = {}
        self._channel_ids: dict[str, int] = {}
        self._file = path.open("xb")
        self._mcap = writer.Writer(self._file, compression=writer.CompressionType.NONE)
        self._mcap.start("ros2", f"contact_rig {__version__}")

    @property
    def is_closed(self) -> bool:
        """Whether ``close`` has been called."""
        return self._file.closed

    def add_topic(self, topic: str, schema: Schema, metadata: dict[str, str]) -> None:
        """Write the topic's channel record, and its schema record unless the file has it."""
        if schema not in self._schema_ids:
            language = schema.language if schema.text else "unknown"
            schema_id = self._mcap.register_schema(schema.msgtype, language, schema.text.encode())
            self._schema_ids[schema] = schema_id
        self._channel_ids[topic] = self._mcap.register_channel(
            topic, "cdr", self._schema_ids[schema], metadata
        )

    def write(self, message: Message, sent_ns: int) -> None:
        """Append a message, as ``Writer.write`` describes."""
        topic, time_ns, data = message
        self._mcap.add_message(self._channel_ids[topic], time_ns, data, sent_ns or time_ns)
        self.start_ns = min(self.start_ns, time_ns)
        self.end_ns = max(self.end_ns, time_ns)
        self.count += 1

    def flush(self) -> None:
        """End the open chunk, and hand it to the system."""
        self._mcap.flush()  # type: ignore[no-untyped-call]
        self.flush_count += 1

    def close(self, bag_metadata: str) -> None:
        """Write a copy of the bag's metadata and the summary, and wait until all is on the disk."""
        with self._file:
            self._mcap.add_metadata("rosbag2", {"serialized_metadata": bag_metadata})
            self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fsync(self._file.fileno())


def _extent_entries(start_ns: int, end_ns: int, count: int) -> dict[str, Any]:
    """Return the entries that ``metadata.yaml`` has both for the whole bag and for each split."""
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": max(0, end_ns - start_ns)},
        "message_count": count,
    }


def _qos_profile(latched: bool, reliable: bool) -> dict[str, Any]:
    """Return one publisher's entry of rosbag2's ``offered_qos_profiles``."""
    return {
        "history": "unknown",
        "depth": 0,
        "reliability": "reliable" if reliable else "best_effort",
        "durability": "transient_local" if latched else "volatile",
        "deadline": _INFINITE_DURATION,
        "lifespan": _INFINITE_DURATION,
        "liveliness": "automatic",
        "liveliness_lease_duration": _INFINITE_DURATION,
        "avoid_ros_namespace_conventions": False,
    }


def _type_hash(schema: Schema) -> str:
    """Return ROS 2's hash of a type. As in rosbag2, it is empty if the definition is not known."""
    try:
        return schema.types.hash_rihs01(schema.msgtype)
    except (ChannelError, KeyError):
        return ""
