"""Signals unlike those of the simulated rig: slow, noiseless, coarse, or begun abruptly."""

import numpy as np
import pytest

from contact_rig_events import propose
from contact_rig_events.signals.dating import ramp_foot

PATCH = np.exp(-((np.arange(16) % 4 - 1.5) ** 2 + (np.arange(16) // 4 - 1.5) ** 2))


def events_in_any_blocks(bench, kind, samples):
    whole = bench.events(c=(kind, samples))
    blocks = [("c", samples[i : i + 7]) for i in range(0, len(samples), 7)]
    assert propose(bench.rig(c=kind), blocks) == whole
    return whole


def pad_events(bench, t, values):
    pad = bench.samples(t, values, [f"normal.{i}" for i in range(16)], grid=(4, 4))
    return events_in_any_blocks(bench, "tactile", pad)


def test_a_ramp_foot_is_that_of_least_squares(bench):
    index = np.arange(200)
    rise = 3 + 0.02 * np.maximum(index - 120, 0) + bench.random.normal(0, 0.2, 200)
    errors = [np.polyfit(np.maximum(index - k, 0), rise, 1, full=True)[1] for k in range(199)]
    assert ramp_foot(rise, 10) == np.argmin(errors)
    assert ramp_foot(1.0 * (index > 120), 10) is None


@pytest.mark.parametrize(("peak", "noise"), [(2, 0.03), (10, 0.3), (2, 0)])
def test_a_slow_push_is_dated_at_its_feet(bench, peak, noise):
    t = bench.clock(6)
    wrench = bench.wrench(t, peak * bench.press(t, 2, 5, 1), noise)
    events = events_in_any_blocks(bench, "wrench", wrench)
    bench.expect(events, "onset", 2, "release", 5, within=0.03)


@pytest.mark.parametrize("rise", [0.0001, 0.05])
def test_a_noiseless_load_on_all_six_axes(bench, rise):
    t = bench.clock(3)
    load = np.outer(bench.press(t, 1, 2, rise), [1, 2, 10, 0.1, 0.2, 0.1])
    events = events_in_any_blocks(bench, "wrench", bench.wrench(t, load, 0, np.zeros(6)))
    bench.expect(events, "onset", 1, "release", 2)


def test_a_contact_that_restores_a_tared_offset(bench):
    t = bench.clock(5)
    load = 10 * bench.press(t, -1, 2) + 10 * bench.press(t, 3, 4)
    events = bench.events(w=("wrench", bench.wrench(t, load, bias=np.zeros(6))))
    bench.expect(events[-2:], "onset", 3, "release", 4)


def test_stale_first_samples_are_no_baseline(bench):
    t = bench.clock(3)
    wrench = bench.wrench(t, 30 * (t < 0.02) + 2 * bench.press(t, 1, 2))
    bench.expect(bench.events(w=("wrench", wrench)), "onset", 1, "release", 2)


def test_a_contact_that_begins_during_the_first_baseline(bench):
    t = bench.clock(3)
    wrench = bench.wrench(t, 10 * bench.press(t, 0.07, 2))
    bench.expect(bench.events(w=("wrench", wrench)), "onset", 0.07, "release", 2, within=0.04)


def test_a_coarse_pad_in_newtons_that_drifts(bench):
    t = bench.clock(6, 400)
    counts = 200 * np.outer(bench.press(t, 2, 4), PATCH) + 0.3 * t[:, None]
    newtons = 0.01 * np.round(counts + bench.random.uniform(0, 50, 16))
    bench.expect(pad_events(bench, t, newtons), "onset", 2, "release", 4)


def test_one_count_on_a_pad_that_rests_at_zero(bench):
    t = bench.clock(5, 400)
    counts = np.round(200 * np.outer(bench.press(t, 2, 4), PATCH))
    counts[400:600, 3] = 1
    bench.expect(pad_events(bench, t, counts), "onset", 2, "release", 4)


def test_a_shaken_grip_that_eases_is_no_release(bench):
    t = bench.clock(5, 100)
    load = np.interp(t, [1.5, 1.6, 3, 3.02], [20, 18, 18, 0])
    load += 0.12 * (t < 3) * np.sin(2 * np.pi * 23 * t)
    events = bench.events("initial_state: contact", p=("tactile", bench.pad(t, load)))
    bench.expect(events, "release", 3.02, within=0.02)


def test_a_light_touch_on_a_stiff_arm(bench):
    t = bench.clock(3, 200)
    command = np.full((len(t), 2), 0.5)
    achieved = command + 8e-5 * np.outer(bench.press(t, 1, 2), [1, 0])
    achieved += bench.random.normal(0, 2e-6, achieved.shape)
    events = bench.events(
        arm=("joints", bench.joints(t, achieved)),
        told=("joint_command", bench.joints(t, command)),
    )
    bench.expect(events, "onset", 1, "release", 2, within=0.01)


@pytest.mark.parametrize("slides", [False, True])
def test_an_object_that_slides_off_a_pad_that_starts_in_contact(bench, slides):
    """The shear has swung so widely that only the way it leaves can tell."""
    t = bench.clock(4, 100)
    centre = slides * np.interp(t, [2.8, 3], [0, 1])
    shear = 8 * bench.press(t, 0.5, 1.5, 0.2)
    pad = bench.pad(t, 5 * bench.press(t, -1, 3), shear, centre)
    events = bench.events("initial_state: contact", p=("tactile", pad))
    bench.expect(events, *("slip", 2.8) * slides, "release", 3, within=0.05)
    rig = bench.rig("initial_state: contact", p="tactile")
    assert propose(rig, [("p", pad[i : i + 7]) for i in range(0, len(pad), 7)]) == events


def test_a_creeping_remainder_is_no_slow_release(bench):
    t = bench.clock(5)
    load = 10 * bench.press(t, 1, 2, 0.1) + 1.05 * (t > 1.9) * np.exp(-(t - 2) / 0.5)
    events = bench.events(w=("wrench", bench.wrench(t, load, 0.005)))
    bench.expect(events, "onset", 1, "release", 2)
