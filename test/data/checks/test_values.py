import numpy as np
import pytest

from contact_rig.errors import ConfigError
from contact_rig_data.bags import Reader
from contact_rig_data.bags import stretches as batch
from contact_rig_data.bags.stretches import to_messages, to_stretches


@pytest.mark.parametrize("name", ["wrist", "pad", "arm", "scene"])
def test_a_frozen_channel_is_weighed_by_contact(bench, name):
    bench[name].freeze(2.3, 2.6)
    bench[name].freeze(8.6, 8.9)
    assert bench.found() == {("error", "frozen", name, 0), ("warning", "frozen", name, 1)}


@pytest.mark.parametrize("name", ["wrist", "pad", "scene"])
def test_a_sensor_that_freezes_for_good(bench, name):
    bench[name].freeze(3.5, 10)
    assert ("error", "frozen", name, 1) in bench.found()


def test_a_sensor_that_never_changes(bench):
    bench["wrist"].values[:] = 0
    bench["scene"].values[:] = 90
    assert bench.found() >= {("error", "zeros", "wrist", None), ("error", "frozen", "scene", None)}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_absurd_values_do_not_overflow(bench):
    bench["wrist"].values[100:110] = 1e308
    bench["wrist"].values[110:120] = -1e308
    assert "wrist" in {channel for _, _, channel, _ in bench.found()}


@pytest.mark.parametrize(
    ("name", "column", "value", "said"),
    [
        ("wrist", 2, 1e30, "force.z at 1e+30"),
        ("wrist", 3, -2e5, "torque.x at 2e+05"),
        ("pad", 0, 1e30, " at 1e+30"),
        ("arm", 1, 1e12, "position.elbow at 1e+12"),
    ],
)
def test_one_implausible_value_fails_its_episode(bench, name, column, value, said):
    feed = bench[name]
    feed.values[np.searchsorted(feed.t, [4.0, 5.0]), column] = value
    assert bench.found() == {
        ("error", "implausible", name, 0),
        ("warning", "implausible", name, None),
    }
    assert f"{said}) in 1 sample" in bench.said()


def test_raw_counts_and_a_declared_range_are_plausible(bench):
    bench["pad"].values *= 2**32 / bench["pad"].values.max()
    bench["wrist"].values *= 1e5
    assert {found[1:3] for found in bench.found()} == {("implausible", "wrist")}
    bench.rig["channels"]["wrist"]["saturation"] = [2e6]
    assert bench.found() == set()


def test_what_merely_rests_is_no_fault(bench):
    bench.add("fingers", "gripper", 20)
    arm, pad, scene = bench["arm"], bench["pad"], bench["scene"]
    arm.values[:] = (
        np.cos(np.pi * arm.t.clip(1, 2))[:, None] + np.cos(np.pi * arm.t.clip(8, 9))[:, None]
    )
    pad.values[pad.values < 0.5] = 0
    scene.values[np.abs(scene.t % 5 - 2.5) >= 0.5] = 100
    assert bench.found() == set()


def test_exact_zeros_are_no_measurement(bench):
    bench["wrist"].values[bench["wrist"].between(2.2, 2.8)] = 0
    assert bench.found() == {("error", "zeros", "wrist", 0)}


@pytest.mark.parametrize("limits", [None, [11], [50, 50, 11, 5, 5, 5]])
def test_sustained_saturation(bench, limits):
    """With and without limits in the rig file."""
    force = bench["wrist"].values[:, 2]
    force[bench["wrist"].t > 5] *= 0.5
    force[:] = force.clip(max=11)
    if limits:
        bench.rig["channels"]["wrist"]["saturation"] = limits
    assert bench.found() == {("error", "saturated", "wrist", 0)}
    (finding,) = bench.result.findings
    assert finding.end_ns - finding.start_ns == pytest.approx((force == 11).sum() * 5e6, rel=0.05)


def test_coarse_counts_are_not_clipping(bench):
    bench["pad"].values[:] = np.rint(bench["pad"].values * 200)
    assert bench.check().passed


def test_saturation_limits_must_fit_the_columns(bench):
    bench.rig["channels"]["wrist"]["saturation"] = [1, 2]
    with pytest.raises(ConfigError, match=r"has 2 values.*force\.x"):
        bench.check()


def test_nan_is_weighed_by_contact(bench):
    feed = bench["wrist"]
    feed.values[feed.between(2.4, 2.5), 2] = np.nan
    feed.values[feed.between(9.0, 9.1), 2] = np.inf
    assert bench.found() == {("error", "nan", "wrist", 0), ("warning", "nan", "wrist", 1)}
    assert "force.z in 20 samples" in bench.said()


def test_an_absent_field_is_no_fault_but_an_absent_axis_is(bench):
    bench["wrist"].values[:, 3:] = np.nan
    assert bench.found() == set()
    bench["wrist"].values[:, 0] = np.nan
    assert bench.found() == {("error", "missing", "wrist", None)}


def test_a_listed_joint_that_never_appears(bench):
    bench.rig["channels"]["arm"]["joints"] = ["shoulder", "knee"]
    assert bench.found() == {("error", "missing", "arm", None)}
    assert "knee" in bench.said()


def test_two_publishers_of_joints_take_turns_until_one_stops(bench):
    feed = bench["arm"]
    finger = np.arange(len(feed.t)) % 2 == 0
    feed.values[finger, :2] = feed.values[~finger, 2] = np.inf
    assert bench.found() == set()
    feed.values[feed.t > 6] = [0.1, 0.2, np.inf]
    assert ("error", "nan", "arm", 1) in bench.found()


def test_block_size_changes_no_finding(bench, monkeypatch):
    bench["wrist"].values[:, 2] = bench["wrist"].values[:, 2].clip(max=11)
    bench["pad"].freeze(2.3, 2.6)
    bench["scene"].freeze(7.3, 7.6)
    bench["arm"].values[300:340, 1] = np.nan
    bench["wrist"].values[[700, 1300], 0] = 1e30, 1e20
    bench["arm"].stamps[800:] += 10**8
    whole = bench.check().findings
    stretches = Reader.stretches

    def in_small_batches(reader, *arguments):
        return to_stretches(to_messages(stretches(reader, *arguments)))

    monkeypatch.setattr(batch, "STRETCH_BYTES", 4000)
    monkeypatch.setattr(Reader, "stretches", in_small_batches)
    assert len(whole) >= 5
    assert bench.check().findings == whole
