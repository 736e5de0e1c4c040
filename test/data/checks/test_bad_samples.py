"""Samples that look like measurements and are none: what is reported, and what is masked."""

import io

import numpy as np
import pytest
from PIL import Image

from contact_rig.messages.types import build
from contact_rig.rig import message_types
from contact_rig.spans import covered


def masked(bench, name):
    """Which of a feed's samples the latest check found unusable."""
    spans = bench.result.unusable.get(name, np.empty((0, 2), np.int64))
    return covered(bench[name].stamps, spans)


def noise(feed, sigma):
    return sigma * np.random.default_rng(1).standard_normal(feed.values.shape)


def pose(row):
    position = build("geometry_msgs/msg/Point", **dict(zip("xyz", row[:3], strict=True)))
    turn = build("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", row[3:], strict=True)))
    return {"pose": build("geometry_msgs/msg/Pose", position=position, orientation=turn)}


def add_marker(bench):
    feed = bench.add("marker", "joints", 100)
    bench.rig["channels"]["marker"]["kind"] = "object_pose"
    feed.msgtype = message_types.POSE
    feed.fields = pose
    feed.values = np.hstack([0.4 + 0.1 * feed.values, np.tile([0, 0.6, 0, 0.8], (1000, 1))])
    return feed


def compressed(bench, spoil, form="jpeg"):
    """The camera as JPEG. ``spoil`` takes and gives the bytes of the frames from 2.4 to 2.6 s."""
    feed = bench["scene"]
    feed.msgtype = message_types.COMPRESSED_IMAGE
    feed.values = np.column_stack([feed.between(2.4, 2.6), feed.values])

    def fields(row):
        file = io.BytesIO()
        Image.fromarray(row[1:].reshape(24, 32).astype(np.uint8)).save(file, "JPEG", quality=100)
        data = spoil(file.getvalue()) if row[0] else file.getvalue()
        return {"format": form if row[0] else "jpeg", "data": np.frombuffer(data, np.uint8)}

    feed.fields = fields
    return feed.between(2.4, 2.6)


def test_exactly_the_bad_samples_are_unusable_in_an_episode_or_not(bench):
    wrist = bench["wrist"]
    wrist.stamps += np.random.default_rng(0).integers(-(10**6), 10**6, len(wrist.t))
    wrist.freeze(4.3, 5.7)
    wrist.values[[100, 300], 1] = np.nan, 1e30
    wrist.values[wrist.between(9, 9.2)] = 0
    bench.check()
    expected = wrist.between(4.3, 5.7) | wrist.between(9, 9.2)
    expected[[100, 300]] = True
    assert (masked(bench, "wrist") == expected).all()
    assert set(bench.result.unusable) == {"wrist"}


def test_a_slow_sensor_and_joints_that_take_turns_are_not_masked(bench):
    bench["wrist"].values[1::2] = bench["wrist"].values[::2]
    bench["arm"].values[::2, :2] = bench["arm"].values[1::2, 2] = np.inf
    assert bench.check().passed
    assert bench.result.unusable == {}


@pytest.mark.parametrize("stretches", [[(0.7, 5.7)], [(0, 3.5), (6, 9)]])
def test_a_wrench_that_is_frozen_through_a_contact(bench, stretches):
    wrist = bench["wrist"]
    for start, end in stretches:
        wrist.values[wrist.between(start, end)] = wrist.values[round(start * 200)]
    assert ("error", "frozen", "wrist", 0) in bench.found()
    assert masked(bench, "wrist")[wrist.between(2, 3)].all()


@pytest.mark.parametrize("offset", [None, 0.06])
def test_two_publishers_of_the_same_joints(bench, offset):
    """The second sends zeros, also while the arm passes zero, or nearly the true positions."""
    arm = bench["arm"]
    second = np.arange(len(arm.t)) % 10 == 5
    arm.values[second] = 0 if offset is None else arm.values[second] + offset
    assert bench.found() >= {("error", "jump", "arm", 0), ("error", "jump", "arm", 1)}
    assert (masked(bench, "arm") == second).all()


def test_joints_that_leap_and_later_leap_back(bench):
    rows = bench["arm"].between(1, 1.5)
    bench["arm"].values[rows, 1] += 1
    assert bench.found() == {("error", "jump", "arm", 0)}
    assert masked(bench, "arm")[rows].all()


def test_zeros_from_a_driver_that_is_not_yet_connected_cost_no_episode(bench):
    arm = bench["arm"]
    arm.values += 1
    arm.values[arm.t < 0.4] = 0
    del bench.feeds["command"], bench.rig["channels"]["command"]
    assert bench.found() == {("warning", "zeros", "arm", None)}
    assert masked(bench, "arm")[arm.t < 0.4].all()


@pytest.mark.parametrize("turn", [2 * np.pi, 360, 4096])
def test_an_angle_that_wraps_is_no_finding(bench, turn):
    """One joint is parked at the wrap, and another passes it, under commands that do too."""
    for feed in (bench["arm"], bench["command"]):
        radians = feed.values * [1, 0, 1] + [3, np.pi, 0] + noise(feed, 2e-4)
        lowest = 0 if turn == 4096 else -turn / 2
        feed.values[:] = (radians * turn / (2 * np.pi) + turn / 2) % turn + lowest
    assert bench.found() == set()
    assert bench.result.unusable == {}


def test_degrees_that_start_from_zero_do_not_jump(bench):
    for feed in (bench["arm"], bench["command"]):
        feed.values[:] = 90 * np.sin((feed.t - 1).clip(min=0))[:, None] * [1, 0.5, 0.1]
    assert bench.found() == set()


@pytest.mark.parametrize("sent", [[0] * 7, [0] * 6 + [1], [np.nan] * 7])
@pytest.mark.parametrize("start", [0, 2.2])
def test_a_lost_marker(bench, sent, start):
    marker = add_marker(bench)
    rows = marker.between(start, 2.7)
    marker.values[rows] = sent
    assert bench.found() == {("error", "nan" if np.isnan(sent[0]) else "lost", "marker", 0)}
    assert masked(bench, "marker")[rows].all()
    assert masked(bench, "marker").sum() <= rows.sum() + 3


def test_a_change_of_frame_id_fails_the_episodes_in_the_other_frame(bench):
    wrist = bench["wrist"]
    wrist.frame_ids[:] = "tool0"
    wrist.frame_ids[wrist.t > 9] = "/tool0"
    assert bench.found() == set()
    wrist.frame_ids[wrist.t < 2] = "base"
    assert bench.found() == {("error", "frame_changed", "wrist", 0)}
    assert "'base', not its usual 'tool0'" in bench.said()
    assert (masked(bench, "wrist") == (wrist.t < 2)).all()


def test_frame_ids_that_count_or_belong_to_other_joints_are_no_change(bench):
    bench["wrist"].frame_ids[:] = [f"sample_{i}" for i in range(len(bench["wrist"].t))]
    arm = bench["arm"]
    arm.values[::2, :2] = arm.values[1::2, 2] = np.inf
    arm.frame_ids[::2] = "hand"
    arm.frame_ids[1::2] = "base"
    assert bench.found() == set()


@pytest.mark.parametrize(
    ("name", "column", "value", "said"),
    [
        ("wrist", 2, 0, "force.z at 0"),
        ("wrist", 4, 0.51, "torque.y at 0.51"),
        ("pad", 3, 0, "normal.3 at 0"),
        ("arm", 1, None, "position.elbow at 0.42"),
    ],
)
def test_one_axis_dies_while_the_others_stay_noisy(bench, name, column, value, said):
    feed = bench[name]
    feed.values += noise(feed, 1e-4)
    rows = feed.between(1, 7.5 if value is not None else 10)
    feed.values[rows, column] = feed.values[rows, column][0] if value is None else value
    assert bench.found() == {("error", "dead_axis", name, 0), ("error", "dead_axis", name, 1)}
    assert said in bench.said()
    assert (masked(bench, name) == rows).all()


def test_what_stands_still_by_nature_is_no_dead_axis(bench):
    bench["wrist"].values[:, 3:] = 0  # It has no torques.
    pad = bench["pad"].values
    pad[:, :2] = np.where(pad[:, :2] < 0.5, 0, pad[:, :2])
    for feed in (bench["arm"], bench["command"]):
        feed.values[:, 1] = np.sin(feed.t.clip(max=4))
        feed.values[:] = np.rint((feed.values + noise(feed, 2e-4)) * 652) / 652
    assert bench.found() == set()


def test_a_jpeg_that_lacks_data_but_has_its_end_marker(bench):
    rows = compressed(bench, lambda data: data[:-220] + data[-20:])
    assert bench.found() == {("error", "damaged", "scene", 0)}
    assert (masked(bench, "scene") == rows).all()


def test_an_unsupported_compression_is_not_called_damage(bench):
    rows = compressed(bench, lambda data: data[::-1], "zstd")
    assert bench.found() == {("error", "undecoded", "scene", 0)}
    assert "'zstd', which is unsupported" in bench.said()
    assert (masked(bench, "scene") == rows).all()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"height": 12, "width": 16}, "image_size"),
        ({"encoding": "8UC1"}, None),
        ({"encoding": "32FC1", "width": 8}, "undecoded"),
    ],
)
def test_a_camera_that_changes_its_frames(bench, change, code):
    scene = bench["scene"]
    usual = scene.fields
    rows = scene.t > 6.5
    scene.values = np.column_stack([rows, scene.values])
    scene.fields = lambda row: usual(row[1:]) | (change if row[0] else {})
    assert bench.found() == ({("error", code, "scene", 1)} if code else set())
    assert (masked(bench, "scene") == (rows & bool(code))).all()


def test_a_required_field_that_an_episode_lacks(bench):
    bench.rig["preflight"] = {"required": ["arm.effort", "wrist"]}
    bench["pad"].sent[:] = False
    assert bench.found() == {
        ("error", "field_absent", "arm", 0),
        ("error", "field_absent", "arm", 1),
        ("warning", "silent", "pad", None),
    }


def test_zeros_are_a_default_for_an_arm_but_not_for_a_gripper_or_an_untouched_pad(bench):
    bench.add("fingers", "gripper", 20).values[:] = 0
    pad = bench["pad"]
    pad.values[(pad.values < 0.5) | (pad.t > 5)[:, None]] = 0
    assert bench.found() == set()
    for feed in (bench["arm"], bench["command"]):
        feed.values[:] = np.sin(feed.t.clip(max=5.2) - 5.2)[:, None] ** 3
    assert bench.found() == {("error", "field_default", "arm", 1)}


def test_episodes_with_no_sample_or_of_many_hours(bench):
    bench.marks += [("start", 2, 20), ("end", 2, 20 + 12.01 * 3600)]
    assert bench.found() >= {("error", "empty_episode", None, 2), ("error", "too_long", None, 2)}
    assert "12.01 hours" in bench.said()
    assert bench.result.episode_verdict(0) == "passed"


@pytest.mark.parametrize(
    ("axes", "start", "end"), [([2], 0, 10), ([2], 0.2, 10), ([1, 2, 3, 4, 5], 0.4, 10)]
)
def test_axes_that_are_dead_for_nearly_all_of_a_session(bench, axes, start, end):
    wrist = bench["wrist"]
    wrist.values[np.ix_(wrist.between(start, end), axes)] = 0
    assert bench.found() >= {("error", "dead_axis", "wrist", 0), ("error", "dead_axis", "wrist", 1)}


def test_each_stretch_names_the_axis_that_was_dead_in_it(bench):
    wrist = bench["wrist"]
    wrist.values[wrist.between(1.5, 3.5), 0] = 0
    wrist.values[wrist.between(6.5, 8.5), 2] = 0
    said = {f.episode: f.message for f in bench.check().findings if f.code == "dead_axis"}
    assert "(force.x at 0)" in said[0] and "(force.z at 0)" in said[1]
