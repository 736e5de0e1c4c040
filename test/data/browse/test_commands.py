"""Commands as Review's data source gives them: held, and over the channel that they drive."""

import commanded
import numpy as np
import pytest
from labelled import at

from contact_rig_data.browse import Browser, plan_lanes


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return commanded.write(tmp_path_factory.mktemp("commands") / "bag")


@pytest.fixture(scope="module")
def scanned(bag):
    browser = Browser(commanded.open_bag(bag))
    browser.bands(at(38_000), at(39_000), 1000)
    assert not browser.advance()
    return browser


def drawn_at(band, ms):
    """The first column where the line crosses a time."""
    return band.low[band.time_ns.searchsorted(at(ms), "right") - 1, 0]


@pytest.mark.parametrize("view_ms", [(0, 8000), (0, 39_000), (5990, 6020)])
@pytest.mark.parametrize("pixels", [7, 1000])
def test_commands_are_level_or_upright_and_have_no_gaps(scanned, view_ms, pixels):
    bands, _ = scanned.bands(*map(at, view_ms), pixels)
    for name in scanned.recording.rig.commands:
        band = bands[name]
        changes = np.abs(np.diff(band.low, axis=0)).max(axis=1) > 0
        assert not np.diff(band.time_ns)[changes].any(), name
        assert band.time_ns[-1] >= at(view_ms[1]) and not len(band.gaps), name
    assert np.nanmax(bands["grip_goal"].low) == pytest.approx(0.16)


@pytest.mark.parametrize("view_ms", [(20_000, 21_000), (15_000, 34_000)])
@pytest.mark.parametrize("read", [False, True])
def test_a_command_from_long_before_the_view_runs_through_it(bag, scanned, view_ms, read):
    browser = scanned if read else Browser(commanded.open_bag(bag))
    band = browser.bands(*map(at, view_ms), 1000)[0]["grip_goal"]
    assert band.time_ns[0] <= at(view_ms[0]) and band.time_ns[-1] == at(view_ms[1])
    assert drawn_at(band, view_ms[0]) == band.low[-1, 0] == pytest.approx(0.08)


def test_what_holds_after_a_brief_change_is_its_last_value(scanned):
    band = scanned.bands(at(0), at(39_000), 100)[0]["grip_goal"]
    assert [drawn_at(band, ms) for ms in (4500, 20_000, 38_000)] == pytest.approx([0, 0.08, 0])


def test_the_value_at_the_cursor_is_the_one_in_force(bag):
    browser = Browser(commanded.open_bag(bag))
    found = [list(browser.values("claw_goal", at(ms)).values()) for ms in (35_999, 2999, 3000, 499)]
    assert found == [[255], [255], [0], []]


@pytest.mark.parametrize("end_ms", [8000, 39_000])
def test_a_twist_is_zero_after_its_timeout(scanned, end_ms):
    band = scanned.bands(at(0), at(end_ms), 1000)[0]["jog"]
    assert [drawn_at(band, ms) for ms in (3000, 4080, 4220)] == pytest.approx([0.1, 0.1, 0])
    assert [scanned.values("jog", at(ms))["linear.x"] for ms in (4100, 4200)] == [0.1, 0]


def test_a_trajectory_is_followed_from_the_middle_and_its_end_stands(bag):
    browser = Browser(commanded.open_bag(bag))
    band = browser.bands(at(3400), at(5000), 1000)[0]["plan"]
    assert [drawn_at(band, ms) for ms in (3405, 4900)] == pytest.approx([0.8, 1], abs=0.01)
    assert browser.values("plan", at(30_000)) == {"position.a": 1, "position.b": 1}


def test_a_slow_pose_on_a_busy_tf_has_a_value_between_its_samples(scanned):
    assert scanned.values("flange", at(10_090))["position.x"] == pytest.approx(0.1)


def test_a_command_lies_over_its_channel_or_has_a_lane_of_its_own(scanned):
    columns = {name: scanned.columns(name) for name in scanned.names}
    lanes = plan_lanes(scanned.recording.rig, columns, scanned.apart())
    assert {lane.title: lane.command for lane in lanes if lane.shown} == {
        "wrist force": "push",
        "imu acceleration": "",
        "arm position": "goal",
        "jog linear velocity": "",
        "gripper position": "grip_goal",
        "claw position": "",
        "claw_goal position": "",
        "speeds velocity": "",
        "tool position": "target",
        "plan position": "",
        "flange position": "",
        "stiffness data": "",
    }
    assert not next(lane for lane in lanes if lane.channel == "claw_goal").relative
