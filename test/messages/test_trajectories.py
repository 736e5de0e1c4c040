"""A JointTrajectory is sampled along its points, as time passes."""

import numpy as np
import pytest
from builders import MS, T0
from foreign_bags import (
    S,
    assert_same_rows,
    assert_spans_are_parts_of_the_whole,
    define,
    header,
    joint_state,
    lasting,
    make,
    point,
    recording_of,
    rig_of,
    serialised,
    trajectory,
    write_ros1,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BPoly

from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel, message_types
from contact_rig.samples import concatenate
from contact_rig_data.recording import Recording

COMMAND = "c: {kind: joint_command, topic: /c}"
define("vendor/msg/Goal", "std_msgs/Header header", "trajectory_msgs/JointTrajectory trajectory")


def ramp(stamp_ns, start, end, milliseconds):
    return trajectory(stamp_ns, "a", point(0, [start]), point(milliseconds * MS, [end]))


def played(folder, rows, seconds=10):
    return recording_of(folder, {"/c": rows, **lasting(seconds)}, COMMAND).read("c")


def milliseconds(samples):
    return ((samples.time_ns - T0) / MS).tolist()


def test_there_is_a_row_every_millisecond_and_at_each_point(tmp_path):
    points = point(4 * MS, [1, 0]), point(6 * MS + MS // 2, [6, 0]), point(9 * MS, [1, -5])
    samples = played(tmp_path, [(T0 + 50 * MS, trajectory(T0 + 100 * MS, "ab", *points))])
    assert milliseconds(samples) == [100, 104, 105, 106, 106.5, 107.5, 108.5, 109]
    assert samples.columns == ("position.a", "position.b")
    assert_allclose(samples.values.T, [[1, 1, 3, 5, 6, 4, 2, 1], [0, 0, 0, 0, 0, -2, -4, -5]])
    assert samples.receive_ns.tolist() == samples.time_ns.tolist()


@pytest.mark.parametrize("derivatives", [2, 3])
def test_velocities_make_it_cubic_and_accelerations_quintic(tmp_path, derivatives):
    times_ms = [0, 300, 450, 1000]
    knots = np.random.default_rng(0).normal(size=(4, derivatives, 2))
    points = [point(ms * MS, *knot) for ms, knot in zip(times_ms, knots, strict=True)]
    samples = played(tmp_path, [(T0 + S, trajectory(0, "ab", *points))])
    assert milliseconds(samples) == list(range(1000, 2001))
    curve = BPoly.from_derivatives(np.array(times_ms) / 1000, knots)
    assert_allclose(samples.field("position"), curve(np.arange(1001) / 1000), atol=1e-9)
    assert_allclose(samples.field("velocity"), curve(np.arange(1001) / 1000, 1), atol=1e-9)
    assert_array_equal(samples.values[times_ms], knots[:, :2].reshape(4, 4))


@pytest.mark.parametrize(("ahead_ns", "first"), [(S // 4, 0), (S, 1)])
def test_a_stream_of_single_points_is_a_row_for_each_when_it_was_sent(tmp_path, ahead_ns, first):
    """Only its second message shows that a far point is part of a stream."""
    sent = [T0 + ms * MS for ms in range(0, 100, 2)]
    rows = [(t + 3 * MS, trajectory(t, "a", point(ahead_ns, [n]))) for n, t in enumerate(sent)]
    samples = played(tmp_path, rows)
    assert samples.time_ns.tolist() == sent[first:]
    assert samples.values[:, 0].tolist() == list(range(first, 50))


def far(place, seconds, *velocity):
    return trajectory(0, "a", point(seconds * S, [place], *velocity))


def with_arm(folder, rows, place):
    """``place(second)`` is where the joint is measured."""
    states = [(T0 + n * S // 10, joint_state(0, "a", [place(n / 10)])) for n in range(200)]
    arm = "arm: {kind: joints, topic: /arm}"
    return recording_of(folder, {"/c": rows, "/arm": states}, COMMAND, arm)


def held_at(samples, *seconds):
    times = T0 + (np.array(seconds) * S).astype(np.int64)
    return samples.values[samples.time_ns.searchsorted(times, "right") - 1, 0]


def test_the_way_to_a_far_point_leads_from_the_measured_position_and_then_the_command(tmp_path):
    rows = [(T0 + S, far(5, 4)), (T0 + 3 * S, far(-1, 2)), (T0 + 9 * S, far(3, 2, [0]))]
    recording = with_arm(tmp_path, rows, lambda second: 1 if second < 2 else -1.01)
    samples = recording.read("c")
    assert_allclose(held_at(samples, 1, 2, 3, 4, 8), [1, 2, 3, 1, -1])
    assert_allclose(held_at(samples, 9, 9.5, 10, 12), [-1, -0.375, 1, 3])
    assert_spans_are_parts_of_the_whole(recording, "c", [0.5, 2, 3.5, 4.5, 8, 9.5, 15])


def test_an_arm_that_was_moved_by_other_means_sets_out_from_where_it_is(tmp_path):
    rows = [(T0, far(5, 0)), (T0 + 9 * S, far(3, 2))]
    samples = with_arm(tmp_path, rows, lambda second: 5 if second < 4 else 1).read("c")
    assert_allclose(held_at(samples, 8, 9, 10, 11), [5, 1, 2, 3])


def test_with_nowhere_to_set_out_from_there_is_no_command_until_the_first_point(tmp_path):
    plan = trajectory(0, "a", point(2 * S, [1]), point(3 * S, [2]))
    samples = played(tmp_path, [(T0 + S, plan)])
    assert milliseconds(samples) == list(range(3000, 4001))


def test_single_points_that_are_stamped_ahead_all_come_into_force(tmp_path):
    due = [T0 + ms * MS for ms in range(100, 200, 10)]
    samples = played(tmp_path, [(t - 50 * MS, trajectory(t, "a", point(0, [1]))) for t in due])
    assert samples.time_ns.tolist() == samples.receive_ns.tolist() == due


@pytest.mark.parametrize(("received_ms", "stamp_ns"), [(5, 0), (2, T0 + 5 * MS)])
def test_a_later_trajectory_cuts_off_the_earlier_one(tmp_path, received_ms, stamp_ns):
    rows = [(T0, ramp(0, 0, 100, 100)), (T0 + received_ms * MS, ramp(stamp_ns, 50, 52, 2))]
    samples = played(tmp_path, rows)
    assert milliseconds(samples) == list(range(8))
    assert_allclose(samples.values[:, 0], [0, 1, 2, 3, 4, 50, 51, 52])


def test_a_trajectory_that_was_on_its_way_follows_the_rows_already_given(tmp_path):
    late = trajectory(T0 + 3 * MS, "a", point(50 * MS, [77]))
    samples = played(tmp_path, [(T0, ramp(0, 0, 100, 100)), (T0 + 6 * MS, late)])
    assert (np.diff(samples.time_ns) > 0).all()
    assert_allclose(samples.values[:, 0], [0, 1, 2, 3, 4, 5, 77])


def test_an_empty_trajectory_stops_it_where_it_is(tmp_path):
    moving = trajectory(0, "a", point(0, [0], [1]), point(S, [1], [1]))
    samples = played(tmp_path, [(T0, moving), (T0 + 2 * MS + MS // 2, trajectory(0, ""))])
    assert milliseconds(samples) == [0, 1, 2, 2.5]
    assert_allclose(samples.values, [[0, 1], [0.001, 1], [0.002, 1], [0.0025, 0]])


def test_there_are_no_rows_past_the_end_of_the_bag(tmp_path):
    assert milliseconds(played(tmp_path, [(T0, ramp(0, 0, 1, 900))], 0.02)) == list(range(21))


def test_listed_joints_are_picked_and_other_joints_cut_nothing_off(tmp_path):
    both = trajectory(0, "ab", point(0, [0, 4]), point(2 * MS, [2, 6]))
    streams = {"/c": [(T0, both), (T0 + MS, trajectory(0, "a", point(0, [9])))], **lasting(1)}
    channel = "c: {kind: joint_command, topic: /c, joints: [z, b]}"
    samples = recording_of(tmp_path, streams, channel).read("c")
    assert_array_equal(samples.values, [[np.nan, 4], [np.nan, 5], [np.nan, 6]])


@pytest.mark.parametrize(
    "points",
    [(point(S, [1]), point(S, [2])), (point(0, [1, 2]),), (point(0, [1]), point(S, [1, 2]))],
)
def test_a_trajectory_that_a_controller_rejects_is_damaged_and_cuts_nothing_off(tmp_path, points):
    streams = {"/c": [(T0, ramp(0, 0, 9, 9)), (T0 + 1, trajectory(0, "a", *points))], **lasting(5)}
    recording = recording_of(tmp_path, streams, COMMAND)
    assert_allclose(recording.read("c").values[:, 0], [0, np.nan, *range(1, 10)])
    assert recording.malformed["c"] == 1


def test_an_absurd_duration_takes_bounded_work_and_a_long_one_bounded_blocks(tmp_path):
    decade_s = 315_000_000
    rows = [(T0, ramp(0, 0, 1, 1000 * decade_s))]
    assert len(played(tmp_path, rows, decade_s)) == 60_001
    points = [point(s * S, [s]) for s in range(0, 201, 10)]
    streams = {"/c": [(T0, trajectory(0, "a", *points))], **lasting(300)}
    sizes = [len(block) for _, block in recording_of(tmp_path / "b", streams, COMMAND).blocks()]
    assert (sum(sizes), max(sizes)) == (200_001, 30_000)


def test_stamps_on_another_clock_are_carried_on(tmp_path):
    samples = played(tmp_path, [(T0 + S, ramp(7 * S, 0, 2, 2))])
    assert samples.stamp_ns.tolist() == [7 * S, 7 * S + MS, 7 * S + 2 * MS]
    assert (samples.receive_ns - samples.stamp_ns).tolist() == [T0 - 6 * S] * 3


def test_it_runs_on_simulated_time(tmp_path):
    """The simulator runs at half speed, and ticks every 5 ms of its own."""
    ticks = [
        (T0 + 2 * ms * MS, make("rosgraph_msgs/Clock", header(S + ms * MS).stamp))
        for ms in range(0, 1000, 5)
    ]
    streams = {"/clock": ticks, "/c": [(T0 + 201 * MS, ramp(0, 0, 500, 500))]}
    recording = recording_of(tmp_path, streams, COMMAND, rest="use_sim_time: true")
    samples = recording.read("c")
    assert samples.time_ns.tolist() == [S + ms * MS for ms in range(100, 601)]
    assert set((samples.receive_ns - samples.time_ns).tolist()) == set(range(0, 5 * MS, MS))
    assert_allclose(recording.command_before("c", S + 350 * MS).values, [[249]])


def test_a_ros1_action_goal_holds_a_trajectory(tmp_path):
    goal = make("vendor/Goal", header(T0), ramp(T0 + MS, 0, 2, 2))
    bag = write_ros1(tmp_path / "a.bag", {"/c": [(T0, goal)], **lasting(1)})
    samples = Recording(bag, rig_of("c: {kind: joint_command, topic: /c, field: trajectory}")).read(
        "c"
    )
    assert (milliseconds(samples), samples.values[:, 0].tolist()) == ([1, 2, 3], [0, 1, 2])


def test_a_span_has_the_rows_of_a_trajectory_that_was_sent_long_before(tmp_path):
    rows = [
        (T0 + S, ramp(0, 0, 1, 5000)),
        (T0 + 2 * S + 3 * MS, ramp(T0 + 2 * S, 5, 9, 45_000)),
        *((T0 + s * S, ramp(T0 + 40 * S, s, 0, 9000)) for s in (20, 25, 29)),
        (T0 + 44 * S, trajectory(0, "")),
    ]
    recording = recording_of(tmp_path, {"/c": rows, **lasting(60)}, COMMAND)
    assert_spans_are_parts_of_the_whole(recording, "c", [0.5, 1.9, 2.003, 19.9, 30, 39.5, 43.6, 50])
    whole = recording.read("c")
    for time_ns in (T0 + 35 * S + 1, T0 + 59 * S):
        assert_same_rows(
            recording.command_before("c", time_ns), whole[whole.time_ns < time_ns][-1:]
        )


@settings(max_examples=60)
@given(
    plans=st.lists(
        st.tuples(
            st.integers(0, 20_000),
            st.none() | st.integers(-8000, 30_000),
            st.lists(st.integers(0, 30_000), max_size=3, unique=True),
            st.sampled_from(["a", "b", "ab"]),
        ),
        min_size=1,
        max_size=8,
    ),
    step_us=st.integers(300, 20_000),
)
def test_block_size_changes_no_row(plans, step_us):
    """Each plan has microseconds since the last, to its stamp and to its points, and its joints."""
    times = T0 + 1000 * np.cumsum([plan[0] for plan in plans])
    messages = []
    for time_ns, (_, ahead_us, points_us, joints) in zip(times.tolist(), plans, strict=True):
        points = [point(1000 * us, [us] * len(joints)) for us in sorted(points_us)]
        stamp_ns = 0 if ahead_us is None else time_ns + 1000 * ahead_us
        messages.append(serialised(trajectory(stamp_ns, joints, *points)))
    setup = "c", Channel("joint_command", "/c"), Schema.standard(message_types.JOINT_TRAJECTORY)
    whole = Decoder(*setup).decode(messages, times, T0 + S)
    decoder = Decoder(*setup)
    blocks = []
    for now_ns in range(T0, T0 + 250 * MS, 1000 * step_us):
        until_ns = now_ns + 1000 * step_us
        first, last = np.searchsorted(times, [now_ns, until_ns])
        blocks.append(decoder.decode(messages[first:last], times[first:last], until_ns))
        assert all(now_ns <= receive_ns < until_ns for receive_ns in blocks[-1].receive_ns)
    assert_same_rows(concatenate(blocks), whole)
    assert (np.diff(whole.time_ns) > 0).all()
