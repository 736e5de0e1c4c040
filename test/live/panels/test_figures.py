"""What the panels make of samples and of diagnostics."""

import numpy as np
import pytest
from builders import MS, T0

pytest.importorskip("rclpy.node")

from contact_rig import topics
from contact_rig.messages.types import decode
from contact_rig.rig import Channel, parse_rig
from contact_rig.samples import Samples
from contact_rig_rqt.live.health import RigHealth
from contact_rig_rqt.live.verdict import VerdictLevel
from contact_rig_rqt.monitor.judge import judge_channel, judge_rig
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene
from contact_rig_rqt.monitor.traces import WINDOW_S, RollingTrace
from contact_rig_sync.diagnostics import ERROR, OK, WARN, DiagnosticReport, encode_reports

RIG = parse_rig("name: bench\nchannels:\n  wrist: {kind: wrench, topic: /wrench}")
WELL = DiagnosticReport(
    "wrist", "", OK, "ok", {"rate_hz": 998.0, "drift_ppm": 40.0, "lost": 2, "dropped": 1}
)
DISK = DiagnosticReport("(disk)", "", OK, "ok", {"free_mb": 5e4, "seconds_left": 7500.0})


def traced(times_ms, values, block):
    samples, trace = Samples.at(T0 + MS * np.array(times_ms), values, ["force.z"]), RollingTrace()
    for start in range(0, len(samples), block):
        trace = trace.extended(samples[start : start + block], gap_ns=100 * MS)
    return trace


def test_a_trace_keeps_single_peaks_and_gaps_whatever_the_block_size():
    times_ms, values = np.r_[0:1000, 1500:2000], np.zeros(1500)
    values[[333, 777, 900]] = 50, -20, np.inf
    whole, parts = (traced(times_ms, values, block) for block in (1500, 7))
    np.testing.assert_array_equal(whole.values, parts.values)
    np.testing.assert_array_equal(whole.time_ns, parts.time_ns)
    assert (np.nanmin(whole.values), np.nanmax(whole.values)) == (-20, 50)
    assert whole.time_ns[np.isnan(whole.values[:, 0])].tolist() == [T0 + 1500 * MS]


def test_a_trace_stays_small_and_starts_anew_when_time_goes_back():
    long = traced(range(60_000), np.zeros(60_000), 500)
    assert len(long.time_ns) < 500 and np.ptp(long.time_ns) <= WINDOW_S * 1000 * MS
    stuck = traced([5] * 20_000, np.zeros(20_000), 100)
    assert len(stuck.open) < 1000
    again = traced([*range(9000, 9100), *range(100)], np.zeros(200), 100)
    assert again.time_ns.max() == T0 + 99 * MS


def test_a_joints_error_is_not_that_of_messages_that_arrive_apart():
    achieved = traced(range(730), np.arange(730) / 1000, 40)
    for count in (1000, 650):
        command = ChannelStream(Channel("wrench_command", "/push"))
        assert np.isnan(command.trace.error_of(achieved, "force.z"))
        command.push(
            Samples.at(T0 + MS * np.arange(count), np.arange(count) / 1000, ["force.z"]), 0
        )
        assert command.trace.error_of(achieved, "force.z") == pytest.approx(0, abs=1e-9)


def judged(*rounds):
    """The row and the verdict, after a round of reports each second."""
    health, stream = RigHealth(), ChannelStream(RIG.channels["wrist"])
    for now_s, reports in enumerate(rounds):
        array = decode(topics.DIAGNOSTICS.msgtype, encode_reports(reports, T0))
        health = health.with_message(array, now_s)
        stream.push(Samples.at([T0 + 1000 * MS * now_s], [0], ["force.z"]), now_s)
    row = judge_channel("wrist", stream, health, now_s)
    return row, judge_rig(MonitorScene(RIG, {"wrist": stream}), [row], health, now_s)


def test_a_sound_rig_is_good_only_while_it_is_recorded():
    row, verdict = judged([WELL, DISK])
    assert (row.rate_hz, row.drift_ppm, row.drops) == (998, 40, 3)
    assert verdict.level == VerdictLevel.GOOD and "2 h 05 min left" in verdict.detail
    assert judged([WELL])[1].level == VerdictLevel.UNKNOWN


@pytest.mark.parametrize(
    ("report", "level", "headline"),
    [
        (
            DiagnosticReport("wrist", "", WARN, "18.0 Hz, declared 25", {}),
            VerdictLevel.WARNING,
            "wrist OFF RATE",
        ),
        (
            DiagnosticReport("(disk)", "", WARN, "", {"seconds_left": 300}),
            VerdictLevel.WARNING,
            "DISK FULL IN 5 min",
        ),
        (
            DiagnosticReport("(recorder load)", "", ERROR, "has lost", {}),
            VerdictLevel.BAD,
            "recorder OVERLOADED",
        ),
        (
            DiagnosticReport("elbow", "", OK, "ok", {}),
            VerdictLevel.WARNING,
            "ANOTHER RIG IS RUNNING",
        ),
    ],
)
def test_trouble_is_named(report, level, headline):
    assert judged([WELL, DISK, report])[1][:2] == (level, headline)


def test_a_warning_of_one_report_stays_long_enough_to_be_read():
    lost = [DiagnosticReport("wrist", "", WARN, "3 lost", {})]
    assert judged(lost, *[[WELL]] * 3)[1].headline == "wrist DROPS"
    assert judged(lost, *[[WELL]] * 6)[0].verdict.level == VerdictLevel.GOOD
