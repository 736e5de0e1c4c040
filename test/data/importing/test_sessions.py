import sys
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from contact_rig_data.importing.times import ORIGIN_NS
from contact_rig_data.recording import Recording

TIMES_MS = [0, 40, 80, 160, 200]


@pytest.fixture
def log(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("time,width\n1709287200.0,0.5\n1709287200.1,0.6\n")
    return file


@pytest.fixture
def film(tmp_path):
    """A lossless video with one dropped frame, and its pixels."""
    av = pytest.importorskip("av")
    ramp = np.linspace(40, 200, 64)[None, :, None] * [1, 0.6, 0.3] + np.zeros((48, 1, 1))
    frames = [(ramp + 5 * i).astype(np.uint8) for i in range(len(TIMES_MS))]
    with av.open(str(tmp_path / "film.mkv"), "w") as container:
        track = container.add_stream("ffv1", rate=25)
        track.width, track.height, track.pix_fmt = 64, 48, "bgr0"
        for time_ms, pixels in zip(TIMES_MS, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return tmp_path / "film.mkv", np.array(frames)


@pytest.mark.parametrize(("kind", "loss"), [("tactile_image", 0), ("camera", 3)])
def test_frames_keep_their_pixels_and_times(cli, tmp_path, film, kind, loss):
    assert cli("import", "--out", tmp_path / "s", "--channel", "eye", kind, film[0]).status == 0
    samples = Recording(tmp_path / "s").read("eye")
    assert ((samples.stamp_ns - ORIGIN_NS) / 1e6).tolist() == TIMES_MS
    pixels = np.array([picture.pixels() for picture in samples.payloads], int)
    assert np.abs(pixels - film[1]).max() <= loss


def test_a_phones_video_is_turned_upright(cli, tmp_path):
    av = pytest.importorskip("av", "18")
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:16, :16] = 255
    with av.open(str(tmp_path / "phone.mov"), "w") as container:
        track = container.add_stream("png", rate=25, width=64, height=48, pix_fmt="rgb24")
        track.set_display_rotation(-90)
        container.mux(track.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(track.encode())
    channel = "--channel", "eye", "tactile_image", tmp_path / "phone.mov"
    assert cli("import", "--out", tmp_path / "s", *channel).status == 0
    found = Recording(tmp_path / "s").read("eye").payloads[0].pixels()
    np.testing.assert_array_equal(found, np.rot90(pixels, -1))


def test_a_video_joins_a_dated_log(cli, tmp_path, film, log):
    result = cli(
        *("import", "--out", tmp_path / "s", "--initial-state", "contact", "--json"),
        *("--channel", "grip", "gripper", log, "hand=left"),
        *("--channel", "eye", "camera", film[0], "start=0.05", "rate=50"),
    )
    recording = Recording(tmp_path / "s")
    assert result.json["channels"]["eye"]["rate_hz"] == pytest.approx(50)
    assert recording.read("eye").time_ns[0] == 1709287200_050_000_000
    assert recording.rig.events.initial_state == "contact"
    assert recording.rig.channels["grip"].hand == "left"


def test_channels_that_share_no_time_are_pointed_out(cli, tmp_path, log):
    channels = ["--channel", "a", "gripper", log, "--channel", "b", "gripper", log, "start=60"]
    assert "overlaps no other channel" in cli("import", "--out", tmp_path / "s", *channels).err


def test_nothing_is_overwritten(cli, tmp_path, log):
    result = cli("import", "--out", tmp_path, "--channel", "a", "gripper", log)
    assert result.status == 2 and "never overwritten" in result.err
    assert list(tmp_path.iterdir()) == [log]


def test_a_failure_while_writing_leaves_nothing(cli, tmp_path, film, monkeypatch):
    save = Image.Image.save
    saved = []

    def save_only_one(image, *args, **settings):
        if saved:
            raise OSError(28, "No space left on device")
        saved.append(save(image, *args, **settings))

    monkeypatch.setattr(Image.Image, "save", save_only_one)
    result = cli("import", "--out", tmp_path / "new" / "s", "--channel", "a", "camera", film[0])
    assert result.status == 2 and "No space left" in result.err
    assert list(tmp_path.iterdir()) == [film[0]]


def test_a_file_that_is_no_video(cli, tmp_path, film, log):
    result = cli("import", "--out", tmp_path / "s", "--channel", "a", "camera", log)
    assert result.status == 2 and "Cannot read the video" in result.err


def test_without_pyav_the_cure_is_named(cli, tmp_path, log, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    result = cli("import", "--out", tmp_path / "s", "--channel", "a", "camera", log)
    assert result.status == 2 and "pip install av" in result.err


def test_a_real_log(cli, tmp_path, data):
    file = data("handover_wrenches") / "sample_new" / "Wrench_giver_saved.csv"
    cli("import", "--out", tmp_path / "s", "--channel", "giver", "wrench", file, "rate=120")
    values = Recording(tmp_path / "s").read("giver").values
    np.testing.assert_array_equal(values, np.loadtxt(file, delimiter=",", skiprows=1))
