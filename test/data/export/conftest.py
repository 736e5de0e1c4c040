"""Export small bags through the command, and read the result with pyarrow and PyAV alone."""

import json
from itertools import count

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from builders import write_bag


class Exported:
    """A run of the command. ``exported["feature"]`` is that feature over the whole dataset."""

    def __init__(self, folder, result):
        self.folder, self.status, self.err = folder, result.status, result.err
        self.report = result.json if result.status == 0 else None

    def __getitem__(self, name):
        assert self.status == 0, self.err
        if self.features[name]["dtype"] == "video":
            files = sorted(self.folder.glob(f"videos/**/{name}/**/*.mp4"))
            return np.stack([frame for file in files for frame in _frames(file)])
        files = sorted((self.folder / "data").rglob("*.parquet"))
        return np.array([row for file in files for row in pq.read_table(file)[name].to_pylist()])

    def json(self, name):
        return json.loads((self.folder / name).read_text("utf-8"))

    @property
    def features(self):
        return self.json("meta/info.json")["features"]

    @property
    def episodes(self):
        return pq.read_table(self.folder / "meta/episodes/chunk-000/file-000.parquet").to_pylist()

    def native(self, channel):
        """The times and the values in a channel's windows, by their counts."""
        times = self[f"window_time_ns.{channel}"]
        filled = np.arange(times.shape[1]) < self[f"window_count.{channel}"][:, None]
        return times[filled], self.window(channel)[filled]

    def window(self, channel):
        """(frames, rows, columns): LeRobot holds a window flat, row by row."""
        rows = self[f"window_time_ns.{channel}"].shape
        return self[f"observation.{channel}.window"].reshape(*rows, -1)

    def named(self, feature):
        """The columns of a feature, by name."""
        return dict(zip(self.features[feature]["names"], self[feature].T, strict=True))


def _frames(file):
    with av.open(str(file)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.fixture
def export(cli, tmp_path):
    """``export(*words)`` to LeRobot, in a new folder unless ``out`` names one."""
    numbers = count()

    def run(*words, out=None, channels=None):
        folder = tmp_path / (out or f"dataset_{next(numbers)}")
        if channels:
            lines = "".join(f"  {name}: {{topic: /{name}, {k}}}\n" for name, k in channels.items())
            (tmp_path / "rig.yaml").write_text(f"name: bench\nchannels:\n{lines}")
            words += "--rig", tmp_path / "rig.yaml"
        usual = "--format", "lerobot", "--jobs", 1, "--json", "--out", folder
        return Exported(folder, cli("export", *usual, *words))

    return run


@pytest.fixture
def bag(tmp_path):
    """``bag(topic=(type, times, message))``. A message is made of its time, and received then."""
    numbers = count()

    def write(**streams):
        rows = {
            f"/{name}": (msgtype, [(int(t), message(int(t))) for t in times])
            for name, (msgtype, times, message) in streams.items()
        }
        return write_bag(tmp_path / f"bag_{next(numbers)}", rows)

    return write
