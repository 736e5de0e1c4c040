"""Every kind in the table goes through every command, and no other file lists kinds."""

import ast
import json

import every_kind
import numpy as np
import pytest
from manual import PAGES, ROOT

from contact_rig.rig import KINDS, load_rig
from contact_rig_data.browse import Browser
from contact_rig_data.export.formats import FORMATS
from contact_rig_data.recording import Recording
from contact_rig_sync.align import Aligner

MESSAGES = every_kind.SECONDS * 10**9 // every_kind.PERIOD_NS
COMMANDS = [kind for kind, spec in KINDS.items() if spec.is_command]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return every_kind.write(tmp_path_factory.mktemp("every_kind"))


@pytest.fixture
def run(cli, files):
    """``run(*command)`` gives the command the session."""

    def call(*words, allowed=(0,)):
        result = cli(*words, files[0])
        assert result.status in allowed, result.err
        return result

    return call


def test_inspect_reads_every_message(run):
    channels = run("inspect", "--json").json["channels"]
    assert {name: each["messages"] for name, each in channels.items()} == dict.fromkeys(
        KINDS, MESSAGES
    )


def test_init_drafts_every_topic_or_names_it(cli, files, tmp_path):
    result = cli("init", files[0], "--out", tmp_path / "draft.yaml")
    assert result.status == 0, result.err
    drafted = {
        channel.topic: channel.kind
        for channel in load_rig(tmp_path / "draft.yaml").channels.values()
    }
    assert [kind for kind in KINDS if f"/{kind}" not in (tmp_path / "draft.yaml").read_text()] == []
    assert [kind for kind in COMMANDS if drafted.get(f"/{kind}") != kind] == []


def test_check_judges_every_channel(run, tmp_path):
    found = run("check", "--json", "--report", tmp_path / "report.html", allowed=(0, 1)).json
    assert list(found["channels"]) == list(KINDS)
    assert all("delay_ms" in found["channels"][name] for name in COMMANDS)
    assert [kind for kind in KINDS if kind not in (tmp_path / "report.html").read_text()] == []


def test_calibration_has_a_word_on_every_channel(run):
    printed = run("calibrate", "latency", allowed=(0, 1)).out
    assert [kind for kind in KINDS if kind not in printed] == []


@pytest.mark.parametrize("command", ["events", "drift", "coverage", "audit"])
def test_the_other_reports_are_made(run, command):
    assert run(command, "--json", allowed=(0, 1)).json


def test_labels_are_exported(run, tmp_path):
    run("labels", "export", "--format", "label-studio", "--out", tmp_path / "tasks")
    assert any((tmp_path / "tasks").iterdir())


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_holds_every_channel(run, form, tmp_path):
    report = run("export", "--json", "--format", form, "--jobs", 1, "--out", tmp_path / "set").json
    assert {
        name: each["invalid_frames"] for name, each in report["channels"].items()
    } == dict.fromkeys(KINDS, 0)
    layout = json.loads((tmp_path / "set" / "contact_rig.json").read_text())["layout"]
    observed = {f["channel"] for f in layout["features"] if f["name"].startswith("observation.")}
    assert observed - {""} == set(KINDS) - set(COMMANDS)
    assert {item["channel"] for item in layout["action"]} >= set(COMMANDS)


def test_fused_frames_have_every_channel(files):
    recording = Recording(*files)
    aligner = Aligner(recording.rig)
    for name, samples in recording.blocks():
        aligner.push(name, samples)
    frames = aligner.finish()
    assert len(frames) >= MESSAGES and list(frames[50].channels) == list(KINDS)
    assert [frame.missing for frame in frames[5:-5] if frame.missing] == []


def test_review_has_a_trace_of_every_channel_of_numbers(files):
    bands, _ = Browser(Recording(*files)).bands(*every_kind.EPISODE, 20_000)
    drawn = [name for name, band in bands.items() if len(band.time_ns) and band.columns]
    assert drawn == [kind for kind, spec in KINDS.items() if not spec.is_image]
    assert all(np.diff(bands[name].time_ns).min() >= 0 for name in drawn)


def test_the_manual_has_every_kind():
    page = PAGES["rig-file.md"].read_text("utf-8")
    assert [kind for kind in KINDS if f"`{kind}`" not in page] == []


def _kinds_among(nodes):
    return {n.value for n in nodes if isinstance(n, ast.Constant) and n.value in KINDS}


def _lists_kinds(node):
    """Several kinds in one collection or call, or a test of some ``.kind`` against a name."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return len(_kinds_among(node.elts)) > 1 and len(_kinds_among(node.elts)) == len(node.elts)
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "of_kind":
        return len(_kinds_among(node.args)) > 1
    if isinstance(node, ast.Compare):
        subject = getattr(node.left, "attr", getattr(node.left, "id", ""))
        return subject == "kind" and bool(_kinds_among(ast.walk(node)))
    return False


def test_no_other_file_lists_kinds():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in ROOT.glob("contact_rig*/**/*.py")
        if path != ROOT / "contact_rig/rig/kinds.py"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if _lists_kinds(node)
    ]
    assert found == []
