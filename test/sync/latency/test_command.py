import shutil
from datetime import date
from pathlib import Path

import pytest

from contact_rig.events import Event
from contact_rig.rig import load_rig
from contact_rig_cli.commands.calibrate_latency import TAPS, TapGuide
from contact_rig_data.calibration.latency_plot import default_path

RIG = """\
name: bench  # keep me
channels:
  wrist: {kind: wrench, topic: /wrist/wrench, latency_ms: 2.0}
  tip: {kind: tactile, topic: /tip/taxels, latency_ms: 99}  # stale
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_write_stores_total_latencies_and_a_plot(cli, data):
    Path("rig.yaml").write_text(RIG)
    Path("latency-taps.png").write_text("someone else's")
    words = "calibrate", "latency", data("tap_test") / "taps", "--rig", "rig.yaml", "--write"
    first, second = cli(*words, "--json"), cli(*words, "--json")
    assert first.status == 0 and first.json == second.json
    assert first.json["latency_ms"]["wrist"] == {"value": 2.0, "sigma": 0.0, "reason": None}
    tip = load_rig("rig.yaml").channels["tip"]
    assert tip.latency_ms == pytest.approx(12.4, abs=0.5) and 0 < tip.latency_sigma_ms < 0.5
    assert date.fromisoformat(tip.latency_measured)
    assert Path("rig.yaml").read_text().count("#") == 2
    assert Path("latency-taps.png").read_text() == "someone else's"
    assert Path(second.json["plot"]).read_bytes().startswith(b"\x89PNG")
    assert second.json["plot"] == "latency-taps-2.png"


def test_what_is_not_measurable_has_no_number_and_is_not_written(cli, data):
    folder = data("franka_contacts")
    shutil.copyfile(folder / "rig.yaml", "rig.yaml")
    words = "calibrate", "latency", folder / "a4", "--rig", "rig.yaml", "--write"
    failed = cli(*words, "--against", "arm_command", "--plot", "traces.svg")
    assert failed.status == 2 and Path("rig.yaml").read_text() == (folder / "rig.yaml").read_text()
    done = cli(*words, "--plot", "traces.pdf")
    line = next(line for line in done.out.splitlines() if line.startswith("arm_command"))
    assert "not measurable" in line and not any(map(str.isdigit, line))
    assert load_rig("rig.yaml").channels["arm_command"].latency_measured is None


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], "BAG"),
        (["bag", "--write"], "--rig"),
        (["bag", "--plot", "rig.yaml"], ".png"),
        (["bag", "--plot", "nowhere/a.png"], "nowhere"),
        (["--rig", "rig.yaml", "--against", "wirst"], "wrist"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, words, named):
    Path("rig.yaml").write_text(RIG)
    result = cli("calibrate", "latency", *words)
    assert result.status == 2 and named in result.err


def test_the_plot_goes_past_a_folder_that_cannot_take_it(tmp_path):
    assert default_path("latency", tmp_path / "absent", tmp_path) == tmp_path / "latency.png"


def test_the_guide_counts_taps_and_waits_for_the_last_release(capsys):
    guide = TapGuide()
    events = [None, *[Event("onset", 0), Event("slip", 0), Event("release", 0)] * TAPS]
    assert [guide(event) for event in events] == [False] * 3 * TAPS + [True]
    assert f"tap {TAPS} of {TAPS}" in capsys.readouterr().err
