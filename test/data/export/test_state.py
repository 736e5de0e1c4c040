"""What a stock policy sees: the state, the history of force and touch, and nothing harmful."""

import json

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, wrench
from scipy.spatial.transform import Rotation
from signals import arm, camera, elapsed, force, pad, poses, ticks

from contact_rig.rig import message_types

BIAS = np.array([1.5, -2.0, -12.0, 0.1, 0.2, -0.3])
AXES = [f"wrist.{group}.{axis}" for group in ("force", "torque") for axis in "xyz"]


def press(time_ns):
    """10 N along z, from 2 s to 3 s."""
    return np.interp(elapsed(time_ns), [2, 2.02, 2.98, 3], [0, 10, 10, 0])


def wrist(times, extra=lambda t: 0.0, load=press):
    noise = np.random.default_rng(0)

    def message(t):
        reading = BIAS + extra(t) + noise.normal(0, 0.002, 6)
        reading[2] += load(t)
        return wrench(t, reading)

    return WRENCH, times, message


def still_arm(times):
    return message_types.JOINT_STATE, times, lambda t: joints(t, ["a", "b"], [0.5, -1])


def touched_pad(times):
    """Four taxels that rest at 100 counts. Pressed, each gains 1 normal and 0.25 along x."""
    noise = np.random.default_rng(1)

    def planes(t):
        return 100 + noise.normal(0, 1e-3, (3, 4)) + press(t) / 10 * np.array([[1], [0.25], [0]])

    return pad(times, planes)


def test_the_state_has_positions_then_force_then_touch_less_their_zeros(bag, export):
    finger = message_types.JOINT_STATE, ticks(50, 4), lambda t: joints(t, ["finger"], [0.04])
    streams = {"tip": touched_pad(ticks(200, 4)), "wrist": wrist(ticks(500, 4))}
    streams |= {"grip": finger, "arm": still_arm(ticks(100, 4))}
    channels = {"tip": "kind: tactile", "wrist": "kind: wrench"}
    channels |= {"grip": "kind: gripper", "arm": "kind: joints"}
    found = export(bag(**streams), channels=channels)
    state = found.named("observation.state")
    pressed = press(found["time_ns"])
    assert list(state) == ["a", "b", "finger", *AXES, "tip.normal", "tip.shear_x", "tip.shear_y"]
    assert found.report["state"] == list(state)
    np.testing.assert_allclose(state["wrist.force.z"], pressed, atol=0.02)
    np.testing.assert_allclose(state["wrist.force.x"], 0, atol=0.02)
    np.testing.assert_allclose(state["tip.normal"], 0.4 * pressed, atol=0.02)
    np.testing.assert_allclose(state["tip.shear_x"], 0.1 * pressed, atol=0.02)
    np.testing.assert_allclose(found["observation.wrist"][:, 2], BIAS[2] + pressed, atol=0.02)


def test_a_declared_tools_weight_is_removed_however_it_is_turned(bag, export):
    centre = np.array([0.01, 0.02, 0.1])

    def turn(t):
        return Rotation.from_rotvec([np.interp(elapsed(t), [1.5, 3.5], [0, 1.5]), 0, 0])

    def weight(t):
        pull = turn(t).inv().apply([0, 0, -9.81 * 2])
        return np.concatenate([pull, np.cross(centre, pull)])

    source = bag(
        wrist=wrist(ticks(500, 4), weight),
        tool=poses(ticks(250, 4.1), lambda t: ([0.4, 0, 0.3], turn(t).as_quat())),
    )
    channels = {"wrist": "kind: wrench, payload: {mass_kg: 2, centre_m: [0.01, 0.02, 0.1]}"}
    channels["tool"] = "kind: pose"
    for words in ((), ("--without", "tool")):
        found = export(source, *words, channels=channels)
        state = found.named("observation.state")
        wanted = np.outer(press(found["time_ns"]), [0, 0, 1, 0, 0, 0])
        np.testing.assert_allclose(np.transpose([state[a] for a in AXES]), wanted, atol=0.03)
        assert np.ptp(found["observation.wrist"][:, 1]) > 15
        assert ("observation.tool" in found.features) == (not words)


def test_force_means_the_same_in_a_bag_that_never_rests(bag, export):
    names = ["j1", "j2", "j3"]
    resting = message_types.JOINT_STATE, ticks(100, 4), lambda t: joints(t, names, [1, 2, 3])
    still = bag(wrist=wrist(ticks(500, 4)), arm=resting)
    restless = bag(wrist=wrist(ticks(500, 4), lambda t: 7.0), arm=arm(ticks(100, 4)))
    found = export(still, restless)
    state = found.named("observation.state")
    np.testing.assert_allclose(state["wrist.force.z"], press(found["time_ns"]), atol=0.02)
    episodes = found.json("contact_rig.json")["episodes"]
    origins = [episode["details"]["zeros"]["wrist"][0]["origin"] for episode in episodes]
    assert origins == ["snapshot", "opening"]
    alone = export(restless)
    force = alone.named("observation.state")["wrist.force.z"]
    np.testing.assert_allclose(force, press(alone["time_ns"]), atol=0.02)
    assert "first 250 ms" in alone.err


def test_force_stays_as_it_is_where_no_moment_is_free_of_contact(bag, export, tmp_path):
    source = bag(wrist=wrist(ticks(500, 1), lambda t: 7.0), arm=arm(ticks(100, 1)))
    (rig := tmp_path / "holding.yaml").write_text(
        "name: r\nevents: {initial_state: contact}\n"
        "channels: {arm: {kind: joints, topic: /arm}, wrist: {kind: wrench, topic: /wrist}}"
    )
    found = export(source, "--rig", rig)
    assert found["observation.state"][:, 3:].tolist() == found["observation.wrist"].tolist()
    assert "no moment out of contact" in found.err


def test_the_history_has_a_fixed_length_and_ends_at_the_frame(bag, export):
    """The force rises by 1 N/s, so the zero from its first 250 ms is 0.125 N above its start."""
    source = bag(wrist=force(ticks(1000, 12)), arm=arm(ticks(100, 12)))
    found = export(source)
    history = found["observation.environment_state"].reshape(-1, 32, 6)
    seconds = elapsed(found["time_ns"])[:, None] + 0.005 * np.arange(-31, 1)
    np.testing.assert_allclose(history[..., 0], np.maximum(seconds, 0) - 0.125, atol=1e-5)
    assert history[:, -1].tolist() == found["observation.state"][:, 3:].tolist()
    names = found.features["observation.environment_state"]["names"]
    assert (names[0], names[-1]) == ("wrist.force.x@-155ms", "wrist.torque.z@0ms")
    slow = export(source, "--fps", 2)["observation.environment_state"].reshape(-1, 32, 6)
    np.testing.assert_allclose(slow[1:, 0, 0], slow[:-1, -1, 0], atol=1e-4)


def test_the_history_holds_the_last_value_through_a_gap(bag, export):
    times = ticks(1000, 2)
    times = times[(times <= T0 + 500 * MS) | (times >= T0 + 900 * MS)]
    found = export(bag(wrist=force(times), arm=arm(ticks(100, 2))), "--keep-faulty")
    history = found["observation.environment_state"].reshape(-1, 32, 6)
    np.testing.assert_allclose(history[24, :, 0], 0.5 - 0.125)


def test_without_a_wrench_the_external_torques_are_the_force(bag, export):
    torques = message_types.JOINT_STATE, ticks(100, 1), lambda t: joints(t, ["j1"], effort=[t % 7])
    found = export(bag(arm=arm(ticks(100, 1)), external=torques))
    assert found.report["state"] == ["j1", "j2", "j3", "external.effort.j1"]


def test_many_pads_still_fit_in_32_numbers(bag, export):
    pads = {f"pad{i}": touched_pad(ticks(50, 4)) for i in range(9)}
    found = export(bag(arm=still_arm(ticks(50, 4)), wrist=wrist(ticks(100, 4)), **pads))
    state = found.named("observation.state")
    assert len(state) == 2 + 9 * 2 + 6
    np.testing.assert_allclose(state["pad3.shear"], 0.1 * press(found["time_ns"]), atol=0.05)


def test_the_state_can_be_chosen(bag, export):
    source = bag(arm=arm(ticks(100, 1), velocity=[1, 2, 3]), wrist=force(ticks(100, 1)))
    found = export(source, "--state", "wrist.force, arm,arm.velocity")
    velocities = ["velocity.j1", "velocity.j2", "velocity.j3"]
    assert found.report["state"] == [*AXES[:3], "j1", "j2", "j3", *velocities]
    assert found["observation.state"][0, -3:].tolist() == [1, 2, 3]


def test_the_state_can_take_one_part_of_a_pads_shear(bag, export):
    source = bag(arm=still_arm(ticks(50, 4)), tip=touched_pad(ticks(50, 4)))
    found = export(source, "--state", "arm,tip.shear_x")
    state = found.named("observation.state")
    assert list(state) == ["a", "b", "tip.shear_x"]
    np.testing.assert_allclose(state["tip.shear_x"], 0.1 * press(found["time_ns"]), atol=0.05)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (("--state", "wirst"), "The nearest is 'wrist'"),
        (("--state", "arm_command"), "is a command"),
        (("--state", "scene"), "no channel of numbers"),
        (("--state", "arm.speed"), "has no 'speed'"),
        (("--state", "arm,arm"), "each only once"),
        (("--state", "arm", "--without", "arm"), "both --state and --without"),
        (("--action", "nextstate"), "The nearest is 'next-state'"),
        (("--action", "wrist"), "no command, joints or pose called 'wrist'"),
        (("--action", "next-state,arm"), "stands alone"),
        (("--without", "sceen"), "The nearest is 'scene'"),
        (("--without", "arm,arm_command,wrist,scene"), "leaves no channel"),
        (("--image-size", "0x10"), "from 8 to 8192"),
    ],
)
def test_a_wrong_choice_is_refused_by_name(bag, export, words, text):
    times = ticks(20, 1)
    source = bag(arm=arm(times), arm_command=arm(times), wrist=force(times), scene=camera(times))
    found = export(source, *words)
    assert found.status == 2 and text in found.err and not found.folder.exists()


def test_a_channel_that_is_left_out_is_in_no_feature_and_need_not_work(bag, export):
    times = ticks(20, 1)
    dead = WRENCH, times, wrench
    source = bag(arm=arm(times), wrist=dead, scene=camera(times))
    assert export(source).status == 1
    found = export(source, "--without", "wrist", "--without", "scene")
    assert not [name for name in found.features if "wrist" in name or "scene" in name]
    assert "observation.environment_state" not in found.features
    assert found.report["state"] == ["j1", "j2", "j3"]


def test_no_feature_holds_nan_whatever_is_missing(bag, export):
    def flawed(t):
        return wrench(t, [np.nan if 0.7 < elapsed(t) < 0.8 else 1 + elapsed(t), 2, 3, 4, 5, 6])

    def partial(t):
        return joints(t, ["a"], [elapsed(t)], velocity=[1.0] if elapsed(t) > 1.5 else [])

    source = bag(
        wrist=(WRENCH, ticks(200, 1.4, 0.6), flawed),
        arm=(message_types.JOINT_STATE, ticks(100, 2), partial),
        scene=camera(ticks(10, 1, 1)),
    )
    found = export(source)
    for name, feature in found.features.items():
        assert feature["dtype"] == "video" or np.isfinite(found[name]).all(), name
    assert not found["valid.wrist"][:5].any() and found["age_s.wrist"][0] == -1
    assert found["window_count.wrist"].sum() == 280
    assert found["window_valid.wrist"].sum() == 280 - 19


def test_an_append_keeps_the_choices_and_refuses_others(bag, export):
    def recorded(start):
        return bag(arm=arm(ticks(50, 1, start)), wrist=force(ticks(50, 1, start)))

    export(recorded(0), "--state", "arm", "--action", "next-state", out="set")
    refused = export(recorded(5), "--append", "--state", "wrist", out="set")
    assert refused.status == 2 and "--state, which --append cannot change" in refused.err
    found = export(recorded(5), "--append", out="set")
    assert found.report["episodes"] == 2
    assert found.report["state"] == found.report["action"] == ["j1", "j2", "j3"]


def test_a_dataset_of_the_first_release_is_left_whole_and_not_extended(bag, export):
    folder = export(bag(wrist=force(ticks(50, 1))), out="set").folder
    manifest = json.loads((folder / "contact_rig.json").read_text())
    (folder / "contact_rig.json").write_text(json.dumps(manifest | {"format_version": 1}))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    found = export(bag(wrist=force(ticks(50, 1, 9))), "--append", out="set")
    assert found.status == 2 and "earlier release" in found.err and "new folder" in found.err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_sensor_that_is_re_zeroed_with_no_mark_reads_zero_in_free_space(bag, export):
    def tared(t):
        return -BIAS * (elapsed(t) >= 1.5)

    def late_press(t):
        return press(t - 2000 * MS)

    source = bag(wrist=wrist(ticks(500, 6), tared, late_press), arm=still_arm(ticks(100, 6)))
    found = export(source, channels={"wrist": "kind: wrench", "arm": "kind: joints"})
    force_z = found.named("observation.state")["wrist.force.z"]
    np.testing.assert_allclose(force_z, late_press(found["time_ns"]), atol=0.02)


@pytest.mark.parametrize("keys", ["", ", joints: [finger]"])
def test_a_finger_on_the_arms_topic_is_in_the_state_once_as_the_grippers(
    bag, export, tmp_path, keys
):
    def message(t):
        return joints(t, ["finger", "a", "b"], [0.04, 0.5, -1])

    rig = tmp_path / "shared.yaml"
    lines = "arm: {kind: joints, topic: /js}", f"grip: {{kind: gripper, topic: /js{keys}}}"
    rig.write_text("name: r\nchannels:\n" + "".join(f"  {line}\n" for line in lines))
    found = export(bag(js=(message_types.JOINT_STATE, ticks(100, 2), message)), "--rig", rig)
    assert found.report["state"] == ["a", "b", "finger"]
