"""In fused frames a command is held, and one that may pause is never waited for."""

import numpy as np
import pytest
from builders import MS, T0
from foreign_bags import S, rig_of
from numpy.testing import assert_array_equal

from contact_rig.rig import Channel
from contact_rig.samples import Samples
from contact_rig_sync.align import Aligner, Status
from contact_rig_sync.diagnostics import OK, WARN
from contact_rig_sync.health import ChannelMonitor

NAN = np.nan
JOINTS = "position.a", "position.b"


def sent(milliseconds, values, columns=JOINTS):
    return Samples.at(T0 + MS * np.array(milliseconds), values, columns)


def wrist(milliseconds):
    return sent(milliseconds, np.zeros(len(milliseconds)), ["force.z"])


def fuse(samples, keys="kind: joint_command", wrist_ms=range(0, 20_001, 10), step_ms=None):
    """Frames at 10 Hz, by their time in milliseconds."""
    channels = f"c: {{topic: /c, {keys}}}", "w: {kind: wrench, topic: /w}"
    aligner = Aligner(rig_of(*channels, rest="sync: {rate_hz: 10}"))
    streams = {"c": samples, "w": wrist(wrist_ms)}
    frames = []
    step_ns = (step_ms or 30_000) * MS
    for now_ns in range(T0, T0 + 30 * S + 1, step_ns):
        for name, each in streams.items():
            aligner.push(
                name, each[(each.receive_ns > now_ns - step_ns) & (each.receive_ns <= now_ns)]
            )
        frames += aligner.advance(now_ns)
    return {(frame.time_ns - T0) // MS: frame for frame in frames + aligner.finish()}


def value(frame):
    return frame.channels["c"].value


@pytest.mark.parametrize("step_ms", [None, 30])
def test_each_joint_holds_its_command_however_long_and_no_frame_waits(step_ms):
    commands = sent([250, 1000, 1050, 15_020], [[1, 2], [3, NAN], [NAN, NAN], [NAN, 4]])
    frames = fuse(commands, step_ms=step_ms)
    expected = {
        300: [1, 2],
        900: [1, 2],
        1000: [3, 2],
        15_000: [3, 2],
        15_100: [3, 4],
        20_000: [3, 4],
    }
    assert {ms: value(frames[ms]).tolist() for ms in expected} == expected
    assert frames[15_000].channels["c"].nearest.offset_ns == -14 * S
    for ms in range(0, 20_001, 100):
        assert frames[ms].due_ns == frames[ms].time_ns
        is_unknown = ms < 250 or 1050 < ms < 15_020  # Before the first, and after an empty one.
        assert frames[ms].channels["c"].status == (Status.GAP if is_unknown else Status.OK)
    assert not np.isfinite(value(frames[200])).any()
    carried = [ns for frame in frames.values() for ns in frame.channels["c"].sample_times_ns]
    assert carried == commands.time_ns.tolist()


@pytest.mark.parametrize("step_ms", [None, 30])
def test_commands_alone_make_no_frames_and_stay_in_force(step_ms):
    wrist_ms = range(10_000, 12_001, 10)
    frames = fuse(sent([0, 25_000], [[1, 2], [3, 4]]), wrist_ms=wrist_ms, step_ms=step_ms)
    assert list(frames) == list(range(10_000, 12_001, 100))
    assert value(frames[10_000]).tolist() == [1, 2]


@pytest.mark.parametrize("sync", ["sync: {reference: c}", "sync: {rate_hz: 10}"])
def test_a_command_that_paces_the_frames_may_leave_out_a_joint(sync):
    aligner = Aligner(rig_of("c: {kind: joint_command, topic: /c}", rest=sync))
    aligner.push("c", sent([0, 100, 200], [[1, 2], [3, NAN], [NAN, 4]]))
    frames = aligner.finish()[:3]
    assert [value(frame).tolist() for frame in frames] == [[1, 2], [3, 2], [3, 4]]
    assert [frame.missing for frame in frames] == [[], [], []]


def test_a_command_on_a_clock_that_is_far_ahead_is_not_valid():
    commands = sent([0], [[1, 2]])
    frames = fuse(commands.with_times(commands.time_ns + 900 * S))
    assert {frame.channels["c"].status for frame in frames.values()} == {Status.GAP}


def test_a_stream_of_commands_is_held_too_and_its_gaps_count():
    times = [ms for ms in range(0, 4000, 40) if not 2000 < ms < 2500]
    values = [[ms, ms if ms % 80 == 0 else NAN] for ms in times]
    frames = fuse(sent(times, values), "kind: joint_command, rate_hz: 25")
    assert_array_equal(
        [value(frames[ms]) for ms in (1100, 1300, 1400)], [[1080, 1040], [1280, 1280], [1400, 1360]]
    )
    assert frames[2400].missing == ["c"]
    assert frames[9000].channels["c"].status == Status.DEAD


def test_an_imu_is_valid_without_an_orientation():
    columns = "linear_acceleration.x", *(f"orientation.{axis}" for axis in "xyzw")
    times = range(5, 1000, 10)
    frame = fuse(sent(times, [[ms, *[NAN] * 4] for ms in times], columns), "kind: imu")[500]
    assert (frame.missing, value(frame)[0]) == ([], 500)


def test_a_command_that_may_pause_is_healthy_while_it_is_silent():
    monitor = ChannelMonitor("c", Channel("joint_command", "/c"))
    assert monitor.report("ok", {}, {}).level == OK
    assert monitor.report("ok", {}, {}, "it waits for names").level == WARN
    monitor.push(wrist([*range(0, 500, 10), *range(2000, 2500, 10)]))
    report = monitor.report("ok", {}, {})
    assert (report.level, report.values["gaps"]) == (OK, 0)
