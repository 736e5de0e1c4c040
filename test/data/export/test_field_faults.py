"""Faults that other converters have had, from bag to dataset."""

import io
import os
import shutil
import struct

import numpy as np
import pytest
from builders import MS, T0, WRENCH, image, joints, vector, wrench, write_bag
from campaign_builders import add_marks, make_session
from lerobot_files import exact_depths
from PIL import Image
from signals import angle, arm, camera, compressed, elapsed, force, shade, ticks

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.marks import Mark
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig_data.recording import Recording

RED = np.full((16, 16, 3), (255, 0, 0), np.uint8)


def coded(pixels, form):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form)
    return file.getvalue()


def marks(*spans, index=lambda i: i):
    rows = [
        (t, encode_episode_mark(action, index(i), t))
        for i, span in enumerate(spans)
        for action, t in zip(("start", "end"), span, strict=True)
    ]
    return {topics.EPISODES.name: (topics.EPISODES.msgtype, rows)}


def rows_of(stream):
    msgtype, times, message = stream
    return msgtype, [(int(t), message(int(t))) for t in times]


def test_a_zero_stamp_takes_its_receive_time_and_is_reported(bag, export):
    times = ticks(100, 1)
    found = export(bag(wrist=force(times, stamp=lambda t: 0 if t == times[40] else t)))
    assert found.report["frames"] == 30 and "1 sample(s) of 'wrist' have no stamp" in found.err
    assert found.native("wrist")[0].tolist() == times.tolist()


def test_an_episode_that_spans_decades_is_refused(bag, export):
    found = export(bag(wrist=(WRENCH, [5, T0], lambda t: wrench(0, [1] * 6))))
    assert found.status == 1 and "the limit is 12" in found.err


@pytest.mark.parametrize("age_s", [2, 60])
def test_a_retained_sample_does_not_start_the_episode(bag, export, age_s):
    times = ticks(100, 1)
    found = export(bag(wrist=force(times, stamp=lambda t: t - age_s * 10**9 * (t == T0))))
    assert found["time_ns"][0] == times[1] and found["valid.wrist"].all()
    assert "1 sample(s) of 'wrist' are left out" in found.err


def test_an_episode_in_the_second_split_has_the_calibration_of_the_first(tmp_path, export):
    matrices = {"k": np.array([9.0, 0, 8, 0, 9, 8, 0, 0, 1]), "r": np.ones(9), "p": np.ones(12)}
    roi = dict.fromkeys(("x_offset", "y_offset", "height", "width"), 0)
    info = encode(
        message_types.CAMERA_INFO,
        header=header(T0, "lens"),
        **{"height": 16, "width": 16, "distortion_model": "plumb_bob", "d": np.zeros(5)},
        **{"binning_x": 0, "binning_y": 0, **matrices},
        roi=build("sensor_msgs/msg/RegionOfInterest", do_rectify=False, **roi),
    )
    turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
    pose = build("geometry_msgs/msg/Transform", translation=vector(z=0.5), rotation=turn)
    link = {"header": header(T0, "base"), "child_frame_id": "lens", "transform": pose}
    tree = "tf2_msgs/msg/TFMessage"
    static = encode(tree, transforms=[build("geometry_msgs/msg/TransformStamped", **link)])
    latched = {"/scene/camera_info": (message_types.CAMERA_INFO, [(T0, info)])}
    splits = [
        {"/tf_static": (tree, [(T0, static)]), **latched},
        marks((T0 + 1200 * MS, T0 + 1700 * MS)),
    ]
    (folder := tmp_path / "split").mkdir()
    for i, extra in enumerate(splits):
        part = write_bag(tmp_path / str(i), {"/scene": rows_of(camera(ticks(20, 1, i))), **extra})
        shutil.move(next(part.glob("*.mcap")), folder / f"split_{i}.mcap")
    found = export(folder)
    (recording,) = found.json("contact_rig.json")["recordings"].values()
    calibration = recording["calibration"]["start"]
    assert found.report["frames"] == 10 and calibration["intrinsics"]["scene"]["k"][0] == 9
    assert calibration["extrinsics"]["lens"]["translation"] == [0, 0, 0.5]


def test_joints_go_by_name_in_every_message_and_every_bag(bag, export):
    def shuffled(t):
        return ("j2", "j3", "j1") if elapsed(t) < 0.5 else ("j1", "j2", "j3")

    def backwards(t):
        return "j3", "j2", "j1"

    first = bag(arm=arm(ticks(100, 1), shuffled), arm_command=arm(ticks(50, 1), backwards))
    second = bag(arm=arm(ticks(250, 1, 5), backwards), arm_command=arm(ticks(50, 1, 5), shuffled))
    found = export(first, second)
    names = found.features["observation.state"]["names"]
    assert names == found.features["action"]["names"] == ["j2", "j3", "j1"]
    wanted = np.column_stack([angle(name, found["time_ns"]) for name in names])
    np.testing.assert_allclose(found["observation.state"], wanted, atol=1e-5)
    sent_ns = found["time_ns"] - (found["time_ns"] - T0) % (20 * MS)
    commanded = np.column_stack([angle(name, sent_ns) for name in names])
    np.testing.assert_allclose(found["action"], commanded, atol=1e-5)


def test_joints_of_two_publishers_have_their_own_timelines(bag, export):
    slow = ticks(20, 2, 0.0001)
    slow = slow[(elapsed(slow) < 1.01) | (elapsed(slow) > 1.5)]
    both = np.sort(np.concatenate([ticks(500, 2), slow]))
    found = export(bag(arm=arm(both, lambda t: ["f"] if t in slow else ["j1"])), "--gaps", "nan")
    times, state = found["time_ns"], found["observation.state"]
    known = (times >= slow[0]) & (times <= slow[-1]) & ~((times > slow[20]) & (times < slow[21]))
    last = slow[np.maximum(slow.searchsorted(times, "right") - 1, 0)]
    held = ~known & (times > last) & (times <= last + 75 * MS)  # As in live frames.
    assert found["valid.arm"].tolist() == (known | held).tolist()
    assert np.isnan(state[~known & ~held, 1]).all()
    np.testing.assert_allclose(state[held, 1], angle("f", last[held]), atol=1e-5)
    np.testing.assert_allclose(state[:, 0], angle("j1", times), atol=1e-5)
    np.testing.assert_allclose(state[known, 1], angle("f", times[known]), atol=1e-5)
    assert found["age_s.arm"].max() > 0.45


def test_empty_and_nan_arrays_are_absent_and_fail_only_if_required(bag, export, tmp_path):
    source = bag(arm=arm(ticks(100, 1), velocity=[], effort=[np.nan] * 3))
    found = export(source)
    assert found.features["observation.arm"]["names"] == [f"position.j{i}" for i in (1, 2, 3)]
    assert found["valid.arm"].all()
    (rig := tmp_path / "strict.yaml").write_text(
        "name: r\nchannels: {arm: {kind: joints, topic: /arm}}\npreflight: {required: [arm.effort]}"
    )
    strict = export(source, "--rig", rig)
    assert strict.status == 1
    assert "episode 0: 'arm', field_absent: The required field 'arm.effort'" in strict.err


def test_row_padding_is_skipped_and_a_short_buffer_is_masked(bag, export):
    times, row = ticks(10, 0.5), [0, 200, 0] * 3 + [255] * 3

    def message(t):
        return image(t, "rgb8", 2, 3, (row * 2)[: 20 if t == times[2] else 24], step=12)

    found = export(bag(scene=(message_types.IMAGE, times, message)))
    assert np.abs(found["observation.images.scene"].astype(int) - [0, 200, 0]).max() < 6
    assert found["valid.scene"].tolist() == [True, True, False, True, True]


def test_red_is_red_in_every_encoding(bag, export):
    def raw(encoding, data):
        return message_types.IMAGE, ticks(10, 0.3), lambda t: image(t, encoding, 16, 16, data)

    def jpeg(form):
        return (
            message_types.COMPRESSED_IMAGE,
            ticks(10, 0.3),
            lambda t: compressed(t, form, picture),
        )

    picture, yuyv = coded(RED, "JPEG"), [81, 90, 81, 240] * 128
    streams = {
        "rgb": raw("rgb8", RED.tobytes()),
        "bgr": raw("bgr8", RED[..., ::-1].tobytes()),
        "jpeg": jpeg("bgr8; jpeg compressed bgr8"),
        "yuyv": raw("yuv422_yuy2", yuyv),
        "uyvy": raw("yuv422", [90, 81, 240, 81] * 128),
        "mislabelled": raw("yuv422", yuyv),
    }
    channels = dict.fromkeys(streams, "kind: camera")
    channels["mislabelled"] += ", encoding: yuv422_yuy2"
    found = export(bag(**streams), channels=channels)
    for name in streams:
        assert np.abs(found[f"observation.images.{name}"].astype(int) - RED).max() < 8, name


def test_colour_that_was_compressed_to_grey_is_reported(bag, export):
    form, grey = "yuv422; jpeg compressed mono8", coded(RED[..., 0], "JPEG")
    stream = message_types.COMPRESSED_IMAGE, ticks(10, 0.2), lambda t: compressed(t, form, grey)
    assert "'scene' were compressed to grey" in export(bag(scene=stream)).err


def test_compressed_depth_is_exact_and_zero_is_no_measurement(bag, export):
    depth = np.array([[0, 1000, 65535]] * 2, np.uint16)
    data, form = struct.pack("<iff", 0, 0, 0) + coded(depth, "PNG"), "16UC1; compressedDepth png"
    found = export(
        bag(depth=(message_types.COMPRESSED_IMAGE, [T0], lambda t: compressed(t, form, data)))
    )
    assert exact_depths(found["depth.depth"])[0, ..., 0].tolist() == depth.tolist()
    stats = found.json("meta/stats.json")["observation.images.depth"]
    assert stats["min"] == [[[0]]] * 3


def test_an_unknown_image_encoding_is_refused_by_name(bag, export):
    found = export(
        bag(scene=(message_types.IMAGE, [T0], lambda t: image(t, "nv99", 2, 2, [1] * 4)))
    )
    assert found.status == 1 and "'scene'" in found.err and "nv99" in found.err


def test_a_slow_camera_is_resampled_and_its_repeats_are_counted(bag, export):
    times = ticks(22, 10)
    found = export(bag(scene=camera(times)), "--fps", 30)
    assert found.report["frames"] == 300
    assert found.report["channels"]["scene"]["repeated_frames"] == 80
    nearest = times[np.abs(found["time_ns"][:, None] - times).argmin(axis=1)]
    assert np.abs(found["observation.images.scene"].mean(axis=(1, 2, 3)) - shade(nearest)).max() < 4


def test_jitter_leaves_timestamps_exact_and_every_video_whole_and_at_zero(tmp_path, export):
    times = ticks(30, 6) + np.random.default_rng(0).integers(-3 * MS, 3 * MS, 180)
    spans = [(T0 + (17 + 500 * i) * MS, T0 + (417 + 500 * i) * MS) for i in range(11)]
    streams = {"/scene": rows_of(camera(times)), **marks(*spans)}
    found = export(write_bag(tmp_path / "bag", streams), "--fps", 30)
    assert np.array_equal(found["timestamp"], (found["frame_index"] / 30).astype(np.float32))
    assert {row["videos/observation.images.scene/from_timestamp"] for row in found.episodes} == {0}
    assert len(found["observation.images.scene"]) == len(found["index"]) == 11 * 12
    assert found.report["channels"]["scene"]["repeated_frames"] == 0


def test_episodes_that_touch_or_share_an_index_each_keep_their_own_samples(tmp_path, export):
    times = ticks(100, 1)
    spans = marks((times[0], times[40]), (times[40], times[-1]), index=lambda i: 0)
    found = export(write_bag(tmp_path / "bag", {"/wrist": rows_of(force(times)), **spans}))
    assert found.report["episodes"] == 2 and found.native("wrist")[0].tolist() == times.tolist()


def test_a_damaged_jpeg_is_masked_and_the_others_are_in_step(bag, export):
    times = ticks(10, 3.3)

    def message(t):
        data = coded(np.full((144, 176, 3), (shade(t), 90, 200), np.uint8), "JPEG")
        return compressed(t, "jpeg", data[:-300] if t == times[7] else data)

    source = bag(scene=(message_types.COMPRESSED_IMAGE, times, message))
    wanted = [(shade(times[i - (i == 7)]), 90, 200) for i in range(33)]
    for codec in ("h264", "av1"):
        found = export(source, "--codec", codec)
        assert np.flatnonzero(~found["valid.scene"]).tolist() == [7]
        assert np.abs(found["observation.images.scene"].mean(axis=(1, 2)) - wanted).max() < 5
        mean = found.json("meta/stats.json")["observation.images.scene"]["mean"]
        assert np.ravel(mean) * 255 == pytest.approx(np.mean(wanted, axis=0), abs=4)


def test_av1_does_not_leave_the_process_with_real_time_priority(bag, export):
    """SVT-AV1 takes it where it can, which is under root."""
    before = os.sched_getscheduler(0)
    assert export(bag(scene=camera(ticks(10, 1))), "--codec", "av1").status == 0
    assert os.sched_getscheduler(0) == before


def test_an_episode_without_subtasks_is_left_out(tmp_path, export):
    session = make_session(tmp_path / "session", [{}, {}, {}])
    (mark,) = (m for m in Recording(session).marks() if (m.kind, m.episode) == ("subtask", 1))
    add_marks(session, [Mark("undo", time_ns=mark.time_ns, id=99, target=mark.id)])
    (faulty,) = export(session).report["faulty"]
    assert faulty["episode"] == 1
    assert "'subtasks' is absent" in faulty["reasons"][0]["message"]
    found = export(session, "--skip-unlabelled")
    assert found.report["left_out"] == {"unlabelled": 1}
    assert [row["sparse_subtask_names"] for row in found.episodes] == [["reach"]] * 2
    assert found.json("meta/temporal_proportions_sparse.json") == {"reach": 1.0}


def test_quantiles_are_those_of_all_frames(bag, export):
    def steady(times, newtons):
        return WRENCH, times, lambda t: wrench(t, [1 + t % 7 / 1000, 0, newtons, 0, 0, 0])

    found = export(
        bag(wrist=steady(ticks(30, 30), 0)), bag(wrist=steady(ticks(30, 10 / 3, 99), 50))
    )
    stats = found.json("meta/stats.json")["observation.wrist"]
    assert (stats["count"], stats["q99"][2], stats["q50"][2]) == ([1000], 50, 0)
    assert (stats["mean"][2], stats["std"][2]) == pytest.approx((5, 15))


def test_one_nan_is_masked_and_stays_out_of_the_statistics(bag, export):
    times = ticks(30, 1)

    def message(t):
        return joints(t, "ab", [np.nan if t == times[9] else 2.0, 3.0])

    found = export(bag(arm=(message_types.JOINT_STATE, times, message)), "--gaps", "nan")
    assert np.flatnonzero(~found["valid.arm"]).tolist() == [9]
    assert found.json("meta/stats.json")["observation.state"]["mean"] == [2, 3]


def test_samples_that_a_stalled_recorder_received_late_are_all_kept(tmp_path, export):
    msgtype, times, message = force(ticks(100, 4))
    rows = [(max(int(t), int(times[120])), message(int(t))) for t in times]
    found = export(write_bag(tmp_path / "bag", {"/wrist": (msgtype, rows)}))
    assert found.native("wrist")[0].tolist() == times.tolist()


def test_a_source_that_says_it_fell_behind_keeps_its_stamps(tmp_path, export):
    msgtype, times, message = force(ticks(50, 12))
    rows = [(int(t + max(0, t - times[200])), message(int(t))) for t in times]
    streams, kind = {"/wrist": (msgtype, rows)}, topics.PUBLISHED.msgtype
    refused = export(write_bag(tmp_path / "silent", streams))
    assert refused.status == 1 and "1 faulty" in refused.err
    total = encode(kind, topics=[], counts=np.zeros(0, np.uint64), max_late_ns=8000 * MS)
    streams[topics.PUBLISHED.name] = kind, [(rows[-1][0], total)]
    found = export(write_bag(tmp_path / "told", streams))
    assert found.native("wrist")[0].tolist() == times.tolist()
