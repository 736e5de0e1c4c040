"""The recorder's backend that runs rosbag2's own recorder, inside this process.

rosbag2 subscribes from a node of its own and writes in threads of its own, so a step has nothing
to do but see that it still runs. Its Python interface has two forms, and both are supported:

- From 0.26.9, in Jazzy, the recorder takes its options when it is made. It runs in the background
  from ``start_spin`` and ``record`` until ``stop`` and ``stop_spin``.
- Before that, ``record`` takes the options and blocks until ``cancel``, so it is given a thread.
"""

import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import rosbag2_py

from contact_rig.errors import RunError
from contact_rig.rig import Rig
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import offer_of_publishers
from contact_rig_bringup.recorder.backends import ROSBAG2_SUFFIX

# How much rosbag2 may hold in memory while the disk is busy. Chosen by judgement.
_CACHE_BYTES = 100 * 1024 * 1024

# A recorder that is killed loses its open MCAP chunk. At the default size that is 3 to 7 s of a
# bag with only a wrench. So chunks are sized to fill in this time, which was chosen by judgement.
_CHUNK_FILL_S = 0.15
# The smallest chunk, which keeps the index from outgrowing the data. Chosen by judgement.
_MIN_CHUNK_BYTES = 2048
# The largest chunk, which is rosbag2's default size.
_MAX_CHUNK_BYTES = 768 * 1024
# Low estimates of a message's size, so that a chunk fills sooner rather than later. Chosen by
# judgement.
_IMAGE_MESSAGE_BYTES = 4000
_OTHER_MESSAGE_BYTES = 100

# How long to wait for the recording thread before cancelling again. Chosen by judgement.
_CANCEL_RETRY_S = 0.2


class Rosbag2Recorder:
    """Records each topic once it appears.

    Args:
        runtime: The recorder node.
        bag: The new bag's folder.
        streams: The topics to record, each with whether it is a stream of samples. The message
            that a stream's publisher has retained from earlier is not recorded.
        rig: The rig, whose declared rates size the bag's chunks.
    """

    def __init__(self, runtime: Runtime, bag: Path, streams: Mapping[str, bool], rig: Rig) -> None:
        # rosbag2 takes the settings of its MCAP writer only from a file.
        self._config_folder = tempfile.TemporaryDirectory(prefix="contact_rig_")
        config = Path(self._config_folder.name, "mcap.yaml")
        config.write_text(f"chunkSize: {_chunk_bytes(rig)}\n", "utf-8")
        storage = rosbag2_py.StorageOptions(
            str(bag), "mcap", max_cache_size=_CACHE_BYTES, storage_config_uri=str(config)
        )
        options = _record_options(runtime.node, streams)
        name = runtime.node.get_name() + ROSBAG2_SUFFIX

        self._thread: threading.Thread | None = None  # Only the older interface needs one.
        if hasattr(rosbag2_py.Recorder, "start_spin"):
            self._recorder = rosbag2_py.Recorder(storage, options, "warn", name)
            self._recorder.start_spin()
            self._recorder.record()
        else:
            self._recorder = rosbag2_py.Recorder("warn")
            self._thread = threading.Thread(
                target=self._recorder.record, args=(storage, options, name)
            )
            self._thread.start()

    def step(self) -> None:
        """Raise ``RunError`` if rosbag2 has stopped by itself."""
        if self._thread and not self._thread.is_alive():
            raise RunError("rosbag2's recorder stopped by itself; its messages above say why.")

    def close(self) -> None:
        """Stop, and let rosbag2 write its index and metadata."""
        if self._thread is None:
            self._recorder.stop()
            self._recorder.stop_spin()
        else:
            # rosbag2 forgets a cancel that comes before it has begun to record, so it is repeated.
            while self._thread.is_alive():
                self._recorder.cancel()
                self._thread.join(_CANCEL_RETRY_S)
        self._config_folder.cleanup()


def _record_options(node: Any, streams: Mapping[str, bool]) -> Any:
    """Return rosbag2's ``RecordOptions``, with our QoS for the topics that have a publisher."""
    profiles = {}
    for topic, is_stream in streams.items():
        if offer := offer_of_publishers(node, topic, is_stream):
            profiles[topic] = offer.profile()
    options = rosbag2_py.RecordOptions()
    options.topics = list(streams)
    options.rmw_serialization_format = "cdr"
    options.disable_keyboard_controls = True
    options.topic_qos_profile_overrides = profiles
    return options


def _chunk_bytes(rig: Rig) -> int:
    """Return a chunk size that the channels with a declared rate fill within ``_CHUNK_FILL_S``."""
    bytes_per_s = sum(
        channel.rate_hz * (_IMAGE_MESSAGE_BYTES if channel.spec.is_image else _OTHER_MESSAGE_BYTES)
        for channel in rig.channels.values()
        if channel.rate_hz
    )
    return min(max(_MIN_CHUNK_BYTES, round(bytes_per_s * _CHUNK_FILL_S)), _MAX_CHUNK_BYTES)
