"""Force sensors, with the faults that they show in the field."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contact_rig_events import Proposer

G = np.array([0, 0, -9.81])


def turning(t, start=1.0, end=3.0):
    share = np.clip((t - start) / (end - start), 0, 1)
    return Rotation.from_rotvec(
        np.outer(np.pi / 2 * share**3 * (10 - 15 * share + 6 * share**2), [1, 0, 0])
    )


@pytest.mark.parametrize(("rate", "noise"), [(1000, 0.03), (1000, 0.0), (500, 0.4), (125, 0.03)])
def test_a_press_is_dated_to_its_foot(bench, rate, noise):
    t = bench.clock(3, rate)
    events = bench.events(w=("wrench", bench.wrench(t, 20 * bench.press(t, 1, 2, 0.05), noise)))
    bench.expect(events, "onset", 1, "release", 2)
    assert events[0].end_ns == events[1].time_ns


def test_a_slow_push_is_not_absorbed(bench):
    t = bench.clock(9, 500)
    events = bench.events(w=("wrench", bench.wrench(t, 3 * bench.press(t, 1, 8, 3))))
    bench.expect(events, "onset", 1, "release", 8, within=0.6)


def test_confidence_ranks_a_firm_contact_above_a_faint_one(bench):
    t = bench.clock(4)
    force = 0.8 * bench.press(t, 1, 1.5) + 10 * bench.press(t, 2.5, 3)
    faint, _, firm, _ = bench.events(w=("wrench", bench.wrench(t, force)))
    assert 0.5 < faint.confidence < firm.confidence < 1


def test_a_vibrating_contact_is_one(bench):
    t = bench.clock(3)
    force = 8 * bench.press(t, 1, 2) * np.maximum(np.sin(2 * np.pi * 20 * t), 0)
    bench.expect(
        bench.events(w=("wrench", bench.wrench(t, force))), "onset", 1, "release", 2, within=0.03
    )


def test_spikes_dropouts_and_growing_noise_are_no_events(bench):
    t = bench.clock(8)
    force = 1.5 * bench.press(t, 6, 7.5, 0.2) * np.sin(2 * np.pi * 30 * t)
    force[1000], force[1500:1502] = 200, -50
    samples = bench.wrench(t, force, np.where((t > 3) & (t < 4), 0.6, 0.03))
    assert bench.events(w=("wrench", samples[(t < 2) | (t > 2.7)])) == []


def test_a_turned_and_offset_sensor_feels_its_lever_arm(bench):
    t = bench.clock(4)
    mount, arm = Rotation.from_euler("z", 90, degrees=True), np.array([0, 0, 0.1])
    tool = Rotation.from_rotvec(np.outer(np.sin(np.pi * t) ** 4, [1, 0, 0]))
    acceleration = np.gradient(np.gradient(tool.apply(arm), t, axis=0), t, axis=0)
    force = (tool * mount).inv().apply(2 * (G - acceleration))
    force[:, 0] += 10 * bench.press(t, 2.3, 2.8)
    keys = f"sensor_position_m: [0, 0, 0.1], sensor_orientation: {mount.as_quat().tolist()}"
    events = bench.events(
        w=(f"wrench, payload: {{mass_kg: 2, {keys}}}", bench.wrench(t, force)),
        p=("pose", bench.pose(t[::10], tool[::10])),
    )
    bench.expect(events, "onset", 2.3, "release", 2.8, within=0.01)


def test_drift_is_no_contact(bench):
    t = bench.clock(300, 200)
    events = bench.events(w=("wrench", bench.wrench(t, 4 * t / 300 + 2 * bench.press(t, 290, 295))))
    bench.expect(events, "onset", 290, "release", 295, within=0.01)


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("wrench, payload: {mass_kg: 2}", 1),
        ("wrench, payload: {mass_kg: 2, sign: -1}", -1),
        ("wrench", 1),
        ("wrench", -1),
    ],
)
def test_a_turning_tool_is_no_contact(bench, text, sign):
    t = bench.clock(6)
    force = sign * 2 * turning(t).inv().apply(G) + np.outer(3 * bench.press(t, 4, 5), [1, 0, 0])
    events = bench.events(
        w=(text, bench.wrench(t, force)), p=("pose", bench.pose(t[::10], turning(t[::10])))
    )
    bench.expect(events, "onset", 4, "release", 5)


def test_joints_stand_in_for_a_missing_pose(bench):
    t = bench.clock(7)
    tool = turning(t, 1, 4)
    force = tool.inv().apply(G) + np.outer(3 * bench.press(t, 5, 6), [1, 0, 0])
    joints = bench.joints(t[::2], tool[::2].as_rotvec())
    events = bench.events(w=("wrench", bench.wrench(t, force)), j=("joints", joints))
    bench.expect(events, "onset", 5, "release", 6)


def test_a_hard_strike_does_not_wait_for_the_pose(bench):
    t = bench.clock(3)
    events = bench.events(
        w=("wrench, payload: {mass_kg: 1}", bench.wrench(t, 20 * bench.press(t, 1, 2, 0.01))),
        p=("pose", bench.pose(t[::10], turning(0 * t[::10]))),
    )
    bench.expect(events, "onset", 1, "release", 2)
    assert bench.seconds(events[0].detected_ns) <= 1.01


@pytest.mark.parametrize("bias", [0.0, 1.0])
def test_an_offset_after_release_and_then_a_tare(bench, bias):
    t = bench.clock(8)
    force = np.interp(t, [1, 1.05, 2, 2.05], [0, 30, 30, 3])
    force = np.where(t < 5, force + bias, 5 * bench.press(t, 6, 7))
    proposer = Proposer(bench.rig(w="wrench"))
    versions = proposer.push("w", bench.wrench(t, force, bias=0)) + proposer.finish()
    events = list({event.id: event for event in versions}.values())
    bench.expect(events, "onset", 1, "release", 2.05, "onset", 6, "release", 7)
    assert [(name, bench.seconds(time)) for name, time in proposer.tares] == [("w", 5)]


def test_a_tare_is_no_strike(bench):
    t = bench.clock(3)
    events = bench.events(
        w=("wrench", bench.wrench(t, 12.0 * (t < 1.5), noise=0.1, bias=0)),
        p=("pose", bench.pose(t[::10], turning(0 * t[::10]))),
    )
    assert events == []


def test_a_step_after_nan_is_found(bench):
    t = bench.clock(2)
    samples = bench.wrench(t, 10.0 * (t >= 1))
    samples.values[[0, 500, 999]], samples.values[700, 2], samples.values[1, 0] = (
        np.nan,
        np.inf,
        np.nan,
    )
    bench.expect(bench.events(w=("wrench", samples)), "onset", 1)


def test_exact_zeros_are_no_release(bench):
    t = bench.clock(5)
    samples = bench.wrench(t, 8 * bench.press(t, 1, 4), bias=0)
    samples.values[(t < 0.3) | ((t > 2) & (t < 3))] = 0
    bench.expect(bench.events(w=("wrench", samples)), "onset", 1, "release", 4)


def test_a_noiseless_sensor_may_read_zero(bench):
    t = bench.clock(3)
    samples = bench.wrench(t, 8 * bench.press(t, 1, 2), noise=0, bias=0)
    bench.expect(bench.events(w=("wrench", samples)), "onset", 1, "release", 2)


def test_saturation_is_one_contact_and_is_noted(bench):
    t = bench.clock(3)
    samples = bench.wrench(t, 50 * bench.press(t, 1, 2, 0.1) + 400 * bench.press(t, 1.3, 1.6, 0.05))
    samples = replace(samples, values=np.clip(samples.values, -200, 200))
    events = bench.events(w=("wrench, saturation: [200, 200, 200, 10, 10, 10]", samples))
    bench.expect(events, "onset", 1, "release", 2)
    assert events[1].evidence["w.saturated"] == 1


def test_a_recording_may_start_in_contact_or_end_just_after_one(bench):
    t = bench.clock(3.02)
    force = 20 * bench.press(t, -1, 1) + 20 * bench.press(t, 2, 3)
    events = bench.events("initial_state: contact", w=("wrench", bench.wrench(t, force)))
    bench.expect(events, "release", 1, "onset", 2, "release", 3)


def test_external_torque_is_quiet_while_the_arm_moves(bench):
    t = bench.clock(7, 200)
    angles = np.outer(np.interp(t, [1, 3], [0, 1]), [1, 0.5, 0])
    torque = 0.8 * np.gradient(angles, t, axis=0) * 2 + 0.6 * angles
    torque += np.outer(2 * bench.press(t, 5, 6, 0.1), [0, 1, 1]) + bench.random.normal(
        0, 0.02, torque.shape
    )
    events = bench.events(
        e=("external_torque", bench.joints(t, torque, "effort")),
        j=("joints", bench.joints(t, angles)),
    )
    bench.expect(events, "onset", 5, "release", 6, within=0.02)


def test_a_lagging_servo_is_no_contact_but_a_pushed_one_is(bench):
    t = bench.clock(7, 250)
    command, achieved = (turning(t - lag).as_rotvec() for lag in (0, 0.08))
    achieved = 1.001 * achieved + bench.random.normal(0, 1e-5, achieved.shape)
    achieved[:, 1] += 0.003 * bench.press(t, 5, 6, 0.1)
    events = bench.events(
        j=("joints", bench.joints(t, achieved)),
        c=("joint_command, of: j", bench.joints(t, command)),
    )
    bench.expect(events, "onset", 5, "release", 6, within=0.02)
