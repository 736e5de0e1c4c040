"""Recording through rosbag2's own recorder."""

import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

import rosbag2_py

from contact_rig.errors import RunError
from contact_rig.rig import Rig
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import offer_of_publishers
from contact_rig_bringup.recorder.choice import ROSBAG2_SUFFIX

_CACHE_BYTES = 100 << 20
# A recorder that is killed loses its open chunk, which by default holds seconds of data.
_CHUNK_S = 0.15
_CHUNK_BYTES = (2048, 768 << 10)


def _chunk_bytes(rig: Rig) -> int:
    """A size that fills within ``_CHUNK_S``, by a low estimate of the declared streams."""
    per_s = sum(
        (channel.rate_hz or 0) * (4000 if channel.spec.is_image else 100)
        for channel in rig.channels.values()
    )
    return min(max(_CHUNK_BYTES[0], round(per_s * _CHUNK_S)), _CHUNK_BYTES[1])


class Rosbag2Recorder:
    """Records each of ``streams`` (topic to whether it is a sensor stream) once it appears."""

    def __init__(self, runtime: Runtime, bag: Path, streams: Mapping[str, bool], rig: Rig) -> None:
        self._config = tempfile.TemporaryDirectory(prefix="contact_rig_")
        config = Path(self._config.name, "mcap.yaml")
        config.write_text(f"chunkSize: {_chunk_bytes(rig)}\n", "utf-8")
        storage = rosbag2_py.StorageOptions(
            str(bag), "mcap", max_cache_size=_CACHE_BYTES, storage_config_uri=str(config)
        )
        offers = {
            topic: offer_of_publishers(runtime.node, topic, stream)
            for topic, stream in streams.items()
        }
        options = rosbag2_py.RecordOptions()
        options.topics = list(streams)
        options.rmw_serialization_format = "cdr"
        options.disable_keyboard_controls = True
        options.topic_qos_profile_overrides = {t: o.profile() for t, o in offers.items() if o}
        name = runtime.node.get_name() + ROSBAG2_SUFFIX
        self._thread: threading.Thread | None = None
        if hasattr(rosbag2_py.Recorder, "start_spin"):  # Jazzy, from 0.26.9.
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
        while self._thread and self._thread.is_alive():
            self._recorder.cancel()  # One that comes before recording has begun is forgotten.
            self._thread.join(0.2)
        self._config.cleanup()
