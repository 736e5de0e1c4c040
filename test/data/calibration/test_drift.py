import numpy as np
import pytest
from PIL import Image


def force(result):
    return next(d for d in result.json["sessions"][0]["drift"] if d["quantity"] == "force")


def test_a_turned_tool_is_not_drift(session, cli):
    result = cli("drift", session(turn=np.pi / 2), "--json")
    assert result.status == 0
    assert force(result)["change"] < force(result)["bound"] < 0.03


def test_without_a_payload_a_turned_tool_leaves_the_drift_unknown(session, cli):
    result = cli("drift", session(turn=np.pi / 2, payload=False))
    assert "drift of wrist is unknown: it never rests twice in one posture" in result.out


def test_drift_that_comes_back_is_still_bounded(session, cli):
    result = cli("drift", session(lambda t: 2 * np.sin(np.pi * t / 60) ** 2, seconds=60), "--json")
    assert result.status == 1
    assert force(result)["change"] < 0.1
    assert 1.8 < force(result)["bound"] < 2.1


def test_a_tare_is_not_drift(session, cli):
    result = cli("drift", session(lambda t: 3.0 * (t < 4), tares=[4]), "--json")
    assert (result.status, force(result)["tares"]) == (0, 1)
    assert force(result)["bound"] < 0.05


def test_tares_do_not_hide_drift(session, cli):
    drift = force(cli("drift", session(lambda t: t % 20 / 20, 60, tares=[20, 40]), "--json"))
    assert drift["exceeded"]
    assert drift["change"] == pytest.approx(3 * drift["covered"], rel=0.03)
    assert drift["covered"] > 0.85


def test_wear_calls_for_recalibration_until_the_sensor_is_replaced(session, cli, tmp_path):
    days = [
        session(lambda t, d=d: 0.4 * d + 0 * t, 4, noise=0.02 + d / 80, day=d) for d in range(4)
    ]
    assert cli("drift", *days[:2]).status == 0
    result = cli("drift", *reversed(days), "--plot", tmp_path / "wear.png")
    assert result.status == 1
    assert "Recalibrate wrist (force): its zero has moved by 1.2" in result.out
    assert "its noise has grown" in result.out
    assert Image.open(tmp_path / "wear.png").width > 500
    wear = cli("drift", *days, session(lambda t: 5 + 0 * t, 4, day=9, serial="B"), "--json")
    calls = {each["serial"]: bool(each["recalibrate"]) for each in wear.json["wear"]}
    assert (wear.status, calls) == (0, {"A": False, "B": False})


def test_an_absent_session_and_a_plot_that_is_no_picture_are_refused(session, cli, tmp_path):
    assert cli("drift", tmp_path / "absent").status == 2
    result = cli("drift", session(), "--plot", tmp_path / "session.yaml")
    assert result.status == 2
    assert "must end in .png" in result.err
