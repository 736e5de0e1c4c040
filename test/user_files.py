"""Tiny stand-ins for the logs, videos and annotations that the manual takes a user to have."""

import json

import numpy as np
import pytest
from hands_builders import HEIGHT, TIMES, WIDTH, Grasp, hand_points, seen_from

from contact_rig import topics
from contact_rig_data.hands.skeleton import KEYPOINT_NAMES

_ROWS = 60


class _SparseGrasp(Grasp):
    """Every tenth frame, and all the marks."""

    def messages(self):
        kept = set(TIMES[::10].tolist())
        return (row for row in super().messages() if row[2] in kept or row[0] == topics.MARKS.name)

    def _view(self, name, frame, time_ns):
        return () if frame % 10 else super()._view(name, frame, time_ns)


def filmed_session(path):
    """A grasp in two cameras. The front one is left for the examples to annotate."""
    grasp = _SparseGrasp(cameras=("front", "side"), maps=False)
    grasp.pixels = {"side": seen_from("side", grasp.right)[0]}
    return grasp.write(path)


def _log(path, names, times=None):
    table = np.random.default_rng(len(names)).normal(0, 0.01, (_ROWS, len(names)))
    if times is not None:
        table[:, 0] = times
    np.savetxt(path, table, "%.5f", ",", header=",".join(names), comments="")


def _force(path):
    _log(path, ["Fx", "Fy", "Fz", "Tx", "Ty", "Tz"])


def _robot(path):
    joints = [f"{field}{number}" for field in ("q", "tau") for number in range(1, 8)]
    _log(path, ["stamp", *joints], np.arange(_ROWS) * 1000 / 120)


def _pad(path):
    taxels = [f"{axis}{number}" for number in range(16) for axis in "xyz"]
    _log(path, ["time_s", *taxels], np.arange(_ROWS) / 120)


def _video(path):
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as container:
        track = container.add_stream("ffv1", rate=25)
        track.width, track.height, track.pix_fmt = 32, 24, "bgr0"
        for pixels in np.random.default_rng(0).integers(100, 104, (12, 24, 32, 3), np.uint8):
            container.mux(track.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(track.encode())


def _keypoints(path):
    np.save(path, hand_points() + np.linspace(0, 0.01, 5)[:, None, None])


def _coco(path):
    points = np.column_stack([50 + 300 * hand_points()[:, :2], np.full(len(KEYPOINT_NAMES), 2)])
    content = {
        "images": [{"id": 1, "file_name": "front_0000.jpg", "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 1, "name": "right_hand", "keypoints": KEYPOINT_NAMES}],
        "annotations": [{"image_id": 1, "category_id": 1, "keypoints": points.ravel().tolist()}],
    }
    path.write_text(json.dumps(content))


def _events(path):
    path.write_text("kind,time_s\nonset,1.5\n")


WRITERS = {
    "force.csv": _force,
    "robot.csv": _robot,
    "pad.csv": _pad,
    "left.avi": _video,
    "right.npy": _keypoints,
    "coco.json": _coco,
    "first.csv": _events,
    "second.csv": _events,
    "truth.csv": _events,
}
