import json
import tracemalloc

import numpy as np
import pytest
from builders import MS, T0, image, vector, write_bag

from contact_rig.errors import BagError
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types, parse_rig
from contact_rig_bringup.sim import SimSettings, write_session
from contact_rig_data.bags import Reader, Writer
from contact_rig_data.calibration import read_snapshots, write_snapshots
from contact_rig_data.recording import Recording

TF = "tf2_msgs/msg/TFMessage"


def test_bias_and_noise_without_the_tools_weight(session):
    for end in read_snapshots(Recording(session(lambda t: 1.5 + 0 * t, turn=np.pi / 2))):
        assert end.baselines["wrist"].mean == pytest.approx([1.5, 0, 0, 0, 0, 0], abs=0.01)
        assert end.baselines["wrist"].noise[:3] == pytest.approx([0.02] * 3, rel=0.3)
        assert end.frame_ids == {"tool": "world", "wrist": "sensor"}
        assert (end.latencies["wrist"].latency_ms, end.latencies["wrist"].arrival_ms) == (1, 3)
        assert end.unmeasured == {"extrinsics": "there is no message on /tf_static"}


def test_a_steady_contact_is_not_bias(session):
    folder = session(lambda t: 10.0 * (t > 12), seconds=16, events=[("onset", 12)])
    assert abs(read_snapshots(Recording(folder)).end.baselines["wrist"].mean[0]) < 0.02


def test_what_cannot_be_measured_says_why(session):
    folder = session(lambda t: 10.0 * (t > 2), seconds=80, events=[("onset", 2)])
    end = read_snapshots(Recording(folder)).end
    assert not end.baselines
    assert end.unmeasured["baselines.wrist"] == "near the end, it is always in contact"


def test_stored_snapshots_equal_measured_ones_and_are_never_replaced(session):
    folder = session()
    measured = read_snapshots(Recording(folder))
    write_snapshots(folder)
    assert read_snapshots(Recording(folder)) == measured
    (folder / "calibration_end.json").write_text("{}")
    write_snapshots(folder)
    with pytest.raises(BagError, match=r"calibration_end\.json is not a calibration snapshot"):
        read_snapshots(Recording(folder))


def test_a_damaged_snapshot_file_is_refused_with_the_cause(session):
    folder = session(seconds=3)
    write_snapshots(folder)
    file = folder / "calibration_end.json"
    stored = json.loads(file.read_text())
    wrist = stored["baselines"]["wrist"]
    damaged = {
        "no 'extrinsics'": {key: value for key, value in stored.items() if key != "extrinsics"},
        "samples": stored | {"baselines": {"wrist": wrist | {"samples": "many"}}},
        "one mean and one noise": stored | {"baselines": {"wrist": wrist | {"mean": [0.0]}}},
    }
    for cause, content in damaged.items():
        file.write_text(json.dumps(content))
        with pytest.raises(BagError, match=f"is not a calibration snapshot .*{cause}"):
            read_snapshots(Recording(folder))


def test_only_the_ends_of_a_long_session_are_read(session, monkeypatch):
    folder, times, messages = session(seconds=60), [], Reader.messages

    def watched(*arguments):
        for message in messages(*arguments):
            times.append((message.time_ns - T0) / 1e9)
            yield message

    monkeypatch.setattr(Reader, "messages", watched)
    write_snapshots(folder)
    assert times and not [time for time in times if 4 < time < 56]


def test_a_killed_session_has_snapshots(session):
    folder = session(seconds=120)
    (file,) = (folder / "bag").glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (folder / "bag/metadata.yaml").unlink()
    assert all("wrist" in end.baselines for end in read_snapshots(Recording(folder)))


def test_calibration_latched_in_the_first_split_holds_at_the_end(tmp_path):
    roi = dict.fromkeys(("x_offset", "y_offset", "height", "width", "do_rectify"), 0)
    info = encode(
        message_types.CAMERA_INFO, header=header(T0, "eye"), height=2, width=2,
        distortion_model="none", d=np.zeros(5), k=np.arange(1.0, 10), r=np.zeros(9),
        p=np.zeros(12), binning_x=0, binning_y=0,
        roi=build("sensor_msgs/msg/RegionOfInterest", **roi),
    )  # fmt: skip
    rotation = build("geometry_msgs/msg/Quaternion", x=0, y=0, z=0, w=1)
    mount = build(
        "geometry_msgs/msg/TransformStamped",
        header=header(T0, "base"),
        child_frame_id="eye",
        transform=build("geometry_msgs/msg/Transform", translation=vector(1), rotation=rotation),
    )
    latched = {
        "/eye/camera_info": (message_types.CAMERA_INFO, [(T0, info)]),
        "/tf_static": (TF, [(T0, encode(TF, transforms=[mount]))]),
    }
    for i, once in enumerate((latched, {})):
        times = range(T0 + i * 60_000 * MS, T0 + (i + 1) * 60_000 * MS, 500 * MS)
        frames = [(t, image(t, "mono8", 2, 2, bytes(4))) for t in times]
        part = write_bag(
            tmp_path / f"part{i}", {"/eye/image": (message_types.IMAGE, frames), **once}
        )
        next(part.glob("*.mcap")).rename(tmp_path / f"split_{i}.mcap")
    rig = parse_rig("name: r\nchannels: {eye: {kind: camera, topic: /eye/image}}")
    end = read_snapshots(Recording(tmp_path, rig)).end
    assert end.intrinsics["eye"].k == list(range(1, 10))
    assert (end.extrinsics["eye"].parent, end.extrinsics["eye"].translation) == ("base", [1, 0, 0])


def test_a_simulated_rig_has_baselines_and_shows_its_planted_drift(tmp_path, cli):
    settings = SimSettings(episodes=1, cameras=False, wrench_drift_n_per_min=30)
    write_session(tmp_path / "s", settings)
    start, end = read_snapshots(Recording(tmp_path / "s"))
    assert len(start.baselines["left_tip"].mean) == 48
    assert 0 < np.abs(end.joint_errors["arm_command"].mean).max() < 0.002
    minutes = (end.baselines["wrist"].time_ns - start.baselines["wrist"].time_ns) / 60e9
    drifts = cli("drift", tmp_path / "s", "--json").json["sessions"][0]["drift"]
    over = {(d["channel"], d["quantity"]): d["change"] for d in drifts if d["exceeded"]}
    assert over["wrist", "force"] == pytest.approx(30 * minutes, rel=0.05)
    assert {channel for channel, _ in over} == {"wrist"}


def test_a_cameras_pictures_are_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr("contact_rig_data.bags.mcap_storage.STRETCH_BYTES", 1 << 18)
    pixels, times = bytes(1 << 16), range(T0, T0 + 6000 * MS, 10 * MS)
    with Writer(tmp_path / "bag") as writer:
        writer.add_topic("/eye", Schema.standard(message_types.IMAGE))
        for t in times:
            writer.write(Message("/eye", t + 2 * MS, image(t, "mono8", 256, 256, pixels)))
            writer.flush()
    recording = Recording(tmp_path / "bag")
    tracemalloc.start()
    try:
        end, peak = read_snapshots(recording).end, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert end.latencies["eye"].arrival_ms == 2
    assert peak < 300 * len(pixels) / 2  # The three seconds that are looked at have 300.
