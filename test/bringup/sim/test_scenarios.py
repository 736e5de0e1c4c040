"""The physics does what each scenario says, and the truth tells it without flicker."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from contact_rig_bringup.sim import MATERIALS, SimSettings, calibration
from contact_rig_bringup.sim.arm import inverse_kinematics
from contact_rig_bringup.sim.director import Director, Mark
from contact_rig_bringup.sim.trace import rotations
from contact_rig_bringup.sim.truth import Truth
from contact_rig_bringup.sim.world import load_mujoco

STORIES = {
    "pick_place": "onset:grasp onset:environment release:grasp",
    "slip": "onset:grasp slip onset:environment release:grasp",
    "drop": "onset:grasp slip release:grasp",
    "recover": "onset:grasp slip release:grasp onset:grasp regrasp onset:environment release:grasp",
    "regrasp": "onset:grasp onset:environment release:grasp "
    "onset:grasp regrasp onset:environment release:grasp",
    "insert": "onset:grasp onset:environment release:environment onset:environment release:grasp",
}


@cache
def simulate(**settings):
    truth, events, marks, blocks = Truth(0), [], [], []
    for part in Director(SimSettings(**settings)).run():
        if isinstance(part, Mark):
            marks.append(part)
        else:
            events += truth.update(part)
            blocks.append({name: rows[-part.fresh :] for name, rows in part.signals.items()})
    signals = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return sorted(events, key=lambda event: (event.time_ns, event.id)), marks, signals


def story(events):
    names = ([event.kind, *event.evidence.keys() - {"distance_m"}] for event in events)
    return " ".join(map(":".join, names))


@pytest.mark.parametrize("shape", ["box", "cylinder", "sphere"])
@pytest.mark.parametrize("scenario", STORIES)
def test_each_scenario_tells_its_story(scenario, shape):
    seed = len(scenario) + len(shape)
    events, (start, end), _ = simulate(seed=seed, scenario=scenario, shape=shape, episodes=1)
    assert story(events) == STORIES[scenario]
    assert end.outcome == ("failure" if scenario == "drop" else "success")
    assert events[0].time_ns > (start.step + 600) * 1e6
    assert 5000 < end.step - start.step < 8000


def test_the_demo_shows_every_kind_in_one_unbroken_motion():
    events, _, signals = simulate()
    assert story(events) == " ".join(STORIES[name] for name in ("slip", "recover", "insert"))
    assert len({event.id for event in events}) == len(events)
    assert np.abs(np.diff(signals["qpos"][:, :6], axis=0)).max() < 0.004
    assert np.abs(signals["qpos"][:, :6] - signals["target"][:, :6]).max() < 0.01


def test_a_slip_is_the_only_time_that_the_held_object_moves_in_the_hand():
    events, _, signals = simulate(scenario="slip", material="wood", shape="box", episodes=1)
    onset, slip, set_down, _ = (event.time_ns // 10**6 for event in events)
    end, depth = events[1].end_ns // 10**6, signals["item_position"][:, 2]
    assert np.ptp(depth[onset + 100 : slip]) < 0.0004
    assert depth[end] - depth[slip] == pytest.approx(events[1].evidence["distance_m"], rel=0.1)
    assert np.ptp(depth[end + 100 : set_down]) < 0.0002
    ratio = signals["left_load"][slip, 1] / np.linalg.norm(signals["left_face"][slip])
    assert ratio == pytest.approx(MATERIALS["wood"].friction, rel=0.15)


def test_a_tap_stops_the_hand_when_the_force_starts():
    events, _, signals = simulate(scenario="taps", taps=4, episodes=1)
    onsets = [event.time_ns // 10**6 for event in events if event.kind == "onset"]
    speed = -np.diff(signals["tool_position"][:, 2]) * 1000
    assert len(onsets) == 4
    assert np.ptp(np.diff(onsets)) > 30
    for step in onsets:
        assert speed[step] > 0.07
        assert speed[step + 6] < 0.2 * speed[step]
        for tip in ("left_tip", "right_tip"):
            assert signals[tip][step, 2] == 0 < signals[tip][step + 2, 2]


def test_free_motion_turns_widely_and_touches_nothing():
    events, _, signals = simulate(
        scenario="free_motion", free_motion_s=12, tool_mass_kg=2, episodes=1
    )
    assert events == []
    assert not signals["hand_loads"].any()
    assert np.degrees(np.arccos(-rotations(signals["tool_rotation"])[:, 2, 2].max())) > 20


def test_the_extremes_of_free_motion_are_within_reach():
    corners = np.array(list(product([-1, 0, 1], repeat=7)))
    elbow = inverse_kinematics(calibration._CENTRE + calibration._REACH * corners)[:, 2]
    assert elbow.min() > 0.2


def test_rotations_agree_with_mujoco():
    quaternion, expected = np.array([1.0, -2, 3, 4]) / np.sqrt(30), np.zeros(9)
    load_mujoco().mju_quat2Mat(expected, quaternion)
    np.testing.assert_allclose(rotations(quaternion[None]).ravel(), expected, atol=1e-12)
