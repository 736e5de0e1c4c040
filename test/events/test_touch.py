"""Taxel pads and gels."""

from dataclasses import replace

import numpy as np
import pytest

from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import Schema
from contact_rig.rig.message_types import IMAGE


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("shear", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_touch_in_any_unit(bench, counts, shear, sign):
    t = bench.clock(3, 400)
    load = sign * 5 * bench.press(t, 1, 2)
    pad = bench.pad(t, load, 0.1 * load if shear else None, counts=counts)
    bench.expect(bench.events(p=("tactile", pad)), "onset", 1, "release", 2, within=0.003)


def test_creep_after_a_release_is_no_contact(bench):
    t = bench.clock(8, 100)
    load = 20 * bench.press(t, 1, 2) + (t > 1.98) * np.exp(-(t - 2) / 1.5)
    bench.expect(
        bench.events(p=("tactile", bench.pad(t, load))), "onset", 1, "release", 2, within=0.02
    )


def test_a_corrupt_or_a_dead_taxel_is_no_contact(bench):
    t = bench.clock(4, 60)
    pad = bench.pad(t, 5 * bench.press(t, 2, 3), 0 * t, counts=True)
    pad.values[60:64, 5::16] -= 300
    pad.values[:, 0] = np.nan
    bench.expect(bench.events(p=("tactile", pad)), "onset", 2, "release", 3, within=0.02)


def test_an_easing_grip_slips_at_the_friction_limit(bench):
    t = bench.clock(4, 400)
    normal = bench.press(t, 0.5, 3.5) * np.interp(t, [1.2, 2.1, 2.2, 2.22], [10, 1, 1, 10])
    shear = np.minimum(bench.press(t, 0.8, 3.2, 0.2), 0.5 * normal)
    events = bench.events(p=("tactile", bench.pad(t, normal, shear)))
    bench.expect(events, "onset", 0.5, "slip", 2, "release", 3.5, within=0.015)
    assert bench.seconds(events[1].end_ns) == pytest.approx(2.21, abs=0.02)


def test_a_growing_load_slips_when_it_breaks_away(bench):
    t = bench.clock(4, 400)
    shear = np.interp(t, [1.5, 2, 2.01, 2.4, 2.5], [0, 3, 2.4, 2.4, 0.5])
    shear += 0.15 * bench.press(t, 2, 2.4) * bench.random.normal(size=len(t))
    events = bench.events(p=("tactile", bench.pad(t, 5 * bench.press(t, 0.5, 9), shear)))
    bench.expect(events, "onset", 0.5, "slip", 2, within=0.02)


def test_a_swinging_load_under_a_light_grip_is_no_slip(bench):
    t = bench.clock(5, 400)
    shear = bench.press(t, 1, 9, 0.3) * (2 + 0.6 * np.sin(2 * np.pi * 2 * t))
    events = bench.events(p=("tactile", bench.pad(t, 5 * bench.press(t, 0.5, 9), shear)))
    bench.expect(events, "onset", 0.5)


def test_without_shear_a_moving_patch_is_a_slip_and_a_squeeze_is_none(bench):
    t = bench.clock(5, 100)
    normal = 5 * bench.press(t, 0.5, 4.5) + 10 * bench.press(t, 1.2, 1.8, 0.2)
    events = bench.events(
        p=("tactile", bench.pad(t, normal, centre=np.interp(t, [2.5, 3], [-0.4, 0.4])))
    )
    bench.expect(events, "onset", 0.5, "slip", 2.5, "release", 4.5, within=0.06)
    assert bench.seconds(events[1].end_ns) == pytest.approx(3, abs=0.1)


def test_a_pad_that_starts_in_contact(bench):
    t = bench.clock(6, 100)
    load = 5 * bench.press(t, -1, 3) + 5 * bench.press(t, 1, 2) + 5 * bench.press(t, 5.2, 9)
    events = bench.events("initial_state: contact", p=("tactile", bench.pad(t, load, counts=True)))
    bench.expect(events, "release", 3, "onset", 5.2, within=0.01)


@pytest.mark.parametrize("markers", [False, True])
def test_a_gel_feels_a_grasp_and_a_slide(bench, markers):
    t = bench.clock(6, 25)
    gel = bench.gel(t, bench.press(t, 1, 5, 0.2), np.interp(t, [2.5, 3], [-0.4, 0.4]), markers)
    bench.expect(
        bench.events(g=("tactile_image", gel)), "onset", 1, "slip", 2.5, "release", 5, within=0.15
    )


def test_a_gel_that_starts_in_contact(bench):
    t = bench.clock(5.5, 25)
    gel = bench.gel(t, bench.press(t, -1, 2, 0.2) + bench.press(t, 4.5, 9, 0.2))
    events = bench.events("initial_state: contact", g=("tactile_image", gel))
    bench.expect(events, "release", 2, "onset", 4.5, within=0.08)


def test_a_slow_gel_that_tears_and_stalls(bench):
    t = bench.clock(17, 18)
    t = t[(t < 4) | (t > 14)]
    gel = bench.gel(t, bench.press(t, 2, 16, 0.25))
    frames = list(gel.payloads)
    for torn in (20, 55):
        frames[torn].array[20:] = np.roll(frames[torn].array[20:], 23, axis=1)
    frames[25].array //= 2
    frames[60] = Picture(Schema.standard(IMAGE), b"\0\1\0\0cut")
    events = bench.events(g=("tactile_image, rate_hz: 25", replace(gel, payloads=tuple(frames))))
    bench.expect(events, "onset", 2, "release", 16, within=0.1)
