import re
import threading
from contextlib import closing

import pytest
from builders import MS
from drivers.fakes import CALIBRATION, SerialPort, ago, jpeg, video

from contact_rig.errors import ConfigError, RunError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.rig.message_types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from contact_rig_bringup.drivers import camera
from contact_rig_bringup.drivers.intrinsics import IntrinsicsFile
from contact_rig_sync.clocks.steps import wall_offset_ns


@pytest.fixture
def play(device, pipe, tmp_path):
    (tmp_path / "gel.yaml").write_text(CALIBRATION)
    (tmp_path / "wide.yaml").write_text(CALIBRATION.replace("width: 32", "width: 64"))

    def run(stream, keys=""):
        threading.Thread(target=pipe.path.write_bytes, args=(stream,), daemon=True).start()
        readings = []
        with pytest.raises(RunError, match="the stream has ended"):
            readings.extend(camera.readings(device("camera", f"type: uvc, address: pipe, {keys}")))
        return readings

    return run


def published(readings, topic, msgtype):
    return [decode(msgtype, m) for reading in readings for m in reading.messages.get(topic, [])]


def test_jpeg_passes_untouched_with_the_kernels_stamp_and_intrinsics(play):
    first = ago(1000)
    frames = {n: (first + 55_000 * n, jpeg(10 * n)) for n in range(14) if n not in (8, 9)}
    torn = frames | {11: (frames[11][0], frames[11][1][:-20])}
    readings = play(video(torn.values()), "calibration: gel.yaml, frame_id: gel")
    del frames[11]
    images = published(readings, "/data", COMPRESSED_IMAGE)
    infos = published(readings, "/data/camera_info", CAMERA_INFO)
    assert [image.data.tobytes() for image in images] == [data for _, data in frames.values()]
    for image, info, (taken, _) in zip(images, infos, frames.values(), strict=True):
        assert abs(nanoseconds(image.header.stamp) - wall_offset_ns() - 1000 * taken) < MS
        assert (info.header, info.k[4], info.d[0]) == (image.header, 41, -0.3)
    assert [sum(r.counts[key] for r in readings) for key in ("lost", "damaged")] == [3, 1]


def test_yuyv_is_labelled_as_such_and_a_foreign_clock_is_fitted(play):
    red = bytes([81, 90, 81, 240]) * (16 * 24)
    readings = play(video([(10**15 + n, red) for n in range(3)], "rawvideo"), "format: yuyv")
    pixels = Picture(Schema.standard(IMAGE), readings[0].messages["/data"][0]).pixels()
    assert pixels[5, 5] == pytest.approx([255, 0, 0], abs=2)
    assert readings[-1].facts["stamps"] == "fitted"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("format: yuyv", "sends mjpeg, but 'format' is yuyv"),
        ("size: [640, 480]", "sends [32, 24], but 'size' says [640, 480]"),
        ("calibration: wide.yaml", "but 'calibration' says [64, 24]"),
    ],
)
def test_another_mode_than_the_rig_files_is_refused(play, keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        play(video([(ago(0), jpeg(0))]), keys)


def test_a_device_that_is_no_camera_is_an_error_to_retry(device, tmp_path):
    pytest.importorskip("av")
    with closing(SerialPort(tmp_path / "port")) as port:
        with pytest.raises(RunError, match="ioctl"):
            next(camera.readings(device("camera", "type: uvc, address: port, size: [32, 24]")))
        with pytest.raises(RunError, match="gain=3 is refused"):
            camera.set_controls(port.path, {"gain": 3})


def test_a_short_matrix_is_named(tmp_path):
    (tmp_path / "gel.yaml").write_text(CALIBRATION.replace("41, 12, 0, 0, 1]", "41]"))
    with pytest.raises(ConfigError, match="camera_matrix: 5 numbers do not fill 3 x 3"):
        IntrinsicsFile.load(tmp_path / "gel.yaml")


def test_real_calibration_files(data):
    files = sorted(data("camera_info").glob("*.yaml"))
    infos = [decode(CAMERA_INFO, IntrinsicsFile.load(path).encode(1, "camera")) for path in files]
    assert [(i.width, i.k[0], i.p[2]) for i in infos] == [
        (640, 1168.68, 295.015),
        (640, 438.783367, 322.797939),
    ]
