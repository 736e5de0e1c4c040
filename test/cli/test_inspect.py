import subprocess
import sys

import pytest
from builders import MS, T0, WRENCH, image, press_bag, wrench, write_bag

from contact_rig.rig import message_types


def test_counts_rates_and_gaps(cli, tmp_path):
    rows = [(T0 + i * MS, wrench(T0 + i * MS)) for i in range(5000) if not 1000 <= i < 3000]
    report = cli("inspect", write_bag(tmp_path / "b", {"/w": (WRENCH, rows)}), "--json").json
    assert (report["messages"], report["start_ns"], report["end_ns"]) == (3000, T0, rows[-1][0])
    assert report["truncated"] is False
    channel = report["channels"]["w"]
    assert (channel["kind"], channel["topic"], channel["messages"]) == ("wrench", "/w", 3000)
    assert (channel["rate_hz"], channel["gaps"]) == (pytest.approx(1000), 1)
    assert channel["gap_spans"][0]["missing"] == 2000


def test_a_sensor_that_dies_or_freezes_is_not_shown_as_healthy(cli, tmp_path):
    def stream(count, frozen=3000):
        return WRENCH, [(T0 + i * MS, wrench(T0 + min(i, frozen) * MS)) for i in range(count)]

    bag = write_bag(
        tmp_path / "b", {"/a": stream(3000), "/b": stream(300), "/c": stream(3000, 999)}
    )
    a, b, c = cli("inspect", bag, "--json").json["channels"].values()
    assert (a["notes"], b["notes"]) == ([], ["it ends 2.7 s before the others."])
    assert (c["notes"], c["gaps"]) == (["2000 messages repeat the stamp before."], 0)
    assert c["rate_hz"] == pytest.approx(1000)


def test_an_empty_bag_succeeds(cli, tmp_path):
    result = cli("inspect", write_bag(tmp_path / "b", {"/w": (WRENCH, [])}), "--json")
    assert (result.status, result.json["messages"], result.json["start_ns"]) == (0, 0, None)


@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ("{kind: wrench, topic: /other}", "Its topics are: /image, /w."),
        ("{kind: joints, topic: /w}", "carries geometry_msgs/msg/WrenchStamped"),
        ("{kind: tactile, topic: /image}", "no taxel grid"),
        ("{kind: wrench, topc: /w}", "nearest is 'topic'"),
    ],
)
@pytest.mark.parametrize("command", ["inspect", "events"])
def test_bad_input_gets_one_message(cli, tmp_path, command, channel, expected):
    picture = [(T0, image(T0, "rgba8", 1, 1, bytes(4)))]
    bag = write_bag(
        tmp_path / "b",
        {"/w": (WRENCH, [(T0, wrench(T0))]), "/image": (message_types.IMAGE, picture)},
    )
    (tmp_path / "rig.yaml").write_text(f"name: r\nchannels:\n  c: {channel}\n")
    result = cli(command, bag, "--rig", tmp_path / "rig.yaml")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert expected in result.err


@pytest.mark.parametrize("command", ["inspect", "events", "check"])
def test_offline_commands_never_import_ros(tmp_path, command):
    code = "import sys, contact_rig_cli.main as m; m.main(); sys.exit('rclpy' in sys.modules)"
    words = [sys.executable, "-c", code, command, press_bag(tmp_path / "b"), "--json"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert (result.returncode, result.stdout[:1]) == (0, "{")
