import codecs

import pytest

from contact_rig.errors import ConfigError
from contact_rig.rig import load_rig
from contact_rig.rig.edit import edited, update_channels

RIG = """\
name: bänch  # ours
channels:
  wrist: {kind: wrench, topic: /wrist, latency_ms: 1}   # flow
  arm:
    kind: joints  # block
    topic: /arm
    joints:
      - a
      - b  # last

  # The pad.
  tip:
    kind: tactile
    latency_sigma_ms:
    topic: /tip"""


def test_only_the_given_values_change():
    changes = {
        "wrist": {"latency_ms": 2.5, "latency_measured": "2026-01-02"},
        "arm": {"latency_ms": -3.0},
        "tip": {"latency_sigma_ms": 0.1, "latency_ms": 7},
    }
    assert edited(RIG, changes) == (
        RIG.replace("latency_ms: 1}", 'latency_ms: 2.5, latency_measured: "2026-01-02"}')
        .replace("# last\n", "# last\n    latency_ms: -3.0\n")
        .replace("latency_sigma_ms:\n", "latency_sigma_ms: 0.1\n")
        + "\n    latency_ms: 7"
    )


def test_a_block_list_is_replaced():
    assert 'joints: ["c"]  # last' in edited(RIG, {"arm": {"joints": ["c"]}})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")],
)
def test_encoding_and_line_endings_are_kept(tmp_path, newline, mark, encoding):
    path = tmp_path / "rig.yaml"
    path.write_bytes(mark + RIG.replace("\n", newline).encode(encoding))
    update_channels(path, {"arm": {"latency_ms": 4}})
    wanted = RIG.replace("# last\n", "# last\n    latency_ms: 4\n").replace("\n", newline)
    assert path.read_bytes() == mark + wanted.encode(encoding)


def test_a_mapping_is_added_and_then_merged():
    text = edited(RIG, {"wrist": {"payload": {"mass_kg": 1, "centre_m": (0, 0, 0.1)}}})
    text = edited(text, {"wrist": {"payload": {"mass_kg": 2}}})
    assert "payload: {mass_kg: 2, centre_m: [0, 0, 0.1]}}   # flow" in text


def test_a_link_and_the_mode_survive(tmp_path):
    path, link = tmp_path / "rig.yaml", tmp_path / "link.yaml"
    path.write_text(RIG, encoding="utf-8")
    path.chmod(0o640)
    link.symlink_to(path)
    update_channels(link, {"tip": {"latency_ms": 4}})
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert load_rig(path).channels["tip"].latency_ms == 4


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"wirst": {"latency_ms": 1}}, "wrist"),
        ({"arm": {"latency": 1}}, "latency_ms"),
        ({"arm": {"latency_ms": 1e9}}, "range"),
        ({"arm": {"latency_ms": float("nan")}}, "NaN"),
    ],
)
def test_a_bad_change_leaves_the_file_alone(tmp_path, changes, named):
    path = tmp_path / "rig.yaml"
    path.write_text(RIG, encoding="utf-8")
    with pytest.raises(ConfigError, match=named):
        update_channels(path, changes)
    assert path.read_text(encoding="utf-8") == RIG and list(tmp_path.iterdir()) == [path]


def test_an_anchor_never_passes_a_change_on():
    text = "name: r\nchannels:\n  a: &pad {kind: tactile, topic: /a}\n  b: {topic: /b, <<: *pad}\n"
    both = edited(text, {"a": {"latency_ms": 1}, "b": {"latency_ms": 2}})
    assert "{topic: /b, <<: *pad, latency_ms: 2}" in both
    with pytest.raises(ConfigError, match="'b' takes 'latency_ms'"):
        edited(text, {"a": {"latency_ms": 1}})
