"""Poses from /tf and /tf_static."""

import shutil

import numpy as np
import pytest
from builders import MS, T0
from foreign_bags import (
    S,
    assert_same_rows,
    assert_spans_are_parts_of_the_whole,
    recording_of,
    rig_of,
    serialised,
    tf,
    transform,
    write,
    write_ros1,
)
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.rig import message_types
from contact_rig.samples import concatenate
from contact_rig_data.recording import Recording

# Each child's parent, and its position and rotation vector at 0 s and their change per second.
# The rotations keep their axes, so that interpolation is exact.
LINKS = {
    "base": ("world", [1, 0, 0], [0.1, 0, 0], [0, 0, 1], 0.4),
    "elbow": ("base", [0, 0, 0.3], [0, 0, 0], [0, 1, 0], 0.9),
    "flange": ("elbow", [0.4, 0, 0], [0, 0.02, 0], [0.6, 0.8, 0], -2.0),
    "tool0": ("flange", [0, 0.1, 0.2], [0, 0, 0], [1, 0, 0], 0),
    "camera": ("world", [2, 1, 1], [0, 0, 0], [0, 0.6, 0.8], 0),
}


def link_at(child, time_ns):
    _, start, speed, axis, rate = LINKS[child]
    seconds = (time_ns - T0) / S
    return np.add(start, np.multiply(speed, seconds)), Rotation.from_rotvec(
        np.multiply(axis, 1 + rate * seconds)
    )


def link(child, time_ns, slash=""):
    position, turn = link_at(child, time_ns)
    return transform(time_ns, slash + LINKS[child][0], slash + child, [*position, *turn.as_quat()])


def in_world(frame, time_ns):
    matrix = np.eye(4)
    if frame == "world":
        return matrix
    matrix[:3, 3], turn = link_at(frame, time_ns)
    matrix[:3, :3] = turn.as_matrix()
    return in_world(LINKS[frame][0], time_ns) @ matrix


def streams(seconds=2, base_is_silent=(0, 0)):
    """An arm at 100 Hz on a base at 10 Hz, whose publisher is slow and uses leading slashes."""
    arm = [T0 + ms * MS for ms in range(0, 1000 * seconds, 10)]
    base = [
        ms for ms in range(3, 1000 * seconds, 100) if not base_is_silent[0] < ms < base_is_silent[1]
    ]
    moving = [(t + MS, tf(link("flange", t), link("elbow", t))) for t in arm]
    moving += [(T0 + (ms + 20) * MS, tf(link("base", T0 + ms * MS, "/"))) for ms in base]
    static = [
        (T0 - 900 * S, tf(link("tool0", T0 - 900 * S))),
        (T0 + 50 * MS, tf(link("camera", T0))),
    ]
    return {"/tf": sorted(moving, key=lambda row: row[0]), "/tf_static": static}


def channel(frame="tool0", parent="camera", kind="pose"):
    return f"p: {{kind: {kind}, topic: /tf, frame: {frame}, parent: {parent}}}"


def assert_true_poses(samples, frame="tool0", parent="camera"):
    for time_ns, values in zip(samples.time_ns[::7].tolist(), samples.values[::7], strict=True):
        truth = np.linalg.inv(in_world(parent, time_ns)) @ in_world(frame, time_ns)
        assert_allclose(values[:3], truth[:3, 3], atol=1e-9)
        assert_allclose(Rotation.from_quat(values[3:]).as_matrix(), truth[:3, :3], atol=1e-9)


@pytest.mark.parametrize(
    ("frame", "parent", "milliseconds"),
    [
        ("tool0", "camera", range(10, 1901, 10)),
        ("camera", "tool0", range(10, 1901, 10)),
        ("/tool0", "base", range(0, 2000, 10)),
        ("world", "base", range(3, 2000, 100)),
        ("tool0", "flange", range(0, 2000, 10)),
    ],
)
def test_any_chain_is_composed_at_the_stamps_of_its_fastest_link(
    tmp_path, frame, parent, milliseconds
):
    samples = recording_of(tmp_path, streams(), channel(frame, parent)).read("p")
    assert samples.time_ns.tolist() == [T0 + ms * MS for ms in milliseconds]
    assert (samples.receive_ns > samples.time_ns).all()
    assert_true_poses(samples, frame.lstrip("/"), parent)


def test_a_ros1_bag_gives_the_same(tmp_path):
    samples = Recording(write_ros1(tmp_path / "a.bag", streams(1)), rig_of(channel())).read("p")
    assert len(samples) == 90
    assert_true_poses(samples)


def test_there_is_no_pose_while_a_link_is_silent(tmp_path):
    recording = recording_of(tmp_path, streams(8, base_is_silent=(5010, 6000)), channel())
    expected = [*range(10, 5001, 10), *range(6010, 7901, 10)]
    assert recording.read("p").time_ns.tolist() == [T0 + ms * MS for ms in expected]
    assert_spans_are_parts_of_the_whole(recording, "p", [0.1, 3.05, 4.9, 5.5, 6.023, 7.5])


def test_a_command_is_given_only_when_its_own_link_is_sent(tmp_path):
    sent = [T0 + 250 * MS, T0 + 1500 * MS]
    both = streams()
    both["/tf"] += [(t, tf(transform(t, "base", "goal", [0, 0, 0, 0, 0, 0, 1]))) for t in sent]
    samples = recording_of(tmp_path, both, channel("goal", "world", "pose_command")).read("p")
    assert samples.time_ns.tolist() == sent
    assert_allclose(samples.field("position")[:, 0], [1.025, 1.15])


def test_a_static_link_that_is_sent_anew_holds_from_then(tmp_path):
    both = streams()
    both["/tf_static"].append((T0 + S, tf(transform(0, "flange", "tool0", [0, 0, 9, 0, 0, 0, 1]))))
    recording = recording_of(tmp_path, both, channel("tool0", "flange"))
    assert recording.read("p").field("position")[:, 2].tolist() == [0.2] * 100 + [9] * 100
    assert_spans_are_parts_of_the_whole(recording, "p", [0.2, 0.8, 1.2])


def test_static_links_are_found_in_an_earlier_split(tmp_path):
    for number, (topic, rows) in enumerate(reversed(streams(1).items())):
        file = next(write(tmp_path / str(number), {topic: rows}).glob("*.mcap"))
        shutil.copy(file, tmp_path / f"bag_{number}.mcap")
    samples = Recording(tmp_path / "bag_1.mcap", rig_of(channel())).read("p")
    assert len(samples) == 90
    assert_true_poses(samples)


@pytest.mark.parametrize("size", [1, 13])
def test_block_size_changes_no_row_even_across_a_jump_of_the_clock(size):
    once = streams(3, base_is_silent=(1000, 1700))["/tf"]
    rows = once + [(receive_ns + 3 * S, message) for receive_ns, message in once]
    times = [receive_ns for receive_ns, _ in rows]
    messages = [serialised(message) for _, message in rows]
    setup = "p", rig_of(channel("flange", "world")).channels["p"], Schema.standard(message_types.TF)
    whole = Decoder(*setup).decode(messages, times)
    decoder = Decoder(*setup)
    blocks = [
        decoder.decode(messages[i : i + size], times[i : i + size])
        for i in range(0, len(rows), size)
    ]
    assert_same_rows(concatenate(blocks), whole)
    assert (np.diff(whole.time_ns) < 0).sum() == 1
    assert len(whole) > 400
    assert_true_poses(whole, "flange", "world")


def test_parents_whose_names_are_equally_long_are_told_apart(tmp_path):
    rows = [
        (T0 + i * MS, tf(transform(T0 + i * MS, "ab"[i % 2], "tip", [i, 0, 0, 0, 0, 0, 1])))
        for i in range(6)
    ]
    samples = recording_of(tmp_path, {"/tf": rows}, channel("tip", "a")).read("p")
    assert samples.values[:, 0].tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (channel("tool"), "no frame 'tool'.*nearest is 'tool0'.*base, camera, cup, elbow"),
        (channel("cup"), "links 'cup' to 'camera'.*hangs from 'table'"),
        (channel("mark"), "from 'base' to 'mark' has had only 1 stamp.*/tf_static"),
        ("p: {kind: pose, topic: /tf}", "'frame: tool0' and 'parent: base_link'"),
    ],
)
def test_a_pose_that_cannot_be_made_names_the_cause(tmp_path, keys, expected):
    both = streams(1)
    still = [0, 0, 0, 0, 0, 0, 1]
    both["/tf"].append(
        (T0, tf(transform(T0, "table", "cup", still), transform(T0, "base", "mark", still)))
    )
    with pytest.raises(ChannelError, match=f"Channel 'p'.*{expected}"):
        recording_of(tmp_path, both, keys).read("p")


def test_a_damaged_message_is_counted_and_passed_over():
    good = [serialised(tf(link("elbow", T0 + ms * MS))) for ms in range(2)]
    decoder = Decoder(
        "p", rig_of(channel("elbow", "base")).channels["p"], Schema.standard(message_types.TF)
    )
    samples = decoder.decode([good[0], good[0][:40], b"", good[1]], range(T0, T0 + 4))
    assert (samples.time_ns.tolist(), decoder.malformed) == ([T0, T0 + MS], 2)
