"""events and score, and detectors that are plugged in."""

import re
from pathlib import Path

import pytest
from builders import MS, T0, WRENCH, joints, wrench, write_bag

from contact_rig.errors import ConfigError, SetupError
from contact_rig.rig.message_types import JOINT_STATE
from contact_rig_events import Proposer


@pytest.fixture
def bag(tmp_path):
    rows = [(T0 + i * 5 * MS, (0, 0, 1 + 9 * (100 <= i < 200), 0, 0, 0)) for i in range(300)]
    write_bag(tmp_path / "press", {"/w": (WRENCH, [(t, wrench(t, values)) for t, values in rows])})
    return tmp_path / "press"


def test_events_lists_the_onset_and_the_release_of_a_press(cli, bag):
    onset, release = cli("events", bag, "--json").json["events"]
    assert {"kind", "time_ns", "end_ns", "detected_ns", "confidence", "channels"} <= onset.keys()
    assert (onset["kind"], onset["end_ns"], release["end_ns"]) == (
        "onset",
        release["time_ns"],
        None,
    )
    assert "2 event(s)" in cli("events", bag).out


def test_a_bag_that_cannot_sense_contact(cli, tmp_path):
    write_bag(tmp_path / "b", {"/joint_states": (JOINT_STATE, [(T0, joints(T0, ["a"], [0]))])})
    result = cli("events", tmp_path / "b")
    assert result.status == 2 and "can sense contact" in result.err


@pytest.mark.parametrize(
    "text",
    [
        "kind,time_s\nonset,0.5\nrelease,1.3\n",
        f"recording,kind,time_ns\npress,onset,{T0 + 500 * MS}\npress,release,{T0}\nb,onset,{T0}",
    ],
)
def test_score_reads_relative_and_absolute_truth_times(cli, bag, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    scores = cli("score", bag, "--truth", tmp_path / "t.csv", "--json").json["scores"]
    assert [result["f1"] for result in scores.values()] == [1, 0, None, None]
    assert scores["onset"]["error_median_ms"] <= 5


def test_score_refuses_what_it_cannot_use(cli, bag, tmp_path):
    (tmp_path / "t.csv").write_text("recording,kind,time_s\npres,onset,0.5\n")
    assert "holds no true events" in cli("score", bag).err
    assert "The nearest is 'pres'" in cli("score", bag, "--truth", tmp_path / "t.csv").err
    assert cli("score", bag, "--tolerance-ms", "nan").status == 2


def test_score_takes_the_simulators_truth(cli, simulated):
    assert re.search(r"regrasp +1 +1 +1 ", cli("score", simulated.path).out)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """The example of docs/concepts/detectors.md, installed."""
    page = (Path(__file__).parents[2] / "docs" / "concepts" / "detectors.md").read_text()
    (tmp_path / "my_switch.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    (info := tmp_path / "my_switch-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my_switch\nVersion: 1\n")
    points = "[contact_rig.detectors]\nswitch = my_switch:Switch\nbroken = my_switch:Nothing\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_plugged_in_detector(bench, plugin):
    t = bench.clock(2, 100)
    tip = bench.samples(t, bench.press(t, 0.5, 1.5) > 0, ["normal.0"])
    bench.expect(
        bench.events("detectors: {tip: switch}", tip=("tactile", tip)),
        "onset",
        0.51,
        "release",
        1.5,
    )


@pytest.mark.parametrize(
    ("keys", "error", "says"),
    [
        ("detectors: {tip: swich}", ConfigError, "The nearest is 'switch'"),
        ("detectors: {tip: gel}", ConfigError, "watches tactile_image channels, not tactile"),
        ("detectors: {tip: broken}", SetupError, "fails to load"),
        ("ignore: [top]", ConfigError, "The nearest is 'tip'"),
    ],
)
def test_a_wrong_name(bench, plugin, keys, error, says):
    with pytest.raises(error, match=says):
        Proposer(bench.rig(keys, tip="tactile"))
