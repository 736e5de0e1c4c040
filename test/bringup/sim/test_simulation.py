"""What the simulated rig publishes, read back as a user would read it."""

import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contact_rig import topics
from contact_rig.episodes import Episode, episodes_from_marks
from contact_rig.errors import ConfigError, SetupError
from contact_rig.messages.types import decode, nanoseconds
from contact_rig_bringup.sim import Faults, SimSettings, Simulation, write_session
from contact_rig_data.labels import read_marks
from contact_rig_data.recording import Recording

NUMBERS = SimSettings(cameras=False, audio=True, external_torque=True, episodes=1, seed=5)
EXACT = replace(
    NUMBERS,
    scenario="pick_place",
    faults={name: Faults(0, 0, None, 0, 0, 0) for name in NUMBERS.channels},
)


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    path = tmp_path_factory.mktemp("sim") / "session"
    run = write_session(path, EXACT)
    recording = Recording(path)
    return run, recording, recording.read_all()


def at(samples, time_ns, field):
    return samples.field(field)[np.searchsorted(samples.time_ns, time_ns)]


def test_a_session_holds_the_truth_the_episodes_and_every_rate(exact):
    run, recording, channels = exact
    assert recording.true_events() == run.truth
    assert recording.episodes() == run.episodes
    assert read_marks(recording.path) == run.marks
    assert read_marks(recording.path / "bag", recording.decoded(topics.MARKS)) == run.marks
    (plain,), (episode,) = (
        episodes_from_marks(recording.decoded(topics.EPISODES), 0, 0),
        run.episodes,
    )
    assert plain == Episode(0, episode.start_ns, episode.end_ns, episode.instruction, "success")
    for name, channel in run.rig.channels.items():
        if not channel.may_pause:
            periods = np.diff(channels[name].time_ns)
            np.testing.assert_allclose(periods, 1e9 / channel.rate_hz, atol=2)


def test_the_grippers_command_is_sent_at_the_start_and_then_on_change(exact):
    run, _, channels = exact
    command = channels["gripper_command"]
    goals = command.field("position")[:, 0]
    assert run.rig.channels["gripper_command"].may_pause
    assert run.rig.owner_of("gripper_command") == "gripper"
    assert command.time_ns[0] - EXACT.start_ns < 5e6
    assert np.diff(goals).all()
    assert np.diff(command.time_ns).max() > 1e9


def test_the_gripper_follows_its_command_until_the_object_stops_it(exact):
    run, _, channels = exact
    command = channels["gripper_command"]

    def error_at(time_ns):
        held = np.searchsorted(command.time_ns, time_ns) - 1
        return (at(channels["gripper"], time_ns, "position") - command.values[held])[0]

    assert abs(error_at(run.episodes[0].start_ns)) < 1e-5
    assert error_at(run.truth[1].time_ns) > 1e-3
    assert abs(error_at(run.episodes[0].end_ns)) < 1e-5


def test_the_wrist_feels_the_declared_payload(exact):
    run, _, channels = exact
    now, payload = run.episodes[0].start_ns, run.rig.channels["wrist"].payload
    turn = Rotation.from_quat(at(channels["tool"], now, "orientation"))
    weight = turn.inv().apply([0, 0, -9.81 * payload.mass_kg])
    np.testing.assert_allclose(at(channels["wrist"], now, "force"), weight, atol=0.01)
    torque = np.cross(payload.centre_m, weight)
    np.testing.assert_allclose(at(channels["wrist"], now, "torque"), torque, atol=0.001)


def test_pads_wrist_and_joints_agree_on_the_force_of_a_set_down(exact):
    run, _, channels = exact
    now, wrist = run.truth[1].time_ns + 120_000_000, channels["wrist"]
    force = at(wrist, now, "force") - at(wrist, run.episodes[0].start_ns, "force")
    pads = [channels["left_tip"], channels["right_tip"]]
    assert force[2] < -1
    for axis, field in ((0, "shear_x"), (2, "shear_y")):
        assert sum(at(pad, now, field).sum() for pad in pads) == pytest.approx(
            force[axis], abs=0.05
        )
    left, right = (at(pad, now, "normal").sum() for pad in pads)
    assert right - left == pytest.approx(force[1], abs=0.05)
    external, motors = channels["arm_external"], channels["arm"]
    assert not at(external, run.episodes[0].start_ns, "effort").any()
    assert at(external, now, "effort")[1] < -0.3
    assert at(motors, run.episodes[0].start_ns, "effort")[1] < -5


def test_touch_and_sound_start_at_the_true_onset(exact):
    run, _, channels = exact
    pads = [channels["left_tip"], channels["right_tip"]]
    first = min(pad.time_ns[pad.field("normal").any(axis=1)][0] for pad in pads)
    assert -0.5e6 <= first - run.truth[0].time_ns <= 2.5e6
    assert not at(channels["arm_external"], run.truth[0].time_ns - 3_000_000, "effort").any()


def test_messages_are_ordered_repeatable_and_shift_with_the_start():
    settings = SimSettings(seed=2, optical=True, audio=True)
    run = Simulation(settings)
    first = list(islice(run.messages(), 2000))
    assert [m.time_ns for m in first] == sorted(m.time_ns for m in first)
    assert {m.topic for m in first} == {t.name for t in run.topics} - {"/sim/truth"}
    assert first == list(islice(Simulation(settings).messages(), 2000))
    later = islice(run.messages(start_ns=settings.start_ns + 7), 2000)
    assert [(m.topic, m.time_ns - 7) for m in later] == [m[:2] for m in first]
    assert first != list(islice(Simulation(replace(settings, seed=3)).messages(), 2000))


def test_stamps_noise_and_drift_follow_the_faults():
    faults = Faults(noise=0.2, bias=0, latency_ms=250, jitter_ms=0.1, drift_ppm=900, offset_ms=-40)
    settings = SimSettings(cameras=False, scenario="taps", faults={"wrist": faults})
    run = Simulation(settings)
    sent = list(islice((m for m in run.messages() if m.topic == "/wrist/wrench"), 800))
    decoded = [decode("geometry_msgs/msg/WrenchStamped", m.data) for m in sent]
    stamps = np.array([nanoseconds(m.header.stamp) - settings.start_ns for m in decoded]) / 1e6
    stamped = (stamps + 40) / (1 + 900e-6)
    transport = np.array([m.time_ns - settings.start_ns for m in sent]) / 1e6 - stamped
    assert transport.min() == pytest.approx(0.05, abs=0.005)
    assert 249.6 < stamped[0] < 251.4
    assert np.diff(stamps).std() / np.sqrt(2) == pytest.approx(0.1, rel=0.15)
    assert np.std([m.wrench.force.x for m in decoded]) == pytest.approx(0.2, rel=0.15)
    assert run.rig.channels["wrist"].clock == "device"


def test_the_rig_declares_or_hides_latencies():
    run = Simulation(SimSettings(seed=9))
    channels = run.rig.channels
    assert [name for name in channels if channels[name].clock == "device"] == ["right_tip", "hand"]
    assert all(channels[name].latency_ms == run.faults[name].latency_ms for name in channels)
    hidden = Simulation(SimSettings(seed=9, declare_latency=False))
    assert hidden.faults == run.faults
    assert all(c.latency_ms == 0 and not c.latency_sigma_ms for c in hidden.rig.channels.values())


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"scenario": "slipp"}, "'slipp' is not a scenario. The nearest is 'slip'"),
        ({"scenario": []}, "no scenario"),
        ({"material": "cheese"}, "'cheese'"),
        ({"episodes": 0}, "episodes is 0"),
        ({"seed": 1.5}, "seed is 1.5"),
        ({"tool_mass_kg": float("nan")}, "tool_mass_kg is nan"),
        ({"faults": {"mic": Faults()}}, "'mic' is not a channel of this run"),
    ],
)
def test_bad_settings_are_named(settings, named):
    with pytest.raises(ConfigError, match=named):
        SimSettings(**settings)


def test_bad_faults_are_named():
    with pytest.raises(ConfigError, match="latency_ms is -1"):
        Faults(latency_ms=-1)
    settings = SimSettings(start_ns=0, cameras=False, faults={"wrist": Faults(offset_ms=-5)})
    with pytest.raises(ConfigError, match="offset of -5 ms"):
        next(Simulation(settings).messages())


def test_missing_mujoco_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(SetupError, match="'sim' extra"):
        Simulation(SimSettings())
