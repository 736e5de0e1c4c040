"""The physics does what each scenario says, and the truth tells it without flicker."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from contact_rig.marks import Mark
from contact_rig.quaternions import from_wxyz
from contact_rig.taxonomy import load_taxonomy
from contact_rig_bringup.operator.rules import marks_for_request
from contact_rig_bringup.operator.state import SessionState
from contact_rig_bringup.sim import MATERIALS, SimSettings
from contact_rig_bringup.sim.episodes import EpisodeRunner
from contact_rig_bringup.sim.motion import inverse_kinematics
from contact_rig_bringup.sim.physics import load_mujoco
from contact_rig_bringup.sim.scenarios import FREE_MOTION_CENTRE, FREE_MOTION_REACH
from contact_rig_bringup.sim.truth import TrueEventFinder
from contact_rig_data.labels import episodes_of

STORIES = {
    "pick_place": "onset:grasp onset:environment release:grasp",
    "slip": "onset:grasp slip onset:environment release:grasp",
    "drop": "onset:grasp slip release:grasp",
    "recover": "onset:grasp slip release:grasp onset:grasp regrasp onset:environment release:grasp",
    "regrasp": "onset:grasp onset:environment release:grasp "
    "onset:grasp regrasp onset:environment release:grasp",
    "insert": "onset:grasp onset:environment release:environment onset:environment release:grasp",
}
SUBTASKS = {
    "pick_place": "reach grasp transport place retreat",
    "slip": "reach grasp transport place retreat",
    "drop": "reach grasp transport retreat",
    "recover": "reach grasp transport reach grasp transport place retreat",
    "regrasp": "reach grasp transport place reach grasp transport place retreat",
    "insert": "reach grasp transport align insert retreat",
}


def labelled(marks):
    """The episodes, once the session node's rules have made the same marks of the requests."""
    book = SessionState(load_taxonomy())
    for mark in marks:
        book.add(marks_for_request(book, replace(mark, id=0, episode=-1, target=0, text="")))
    assert book.marks == marks
    return episodes_of(marks, 0, 0)


@cache
def simulate(**settings):
    truth, events, marks, blocks = TrueEventFinder(0), [], [], []
    for part in EpisodeRunner(SimSettings(start_ns=0, **settings)).run():
        if isinstance(part, Mark):
            marks.append(part)
        else:
            events += truth.update(part)
            blocks.append({name: part.new_rows(name) for name in part.signals})
    signals = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return sorted(events, key=lambda event: (event.time_ns, event.id)), marks, signals


def story(events):
    names = ([event.kind, *event.evidence.keys() - {"distance_m"}] for event in events)
    return " ".join(map(":".join, names))


@pytest.mark.parametrize("shape", ["box", "cylinder", "sphere"])
@pytest.mark.parametrize("scenario", STORIES)
def test_each_scenario_tells_its_story(scenario, shape):
    seed = len(scenario) + len(shape)
    events, marks, _ = simulate(seed=seed, scenario=scenario, shape=shape, episodes=1)
    assert story(events) == STORIES[scenario]
    (episode,) = labelled(marks)
    assert episode.outcome == ("failure" if scenario == "drop" else "success")
    assert events[0].time_ns > episode.start_ns + 600e6
    assert 5e9 < episode.end_ns - episode.start_ns < 8e9
    assert " ".join(span.label for span in episode.subtasks) == SUBTASKS[scenario]
    assert episode.subtasks[0].start_ns == episode.start_ns
    closing = next(span for span in episode.phases if span.label == "contact")
    assert closing.start_ns < events[0].time_ns < closing.end_ns == episode.grasp_types[0].start_ns
    expected = {"drop": [("drop", True, None)], "recover": [("drop", True, True)]}.get(scenario, [])
    assert [(f.cause, f.induced, f.recovered) for f in episode.failures] == expected


def test_the_demo_shows_every_kind_in_one_unbroken_motion():
    events, marks, signals = simulate()
    assert [len(episode.failures) for episode in labelled(marks)] == [0, 1, 0]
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
    events, marks, signals = simulate(scenario="taps", taps=4, episodes=1)
    assert labelled(marks)[0].subtasks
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
    events, marks, signals = simulate(
        scenario="free_motion", free_motion_s=12, tool_mass_kg=2, episodes=1
    )
    assert events == []
    assert labelled(marks)[0].subtasks
    assert not signals["hand_loads"].any()
    assert np.degrees(np.arccos(-from_wxyz(signals["tool_rotation"])[:, 2, 2].max())) > 20


def test_the_extremes_of_free_motion_are_within_reach():
    corners = np.array(list(product([-1, 0, 1], repeat=7)))
    elbow = inverse_kinematics(FREE_MOTION_CENTRE + FREE_MOTION_REACH * corners)[:, 2]
    assert elbow.min() > 0.2


def test_rotations_agree_with_mujoco():
    quaternion, expected = np.array([1.0, -2, 3, 4]) / np.sqrt(30), np.zeros(9)
    load_mujoco().mju_quat2Mat(expected, quaternion)
    np.testing.assert_allclose(from_wxyz(quaternion[None]).ravel(), expected, atol=1e-12)
