from pathlib import Path

import pytest

from contact_rig.errors import ChannelError, ConfigError
from contact_rig.rig import load_rig, parse_rig

HEAD = "name: bench\nchannels:\n"
WRIST = "  wrist: {kind: wrench, topic: /w}\n"
EXAMPLES = sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_are_valid(path):
    assert load_rig(path).name == path.stem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD + "  w: {kind: wrench, topic: /w, latncy_ms: 2}", r":3: .*nearest is 'latency_ms'"),
        (HEAD + "  w: {kind: wrnch, topic: /w}", r"channels\.w\.kind.*nearest is 'wrench'"),
        (HEAD + WRIST + WRIST, r":4: .*'wrist' is repeated.*line 3"),
        (HEAD + "  w: {kind: wrench}", "'topic' is required"),
        (HEAD + "  w: {kind: wrench, topic: w}", "starts with '/'"),
        (HEAD + "  w: {kind: wrench, topic: /w, rate_hz: 1 kHz}", "'1 kHz' is not a number"),
        (HEAD + "  w: {kind: wrench, topic: /w, rate_hz: 0}", "outside the range"),
        (HEAD + "  w: {kind: wrench, topic: /w, latency_ms: nan}", "not a finite number"),
        (HEAD + "  w: {kind: wrench, topic: /w, latency_ms: 2,5}", "unknown key '5'"),
        (HEAD + "  w: {kind: wrench, topic: /w, joints: [a]}", "'joints' is for"),
        (HEAD + "  j: {kind: joints, topic: /j, joints: [a, a]}", "only once"),
        (HEAD + "  j: {kind: joints, topic: /j, joints: a}", "expected a list"),
        (HEAD + WRIST + "  c: {kind: joint_command, topic: /c, of: wrist}", "no suitable channel"),
        (HEAD + WRIST + "sync: {reference: wrst}", "nearest is 'wrist'"),
        (HEAD + WRIST + "format: 2", "format 2"),
        (HEAD + "  a/b: {kind: wrench, topic: /w}", "channel name 'a/b'"),
        (HEAD + "\twrist: {}", "not valid YAML"),
        (HEAD, "'channels' is empty"),
        ("channels: {}", "'name' is required"),
        ("- a", "expected keys"),
        ("", "is empty"),
        ("name: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_bad_file_names_the_cause(text, expected):
    with pytest.raises(ConfigError, match=expected):
        parse_rig(text)


def test_scalars_mean_what_their_key_says():
    rig = parse_rig(
        HEAD + "  arm: {kind: Joints, topic: /j, rate_hz: 1e3, joints: [010, no, 1.50]}"
    )
    assert rig.channels["arm"].kind == "joints"
    assert rig.channels["arm"].rate_hz == 1000
    assert rig.channels["arm"].joints == ("010", "no", "1.50")


def test_spaces_pasted_from_a_web_page():
    assert parse_rig((HEAD + WRIST).replace(" ", "\xa0")) == parse_rig(HEAD + WRIST)


def test_merges_share_keys_between_channels():
    rig = parse_rig(
        HEAD + "  a: &pad {kind: tactile, topic: /a}\n  b: {<<: [*pad, {kind: wrench}], topic: /b}"
    )
    assert (rig.channels["b"].kind, rig.channels["b"].topic) == ("tactile", "/b")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    text = "name: Prüfstand\nchannels:\n" + WRIST
    (tmp_path / "rig.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_rig(tmp_path / "rig.yaml") == parse_rig(text)


def test_the_first_camera_is_the_reference_unless_a_rate_is_given():
    text = (
        HEAD + WRIST + "  gel: {kind: tactile_image, topic: /g}\n  top: {kind: camera, topic: /t}\n"
    )
    assert parse_rig(text).reference == "top"
    assert parse_rig(text + "sync: {rate_hz: 50}").reference is None


def test_camera_info_lies_beside_the_image():
    rig = parse_rig(HEAD + "  c: {kind: camera, topic: /cam/color/image_raw/compressed}")
    assert rig.channels["c"].info_topic == "/cam/color/camera_info"


def test_an_absent_topic_lists_those_present():
    with pytest.raises(ChannelError, match=r"lacks /w \(channel 'wrist'\).*/a, /b"):
        parse_rig(HEAD + WRIST).check_topics({"/b": "x", "/a": "x"}, "The bag")
